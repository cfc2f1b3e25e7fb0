"""A buffer as a kernel sees it, from one pixel.

This class defines the behaviour, and is what Numba's CUDA simulator runs. `lowering.access`
emits the same for the CPU and the GPU.
"""

import ctypes
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from stillscene.compute.lanes import TILE, Lanes
from stillscene.compute.layout import (
    AT,
    HEADER_LENGTH,
    WORDS_PER_BUFFER,
    Argument,
    Group,
    Kind,
)

_ATOMIC = threading.Lock()


@dataclass(frozen=True)
class View:
    """One pixel's fields, or one camera's table.

    `view[c]` and `view[k, c]` read and write fields. An index may differ from pixel to pixel,
    which is much slower on the CPU. Indices are not checked. A table gives a plain number for
    plain indices, and so does every buffer in a `scalar_kernel`.

    Attributes
    ----------
    y
        The pixel's row.
    left
        The column of the first pixel in flight.
    height, width
        The frame's size.
    """

    _kind: Kind
    _lockstep: bool
    _address: int
    _row_stride: int
    _field_stride: int
    _own_size: tuple[int, int]
    y: int
    left: int
    height: int
    width: int
    _stack: Any = None

    @property
    def x(self) -> Lanes:
        """The pixel's column, as int32. Pixels in flight may lie past the frame's width."""
        return np.int32(self.left) if self._lockstep else self.left

    @property
    def step(self) -> int:
        """The number of pixels in flight."""
        return 1

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one pixel's fields: constants, so that short loops unroll."""
        return self._kind.shape

    def __len__(self) -> int:
        return self.shape[0]

    def near(self, dy: int, dx: int) -> Self:
        """Return the view from another pixel; beyond the frame, from the nearest on its edge.

        In a `kernel` only images can be seen from elsewhere, and `dx` is within 32. No kernel may
        read from a neighbour what the same launch writes.
        """
        y = min(max(self.y + dy, 0), self.height - 1)
        return replace(self, y=y, left=min(max(self.left + dx, 0), self.width - 1))

    def finer(self) -> Self:
        """Return an image of the grid that this one halves, at the top left of the pixel's four.

        The result can only be read, and `near` moves it by that image's pixels, 1 at most.
        """
        height, width = self._own_size
        return replace(self, y=2 * self.y, left=2 * self.left, height=height, width=width)

    def coarser(self) -> Self:
        """Return an image of this grid's `halved` one, at the pixel that covers this one.

        The result can only be read, and `near` moves it by that image's pixels.
        """
        height, width = self._own_size
        return replace(self, y=self.y // 2, left=self.left // 2, height=height, width=width)

    def prefetch(self, dy: int) -> None:
        """Hint that the state `dy` rows down will be read soon. This changes only the speed."""

    def __getitem__(self, index: Any) -> Lanes:
        value = self._element(index)[0]
        per_pixel = self._kind.storage != "table" or any(
            isinstance(i, np.generic) for i in _as_tuple(index)
        )
        return value if self._lockstep and per_pixel else value.item()

    def __setitem__(self, index: Any, value: Lanes) -> None:
        self._element(index)[0] = np.asarray(value).astype(self._kind.dtype)

    def add(self, index: Any, value: int) -> int:
        """Add to an integer in a table atomically, and return what it was."""
        return self._update(index, value, lambda old, new: old + new)

    def atomic_min(self, index: Any, value: int) -> int:
        """Lower an integer in a table to `value` atomically, and return what it was."""
        return self._update(index, value, min)

    def _update(self, index: Any, value: int, combine: Callable[[int, int], int]) -> int:
        with _ATOMIC:
            old: int = self[index]
            self[index] = combine(old, value)
        return old

    def _element(self, index: Any) -> Any:
        dtype = np.dtype(self._kind.dtype)
        address = self._address + self._offset([int(i) for i in _as_tuple(index)]) * dtype.itemsize
        return np.frombuffer(
            memoryview((ctypes.c_char * dtype.itemsize).from_address(address)), dtype
        )

    def _offset(self, index: list[int]) -> int:
        storage, _, shape, pixel_stride = self._kind
        if storage == "table":
            strides = (self._row_stride, self._field_stride, 1)[-len(index) :]
            return sum(i * stride for i, stride in zip(index, strides, strict=True))
        field = int(np.ravel_multi_index(index, shape))
        if storage == "scratch":
            return field
        row = self.y * self._row_stride
        if storage == "state":
            tile, lane = divmod(self.left, TILE)
            return row + (tile * math.prod(shape) + field) * TILE + lane
        return row + field * self._field_stride + self.left * pixel_stride


def _as_tuple(index: Any) -> tuple[Any, ...]:
    return index if isinstance(index, tuple) else (index,)


def open_plain(arguments: Group, lockstep: bool, record: Any, camera: int, y: int, x: int) -> Any:
    """Turn a launch record into a kernel's arguments at one pixel."""
    words: Iterator[int] = (int(record[i]) for i in range(HEADER_LENGTH, record[AT.length]))
    place = (int(y), int(x), int(record[AT.height]), int(record[AT.width]))

    def unpack(argument: Argument) -> Any:
        if isinstance(argument, Group):
            members = [unpack(member) for member in argument.members]
            return argument.named(*members) if argument.named else members
        if not isinstance(argument, Kind):
            return np.int64(next(words)).view(float if argument == "float" else np.int64).item()
        address, camera_stride, row, field, *size = (next(words) for _ in range(WORDS_PER_BUFFER))
        address += int(camera) * camera_stride * np.dtype(argument.dtype).itemsize
        stack = np.zeros(argument.shape, argument.dtype) if argument.storage == "scratch" else None
        address = address if stack is None else stack.ctypes.data
        return View(argument, lockstep, address, row, field, (size[0], size[1]), *place, stack)

    return unpack(arguments)
