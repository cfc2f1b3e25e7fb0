"""After a change that no gain explains, such as a switch to infrared: guess the new background.

This is rare, so it is plain NumPy on the host.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Buffer
from stillscene.scene.changes import Doubt
from stillscene.scene.known_scenes import KnownScenes

_MOST_SAMPLES = 4000
_ROUNDS = 8
_GOOD_FIT = 0.2  # the typical error of a good fit, as a share of the typical variation
_LEAST_CONTRAST = 0.2  # the share of its contrast that a scene keeps in any light
_OUTLIER = 4  # typical errors
_LEAST_OUTLIER = 8  # levels


def new_backgrounds(
    frame: Buffer,
    aligned: Buffer,
    background: Buffer,
    known: KnownScenes,
    doubted: dict[int, Doubt],
) -> dict[int, NDArray[Any]]:
    """Return the cameras that should start again, each with the picture to start from.

    Those are the `doubted` ones whose frame is a known scene or their old one relit, or whose
    doubt is certain. A new scene is taken as it came: its shift onto the old one means nothing.
    """
    pictures = {}
    for camera, doubt in doubted.items():
        picture = known.recognise(frame, aligned, camera)
        if picture is None and doubt != Doubt.SOME:
            picture = guess_background(aligned.peek()[camera], background.peek()[camera])
        if picture is None and doubt == Doubt.CERTAIN:
            picture = frame.get()[camera]
        if picture is not None:
            pictures[camera] = picture
    return pictures


def guess_background(frame: NDArray[Any], background: NDArray[Any]) -> NDArray[Any] | None:
    """Return the frame with its objects painted out, or None if it is not the old scene relit.

    The frame's channels are fitted as a mixture of the old background's, under a lamp that may
    fade towards the corners. Objects are what the fit leaves unexplained.
    """
    height, width, channels = frame.shape
    level = 1.0 if frame.dtype == np.uint8 else 256.0
    new = frame.reshape(-1, channels) / np.float32(level)
    sample = slice(None, None, max(1, height * width // _MOST_SAMPLES) | 1)

    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in (height, width))
    y, x = np.repeat(y, width), np.tile(x, height)
    lamps = np.column_stack([np.ones_like(x), x, y, x * x, y * y])
    old = background.reshape(-1, channels) / np.float32(128 * level) - 1
    mixture = np.column_stack([np.ones_like(x), old, old[:, 0] ** 2])

    terms = (lamps[sample, :, None] * mixture[sample, None, :]).reshape(len(x[sample]), -1)
    weights = np.ones((len(terms), 1), np.float32)
    for _ in range(_ROUNDS):
        fit = np.linalg.lstsq(terms * weights, new[sample] * weights, rcond=1e-4)[0]
        errors = np.abs(terms @ fit - new[sample]).max(axis=1, keepdims=True)
        typical = max(float(np.median(errors)), 0.5)
        weights = 1 / (1 + (errors / (2 * typical)) ** 2)

    unchanged = np.abs(new[sample] - 128 * (old[sample] + 1)).max(axis=1)
    if np.median(unchanged) < 2 * typical:
        return None
    # The light alone must not be what explains the frame, or a plain object would pass.
    lumas = np.column_stack([new[sample, 0], 128 * (old[sample, 0] + 1)])
    smooth = lamps[sample] @ np.linalg.lstsq(lamps[sample], lumas, rcond=None)[0]
    patterns = np.median(np.abs(smooth - lumas), axis=0)
    contrast, old_contrast = patterns / (lumas.mean(axis=0) + 1)
    if typical > _GOOD_FIT * patterns[0] or contrast < _LEAST_CONTRAST * old_contrast:
        return None
    fits = fit.reshape(lamps.shape[1], -1, channels)
    guess = sum(lamp[:, None] * (mixture @ part) for lamp, part in zip(lamps.T, fits, strict=True))
    is_object = np.abs(guess - new).max(axis=1, keepdims=True) > _LEAST_OUTLIER + _OUTLIER * typical
    picture = np.where(is_object, np.clip(guess, 0, 255), new) * level
    return np.asarray(picture.round().reshape(frame.shape), frame.dtype)
