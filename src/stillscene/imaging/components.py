"""Connected components of a mask, found on its runs, on any device.

Each row is cut into runs that alternate between background and foreground, starting with a run
of background that may be empty. Runs that touch are joined in a union-find forest whose root is
the first run of a component in raster order, so the result does not depend on timing. Foreground
is 8-connected, and background 4-connected. Background that reaches the frame's edge has the
root `OUTSIDE`; any other background is a hole.

A kernel walks the foreground of its row like this::

    for run in foreground_runs(runs):
        start, stop = extent(runs, run)
        area = runs.table[runs.table[run, ROOT], AREA]
"""

from typing import Any, NamedTuple

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, row_kernel
from stillscene.compute.lanes import any_lane, leading_lanes, u8, where
from stillscene.imaging.labels import BACKGROUND, FOREGROUND

START, ROOT, AREA, TALLIES = range(4)
"""Columns of the table. `AREA` holds at roots; columns from `TALLIES` on start at zero."""

OUTSIDE = 0


class Runs(NamedTuple):
    """The runs of one mask: buffers on the host, views in a kernel."""

    table: Any
    counts: Any
    columns: int


def new_runs(grid: Grid, tallies: int = 0) -> Runs:
    """Declare room for the runs of any mask, with `tallies` more columns for the caller's use."""
    columns = TALLIES + tallies
    table = grid.table(np.int32, grid.height * (grid.width + 2), columns, keep=False)
    return Runs(table, grid.table(np.int32, grid.height, keep=False), columns)


def label(grid: Grid, mask: Any, runs: Runs) -> None:
    """Find the components of the pixels that are `FOREGROUND` in `mask`, and their areas."""
    grid.run(find_runs, mask, runs)
    grid.run(join_runs, runs)
    grid.run(sum_areas, runs)


def remove_small(grid: Grid, mask: Buffer, runs: Runs, min_area: int) -> None:
    """Clear the blobs of fewer than `min_area` pixels."""
    label(grid, mask, runs)
    grid.run(clear_small_blobs, runs, min_area, mask)


@helper
def row_runs(runs: Runs, y: int) -> tuple[int, int]:
    """Return the table index of a row's first run, and one past its last."""
    first = y * (runs.table.width + 2)
    return first, first + runs.counts[y]


@helper
def foreground_runs(runs: Runs) -> range:
    """Return the table indices of the foreground runs in the kernel's row."""
    first, end = row_runs(runs, runs.table.y)
    return range(first + 1, end, 2)


@helper
def extent(runs: Runs, run: int) -> tuple[int, int]:
    """Return a run's first column, and one past its last."""
    return runs.table[run, START], runs.table[run + 1, START]


@helper
def paint(image: View, start: int, stop: int, value: int) -> None:
    """Set the columns from `start` up to `stop` in the kernel's row of a uint8 image."""
    for x in range(start, stop, image.step):
        here = image.near(0, x)
        here[0] = where(here.x < stop, u8(value), here[0])


@row_kernel
def find_runs(mask: View, runs: Runs) -> None:
    first = run = mask.y * (mask.width + 2)
    on_edge = mask.y == 0 or mask.y == mask.height - 1
    x = 0
    while x < mask.width:
        start, is_foreground = x, (run - first) % 2 == 1
        while x < mask.width:
            differs = (mask.near(0, x)[0] == FOREGROUND) != is_foreground
            if any_lane(differs):
                x += leading_lanes(~differs)
                break
            x += mask.step
        is_outside = not is_foreground and (on_edge or start == 0 or x >= mask.width)
        runs.table[run, START] = start
        runs.table[run, ROOT] = OUTSIDE if is_outside else run
        for column in range(AREA, runs.columns):
            runs.table[run, column] = 0
        run += 1
    runs.table[run, START] = mask.width
    runs.counts[mask.y] = run - first


@helper
def find_root(table: View, run: int) -> int:
    while table[run, ROOT] != run:
        run = table[run, ROOT]
    return run


@helper
def unite(table: View, a: int, b: int) -> None:
    """Join two trees, while other threads may be doing the same."""
    a, b = find_root(table, a), find_root(table, b)
    while a != b:
        earlier, later = min(a, b), max(a, b)
        previous = table.atomic_min((later, ROOT), earlier)
        if previous == later:
            break
        a, b = find_root(table, previous), earlier


@row_kernel
def join_runs(runs: Runs) -> None:
    y = runs.table.y
    if y == 0:
        return
    first, end = row_runs(runs, y)
    first_above, end_above = row_runs(runs, y - 1)
    for parity in range(2):  # foreground also touches diagonally, so it reaches one further
        run, above = first + parity, first_above + parity
        while run < end and above < end_above:
            (start, stop), (start_above, stop_above) = extent(runs, run), extent(runs, above)
            if max(start, start_above) < min(stop, stop_above) + parity:
                unite(runs.table, run, above)
            if stop < stop_above:
                run += 2
            else:
                above += 2


@row_kernel
def sum_areas(runs: Runs) -> None:
    first, end = row_runs(runs, runs.table.y)
    for run in range(first, end):
        root = find_root(runs.table, run)
        if root != run:
            runs.table[run, ROOT] = root
        if root != OUTSIDE:
            start, stop = extent(runs, run)
            runs.table.add((root, AREA), stop - start)


@row_kernel
def clear_small_blobs(runs: Runs, min_area: int, mask: View) -> None:
    for run in foreground_runs(runs):
        if runs.table[runs.table[run, ROOT], AREA] < min_area:
            start, stop = extent(runs, run)
            paint(mask, start, stop, BACKGROUND)
