"""What a device must offer: memory, compilation, and a way to run launches."""

import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.compute.kernels import Variant

_DLPACK_CUDA_DEVICES = (2, 13)  # kDLCUDA, kDLCUDAManaged


class DeviceError(RuntimeError):
    """The device that was asked for cannot be used."""


@dataclass(frozen=True)
class Allocation:
    """Bytes on a device, which last as long as `owner`."""

    owner: Any
    address: int


@dataclass(frozen=True)
class Borrowed:
    """An array that the device can read where it is. Strides are in bytes."""

    owner: Any
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]

    def __getitem__(self, axes: tuple[slice | None, ...]) -> "Borrowed":
        """Add an axis of length 1 for each None, as NumPy does; slices must be whole."""
        old = iter(zip(self.shape, self.strides, strict=True))
        new = [(1, self.dtype.itemsize) if axis is None else next(old) for axis in axes]
        shape, strides = zip(*new, strict=True)
        return replace(self, shape=shape, strides=strides)


def is_on_gpu(frame: Any) -> bool:
    """Tell whether an array's memory belongs to CUDA."""
    if hasattr(frame, "__dlpack_device__"):
        return int(frame.__dlpack_device__()[0]) in _DLPACK_CUDA_DEVICES
    return hasattr(frame, "__cuda_array_interface__")


class Device(ABC):
    """The CPU or a GPU.

    Attributes
    ----------
    spare_core
        A lock held by a thread that works beside the device, which meanwhile leaves it a core.
    staged_frames
        How many of the caller's frames the device may hold copies of, beside the model.
    """

    staged_frames = 0

    def __init__(self) -> None:
        self.spare_core = threading.Lock()

    @abstractmethod
    def capacity(self) -> int:
        """Return the number of bytes that a new model may take."""

    @abstractmethod
    def allocate(self, size: int) -> Allocation:
        """Return `size` zeroed bytes."""

    @abstractmethod
    def download(self, memory: Allocation, often: bool = False) -> NDArray[np.uint8]:
        """Return the bytes on the host, valid until the next launch.

        `often` tells that it is worth keeping a place on the host for them.
        """

    @abstractmethod
    def upload(self, memory: Allocation, data: NDArray[np.uint8]) -> None:
        """Replace the bytes."""

    @abstractmethod
    def recognise(self, frame: Any) -> "NDArray[Any] | Borrowed":
        """Return a caller's frame as a NumPy array, or as `Borrowed` if it is on this device."""

    @abstractmethod
    def borrow(self, array: Any) -> Borrowed:
        """Make what `recognise` returned readable by kernels, copying it only if it must."""

    def zeros_beside(self, frame: Any, shape: tuple[int, ...], dtype: type) -> tuple[Any, Borrowed]:
        """Return zeros from the library of a frame that is on this device, and its memory."""
        raise NotImplementedError

    @abstractmethod
    def compile(self, variant: Variant) -> int:
        """Return the number that stands for a variant in a record's header."""

    @abstractmethod
    def execute(self, records: bytes) -> None:
        """Run launches in order, and wait for the last."""
