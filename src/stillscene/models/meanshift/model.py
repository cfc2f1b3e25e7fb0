"""The mean-shift model: which pixels are sampled and refitted when."""

import math
from typing import ClassVar

import numpy as np

from stillscene.compute import Buffer, Grid
from stillscene.models.base import Model, Stateful, saves
from stillscene.models.meanshift.bandwidth import SCALES, scales
from stillscene.models.meanshift.density import BELL_FIELDS, Bells, score_density, show_first_modes
from stillscene.models.meanshift.explanation import Explanation, read_bell
from stillscene.models.meanshift.histogram import Histogram
from stillscene.models.meanshift.settings import HistogramSettings, MeanShiftSettings
from stillscene.models.meanshift.updating import (
    Fitting,
    refit,
    refit_at_stable_bandwidth,
    take_sample,
)
from stillscene.models.meanshift.workspace import workspace
from stillscene.models.selectivity import Selectivity
from stillscene.parameters import declarations

_SAMPLE_EFFORT, _REFIT_EFFORT = 8, 200  # nanoseconds a pixel, roughly
_SHORTEST_FRAME = 1e-3  # seconds


class _Cycle(Stateful):
    """Spreads rows over frames. In a cycle, each is sampled `refit_every` times and refitted once.

    The pace follows the mean time between frames, and changes only between cycles: otherwise
    uneven timestamps could make a row miss its turn for ever.
    """

    saved_state = saves("period", "step", "frames", "seconds")

    def __init__(self, height: int, settings: MeanShiftSettings) -> None:
        self._height, self._settings = height, settings
        self.period = self.step = self.frames = 0
        self.seconds = 0.0

    def count(self, seconds: float) -> None:
        self.frames, self.seconds = self.frames + 1, self.seconds + seconds

    def advance(self, seconds: float) -> tuple[range, range]:
        """Return the rows to sample on this frame, and those of them to refit."""
        settings = self._settings
        if self.step == self.period * settings.refit_every:
            frame_time = max(self.seconds / self.frames, _SHORTEST_FRAME)
            self.period = max(round(settings.sample_interval / frame_time), settings.sample_frames)
            self.step, self.frames, self.seconds = 0, 0, 0.0
        self.count(seconds)
        turn, phase = divmod(self.step, self.period)
        self.step += 1
        rows = range(phase, self._height, self.period)
        return rows, rows[turn :: settings.refit_every]


