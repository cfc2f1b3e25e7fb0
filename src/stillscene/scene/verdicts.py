"""Judge each candidate blob as a whole: is it shown, and is it kept out of the model?"""

from stillscene.compute import Buffer, Grid, View, helper, kernel, row_kernel
from stillscene.compute.lanes import any_lane, count_lanes, u8, where
from stillscene.imaging.components import (
    AREA,
    OUTSIDE,
    ROOT,
    Runs,
    extent,
    foreground_runs,
    label,
    paint,
    row_runs,
)
from stillscene.imaging.labels import FOREGROUND
from stillscene.models._shared.staged import HOLD, LEARN
from stillscene.models.base import threshold_scores
from stillscene.scene.buffers import Buffers
from stillscene.scene.outlines import (
    EXPECTED,
    NEW_EDGE,
    OLD_EDGE,
    OUTLINE,
    SURE,
    BlobPictures,
    tally_outline,
    tiles_of,
)

SHOWN = 0x80
OBJECT, DOUBTFUL = SHOWN | HOLD, SHOWN
TOO_SMALL, SPECK, FAINT, SOFT = range(4, 20, 4)
"""Verdicts on blobs, as they are painted. An object is shown and held; a doubtful blob is shown but
learnt, so that a mistake heals. The rest are reasons to hide and learn a blob. A pixel outside the
blobs has `LEARN`, `HOLD` or `REPLACE`. Before blobs are judged, the candidates that the decision is
not sure of are `FAINT`."""

SPECK_AREA, SPECK_REACH = 30, 8  # a blob this small must have been this near on the last frame
SURE_SHARE = 0.2  # of an object's pixels
HOLE_SHARE = 0.1  # a hole is filled unless it is larger than this share of its blob
SHOW_EDGES, HOLD_EDGES = 0.04, 0.1  # the shares of its outline that must be new edges
HOLD_RATIO = 0.7  # new edges for each old one


def take_threshold(grid: Grid, buffers: Buffers, score: Buffer) -> None:
    """Write the `candidates` without the decision, and no `verdicts` on other pixels."""
    grid.run(threshold_candidates, score, buffers.candidates, buffers.verdicts)


def judge(grid: Grid, buffers: Buffers, frame: Buffer, min_area: int, cleanup: bool) -> None:
    """Write the candidates' `verdicts`, and `mask`. Without `cleanup`, only `min_area` counts."""
    label(grid, buffers.candidates, buffers.runs)
    grid.run(
        gather_evidence,
        buffers.pictures(frame),
        buffers.verdicts,
        buffers.previous_candidates,
        buffers.runs,
    )
    grid.run(paint_verdicts, buffers.runs, min_area, cleanup, buffers.verdicts)
    grid.run(compose_mask, buffers.verdicts, buffers.shadows, buffers.mask)


@kernel
def threshold_candidates(score: View, candidates: View, verdicts: View) -> None:
    threshold_scores(score, candidates)
    verdicts[0] = LEARN


@kernel
def compose_mask(verdicts: View, shadows: View, mask: View) -> None:
    mask[0] = where(verdicts[0] >= SHOWN, FOREGROUND, shadows[0])


@helper
def was_near(previous: View, x: int) -> bool:
    """Tell whether the last frame had a candidate within `SPECK_REACH` of a pixel in this row."""
    found = False
    for left in range(x - SPECK_REACH, x + SPECK_REACH + 1, previous.step):
        column, seen = previous.near(0, left), u8(0)
        for dy in range(-SPECK_REACH, SPECK_REACH + 1):
            seen |= column.near(dy, 0)[0]
        found |= any_lane((seen != 0) & (column.x - column.left <= x + SPECK_REACH - left))
    return found


@row_kernel
def gather_evidence(pictures: BlobPictures, verdicts: View, previous: View, runs: Runs) -> None:
    table = runs.table
    for run in foreground_runs(runs):
        (start, stop), blob, sure = extent(runs, run), table[run, ROOT], 0
        for x in tiles_of(start, stop, verdicts):
            here = verdicts.near(0, x)
            inside = (here.x >= start) & (here.x < stop)
            sure += count_lanes(inside & (here[0] != FAINT))
            tally_outline(pictures, x, inside, table, blob)
        table.add((blob, SURE), sure)
        if run == blob and table[blob, AREA] <= SPECK_AREA:
            table[blob, EXPECTED] = was_near(previous, start)


@helper
def verdict(table: View, blob: int, min_area: int, cleanup: bool) -> int:
    area, outline, edges = table[blob, AREA], table[blob, OUTLINE], table[blob, NEW_EDGE]
    if area < min_area:
        return TOO_SMALL
    if not cleanup:
        return OBJECT
    if area <= SPECK_AREA and not table[blob, EXPECTED]:
        return SPECK
    if table[blob, SURE] < SURE_SHARE * area:
        return FAINT
    if edges < SHOW_EDGES * outline:
        return SOFT
    is_sharp = edges >= max(HOLD_EDGES * outline, HOLD_RATIO * table[blob, OLD_EDGE])
    return OBJECT if is_sharp else DOUBTFUL


@row_kernel
def paint_verdicts(runs: Runs, min_area: int, cleanup: bool, verdicts: View) -> None:
    """Paint each blob with its verdict, and its holes too unless they are large."""
    table = runs.table
    first, end = row_runs(runs, verdicts.y)
    for run in range(first + 1, end):
        blob = table[run, ROOT]
        if (run - first) % 2 == 0:
            if blob == OUTSIDE or not cleanup:
                continue
            hole, blob = blob, table[blob - 1, ROOT]  # left of a hole's first run lies its blob
            if table[hole, AREA] > HOLE_SHARE * table[blob, AREA]:
                continue
        start, stop = extent(runs, run)
        paint(verdicts, start, stop, verdict(table, blob, min_area, cleanup))
