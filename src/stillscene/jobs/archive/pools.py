"""Where tasks run: in this process, in processes of their own, or on a Dask cluster."""

import contextlib
import functools
import pickle
import queue
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import loky
import psutil

from stillscene.compute.cpu import memory_limit
from stillscene.compute.disk_cache import has_cache_folder
from stillscene.jobs.archive.outcomes import Outcome
from stillscene.jobs.archive.settings import ArchiveSettings
from stillscene.jobs.archive.working import Task, work
from stillscene.jobs.settings import Settings
from stillscene.worker import Worker, WorkerError, relay

_JOB_BYTES = 2**31  # enough for the default method at 4K
_CONNECTING_SECONDS = 10


class Pool(NamedTuple):
    """Starts a task with `submit`. `threads` is each task's share of the cores, if not all."""

    submit: Callable[[Task], Future[list[Outcome]]]
    threads: int | None
    deaths: tuple[type[BaseException], ...] = ()
    """What a task raises when the process that ran it has died."""


def open_pool(
    tasks: int, settings: Settings, archive: ArchiveSettings
) -> contextlib.AbstractContextManager[Pool]:
    """Choose a pool for a number of tasks."""
    cores = loky.cpu_count()
    jobs = min(archive.jobs or _default_jobs(cores, settings), tasks)
    if jobs <= 1 and not archive.scheduler:
        return _this_process(settings.threads)
    if not _is_importable(settings.method):
        raise ValueError(
            "With jobs or a scheduler, a method's class must be in a module that can be imported."
        )
    if archive.scheduler:
        return _cluster(archive.scheduler, settings.threads or 1)
    return _processes(jobs, settings.threads or max(1, cores // jobs))


def _default_jobs(cores: int, settings: Settings) -> int:
    if settings.detector["device"] != "cpu" or not _is_importable(settings.method):
        return 1
    memory = min(psutil.virtual_memory().available, memory_limit())
    return min(cores // (settings.threads or 1), memory // _JOB_BYTES)


def _is_importable(method: Any) -> bool:
    name = method if isinstance(method, str) else f"{method.__module__}:{method.__qualname__}"
    return not name.startswith("__main__:") and "<locals>" not in name


@contextlib.contextmanager
def _threads(count: int) -> Iterator[ThreadPoolExecutor]:
    executor = ThreadPoolExecutor(count, "stillscene-job")
    try:
        yield executor
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


@contextlib.contextmanager
def _this_process(threads: int | None) -> Iterator[Pool]:
    with _threads(1) as executor:
        yield Pool(lambda task: executor.submit(work, task), threads)


@contextlib.contextmanager
def _processes(count: int, threads: int) -> Iterator[Pool]:
    """Unlike `multiprocessing`'s, these never run the user's script again, and die one by one."""
    has_cache_folder()  # If there is none, this process says so, and the workers need not.
    idle: queue.LifoQueue[Worker] = queue.LifoQueue()

    def call(task: Task) -> list[Outcome]:
        worker = idle.get()
        try:
            return worker.call(work, task) if task.directory.wanted else []
        finally:
            idle.put(worker)

    with contextlib.ExitStack() as stack:
        for _ in range(count):
            idle.put(stack.enter_context(contextlib.closing(Worker(threads))))
        executor = stack.enter_context(_threads(count))
        yield Pool(lambda task: executor.submit(call, task), threads, (WorkerError,))


@contextlib.contextmanager
def _cluster(address: str, threads: int) -> Iterator[Pool]:
    """Jobs run in children of Dask's workers, each with an interpreter lock of its own."""
    try:
        import distributed
    except ImportError as error:
        raise ImportError("A scheduler needs Dask: pip install 'stillscene[cluster]'") from error
    try:
        client = distributed.Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except OSError as error:
        raise ConnectionError(f"No Dask scheduler answers at {address}.") from error
    executor = client.get_executor(pure=False)

    def submit(task: Task) -> Future[list[Outcome]]:
        call = pickle.dumps(functools.partial(work, task))
        future: Future[list[Outcome]] = executor.submit(relay, call, threads)
        return future

    with client:
        yield Pool(submit, threads, (distributed.KilledWorker, WorkerError))
