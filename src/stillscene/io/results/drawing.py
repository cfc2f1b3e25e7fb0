"""Frames as pictures to look at, with what was found drawn on them."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from stillscene.imaging.labels import FOREGROUND
from stillscene.objects.found import Object
from stillscene.subtractor.value_range import ValueRange, choose_range, is_blank, valid_values

_TINT = np.array([255, 48, 96], np.uint8)
_MOVING, _STILL = (255, 224, 0), (64, 208, 255)


class Display:
    """Turns frames of any depth into 8-bit RGB.

    Deeper frames are stretched so that the first one shown spans most of the 8-bit range. So that
    video does not flicker, the same stretch serves until a frame would show nothing in it.
    """

    def __init__(self) -> None:
        self._range: ValueRange | None = None

    def __call__(self, pixels: NDArray[Any]) -> NDArray[np.uint8]:
        """Return a new HxWx3 array."""
        pixels = np.atleast_3d(pixels)
        if pixels.dtype != np.uint8:
            values = pixels.astype(np.result_type(pixels, np.float32))
            if (self._range is None or self._range.hides(values)) and not is_blank(values):
                self._range = _usual_range(values)
            low, high = self._range[:2] if self._range else (0.0, 1.0)
            levels = (values.clip(low, high) - low) * (255 / (high - low))
            pixels = np.nan_to_num(levels).astype(np.uint8)
        return pixels[..., :3].copy() if pixels.shape[2] >= 3 else pixels[..., :1].repeat(3, axis=2)


def annotate(
    picture: NDArray[np.uint8], objects: Iterable[Object], mask: NDArray[np.uint8] | None = None
) -> None:
    """Draw each object's box and identity on an RGB picture, and tint the foreground of a mask.

    A picture without a mask will be shown small, and gets bolder lines.
    """
    line = max(1, round(max(picture.shape) / (240 if mask is None else 640)))
    if mask is not None:
        inside = np.flatnonzero(mask == FOREGROUND)
        pixels = picture.reshape(-1, 3)
        pixels[inside] = pixels[inside] // 2 + _TINT // 2
    for found in objects:
        window = np.s_[found.top : found.top + found.height, found.left : found.left + found.width]
        colour = _STILL if found.moving is False else _MOVING
        # The outline lies outside the box, so that it does not hide a small object.
        top, left = max(found.top - line, 0), max(found.left - line, 0)
        frame = picture[top : window[0].stop + line, left : window[1].stop + line]
        frame[:line] = frame[-line:] = frame[:, :line] = frame[:, -line:] = colour
        if found.id is not None:
            letters = _lettering(str(found.id), 8 + 4 * line)
            label = picture[max(top - len(letters), 0) :, left:][: len(letters), : letters.shape[1]]
            label[letters[: label.shape[0], : label.shape[1]]] = colour


def _usual_range(pixels: NDArray[Any]) -> ValueRange:
    """Return the detector's range for a frame, narrowed to its values and some room for objects."""
    chosen, values = choose_range(pixels), valid_values(pixels)
    values = values[(values >= chosen.low) & (values <= chosen.high)]  # no fill values
    low, high = np.percentile(values, [0.1, 99.9]).tolist()
    margin = (high - low) / 8
    return chosen._replace(low=low - margin, high=high + margin) if high > low else chosen


@functools.lru_cache(maxsize=512)
def _lettering(text: str, size: int) -> NDArray[np.bool_]:
    font = ImageFont.load_default(size)
    image = Image.new("1", (round(font.getlength(text)) + 1, size + 2))
    ImageDraw.Draw(image).text((0, 0), text, fill=1, font=font)
    return np.asarray(image)
