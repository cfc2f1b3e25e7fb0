"""At the first start ever, the tracker is compiled on a second core while the detector is."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numba.core import event

from stillscene.compute.cpu import default_threads
from stillscene.compute.disk_cache import has_cache_folder
from stillscene.objects.blobs import find_blobs
from stillscene.objects.tracking import Tracker
from stillscene.worker import Worker


def compile_tracker() -> None:
    """Have the tracker compiled and kept on disk, for arrays that are laid out as a frame's are."""
    picture = np.zeros((4, 4, 2), np.uint8)
    Tracker().update(find_blobs(picture[..., 0].copy()), picture[::2, ::2], 0.0, 1.0)


class _Helper(event.Listener):  # type: ignore[misc]
    """Numba announces only real compilations, so no process starts when the cache is warm."""

    def __init__(self) -> None:
        self.worker, self.thread = Worker(threads=1), ThreadPoolExecutor(1, "stillscene-compiling")
        self.work: Future[None] | None = None

    def on_start(self, _: Any) -> None:
        if self.work is None and has_cache_folder():
            self.work = self.thread.submit(self.worker.call, compile_tracker)

    def on_end(self, _: Any) -> None:
        """Go on waiting until the block ends."""


@contextlib.contextmanager
def compiling_tracker_beside(threads: int | None) -> Iterator[None]:
    """If the block compiles anything, have another process compile the tracker meanwhile."""
    if (threads or default_threads()) == 1:
        yield
        return
    helper = _Helper()
    with helper.thread, contextlib.closing(helper.worker):
        with event.install_listener("numba:compile", helper):
            yield
        if helper.work:
            helper.work.exception()  # If it fails, this process compiles the tracker itself.
