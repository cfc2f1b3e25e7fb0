"""Changes of light, as a smooth field of gains between the model's background and the frame."""

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, kernel, row_kernel
from stillscene.compute.lanes import Lanes, i32, lane_sum, maximum, where
from stillscene.imaging.cells import (
    CELL,
    PAIR,
    ROW_STEP,
    cells_across,
    copy_cells,
    each_pair,
    interpolate,
    new_cells,
    pair_of,
    reset_cells,
)
from stillscene.imaging.colour import level, relit
from stillscene.models._shared.staged import HOLD, RESTART, TOLERANCE_SCALE
from stillscene.models.base import Stateful, saves
from stillscene.scene.buffers import Buffers
from stillscene.scene.frame_stats import RELIT_CELLS, STEP, STEP_UNIT

Sums = tuple[int, int, int, int]

GAIN, WEIGHT = range(2)
BINS, WEIGHT_UNIT = 128, 64  # of the histogram of steps
SATURATED = 252  # levels; such a pixel says nothing of the light
DARK = 4  # levels added to both pictures, to steady the ratio near black
MISFIT, MISFIT_FLOOR = 0.07, 3  # the error that halves a cell's weight: a share, and levels
SURPRISE = 0.1  # the unexpected change that halves it again
AGREEMENT = 0.4  # the share of the cells that must fit, for a common step to be believed
NEIGHBOUR, PRIOR = 0.15, 0.05  # the weights of a neighbour and of the last frame, beside 1
DEAD_ZONE = 0.05  # a smaller change is left to the model's tolerance, which saves time
NOTABLE = 0.1


class LightCompensation(Stateful):
    """Measures the gain of each cell on every frame, and fills in where objects hide it."""

    saved_state = saves("previous_gains")

    def __init__(self, grid: Grid, buffers: Buffers, watched_share: float) -> None:
        self._grid, self._buffers, self._watched_share = grid, buffers, watched_share
        self.previous_gains = new_cells(grid, np.float32)
        self._measured = new_cells(grid, np.float32, 2, keep=False)
        self._steps = grid.table(np.int32, BINS, keep=False)
        self._rows = range(self.previous_gains.shape[1])  # of cells, with the border

    def restart(self) -> None:
        """Set the gains to 1 for the cameras that are starting again."""
        flags = self._buffers.camera_flags
        self._grid.run(reset_cells, flags, RESTART, self.previous_gains, rows=self._rows)

    def assume_unchanged(self) -> None:
        """Keep the `gains` as they were, without measuring."""
        self._grid.run(copy_cells, self.previous_gains, self._buffers.gains, rows=self._rows)

    def measure(self, frame: Buffer) -> None:
        """Write the `gains`, and the light's entries in `frame_stats`."""
        run, buffers, stats = self._grid.run, self._buffers, self._buffers.frame_stats
        images = frame, buffers.background, buffers.update_mask
        tables = self.previous_gains, self._measured
        run(measure_cells, *images, *tables, self._steps, rows=each_pair(self._grid))
        run(find_common_step, self._watched_share, self._steps, stats, rows=range(1))
        run(trust_cells, buffers.noise_scale, stats, *tables, rows=self._rows[:-2])
        run(smooth_cells, stats, *tables, buffers.gains, rows=self._rows)

    def learn(self) -> None:
        """Make this frame's gains the ones that the next frame's are expected to follow."""
        self._grid.run(copy_cells, self._buffers.gains, self.previous_gains, rows=self._rows)

    def relight_background(self, out: Buffer) -> None:
        """Write the background in the light of the last frame learnt."""
        self._grid.run(relight, self._buffers.background, self.previous_gains, out)


@kernel
def relight(background: View, gains: View, out: View) -> None:
    gain = interpolate(gains)
    for c in range(len(background)):
        out[c] = relit(background[c], c, gain)


