"""Many recordings in real worker processes, local and Dask's, some of which are killed."""

import contextlib
import errno
import io
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from unittest import mock

import crossing
import loky
import numba
import psutil
import pytest
from crossing import record, table
from filelock import FileLock, Timeout
from PIL import Image

import stillscene
from stillscene.compute.disk_cache import has_cache_folder
from stillscene.jobs.archive import pools
from stillscene.jobs.archive.compiling import CompilerQueue
from stillscene.jobs.archive.settings import ArchiveSettings
from stillscene.jobs.settings import Settings
from stillscene.worker import Worker, WorkerError

OPTIONS = {"fps": 20, "save": "objects,events,mot", "include": "region.png"}
FATAL = {"method": "troublesome:Fatal", **OPTIONS}


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """Make three recordings, of which b has a black frame after its opening; give their results."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    Path("night").mkdir()
    Image.new("L", (crossing.WIDTH, crossing.HEIGHT), 255).save("region.png")
    frames = crossing.frames(120)
    frames[110] = 0
    for name, count in (("a", 50), ("b", 120), ("c", 60)):
        crossing.stack(f"night/{name}.npy", frames[:count])
    stillscene.detect("night", "local", jobs=1, **crossing.EXACT, **OPTIONS)
    return results("local")


def results(out):
    files = [Path(out, "files.csv"), *Path(out).glob("*/*.csv"), *Path(out).glob("*/*.txt")]
    return {path.relative_to(out): path.read_text() for path in files}


def test_a_file_that_kills_its_process_stops_no_other(expected):
    report = stillscene.detect("night", "out", jobs=2, **FATAL)
    assert [each.status for each in report.files] == ["complete", "failed", "complete"]
    assert "Killed" in report.files[1].error
    assert results("out")[Path("c/objects.csv")] == expected[Path("c/objects.csv")]


def test_an_unguarded_script_runs_once_and_resumes_after_kill_9(expected, monkeypatch):
    monkeypatch.setenv("FUSE", str(Path("fuse").absolute()))
    Path("script.py").write_text(
        "import pathlib, stillscene\n"
        "print('started', flush=True)\n"
        "pathlib.Path('fuse').write_text('parent')\n"
        f"stillscene.detect('night', 'out', jobs=2, **{FATAL})\n"
    )
    # The pipes close only when the workers have ended too.
    ended = subprocess.run([sys.executable, "script.py"], capture_output=True, timeout=55)
    assert (ended.returncode, ended.stdout) == (-9, b"started\n")
    assert not record(Path("out/b"))["finished"]
    assert table(Path("out/files.csv"))[1]["status"] == "pending"
    assert stillscene.detect("night", "out", jobs=1, resume=True, **FATAL).status == "complete"
    assert results("out") == expected
    assert not Path("out/.running").exists()


def test_sigterm_to_the_whole_group_lets_the_jobs_close_their_files(expected):
    options = ["--jobs", "2", "--method", "troublesome:Slow", "--fps", "20", "--save", "objects"]
    for name in "abc":
        crossing.stack(f"night/{name}.npy", crossing.frames(2000))
    command = [sys.executable, "-m", "stillscene", "detect", "night", "-o", "out", *options]
    with subprocess.Popen(command, process_group=0) as process:
        while process.poll() is None and not Path("out/a/objects.csv").exists():
            time.sleep(0.05)
        process.terminate()  # as `timeout` does
        time.sleep(0.02)
        os.killpg(process.pid, signal.SIGTERM)
    assert process.returncode == 3
    assert record(Path("out/a"))["finished"]
    assert table(Path("out/files.csv"))[0]["status"] == "partial"


def test_a_dask_worker_killed_in_mid_file_loses_nothing(expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    (fuse := tmp_path / "fuse").write_text("parent")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(distributed.LocalCluster(n_workers=0, **loopback))
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = []
        for _ in range(2):
            environment = os.environ | {"FUSE": str(fuse)}
            workers.append(subprocess.Popen(command, cwd=elsewhere, env=environment))
            stack.enter_context(workers[-1])
            stack.callback(workers[-1].kill)
        cluster.wait_for_workers(2, timeout=120)
        report = stillscene.detect("night", "out", scheduler=cluster.scheduler_address, **FATAL)
        assert {worker.poll() for worker in workers} == {-9, None}
        fuse.touch()  # now only the job's own process dies
        again = stillscene.detect("night", "again", scheduler=cluster.scheduler_address, **FATAL)
        assert {worker.poll() for worker in workers} == {-9, None} and not fuse.exists()
    assert report.status == again.status == "complete"
    assert results("out") == results("again") == expected


@pytest.mark.parametrize(
    ("files", "jobs", "threads", "gigabytes", "limit", "shares"),
    [
        (99, None, None, 64, 64, (8, 1)),
        (2, None, None, 64, 64, (2, 4)),
        (99, 3, None, 64, 64, (3, 2)),
        (99, None, 4, 64, 64, (2, 4)),
        (99, None, None, 8, 64, (4, 2)),
        (99, None, None, 64, 4, (2, 4)),
    ],
)
def test_eight_cores_are_shared_out(monkeypatch, files, jobs, threads, gigabytes, limit, shares):
    memory = psutil.virtual_memory()._replace(available=gigabytes * 2**30)
    monkeypatch.setattr(loky, "cpu_count", lambda: 8)
    monkeypatch.setattr(pools, "memory_limit", lambda: limit * 2**30)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(pools, "_processes", lambda *given: given)
    settings = Settings.from_options(threads=threads)
    assert pools.open_pool(files, settings, ArchiveSettings(jobs=jobs)) == shares


@pytest.mark.parametrize("code", [errno.EPIPE, errno.EINVAL], ids=["POSIX", "Windows"])
def test_a_worker_that_died_while_idle_is_reported_and_replaced(code):
    class DeadPipe(io.RawIOBase):
        def writable(self):
            return True

        def write(self, data):
            raise OSError(code, os.strerror(code))

    with contextlib.closing(Worker(1)) as worker:
        os.kill(worker.call(os.getpid), signal.SIGKILL)
        worker._process.stdin.close()
        worker._process.stdin = io.BufferedWriter(DeadPipe())
        with pytest.raises(WorkerError, match="The process ended: Killed"):
            worker.call(abs, -1)
        assert worker.call(abs, -1) == 1


@mock.patch.dict(os.environ, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator")  # which finds none
def test_the_lack_of_a_cache_folder_is_not_repeated_by_each_worker(monkeypatch, caplog, capfd):
    monkeypatch.setattr("numba.config.CACHE_LOCATOR_CLASSES", "IPythonCacheLocator")
    with pools._processes(2, 1), contextlib.closing(Worker(1)) as worker:
        assert not worker.call(has_cache_folder)
    assert len(caplog.messages) == 1
    assert capfd.readouterr().err == ""


def test_without_a_cache_folder_nobody_waits_to_compile(tmp_path, monkeypatch):
    monkeypatch.setattr("stillscene.jobs.archive.compiling.has_cache_folder", lambda: False)
    with CompilerQueue(tmp_path / "turn").joined():
        assert numba.njit(lambda: 1)() == 1
        assert FileLock(tmp_path / "turn").acquire(blocking=False)


def test_compiling_waits_for_its_turn_and_keeps_it(tmp_path):
    other, turn = FileLock(tmp_path / "turn"), CompilerQueue(tmp_path / "turn")
    with other, ThreadPoolExecutor(1) as thread, turn.joined():
        compiled = thread.submit(numba.njit(lambda: 1))
        assert wait([compiled], timeout=0.5).not_done
        other.release()
        assert compiled.result() == 1
        with pytest.raises(Timeout):
            other.acquire(blocking=False)
    other.acquire(blocking=False)
