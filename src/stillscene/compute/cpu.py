"""Run kernels on vector units, over bands of rows."""

import functools
from contextlib import suppress
from pathlib import Path
from typing import Any

import loky
import numba
import numpy as np
import psutil
from numba.core.ccallback import CFunc
from numpy.typing import NDArray

from stillscene.compute.base import Allocation, Borrowed, Device, is_on_gpu
from stillscene.compute.disk_cache import DiskCache
from stillscene.compute.kernels import JIT_OPTIONS, Variant
from stillscene.compute.lanes import TILE
from stillscene.compute.layout import AT, CACHE_LINE
from stillscene.compute.lowering import at_column, open_arguments
from stillscene.compute.lowering.pointers import byte_at
from stillscene.compute.thread_pool import run_launches

_CGROUPS = Path("/sys/fs/cgroup")
_SLAB = 8 * 2**20
_MOST_DEFAULT_THREADS = 8  # beyond this, memory is the limit
_ENTRY = (numba.types.CPointer(numba.int64), numba.int64, numba.int64), numba.void


def default_threads() -> int:
    """Return the number of threads to use when the user names none."""
    return min(int(loky.cpu_count()), _MOST_DEFAULT_THREADS)


def memory_limit() -> int:
    """Return the bytes of memory that the machine has, or that its container may use."""
    limits = [psutil.virtual_memory().total]
    for name in "memory.max", "memory.high", "memory/memory.limit_in_bytes":
        with suppress(OSError, ValueError):  # another version of cgroups, or "max"
            limits.append(int((_CGROUPS / name).read_text()))
    return min(limits)


@functools.cache
def compile_driver(variant: Variant) -> Any:
    """Compile the loop that takes a kernel over some of a launch's rows, or load it from disk."""
    kernel, (key, name) = variant.kernel, variant.register()
    whole_row, step = variant.style == "row", 1 if variant.style == "scalar" else TILE

    def drive(record: Any, begin: int, end: int) -> None:
        rows, width = record[AT.rows], record[AT.width]
        tiles = (width + TILE - 1) // TILE
        for item in range(begin, end):
            y = record[AT.first_row] + item % rows * record[AT.row_step]
            arguments = open_arguments(key, record, item // rows, y, 0)
            skipped = record[AT.skipped_tiles] + y * tiles
            for x in range(0, 1 if whole_row else width, step):
                if whole_row or not byte_at(skipped + x // TILE):
                    kernel(*at_column(arguments, x))

    drive.__qualname__ = name  # identifies the symbol, and the entry in the disk cache
    driver = CFunc(drive, _ENTRY, locals={}, options=JIT_OPTIONS)
    driver._cache = DiskCache(drive)
    driver.compile()
    return driver


class Cpu(Device):
    """The host's processor.

    Parameters
    ----------
    threads
        How many run kernels, the calling thread included. Default: `default_threads()`.
    """

    def __init__(self, threads: int | None = None) -> None:
        super().__init__()
        self.threads = threads or default_threads()
        self._slab = np.zeros(0, np.uint8)

    def capacity(self) -> int:
        return memory_limit()

    def allocate(self, size: int) -> Allocation:
        # Buffers are cut from slabs, which NumPy backs with huge pages. That also spreads their
        # starts, which would otherwise all compete for the same cache sets.
        needed = size + CACHE_LINE
        if not _SLAB // 128 <= size < _SLAB // 2:
            block = np.zeros(needed, np.uint8)
        else:
            slab = self._slab if len(self._slab) >= needed else np.zeros(_SLAB, np.uint8)
            block, self._slab = slab[:needed], slab[needed:]
        aligned = block[-block.ctypes.data % CACHE_LINE :][:size]
        return Allocation(aligned, aligned.ctypes.data)

    def download(self, memory: Allocation, often: bool = False) -> NDArray[np.uint8]:
        data: NDArray[np.uint8] = memory.owner
        return data

    def upload(self, memory: Allocation, data: NDArray[np.uint8]) -> None:
        memory.owner[:] = data

    def recognise(self, frame: Any) -> NDArray[Any]:
        if not isinstance(frame, np.ndarray) and is_on_gpu(frame):
            raise TypeError('The frame is on a GPU: use device="cuda", or copy it to the host.')
        return np.asarray(frame)

    def borrow(self, array: Any) -> Borrowed:
        # Vector loads need a row's pixels close together; each spacing is compiled separately.
        pixel_stride, channels = array.strides[-2], array.shape[-1]
        if pixel_stride != channels * array.itemsize or not array.flags.aligned:
            array = array.copy(order="C")
        address = array.__array_interface__["data"][0]
        return Borrowed(array, address, array.shape, array.strides, array.dtype)

    def compile(self, variant: Variant) -> int:
        return int(compile_driver(variant).address)

    def execute(self, records: bytes) -> None:
        run_launches(records, self.threads, self.spare_core)
