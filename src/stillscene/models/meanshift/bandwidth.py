"""Choose a histogram's bandwidth where its modes are most stable, after Comaniciu."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from stillscene.compute import helper
from stillscene.compute.functions import log
from stillscene.compute.lanes import Lanes, any_lane, f32, maximum, u8, where
from stillscene.models.meanshift.modes import find_modes
from stillscene.models.meanshift.workspace import (
    CENTRE,
    HIGHEST,
    LOWEST,
    MODE_FIELDS,
    SAMPLES,
    VARIANCE,
    Extent,
    Search,
    Workspace,
)

SCALES = 8
"""How many bandwidths are tried, in equal ratios over the range."""

_FEWEST_SAMPLES = 3
_LEAST_VARIANCE = 1e-3  # anything lower is a zero that rounding has disturbed
_TIE = 1e-5
_UNSTABLE = 1e30


class Scales(NamedTuple):
    """Arrays by scale."""

    modes: Any  # `Workspace.modes` at that bandwidth
    centres: Any  # of the mode that holds the bin in hand
    variances: Any  # likewise; 0 if the fit failed


def scales(allocate: Callable[..., Any], modes: int) -> Scales:
    """Make room for so many modes at each scale, with `allocate(dtype, *shape)`."""
    by_scale = allocate(np.float32, SCALES, modes, MODE_FIELDS)
    return Scales(by_scale, allocate(np.float32, SCALES), allocate(np.float32, SCALES))


@helper
def divergence(centres: Any, variances: Any, middle: int) -> Lanes:
    """Return the Jensen-Shannon divergence of the Gaussians at a scale and its two neighbours."""
    mean = total = scatter = f32(0)
    product = f32(1)
    for scale in range(middle - 1, middle + 2):
        mean += centres[scale] / 3
        total += variances[scale]
        product *= variances[scale]
    for scale in range(middle - 1, middle + 2):
        scatter += (centres[scale] - mean) * (centres[scale] - mean)
    ratio = total * total * total / maximum(product * 27, _LEAST_VARIANCE**3)
    return log(ratio) / 6 + scatter / maximum(total * 2, _LEAST_VARIANCE)


@helper
def look_up_bin(by_scale: Scales, scale: int, level: Lanes) -> None:
    """Note the centre and variance of the mode that holds a grey level at one scale."""
    modes = by_scale.modes
    centre = variance = f32(0)
    for rank in range(modes.shape[1]):
        holds = (modes[scale, rank, LOWEST] <= level) & (level <= modes[scale, rank, HIGHEST])
        holds &= modes[scale, rank, SAMPLES] >= _FEWEST_SAMPLES
        centre = where(holds, modes[scale, rank, CENTRE], centre)
        variance = where(holds, modes[scale, rank, VARIANCE], variance)
    by_scale.centres[scale] = centre
    by_scale.variances[scale] = where(variance > _LEAST_VARIANCE, variance, 0)


@helper
def instability(work: Workspace, extent: Extent, by_scale: Scales, middle: int) -> Lanes:
    """Return the mean divergence around a scale, over the occupied bins whose three fits hold."""
    total = bins = f32(0)
    for level in range(extent.levels):
        fits = work.counts[level] > 0
        if any_lane(fits):
            for scale in range(middle - 1, middle + 2):
                look_up_bin(by_scale, scale, f32(extent.origin) + level)
                fits &= by_scale.variances[scale] > 0
            total += where(fits, divergence(by_scale.centres, by_scale.variances, middle), 0)
            bins += f32(u8(fits))
    return where(bins > 0, total / maximum(bins, 1), _UNSTABLE)


@helper
def find_stable_modes(
    work: Workspace, extent: Extent, bandwidths: Any, search: Search, by_scale: Scales
) -> Lanes:
    """Fill `work.modes` at the most stable of the bandwidths, and return its index.

    Ties go to the smaller bandwidth. If no fit holds over three scales, the middle one is taken.
    """
    for scale in range(SCALES):
        find_modes(work, extent, bandwidths[scale], search)
        for rank in range(len(work.modes)):
            for field in range(MODE_FIELDS):
                by_scale.modes[scale, rank, field] = work.modes[rank, field]
    best, least = u8(SCALES // 2), f32(_UNSTABLE)
    for scale in range(1, SCALES - 1):
        candidate = instability(work, extent, by_scale, scale)
        better = candidate < least - _TIE
        best, least = where(better, scale, best), where(better, candidate, least)
    for rank in range(len(work.modes)):
        for field in range(MODE_FIELDS):
            work.modes[rank, field] = by_scale.modes[best, rank, field]
    return best
