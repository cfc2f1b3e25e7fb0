"""Run kernels on an NVIDIA GPU, with a thread for each pixel. Imported only when asked for."""

import functools
import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from cuda.core.utils import StridedMemoryView
from numba import config, cuda
from numpy.typing import NDArray

from stillscene.compute.base import Allocation, Borrowed, Device, DeviceError, is_on_gpu
from stillscene.compute.disk_cache import DiskCache
from stillscene.compute.kernels import Variant
from stillscene.compute.lanes import TILE
from stillscene.compute.layout import AT, HEADER_LENGTH, Header
from stillscene.compute.lowering import open_arguments
from stillscene.compute.lowering.pointers import byte_at
from stillscene.compute.lowering.values import LanesType, lanes_model

SIMULATED = bool(config.ENABLE_CUDASIM)
_LEGACY_DEFAULT_STREAM = 1  # as DLPack and the CUDA array interface number it
_NO_STREAM = -1
_PIXEL_BLOCK = 128
_ERROR_MODULES = ("cuda.", "numba.cuda.cudadrv.")  # Their exceptions have no common base.
_DRIVERS: dict[int, tuple[Any, bool]] = {}

if not SIMULATED:
    from numba.cuda.dispatcher import CUDACache
    from numba.cuda.models import register_model

    register_model(LanesType)(lanes_model(1))


