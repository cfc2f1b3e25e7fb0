"""Follow each pixel's modes by mean shift, with a flat kernel in luma and chroma."""

from stillscene.compute import View, helper
from stillscene.compute.lanes import (
    Lanes,
    absdiff,
    any_lane,
    f32,
    like,
    maximum,
    minimum,
    u8,
    where,
    widen,
)
from stillscene.imaging.colour import brightest
from stillscene.models._shared.staged import UNIT
from stillscene.models.joint_meanshift.scoring import (
    COLOUR,
    LUMA,
    Fit,
)

LUMA_BANDWIDTH, COLOUR_BANDWIDTH = 8, 4  # levels
BANDWIDTH_NOISES = 2.0  # and this many times the pixel's noise
LEAST_WEIGHT = 2  # samples; a mode with fewer is spent


@helper
def reach(floor: float, noises: float, noise: Lanes, scale: View, example: Lanes) -> Lanes:
    return like(minimum(floor * scale[UNIT] + noises * noise, brightest(example)), example)


@helper
def shift_mode(samples: View, k: int, wanted: Lanes, fit: Fit, scale: View, free: View) -> Lanes:
    """Move a mode to the mean of the free samples within its bandwidth; claim and count them."""
    modes, in_colour, last = fit.modes, len(fit.background) > 1, samples.shape[1] - 1
    luma, orange, green = modes[k, 0], modes[k, 1], modes[k, 2]
    luma_reach = reach(LUMA_BANDWIDTH, BANDWIDTH_NOISES, fit.noise[LUMA], scale, luma)
    colour_reach = reach(COLOUR_BANDWIDTH, BANDWIDTH_NOISES, fit.noise[COLOUR], scale, luma)
    count, zero = u8(0), widen(like(0, luma))
    sums = (zero, zero, zero, zero, zero)
    for i in range(len(samples)):
        near = wanted & (free[i] != 0) & (absdiff(samples[i, 0], luma) <= luma_reach)
        if in_colour:
            apart = maximum(absdiff(samples[i, 1], orange), absdiff(samples[i, 2], green))
            near &= apart <= colour_reach
        free[i] = where(near, 0, free[i])
        count += u8(near)
        sums = (
            sums[0] + widen(where(near, samples[i, 0], 0)),
            sums[1] + widen(where(near, samples[i, 1], 0)),
            sums[2] + widen(where(near, samples[i, 2], 0)),
            sums[3] + widen(where(near, samples[i, min(3, last)], 0)),
            sums[4] + widen(where(near, samples[i, last], 0)),
        )
    share = 1 / f32(maximum(count, 1))
    for f in range(samples.shape[1]):
        modes[k, f] = where(count > 0, like(f32(sums[f]) * share + 0.5, luma), modes[k, f])
    return count


@helper
def restart_mode(samples: View, newest: int, k: int, spent: Lanes, fit: Fit, free: View) -> None:
    """Put spent modes on the newest free sample."""
    for age in range(len(samples)):
        i = newest - age if age <= newest else newest - age + len(samples)
        chosen = spent & (free[i] != 0)
        if any_lane(chosen):
            for c in range(len(fit.background)):
                fit.modes[k, c] = where(chosen, samples[i, c], fit.modes[k, c])
            spent &= ~chosen


@helper
def promote_heaviest(fit: Fit) -> None:
    modes, weights = fit.modes, fit.weights
    for k in range(1, len(modes)):
        swap = weights[k] > weights[0]
        if any_lane(swap):
            weights[0], weights[k] = (
                maximum(weights[0], weights[k]),
                minimum(weights[0], weights[k]),
            )
            for f in range(modes.shape[1]):
                first, other = modes[0, f], modes[k, f]
                modes[0, f], modes[k, f] = where(swap, other, first), where(swap, first, other)


@helper
def shift_modes(samples: View, newest: int, due: Lanes, fit: Fit, scale: View, free: View) -> None:
    """Give each mode one step of mean shift, over the samples that no earlier mode has claimed."""
    for i in range(len(samples)):
        free[i] = 1
    unclaimed = where(due, u8(len(samples)), 0)
    for k in range(len(fit.modes)):
        wanted, count = unclaimed >= LEAST_WEIGHT, u8(0)
        if any_lane(wanted):
            if k:
                restart_mode(samples, newest, k, wanted & (fit.weights[k] == 0), fit, free)
            count = shift_mode(samples, k, wanted, fit, scale, free)
        unclaimed -= count
        weight = where(count >= LEAST_WEIGHT, count, 0 if k else 1)
        fit.weights[k] = where(due, weight, fit.weights[k])
    promote_heaviest(fit)
