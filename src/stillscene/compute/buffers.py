"""Arrays on a device, laid out for kernels and read or written in plain order."""

import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stillscene.compute.base import Allocation, Borrowed, Device
from stillscene.compute.lanes import TILE
from stillscene.compute.layout import MARGIN, Kind, tiles_across


class Operand:
    """Something that a kernel receives as a `View`."""

    def __init__(self, kind: Kind, address: int = 0, strides: tuple[int, ...] = (0, 0, 0)) -> None:
        self.kind = kind
        self.words = struct.pack("6q", address, *strides, 0, 0)


class FrameOperand(Operand):
    """A caller's array of (cameras, height, width, channels), used where it is."""

    def __init__(self, array: Borrowed) -> None:
        self.owner = array.owner
        camera, row, pixel, channel = (stride // array.dtype.itemsize for stride in array.strides)
        kind = Kind("frame", _NAMES[array.dtype], array.shape[-1:], pixel)
        super().__init__(kind, array.address, (camera, row, channel))


_NAMES = {np.dtype(code): np.dtype(code).name for code in "bBhHiIqQlLfd"}  # `.name` is slow


class Buffer(Operand):
    """Zero-initialised memory of a `Grid`.

    Attributes
    ----------
    shape, dtype
        As `get` returns it: (cameras, height, width, *fields), or (cameras, *axes) for a table.
    keep
        Whether it is part of the saved model, rather than filled afresh on every frame.
    """

    def __init__(
        self,
        kind: Kind,
        shape: tuple[int, ...],
        keep: bool,
        device: Device,
        flush: Callable[[], None],
    ) -> None:
        self.shape, self.dtype, self.keep = shape, np.dtype(kind.dtype), keep
        self._device, self._flush = device, flush
        self._margin = MARGIN if kind.storage == "image" else 0
        self._stored = self._stored_shape(kind)
        self.nbytes = math.prod(self._stored) * self.dtype.itemsize
        self._memory: Allocation | None = None
        self._viewed: tuple[NDArray[np.uint8] | None, NDArray[Any]] = (None, np.empty(0))
        super().__init__(kind)

    def allocate(self) -> None:
        """Take memory on the device, unless that is done."""
        if self._memory is None:
            self._memory = self._device.allocate(self.nbytes)
            strides = [math.prod(self._stored[axis:]) for axis in (1, 2, 3)]
            address = self._memory.address + self._margin * self.dtype.itemsize
            size = self.shape[1:3] if self.kind.storage == "image" else (0, 0)
            self.words = struct.pack("6q", address, *strides, *size)

    def get(self) -> NDArray[Any]:
        """Return a copy on the host, once every queued launch has run."""
        return self.peek().copy()

    def peek(self) -> NDArray[Any]:
        """Like `get`, but the result must not be changed, and lasts only until the next launch."""
        data = self._device.download(self._settled(), often=not self.keep)
        if data is self._viewed[0]:  # the same place on the host, with new contents
            return self._viewed[1]
        stored = data.view(self.dtype).reshape(self._stored)
        if self.kind.storage == "image":
            stored = stored[..., MARGIN : MARGIN + self.shape[2]].swapaxes(2, 3)
        elif self.kind.storage == "state":
            rows = stored.swapaxes(3, 4).reshape(*self.shape[:2], -1, self._stored[3])
            stored = rows[:, :, : self.shape[2]]
        plain = stored.reshape(self.shape)
        if self.kind.storage != "state":  # only state has to be copied to be put in order
            self._viewed = (data, plain)
        return plain

    def set(self, values: ArrayLike) -> None:
        """Replace the contents; `values` is broadcast to `shape`."""
        values = np.broadcast_to(np.asarray(values, self.dtype), self.shape)
        if self.kind.storage != "table":
            padding = (self._margin, self._margin + -self.shape[2] % TILE)
            values = values.reshape(*self.shape[:3], -1)
            values = np.pad(values, [(0, 0), (0, 0), padding, (0, 0)], mode="edge")
            if self.kind.storage == "state":
                values = values.reshape(*self._stored[:3], TILE, -1)
            values = values.swapaxes(-1, -2)
        self._device.upload(self._settled(), values.flatten().view(np.uint8))

    def _settled(self) -> Allocation:
        self._flush()
        self.allocate()
        assert self._memory is not None
        return self._memory

    def _stored_shape(self, kind: Kind) -> tuple[int, ...]:
        if kind.storage == "table":
            cameras, *axes = self.shape
            return (cameras, *[1] * (3 - len(axes)), *axes)
        cameras, height, width = self.shape[:3]
        tiles, fields = tiles_across(width), math.prod(kind.shape)
        if kind.storage == "state":
            return (cameras, height, tiles, fields, TILE)
        return (cameras, height, fields, tiles * TILE + 2 * MARGIN)
