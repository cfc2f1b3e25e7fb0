"""Share a queue of launches among threads, without returning to Python between launches.

Each launch is cut into bands of rows, and each thread owns a stretch of them. It owns the same
stretch in every launch, so the pixels stay in its own core's cache. Having finished those, it
takes what is left of the others', and then waits until the launch is done. So the caller starts at
once, the others join when they wake, and one that never wakes delays nothing.

Numba's own threading layers are avoided: one aborts when two Python threads enter it, and
another does not survive `fork`.
"""

import functools
import os
import queue
import threading
import time
from typing import Any

import numba
import numpy as np

from stillscene.compute.kernels import host_loop
from stillscene.compute.layout import AT, HEADER_LENGTH
from stillscene.compute.lowering.pointers import call_entry, fetch, fetch_add

_DONE, _OVER, _TAKEN = 0, 1, 8
"""Positions in the counters: bands done, whether all are, then bands taken by owner and launch."""
_GLANCE_SECONDS = 0.05
_BANDS_PER_THREAD = 8
_LEAST_BAND = 12288  # pixels; a smaller band costs more to hand out than it saves
_PATIENCE = 200_000  # polls; after these, the thread waited for is probably not running


@functools.partial(host_loop, nogil=True)
def _work(records: Any, counters: Any, member: int, threads: int) -> bool:
    """Run bands until none is left. Return False to be called again after yielding the core."""
    start = launch = earlier_bands = 0
    while start < len(records):
        rows = records[start + AT.cameras] * records[start + AT.rows]
        worthwhile = rows * records[start + AT.width] * records[start + AT.effort] // _LEAST_BAND
        most = max(1, min(rows, worthwhile))
        owners = min(threads, most)
        share = min(most // owners, _BANDS_PER_THREAD if owners > 1 else 1)
        bands = owners * share
        if member < owners:
            if not _reached(counters, earlier_bands):
                return False
            for turn in range(owners):
                owner = (member + turn) % owners
                taken = _TAKEN + owner * ((len(counters) - _TAKEN) // threads) + launch
                while fetch(counters, taken) < share:
                    band = owner * share + fetch_add(counters, taken, 1)
                    if band < (owner + 1) * share:
                        begin, end = rows * band // bands, rows * (band + 1) // bands
                        call_entry(records[start + AT.entry], records, start, begin, end)
                        fetch_add(counters, _DONE, 1)
        launch, earlier_bands = launch + 1, earlier_bands + bands
        start += records[start + AT.length]
    return member > 0 or _reached(counters, earlier_bands)


@numba.njit(nogil=True)  # type: ignore[untyped-decorator]
def _reached(counters: Any, done: int) -> Any:
    for _ in range(_PATIENCE):  # noqa: SIM110
        if fetch(counters, _DONE) >= done:
            return True
    return False


def _finish(*share: Any) -> None:
    while not _work(*share):
        time.sleep(0)


class _ThreadPool:
    """Threads that wait for work, shared by every subtractor in the process."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Start afresh; threads do not survive `fork`."""
        self.shares: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
        self.count = 0

    def ensure(self, count: int) -> None:
        while self.count < count:
            self.count += 1
            threading.Thread(target=self._serve, name="stillscene", daemon=True).start()

    def _serve(self) -> None:
        while True:
            core, words, counters, *place = self.shares.get()
            while not counters[_OVER]:
                if core.acquire(timeout=_GLANCE_SECONDS):
                    _finish(words, counters, *place)
                    core.release()
                    break


_POOL = _ThreadPool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_POOL.forget)


def run_launches(records: bytes, threads: int, last_core: threading.Lock) -> None:
    """Run launches in order on up to `threads` threads, this one included.

    The last thread joins only once it has `last_core`. Were it to compete for that core, it would
    lose it in the middle of bands, and keep the others waiting.
    """
    words = np.frombuffer(records, np.int64)
    counters = np.zeros(_TAKEN + threads * (len(words) // HEADER_LENGTH + _TAKEN), np.int64)
    if not _work.overloads:  # type: ignore[attr-defined]
        # Compile in this thread: another that held Numba's lock at a fork would block the child.
        _work(words[:0], counters, 0, 1)
    _POOL.ensure(threads - 1)
    try:
        for member in range(1, threads):
            core = last_core if member == threads - 1 else threading.Lock()
            _POOL.shares.put((core, words, counters, member, threads))
        _finish(words, counters, 0, threads)
    except KeyboardInterrupt:
        _finish(words, counters, 0, threads)  # the others are still using the caller's frame
        raise
    finally:
        counters[_OVER] = True
