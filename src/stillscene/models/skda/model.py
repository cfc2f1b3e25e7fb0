"""Sequential kernel density approximation: a density kept as its modes."""

import math
from dataclasses import dataclass

import numpy as np

from stillscene.compute import Buffer, Grid, View, kernel
from stillscene.compute.functions import exp, log
from stillscene.compute.lanes import any_lane, clip, f32, minimum, sqrt, u8, where
from stillscene.models._shared.training import TrainedModel
from stillscene.models.base import saves, to_score
from stillscene.models.skda.mixture import ModeTable, detect_modes, load, propagate_modes
from stillscene.models.skda.modes import colour, height, mahalanobis
from stillscene.parameters import Parameters, parameter


@dataclass(frozen=True, kw_only=True)
class SkdaSettings(Parameters):
    threshold: float = parameter(
        3.0,
        "A pixel further than this from every background mode is foreground.",
        unit="standard deviations",
        low=0,
        high=100,
    )
    least_weight: float = parameter(0.2, "A lighter mode is not background.", low=0.001, high=1)
    least_density: float | None = parameter(
        None,
        "If given, a pixel is background when the density at its value is above this, and "
        "threshold and least_weight are not used.",
        low=1e-30,
        high=0.1,
    )
    learning_rate: float = parameter(0.01, "The weight of each new frame.", low=1e-4, high=0.5)
    bandwidth: float = parameter(
        5.0, "The standard deviation of each sample's kernel.", unit="levels", low=0.5, high=50
    )
    max_modes: int = parameter(10, "The most modes that a pixel keeps.", low=2, high=32)
    training_frames: int = parameter(
        30, "The samples in which the first modes are sought.", unit="frames", low=1, high=200
    )


class Skda(TrainedModel):
    """A kernel density estimate, kept as one Gaussian for each of its peaks.

    Mean shift finds the modes of the first samples, so the last training frame is slow. After that
    each frame adds a kernel of weight `learning_rate`, and components that climb to the same peak
    are replaced by one Gaussian with the density's curvature there, so the number of modes varies.
    Colour has full covariances. Every pixel is learnt, so at the defaults a stopped object is
    background after 23 frames; with `least_density`, a value seen once can be on the next.

    Notes
    -----
    That outline is published; the formulas follow from it, and are unchecked. We chose the
    defaults, the test for background, and how later components are merged. The new kernel is tried
    with the heaviest mode if it is light and lies under it, and otherwise with the nearest. What
    they make is tried with the nearest heavier mode, and so on until a pair keeps two distinct
    peaks. Each trial climbs the density of that pair alone, for a few steps, so the cost is linear
    in the number of modes. On leaves and water this leaves more modes, and a little more
    foreground, than climbing the whole density from every mode would. On a nearly flat peak the
    second moment replaces the curvature. Modes below a tenth of `learning_rate` are dropped.

    References
    ----------
    .. [1] B. Han, D. Comaniciu and L. Davis, "Sequential kernel density approximation through mode
       propagation: applications to background modeling", ACCV 2004.
    """

    Settings = SkdaSettings
    saved_state = saves("weights", "heaviest", "others")

    def __init__(self, grid: Grid, channels: int, settings: SkdaSettings) -> None:
        super().__init__(grid, channels, settings)
        self.weights = grid.state(np.float32, settings.max_modes)
        fields = channels + channels * (channels + 1) // 2
        self.heaviest = grid.state(np.float32, 1, fields)
        self.others = grid.state(np.float32, settings.max_modes - 1, fields)
        self._mixture = ModeTable(self.weights, self.heaviest, self.others)

    def train(self) -> None:
        count, variance = self.settings.training_frames, self.settings.bandwidth**2
        peaks, members = self.grid.scratch(np.float32, count, 3), self.grid.scratch(np.uint8, count)
        self.grid.run(detect_modes, self.samples, peaks, members, self._mixture, variance)

    def compare(self, frame: Buffer, score: Buffer) -> None:
        settings, run = self.settings, self.grid.run
        if settings.least_density is None:
            run(score_modes, frame, self._mixture, settings.least_weight, settings.threshold, score)
        else:
            run(score_density, frame, self._mixture, -math.log(settings.least_density), score)

    def adapt(self, frame: Buffer, mask: Buffer) -> None:
        rate, variance = self.settings.learning_rate, self.settings.bandwidth**2
        self.grid.run(propagate_modes, frame, self._mixture, rate, variance)

    def draw(self, out: Buffer) -> None:
        self.grid.run(draw_heaviest_mode, self.heaviest, out)


@kernel
def score_modes(
    frame: View, mixture: ModeTable, least_weight: float, threshold: float, score: View
) -> None:
    nearest = f32(1e9)
    for k in range(len(mixture.weights)):
        counts = mixture.weights[k] >= least_weight
        if not any_lane(counts):
            break
        distance = mahalanobis(load(mixture, k), colour(frame))
        nearest = where(counts, minimum(nearest, distance), nearest)
    score[0] = to_score(sqrt(nearest / len(frame)), threshold)


@kernel
def score_density(frame: View, mixture: ModeTable, most_surprise: float, score: View) -> None:
    density = f32(0)
    for k in range(len(mixture.weights)):
        mode = load(mixture, k)
        if not any_lane(mode.weight > 0):
            break
        part = height(mode) * exp(-0.5 * mahalanobis(mode, colour(frame)))
        density += where(mode.weight > 0, part, 0)
    score[0] = to_score(len(frame) / 2 * math.log(2 * math.pi) - log(density), most_surprise)


@kernel
def draw_heaviest_mode(heaviest: View, out: View) -> None:
    for c in range(len(out)):
        out[c] = u8(clip(heaviest[0, c] + 0.5, 0, 255))
