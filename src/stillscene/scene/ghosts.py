"""Ghosts: the places that objects have left, where the model still shows the object.

A ghost does not move, and its outline is sharper in the background than in the frame. Only the
resting part of a blob is judged, so a ghost clears while its object is still touching it.
"""

from stillscene.compute import Buffer, Grid, View, helper, kernel, row_kernel
from stillscene.compute.lanes import Lanes, absdiff, count_lanes, where
from stillscene.imaging.components import AREA, ROOT, Runs, extent, foreground_runs, label, paint
from stillscene.models._shared.staged import PRIMING, REPLACE, SETTLE, UNIT
from stillscene.models.base import Stateful, saves
from stillscene.scene.buffers import Buffers
from stillscene.scene.evidence import (
    NEW_EDGE,
    OLD_EDGE,
    OUTLINE,
    TOUCHING,
    Evidence,
    tally_outline,
    tiles_of,
)

MOTION = 12  # levels of change that end a pixel's rest
LEAST_AREA = 4
LEAST_OUTLINE = 16  # crossings; a square of side n has 8n
ALONE = 0.03  # pixels that touch motion, for each crossing, in a blob that is wholly at rest

# What is asked of a ghost: old edges for each new one, and old edges for each crossing.
PROOF_ALONE, PROOF_ATTACHED, PROOF_IN_PRIMING = (2.0, 0.25), (4.0, 0.4), (4.0, 0.45)


class Ghosts(Stateful):
    """Every few frames, looks for ghosts among the pixels that have not changed since last time."""

    saved_state = saves("luma")

    def __init__(self, grid: Grid, buffers: Buffers) -> None:
        self._grid, self._buffers = grid, buffers
        self.luma = grid.state(buffers.background.dtype)

    def mark(self, frame: Buffer) -> None:
        """Give ghosts the verdict `REPLACE`. Just after a restart, anything at rest is one."""
        run, buffers, evidence = self._grid.run, self._buffers, self._buffers.evidence(frame)
        run(find_resting, evidence, self.luma, buffers.resting)
        label(self._grid, buffers.resting, buffers.runs)
        run(tally_resting, evidence, buffers.resting, buffers.runs)
        run(paint_ghosts, buffers.runs, buffers.camera_flags, buffers.verdicts)


@kernel
def find_resting(evidence: Evidence, luma: View, resting: View) -> None:
    at_rest = absdiff(evidence.frame[0], luma[0]) <= int(
        MOTION * evidence.context.noise_scale[UNIT]
    )
    resting[0] = where(
        at_rest | (evidence.context.camera_flags[PRIMING] != 0), evidence.candidates[0], 0
    )
    luma[0] = evidence.frame[0]


@helper
def is_moving(candidates: View, resting: View, dy: int, dx: int) -> Lanes:
    return candidates.near(dy, dx)[0] != resting.near(dy, dx)[0]


@row_kernel
def tally_resting(evidence: Evidence, resting: View, runs: Runs) -> None:
    table = runs.table
    for run in foreground_runs(runs):
        (start, stop), blob = extent(runs, run), table[run, ROOT]
        if table[blob, AREA] < LEAST_AREA:
            continue
        for x in tiles_of(start, stop, resting):
            here, candidates = resting.near(0, x), evidence.candidates.near(0, x)
            inside = (here.x >= start) & (here.x < stop)
            tally_outline(evidence, x, inside, table, blob)
            touches = is_moving(candidates, here, -1, 0) | is_moving(candidates, here, 1, 0)
            touches |= is_moving(candidates, here, 0, -1) | is_moving(candidates, here, 0, 1)
            table.add((blob, TOUCHING), count_lanes(inside & touches))


@helper
def has_left(table: View, blob: int, proof: tuple[float, float]) -> bool:
    old = table[blob, OLD_EDGE]
    return bool(old > proof[0] * table[blob, NEW_EDGE] and old > proof[1] * table[blob, OUTLINE])


@helper
def is_ghost(table: View, blob: int, flags: View) -> bool:
    """Ask for more proof where the resting pixels may be the plain inside of a moving object."""
    area, outline = table[blob, AREA], table[blob, OUTLINE]
    if area < LEAST_AREA or outline == 0:
        return False
    if flags[PRIMING]:  # frames are far apart, so rest cannot be judged
        return bool(outline > LEAST_OUTLINE and has_left(table, blob, PROOF_IN_PRIMING))
    if table[blob, TOUCHING] < ALONE * outline:
        return bool(flags[SETTLE] or has_left(table, blob, PROOF_ALONE))
    is_bounded = outline >= LEAST_OUTLINE and outline * outline >= LEAST_OUTLINE * area
    return bool(is_bounded and has_left(table, blob, PROOF_ATTACHED))


@row_kernel
def paint_ghosts(runs: Runs, flags: View, verdicts: View) -> None:
    for run in foreground_runs(runs):
        if is_ghost(runs.table, runs.table[run, ROOT], flags):
            start, stop = extent(runs, run)
            paint(verdicts, start, stop, REPLACE)