def write_driver(variant: Variant) -> Any:
    """Return the function that a CUDA thread runs: find its pixel or row, and call the kernel."""
    kernel, (key, name), whole_row = variant.kernel, variant.register(), variant.style == "row"

    def drive(records: Any, start: int) -> None:
        record = records[start:]
        across, down, camera = cuda.grid(3)
        x, item = (0, across) if whole_row else (across, down)
        if x < record[AT.width] and item < record[AT.rows]:
            y = record[AT.first_row] + item * record[AT.row_step]
            tile = y * ((record[AT.width] + TILE - 1) // TILE) + x // TILE
            if whole_row or not byte_at(record[AT.skipped_tiles] + tile):
                kernel(*open_arguments(key, record, camera, y, x))

    drive.__qualname__ = name  # identifies the symbol, and the entry in the disk cache
    return drive


@functools.cache
def _compile(variant: Variant) -> int:
    driver, (entry, _) = cuda.jit(write_driver(variant)), variant.register()
    if not SIMULATED:
        driver._cache = DiskCache(driver.py_func, CUDACache)
    _DRIVERS[entry] = (driver, variant.style == "row")
    return entry


@functools.lru_cache(maxsize=0 if SIMULATED else 4096)  # a simulated kernel has one layout
def _launcher(entry: int, cameras: int, rows: int, width: int) -> Any:
    """Return a driver with its blocks laid out."""
    driver, whole_row = _DRIVERS[entry]
    across, down = (rows, 1) if whole_row else (width, rows)
    block = min(across, TILE if whole_row else _PIXEL_BLOCK)
    with warnings.catch_warnings():  # kernels on tables are small, and the user can do nothing
        warnings.filterwarnings("ignore", ".*low occupancy")
        return driver[(math.ceil(across / block), down, cameras), (block, 1, 1)]


@dataclass
class _Twins:
    """An array on the GPU, and perhaps a twin in page-locked host memory, which copies faster."""

    on_device: Any
    pinned: Any = None


def _address(array: Any) -> int:
    interface = array._ary.__array_interface__ if SIMULATED else array.__cuda_array_interface__
    return int(interface["data"][0])


@contextmanager
def _errors_in_one_line() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not type(error).__module__.startswith(_ERROR_MODULES):
            raise
        raise DeviceError(f"CUDA failed: {' '.join(str(error).split())}") from error


@contextmanager
def _on_gpu(number: int) -> Iterator[None]:
    """Make a GPU current within the block. Each thread has a current GPU of its own."""
    with _errors_in_one_line(), cuda.gpus[number]:
        yield


@_errors_in_one_line()
def _gpu_of(array: Any) -> int:
    if hasattr(array, "__dlpack_device__"):
        return int(array.__dlpack_device__()[1])
    return int(view_in_place(array, _NO_STREAM).owner.device_id)


def view_in_place(array: Any, stream: int) -> Borrowed:
    """Describe another library's array, and make `stream` wait for the work that fills it."""
    view = StridedMemoryView.from_any_interface(array, stream_ptr=stream)
    dtype, shape = np.dtype(view.dtype), tuple(view.shape)
    steps = view.strides or [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return Borrowed(view, view.ptr, shape, tuple(step * dtype.itemsize for step in steps), dtype)


def copy_to_host(array: Any) -> NDArray[Any]:
    """Return a copy of another library's array, once all work on its GPU is done."""
    with _on_gpu(_gpu_of(array)):
        view = view_in_place(array, _LEGACY_DEFAULT_STREAM)
        reach = [(size - 1) * stride for size, stride in zip(view.shape, view.strides, strict=True)]
        before = -sum(step for step in reach if step < 0)
        span = {
            "shape": (sum(map(abs, reach)) + view.dtype.itemsize,),
            "typestr": "|u1",
            "data": (view.address - before, False),
            "version": 3,
        }
        cuda.synchronize()
        data = cuda.from_cuda_array_interface(span, owner=view).copy_to_host()
    return np.ndarray(view.shape, view.dtype, data, before, view.strides)


class Cuda(Device):
    """The GPU that is current when this is made. All work goes to its default stream.

    Attributes
    ----------
    gpu
        Its number. It is used from any thread, whichever GPU is current there.
    """

    staged_frames = 2  # Priming queues two frames at once.

    @_errors_in_one_line()
    def __init__(self) -> None:
        super().__init__()
        if not cuda.is_available():
            raise DeviceError("CUDA is not available: found no NVIDIA GPU with a working driver.")
        if not SIMULATED and cuda.driver.get_version()[0] < cuda.runtime.get_version()[0]:
            raise DeviceError(
                "The NVIDIA driver is older than the CUDA packages. Update it, or for CUDA 12 "
                "install 'stillscene[cuda12]' in a new environment."
            )
        cuda.current_context()  # makes the first GPU current, if none is
        self.gpu = int(cuda.gpus.current.id)
        self._staging: dict[tuple[Any, ...], _Twins] = {}
        self._borrowed = 0  # frames since the last launch; each needs a place of its own

    def capacity(self) -> int:
        with _on_gpu(self.gpu):
            free = cuda.current_context().get_memory_info().free
        return int(min(free, 2**62))  # the simulator's is infinite

    def allocate(self, size: int) -> Allocation:
        with _on_gpu(self.gpu):
            array = cuda.to_device(np.zeros(size, np.uint8))
            return Allocation(_Twins(array), _address(array))

    def download(self, memory: Allocation, often: bool = False) -> NDArray[np.uint8]:
        twins = memory.owner
        with _on_gpu(self.gpu):
            if often and twins.pinned is None:
                twins.pinned = cuda.pinned_array(twins.on_device.size, np.uint8)
            data: NDArray[np.uint8] = twins.on_device.copy_to_host(twins.pinned)
        return data

    def upload(self, memory: Allocation, data: NDArray[np.uint8]) -> None:
        with _on_gpu(self.gpu):
            memory.owner.on_device.copy_to_device(data)

    def recognise(self, frame: Any) -> NDArray[Any] | Borrowed:
        if not is_on_gpu(frame):
            return np.asarray(frame)
        with _on_gpu(self.gpu):
            if (gpu := _gpu_of(frame)) != self.gpu:
                raise ValueError(f"The frame is on GPU {gpu}, but the model is on GPU {self.gpu}.")
            return view_in_place(frame, _LEGACY_DEFAULT_STREAM)

    def zeros_beside(self, frame: Any, shape: tuple[int, ...], dtype: type) -> tuple[Any, Borrowed]:
        with _on_gpu(self.gpu):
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
        with _on_gpu(self.gpu):
            stage = self._stage(self._borrowed, array.nbytes, np.uint8)
            self._borrowed += 1
            staged = stage.pinned.view(array.dtype).reshape(array.shape)
            np.copyto(staged, array)
            stage.on_device.copy_to_device(stage.pinned)
            address = _address(stage.on_device)
        return Borrowed(stage, address, array.shape, staged.strides, array.dtype)

    def compile(self, variant: Variant) -> int:
        return _compile(variant)

    def execute(self, records: bytes) -> None:
        words = np.frombuffer(records, np.int64)
        with _on_gpu(self.gpu):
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

    def _stage(self, use: str | int, length: int, dtype: type) -> _Twins:
        """Return the memory for copies of one kind. Copies finish before they return."""
        if (use, length) not in self._staging:
            twins = cuda.device_array(length, dtype), cuda.pinned_array(length, dtype)
            self._staging[use, length] = _Twins(*twins)
        return self._staging[use, length]
