"""Decide for `kde` whether the density of a pixel's samples, at some value, passes the threshold.

Most pixels are settled in lockstep by 8-bit distances: one near sample passes the threshold by
itself, and none can if all are far. The few left `UNDECIDED` have their kernels summed one pixel
at a time. The distance is the sum of the absolute differences plus the largest of them, which is
between 2 and sqrt(6) times the Euclidean distance.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import View, helper, kernel, scalar_kernel
from stillscene.compute.functions import log
from stillscene.compute.lanes import (
    Lanes,
    absdiff,
    add_saturated,
    any_lane,
    clip,
    f32,
    maximum,
    minimum,
    sqrt,
    u8,
    where,
)
from stillscene.imaging.labels import BACKGROUND, FOREGROUND, THRESHOLD
from stillscene.models.sample_ring import Samples, middle_pair, sample

UNDECIDED = THRESHOLD + 1
LEAST, GREATEST, LATEST = range(3)
"""The parts of a summary, each with a field for every channel."""

_NEAR, _FAR = range(2)
_WIDEST = 36.5
_STEP = 0.5 / (0.68 * math.sqrt(2))  # the bandwidth for a median change of half a level
_ROWS = math.ceil(_WIDEST / _STEP) + 1
_SAFETY = 0.01  # covers rounding, in squared bandwidths
_CENTRE = 255  # the table's column for no difference
_BATCH = 10  # samples between two looks at whether the search can end
_DISC = [(dy, dx) for dy in range(-2, 3) for dx in range(-2, 3) if 0 < math.hypot(dy, dx) <= 2.5]
_NEIGHBOURS = tuple(sorted(_DISC, key=lambda offset: math.hypot(*offset)))


class Kernels(NamedTuple):
    """Each pixel's kernel."""

    rows: Any
    """The row of the table, for each channel but brightness, which follows two chromaticities."""
    limits: Any
    """A sample is near below the first distance, and far above the second."""
    table: Any
    threshold: float


def kernel_table(bandwidth: float | None, min_change: float) -> NDArray[np.float64]:
    """Return the normal density by twice the median change, and by difference."""
    estimates = np.minimum(np.maximum(np.arange(_ROWS), 2 * min_change) * _STEP, _WIDEST)[:, None]
    widths = estimates if bandwidth is None else np.full_like(estimates, bandwidth)
    table: NDArray[np.float64] = np.exp(-0.5 * (np.arange(-_CENTRE, _CENTRE + 1) / widths) ** 2)
    return table / (widths * math.sqrt(2 * math.pi))


@kernel
def fit_kernels(samples: Samples, changes: View, kernels: Kernels) -> None:
    """Choose the bandwidths, from the median change within pairs of samples."""
    height, lowest, highest = f32(1), f32(1), f32(0)
    for c in range(len(kernels.rows)):
        for i in range(len(changes)):
            changes[i] = absdiff(sample(samples, 2 * i, c), sample(samples, 2 * i + 1, c))
        lower, upper = middle_pair(Samples(changes, 1, len(changes), 0, False), 0)
        kernels.rows[c] = minimum(add_saturated(lower, upper), _ROWS - 1)
        peak = kernels.table[kernels.rows[c], _CENTRE]
        height, lowest, highest = height * peak, minimum(lowest, peak), maximum(highest, peak)

    # A kernel falls to the threshold at sqrt(margin) bandwidths; a bandwidth is unit / peak.
    margin, unit = 2 * (log(height) - math.log(kernels.threshold)), 1 / math.sqrt(2 * math.pi)
    alone = margin - 2 * math.log(samples.count) - _SAFETY
    near = 2 * unit / highest * sqrt(maximum(alone, 0))
    far = math.sqrt(6) * unit / lowest * sqrt(maximum(margin + _SAFETY, 0))
    is_enough = (alone > 0) & (u8(len(kernels.rows)) == samples.channels)
    kernels.limits[_NEAR] = where(is_enough, u8(minimum(near + 1, 255)), 0)
    kernels.limits[_FAR] = u8(clip(far, 1, 255))


