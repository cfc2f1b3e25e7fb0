"""Taking turns at compiling, so that a machine's workers do not all compile the same kernels."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock
from numba.core import event

from stillscene.compute.disk_cache import has_cache_folder


class CompilerQueue(event.Listener):  # type: ignore[misc]
    """Lets one process at a time compile; the others then find its kernels in the disk cache.

    Numba announces only real compilations, so nobody waits when the cache is warm. Nor does
    anybody wait when there is no cache.

    Parameters
    ----------
    path
        The lock file that the processes share.
    """

    def __init__(self, path: Path) -> None:
        self._lock = FileLock(path, thread_local=False)

    def on_start(self, _: Any) -> None:
        if not self._lock.is_locked and has_cache_folder():
            self._lock.acquire()

    def on_end(self, _: Any) -> None:
        """Keep the turn: kernels come in dozens."""

    def give_way(self) -> None:
        """End this process's turn, if it has one."""
        self._lock.release(force=True)

    @contextlib.contextmanager
    def joined(self) -> Iterator[None]:
        """Queue for any compilation within the block."""
        try:
            with event.install_listener("numba:compile", self):
                yield
        finally:
            self.give_way()


# Threads share a turn, or one could hold Numba's own lock while it waits for another's turn to end.
compiler_queue = functools.lru_cache(maxsize=8)(CompilerQueue)
