"""What the mean-shift kernels work on.

Levels in a workspace count from the histogram's own origin, at or just below its lowest sample.
Pixels in flight thus share one short loop over levels, however their brightness differs.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from stillscene.compute import helper
from stillscene.compute.lanes import Lanes, add_saturated, subtract_saturated

LEVELS = 256

ALGORITHMS = ("basins", "histogram", "standard")
BASINS, HISTOGRAM, STANDARD = range(len(ALGORITHMS))

MODE_FIELDS = 6
CENTRE, VARIANCE, POINTS, SAMPLES, LOWEST, HIGHEST = range(MODE_FIELDS)
"""The columns of `Workspace.modes`."""

SLACK = 1e-4
"""Added to h, so that a bin exactly h away is in reach however a position was rounded."""


class Search(NamedTuple):
    """How modes are found and measured."""

    algorithm: int
    normal_kernel: bool
    every_level: bool
    fit_variance: bool


class Extent(NamedTuple):
    """Where a histogram lies."""

    origin: Lanes  # the grey level that counts as level 0
    top: Lanes  # the highest level that can be a point
    levels: int  # how many levels are filled in: enough for every pixel in flight
    samples: int


class Workspace(NamedTuple):
    """One histogram's arrays. The caller fills the first two."""

    samples: Any
    counts: Any  # by level
    points: Any  # by level: 0 unless it is a point of the tessellation
    means: Any  # by basin: the position after one step. Level i lies in basin 2i.
    ends: Any  # by basin: the stationary point
    terms: Any  # without basins, the levels that a step sums over...
    weights: Any  # ...and their counts
    sizes: Any  # by rank: a mode's number of samples...
    bounds: Any  # ...and its first and last level
    modes: Any  # by rank: the result, in grey levels. Unused ranks have no samples.


def workspace(
    allocate: Callable[..., Any], samples: int, modes: int, count_type: DTypeLike = np.uint8
) -> Workspace:
    """Make room for so many samples and modes, with `allocate(dtype, *shape)`."""
    return Workspace(
        samples=allocate(np.uint8, samples),
        counts=allocate(count_type, LEVELS),
        points=allocate(np.uint8, LEVELS),
        means=allocate(np.float32, 2 * LEVELS),
        ends=allocate(np.float32, 2 * LEVELS),
        terms=allocate(np.float32, samples + 1),
        weights=allocate(np.float32, samples + 1),
        sizes=allocate(count_type, modes),
        bounds=allocate(np.uint8, modes, 2),
        modes=allocate(np.float32, modes, MODE_FIELDS),
    )


@helper
def locate(lowest: Lanes, highest: Lanes, h: float, search: Search) -> tuple[Lanes, Lanes]:
    """Return the origin and top for samples from `lowest` to `highest`, at bandwidths up to `h`."""
    margin = int(h + SLACK) if search.every_level else 0
    origin = subtract_saturated(lowest, margin)
    return origin, add_saturated(highest, margin) - origin
