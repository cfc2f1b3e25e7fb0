"""Keep objects out of the model, until they have rested for long enough."""

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, kernel, row_kernel
from stillscene.compute.lanes import Lanes, absdiff, any_lane, clip, count_lanes, f32, where
from stillscene.imaging.components import (
    AREA,
    ROOT,
    TALLIES,
    Runs,
    extent,
    foreground_runs,
    label,
    paint,
)
from stillscene.models._shared.staged import HOLD, LEARN, REPLACE, UNIT
from stillscene.models.base import Stateful, copy_fields, saves
from stillscene.scene.buffers import Buffers

_AGEING_PERIOD = 16  # frames between a pixel's updates
_TIME_LAPSE = 0.25  # seconds between frames; beyond it, a few dozen frames are a long time
_CHANGED_SIDE = 0.25  # changed pixels in a blob at rest, for each pixel of its side
_FORGETTING = 4  # how much faster an uncovered pixel grows young
MOTION = 12  # levels of change that end a pixel's rest
MARGIN = 2  # pixels
_ROWS_AHEAD = 4


class Holding(Stateful):
    """Counts how long each pixel has been covered, and turns verdicts into the update mask.

    Rows take turns to grow older, and the model absorbs an object over its next samples once the
    hold has ended. Both take dozens of frames, so in time-lapse every pixel ages on every frame,
    and a blob that has rested for long enough replaces the background at once.
    """

    saved_state = saves("ages", "luma")

    def __init__(self, grid: Grid, buffers: Buffers, hold: float) -> None:
        self._grid, self._buffers, self._hold = grid, buffers, min(hold, 1e30)
        self.ages = grid.state(np.float32)
        self.luma = grid.image(buffers.background.dtype)  # of the last frame of time-lapse

    def write_update_mask(self, frame: Buffer, frames: int, seconds: float) -> None:
        """Decide what the model does with a frame that comes `seconds` after so many `frames`."""
        run, buffers, ageing = self._grid.run, self._buffers, (self._hold, self.ages)
        found = buffers.verdicts, buffers.shadows
        run(choose_updates, *found, *ageing, buffers.update_mask)
        if seconds > _TIME_LAPSE:
            label(self._grid, buffers.candidates, buffers.runs)
            run(count_changes, frame, self.luma, buffers.noise_scale, buffers.runs)
            run(paint_resting_blobs, buffers.runs, buffers.resting_blobs)
            run(age_at_once, *found, buffers.resting_blobs, seconds, *ageing, buffers.update_mask)
            run(copy_fields, frame, self.luma)
            return
        rows = range(frames % _AGEING_PERIOD, self._grid.height, _AGEING_PERIOD)
        elapsed = float(f"{seconds * _AGEING_PERIOD:.3g}")  # few values, so launches are reused
        run(grow_older, *found, elapsed, *ageing, rows=rows)


@helper
def near_by(image: View) -> Lanes:
    """Return the bits that are set within a margin for soft edges, and for the next move."""
    bits = image[0]
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            bits |= image.near(dy * MARGIN, dx * MARGIN)[0]
    return bits


@helper
def asked_for(verdicts: View, shadows: View) -> Lanes:
    """Return the updates that a pixel is asked for. A shadow's label has the bit of `HOLD`."""
    return (near_by(verdicts) | (shadows[0] & HOLD)) & (HOLD | REPLACE)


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


@row_kernel
def count_changes(frame: View, luma: View, scale: View, runs: Runs) -> None:
    for run in foreground_runs(runs):
        start, stop = extent(runs, run)
        for x in range(start, stop, frame.step):
            new, old = frame.near(0, x), luma.near(0, x)[0]
            slack = MOTION * scale[UNIT] + f32(old) / 8  # the light drifts between frames
            changed = (new.x < stop) & (f32(absdiff(new[0], old)) > slack)
            runs.table.add((runs.table[run, ROOT], TALLIES), count_lanes(changed))


@row_kernel
def paint_resting_blobs(runs: Runs, resting: View) -> None:
    """A plain object that moves by a pixel changes along one side: that must count as motion."""
    paint(resting, 0, resting.width, 0)
    for run in foreground_runs(runs):
        blob = runs.table[run, ROOT]
        if runs.table[blob, TALLIES] < _CHANGED_SIDE * runs.table[blob, AREA] ** 0.5:
            start, stop = extent(runs, run)
            paint(resting, start, stop, HOLD)


@kernel
def age_at_once(
    verdicts: View,
    shadows: View,
    resting: View,
    seconds: float,
    hold: float,
    ages: View,
    updates: View,
) -> None:
    """Under what moves or has just come, a pixel ages slowly: it takes many frames to be learnt."""
    covered = (asked_for(verdicts, shadows) & HOLD) != 0
    rests = covered & (ages[0] > 0) & (near_by(resting) != 0)
    slowly = aged(ages[0], covered, min(seconds, hold / _AGEING_PERIOD), hold)
    age = where(covered & ~rests, slowly, aged(ages[0], covered, seconds, hold))
    expired = rests & (age > hold)
    ages[0], updates[0] = where(expired, 0, age), where(expired, REPLACE, updates[0])
