"""What the mean and the median of a window of frames have in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, kernel
from stillscene.compute.lanes import Lanes, absdiff, any_lane, f32, maximum, u8, u16, where
from stillscene.models.base import Model, saves, to_score
from stillscene.models.sample_ring import MOST_SAMPLES, SampleRing
from stillscene.models.selectivity import Selectivity, SelectivitySettings
from stillscene.parameters import parameter


@dataclass(frozen=True, kw_only=True)
class WindowSettings(SelectivitySettings):
    threshold: float = parameter(
        25.0, "A larger difference in any channel is foreground.", unit="levels", low=0, high=255
    )
    window: int = parameter(
        25, "How many past frames make the background.", unit="frames", low=1, high=MOST_SAMPLES
    )
    selective: bool = parameter(False, "Store the background in place of foreground pixels.")


class Fraction(NamedTuple):
    """The background as `totals / divisor`: whole numbers, which neither drift nor round."""

    totals: Any
    divisor: int


class WindowModel(Model):
    """A background that is a statistic of the latest frames, channel by channel."""

    Settings = WindowSettings
    saved_state = saves("ring", "totals", "selectivity")

    def __init__(self, grid: Grid, channels: int, settings: WindowSettings) -> None:
        super().__init__(grid, channels, settings)
        self.ring = SampleRing(grid, settings.window, channels, private=True)
        self.totals = grid.state(np.uint16, channels)
        self.selectivity = Selectivity(grid, settings.max_fg_age, settings.selective)

    @property
    @abstractmethod
    def fraction(self) -> Fraction:
        """The background."""

    def start(self, frame: Buffer) -> None:
        self.totals.set(frame.peek().astype(np.uint16) * self.fraction.divisor)

    def score(self, frame: Buffer, score: Buffer) -> None:
        self.grid.run(score_fraction, frame, self.fraction, self.settings.threshold, score)

    def background(self, out: Buffer) -> None:
        self.grid.run(round_fraction, self.fraction, out)


@helper
def rounded(background: Fraction, channel: int) -> Lanes:
    """Return the background's nearest level, rounding halves up."""
    return u8(f32(background.totals[channel]) / background.divisor + 0.5)


@helper
def admitted(frame: View, withheld: View, background: Fraction, channel: int) -> Lanes:
    """Return what enters the window: the pixel, or the background if that is withheld."""
    value = frame[channel]
    if any_lane(withheld[0] != 0):
        value = where(withheld[0] != 0, rounded(background, channel), value)
    return value


@kernel
def score_fraction(frame: View, background: Fraction, threshold: float, score: View) -> None:
    distance = u16(0)
    for c in range(len(frame)):
        scaled = u16(frame[c]) * background.divisor
        distance = maximum(distance, absdiff(scaled, background.totals[c]))
    score[0] = to_score(distance, threshold * background.divisor)


@kernel
def round_fraction(background: Fraction, out: View) -> None:
    for c in range(len(out)):
        out[c] = rounded(background, c)
