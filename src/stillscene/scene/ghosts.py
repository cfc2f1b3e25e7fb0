"""Ghosts: the places that objects have left, where the model still shows the object.

The decision clears most, even while their objects touch them. It sees only so far, though, and
trusts its own past, so a blob that is wholly at rest is also judged by its whole outline.
"""

from stillscene.compute import Buffer, Grid, View, helper, kernel, row_kernel
from stillscene.compute.lanes import Lanes, absdiff, count_lanes, where
from stillscene.imaging.components import AREA, ROOT, Runs, extent, foreground_runs, label, paint
from stillscene.models._shared.staged import PRIMING, REPLACE, UNIT
from stillscene.models.base import Stateful, saves
from stillscene.scene.buffers import Buffers
from stillscene.scene.holding import MOTION
from stillscene.scene.outlines import (
    NEW_EDGE,
    OLD_EDGE,
    OUTLINE,
    TOUCHING,
    BlobPictures,
    tally_outline,
    tiles_of,
)

LEAST_AREA = 4
LEAST_OUTLINE = 16  # crossings; a square of side n has 8n
ALONE = 0.03  # pixels that touch motion, for each crossing, in a blob that is wholly at rest

# What is asked of a ghost: old edges for each new one, and old edges for each crossing.
PROOF, PROOF_IN_PRIMING = (2.0, 0.25), (4.0, 0.45)


class Ghosts(Stateful):
    """Every few frames, looks for ghosts among the pixels that have not changed since last time."""

    saved_state = saves("luma")

    def __init__(self, grid: Grid, buffers: Buffers) -> None:
        self._grid, self._buffers = grid, buffers
        self.luma = grid.state(buffers.background.dtype)

    def mark(self, frame: Buffer) -> None:
        """Give ghosts the verdict `REPLACE`."""
        run, buffers, pictures = self._grid.run, self._buffers, self._buffers.pictures(frame)
        run(find_resting, pictures, self.luma, buffers.resting)
        label(self._grid, buffers.resting, buffers.runs)
        run(tally_resting, pictures, buffers.resting, buffers.runs)
        run(paint_ghosts, buffers.runs, buffers.camera_flags, buffers.verdicts)


@kernel
def find_resting(pictures: BlobPictures, luma: View, resting: View) -> None:
    at_rest = absdiff(pictures.frame[0], luma[0]) <= int(
        MOTION * pictures.context.noise_scale[UNIT]
    )
    resting[0] = where(
        at_rest | (pictures.context.camera_flags[PRIMING] != 0), pictures.candidates[0], 0
    )
    luma[0] = pictures.frame[0]


@helper
def is_moving(candidates: View, resting: View, dy: int, dx: int) -> Lanes:
    return candidates.near(dy, dx)[0] != resting.near(dy, dx)[0]


@row_kernel
def tally_resting(pictures: BlobPictures, resting: View, runs: Runs) -> None:
    table = runs.table
    for run in foreground_runs(runs):
        (start, stop), blob = extent(runs, run), table[run, ROOT]
        if table[blob, AREA] < LEAST_AREA:
            continue
        for x in tiles_of(start, stop, resting):
            here, candidates = resting.near(0, x), pictures.candidates.near(0, x)
            inside = (here.x >= start) & (here.x < stop)
            tally_outline(pictures, x, inside, table, blob)
            touches = is_moving(candidates, here, -1, 0) | is_moving(candidates, here, 1, 0)
            touches |= is_moving(candidates, here, 0, -1) | is_moving(candidates, here, 0, 1)
            table.add((blob, TOUCHING), count_lanes(inside & touches))


@helper
def has_left(table: View, blob: int, proof: tuple[float, float]) -> bool:
    old = table[blob, OLD_EDGE]
    return bool(old > proof[0] * table[blob, NEW_EDGE] and old > proof[1] * table[blob, OUTLINE])


@helper
def is_ghost(table: View, blob: int, flags: View) -> bool:
    area, outline = table[blob, AREA], table[blob, OUTLINE]
    if area < LEAST_AREA or outline == 0:
        return False
    if flags[PRIMING]:  # frames are far apart, so rest cannot be judged
        return bool(outline > LEAST_OUTLINE and has_left(table, blob, PROOF_IN_PRIMING))
    return bool(table[blob, TOUCHING] < ALONE * outline and has_left(table, blob, PROOF))


@row_kernel
def paint_ghosts(runs: Runs, flags: View, verdicts: View) -> None:
    for run in foreground_runs(runs):
        if is_ghost(runs.table, runs.table[run, ROOT], flags):
            start, stop = extent(runs, run)
            paint(verdicts, start, stop, REPLACE)
