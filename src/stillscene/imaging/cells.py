"""Tables with an entry for each cell of the frame, and a border of one cell around them.

Kernels work on two cells side by side, a pair, which holds all the pixels in flight on any device.
"""

from numpy.typing import DTypeLike

from stillscene.compute import Buffer, Grid, View, helper, row_kernel
from stillscene.compute.lanes import Lanes, clip, f32, minimum

_CELL_BITS = 4
CELL = 1 << _CELL_BITS
"""The side of a cell, in pixels."""
PAIR = 2 * CELL
ROW_STEP = 8
"""A cell is measured on one row in this many."""


def new_cells(grid: Grid, dtype: DTypeLike, *fields: int, keep: bool = True) -> Buffer:
    """Declare a table of cells."""
    rows, pairs = -(-grid.height // CELL), -(-grid.width // PAIR)
    return grid.table(dtype, rows + 2, 2 * pairs + 2, *fields, keep=keep)


def each_pair(grid: Grid) -> range:
    """Return the `rows` that run a row kernel once for each pair: see `pair_of`."""
    return range(-(-grid.height // CELL) * -(-grid.width // PAIR))


@helper
def cells_across(view: View) -> int:
    """Return the cells in a row, without the border."""
    return (view.width + PAIR - 1) // PAIR * 2


@helper
def pair_of(view: View) -> tuple[int, int]:
    """Return the row of cells and the pair in it, in a kernel that is run for `each_pair`."""
    return divmod(view.y, cells_across(view) // 2)


@helper
def differs_from_one(cells: View) -> bool:
    """Tell whether `interpolate` may give other than 1 for the pixels in flight."""
    row, column = (cells.y + CELL // 2) // CELL, cells.left // PAIR * 2
    differs = False
    for k in range(4):
        differs |= (cells[row, column + k] != 1) | (cells[row + 1, column + k] != 1)
    return differs


@helper
def interpolate(cells: View) -> Lanes:
    """Return the value at each pixel, bilinear between the centres of cells."""
    row, column = (cells.y + CELL // 2) // CELL, cells.left // PAIR * 2
    down = (cells.y + CELL // 2) % CELL / CELL
    across = f32(cells.x + (CELL // 2 - column * CELL)) * (1 / CELL)
    value, before = f32(0), 0.0
    for k in range(4):
        node = cells[row, column + k] + down * (cells[row + 1, column + k] - cells[row, column + k])
        value += clip(across - (k - 1), 0, 1) * (node - before)
        before = node
    return value


@helper
def interpolate_reduced(cells: View, halvings: int) -> Lanes:
    """`interpolate`, in a kernel on a grid that has been halved so often."""
    offset = (CELL + (1 << halvings)) // 2  # from a pixel's corner to its centre, and the border
    row, down = divmod((cells.y << halvings) + offset, CELL)
    first = ((cells.left << halvings) + offset) >> _CELL_BITS
    last = (((min(cells.left + cells.step, cells.width) - 1) << halvings) + offset) >> _CELL_BITS
    differs = False
    for k in range(first, last + 2):
        differs |= (cells[row, k] != 1) | (cells[row + 1, k] != 1)
    if not differs:  # Reading a cell for each lane is slow.
        return f32(1)
    x = (minimum(cells.x, cells.width - 1) << halvings) + offset
    column, across = x >> _CELL_BITS, f32(x & (CELL - 1)) * (1 / CELL)
    left, right = cells[row, column], cells[row, column + 1]
    left += (cells[row + 1, column] - left) * (down / CELL)
    right += (cells[row + 1, column + 1] - right) * (down / CELL)
    return left + across * (right - left)


@row_kernel
def copy_cells(source: View, target: View) -> None:
    for column in range(cells_across(source) + 2):
        target[source.y, column] = source[source.y, column]


@row_kernel
def reset_cells(flags: View, flag: int, cells: View) -> None:
    """Set the cells to 1, for the cameras that have a flag set."""
    if flags[flag]:
        for column in range(cells_across(cells) + 2):
            cells[cells.y, column] = 1
