"""Camera shake: the whole-pixel shift that best lays the frame over the background."""

from typing import NamedTuple

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, kernel, row_kernel
from stillscene.compute.lanes import (
    Lanes,
    absdiff,
    add_saturated,
    any_lane,
    i32,
    lane_sum,
    maximum,
    minimum,
    subtract_saturated,
    u16,
    where,
)
from stillscene.imaging.colour import half_difference, level
from stillscene.models._shared.staged import HOLD, SHAKING, STEADY, UNIT, Scene
from stillscene.scene.news import HINTED, SAMPLED_ROWS, SHAKEN

_DOWN, _ACROSS, _COST, _IS_SETTLED, _LEAD_DOWN, _LEAD_ACROSS, _ENTRIES = range(7)
_PROBE, _NEAR, _COARSE, _FINE = range(4)
_MOST_DIFFERENCE = 20  # levels; objects must not outweigh the background
_STRETCH = 2048  # pixels whose differences fit in 16 bits
_BORDER = 20  # pixels
_RELUCTANCE = 0.1  # levels a pixel; in a featureless scene, chance alone gains less
_FAINT_HINT, _PLAIN_HINT = 0.98, 0.9  # shares of the cost of no shift
_PROOF, _SETTLED = 0.9, 0.5  # likewise
_FAR_PROOF = 0.8  # a share of the best near cost; bricks and fences fit again further away
JITTER_SLACK = 4  # levels


class Round(NamedTuple):
    """One step of a search, over a square of shifts."""

    role: int
    steps: int
    stride: int


_ROUNDS = (Round(_PROBE, 1, 1), Round(_NEAR, 3, 1), Round(_COARSE, 5, 3), Round(_FINE, 2, 1))


class Shake:
    """Compares a few rows of the frame with the background, at shifts of up to 17 pixels."""

    def __init__(self, grid: Grid, news: Buffer) -> None:
        self._grid, self._news = grid, news
        self.shift = grid.table(np.int32, _ENTRIES, keep=False)
        widest = 2 * _ROUNDS[_COARSE].steps + 1
        self._costs = grid.table(np.int32, widest**2, keep=False)
        self._parts = grid.scratch(np.uint16, widest)

    def measure(self, frame: Buffer, still: Buffer, scene: Scene, searching: bool) -> None:
        """Look for movement, and tell the news.

        Cameras ordered to `STEADY` are searched for their `shift`. The others are only probed for
        a hint that one pixel's shift would fit better, and get a shift of zero.
        """
        run, tables = self._grid.run, (scene.orders, self.shift, self._costs)
        for turn in _ROUNDS if searching else _ROUNDS[:1]:
            rows = range((2 * turn.steps + 1) * SAMPLED_ROWS)
            run(try_shifts, (frame, still, scene.lessons), turn, *tables, self._parts, rows=rows)
            run(choose_shift, turn, *tables, self._news, rows=range(1))


@helper
def slope(image: View, dy: int, dx: int) -> Lanes:
    """Return the change of luma along a diagonal, which light disturbs less than luma itself."""
    return half_difference(image.near(dy + 2, dx + 2)[0], image.near(dy - 2, dx - 2)[0])


@helper
def is_wanted(turn: Round, orders: View, shift: View) -> bool:
    if turn.role == _PROBE:
        return not orders[STEADY]
    return bool(orders[STEADY] and (turn.role == _NEAR or not shift[_IS_SETTLED]))


