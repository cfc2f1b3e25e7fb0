"""Run rules on vector units, over bands of rows."""

import functools
import os
from typing import Any

import numba
import numpy as np
import psutil
from numpy.typing import NDArray

from stillscene.compute import team
from stillscene.compute.device import Borrowed, Device, Memory, is_on_gpu
from stillscene.compute.kernels import JIT_OPTIONS, Variant
from stillscene.compute.lanes import TILE
from stillscene.compute.layout import AT
from stillscene.compute.lowering import at_column, open_arguments
from stillscene.compute.lowering.pointers import byte_at

_CACHE_LINE = 64
_SLAB = 8 * 2**20
_MOST_DEFAULT_THREADS = 8  # beyond this, memory is the limit
_ENTRY = numba.void(numba.types.CPointer(numba.int64), numba.int64, numba.int64)


def usable_cores() -> int:
    """Return the number of cores that this process may run on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1


def default_threads() -> int:
    """Return the number of threads to use when the user names none."""
    return min(usable_cores(), _MOST_DEFAULT_THREADS)


@functools.cache
def compile_driver(variant: Variant) -> Any:
    """Compile the loop that takes a rule over some of a launch's rows, or load it from disk."""
    rule, key = variant.rule, variant.register()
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
                    rule(*at_column(arguments, x))

    drive.__qualname__ = variant.name  # names the cache file and the symbol
    return numba.cfunc(_ENTRY, cache=True, **JIT_OPTIONS)(drive)


class Cpu(Device):
    """The host's processor, with the calling thread and `threads - 1` others."""

    def __init__(self, threads: int | None = None) -> None:
        super().__init__()
        self.threads = threads or default_threads()
        self._slab = np.zeros(0, np.uint8)

    def capacity(self) -> int:
        return int(psutil.virtual_memory().total)

    def allocate(self, size: int) -> Memory:
        # Buffers are cut from slabs, which NumPy backs with huge pages. That also spreads their
        # starts, which would otherwise all compete for the same cache sets.
        needed = size + _CACHE_LINE
        if not _SLAB // 128 <= size < _SLAB // 2:
            block = np.zeros(needed, np.uint8)
        else:
            slab = self._slab if len(self._slab) >= needed else np.zeros(_SLAB, np.uint8)
            block, self._slab = slab[:needed], slab[needed:]
        aligned = block[-block.ctypes.data % _CACHE_LINE :][:size]
        return Memory(aligned, aligned.ctypes.data)

    def download(self, memory: Memory, often: bool = False) -> NDArray[np.uint8]:
        data: NDArray[np.uint8] = memory.owner
        return data

    def upload(self, memory: Memory, data: NDArray[np.uint8]) -> None:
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
        team.run(records, self.threads, self.spare_core)
