"""Kernel density estimation from each pixel's recent samples."""

from dataclasses import dataclass

import numpy as np

from stillscene.compute import Buffer, Grid, View, kernel
from stillscene.compute.lanes import average, maximum, minimum, u8, where
from stillscene.imaging.components import label, new_runs
from stillscene.imaging.labels import FOREGROUND
from stillscene.models._shared.training import fill_scores
from stillscene.models.base import Model, copy_fields, saves
from stillscene.models.kde import density, masks
from stillscene.models.kde.density import GREATEST, LATEST, LEAST, Kernels, kernel_table
from stillscene.models.sample_ring import SampleRing, Samples, middle_pair, sample
from stillscene.models.selectivity import Selectivity, SelectivitySettings
from stillscene.parameters import parameter


@dataclass(frozen=True, kw_only=True)
class KdeSettings(SelectivitySettings):
    threshold: float = parameter(
        1e-7,
        "A pixel is background when the density at its value is above this. Raising it finds "
        "more foreground. A density is not comparable between grey, colour and chromaticity.",
        low=1e-30,
        high=0.5,
    )
    samples: int = parameter(50, "The size of each model; an even number.", low=2, high=254)
    bandwidth: float | None = parameter(
        None,
        "The kernel's standard deviation. None estimates it for each pixel and channel.",
        unit="levels",
        low=0.5,
        high=100,
    )
    min_change: float = parameter(
        2.0,
        "The least median change between frames that a bandwidth is made from. Lowering it finds "
        "fainter objects and more noise, and takes longer.",
        unit="levels",
        low=0.5,
        high=35,
    )
    long_interval: int | None = parameter(
        20,
        "The long-term model takes a pair of samples this often. None leaves that model out.",
        unit="frames",
        low=2,
    )
    displaced_share: float | None = parameter(
        0.9,
        "A blob is a false detection when the densities of nearby pixels explain this share of "
        "it. None suppresses nothing.",
        low=0,
        high=1,
    )
    chromaticity: bool = parameter(
        False, "Take shadows for background, by comparing chromaticity among similar brightnesses."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.samples % 2:
            raise ValueError(f"samples must be even, as they come in pairs, not {self.samples}")


class _Window(SampleRing):
    """One model's samples, and their summary: the latest, and bounds that hold them all."""

    saved_state = saves("summary")

    def __init__(self, grid: Grid, length: int, channels: int) -> None:
        super().__init__(grid, length, channels, private=True)
        self._grid, self.summary = grid, grid.image(np.uint8, 3 * channels)

    @property
    def samples(self) -> Samples:
        newest = (self.added - 1) % self._length
        return Samples(self.values, self._channels, self.count, newest, self.added > self._length)

    def add_pair(self, first: Buffer, second: Buffer, *withheld: Buffer) -> None:
        self.added += 2
        self._grid.run(store_pair, first, second, *withheld, self.samples, self.summary)


class Kde(Model):
    """Each pixel's density is the mean of Gaussian kernels on its stored samples.

    It follows leaves and water without being told how many modes they have, at the price of memory.
    The bandwidth comes from the median change between consecutive frames. A short-term model learns
    every pair of frames that is not foreground, and a long-term model learns a pair now and then,
    whatever it shows. Foreground is what both detect, with the short-term model's detections beside
    it. A blob is then dropped if the densities within two pixels explain it, as they do a swaying
    branch. An object that stops is soon learnt by the long-term model.

    Work on a pixel stops once its label is certain, so noisy or busy scenes are slower, and the
    score is only a rough distance to a sample: change `threshold` rather than `sensitivity`.
    Nothing is reported until `samples` frames have been seen.

    Notes
    -----
    The density and the use of a table are published. The bandwidth, pairs, chromaticity,
    intersection, test for displacement and most defaults follow code credited to the authors, and
    other accounts, and are unchecked. The rest is our choice. The median change has a floor, since
    in compressed video it is often 0, and it serves both models. The table has a row for each
    bandwidth that can occur, so it is exact. A withheld pair leaves in place the pair it would have
    replaced. The probability that a blob is displaced, a product that depends on its area, becomes
    the share of its pixels that are explained.

    References
    ----------
    .. [1] A. Elgammal, D. Harwood and L. S. Davis, "Non-parametric model for background
       subtraction", ECCV 2000, pp. 751-767. doi:10.1007/3-540-45053-X_48
    """

    Settings = KdeSettings
    saved_state = saves(
        "short",
        "long",
        "rows",
        "limits",
        "table",
        "previous",
        "was_withheld",
        "selectivity",
    )

    def __init__(self, grid: Grid, channels: int, settings: KdeSettings) -> None:
        super().__init__(grid, channels, settings)
        self.short = _Window(grid, settings.samples, channels)
        self.long = _Window(grid, settings.samples, channels) if settings.long_interval else None
        is_chromatic = settings.chromaticity and channels == 3
        self.rows = grid.image(np.uint8, 2 if is_chromatic else channels)
        self.limits = grid.image(np.uint8, 2)
        self.table = grid.table(np.float32, *kernel_table(None, 1).shape)
        self.previous, self.was_withheld = grid.image(np.uint8, channels), grid.image(np.uint8)
        self.selectivity = Selectivity(grid, settings.max_fg_age)

        self._chromaticity = grid.image(np.uint8, 3, keep=False) if is_chromatic else None
        self._kernels = Kernels(self.rows, self.limits, self.table, settings.threshold)
        self._changes = grid.scratch(np.uint8, settings.samples // 2)
        self._short_scores, self._nothing = (grid.image(np.uint8, keep=False) for _ in range(2))
        self._runs = None if settings.displaced_share is None else new_runs(grid, tallies=2)

    @property
    def ready(self) -> bool:
        return bool(self.frames >= self.settings.samples)

    def start(self, frame: Buffer) -> None:
        self.table.set(kernel_table(self.settings.bandwidth, self.settings.min_change))

    def score(self, frame: Buffer, score: Buffer) -> None:
        if self._chromaticity:
            self.grid.run(masks.to_chromaticity, frame, self._chromaticity)
        frame, short_scores = self._chromaticity or frame, self._short_scores
        self.grid.run(fill_scores, FOREGROUND if self.ready else 0, short_scores)
        self._lower(frame, self.short, short_scores, short_scores)
        if self.long:
            self._lower(frame, self.long, short_scores, score)
        else:
            self.grid.run(copy_fields, short_scores, score)

    def decide(self, frame: Buffer, score: Buffer, mask: Buffer) -> None:
        frame, run = self._chromaticity or frame, self.grid.run
        run(masks.regrow, self._short_scores, score, mask)
        if self._runs:
            label(self.grid, mask, self._runs)
            values, summary = self.short.values, self.short.summary
            run(density.screen_neighbours, frame, summary, self._kernels, mask)
            self._restore_blobs(0, mask)  # spares the sums in blobs that are already sure to stay
            run(density.settle_neighbours, frame, values, summary, self._kernels, mask)
            self._restore_blobs(1, mask)

    def learn(self, frame: Buffer, mask: Buffer, seconds: float) -> None:
        frame, withheld = self._chromaticity or frame, self.selectivity.withhold(mask)
        seen, length = self.frames + 1, self.settings.samples
        interval = self.settings.long_interval or 2
        if seen % 2 == 0:
            self.short.add_pair(self.previous, frame, self.was_withheld, withheld)
        else:
            self.grid.run(copy_fields, withheld, self.was_withheld)
        if self.long and seen % (interval if self.ready else 2) == 0:
            self.long.add_pair(self.previous, frame, self._nothing, self._nothing)
        if seen % 2 or (seen + 1) % interval == 0:  # the next frame may complete a pair
            self.grid.run(copy_fields, frame, self.previous)
        if seen >= length:  # at first all rows, then a different few on each frame
            step = length if self.ready else 1
            self._refit(range(seen % step, self.grid.height, step))

    def background(self, out: Buffer) -> None:
        if self.short.added:
            self.grid.run(draw_median, self.short.samples, out)
        else:
            self.grid.run(copy_fields, self.previous, out)
        if self._chromaticity:
            self.grid.run(masks.from_chromaticity, out)

    def _lower(self, frame: Buffer, window: _Window, before: Buffer, after: Buffer) -> None:
        """Pass on the scores, lowering those of the foreground that one model explains."""
        values, kernels = window.values, self._kernels
        self.grid.run(density.screen, frame, values, window.summary, kernels, before, after)
        self.grid.run(density.settle, frame, values, kernels, after)

    def _restore_blobs(self, tally: int, mask: Buffer) -> None:
        share = self.settings.displaced_share
        self.grid.run(masks.count_unexplained, mask, self._runs, tally)
        self.grid.run(masks.restore_blobs, self._runs, tally, share, mask)

    def _refit(self, rows: range) -> None:
        run = self.grid.run
        run(density.fit_kernels, self.short.samples, self._changes, self._kernels, rows=rows)
        for window in filter(None, (self.short, self.long)):
            run(tighten_bounds, window.samples, window.summary, rows=rows)


@kernel
def store_pair(
    first: View, second: View, withheld: View, also: View, samples: Samples, summary: View
) -> None:
    skipped, channels = (withheld[0] | also[0]) != 0, len(first)
    for c in range(channels):
        least, greatest = summary[LEAST * channels + c], summary[GREATEST * channels + c]
        for frame, slot in ((first, samples.newest - 1), (second, samples.newest)):
            value = where(skipped, sample(samples, slot, c), frame[c])
            samples.values[slot * channels + c] = summary[LATEST * channels + c] = value
            least, greatest = minimum(least, value), maximum(greatest, value)
        summary[LEAST * channels + c], summary[GREATEST * channels + c] = least, greatest


@kernel
def tighten_bounds(samples: Samples, summary: View) -> None:
    for c in range(samples.channels):
        least, greatest = u8(255), u8(0)
        for slot in range(samples.count):
            value = sample(samples, slot, c)
            least, greatest = minimum(least, value), maximum(greatest, value)
        summary[LEAST * samples.channels + c] = least
        summary[GREATEST * samples.channels + c] = greatest


@kernel
def draw_median(samples: Samples, out: View) -> None:
    for c in range(len(out)):
        lower, upper = middle_pair(samples, c)
        out[c] = average(lower, upper)
