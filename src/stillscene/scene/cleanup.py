"""From scores to candidate blobs: neighbours vote, gaps close, and outlines are trimmed."""

from stillscene.compute import Buffer, Grid, View, helper, kernel
from stillscene.compute.lanes import Lanes, any_lane, average, minimum, u8, where
from stillscene.imaging.labels import FOREGROUND
from stillscene.models._shared.staged import HOLD
from stillscene.models.base import threshold_scores
from stillscene.scene.buffers import Buffers
from stillscene.scene.halos import is_halo, is_trail

LOUDEST = 88  # scores are clipped here, so that one loud pixel cannot outvote its neighbours
VOTE, LOYAL_VOTE = 72, 54
CLOSING = 3  # pixels each way
MAJORITY = 12  # of 25
CERTAIN = 192


def find_candidates(grid: Grid, buffers: Buffers, score: Buffer, enabled: bool) -> None:
    """Write `candidates`: by a chain of small filters or, unless `enabled`, by a threshold."""
    if not enabled:
        grid.run(threshold_scores, score, buffers.candidates)
        return
    grown, closed, contrast = buffers.grown, buffers.closed, buffers.contrast
    grid.run(vote, score, contrast, buffers.update_mask, buffers.voted)
    grid.run(grow_down, buffers.voted, buffers.grown_down)
    grid.run(grow_across, buffers.grown_down, grown)
    grid.run(shrink, grown, closed)
    grid.run(take_majority, closed, grown, score, contrast, buffers.candidates)


@helper
def row_vote(score: View) -> Lanes:
    left = minimum(score.near(0, -1)[0], LOUDEST)
    right = minimum(score.near(0, 1)[0], LOUDEST)
    return average(average(left, right), minimum(score[0], LOUDEST))


@kernel
def vote(score: View, contrast: View, update_mask: View, out: View) -> None:
    """Threshold a 3x3 mean of scores; less is needed where an object has just been."""
    mean = average(
        average(row_vote(score.near(-1, 0)), row_vote(score.near(1, 0))), row_vote(score)
    )
    needed = where(update_mask[0] == HOLD, u8(LOYAL_VOTE), VOTE)
    voted = mean > needed
    if any_lane(voted):
        voted &= ~is_trail(contrast)
    out[0] = where(voted, u8(FOREGROUND), 0)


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


@kernel
def take_majority(closed: View, grown: View, score: View, contrast: View, out: View) -> None:
    """Take a 5x5 median, but keep any pixel whose own score leaves no doubt: a tiny target."""
    count = u8(0)
    if any_lane(grown[0] != 0):  # otherwise nothing is closed anywhere near
        for dy in range(-2, 3):
            for dx in range(-2, 3):
                count -= closed.near(dy, dx)[0]  # 255 is -1
    chosen = (count > MAJORITY) | (score[0] >= CERTAIN)
    if any_lane(chosen):
        chosen &= ~is_halo(contrast, closed)
    out[0] = where(chosen, u8(FOREGROUND), 0)
