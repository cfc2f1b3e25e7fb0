"""A first-in, first-out window of frames, and the order statistics of one pixel's samples."""

from typing import Any, NamedTuple

import numpy as np

from stillscene.compute import Grid, helper
from stillscene.compute.lanes import Lanes, u8, where
from stillscene.models.base import Stateful, saves

MOST_SAMPLES = 255
"""Counts of samples fit in 8 bits, and their sums in 16."""


class Samples(NamedTuple):
    """A ring as kernels see it. Slots fill from 0, so `range(count)` covers the samples present."""

    values: Any
    channels: int
    count: int  # type: ignore[assignment]  # hides tuple.count
    newest: int
    """The slot of the latest sample."""
    overwrites: bool
    """Whether that sample takes the place of the oldest."""


class SampleRing(Stateful):
    """The latest `length` frames that were added.

    They are the channels of one image, which neighbours can read. In a `private` ring they
    cannot, but a pixel's samples lie together in memory, and reading several is faster.
    """

    saved_state = saves("values", "added")

    def __init__(self, grid: Grid, length: int, channels: int, *, private: bool = False) -> None:
        self._length, self._channels = length, channels
        self.values = (grid.state if private else grid.image)(np.uint8, length * channels)
        self.added = 0

    @property
    def count(self) -> int:
        """The number of samples present."""
        return min(self.added, self._length)

    def advance(self) -> Samples:
        """Make room for a sample, which the kernel that is given the result must `store`."""
        slot, overwrites = self.added % self._length, self.added >= self._length
        self.added += 1
        return Samples(self.values, self._channels, self.count, slot, overwrites)


@helper
def sample(samples: Samples, slot: int, channel: int) -> Lanes:
    """Return one channel of one sample."""
    return samples.values[slot * samples.channels + channel]


@helper
def replace(samples: Samples, slot: int, channel: int, value: Lanes) -> None:
    """Write one channel of one sample."""
    samples.values[slot * samples.channels + channel] = value


@helper
def store(samples: Samples, channel: int, value: Lanes) -> None:
    """Write one channel of the newest sample."""
    replace(samples, samples.newest, channel, value)


@helper
def count_below(samples: Samples, channel: int, level: Lanes) -> Lanes:
    """Count the samples that are less than `level`."""
    count = u8(0)
    for slot in range(samples.count):
        count += u8(sample(samples, slot, channel) < level)
    return count


@helper
def middle_pair(samples: Samples, channel: int) -> tuple[Lanes, Lanes]:
    """Return the two values whose mean is the median. With an odd count they are equal."""
    lower = upper = u8(0)
    for rank in range((samples.count - 1) // 2, samples.count // 2 + 1):
        upper = u8(0)
        for bit in range(8):  # bisect for the highest level with at most `rank` samples below it
            trial = upper | (128 >> bit)
            upper = where(count_below(samples, channel, trial) <= rank, trial, upper)
        lower = where(2 * rank < samples.count, upper, lower)
    return lower, upper
