"""Running Gaussian average, the scene model of Pfinder."""

from dataclasses import dataclass

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, kernel
from stillscene.compute.lanes import Lanes, f32, maximum, sqrt, where
from stillscene.models._shared.pictures import NEGLIGIBLE, blend, flushed, round_picture
from stillscene.models.base import Model, saves, to_score
from stillscene.models.selectivity import Selectivity, SelectivitySettings
from stillscene.parameters import parameter

_ROTATIONS = 12  # four of Jacobi's sweeps reach the precision of float32


@dataclass(frozen=True, kw_only=True)
class GaussianSettings(SelectivitySettings):
    threshold: float = parameter(
        2.5, "A pixel further from its mean is foreground.", unit="standard deviations", low=0
    )
    learning_rate: float = parameter(
        0.01, "The share of each frame in the new mean and variance.", low=0, high=1
    )
    selective: bool = parameter(True, "Do not learn foreground pixels.")
    full_covariance: bool = parameter(
        False, "Learn how the colour channels vary together. It is several times slower."
    )
    initial_variance: float = parameter(
        36.0, "The variance to start from.", unit="square levels", low=0.01, high=255**2
    )
    min_variance: float = parameter(
        4.0, "The least variance in any direction.", unit="square levels", low=0.01, high=255**2
    )


class Gaussian(Model):
    """Each pixel's background is one Gaussian, whose mean and variance are running averages.

    The threshold follows each pixel's noise, but one Gaussian cannot describe leaves or water.
    Selectivity cuts off the tails, so variances shrink towards `min_variance` and masks are
    speckled. After a sudden change of light a pixel stays foreground until `max_fg_age`.
    `full_covariance=True` is much cleaner where noise changes brightness more than colour.

    Notes
    -----
    The updates, the test and selectivity are published. Pfinder has a full covariance in YUV and
    starts from an empty scene; we keep the frame's own channels and start from the first frame. We
    chose one variance a channel by default, `max_fg_age`, and to divide the squared distance by the
    number of channels. The other defaults follow public implementations.

    References
    ----------
    .. [1] C. Wren, A. Azarbayejani, T. Darrell and A. P. Pentland, "Pfinder: real-time tracking of
       the human body", IEEE TPAMI 19(7), 1997, pp. 780-785. doi:10.1109/34.598236
    """

    Settings = GaussianSettings
    saved_state = saves("mean", "variance", "covariance", "selectivity")

    def __init__(self, grid: Grid, channels: int, settings: GaussianSettings) -> None:
        super().__init__(grid, channels, settings)
        self.mean = grid.state(np.float32, channels)
        self.variance = grid.state(np.float32, channels)
        # Field c is the covariance of channel c with the next, and of the last with the first.
        is_full = settings.full_covariance and channels > 1
        self.covariance = grid.state(np.float32, channels) if is_full else None
        self.selectivity = Selectivity(grid, settings.max_fg_age, settings.selective)

    def start(self, frame: Buffer) -> None:
        self.mean.set(frame.peek())
        self.variance.set(max(self.settings.initial_variance, self.settings.min_variance))

    def score(self, frame: Buffer, score: Buffer) -> None:
        threshold, floor = self.settings.threshold, self.settings.min_variance
        if self.covariance is None:
            self.grid.run(score_gaussian, frame, self.mean, self.variance, threshold, score)
        else:
            moments = self.mean, self.variance, self.covariance
            self.grid.run(score_full_gaussian, frame, *moments, floor, threshold, score)

    def learn(self, frame: Buffer, mask: Buffer, seconds: float) -> None:
        sample = frame, self.selectivity.withhold(mask), self.settings.learning_rate
        floor = self.settings.min_variance
        if self.covariance is not None:
            self.grid.run(learn_covariance, *sample, self.mean, self.covariance)
            floor = NEGLIGIBLE  # it applies to the eigenvalues, in scoring
        self.grid.run(learn_gaussian, *sample, floor, self.mean, self.variance)

    def background(self, out: Buffer) -> None:
        self.grid.run(round_picture, self.mean, out)


@kernel
def score_gaussian(frame: View, mean: View, variance: View, threshold: float, score: View) -> None:
    square = f32(0)
    for c in range(len(frame)):
        offset = f32(frame[c]) - mean[c]
        square += offset * offset / variance[c]
    score[0] = to_score(sqrt(square * (1 / len(frame))), threshold)


@kernel
def learn_gaussian(
    frame: View, withheld: View, learning_rate: float, floor: float, mean: View, variance: View
) -> None:
    rate = where(withheld[0] == 0, f32(learning_rate), 0)
    for c in range(len(frame)):
        offset = f32(frame[c]) - mean[c]
        mean[c] = blend(mean[c], f32(frame[c]), rate)
        variance[c] = maximum(variance[c] + rate * (offset * offset - variance[c]), floor)


@kernel
def learn_covariance(
    frame: View, withheld: View, learning_rate: float, mean: View, covariance: View
) -> None:
    rate = where(withheld[0] == 0, f32(learning_rate), 0)
    for c in range(len(frame)):
        other = (c + 1) % len(frame)
        product = (f32(frame[c]) - mean[c]) * (f32(frame[other]) - mean[other])
        covariance[c] = flushed(covariance[c] + rate * (product - covariance[c]))


@kernel
def score_full_gaussian(
    frame: View,
    mean: View,
    variance: View,
    covariance: View,
    floor: float,
    threshold: float,
    score: View,
) -> None:
    """Turn the axes by Jacobi's method until the covariance is diagonal, and the offset too."""
    x, y, z = f32(frame[0]) - mean[0], f32(frame[1]) - mean[1], f32(frame[2]) - mean[2]
    xx, yy, zz = variance[0], variance[1], variance[2]
    xy, yz, zx = covariance[0], covariance[1], covariance[2]
    for _ in range(_ROTATIONS):
        # Turn about z to make xy zero, and rename the axes so that each takes its turn as z.
        tangent = _jacobi_tangent(yy - xx, xy)
        cosine = 1 / sqrt(1 + tangent * tangent)
        sine = tangent * cosine
        x, y, z = sine * x + cosine * y, z, cosine * x - sine * y
        xx, yy, zz = yy + tangent * xy, zz, xx - tangent * xy
        xy, yz, zx = flushed(sine * zx + cosine * yz), flushed(cosine * zx - sine * yz), f32(0)
    square = x * x / maximum(xx, floor) + y * y / maximum(yy, floor) + z * z / maximum(zz, floor)
    score[0] = to_score(sqrt(square * (1 / 3)), threshold)


@helper
def _jacobi_tangent(gap: Lanes, covariance: Lanes) -> Lanes:
    """Return the tangent of the least turn that decorrelates axes with variances `gap` apart."""
    twice = 2 * covariance
    tangent = twice / (abs(gap) + sqrt(gap * gap + twice * twice) + NEGLIGIBLE)
    return where(gap < 0, -tangent, tangent)
