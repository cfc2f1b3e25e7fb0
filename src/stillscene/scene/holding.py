"""Keep objects out of the model, until they have rested for long enough."""

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, kernel
from stillscene.compute.lanes import Lanes, absdiff, any_lane, clip, f32, where
from stillscene.models._shared.staged import HOLD, LEARN, REPLACE, UNIT, Context
from stillscene.models.base import Stateful, saves
from stillscene.scene.buffers import Buffers
from stillscene.scene.ghosts import MOTION

_AGEING_PERIOD = 16  # frames between a pixel's updates
_TIME_LAPSE = 0.25  # seconds between frames; beyond it, a few dozen frames are a long time
_JUST_COVERED = 1e-6  # seconds
_FORGETTING = 4  # how much faster an uncovered pixel grows young
MARGIN = 2  # pixels
_ROWS_AHEAD = 4


class Holding(Stateful):
    """Counts how long each pixel has been covered, and turns verdicts into the update mask.

    Rows take turns to grow older, and the model absorbs an object over its next samples once the
    hold has ended. Both take dozens of frames, so in time-lapse every pixel ages on every frame,
    and what has rested for long enough replaces the background at once.
    """

    saved_state = saves("ages", "luma")

    def __init__(self, grid: Grid, buffers: Buffers, hold: float) -> None:
        self._grid, self._buffers, self._hold = grid, buffers, min(hold, 1e30)
        self.ages = grid.state(np.float32)
        self.luma = grid.state(buffers.background.dtype)  # of the last frame of time-lapse

    def write_update_mask(self, frame: Buffer, frames: int, seconds: float) -> None:
        """Decide what the model does with a frame that comes `seconds` after so many `frames`."""
        run, buffers, ageing = self._grid.run, self._buffers, (self._hold, self.ages)
        found = buffers.verdicts, buffers.shadows
        run(choose_updates, *found, *ageing, buffers.update_mask)
        if seconds > _TIME_LAPSE:
            run(age_at_once, frame, buffers.context, *found, seconds, *ageing, self.luma)
            return
        rows = range(frames % _AGEING_PERIOD, self._grid.height, _AGEING_PERIOD)
        elapsed = float(f"{seconds * _AGEING_PERIOD:.3g}")  # few values, so launches are reused
        run(grow_older, *found, elapsed, *ageing, rows=rows)


@helper
def asked_for(verdicts: View, shadows: View) -> Lanes:
    """Return the updates that are asked for near by: a margin for soft edges and the next move."""
    near = shadows[0] & HOLD  # shadows are held too: their label has this bit
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            near |= verdicts.near(dy * MARGIN, dx * MARGIN)[0]
    return near & (HOLD | REPLACE)


@kernel
def choose_updates(verdicts: View, shadows: View, hold: float, ages: View, updates: View) -> None:
    update = asked_for(verdicts, shadows)
    if any_lane(update != LEARN):
        ages.prefetch(_ROWS_AHEAD)
        is_ghost = (update == REPLACE) | (verdicts[0] == REPLACE)
        update = where(is_ghost, REPLACE, where(ages[0] < hold, update & HOLD, LEARN))
    updates[0] = update


@helper
def aged(age: Lanes, covered: Lanes, seconds: float, hold: float) -> Lanes:
    return clip(age + where(covered, f32(seconds), -_FORGETTING * seconds), 0, 2 * hold)


@kernel
def grow_older(verdicts: View, shadows: View, seconds: float, hold: float, ages: View) -> None:
    ages[0] = aged(ages[0], (asked_for(verdicts, shadows) & HOLD) != 0, seconds, hold)


@kernel
def age_at_once(
    frame: View,
    context: Context,
    verdicts: View,
    shadows: View,
    seconds: float,
    hold: float,
    ages: View,
    luma: View,
) -> None:
    """Count only time between two frames that show the same thing: others may merely pass."""
    covered = (asked_for(verdicts, shadows) & HOLD) != 0
    slack = MOTION * context.noise_scale[UNIT] + f32(luma[0]) / 8  # the light drifts meanwhile
    rests = covered & (ages[0] > 0) & (f32(absdiff(frame[0], luma[0])) <= slack)
    age = where(covered & ~rests, ages[0] + _JUST_COVERED, aged(ages[0], covered, seconds, hold))
    expired = rests & (age >= hold)
    context.update_mask[0] = where(expired, REPLACE, context.update_mask[0])
    ages[0], luma[0] = where(expired, 0, age), frame[0]
