"""A process of its own for a piece of work, so that a crash there takes nothing else down.

It also fixes the threads of linear algebra before that is loaded. Unlike `multiprocessing`, it does
not import the caller's script again.
"""

import functools
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, TypeVar, cast

import psutil

T = TypeVar("T")

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class WorkerError(RuntimeError):
    """A call raised an exception, or ended its process."""


class Worker:
    """Runs one call at a time in a child process, which is started when needed. Close it.

    Parameters
    ----------
    threads
        The most threads for linear algebra in that process.
    """

    def __init__(self, threads: int) -> None:
        self._environment = os.environ | dict.fromkeys(_THREAD_LIMITS, str(threads))
        self._environment["PYTHONPATH"] = os.pathsep.join(str(folder) or "." for folder in sys.path)
        # Dask sets this, which makes the C library fetch fresh pages for every large array.
        self._environment.pop("MALLOC_TRIM_THRESHOLD_", None)
        self._process: subprocess.Popen[bytes] | None = None
        self._resources = ExitStack()

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Return ``function(*arguments)``, or raise `WorkerError`. Everything must pickle."""
        process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        request = pickle.dumps((function, arguments))
        with suppress(OSError):  # A dead process gives EPIPE, or EINVAL on Windows.
            process.stdin.write(request)
            process.stdin.flush()
        try:
            succeeded, reply = pickle.load(process.stdout)
        except (EOFError, pickle.UnpicklingError):
            status = process.wait()
            self.close()
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise WorkerError(f"The process ended: {cause}") from None
        if not succeeded:
            raise WorkerError(reply)
        return cast("T", reply)

    def close(self) -> None:
        """End the process."""
        self._process = None
        with suppress(OSError):  # from a request that a dead process has not read
            self._resources.close()

    def _start(self) -> "subprocess.Popen[bytes]":
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({os.getpid()})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self._environment,
        )
        self._resources.enter_context(process)
        self._resources.callback(process.kill)
        return process


def relay(call: bytes, threads: int) -> Any:
    """Make a pickled call in a process that this thread keeps, importing none of it here."""
    return _kept_worker(threading.get_ident(), threads).call(_unpickled, call)


@functools.cache
def _kept_worker(owner: int, threads: int) -> Worker:
    return Worker(threads)


def _unpickled(call: bytes) -> Any:
    return pickle.loads(call)()


def _end_with(parent: int) -> None:
    """Leave no process running after `kill -9` of the one that started it."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def serve(parent: int) -> None:
    """Answer calls from stdin until it closes. Whatever they print goes to stderr."""
    threading.Thread(target=_end_with, args=[parent], name="stillscene-parent", daemon=True).start()
    for stop in (signal.SIGINT, signal.SIGTERM):  # sent to a whole group; the parent decides
        signal.signal(stop, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, arguments = pickle.load(sys.stdin.buffer)
        reply: tuple[bool, Any]
        try:
            reply = True, function(*arguments)
        except Exception as error:  # the call may be anybody's code
            reply = False, " ".join(f"{type(error).__name__}: {error}".split())
        pickle.dump(reply, replies)
        replies.flush()
