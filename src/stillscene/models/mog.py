"""Stauffer and Grimson's mixture of Gaussians.

A pixel's components are stored in the order of their rank. Most pixels then need only the first,
and the others are not read.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, kernel
from stillscene.compute.functions import exp, log
from stillscene.compute.lanes import Lanes, any_lane, clip, f32, minimum, sqrt, u8, where
from stillscene.models._shared.pictures import blend
from stillscene.models.base import Model, saves, to_score
from stillscene.parameters import Parameters, parameter

_MATCH_RATES = ("weight", "density", "constant")
_BY_WEIGHT, _BY_DENSITY = 0, 1  # their positions
_VARIANCE, _MEAN = 0, 1  # a Gaussian's fields: its variance, then a mean for each channel
_UNMATCHED = 255


def _variance(default: float, meaning: str) -> float:
    return parameter(default, meaning, unit="square levels", low=0.01, high=255**2)


@dataclass(frozen=True, kw_only=True)
class MixtureSettings(Parameters):
    threshold: float = parameter(
        2.5, "A pixel matches a component within this distance.", unit="standard deviations", low=0
    )
    components: int = parameter(3, "The number of Gaussians for each pixel.", low=1, high=16)
    learning_rate: float = parameter(
        0.01, "The share of each frame in the weights.", low=1e-6, high=1
    )
    background_share: float = parameter(
        0.75, "The best components are background until they weigh more than this.", low=0, high=1
    )
    match_rate: Literal["weight", "density", "constant"] = parameter(
        "weight",
        "How fast a matched component follows the pixel: the learning rate divided by its "
        "'weight', multiplied by its 'density' at the pixel as in the paper, or 'constant'.",
    )
    initial_variance: float = _variance(36.0, "The variance of a new component.")
    min_variance: float = _variance(4.0, "The least variance of a component.")
    max_variance: float = _variance(180.0, "The greatest variance of a component.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.min_variance <= self.initial_variance <= self.max_variance:
            raise ValueError(
                f"initial_variance ({self.initial_variance:g}) must lie between min_variance "
                f"({self.min_variance:g}) and max_variance ({self.max_variance:g})"
            )


class Mixture(NamedTuple):
    weights: Any
    gaussians: Any


class Update(NamedTuple):
    threshold: float
    rate: float
    match_rate: int
    initial_variance: float
    min_variance: float
    max_variance: float


class MixtureOfGaussians(Model):
    """Each pixel is a mixture of a few Gaussians; the heavy, narrow ones are background.

    It copes with backgrounds that take several values, such as leaves. Every pixel is learnt, so
    wrong labels do not last, but a slow or stopped object fades: at the defaults after 29 frames,
    which is `ln(background_share) / ln(1 - learning_rate)`. Shadows are foreground. Variances
    shrink to `min_variance` and masks are speckled: raise it, or set `opening`.

    Notes
    -----
    The ranking by weight over standard deviation, the match within 2.5 of these, one variance for
    all channels, the updates and `match_rate="density"` are published. That rate is so small in
    colour that means barely move, so ours follows public implementations, as the other defaults do.
    We chose to divide squared distances by the number of channels, to search in order of rank, and
    to replace the last in rank. This is not OpenCV's MOG2, which is Zivkovic's later method.

    References
    ----------
    .. [1] C. Stauffer and W. E. L. Grimson, "Adaptive background mixture models for real-time
       tracking", CVPR 1999, vol. 2, pp. 246-252. doi:10.1109/CVPR.1999.784637
    """

    Settings = MixtureSettings
    saved_state = saves("weights", "gaussians")

    def __init__(self, grid: Grid, channels: int, settings: MixtureSettings) -> None:
        super().__init__(grid, channels, settings)
        self.weights = grid.state(np.float32, settings.components)  # 0 in an empty slot
        self.gaussians = grid.state(np.float32, settings.components, _MEAN + channels)
        self._mixture = Mixture(self.weights, self.gaussians)
        self._update = Update(
            settings.threshold,
            settings.learning_rate,
            _MATCH_RATES.index(settings.match_rate),
            settings.initial_variance,
            settings.min_variance,
            settings.max_variance,
        )

    def start(self, frame: Buffer) -> None:
        self.grid.run(start_mixture, frame, self.settings.initial_variance, self._mixture)

    def score(self, frame: Buffer, score: Buffer) -> None:
        limits = self.settings.background_share, self.settings.threshold
        self.grid.run(score_mixture, frame, self._mixture, *limits, score)

    def learn(self, frame: Buffer, mask: Buffer, seconds: float) -> None:
        self.grid.run(learn_mixture, frame, self._update, self._mixture)

    def background(self, out: Buffer) -> None:
        self.grid.run(show_first_mean, self.gaussians, out)


@kernel
def start_mixture(frame: View, variance: float, mixture: Mixture) -> None:
    for k in range(len(mixture.weights)):
        mixture.weights[k] = 1.0 if k == 0 else 0.0
        mixture.gaussians[k, _VARIANCE] = variance
        for c in range(len(frame)):
            mixture.gaussians[k, _MEAN + c] = f32(frame[c])


@kernel
def score_mixture(
    frame: View, mixture: Mixture, share: float, threshold: float, score: View
) -> None:
    """Score by the nearest background component: they rank first, so it would be the match."""
    weights, gaussians = mixture
    nearest, weight_above = f32(math.inf), f32(0)
    for k in range(len(weights)):
        is_background = (weight_above <= share) & (weights[k] > 0)
        square = _mean_square(frame, gaussians, k) / gaussians[k, _VARIANCE]
        nearest = where(is_background, minimum(square, nearest), nearest)
        weight_above += weights[k]
        if not any_lane(weight_above <= share):
            break
    score[0] = to_score(sqrt(nearest), threshold)


@kernel
def learn_mixture(frame: View, update: Update, mixture: Mixture) -> None:
    weights, gaussians = mixture
    last = len(weights) - 1
    place = u8(_UNMATCHED)  # of the one component whose rank may change
    for k in range(last + 1):
        weight = weights[k]
        weights[k] = blend(weight, 0, update.rate)
        if any_lane(place == _UNMATCHED):
            square = _mean_square(frame, gaussians, k)
            reach = update.threshold * update.threshold * gaussians[k, _VARIANCE]
            matches = (square <= reach) & (weight > 0) & (place == _UNMATCHED)
            _follow(frame, update, mixture, k, square, matches)
            place = where(matches, k, place)

    if any_lane(place == _UNMATCHED):
        _replace_last(frame, update, mixture, place == _UNMATCHED)
        place = where(place == _UNMATCHED, last, place)

    for step in range(2 * last):  # move it down, and then up, past one neighbour at a time
        sinking = step < last
        k = step if sinking else 2 * last - 1 - step
        moving = place == (k if sinking else k + 1)
        if any_lane(moving):
            swapped = _order_pair(mixture, k, update.min_variance, moving)
            place = where(swapped, 2 * k + 1 - place, place)


@helper
def _mean_square(frame: View, gaussians: View, k: int) -> Lanes:
    square = f32(0)
    for c in range(len(frame)):
        offset = f32(frame[c]) - gaussians[k, _MEAN + c]
        square += offset * offset
    return square * (1 / len(frame))


@helper
def _follow(
    frame: View, update: Update, mixture: Mixture, k: int, square: Lanes, matches: Lanes
) -> None:
    """Move component `k` towards the pixel, which is `square` from it in the mean of channels."""
    weights, gaussians = mixture
    weight, variance, rate = weights[k] + update.rate, gaussians[k, _VARIANCE], f32(update.rate)
    weights[k] = where(matches, weight, weights[k])
    if update.match_rate == _BY_WEIGHT:
        rate /= weight
    elif update.match_rate == _BY_DENSITY:
        density = exp(-len(frame) / 2 * (square / variance + log(2 * math.pi * variance)))
        rate = minimum(rate * density, 1)
    rate = where(matches, rate, 0)
    for c in range(len(frame)):
        gaussians[k, _MEAN + c] = blend(gaussians[k, _MEAN + c], f32(frame[c]), rate)
    variance += rate * ((1 - rate) * (1 - rate) * square - variance)  # about the new mean
    gaussians[k, _VARIANCE] = clip(variance, update.min_variance, update.max_variance)


@helper
def _replace_last(frame: View, update: Update, mixture: Mixture, unmatched: Lanes) -> None:
    """Start a component at the pixel. Only this disturbs the sum of the weights."""
    weights, gaussians = mixture
    last = len(weights) - 1
    weights[last] = where(unmatched, update.rate, weights[last])
    variance = gaussians[last, _VARIANCE]
    gaussians[last, _VARIANCE] = where(unmatched, update.initial_variance, variance)
    for c in range(len(frame)):
        gaussians[last, _MEAN + c] = where(unmatched, f32(frame[c]), gaussians[last, _MEAN + c])
    total = f32(0)
    for k in range(last + 1):
        total += weights[k]
    scale = where(unmatched, 1 / total, 1)
    for k in range(last + 1):
        weights[k] *= scale


@helper
def _order_pair(mixture: Mixture, k: int, min_variance: float, moving: Lanes) -> Lanes:
    """Swap component `k` with the next where that ranks higher, and return where it did."""
    weights, gaussians = mixture
    upper, lower = weights[k], weights[k + 1]
    challenge = lower * lower * gaussians[k, _VARIANCE]
    swap = moving & (challenge > upper * upper * min_variance)  # spares reading the next Gaussian
    if any_lane(swap):
        swap &= challenge > upper * upper * gaussians[k + 1, _VARIANCE]
    if any_lane(swap):
        weights[k], weights[k + 1] = where(swap, lower, upper), where(swap, upper, lower)
        for field in range(gaussians.shape[1]):
            first, second = gaussians[k, field], gaussians[k + 1, field]
            gaussians[k, field] = where(swap, second, first)
            gaussians[k + 1, field] = where(swap, first, second)
    return swap


@kernel
def show_first_mean(gaussians: View, out: View) -> None:
    for c in range(len(out)):
        out[c] = u8(gaussians[0, _MEAN + c] + 0.5)
