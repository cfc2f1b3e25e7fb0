"""The backgrounds that have proved themselves, to go back to when they show again.

After a flash or a covered lens, starting again from the frame would lose whatever rests in it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from stillscene.compute import Buffer, Grid, View, kernel
from stillscene.models._shared.staged import PROVED, UNIT
from stillscene.models.base import Stateful, saves
from stillscene.scene.buffers import Buffers

SAME_SCENE, NEW_SCENE = 1, 2
"""Values of the flag `PROVED`."""

_SIDE = 64  # about so many pixels of a picture's shorter side are compared
_LEAST_SIDE = 16
_MISMATCH = 30  # levels; a larger difference counts for no more
_GOOD_FIT, _BETTER_FIT = 0.35, 0.5  # shares of that, and of the error of the model's background
_STEEPEST = 0.9  # the quantile of slopes from which a pixel lies on an edge


class KnownScenes(Stateful):
    """Copies of the background, which follow it only while the scene is calm.

    Attributes
    ----------
    standing, former
        The background as it was when last calm, and before the scene last changed; or all 0.
    """

    saved_state = saves("standing", "former")

    def __init__(self, grid: Grid, buffers: Buffers) -> None:
        self._grid, self._buffers, like = grid, buffers, buffers.background
        self.standing, self.former = (grid.image(like.dtype, like.shape[-1]) for _ in range(2))

    def remember(self) -> None:
        """Copy the background, for the cameras flagged `PROVED`."""
        known = self._buffers.background, self.standing, self.former
        self._grid.run(copy_proved, self._buffers.camera_flags, *known)

    def recognise(self, frame: Buffer, aligned: Buffer, camera: int) -> NDArray[Any] | None:
        """Return a picture to start again from, if the frame shows a known scene, perhaps moved.

        That is the known background or, if the scene has moved, the frame.
        """
        step = max(1, min(frame.shape[1:3]) // _SIDE)
        most = _MISMATCH * self._buffers.noise_scale.peek()[camera, UNIT]

        def luma(image: Buffer) -> NDArray[np.float32]:
            return image.peek()[camera, ::step, ::step, 0].astype(np.float32)

        def error(picture: NDArray[np.float32]) -> float:
            return float(np.minimum(abs(seen - picture), most).mean())

        seen = luma(aligned)
        allowed = min(_GOOD_FIT * most, _BETTER_FIT * error(luma(self._buffers.background)))
        for known in (self.standing, self.former):
            if not (picture := luma(known)).any() or min(seen.shape) < _LEAST_SIDE:
                continue
            if error(picture) < allowed and _error_on_edges(seen, picture) < _GOOD_FIT * most:
                return np.array(known.peek()[camera])
            if error(_moved_onto(seen, picture)) < allowed:
                return np.array(frame.peek()[camera])
        return None


def _error_on_edges(frame: NDArray[np.float32], picture: NDArray[np.float32]) -> float:
    """Return the typical difference on a picture's edges, where the least movement shows."""
    slopes = np.hypot(*np.gradient(picture))
    return float(np.quantile(abs(frame - picture)[slopes >= np.quantile(slopes, _STEEPEST)], 0.7))


def _moved_onto(frame: NDArray[np.float32], picture: NDArray[np.float32]) -> NDArray[np.float32]:
    """Shift a picture by its phase correlation with the frame."""
    cross = fft.rfft2(frame) * fft.rfft2(picture).conj()
    fits = fft.irfft2(cross / (abs(cross) + 1e-6), frame.shape)
    return np.roll(picture, np.unravel_index(fits.argmax(), fits.shape), axis=(0, 1))


@kernel
def copy_proved(flags: View, background: View, standing: View, former: View) -> None:
    if flags[PROVED]:
        for c in range(len(background)):
            if flags[PROVED] == NEW_SCENE:
                former[c] = standing[c]
            standing[c] = background[c]
