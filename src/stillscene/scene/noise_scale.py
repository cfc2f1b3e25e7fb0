"""How large a level of tolerance is, in dim or grey frames and in those deeper than 8 bits.

Tolerances are stated in 8-bit levels, which suits cameras whose noise is a level or more. A
scientific camera may have a hundredth of that, so for deep frames they shrink with the noise.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Buffer
from stillscene.models._shared.staged import FROM_BLACK, HALVINGS, TOLERANCE_SCALE, UNIT
from stillscene.models.base import Stateful, saves
from stillscene.scene.buffers import Buffers

_COUNTS_PER_LEVEL = 256
_LEVELS_PER_DEVIATION = 2.5
_DEVIATIONS_FOR_FULL_ALLOWANCE = 10
_GREY = 0.7  # luma is all the evidence that grey video has, so less of it is asked for
_WELL_EXPOSED = 170  # levels, at the 95th percentile; a dimmer scene has less contrast throughout
_DIMMEST = 0.5
_EXPOSURE_PERIOD = 128  # frames
_TRIES = 30  # frames; the first ones may be repeats


class NoiseScale(Stateful):
    """Keeps the table `noise_scale`. Noise is measured once, on the first frame that differs.

    Attributes
    ----------
    noise, steps
        For each camera, in 8-bit levels: the noise's deviation, or 0 while it is unknown, and the
        distance between neighbouring pixel values. Tolerances never get finer than that distance,
        so 8-bit footage gives the same masks in any container.
    exposure
        How bright the background is, from `_DIMMEST` to 1.
    from_black
        Whether level 0 stands for no light. If not, ratios of brightness mean little.
    grey
        Whether the last frame had no colour to speak of.
    """

    saved_state = saves("noise", "steps", "exposure", "from_black", "grey")

    def __init__(self, buffers: Buffers) -> None:
        self._table, self._background = buffers.noise_scale, buffers.background
        self._is_deep, cameras = buffers.background.dtype != np.uint8, self._table.shape[0]
        self.noise, self.steps, self.exposure = (
            np.zeros(cameras),
            np.ones(cameras),
            np.ones(cameras),
        )
        self.from_black, self.grey = np.ones(cameras, bool), np.zeros(cameras, bool)

    def start(self, steps: Sequence[float], from_black: Sequence[bool]) -> None:
        """Use whole levels until the noise is known."""
        self.steps[:], self.from_black[:] = steps, from_black
        self._publish()

    def learn(self, frames: int, frame: Buffer, grey: list[bool]) -> list[int]:
        """Note which cameras see no colour, and measure the noise if that is still to do.

        Return the cameras whose levels have just become much finer.
        """
        if grey != self.grey.tolist():
            self.grey = np.array(grey)
            self._publish()
        if frames % _EXPOSURE_PERIOD == 0:
            self._measure_exposure()
        if not self._is_deep or frames > _TRIES or self.noise.all():
            return []
        new, old = (
            image.peek()[:, ::3, ::3, 0].astype(np.int32) for image in (frame, self._background)
        )
        # The median change between two frames is 0.95 of the noise's deviation.
        noise = np.median(np.abs(new - old), axis=(1, 2)) / _COUNTS_PER_LEVEL
        is_new = (self.noise == 0) & (noise > 0)
        self.noise = np.where(is_new, noise, self.noise)
        self._publish()
        return [int(c) for c in np.flatnonzero(is_new & (self._table.peek()[:, HALVINGS] > 0))]

    def _measure_exposure(self) -> None:
        step = max(1, self._background.shape[1] // 32)
        bright = np.percentile(self._background.peek()[:, ::step, ::step, 0], 95, axis=(1, 2))
        bright /= _COUNTS_PER_LEVEL if self._is_deep else 1
        self.exposure = np.clip(bright / _WELL_EXPOSED, _DIMMEST, 1)
        self._publish()

    def _publish(self) -> None:
        def share(divisor: float) -> NDArray[np.float64]:
            return np.where(self.noise > 0, np.clip(self.noise / divisor, self.steps, 1), 1)

        values = np.empty(self._table.shape)
        levels = np.minimum(share(_LEVELS_PER_DEVIATION), self.exposure)
        values[:, UNIT] = levels * (_COUNTS_PER_LEVEL if self._is_deep else 1)
        values[:, TOLERANCE_SCALE] = share(_DEVIATIONS_FOR_FULL_ALLOWANCE)
        values[:, HALVINGS] = np.floor(-np.log2(values[:, TOLERANCE_SCALE]) + 0.01)
        values[:, [UNIT, TOLERANCE_SCALE]] *= np.where(self.grey, _GREY, 1)[:, None]
        values[:, FROM_BLACK] = self.from_black
        self._table.set(values)
