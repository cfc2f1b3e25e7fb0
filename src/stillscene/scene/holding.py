"""Keep objects out of the model, until they have rested for long enough."""

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, kernel
from stillscene.compute.lanes import Lanes, any_lane, clip, f32, where
from stillscene.models._shared.staged import HOLD, LEARN, REPLACE
from stillscene.models.base import Stateful

_AGEING_PERIOD = 16  # frames between a pixel's updates
_FORGETTING = 4  # how much faster an uncovered pixel grows young
MARGIN = 2  # pixels
_ROWS_AHEAD = 4


class Holding(Stateful):
    """Counts how long each pixel has been covered, and turns claims into lessons."""

    def __init__(self, grid: Grid, hold: float) -> None:
        self._grid, self._hold = grid, min(hold, 1e30)
        self.ages = grid.state(np.float32)

    def teach(
        self, frames: int, seconds: float, claims: Buffer, shadows: Buffer, lessons: Buffer
    ) -> None:
        """Write this frame's lessons."""
        self._grid.run(write_lessons, claims, shadows, self.ages, self._hold, lessons)
        rows = range(frames % _AGEING_PERIOD, self._grid.height, _AGEING_PERIOD)
        elapsed = float(f"{seconds * _AGEING_PERIOD:.3g}")  # few values, so launches are reused
        self._grid.run(grow_older, claims, shadows, elapsed, self._hold, self.ages, rows=rows)


@helper
def claimed(claims: View, shadows: View) -> Lanes:
    """Return the claims on a pixel, with a margin for soft edges and for the next frame's move."""
    near = shadows[0] & HOLD  # shadows are held too: their label has this bit
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            near |= claims.near(dy * MARGIN, dx * MARGIN)[0]
    return near & (HOLD | REPLACE)


@kernel
def write_lessons(claims: View, shadows: View, ages: View, hold: float, lessons: View) -> None:
    lesson = claimed(claims, shadows)
    if any_lane(lesson != LEARN):
        ages.expect(_ROWS_AHEAD)
        is_ghost = (lesson == REPLACE) | (claims[0] == REPLACE)
        lesson = where(is_ghost, REPLACE, where(ages[0] < hold, lesson & HOLD, LEARN))
    lessons[0] = lesson


@kernel
def grow_older(claims: View, shadows: View, seconds: float, hold: float, ages: View) -> None:
    covered = (claimed(claims, shadows) & HOLD) != 0
    ages[0] = clip(ages[0] + where(covered, f32(seconds), -_FORGETTING * seconds), 0, 2 * hold)
