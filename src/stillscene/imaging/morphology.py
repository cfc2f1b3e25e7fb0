"""Binary opening and closing of a mask, and removal of small blobs, for any method."""

from dataclasses import dataclass

import numpy as np

from stillscene.compute import Buffer, Grid, View, kernel
from stillscene.compute.lanes import maximum, minimum, u8, where
from stillscene.imaging.components import new_runs, remove_small
from stillscene.imaging.labels import BACKGROUND, FOREGROUND
from stillscene.parameters import Parameters, parameter


@dataclass(frozen=True, kw_only=True)
class MorphologySettings(Parameters):
    """Mask clean-up."""

    opening: int | None = parameter(
        None,
        "Remove foreground that a square of this side does not fit in. Default: the method's own.",
        unit="pixels",
        low=0,
        high=63,
    )
    closing: int | None = parameter(
        None,
        "Fill gaps that a square of this side does not fit in. Default: the method's own.",
        unit="pixels",
        low=0,
        high=63,
    )
    min_area: int | None = parameter(
        None, "Drop smaller blobs. Default: the method's own.", unit="square pixels", low=0
    )


class Morphology:
    """Opens, then closes, then drops small blobs. Shadow labels stay where nothing is added."""

    def __init__(self, grid: Grid, opening: int, closing: int, min_area: int) -> None:
        self._grid, self._min_area = grid, min_area
        self._steps = [
            (side, grow) for side, grow in ((opening, False), (closing, True)) if side > 1
        ]
        self._work = [grid.image(np.uint8, keep=False) for _ in range(2)] if self._steps else []
        self._runs = new_runs(grid) if min_area > 1 else None

    def apply(self, mask: Buffer) -> None:
        """Clean the mask in place."""
        for side, grow in self._steps:
            across, whole = self._work
            before, after = side // 2, (side - 1) // 2
            self._grid.run(sweep_row, mask, before, after, grow, across)
            self._grid.run(sweep_column, across, before, after, grow, whole)
            self._grid.run(sweep_row, whole, after, before, not grow, across)
            self._grid.run(sweep_column, across, after, before, not grow, whole)
            self._grid.run(adopt_foreground, whole, mask)
        if self._runs is not None:
            remove_small(self._grid, mask, self._runs, self._min_area)


@kernel
def sweep_row(image: View, before: int, after: int, grow: bool, out: View) -> None:
    """Take the largest (to grow) or smallest value of a stretch of the row."""
    value = image[0]
    for dx in range(-before, after + 1):
        other = image.near(0, dx)[0]
        value = maximum(value, other) if grow else minimum(value, other)
    out[0] = value


@kernel
def sweep_column(image: View, before: int, after: int, grow: bool, out: View) -> None:
    """Take the largest (to grow) or smallest value of a stretch of the column."""
    value = image[0]
    for dy in range(-before, after + 1):
        other = image.near(dy, 0)[0]
        value = maximum(value, other) if grow else minimum(value, other)
    out[0] = value


@kernel
def adopt_foreground(shaped: View, mask: View) -> None:
    rest = where(mask[0] == FOREGROUND, u8(BACKGROUND), mask[0])
    mask[0] = where(shaped[0] == FOREGROUND, FOREGROUND, rest)