class MeanShift(Model):
    """Each channel's recent samples are summarised by their mean-shift modes.

    A pixel is foreground where the product of its channels' densities is below the threshold. The
    first frames fill the window whole. After that a different set of rows is sampled, and a smaller
    one refitted, on each frame, so that no frame stalls.

    Channels are taken as independent, so a colour that mixes two backgrounds passes for one.
    Shadows and sudden light are foreground, and stay unlearnt for `max_fg_age` frames.

    Notes
    -----
    It follows the paper, but the defaults are our choice. docs/meanshift.md lists each reading of
    the paper and each departure from it.

    References
    ----------
    .. [1] M. Piccardi and T. Jan, "Mean-shift background image modelling", ICIP 2004.
    .. [2] D. Comaniciu, "An algorithm for data-driven bandwidth selection", IEEE TPAMI 25(2), 2003,
       pp. 281-288. This is `bandwidth="auto"`.
    """

    Settings = MeanShiftSettings
    cleanup_defaults: ClassVar[dict[str, int]] = {"opening": 2, "closing": 7}
    settings: MeanShiftSettings
    saved_state = saves("samples", "oldest", "selectivity", "bells", "found", "bandwidths", "cycle")

    def __init__(self, grid: Grid, channels: int, settings: MeanShiftSettings) -> None:
        super().__init__(grid, channels, settings)
        self.samples = grid.state(np.uint8, channels, settings.samples)
        self.oldest = grid.state(np.uint8)
        self.selectivity = Selectivity(grid, settings.max_fg_age, settings.selective)
        self.bells = grid.state(np.int16, settings.modes, channels, BELL_FIELDS)
        self.found = grid.state(np.uint8, channels)
        self.bandwidths = grid.table(np.float64, SCALES)
        self.cycle = _Cycle(grid.height, settings)

        self._nothing_withheld = grid.image(np.uint8, keep=False)
        self._bells = Bells(self.bells, self.found)
        self._threshold = settings.threshold ** (channels / 3)
        self._scales = scales(grid.scratch, settings.modes)
        work = workspace(grid.scratch, settings.samples, settings.modes)
        self._fitting = Fitting(
            self.samples, 0, 0, settings.search(), settings.weighting(), work, self._bells
        )

    @property
    def ready(self) -> bool:
        return self.frames >= self.settings.samples

    def start(self, frame: Buffer) -> None:
        self.bandwidths.set(self.settings.bandwidths())
        self._sample(frame, self._nothing_withheld)
        self.oldest.set(0)  # the same frame is about to be learnt
        self.refit(1)

    def score(self, frame: Buffer, score: Buffer) -> None:
        summed = self.settings.recombine == "sum"
        log_threshold = math.log(self._threshold)
        self.grid.run(score_density, frame, self._bells, summed, log_threshold, score)

    def learn(self, frame: Buffer, mask: Buffer, seconds: float) -> None:
        settings, seen = self.settings, self.frames + 1
        if seen <= settings.samples:
            self._sample(frame, self._nothing_withheld)
            if seen.bit_count() == 1 or seen == settings.samples:
                self.refit(seen)
            self.cycle.count(seconds)
        else:
            sampled, refitted = self.cycle.advance(seconds)
            self._sample(frame, self.selectivity.withhold(mask), sampled)
            self.refit(settings.samples, refitted)

    def background(self, out: Buffer) -> None:
        self.grid.run(show_first_modes, self._bells, out)

    def explain(self, camera: int, y: int, x: int) -> Explanation:
        """Return one pixel's window, modes and threshold."""
        pixel, settings = (camera, y, x), self.settings
        if not all(0 <= at < size for at, size in zip(pixel, self.found.shape, strict=False)):
            size = f"{self.grid.cameras} camera(s) of {self.grid.width}x{self.grid.height}"
            raise ValueError(f"There is no pixel x={x}, y={y} of camera {camera} in {size}.")
        fields, found = self.bells.peek()[pixel], self.found.peek()[pixel]
        if not (self.frames and found.all()):
            raise ValueError("That pixel is outside the region, or no frame has been learnt yet.")
        ring = np.roll(self.samples.peek()[pixel].T, -int(self.oldest.peek()[pixel][0]), axis=0)
        window = ring[-self.frames :]
        options = {name: getattr(settings, name) for name in declarations(HistogramSettings)}
        return Explanation(
            window,
            [Histogram.from_samples(s, most_modes=settings.modes, **options) for s in window.T],
            [[read_bell(bell) for bell in fields[:n, c]] for c, n in enumerate(found)],
            self._threshold,
        )

    def refit(self, filled: int, rows: range | None = None) -> None:
        """Fit modes to the first `filled` slots of each window, on all rows or on `rows`."""
        fewest = max(round(self.settings.least_share * filled), 1)
        fitting = self._fitting._replace(filled=filled, fewest=fewest)
        if self.settings.bandwidth == "auto":
            arguments = (fitting, self.bandwidths, self._scales)
            self.grid.run(refit_at_stable_bandwidth, *arguments, rows=rows, effort=_REFIT_EFFORT)
        else:
            self.grid.run(refit, fitting, self.settings.bandwidth, rows=rows, effort=_REFIT_EFFORT)

    def _sample(self, frame: Buffer, withheld: Buffer, rows: range | None = None) -> None:
        arguments = (frame, withheld, self.samples, self.oldest)
        self.grid.run(take_sample, *arguments, rows=rows, effort=_SAMPLE_EFFORT)