@kernel
def screen(
    frame: View, values: View, summary: View, kernels: Kernels, before: View, after: View
) -> None:
    """Lower the foreground scores by the distance to the nearest sample."""
    score = before[0]
    if any_lane(score > THRESHOLD):
        near, far, count = kernels.limits[_NEAR], kernels.limits[_FAR], len(values) // len(frame)
        nearest = _distance(frame, summary, LATEST, kernels)
        searching = (score > THRESHOLD) & (nearest >= near)
        if any_lane(searching):
            searching &= _distance_to_bounds(frame, summary, kernels) <= far
        first = 0
        while first < count and any_lane(searching):
            found = nearest
            for slot in range(first, min(first + _BATCH, count)):
                found = minimum(found, _distance(frame, values, slot, kernels))
            nearest, first = where(searching, found, nearest), first + _BATCH
            searching &= nearest >= near

        grade = u8(minimum(f32(nearest) * THRESHOLD / maximum(f32(far), 1), 255))
        unless_near = where(nearest > far, maximum(grade, UNDECIDED + 1), UNDECIDED)
        own = where(nearest < near, minimum(grade, THRESHOLD), unless_near)
        score = where(score > THRESHOLD, minimum(score, own), score)
    after[0] = score


@kernel
def screen_neighbours(frame: View, summary: View, kernels: Kernels, mask: View) -> None:
    """Clear the foreground that a neighbour surely explains, and mark where one might."""
    verdict = mask[0]
    for dy, dx in _NEIGHBOURS:
        if not any_lane(verdict != BACKGROUND):
            break
        there, limits = summary.near(dy, dx), kernels.limits.near(dy, dx)
        might = _distance_to_bounds(frame, there, kernels) <= limits[_FAR]
        surely = _distance(frame, there, LATEST, kernels) < limits[_NEAR]
        verdict = where(surely, BACKGROUND, where(might, minimum(verdict, UNDECIDED), verdict))
    mask[0] = verdict


@scalar_kernel
def settle(frame: View, values: View, kernels: Kernels, score: View) -> None:
    if score[0] == UNDECIDED:
        score[0] = THRESHOLD if _passes(frame, values, kernels.rows, kernels) else UNDECIDED + 1


@scalar_kernel
def settle_neighbours(
    frame: View, values: View, summary: View, kernels: Kernels, mask: View
) -> None:
    if mask[0] != UNDECIDED:
        return
    for dy, dx in _NEIGHBOURS:
        there, rows, most = summary.near(dy, dx), kernels.rows.near(dy, dx), 1.0
        for c in range(len(rows)):
            inside = clip(frame[c], there[LEAST * len(frame) + c], there[GREATEST * len(frame) + c])
            most *= kernels.table[rows[c], _CENTRE - frame[c] + inside]
        if most > kernels.threshold and _passes(frame, values.near(dy, dx), rows, kernels):
            mask[0] = BACKGROUND
            return
    mask[0] = FOREGROUND


@helper
def _distance(frame: View, values: View, slot: int, kernels: Kernels) -> Lanes:
    total = largest = u8(0)
    for c in range(len(kernels.rows)):
        difference = absdiff(frame[c], values[slot * len(frame) + c])
        total, largest = add_saturated(total, difference), maximum(largest, difference)
    return add_saturated(total, largest)


@helper
def _distance_to_bounds(frame: View, summary: View, kernels: Kernels) -> Lanes:
    total = largest = u8(0)
    for c in range(len(kernels.rows)):
        least, greatest = summary[LEAST * len(frame) + c], summary[GREATEST * len(frame) + c]
        difference = absdiff(frame[c], clip(frame[c], least, greatest))
        total, largest = add_saturated(total, difference), maximum(largest, difference)
    return add_saturated(total, largest)


@helper
def _passes(frame: View, values: View, rows: View, kernels: Kernels) -> bool:
    """Sum the kernels of some samples at the pixel's value, until they are enough."""
    total, channels, count = 0.0, len(frame), len(values) // len(frame)
    for slot in range(count):
        product = 1.0
        for c in range(len(rows)):
            product *= kernels.table[rows[c], _CENTRE - frame[c] + values[slot * channels + c]]
        if len(rows) < channels:
            brightness = values[slot * channels + len(rows)]
            product *= 10 * abs(frame[len(rows)] - brightness) < clip(3 * brightness, 30, 1000)
        total += product
        if total > kernels.threshold * count:
            return True
    return False
