"""W4: each pixel's background is a range of values."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, kernel
from stillscene.compute.lanes import (
    Lanes,
    absdiff,
    any_lane,
    average,
    f32,
    maximum,
    minimum,
    subtract_saturated,
    u8,
    u16,
    where,
)
from stillscene.imaging.labels import BACKGROUND
from stillscene.models.base import Model, saves, to_score
from stillscene.models.sample_ring import (
    MOST_SAMPLES,
    SampleRing,
    Samples,
    middle_pair,
    sample,
    store,
)
from stillscene.parameters import Parameters, parameter

LOW, HIGH, STEP = range(3)
"""A channel's statistics: its least and greatest values, and its largest change in one frame."""

_CLEAR, _MOVING = range(2)  # of a pixel in one frame: labelled background; changed since the last
_FILTER_DEVIATIONS = 2
_JUST_UNDER_ONE = 1 - 1e-5  # a pixel exactly at its tolerance is foreground


@dataclass(frozen=True, kw_only=True)
class W4Settings(Parameters):
    threshold: float = parameter(
        2.0,
        "A pixel this far outside its range is foreground, in multiples of the picture's median "
        "of each pixel's largest change between frames.",
        low=0.01,
        high=255,
    )
    training: int = parameter(
        100, "Nothing is detected in these first frames.", unit="frames", low=1, high=MOST_SAMPLES
    )
    period: int = parameter(
        100, "The time between updates of the ranges.", unit="frames", low=1, high=65535
    )


class Period(NamedTuple):
    """What has been gathered since the last update."""

    clear: Any
    """The statistics of the values labelled background."""
    covered: Any
    """The statistics of the others."""
    counts: Any
    """The number of clear frames, and of frames that moved twice running."""


class W4(Model):
    """A pixel is foreground when it leaves the range of values that it took in training.

    Training ignores values beyond two standard deviations of a pixel's median. After each period a
    pixel that was background for over 80% of it takes the range of those values. Failing that, one
    that moved for under 10% of it takes the range of its foreground values: something was put down
    there. Busy places get wide ranges, in which objects are missed, and a change of light is
    foreground until an update. The model holds `training` frames.

    Notes
    -----
    The three statistics are published: the least and the greatest value, and the largest change
    between frames. The filter, the update and the threshold are unchecked. We chose the lengths of
    training and period, a median change of at least one level, to accept the whole range and not
    only its ends, and to treat each colour channel as the paper treats grey.

    References
    ----------
    .. [1] I. Haritaoglu, D. Harwood and L. S. Davis, "W4: real-time surveillance of people and
       their activities", IEEE TPAMI 22(8), 2000, pp. 809-830. doi:10.1109/34.868683
    """

    Settings = W4Settings
    saved_state = saves(
        "ring",
        "ranges",
        "clear",
        "covered",
        "counts",
        "previous",
        "previous_flags",
        "tolerance",
    )

    def __init__(self, grid: Grid, channels: int, settings: W4Settings) -> None:
        super().__init__(grid, channels, settings)
        self.ring = SampleRing(grid, settings.training, channels, private=True)
        self.ranges, self.clear, self.covered = (
            grid.state(np.uint8, channels, 3) for _ in range(3)
        )
        self.counts = grid.state(np.uint16, 2)
        self.previous = grid.state(np.uint8, channels)
        self.previous_flags = grid.state(np.uint8, 2)
        self.steps = grid.image(np.uint16, channels, keep=False)  # 1 more; 0 where kernels skip
        self.tolerance = grid.table(np.float32, channels)
        self._period = Period(self.clear, self.covered, self.counts)

    @property
    def ready(self) -> bool:
        return bool(self.frames >= self.settings.training)

    def start(self, frame: Buffer) -> None:
        self.ranges.set(frame.peek()[..., None] * np.array([1, 1, 0], np.uint8))
        self.tolerance.set(np.inf)

    def score(self, frame: Buffer, score: Buffer) -> None:
        self.grid.run(score_range, frame, self.ranges, self.tolerance, score)

    def learn(self, frame: Buffer, mask: Buffer, seconds: float) -> None:
        past = self.previous, self.previous_flags
        self.grid.run(gather, frame, mask, self.tolerance, *past, self._period)
        since_training = self.frames + 1 - self.settings.training
        if since_training <= 0:
            self.grid.run(train, frame, self.ring.advance(), since_training == 0, self._period)
        if since_training >= 0 and since_training % self.settings.period == 0:
            length = self.settings.period if since_training else self.settings.training
            self.grid.run(renew, self._period, length, self.ranges, self.steps)
            self._set_tolerance()

    def background(self, out: Buffer) -> None:
        self.grid.run(show_midrange, self.ranges, out)

    def _set_tolerance(self) -> None:
        planes = np.moveaxis(self.steps.peek(), -1, 1)
        steps = np.array([[_median_step(plane) for plane in camera] for camera in planes])
        self.tolerance.set(self.settings.threshold * np.maximum(steps, 1))


