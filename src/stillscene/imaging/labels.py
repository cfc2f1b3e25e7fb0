"""What the values of masks and scores mean, and the few values of frames that are no light."""

from typing import Any

BACKGROUND, SHADOW, FOREGROUND = 0, 127, 255
"""The labels of a mask."""

THRESHOLD = 64
"""The score of a pixel that is just on its threshold. Higher scores, up to 255, are foreground."""


def is_no_data(value: Any) -> Any:
    """Tell where an array, or a kernel's lanes, has one of the usual stand-ins for "no data"."""
    return (value == -999) | (value == -9999) | (value == -32768) | (value < -1e30)
