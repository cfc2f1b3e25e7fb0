"""Mean shift on one histogram, by the same code that the model runs for every pixel."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stillscene.models.meanshift import trajectories
from stillscene.models.meanshift.bandwidth import find_stable_modes, scales
from stillscene.models.meanshift.density import log_bell, shape_bell
from stillscene.models.meanshift.modes import find_modes
from stillscene.models.meanshift.settings import HistogramSettings
from stillscene.models.meanshift.workspace import LEVELS, SAMPLES, SLACK, Extent, locate, workspace
from stillscene.parameters import declarations, unknown_name

_MOST_SAMPLES = 65535  # sums of levels stay exact in float32
_MOST_RAW_SAMPLES = 255  # the standard form's time grows with their square


class Bell(NamedTuple):
    """A mode's share of the density: peak * exp(-((x - centre) / width)**2 / 2)."""

    centre: float
    width: float
    peak: float


class Mode(NamedTuple):
    """A hill of the histogram, which takes the points from `lowest` to `highest`."""

    centre: float
    sigma: float
    points: int
    samples: int
    lowest: int
    highest: int
    bell: Bell


class Basin(NamedTuple):
    """A local basin of attraction: the positions from `low` to `high`, which shift alike."""

    low: float
    high: float
    closed: bool  # whether `low` and `high` belong to it
    bins: range  # those in reach
    computed: float  # the position after the one step that is computed
    skipped: tuple[float, ...]  # the later positions, which other basins supply
    end: float  # the stationary point


def recombine(bells: Iterable[Bell], x: ArrayLike, summed: bool) -> NDArray[np.float64]:
    """Return the density at `x`: the largest of the bells, or their sum."""
    x = np.asarray(x, float)
    logs = [log_bell(x - b.centre, math.sqrt(0.5) / b.width, math.log(b.peak)) for b in bells]
    density: NDArray[np.float64] = np.exp(logs).sum(axis=0) if summed else np.exp(logs).max(axis=0)
    return density


