"""The tracker's step from one frame to the next: pair known objects with blobs, and carry them on.

Each object is a column of a table, whose rows are named below.
"""

import math

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import helper, host_loop

# An identity is given up when it has been unseen for this long; but on a slow camera not before
# the fewest frames, and on a fast one after the most.
PATIENCE_SECONDS, FEWEST_MISSED, MOST_MISSED = 1.0, 3, 60
# Over a pause in the footage, an object that would have gone this many times its reach is gone.
MOST_REACHES = 10.0
# An object is at rest while it stays within a share of its size, or a few pixels.
RESTING_SHARE, RESTING_PIXELS = 0.1, 2.0
# An object is looked for within its own size, plus this, of where it was expected.
REACH_PIXELS = 16.0

ID, SIZE, AREA, SEEN, MISSED, RESTING_SINCE = range(6)
X, Y, SPEED_X, SPEED_Y, RESTING_X, RESTING_Y, ROWS = range(6, 13)

Table = NDArray[np.float64]


def follow(known: Table, found: Table, time: float) -> Table:
    """Return a frame's blobs as objects, and after them the known objects that are still awaited.

    Of `found`, only the positions, sizes and areas are read. A newcomer gets the ID 0.
    """
    # Sorting avoids the full table of distances, which thousands of particles would make huge.
    from_left = found[X].argsort(kind="stable")
    pairs = _candidates(known, found, from_left, time)
    likeliest_first = pairs[pairs[:, 2].argsort(kind="stable")]
    return _carry_on(known, found, likeliest_first, time).copy()


@helper
def _is_awaited(known: Table, old: int, time: float) -> bool:
    elapsed = abs(time - known[SEEN, old])
    if elapsed <= PATIENCE_SECONDS:
        return bool(known[MISSED, old] < MOST_MISSED)
    travel = math.hypot(known[SPEED_X, old], known[SPEED_Y, old]) * elapsed
    is_near = travel <= MOST_REACHES * (known[SIZE, old] + REACH_PIXELS)
    return bool(is_near and known[MISSED, old] < FEWEST_MISSED)


@helper
def _count_left_of(x: float, found: Table, from_left: NDArray[np.intp]) -> int:
    low, high = 0, len(from_left)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if found[X, from_left[middle]] < x else (low, middle)
    return low


@host_loop
def _candidates(known: Table, found: Table, from_left: NDArray[np.intp], time: float) -> Table:
    """Return a row (known object, blob, cost) for each blob that may continue an object."""
    pairs = []
    for old in range(known.shape[1]):
        if not _is_awaited(known, old, time):
            continue
        elapsed = time - known[SEEN, old]
        across, down = known[SPEED_X, old] * elapsed, known[SPEED_Y, old] * elapsed
        x, y, near = known[X, old] + across, known[Y, old] + down, known[SIZE, old] + REACH_PIXELS
        # The step is part of the reach, so that an object which stops dead is still found.
        reach = near + math.hypot(across, down)
        for place in range(_count_left_of(x - reach, found, from_left), len(from_left)):
            new = from_left[place]
            if found[X, new] > x + reach:
                break
            distance = math.sqrt((found[X, new] - x) ** 2 + (found[Y, new] - y) ** 2)
            if distance <= reach:
                # Area weighs in so that a body keeps its identity when a fragment lies nearer.
                unlikeness = 0.5 * abs(math.log(found[AREA, new] / known[AREA, old]))
                staleness = 0.25 if known[MISSED, old] else 0.0
                pairs.append((old, new, distance / near + unlikeness + staleness))
    rows = np.empty((len(pairs), 3))
    for row, pair in enumerate(pairs):
        rows[row, 0], rows[row, 1], rows[row, 2] = pair
    return rows


@helper
def _continue(known: Table, old: int, now: Table, new: int, time: float) -> None:
    """Give a blob the identity, smoothed velocity and resting place that an object implies."""
    now[ID, new], elapsed = known[ID, old], time - known[SEEN, old]
    for position, speed in ((X, SPEED_X), (Y, SPEED_Y)):
        measured = (now[position, new] - known[position, old]) / elapsed if elapsed > 0 else 0.0
        now[speed, new] = (known[speed, old] + measured) / 2
    strayed = math.hypot(now[X, new] - known[RESTING_X, old], now[Y, new] - known[RESTING_Y, old])
    if strayed <= max(RESTING_SHARE * now[SIZE, new], RESTING_PIXELS):
        for row in (RESTING_X, RESTING_Y, RESTING_SINCE):
            now[row, new] = known[row, old]


@host_loop
def _carry_on(known: Table, found: Table, pairs: Table, time: float) -> Table:
    """Go through the pairs in order, and take each whose two members are still free."""
    count = found.shape[1]
    now, is_paired = np.zeros((ROWS, count + known.shape[1])), np.zeros(known.shape[1], np.bool_)
    for new in range(count):
        for row in (SIZE, AREA, X, Y):
            now[row, new] = found[row, new]
        now[RESTING_X, new], now[RESTING_Y, new] = found[X, new], found[Y, new]
        now[SEEN, new] = now[RESTING_SINCE, new] = time
    for pair in range(len(pairs)):
        old, new = int(pairs[pair, 0]), int(pairs[pair, 1])
        if not (is_paired[old] or now[ID, new]):
            is_paired[old] = True
            _continue(known, old, now, new, time)
    for old in range(known.shape[1]):
        if not is_paired[old] and _is_awaited(known, old, time):
            for row in range(ROWS):
                now[row, count] = known[row, old]
            now[MISSED, count] += 1
            count += 1
    return now[:, :count]
