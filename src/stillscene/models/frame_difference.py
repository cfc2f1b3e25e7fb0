"""Frame difference: the background is the previous frame."""

from dataclasses import dataclass

import numpy as np

from stillscene.compute import Buffer, Grid
from stillscene.models._shared.pictures import score_difference
from stillscene.models.base import Model, copy_fields, saves
from stillscene.parameters import Parameters, parameter


@dataclass(frozen=True, kw_only=True)
class FrameDifferenceSettings(Parameters):
    threshold: float = parameter(
        15.0, "A larger change in any channel is foreground.", unit="levels", low=0, high=255
    )


class FrameDifference(Model):
    """Foreground is whatever differs from the previous frame.

    It adapts at once and needs no training, but finds edges and not objects: the inside of a plain
    object vanishes, and so does an object that stops, while the place that it has just left is
    flagged.

    Notes
    -----
    The test is the review's, and the default threshold is our choice.

    References
    ----------
    .. [1] M. Piccardi, "Background subtraction techniques: a review", IEEE SMC 2004, vol. 4, pp.
       3099-3104. doi:10.1109/ICSMC.2004.1400815
    """

    Settings = FrameDifferenceSettings
    saved_state = saves("previous")

    def __init__(self, grid: Grid, channels: int, settings: FrameDifferenceSettings) -> None:
        super().__init__(grid, channels, settings)
        self.previous = grid.state(np.uint8, channels)

    def start(self, frame: Buffer) -> None:
        self.grid.run(copy_fields, frame, self.previous)

    def score(self, frame: Buffer, score: Buffer) -> None:
        self.grid.run(score_difference, frame, self.previous, self.settings.threshold, score)

    def learn(self, frame: Buffer, mask: Buffer, seconds: float) -> None:
        self.grid.run(copy_fields, frame, self.previous)

    def background(self, out: Buffer) -> None:
        self.grid.run(copy_fields, self.previous, out)
