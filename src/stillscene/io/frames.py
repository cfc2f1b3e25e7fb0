"""What reading gives: frames, gaps and refusals; and what each kind of source must offer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, SupportsFloat

import numpy as np
from numpy.typing import DTypeLike, NDArray

Pixels = NDArray[Any]
Timing = Literal["timestamps", "given", "header", "assumed"]

MAX_SIDE = 16_384
MAX_PIXELS = 2**26
ASSUMED_FPS = 25.0
CUT_SHORT = "the file is cut short"


class InputError(ValueError):
    """An input cannot be read. The message names the input and the cause."""


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """One intact picture. It unpacks as ``index, time, pixels``, and NumPy takes it as an array.

    Attributes
    ----------
    index
        Its place in the source, from 0. Frames that were lost or left out count too.
    time
        Seconds from the source's first frame.
    pixels
        HxW grey or HxWx3 RGB, upright and at full depth. Rows may be padded.
    """

    index: int
    time: float
    pixels: Pixels

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of `pixels`."""
        return self.pixels.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of `pixels`."""
        return self.pixels.dtype

    def __iter__(self) -> Iterator[Any]:
        return iter((self.index, self.time, self.pixels))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Pixels:
        return np.array(self.pixels, dtype, copy=copy)


@dataclass(frozen=True)
class Gap:
    """Consecutive frames that were damaged or missing.

    Attributes
    ----------
    first, last
        The first and the last frame that were lost.
    start, end
        When the first of them begins and the last of them ends, in seconds.
    reason
        The cause, in words.
    """

    first: int
    last: int
    start: float
    end: float
    reason: str

    def __str__(self) -> str:
        several = self.last > self.first
        frames = f"frames {self.first}-{self.last}" if several else f"frame {self.first}"
        return f"{frames} ({self.start:.2f}-{self.end:.2f} s): {self.reason}"


class Slot(NamedTuple):
    """A frame whose pixels cost nothing until `load` is called, which may raise `InputError`."""

    number: int
    time: float
    load: Callable[[], Pixels]


class Source(Protocol):
    """A video, a folder of images or a stack, opened and known to hold an intact frame."""

    width: int
    height: int
    channels: int
    dtype: np.dtype[Any]
    fps: float
    timing: Timing
    duration: float | None

    def frames_before(self, time: float) -> int | None:
        """Estimate how many frames are earlier than `time`, without reading them."""

    def slots(self, start: float, marks: Sequence[float] = ()) -> Iterator[Slot | Gap]:
        """Go through the frames in order.

        Those before `start` may be left out. With `marks`, so may all but one of those from each
        of these times to the next.
        """

    def times(self) -> NDArray[np.float64]:
        """Return every frame's time, in order, whatever a header says."""


def choose_rate(given: float | None, stated: SupportsFloat | None) -> tuple[float, Timing]:
    """Return the frame rate of an input without timestamps, and where it comes from."""
    if given:
        return given, "given"
    return (float(stated), "header") if stated else (ASSUMED_FPS, "assumed")


def check_size(name: object, width: int, height: int) -> None:
    """Refuse a frame that is empty or past the limits."""
    if min(width, height) < 1:
        raise InputError(f"{name}: the frames are empty ({width}x{height})")
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise too_large(name, f"{width}x{height}")


def too_large(name: object, size: str = "the picture") -> InputError:
    """Return the refusal of a frame past the limits."""
    limit = f"{MAX_SIDE:,} pixels a side and {MAX_PIXELS:,} in all"
    return InputError(f"{name}: {size} is too large; the limit is {limit}")


def scaled_size(width: int, height: int, scale: float) -> tuple[int, int]:
    """Return the width and height of a frame that is read at `scale`."""
    return max(1, round(width * scale)), max(1, round(height * scale))
