"""Judge each candidate blob: is it shown, and is it kept out of the model?"""

from stillscene.compute import Buffer, Grid, View, helper, kernel, row_kernel
from stillscene.compute.lanes import (
    Lanes,
    any_lane,
    count_lanes,
    u8,
    where,
)
from stillscene.imaging.cells import interpolate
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
from stillscene.imaging.labels import FOREGROUND, THRESHOLD
from stillscene.models._shared.staged import HOLD
from stillscene.models.base import every_lane
from stillscene.scene.buffers import Buffers
from stillscene.scene.evidence import (
    EXPECTED,
    LOOKED_AT,
    NEW_EDGE,
    NOVEL,
    OLD_EDGE,
    OUTLINE,
    RESTLESS,
    STRONG,
    Evidence,
    is_novel,
    tally_outline,
    tiles_of,
)
from stillscene.scene.frame_stats import COVERED, UNMATCHED

SHOWN = 0x80
OBJECT, DOUBTFUL = SHOWN | HOLD, SHOWN
TOO_SMALL, SPECK, FAINT, SOFT, FAMILIAR = range(4, 24, 4)
"""Verdicts, as they are painted. An object is shown and held; a doubtful blob is
shown but learnt, so that a mistake heals. The rest are reasons to hide and learn a blob."""

STRONG_SCORE = 2 * THRESHOLD
SPECK_AREA, SPECK_REACH = 30, 8  # a blob this small must have been this near on the last frame
NOVELTY_ROWS = 4  # novelty is dear, so one row in this many is looked at
NOVEL_LUMA = 10  # levels
STIR, WIDE_STIR = 4, 24  # how far the background may sway, in calm and in restless cells
CALM = 0.9

# The shares that a blob needs to be shown, and to be held.
SHOW_STRONG, SMALL_STRONG = 0.05, 0.3  # of its pixels, strong; more for a small blob
SHOW_EDGES, HOLD_EDGES = 0.12, 0.25  # of its outline, new edges
SHOW_NOVEL, HOLD_NOVEL = 0.02, 0.1  # of its pixels, novel
SHOW_RESTLESS, HOLD_RESTLESS = 0.2, 0.25  # and this much more of those in restless cells
HOLD_RATIO = 0.7  # new edges for each old one

CRISP, CRISP_AREA = 0.6, 100  # with this share of new edges, a large blob may be faint
BOLD = 0.45  # with this share of strong pixels, unrest does not count against a blob
HOLE_SHARE = 0.5  # a hole is filled unless it is larger than this share of its blob


def judge(
    grid: Grid, buffers: Buffers, frame: Buffer, score: Buffer, min_area: int, by_evidence: bool
) -> None:
    """Write the candidates' `verdicts`, and `mask`. Unless `by_evidence`, only size counts."""
    runs, previous = buffers.runs, buffers.previous_candidates
    label(grid, buffers.candidates, runs)
    grid.run(gather_evidence, buffers.evidence(frame), score, previous, runs, buffers.frame_stats)
    grid.run(paint_verdicts, runs, by_evidence, min_area, buffers.verdicts)
    grid.run(compose_mask, buffers.verdicts, buffers.shadows, buffers.mask)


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


@helper
def novelty(evidence: Evidence, x: int) -> tuple[Lanes, Lanes]:
    """Tell which pixels are novel, and which lie in restless cells, where that takes more."""
    restless = interpolate(evidence.calm.near(0, x)) < CALM
    novel = asked = every_lane()
    for reach in (STIR, WIDE_STIR):
        if any_lane(asked):
            novel &= ~asked | is_novel(evidence, 0, x, reach, NOVEL_LUMA)
        asked = novel & restless
    return novel, restless


@row_kernel
def gather_evidence(
    evidence: Evidence, score: View, previous: View, runs: Runs, stats: View
) -> None:
    """Fill each blob's columns of the table, and count how much is covered."""
    table, covered, unmatched, looked_from = runs.table, 0, 0, -1
    novel = restless = ~every_lane()
    for run in foreground_runs(runs):
        (start, stop), blob = extent(runs, run), table[run, ROOT]
        covered += stop - start
        for x in tiles_of(start, stop, score):
            here = score.near(0, x)
            inside = (here.x >= start) & (here.x < stop)
            unmatched += count_lanes(inside & (here[0] > THRESHOLD))
            tally_outline(evidence, x, inside, table, blob)
            table.add((blob, STRONG), count_lanes(inside & (here[0] > STRONG_SCORE)))
            if score.y % NOVELTY_ROWS == 0 or table[blob, AREA] <= SPECK_AREA:
                if x != looked_from:  # runs often share a tile
                    (novel, restless), looked_from = novelty(evidence, x), x
                table.add((blob, LOOKED_AT), count_lanes(inside))
                table.add((blob, RESTLESS), count_lanes(inside & restless))
                table.add((blob, NOVEL), count_lanes(inside & novel))
        if run == blob and table[blob, AREA] <= SPECK_AREA:
            table[blob, EXPECTED] = was_near(previous, start)
    stats.add(COVERED, covered)
    stats.add(UNMATCHED, unmatched)


@helper
def verdict(table: View, blob: int, min_area: int) -> int:
    """Weigh a blob's evidence."""
    area, strong = table[blob, AREA], table[blob, STRONG]
    outline, edges = table[blob, OUTLINE], table[blob, NEW_EDGE]
    novel, looked_at = table[blob, NOVEL], table[blob, LOOKED_AT]
    restless = table[blob, RESTLESS] if strong < BOLD * area else 0
    is_small, is_crisp = area <= SPECK_AREA, area >= CRISP_AREA and edges >= CRISP * outline
    if area < min_area:
        return TOO_SMALL
    if is_small and not table[blob, EXPECTED]:
        return SPECK
    if strong < (SMALL_STRONG if is_small else SHOW_STRONG) * area and not is_crisp:
        return FAINT
    if edges < SHOW_EDGES * outline:
        return SOFT
    if novel < SHOW_NOVEL * looked_at + SHOW_RESTLESS * restless:
        return FAMILIAR
    is_sharp = edges >= max(HOLD_EDGES * outline, HOLD_RATIO * table[blob, OLD_EDGE])
    is_new = novel >= HOLD_NOVEL * looked_at + HOLD_RESTLESS * restless
    return OBJECT if is_sharp and is_new else DOUBTFUL


@row_kernel
def paint_verdicts(runs: Runs, by_evidence: bool, min_area: int, verdicts: View) -> None:
    """Paint each blob with its verdict, and its holes too unless they are large."""
    table = runs.table
    for x in range(0, verdicts.width, verdicts.step):
        verdicts.near(0, x)[0] = 0
    first, end = row_runs(runs, verdicts.y)
    for run in range(first + 1, end):
        blob = table[run, ROOT]
        if (run - first) % 2 == 0:
            if blob == OUTSIDE or not by_evidence:
                continue
            hole, blob = blob, table[blob - 1, ROOT]  # left of a hole's first run lies its blob
            if table[hole, AREA] > HOLE_SHARE * table[blob, AREA]:
                continue
        plain = OBJECT if table[blob, AREA] >= min_area else TOO_SMALL
        start, stop = extent(runs, run)
        paint(verdicts, start, stop, verdict(table, blob, min_area) if by_evidence else plain)
