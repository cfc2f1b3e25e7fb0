"""The median of a window of frames.

Sorting the window on every frame would be slow. But over the next few frames only a few slots of
the ring change, and they can move the median only as many places. So the other slots, the core,
are sorted once for those frames, and just their middle is kept. Each frame merges the changing
slots into that. The result is exact, and rows take turns to sort so that no frame stalls.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from stillscene.compute import Buffer, Grid, View, kernel
from stillscene.compute.lanes import clip, maximum, minimum, u16
from stillscene.models._shared.window import Fraction, WindowModel, WindowSettings, admitted
from stillscene.models.base import saves
from stillscene.models.sample_ring import Samples, middle_pair, replace, sample, store


class Parts(NamedTuple):
    """What a row's last turn set aside for the frames until its next."""

    middle: Any
    """The middle of the sorted core."""
    changing: Any
    """The slots that those frames replace. They go back into the ring at the next turn."""


class Median(WindowModel):
    """The background is the median of the previous frames, channel by channel.

    It ignores whatever covers a pixel for less than half of the window, and takes in whatever stays
    longer. So it fails in dense or slow traffic, where a longer window or `selective=True` helps.
    Its colour may be one that was never seen. Memory grows with `window`.

    Notes
    -----
    The statistic, which is exact, and selectivity are as in Piccardi's review. We chose the
    defaults, to use the frames present until the window is full, to average the middle two of an
    even number, and to store the rounded background in place of a foreground pixel.

    References
    ----------
    .. [1] B. P. L. Lo and S. A. Velastin, "Automatic congestion detection system for underground
       platforms", Int. Symp. on Intelligent Multimedia, Video and Speech Processing 2001, pp.
       158-161.
    """

    saved_state = saves("middle", "changing")

    def __init__(self, grid: Grid, channels: int, settings: WindowSettings) -> None:
        super().__init__(grid, channels, settings)
        window = settings.window
        # Longer between turns means less sorting and more merging; this about balances them.
        self._turns = min(math.isqrt(2 * window), (window - 1) // 2)
        ranks = range((window - 1) // 2 - self._turns, window // 2 + 1)
        self.middle = grid.state(np.uint8, channels, len(ranks))
        self.changing = grid.state(np.uint8, channels, max(self._turns, 1))
        self._parts = Parts(self.middle, self.changing)
        self._core = grid.scratch(np.uint8, window - self._turns, channels)
        self._merged = grid.scratch(np.uint8, len(ranks))
        pairs = [*sorting_network(window - self._turns, ranks), (0, 0)]  # (0, 0) ends it
        self._network = grid.table(np.int32, len(pairs), 2, keep=False)
        self._network.set(pairs)

    @property
    def fraction(self) -> Fraction:
        return Fraction(self.totals, 2)

    def learn(self, frame: Buffer, mask: Buffer, seconds: float) -> None:
        run, samples = self.grid.run, self.ring.advance()
        update = frame, self.selectivity.withhold(mask), self.fraction
        turn = self.ring.added % max(self._turns, 1)
        if samples.overwrites and self._turns:
            run(merge_changing, *update, turn, self._parts, self._merged)
        else:
            run(search_median, *update, samples)
        if samples.count == self.settings.window and self._turns:
            rows = range(turn, self.grid.height, self._turns) if samples.overwrites else None
            run(sort_core, samples, turn, self._network, self._core, self._parts, rows=rows)


def sorting_network(size: int, wanted: range) -> list[tuple[int, int]]:
    """Return the exchanges of Batcher's odd-even merge sort that bear on the `wanted` ranks."""
    pairs = [
        (low, low + gap)
        for level in range((size - 1).bit_length())
        for gap in (1 << power for power in range(level, -1, -1))
        for low in range(size - gap)
        if (low - gap % (1 << level)) // gap % 2 == 0
        and low >> (level + 1) == (low + gap) >> (level + 1)
    ]
    needed, kept = set(wanted), []
    for pair in reversed(pairs):
        if needed.intersection(pair):
            needed.update(pair)
            kept.append(pair)
    return kept[::-1]


@kernel
def search_median(frame: View, withheld: View, median: Fraction, samples: Samples) -> None:
    """Take a sample and find the median the slow way, as is needed until the window is full."""
    for c in range(len(frame)):
        store(samples, c, admitted(frame, withheld, median, c))
        lower, upper = middle_pair(samples, c)
        median.totals[c] = u16(lower) + u16(upper)


@kernel
def sort_core(samples: Samples, turn: int, network: View, core: View, parts: Parts) -> None:
    """Return the changed slots to the ring, take out the next ones, and sort the others."""
    size, channels = core.shape
    turns, kept = parts.changing.shape[1], parts.middle.shape[1]
    newest_at_turn = samples.newest - (turn - core.y) % turns
    for index in range(turns if samples.overwrites else 0):
        slot = (newest_at_turn + 1 + index + size) % (turns + size)
        for c in range(channels):
            replace(samples, slot, c, parts.changing[c, index])
    for index in range(turns + size):
        slot = (newest_at_turn + 1 + index) % (turns + size)
        for c in range(channels):
            if index < turns:
                parts.changing[c, index] = sample(samples, slot, c)
            else:
                core[index - turns, c] = sample(samples, slot, c)
    step = 0
    while network[step, 1]:
        low, high = network[step, 0], network[step, 1]
        for c in range(channels):
            a, b = core[low, c], core[high, c]
            core[low, c], core[high, c] = minimum(a, b), maximum(a, b)
        step += 1
    for c in range(channels):
        for index in range(kept):
            parts.middle[c, index] = core[(size - kept) // 2 + index, c]


@kernel
def merge_changing(
    frame: View,
    withheld: View,
    median: Fraction,
    turn: int,
    parts: Parts,
    merged: View,
) -> None:
    """Take a sample. Insert each changing one and drop both ends, until the median is left."""
    turns = parts.changing.shape[1]
    for c in range(len(frame)):
        new = admitted(frame, withheld, median, c)
        parts.changing[c, (turn - 1 - frame.y) % turns] = new
        for index in range(len(merged)):
            merged[index] = parts.middle[c, index]
        for done in range(turns):
            value = parts.changing[c, done]
            for index in range(len(merged) - 1):  # the last `done` of these are no longer used
                merged[index] = clip(value, merged[index], merged[index + 1])
        median.totals[c] = u16(merged[0]) + u16(merged[len(merged) - 1 - turns])
