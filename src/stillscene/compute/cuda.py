"""Run rules on an NVIDIA GPU, with a thread for each pixel. Imported only when asked for."""

import functools
import math
import sys
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from cuda.core.utils import StridedMemoryView
from numba import config, cuda
from numpy.typing import NDArray

from stillscene.compute.device import Borrowed, Device, DeviceError, Memory, is_on_gpu
from stillscene.compute.kernels import Variant
from stillscene.compute.lanes import TILE
from stillscene.compute.layout import AT, HEADER_LENGTH, Header
from stillscene.compute.lowering import open_arguments
from stillscene.compute.lowering.pointers import byte_at
from stillscene.compute.lowering.values import LanesType, lanes_model

SIMULATED = bool(config.ENABLE_CUDASIM)
_LEGACY_DEFAULT_STREAM = 1  # as DLPack and the CUDA array interface number it
_PIXEL_BLOCK = 128
_DRIVERS: dict[int, tuple[Any, bool]] = {}

if not SIMULATED:
    from numba.cuda.models import register_model

    register_model(LanesType)(lanes_model(1))


def write_driver(variant: Variant) -> Any:
    """Return the function that a CUDA thread runs: find its pixel or row, and call the rule."""
    rule, key, whole_row = variant.rule, variant.register(), variant.style == "row"

    def drive(records: Any, start: int) -> None:
        record = records[start:]
        across, down, camera = cuda.grid(3)
        x, item = (0, across) if whole_row else (across, down)
        if x < record[AT.width] and item < record[AT.rows]:
            y = record[AT.first_row] + item * record[AT.row_step]
            tile = y * ((record[AT.width] + TILE - 1) // TILE) + x // TILE
            if whole_row or not byte_at(record[AT.skipped_tiles] + tile):
                rule(*open_arguments(key, record, camera, y, x))

    drive.__qualname__ = variant.name
    return drive


@functools.cache
def _compile(variant: Variant) -> int:
    options = {} if SIMULATED else {"cache": True}
    entry = variant.register()
    _DRIVERS[entry] = (cuda.jit(**options)(write_driver(variant)), variant.style == "row")
    return entry


@functools.lru_cache(maxsize=0 if SIMULATED else 4096)  # a simulated kernel has one layout
def _launcher(entry: int, cameras: int, rows: int, width: int) -> Any:
    """Return a driver with its blocks laid out."""
    driver, whole_row = _DRIVERS[entry]
    across, down = (rows, 1) if whole_row else (width, rows)
    block = min(across, TILE if whole_row else _PIXEL_BLOCK)
    with warnings.catch_warnings():  # rules on tables are small, and the user can do nothing
        warnings.filterwarnings("ignore", ".*low occupancy")
        return driver[(math.ceil(across / block), down, cameras), (block, 1, 1)]


@dataclass
class _Allocation:
    """An array on the GPU, and perhaps a twin in page-locked host memory, which copies faster."""

    on_device: Any
    pinned: Any = None


def _address(array: Any) -> int:
    interface = array._ary.__array_interface__ if SIMULATED else array.__cuda_array_interface__
    return int(interface["data"][0])


def view_in_place(array: Any, stream: int) -> Borrowed:
    """Describe another library's array, and make `stream` wait for the work that fills it."""
    view = StridedMemoryView.from_any_interface(array, stream_ptr=stream)
    dtype, shape = np.dtype(view.dtype), tuple(view.shape)
    steps = view.strides or [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return Borrowed(view, view.ptr, shape, tuple(step * dtype.itemsize for step in steps), dtype)


def copy_to_host(array: Any) -> NDArray[Any]:
    """Return a copy of another library's array, once all work on the GPU is done."""
    view = view_in_place(array, _LEGACY_DEFAULT_STREAM)
    reach = [(length - 1) * stride for length, stride in zip(view.shape, view.strides, strict=True)]
    before = -sum(step for step in reach if step < 0)
    size = sum(map(abs, reach)) + view.dtype.itemsize
    span = {
        "shape": (size,),
        "typestr": "|u1",
        "data": (view.address - before, False),
        "version": 3,
    }
    cuda.synchronize()
    data = cuda.from_cuda_array_interface(span, owner=view).copy_to_host()
    return np.ndarray(view.shape, view.dtype, data, before, view.strides)


class Cuda(Device):
    """The current GPU. All work goes to its default stream."""

    def __init__(self) -> None:
        super().__init__()
        if not cuda.is_available():
            raise DeviceError("CUDA is not available: found no NVIDIA GPU with a working driver.")
        self._staging: dict[tuple[Any, ...], _Allocation] = {}
        self._borrowed = 0  # frames since the last launch; each needs a place of its own

    def capacity(self) -> int:
        free = cuda.current_context().get_memory_info().free
        return int(min(free, 2**62))  # the simulator's is infinite

    def allocate(self, size: int) -> Memory:
        array = cuda.to_device(np.zeros(size, np.uint8))
        return Memory(_Allocation(array), _address(array))

    def download(self, memory: Memory, often: bool = False) -> NDArray[np.uint8]:
        allocation = memory.owner
        if often and allocation.pinned is None:
            allocation.pinned = cuda.pinned_array(allocation.on_device.size, np.uint8)
        data: NDArray[np.uint8] = allocation.on_device.copy_to_host(allocation.pinned)
        return data

    def upload(self, memory: Memory, data: NDArray[np.uint8]) -> None:
        memory.owner.on_device.copy_to_device(data)

    def recognise(self, frame: Any) -> NDArray[Any] | Borrowed:
        if not is_on_gpu(frame):
            return np.asarray(frame)
        view = view_in_place(frame, _LEGACY_DEFAULT_STREAM)
        theirs, ours = view.owner.device_id, int(cuda.current_context().device.id)
        if theirs != ours:
            raise ValueError(f"The frame is on GPU {theirs}, but the model is on GPU {ours}.")
        return view

    def zeros_beside(self, frame: Any, shape: tuple[int, ...], dtype: type) -> tuple[Any, Borrowed]:
        if hasattr(frame, "new_zeros"):  # PyTorch
            kind = getattr(sys.modules["torch"], np.dtype(dtype).name)
            array = frame.new_zeros(shape, dtype=kind)
        elif hasattr(frame, "__array_function__"):  # CuPy
            array = np.zeros_like(frame, dtype, order="C", shape=shape)
        else:
            array = cuda.to_device(np.zeros(shape, dtype))
        return array, view_in_place(array, _LEGACY_DEFAULT_STREAM)

    def borrow(self, array: Any) -> Borrowed:
        if isinstance(array, Borrowed):
            return array
        stage = self._stage(self._borrowed, array.nbytes, np.uint8)
        self._borrowed += 1
        staged = stage.pinned.view(array.dtype).reshape(array.shape)
        np.copyto(staged, array)
        stage.on_device.copy_to_device(stage.pinned)
        return Borrowed(stage, _address(stage.on_device), array.shape, staged.strides, array.dtype)

    def compile(self, variant: Variant) -> int:
        return _compile(variant)

    def execute(self, records: bytes) -> None:
        words = np.frombuffer(records, np.int64)
        stage = self._stage("records", 1 << len(words).bit_length(), np.int64)
        stage.pinned[: len(words)] = words
        stage.on_device.copy_to_device(stage.pinned)
        start = self._borrowed = 0
        while start < len(words):
            header = Header(*words[start : start + HEADER_LENGTH].tolist())
            launch = _launcher(header.entry, header.cameras, header.rows, header.width)
            launch(stage.on_device, start)
            start += header.length
        cuda.synchronize()

    def _stage(self, use: str | int, length: int, dtype: type) -> _Allocation:
        """Return the memory for copies of one kind. Copies finish before they return."""
        if (use, length) not in self._staging:
            twins = cuda.device_array(length, dtype), cuda.pinned_array(length, dtype)
            self._staging[use, length] = _Allocation(*twins)
        return self._staging[use, length]