class Histogram:
    """One histogram with its mean-shift modes, trajectories, basins and density.

    Parameters
    ----------
    counts
        The number of samples in each bin of width 1; at most 65,535 in all, and 255 for
        `algorithm="standard"`.
    first
        The number of the first bin. All bins lie from 0 to 255.
    most_modes
        Keep only this many modes, as the model does. Default: all.
    **options
        As for the `meanshift` method: `bandwidth`, `bandwidth_range`, `kernel`, `algorithm`,
        `tessellation`, `variance`, `least_sigma`, `least_points`, `weighted`, `recombine`.

    Attributes
    ----------
    counts
        256 counts, indexed by bin number.
    bandwidth
        The one given, or the one that "auto" chose.
    modes
        A list of `Mode`, the one with the most samples first.

    Examples
    --------
    >>> counts = [0, 0, 0, 0, 5, 6, 9, 4, 6, 9, 12, 16, 15, 7, 4, 0]
    >>> histogram = Histogram(counts, first=1, bandwidth=3)
    >>> [round(x, 4) for x in histogram.trajectory(10.45)]
    [10.45, 11.2097, 11.7077, 11.7077]
    >>> [(mode.lowest, mode.highest) for mode in histogram.modes]
    [(9, 15), (5, 8)]
    """

    def __init__(
        self, counts: ArrayLike, first: int = 0, *, most_modes: int | None = None, **options: Any
    ) -> None:
        known = declarations(HistogramSettings)
        for name in options.keys() - known.keys():
            raise TypeError(unknown_name("option", name, known))
        self.settings = settings = HistogramSettings(**options)
        counts = _whole_numbers(counts, "counts", _MOST_SAMPLES)
        if first not in range(LEVELS - len(counts) + 1):
            raise ValueError(f"Bins must lie from 0 to 255, not {len(counts)} of them from {first}")
        most = _MOST_RAW_SAMPLES if settings.algorithm == "standard" else _MOST_SAMPLES
        if not 1 <= counts.sum() <= most:
            raise ValueError(f"The histogram must hold 1 to {most} samples, not {counts.sum()}")
        if most_modes is not None and most_modes < 1:
            raise ValueError(f"most_modes must be at least 1, not {most_modes}")
        self.counts = np.pad(counts, (int(first), LEVELS - int(first) - len(counts)))
        self._search = settings.search()
        self._load(min(most_modes or LEVELS, int(np.count_nonzero(counts))))
        self.bandwidth = self._find_modes()
        found = np.count_nonzero(self._work.modes[:, SAMPLES])
        self.modes = [self._mode(rank) for rank in range(found)]

    @classmethod
    def from_samples(cls, samples: ArrayLike, **options: Any) -> Self:
        """Count a list of levels from 0 to 255."""
        return cls(np.bincount(_whole_numbers(samples, "samples", LEVELS - 1)), **options)

    def trajectory(self, start: float) -> list[float]:
        """Return `start` and each position after it, up to the step that no longer moves."""
        h, origin = self.bandwidth, int(self._extent.origin)
        if not np.abs(np.flatnonzero(self.counts) - start).min() <= h + SLACK / 2:
            raise ValueError(f"No sample lies within the bandwidth, {h:g}, of {start}")
        terms = trajectories.list_terms(self._work, self._extent, self._search)
        x, positions = np.float32(start - origin), [float(start)]
        for _ in range(trajectories.MOST_STEPS):
            previous, x = x, trajectories.shift(self._work, terms, x, h, self._search)
            positions.append(origin + float(x))
            if not trajectories.has_moved(previous, x, self._search):
                break
        return positions

    def basins(self) -> list[Basin]:
        """Return the local basins that have a sample in reach, from lowest point to highest."""
        if self._search.normal_kernel:
            raise ValueError("Only the Epanechnikov kernel has local basins of attraction")
        trajectories.step_basins(self._work, self._extent, self.bandwidth)
        trajectories.substitute(self._work, self._extent, self.bandwidth)
        numbers = range(2 * self._extent.levels - 1)
        edges = np.array([trajectories.upper_edge(number, self.bandwidth) for number in numbers])
        table = (self._basin(number, edges) for number in numbers)
        return [basin for basin in table if basin is not None]

    def density(self, x: ArrayLike) -> NDArray[np.float64]:
        """Return the density that the modes give at `x`. Its area need not be 1."""
        return recombine([mode.bell for mode in self.modes], x, self.settings.recombine == "sum")

    def _load(self, modes: int) -> None:
        settings, samples = self.settings, np.repeat(np.arange(LEVELS), self.counts)
        widest = settings.bandwidths()[-1] if settings.bandwidth == "auto" else settings.bandwidth
        origin, top = locate(np.uint8(samples[0]), np.uint8(samples[-1]), widest, self._search)
        self._extent = Extent(origin, top, int(top) + 1, len(samples))
        self._work = workspace(_zeros, len(samples), modes, np.uint16)
        self._work.samples[:] = samples - origin
        self._work.counts[: LEVELS - int(origin)] = self.counts[origin:]

    def _find_modes(self) -> float:
        work, extent, settings = self._work, self._extent, self.settings
        if settings.bandwidth != "auto":
            find_modes(work, extent, settings.bandwidth, self._search)
            return settings.bandwidth
        bandwidths, by_scale = settings.bandwidths(), scales(_zeros, len(work.modes))
        return bandwidths[int(find_stable_modes(work, extent, bandwidths, self._search, by_scale))]

    def _mode(self, rank: int) -> Mode:
        centre, _, *whole = self._work.modes[rank].tolist()
        points, samples, lowest, highest = map(int, whole)
        sigma, width, log_peak = shape_bell(self._work.modes, rank, self.settings.weighting())
        bell = Bell(centre, float(width), math.exp(log_peak))
        return Mode(centre, float(sigma), points, samples, lowest, highest, bell)

    def _basin(self, number: int, edges: NDArray[np.float64]) -> Basin | None:
        """Read a row of the table, or return None if the basin has no sample in reach."""
        h, origin, means = self.bandwidth, int(self._extent.origin), self._work.means
        first, last = trajectories.bins_of(number + 2 * origin, h)
        if not self.counts[max(first, 0) : last + 1].any():
            return None
        passed = [number]
        while (following := int(np.searchsorted(edges, means[passed[-1]]))) not in passed:
            passed.append(following)
        computed, *skipped = (origin + float(mean) for mean in dict.fromkeys(means[passed]))
        return Basin(
            low=round(max(last - h, first - 1 + h), 9),
            high=round(min(first + h, last + 1 - h), 9),
            closed=last - first > 2 * (h + SLACK) - 1,
            bins=range(first, last + 1),
            computed=computed,
            skipped=tuple(skipped),
            end=origin + float(self._work.ends[number]),
        )


def _zeros(dtype: Any, *shape: int) -> NDArray[Any]:
    return np.zeros(shape, dtype)


def _whole_numbers(values: ArrayLike, name: str, highest: int) -> NDArray[np.int64]:
    array = np.asarray(values)
    if array.ndim != 1 or array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be one list of numbers")
    wrong = array[~((array >= 0) & (array <= float(highest)) & (array == array.round()))]
    if len(wrong):
        raise ValueError(f"{name} must be whole numbers from 0 to {highest}, not {wrong[0]}")
    return array.astype(np.int64)
