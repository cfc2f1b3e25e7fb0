"""Which frames are accepted, and how their values relate to 8-bit levels."""

from typing import Any, NamedTuple

import numpy as np

MOST_PIXELS = 8192 * 8192
LONGEST_SIDE = 32768

_WHOLE = slice(None)


class FrameFormat(NamedTuple):
    """The shape and type of a subtractor's frames, without the axis of cameras."""

    shape: tuple[int, ...]
    dtype: str

    @property
    def channels(self) -> int:
        """The channels that are used: a fourth is taken to be alpha, and ignored."""
        return 1 if self.shape[2:] in ((), (1,)) else 3

    def check(self) -> None:
        """Raise `TypeError` or `ValueError` unless such frames can be processed."""
        if np.dtype(self.dtype).kind not in "uif":
            raise TypeError(f"A frame must hold integers or floats, not {self.dtype}.")
        if len(self.shape) < 2 or self.shape[2:] not in ((), (1,), (3,), (4,)):
            raise ValueError(
                f"A frame must have the shape (height, width) or (height, width, channels), "
                f"with 1, 3 or 4 channels, not {self.shape}."
            )
        height, width = self.shape[:2]
        if not 0 < height * width <= MOST_PIXELS or max(height, width) > LONGEST_SIDE:
            raise ValueError(
                f"A frame must have from 1 to {MOST_PIXELS:,} pixels, and no side above "
                f"{LONGEST_SIDE:,}; this one is {width}x{height}."
            )

    def __str__(self) -> str:
        return f"shape {self.shape} and type {self.dtype}"


def format_of(array: Any, cameras: int | None) -> FrameFormat:
    """Return the checked format of a frame, or of a stack of `cameras` frames."""
    if array.dtype.kind in "US":
        raise TypeError(
            "A frame must be an array, not text: stillscene.read gives a file's frames."
        )
    if cameras is not None and array.shape[:1] != (cameras,):
        raise ValueError(f"Expected {cameras} frames on the first axis, not shape {array.shape}.")
    found = FrameFormat(array.shape[cameras is not None :], array.dtype.name)
    found.check()
    return found


def with_all_axes(array: Any, cameras: int | None) -> Any:
    """Return a view of (cameras, height, width, channels), in a type that kernels can read."""
    has_channels = len(array.shape) == 3 + (cameras is not None)
    array = array[_WHOLE if cameras else None, _WHOLE, _WHOLE, _WHOLE if has_channels else None]
    if array.dtype.isnative and array.dtype.char not in "eg":
        return array
    if not isinstance(array, np.ndarray):
        raise TypeError(f"Convert a frame of {array.dtype} on the GPU to float32 first.")
    return array.astype(np.float32)
