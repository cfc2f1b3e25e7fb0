"""Changes of light, as a smooth field of gains between the model's background and the frame."""

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, row_kernel
from stillscene.compute.lanes import Lanes, i32, lane_sum, maximum, where
from stillscene.imaging.cells import (
    CELL,
    PAIR,
    ROW_STEP,
    cells_across,
    copy_cells,
    each_pair,
    new_cells,
    pair_of,
    reset_cells,
)
from stillscene.imaging.colour import level
from stillscene.models._shared.staged import FINENESS, HOLD, RESTART
from stillscene.models.base import Stateful
from stillscene.scene.news import RELIT_CELLS, STEP, STEP_UNIT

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


class Light(Stateful):
    """Measures the gain of each cell on every frame, and fills in where objects hide it."""

    def __init__(self, grid: Grid, news: Buffer) -> None:
        self._grid = grid
        self._rows = -(-grid.height // CELL)
        self.gains, self.previous = (
            new_cells(grid, np.float32, keep=False),
            new_cells(grid, np.float32),
        )
        self._measured = new_cells(grid, np.float32, 2, keep=False)
        self._steps = grid.table(np.int32, BINS, keep=False)
        self._news = news
        self.watched = 1.0  # the share of the frame that is looked at

    def restart(self, orders: Buffer) -> None:
        """Set the gains to 1 for the cameras that are starting again."""
        self._grid.run(reset_cells, orders, RESTART, self.previous, rows=range(self._rows + 2))

    def assume_unchanged(self) -> None:
        """Keep the gains as they were, without measuring."""
        self._grid.run(copy_cells, self.previous, self.gains, rows=range(self._rows + 2))

    def measure(self, frame: Buffer, still: Buffer, lessons: Buffer, units: Buffer) -> None:
        """Fill `gains`, and tell the news of the light."""
        run, rows, news = self._grid.run, self._rows, self._news
        tables = (self.previous, self._measured)
        run(
            measure_cells,
            frame,
            still,
            lessons,
            *tables,
            self._steps,
            rows=each_pair(self._grid),
        )
        run(find_common_step, self.watched, self._steps, news, rows=range(1))
        run(trust_cells, units, news, *tables, rows=range(rows))
        run(smooth_cells, news, *tables, self.gains, rows=range(rows + 2))

    def learn(self) -> None:
        """Make this frame's gains the ones that the next frame's are expected to follow."""
        self._grid.run(copy_cells, self.gains, self.previous, rows=range(self._rows + 2))


@row_kernel
def measure_cells(
    frame: View, still: View, lessons: View, previous: View, measured: View, steps: View
) -> None:
    """Fit a gain to each of the two cells of one pair, from two of their rows."""
    row, pair = pair_of(frame)
    left_cell = right_cell = (0, 0, 0, 0)
    for x in range(pair * PAIR, min((pair + 1) * PAIR, frame.width), frame.step):
        count = cross = old_square = new_square = i32(0)
        for y in range(row * CELL + ROW_STEP // 2, (row + 1) * CELL, ROW_STEP):
            dy = y - frame.y
            new, old = level(frame.near(dy, x)[0]), level(still.near(dy, x)[0])
            here = lessons.near(dy, x)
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
def find_common_step(watched: float, steps: View, news: View) -> None:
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
    news[STEP] = max(median, 1) if total / WEIGHT_UNIT > AGREEMENT * cells else STEP_UNIT


@row_kernel
def trust_cells(units: View, news: View, previous: View, measured: View) -> None:
    """Light changes gradually or everywhere; doubt a cell that has jumped alone."""
    row = measured.y + 1
    for column in range(1, cells_across(measured) + 1):
        gain = measured[row, column, GAIN]
        expected = previous[row, column] * news[STEP] / STEP_UNIT
        surprise = min(abs(gain / expected - 1), abs(gain - 1)) / (
            SURPRISE * max(units[FINENESS], 0.1)
        )
        measured[row, column, WEIGHT] /= 1 + (surprise * surprise) ** 2


@row_kernel
def smooth_cells(news: View, previous: View, measured: View, gains: View) -> None:
    """Average each cell with its neighbours by weight; the border repeats the nearest cell."""
    rows, columns = (gains.height + CELL - 1) // CELL, (gains.width + CELL - 1) // CELL
    row, relit = min(max(gains.y, 1), rows), 0
    for target in range(cells_across(gains) + 2):
        column = min(max(target, 1), columns)
        total, weights, before = 0.0, PRIOR, 0.0
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                weight = measured[row + dy, column + dx, WEIGHT] * (NEIGHBOUR if dy or dx else 1.0)
                total += weight * measured[row + dy, column + dx, GAIN]
                weights += weight
                before += previous[row + dy, column + dx]
        gain = (total + PRIOR * before / 9 * (news[STEP] / STEP_UNIT)) / weights
        gains[gains.y, target] = 1.0 if abs(gain - 1) < DEAD_ZONE else min(max(gain, 0.05), 20.0)
        is_seen = weights > PRIOR  # far outside a region, gains are only guesses
        relit += abs(gain - 1) > NOTABLE and target == column and is_seen
    news.add(RELIT_CELLS, relit * (row == gains.y))
