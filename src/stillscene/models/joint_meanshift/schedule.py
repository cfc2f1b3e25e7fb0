"""When each row takes a sample.

A sweep gives every pixel one sample: on each of its `PERIOD` frames, the rows of one `PHASE`. So
no frame costs much more than another. Each camera has its own schedule, in a table.
"""

from stillscene.compute import View, helper, row_kernel
from stillscene.models._shared.staged import HURRY, RESTART

SWEEPS, PHASE, PERIOD, FIRST_ROW = range(4)
"""Entries of the table. From `FIRST_ROW` on, each tells whether a row is due."""

LEAST_PERIOD = 16  # frames, so that a slow camera costs no more for each frame
HURRY_FACTOR = 4
EAGER_SWEEPS = 8  # at first the period is 1, and it doubles after this many sweeps
PRIMED_SWEEPS, PAUSE = 4, 32  # after priming with so many sweeps, one takes so many frames


@helper
def is_due(schedule: View) -> bool:
    return bool(schedule[FIRST_ROW + schedule.y])


@helper
def mark_rows(schedule: View, due: bool) -> None:
    for y in range(schedule[PHASE], schedule.height, schedule[PERIOD]):
        schedule[FIRST_ROW + y] = due


@row_kernel
def restart_schedule(flags: View, schedule: View) -> None:
    if flags[RESTART]:
        schedule[SWEEPS], schedule[PHASE], schedule[PERIOD] = 0, 0, 1
        mark_rows(schedule, True)


@row_kernel
def pause_schedule(schedule: View) -> None:
    """Put eagerness off: priming has just sampled the frames that come first."""
    if schedule[SWEEPS] >= PRIMED_SWEEPS:
        mark_rows(schedule, False)
        schedule[PHASE], schedule[PERIOD] = 0, PAUSE
        mark_rows(schedule, True)


@row_kernel
def advance_schedule(flags: View, period: int, schedule: View) -> None:
    """Sample eagerly at first and while the light changes, and otherwise once in `period`."""
    mark_rows(schedule, False)
    schedule[PHASE] += 1
    if schedule[PHASE] == schedule[PERIOD]:
        sweeps = schedule[SWEEPS] + 1
        if flags[HURRY]:
            period //= HURRY_FACTOR
        eager = 1 << min(sweeps // EAGER_SWEEPS, 30)
        schedule[SWEEPS], schedule[PHASE], schedule[PERIOD] = sweeps, 0, min(period, eager)
    mark_rows(schedule, True)
