"""Running average: the background drifts towards each frame."""

from dataclasses import dataclass

import numpy as np

from stillscene.compute import Buffer, Grid, View, kernel
from stillscene.compute.lanes import f32, where
from stillscene.models._shared.pictures import blend, round_picture, score_difference
from stillscene.models.base import Model, saves
from stillscene.models.selectivity import Selectivity, SelectivitySettings
from stillscene.parameters import parameter


@dataclass(frozen=True, kw_only=True)
class RunningAverageSettings(SelectivitySettings):
    threshold: float = parameter(
        25.0, "A larger difference in any channel is foreground.", unit="levels", low=0, high=255
    )
    learning_rate: float = parameter(
        0.05, "The share of each frame in the new background.", low=0, high=1
    )
    selective: bool = parameter(False, "Do not learn foreground pixels.")
    foreground_rate: float | None = parameter(
        None,
        "Learn foreground pixels at this rate instead, as Koller does. It overrides selective.",
        low=0,
        high=1,
    )


class RunningAverage(Model):
    """The background is an average of past frames, in which recent ones weigh more.

    Slow objects leave a trail, unless the update is selective; then a wrong label lasts until
    `max_fg_age`. One value a pixel cannot describe leaves or water.

    Notes
    -----
    The update, its rate of 0.05 and selectivity are as in Piccardi's review. Koller learns
    foreground slowly instead: `learning_rate=0.1, foreground_rate=0.01`. Those two values are
    unchecked. We chose the threshold, `max_fg_age`, and to start from the first frame.

    References
    ----------
    .. [1] D. Koller, J. Weber, T. Huang, J. Malik, G. Ogasawara, B. Rao and S. Russell, "Towards
       robust automatic traffic scene analysis in real-time", ICPR 1994, pp. 126-131.
       doi:10.1109/ICPR.1994.576243
    """

    Settings = RunningAverageSettings
    saved_state = saves("average", "selectivity")

    def __init__(self, grid: Grid, channels: int, settings: RunningAverageSettings) -> None:
        super().__init__(grid, channels, settings)
        self.average = grid.state(np.float32, channels)
        selective = settings.selective or settings.foreground_rate is not None
        self.selectivity = Selectivity(grid, settings.max_fg_age, selective)

    def start(self, frame: Buffer) -> None:
        self.average.set(frame.peek())

    def score(self, frame: Buffer, score: Buffer) -> None:
        self.grid.run(score_difference, frame, self.average, self.settings.threshold, score)

    def learn(self, frame: Buffer, mask: Buffer, seconds: float) -> None:
        rates = self.settings.learning_rate, self.settings.foreground_rate or 0.0
        self.grid.run(learn_average, frame, self.selectivity.withhold(mask), *rates, self.average)

    def background(self, out: Buffer) -> None:
        self.grid.run(round_picture, self.average, out)


@kernel
def learn_average(
    frame: View, withheld: View, background_rate: float, foreground_rate: float, average: View
) -> None:
    rate = where(withheld[0] == 0, f32(background_rate), foreground_rate)
    for c in range(len(frame)):
        average[c] = blend(average[c], f32(frame[c]), rate)