def _median_step(steps: Any) -> float:
    """Return the median of a plane of `W4.steps`, by counting: sorting would stall the frame."""
    at_most = np.bincount(steps.ravel(), minlength=2)[1:].cumsum()
    return float(np.searchsorted(at_most, [(at_most[-1] + 1) // 2, at_most[-1] // 2 + 1]).mean())


@kernel
def score_range(frame: View, ranges: View, tolerance: View, score: View) -> None:
    worst = f32(0)
    for c in range(len(frame)):
        below = subtract_saturated(ranges[c, LOW], frame[c])
        above = subtract_saturated(frame[c], ranges[c, HIGH])
        worst = maximum(worst, f32(maximum(below, above)) * (1 / tolerance[c]))
    score[0] = to_score(worst, _JUST_UNDER_ONE)


@kernel
def gather(
    frame: View, mask: View, tolerance: View, previous: View, flags: View, period: Period
) -> None:
    clear, was_clear = mask[0] == BACKGROUND, flags[_CLEAR] != 0
    moving = u8(0)
    for c in range(len(frame)):
        value, step = frame[c], absdiff(frame[c], previous[c])
        moving |= u8(step > int(min(tolerance[c], 255)))
        _include(period.clear, c, value, step, clear, was_clear)
        if any_lane(~clear):
            _include(period.covered, c, value, step, ~clear, ~was_clear)
        previous[c] = value
    period.counts[_CLEAR] += u16(clear)
    period.counts[_MOVING] += u16(moving & flags[_MOVING])
    flags[_CLEAR], flags[_MOVING] = u8(clear), moving


@kernel
def train(frame: View, samples: Samples, is_last: bool, period: Period) -> None:
    """Store a frame. With the last, make the typical values a period without foreground."""
    count, statistics = samples.count, period.clear
    period.counts[_CLEAR] = count
    for c in range(len(frame)):
        store(samples, c, frame[c])
        if not is_last:
            continue
        lower, upper = middle_pair(samples, c)
        median = (f32(lower) + f32(upper)) * 0.5
        total = squares = f32(0)
        for slot in range(count):
            offset = f32(sample(samples, slot, c)) - median
            total += offset
            squares += offset * offset
        # Both sides of the test are scaled by count squared, so that a tie is exact.
        limit = _FILTER_DEVIATIONS**2 * (count * squares - total * total)
        _empty(statistics, c)
        before, kept_before = sample(samples, 0, c), u8(0) != 0
        for slot in range(count):
            value = sample(samples, slot, c)
            scaled = (f32(value) - median) * count
            kept = scaled * scaled <= limit
            _include(statistics, c, value, absdiff(value, before), kept, kept_before)
            before, kept_before = value, kept


@kernel
def renew(period: Period, length: int, ranges: View, steps: View) -> None:
    mostly_clear = period.counts[_CLEAR] > 4 * length // 5
    deposited = period.counts[_MOVING] < (length + 9) // 10
    for c in range(len(ranges)):
        for field in range(3):
            otherwise = where(deposited, period.covered[c, field], ranges[c, field])
            ranges[c, field] = where(mostly_clear, period.clear[c, field], otherwise)
        steps[c] = u16(ranges[c, STEP]) + 1
        _empty(period.clear, c)
        _empty(period.covered, c)
    period.counts[_CLEAR] = period.counts[_MOVING] = 0


@kernel
def show_midrange(ranges: View, out: View) -> None:
    for c in range(len(out)):
        out[c] = average(ranges[c, LOW], ranges[c, HIGH])


@helper
def _include(
    statistics: View, c: int, value: Lanes, step: Lanes, counts: Lanes, last_counted: Lanes
) -> None:
    """Take in a value where it `counts`, and its step where the one before counted too."""
    statistics[c, LOW] = minimum(statistics[c, LOW], where(counts, value, 255))
    statistics[c, HIGH] = maximum(statistics[c, HIGH], where(counts, value, 0))
    statistics[c, STEP] = maximum(statistics[c, STEP], where(counts & last_counted, step, 0))


@helper
def _empty(statistics: View, c: int) -> None:
    statistics[c, LOW], statistics[c, HIGH], statistics[c, STEP] = 255, 0, 0
