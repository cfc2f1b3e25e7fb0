"""Progress, stopping and locks, kept in the folder of results, which every worker can reach."""

import contextlib
import secrets
import shutil
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from stillscene.io.results.files import write_text
from stillscene.io.results.folder import require_own
from stillscene.jobs.archive.compiling import CompilerQueue, compiler_queue

_OWN_NAMES = r"lock|(folders|run-[0-9a-f]{16})(/.+)?"


@dataclass(frozen=True)
class RunDirectory:
    """One run's hidden folder. Its jobs go on for as long as it holds the file `go`."""

    path: Path

    @property
    def wanted(self) -> bool:
        """Whether work is to go on."""
        return (self.path / "go").exists()

    def stop(self) -> None:
        """Ask every job to close its files."""
        (self.path / "go").unlink(missing_ok=True)

    def claim(self, folder: Path) -> BaseFileLock:
        """Return the lock on a folder of results, which a killed run's worker may still hold."""
        return FileLock(self.path.parent / "folders" / folder.name)

    def write_progress(self, task: int, files_done: float) -> None:
        """Say how far a task has got. A full disk is for the results to report."""
        with contextlib.suppress(OSError):
            write_text(self.path / f"{task}.progress", f"{files_done}")

    def remove_progress(self, task: int) -> None:
        """Forget a task that has ended."""
        (self.path / f"{task}.progress").unlink(missing_ok=True)

    def read_progress(self) -> dict[int, float]:
        """Return how many files each task that is under way has done."""
        found = {}
        for file in self.path.glob("[0-9]*.progress"):
            with contextlib.suppress(OSError, ValueError):
                found[int(file.stem)] = float(file.read_text())
        return found

    def compiling(self) -> CompilerQueue:
        """Return this process's place in the queue of its machine."""
        return compiler_queue(self.path / f"compiling-on-{socket.gethostname()}")


@contextlib.contextmanager
def open_run_directory(out: Path) -> Iterator[RunDirectory]:
    """Take a folder of results for one run, and stop whatever a killed run left working in it."""
    home = out.absolute() / ".running"
    require_own(home, _OWN_NAMES)
    (home / "folders").mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(home / "lock").acquire(blocking=False)
    except Timeout:
        raise FileExistsError(f"Another run is writing to {out}.") from None
    with held:
        for earlier in home.glob("run-*"):
            RunDirectory(earlier).stop()
        directory = RunDirectory(home / f"run-{secrets.token_hex(8)}")
        directory.path.mkdir()
        (directory.path / "go").touch()
        try:
            yield directory
        finally:
            directory.stop()
    shutil.rmtree(home, ignore_errors=True)
