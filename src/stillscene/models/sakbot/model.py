"""Sakbot: a medoid background, updated with knowledge of objects, ghosts and shadows."""

from dataclasses import dataclass

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, kernel
from stillscene.compute.lanes import Lanes, absdiff, maximum, u8, u32, where
from stillscene.models._shared.pictures import score_difference
from stillscene.models.base import Model, copy_fields, saves
from stillscene.models.sakbot.blobs import BlobSettings, BlobSorter
from stillscene.models.sample_ring import MOST_SAMPLES, SampleRing, Samples, sample, store
from stillscene.models.selectivity import Selectivity, SelectivitySettings
from stillscene.parameters import parameter


@dataclass(frozen=True, kw_only=True)
class SakbotSettings(SelectivitySettings, BlobSettings):
    threshold: float = parameter(
        30.0, "A larger difference in any channel is a candidate.", unit="levels", low=0, high=255
    )
    samples: int = parameter(7, "How many past frames are kept.", low=1, high=MOST_SAMPLES)
    interval: int = parameter(10, "The time between samples.", unit="frames", low=1)
    background_weight: int = parameter(
        2, "How many samples the current background counts for.", low=0, high=MOST_SAMPLES
    )


class Sakbot(Model):
    """The background is the most central of a few samples, and only blobs that move are objects.

    Pixels that differ from that medoid are opened, split into shadow and object by a test in HSV,
    and grouped into blobs. A shadow is labelled 127 if it touches a moving object. A blob without
    optical flow is a ghost, which is learnt and not reported. So an object that stops vanishes at
    once, and a large plain one that moves slowly may too. A grey object on a lighter grey floor
    passes for shadow; `shadow_lightest=0` turns that test off, and grey frames have none.

    Notes
    -----
    Objects, ghosts, shadows and their separate updates are published. The medoid, the form of the
    shadow test and the two thresholds follow public implementations. The order of the steps,
    `samples`, `interval` and `background_weight` are unchecked. We chose the limits for shadows,
    area and flow, the 3x3 opening, one step of Lucas and Kanade for the flow, and `max_fg_age`.

    References
    ----------
    .. [1] R. Cucchiara, C. Grana, M. Piccardi and A. Prati, "Detecting moving objects, ghosts, and
       shadows in video streams", IEEE TPAMI 25(10), 2003, pp. 1337-1342.
       doi:10.1109/TPAMI.2003.1233909
    """

    Settings = SakbotSettings
    saved_state = saves("ring", "picture", "previous", "selectivity")

    def __init__(self, grid: Grid, channels: int, settings: SakbotSettings) -> None:
        super().__init__(grid, channels, settings)
        self.ring = SampleRing(grid, settings.samples, channels, private=True)
        self.picture = grid.state(np.uint8, channels)
        self.previous = grid.state(np.uint8, channels)
        self.selectivity = Selectivity(grid, settings.max_fg_age)
        self._blobs = BlobSorter(grid, settings)

    def start(self, frame: Buffer) -> None:
        self.grid.run(copy_fields, frame, self.picture)
        self.grid.run(copy_fields, frame, self.previous)

    def score(self, frame: Buffer, score: Buffer) -> None:
        self.grid.run(score_difference, frame, self.picture, self.settings.threshold, score)

    def decide(self, frame: Buffer, score: Buffer, mask: Buffer) -> None:
        self._blobs.sort(frame, self.previous, self.picture, score, mask)

    def learn(self, frame: Buffer, mask: Buffer, seconds: float) -> None:
        self.grid.run(copy_fields, frame, self.previous)
        withheld = self.selectivity.withhold(mask)
        if self.frames % self.settings.interval == 0:
            weight = self.settings.background_weight
            self.grid.run(learn_medoid, frame, withheld, self.ring.advance(), weight, self.picture)

    def background(self, out: Buffer) -> None:
        self.grid.run(copy_fields, self.picture, out)


@kernel
def learn_medoid(frame: View, withheld: View, samples: Samples, weight: int, picture: View) -> None:
    """Take a sample, and the medoid. Ties go to the background, and then to the newest sample."""
    for c in range(len(frame)):
        store(samples, c, frame[c])

    least, winner = u32(0 if weight else 1 << 30), u8(samples.newest)
    for slot in range(samples.count):
        least += _distance_to_picture(samples, slot, picture)
    beaten = u8(0) != 0
    for age in range(samples.count):
        slot = (samples.newest - age + samples.count) % samples.count
        total = weight * _distance_to_picture(samples, slot, picture)
        for other in range(samples.count):
            distance = u8(0)
            for c in range(len(frame)):
                gap = absdiff(sample(samples, slot, c), sample(samples, other, c))
                distance = maximum(distance, gap)
            total += u32(distance)
        better = total < least
        least, winner = where(better, total, least), where(better, slot, winner)
        beaten |= better

    for slot in range(samples.count):
        chosen = beaten & (winner == slot) & (withheld[0] == 0)
        for c in range(len(frame)):
            picture[c] = where(chosen, sample(samples, slot, c), picture[c])


@helper
def _distance_to_picture(samples: Samples, slot: int, picture: View) -> Lanes:
    distance = u8(0)
    for c in range(len(picture)):
        distance = maximum(distance, absdiff(sample(samples, slot, c), picture[c]))
    return u32(distance)