@row_kernel
def try_shifts(
    images: tuple[View, View, View],
    turn: Round,
    orders: View,
    shift: View,
    costs: View,
    parts: View,
) -> None:
    """Add one sampled row's differences to the costs of one row of candidate shifts."""
    if not is_wanted(turn, orders, shift):
        return
    (frame, still, lessons), side = images, 2 * turn.steps + 1
    row, sampled = divmod(frame.y, SAMPLED_ROWS)
    # Past the frame's edge there is no noise, which would make any large shift look good.
    top, left = min(_BORDER, frame.height // 6), min(_BORDER, frame.width // 6)
    dy = top + (2 * sampled + 1) * (frame.height - 2 * top) // (2 * SAMPLED_ROWS) - frame.y
    down = (row - turn.steps) * turn.stride + (turn.role == _FINE) * shift[_LEAD_DOWN]
    leftmost = (turn.role == _FINE) * shift[_LEAD_ACROSS] - turn.steps * turn.stride
    for start in range(0, frame.width, _STRETCH):
        for column in range(side):
            parts[column] = 0
        for x in range(start, min(start + _STRETCH, frame.width), frame.step):
            # The frame's samples stay put, or the best shift would be one that hides an object.
            new, here = slope(frame, dy, x), lessons.near(dy, x)
            usable = (here.x >= left) & (here.x < frame.width - left) & (here[0] != HOLD)
            most = where(usable, u16(_MOST_DIFFERENCE), 0)
            for column in range(side):
                old = slope(still, dy - down, x - leftmost - column * turn.stride)
                parts[column] += minimum(level(absdiff(new, old)), most)
        for column in range(side):
            costs.add(row * side + column, lane_sum(i32(parts[column])))


@row_kernel
def choose_shift(turn: Round, orders: View, shift: View, costs: View, news: View) -> None:
    if not is_wanted(turn, orders, shift):
        return
    side = 2 * turn.steps + 1
    best = centre = side * side // 2
    for candidate in range(side * side):
        best = candidate if costs[candidate] < costs[best] else best
    down, across = (
        (best // side - turn.steps) * turn.stride,
        (best % side - turn.steps) * turn.stride,
    )
    cost, unshifted = costs[best] + _RELUCTANCE * SAMPLED_ROWS * costs.width, costs[centre]
    if turn.role == _PROBE:
        shift[_DOWN] = shift[_ACROSS] = 0
        news[HINTED] = int(cost < _FAINT_HINT * unshifted) + int(cost < _PLAIN_HINT * unshifted)
    elif turn.role == _NEAR:
        moved = cost < (1.0 if orders[SHAKING] else _PROOF) * unshifted
        shift[_DOWN], shift[_ACROSS], news[SHAKEN] = down * moved, across * moved, moved
        shift[_COST], shift[_IS_SETTLED] = costs[best], cost < _SETTLED * unshifted
    elif turn.role == _COARSE:
        shift[_LEAD_DOWN], shift[_LEAD_ACROSS] = down, across
    elif cost < _FAR_PROOF * shift[_COST]:
        shift[_DOWN], shift[_ACROSS] = shift[_LEAD_DOWN] + down, shift[_LEAD_ACROSS] + across
        news[SHAKEN] = True
    for candidate in range(side * side):
        costs[candidate] = 0


@helper
def is_in_view(image: View, down: int, across: int) -> Lanes:
    x, y = image.x + across, image.y + down
    return (x >= 0) & (x < image.width) & (0 <= y < image.height)


@kernel
def steady_frame(frame: View, still: View, shift: View, steadied: View) -> None:
    """Move the frame onto the background. What the camera has lost sight of is background."""
    down, across = shift[_DOWN], shift[_ACROSS]
    in_view = is_in_view(frame, down, across)
    for c in range(len(frame)):
        steadied[c] = where(in_view, frame.near(down, across)[c], still[c])


@kernel
def excuse_jitter(frame: View, still: View, scene: Scene, news: View, score: View) -> None:
    """Steadying leaves up to a pixel of error, so accept any blend of the nearest background."""
    excused = score[0] > 0
    if not ((scene.orders[SHAKING] or news[SHAKEN]) and any_lane(excused)):
        return
    slack = int(JITTER_SLACK * scene.units[UNIT])
    for c in range(len(frame)):
        low = high = still[c]
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                low, high = (
                    minimum(low, still.near(dy, dx)[c]),
                    maximum(high, still.near(dy, dx)[c]),
                )
        excused &= (frame[c] >= subtract_saturated(low, slack)) & (
            frame[c] <= add_saturated(high, slack)
        )
    score[0] = where(excused, 0, score[0])


@kernel
def shift_back(steadied: View, shift: View, image: View) -> None:
    down, across = -shift[_DOWN], -shift[_ACROSS]
    image[0] = where(is_in_view(image, down, across), steadied.near(down, across)[0], 0)
