"""The pixels of one or more cameras on one device: their buffers and their queue of launches."""

import numbers
import struct
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stillscene.compute.base import Device
from stillscene.compute.buffers import Buffer, FrameOperand, Operand
from stillscene.compute.cpu import Cpu
from stillscene.compute.kernels import Variant
from stillscene.compute.lanes import TILE
from stillscene.compute.layout import (
    HEADER_LENGTH,
    Argument,
    Group,
    Header,
    Kind,
    Storage,
    tiles_across,
)

_MOST_REMEMBERED_LAUNCHES = 2048


class _Queue:
    """Launches not yet run. Buffers refer to this and not to the grid, so there is no cycle."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.records: list[bytes] = []
        self.operands: list[Any] = []  # kept alive until they have been used

    def flush(self) -> None:
        if self.records:
            records, _operands = self.records, self.operands
            self.records, self.operands = [], []
            self.device.execute(b"".join(records))


class Grid:
    """Allocates buffers and runs kernels over them.

    Launches are queued, and run together when a buffer is read or `flush` is called. Memory is
    taken on first use, so `nbytes` can be checked before any is.

    Parameters
    ----------
    height, width
        The size of a frame, in pixels.
    cameras
        The length of every buffer's first axis.
    device
        From `open_device`. Default: the CPU.

    Examples
    --------
    >>> from stillscene.compute import kernel
    >>> @kernel
    ... def brighten(image, amount):
    ...     image[0] += amount
    >>> grid = Grid(height=1, width=3)
    >>> image = grid.image(np.uint8)
    >>> grid.run(brighten, image, 7)
    >>> image.get().ravel().tolist()
    [7, 7, 7]
    """

    def __init__(
        self, height: int, width: int, cameras: int = 1, device: Device | None = None
    ) -> None:
        self.height, self.width, self.cameras = height, width, cameras
        self.device = device or Cpu()
        self._queue = _Queue(self.device)
        self._buffers: weakref.WeakSet[Buffer] = weakref.WeakSet()
        self._launches: dict[tuple[Any, ...], bytes] = {}
        self._skipped = self.device.allocate(height * tiles_across(width))

    @property
    def nbytes(self) -> int:
        """The size of all buffers."""
        return sum(buffer.nbytes for buffer in self._buffers)

    def halved(self) -> "Grid":
        """Return a grid with a pixel for every two by two of this one's; odd sides round up.

        The two share their queue and their `nbytes`. A kernel that runs on one sees the other's
        images through `View.finer` or `View.coarser`. `restrict` does not pass between them.
        """
        grid = Grid(-(-self.height // 2), -(-self.width // 2), self.cameras, self.device)
        grid._queue, grid._buffers, grid._launches = self._queue, self._buffers, self._launches
        return grid

    def state(self, dtype: DTypeLike, *fields: int, keep: bool = True) -> Buffer:
        """Return a buffer with an array of shape `fields` for each pixel, private to that pixel."""
        return self._buffer("state", dtype, fields or (1,), keep)

    def image(self, dtype: DTypeLike, channels: int = 1, *, keep: bool = True) -> Buffer:
        """Return a buffer whose pixels can be read by their neighbours."""
        return self._buffer("image", dtype, (channels,), keep)

    def table(self, dtype: DTypeLike, *axes: int, keep: bool = True) -> Buffer:
        """Return an array of one to three axes for each camera, which all its pixels share."""
        return self._buffer("table", dtype, axes, keep)

    def scratch(self, dtype: DTypeLike, *fields: int) -> Operand:
        """Return working space for one run of a kernel at one pixel. It starts undefined."""
        return Operand(Kind("scratch", np.dtype(dtype).name, fields))

    def frame(self, array: Any) -> FrameOperand:
        """Let kernels read an array of (cameras, height, width, channels) until the next flush."""
        return FrameOperand(self.device.borrow(array))

    def restrict(self, region: NDArray[np.bool_] | None) -> None:
        """Make per-pixel kernels skip the tiles that hold no pixel of `region`; None undoes it."""
        wanted = np.ones((self.height, self.width), bool) if region is None else region
        padded = np.pad(wanted, [(0, 0), (0, -self.width % TILE)])
        skipped = ~padded.reshape(-1, TILE).any(axis=1)
        self.flush()
        self.device.upload(self._skipped, np.asarray(skipped, np.uint8))

    def run(
        self,
        kernel: Callable[..., None],
        *arguments: Any,
        rows: range | None = None,
        effort: int = 1,
    ) -> None:
        """Queue a kernel for every camera, on all rows or on `rows`.

        Arguments are buffers, numbers, booleans, and named tuples of these. The kernel is compiled
        once for each combination of types and field shapes; numbers can change freely.
        `effort` tells that a pixel costs about so many nanoseconds, so that threads share even a
        few rows of a heavy kernel.
        """
        launch = (kernel, self._skipped.address, rows, arguments)
        record = self._launches.get(launch)
        if record is None:
            rows = range(self.height) if rows is None else rows
            record = self._record(kernel, rows, arguments, effort)
            if len(self._launches) >= _MOST_REMEMBERED_LAUNCHES:
                self._launches.clear()
            if not any(isinstance(argument, FrameOperand) for argument in arguments):
                self._launches[launch] = record
        self._queue.records.append(record)
        self._queue.operands.append(arguments)

    def flush(self) -> None:
        """Run the queued launches."""
        self._queue.flush()

    def release(self) -> None:
        """Run the queued launches and forget all earlier ones, which hold on to their buffers."""
        self.flush()
        self._launches.clear()

    def _buffer(
        self, storage: Storage, dtype: DTypeLike, axes: tuple[int, ...], keep: bool
    ) -> Buffer:
        is_table = storage == "table"
        kind = Kind(storage, np.dtype(dtype).name, (0,) * len(axes) if is_table else axes)
        shape = (self.cameras, *(() if is_table else (self.height, self.width)), *axes)
        buffer = Buffer(kind, shape, keep, self.device, self._queue.flush)
        self._buffers.add(buffer)
        return buffer

    def _record(
        self, kernel: Callable[..., None], rows: range, arguments: tuple[Any, ...], effort: int
    ) -> bytes:
        if not rows:
            return b""
        words: list[bytes] = []
        kinds = Group(None, tuple([_describe(argument, words) for argument in arguments]))
        body = b"".join(words)
        header = Header(
            HEADER_LENGTH + len(body) // 8,
            self.device.compile(Variant(kernel, kinds)),
            self.cameras,
            rows.start,
            rows.step,
            len(rows),
            self.height,
            self.width,
            self._skipped.address,
            effort,
        )
        return struct.pack(f"{len(header)}q", *header) + body


def _describe(value: Any, words: list[bytes]) -> Argument:
    """Return what the compiler must know of an argument, and append the rest to `words`."""
    if isinstance(value, Operand):
        if isinstance(value, Buffer):
            value.allocate()
        words.append(value.words)
        return value.kind
    if isinstance(value, tuple):
        named = type(value) if hasattr(value, "_fields") else None
        return Group(named, tuple([_describe(member, words) for member in value]))
    if isinstance(value, float | np.floating):
        words.append(struct.pack("d", value))
        return "float"
    if isinstance(value, int | np.bool_ | numbers.Integral):
        words.append(struct.pack("q", int(value)))
        return "bool" if isinstance(value, bool | np.bool_) else "int"
    raise TypeError(f"a kernel cannot take {type(value).__name__} as an argument")