@row_kernel
def measure_cells(
    frame: View, background: View, update_mask: View, previous: View, measured: View, steps: View
) -> None:
    """Fit a gain to each of the two cells of one pair, from two of their rows."""
    row, pair = pair_of(frame)
    left_cell = right_cell = (0, 0, 0, 0)
    for x in range(pair * PAIR, min((pair + 1) * PAIR, frame.width), frame.step):
        count = cross = old_square = new_square = i32(0)
        for y in range(row * CELL + ROW_STEP // 2, (row + 1) * CELL, ROW_STEP):
            dy = y - frame.y
            new, old = level(frame.near(dy, x)[0]), level(background.near(dy, x)[0])
            here = update_mask.near(dy, x)
            usable = (here[0] != HOLD) & (here.x < frame.width) & (maximum(new, old) < SATURATED)
            new, old = where(usable, new + DARK, 0), where(usable, old + DARK, 0)
            count += i32(usable)
            cross += i32(new * old)
            old_square += i32(old * old)
            new_square += i32(new * new)
        sums, in_left = (count, cross, old_square, new_square), (frame.near(0, x).x & CELL) == 0
        left_cell, right_cell = (
            add_sums(left_cell, sums, in_left),
            add_sums(right_cell, sums, ~in_left),
        )
    fit_gain(left_cell, (row + 1, 2 * pair + 1), previous, measured, steps)
    fit_gain(right_cell, (row + 1, 2 * pair + 2), previous, measured, steps)


@helper
def add_sums(totals: Sums, sums: Lanes, chosen: Lanes) -> Sums:
    return (
        totals[0] + lane_sum(where(chosen, sums[0], 0)),
        totals[1] + lane_sum(where(chosen, sums[1], 0)),
        totals[2] + lane_sum(where(chosen, sums[2], 0)),
        totals[3] + lane_sum(where(chosen, sums[3], 0)),
    )


@helper
def fit_gain(
    sums: Sums, cell: tuple[int, int], previous: View, measured: View, steps: View
) -> None:
    """Fit by least squares, and weigh the cell by its pixels and by how well they fit."""
    (pixels, cross, old_square, new_square), (row, column) = sums, cell
    gain, weight = 1.0, 0.0
    if pixels:
        gain = cross / old_square
        allowed = MISFIT * MISFIT * new_square + MISFIT_FLOOR * MISFIT_FLOOR * pixels
        misfit = (new_square - gain * cross) / allowed
        weight = pixels * (ROW_STEP / (CELL * CELL)) / (1 + misfit * misfit)
        step = gain / previous[row, column]
        steps.add(min(int(step * STEP_UNIT + 0.5), BINS - 1), int(weight * WEIGHT_UNIT))
    measured[row, column, GAIN], measured[row, column, WEIGHT] = gain, weight


@row_kernel
def find_common_step(watched: float, steps: View, stats: View) -> None:
    """Find the change since the last frame that most of the picture shares: the median."""
    total = 0
    for i in range(BINS):
        total += steps[i]
    below, median = 0, STEP_UNIT
    for i in range(BINS):
        if 2 * below < total:
            median = i
        below += steps[i]
        steps[i] = 0
    cells = watched * steps.width * steps.height / (CELL * CELL)
    stats[STEP] = max(median, 1) if total / WEIGHT_UNIT > AGREEMENT * cells else STEP_UNIT


@row_kernel
def trust_cells(scale: View, stats: View, previous: View, measured: View) -> None:
    """Light changes gradually or everywhere; doubt a cell that has jumped alone."""
    row = measured.y + 1
    for column in range(1, cells_across(measured) + 1):
        gain = measured[row, column, GAIN]
        expected = previous[row, column] * stats[STEP] / STEP_UNIT
        surprise = min(abs(gain / expected - 1), abs(gain - 1)) / (
            SURPRISE * max(scale[TOLERANCE_SCALE], 0.1)
        )
        measured[row, column, WEIGHT] /= 1 + (surprise * surprise) ** 2


@row_kernel
def smooth_cells(stats: View, previous: View, measured: View, gains: View) -> None:
    """Average each cell with its neighbours by weight; the border repeats the nearest cell."""
    rows, columns = (gains.height + CELL - 1) // CELL, (gains.width + CELL - 1) // CELL
    row, relit_cells = min(max(gains.y, 1), rows), 0
    for target in range(cells_across(gains) + 2):
        column = min(max(target, 1), columns)
        total, weights, before = 0.0, PRIOR, 0.0
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                weight = measured[row + dy, column + dx, WEIGHT] * (NEIGHBOUR if dy or dx else 1.0)
                total += weight * measured[row + dy, column + dx, GAIN]
                weights += weight
                before += previous[row + dy, column + dx]
        gain = (total + PRIOR * before / 9 * (stats[STEP] / STEP_UNIT)) / weights
        gains[gains.y, target] = 1.0 if abs(gain - 1) < DEAD_ZONE else min(max(gain, 0.05), 20.0)
        is_seen = weights > PRIOR  # far outside a region, gains are only guesses
        if abs(gain - 1) > NOTABLE and is_seen and (gains.y, target) == (row, column):
            relit_cells += 1
    stats.add(RELIT_CELLS, relit_cells)
