"""Unrest: where false alarms are frequent, as under a gust of wind, ask for more.

A pixel's own noise takes many samples to follow a gust. But foliage astir also sets off many
alarms that never become objects, and a few frames of those, pooled over a neighbourhood, are
enough. Each cell's calm falls quickly with such alarms and recovers slowly, as gusts come back.
In a restless cell, a blob must be unlike all the background far around it.
"""

import numpy as np

from stillscene.compute import Buffer, Grid, View, row_kernel
from stillscene.compute.lanes import any_lane, count_lanes
from stillscene.imaging.cells import (
    CELL,
    PAIR,
    ROW_STEP,
    cells_across,
    each_pair,
    new_cells,
    pair_of,
    reset_cells,
)
from stillscene.imaging.labels import THRESHOLD
from stillscene.models._shared.staged import HOLD, RESTART
from stillscene.scene.buffers import Buffers
from stillscene.scene.evidence import Evidence, is_novel

SWAY = 8  # pixels; an alarm counts if the background this near has the pixel's colour
USUAL = 0.03  # the share of pixels in alarm that leaves a cell calm
RECOVERY = 1.003  # for each visit: from the least calm to none lost takes about 600 frames
LEAST_CALM = 0.4
_ALARMS, _PIXELS = range(2)


class Unrest:
    """Counts alarms outside objects in each cell, and keeps the cells' `calm`."""

    def __init__(self, grid: Grid, buffers: Buffers) -> None:
        self._grid, self._buffers = grid, buffers
        self._counts = new_cells(grid, np.int32, 2, keep=False)
        self._rows = range(buffers.calm.shape[1])

    def restart(self) -> None:
        """Set the calm to 1 for the cameras that are starting again."""
        buffers = self._buffers
        self._grid.run(reset_cells, buffers.camera_flags, RESTART, buffers.calm, rows=self._rows)

    def learn(self, frame: Buffer, score: Buffer) -> None:
        """Take one frame's alarms."""
        evidence = self._buffers.evidence(frame)
        self._grid.run(count_alarms, evidence, score, self._counts, rows=each_pair(self._grid))
        self._grid.run(adjust_calm, self._counts, evidence.calm, rows=self._rows)


@row_kernel
def count_alarms(evidence: Evidence, score: View, counts: View) -> None:
    row, pair = pair_of(score)
    left_alarms = left_pixels = alarms = pixels = 0
    for y in range(row * CELL + ROW_STEP // 2, (row + 1) * CELL, ROW_STEP):
        for x in range(pair * PAIR, min((pair + 1) * PAIR, score.width), score.step):
            here = score.near(y - score.y, x)
            free = (evidence.context.update_mask.near(y - score.y, x)[0] != HOLD) & (
                here.x < score.width
            )
            alarm, in_left = free & (here[0] > THRESHOLD), (here.x & CELL) == 0
            if any_lane(alarm):
                alarm &= ~is_novel(evidence, y - score.y, x, SWAY, 0)
            pixels, left_pixels = (
                pixels + count_lanes(free),
                left_pixels + count_lanes(free & in_left),
            )
            alarms, left_alarms = (
                alarms + count_lanes(alarm),
                left_alarms + count_lanes(alarm & in_left),
            )
    row, left = row + 1, 2 * pair + 1
    counts[row, left, _ALARMS], counts[row, left + 1, _ALARMS] = left_alarms, alarms - left_alarms
    counts[row, left, _PIXELS], counts[row, left + 1, _PIXELS] = left_pixels, pixels - left_pixels


@row_kernel
def adjust_calm(counts: View, calm: View) -> None:
    rows, columns = (calm.height + CELL - 1) // CELL, (calm.width + CELL - 1) // CELL
    row = min(max(calm.y, 1), rows)
    for target in range(cells_across(calm) + 2):
        column = min(max(target, 1), columns)
        alarms, pixels = 0, PAIR  # so that a few pixels cannot decide
        for r in range(max(row - 1, 1), min(row + 1, rows) + 1):
            for c in range(max(column - 1, 1), min(column + 1, columns) + 1):
                alarms += counts[r, c, _ALARMS]
                pixels += counts[r, c, _PIXELS]
        excess = alarms / pixels - USUAL
        factor = calm[calm.y, target] * (1 - excess if excess > 0 else RECOVERY)
        calm[calm.y, target] = min(max(factor, LEAST_CALM), 1.0)
