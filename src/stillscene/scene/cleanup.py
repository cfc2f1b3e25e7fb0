"""From scores to candidate blobs: neighbours vote, gaps close, and outlines are trimmed."""

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, kernel
from stillscene.compute.lanes import (
    Lanes,
    absdiff,
    any_lane,
    average,
    like,
    maximum,
    minimum,
    u8,
    where,
)
from stillscene.models.base import FOREGROUND
from stillscene.models.staged import HOLD
from stillscene.scene.evidence import Evidence

LOUDEST = 88  # scores are clipped here, so that one loud pixel cannot outvote its neighbours
VOTE, LOYAL_VOTE = 72, 54
CLOSING = 3  # pixels each way
MAJORITY = 12  # of 25
CERTAIN = 192
HALO_RATIO, HALO_WIDTH = 4, 4  # the contrast is looked at so many pixels inside an outline


class Cleanup:
    """A chain of small filters, each of which is cheap on 8-bit lanes."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._first, self._second = (grid.image(np.uint8, keep=False) for _ in range(2))

    def apply(self, score: Buffer, evidence: Evidence) -> None:
        """Write the evidence's candidates."""
        run, first, second = self._grid.run, self._first, self._second
        run(vote, score, evidence.scene.lessons, first)
        run(grow_down, first, second)
        run(grow_across, second, first)
        run(shrink, first, second)
        run(take_majority, second, first, score, evidence)


@helper
def row_vote(score: View) -> Lanes:
    left = minimum(score.near(0, -1)[0], LOUDEST)
    right = minimum(score.near(0, 1)[0], LOUDEST)
    return average(average(left, right), minimum(score[0], LOUDEST))


@kernel
def vote(score: View, lessons: View, out: View) -> None:
    """Threshold a 3x3 mean of scores; less is needed where an object has just been."""
    mean = average(
        average(row_vote(score.near(-1, 0)), row_vote(score.near(1, 0))), row_vote(score)
    )
    needed = where(lessons[0] == HOLD, u8(LOYAL_VOTE), VOTE)
    out[0] = where(mean > needed, u8(FOREGROUND), 0)


@helper
def along(mask: View, down: int, across: int, grow: bool) -> Lanes:
    value = mask[0]
    for step in range(-CLOSING, CLOSING + 1):
        other = mask.near(step * down, step * across)[0]
        value = value | other if grow else value & other
    return value


@kernel
def grow_down(mask: View, out: View) -> None:
    out[0] = along(mask, 1, 0, True)


@kernel
def grow_across(mask: View, out: View) -> None:
    out[0] = along(mask, 0, 1, True)


@kernel
def shrink(grown: View, out: View) -> None:
    closed = grown[0]
    for dy in range(-CLOSING, CLOSING + 1):
        if not any_lane(closed != 0):
            break
        closed &= along(grown.near(dy, 0), 0, 1, False)
    out[0] = closed


@helper
def difference(evidence: Evidence, dy: int, dx: int) -> Lanes:
    """Return how far a pixel is from the background, in the channel where that is furthest."""
    frame, still = evidence.frame.near(dy, dx), evidence.still.near(dy, dx)
    largest = absdiff(frame[0], still[0])
    for c in range(1, len(frame)):
        largest = maximum(largest, absdiff(frame[c], still[c]))
    return largest


@helper
def is_halo(closed: View, evidence: Evidence) -> Lanes:
    """Tell whether a pixel on an outline has changed far less than one further in.

    Blur, shared chroma and a codec's ringing all spread a little of an object's contrast around it.
    """
    inner = like(0, evidence.frame[0])
    for dy, dx in ((-1, 0), (1, 0), (0, -1), (0, 1)):
        # The last two pixels are compared with the same one, so no sliver is left outside a cut.
        for depth in (1, 2):
            leaves = closed.near(depth * dy, depth * dx)[0] == 0
            further = difference(evidence, (depth - HALO_WIDTH) * dy, (depth - HALO_WIDTH) * dx)
            inner = maximum(inner, where(leaves, further, 0))
    return difference(evidence, 0, 0) < inner // HALO_RATIO


@kernel
def take_majority(closed: View, grown: View, score: View, evidence: Evidence) -> None:
    """Take a 5x5 median, but keep any pixel whose own score leaves no doubt: a tiny target."""
    count = u8(0)
    if any_lane(grown[0] != 0):  # otherwise nothing is closed anywhere near
        for dy in range(-2, 3):
            for dx in range(-2, 3):
                count -= closed.near(dy, dx)[0]  # 255 is -1
    chosen = (count > MAJORITY) | (score[0] >= CERTAIN)
    if any_lane(chosen):
        chosen &= ~is_halo(closed, evidence)
    evidence.candidates[0] = where(chosen, u8(FOREGROUND), 0)
