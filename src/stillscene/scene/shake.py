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
from stillscene.models._shared.staged import ALIGN, HOLD, SHAKING, UNIT, Context
from stillscene.scene.buffers import Buffers
from stillscene.scene.frame_stats import HINTED, SAMPLED_ROWS, SHAKEN

_DOWN, _ACROSS, _COST, _IS_SETTLED, _LEAD_DOWN, _LEAD_ACROSS, _ENTRIES = range(7)
_PROBE, _NEAR, _COARSE, _FINE = range(4)
_MOST_DIFFERENCE = 20  # levels; objects must not outweigh the background
_STRETCH = 2048  # pixels whose differences fit in 16 bits
_BORDER = 20  # pixels
_RELUCTANCE = 0.25  # levels a pixel; in a featureless scene, chance alone gains less
_FAINT_HINT, _PLAIN_HINT = 0.98, 0.9  # shares of the cost of no shift
_PROOF, _SETTLED = 0.9, 0.5  # likewise
_FAR_PROOF = 0.8  # a share of the best near cost; bricks and fences fit again further away
JITTER_SLACK = 4  # levels


class Round(NamedTuple):
    """One step of a search, over a square of shifts."""

    role: int
    steps: int
    stride: int


_ROUNDS = (Round(_PROBE, 1, 1), Round(_NEAR, 3, 1), Round(_COARSE, 5, 4), Round(_FINE, 2, 1))


class Stabiliser:
    """Compares a few rows of the frame with the background, at shifts of up to 22 pixels."""

    def __init__(self, grid: Grid, buffers: Buffers) -> None:
        self._grid, self._buffers = grid, buffers
        self.shift = grid.table(np.int32, _ENTRIES, keep=False)
        widest = 2 * _ROUNDS[_COARSE].steps + 1
        self._costs = grid.table(np.int32, widest**2, keep=False)
        self._parts = grid.scratch(np.uint16, widest)

    def measure(self, frame: Buffer, searching: bool) -> None:
        """Look for movement, and write its entries in `frame_stats`.

        Cameras flagged `ALIGN` are searched for their `shift`. The others are only probed for a
        hint that one pixel's shift would fit better, and get a shift of zero.
        """
        run, buffers = self._grid.run, self._buffers
        images = frame, buffers.background, buffers.update_mask
        tables = buffers.camera_flags, self.shift, self._costs
        for turn in _ROUNDS if searching else _ROUNDS[:1]:
            rows = range((2 * turn.steps + 1) * SAMPLED_ROWS)
            run(try_shifts, images, turn, *tables, self._parts, rows=rows)
            run(choose_shift, turn, *tables, buffers.frame_stats, rows=range(1))

    def align(self, frame: Buffer) -> Buffer:
        """Return the frame, shifted onto the background."""
        buffers = self._buffers
        self._grid.run(align_frame, frame, buffers.background, self.shift, buffers.aligned)
        return buffers.aligned

    def excuse_jitter(self, aligned: Buffer, score: Buffer) -> Buffer:
        """Return the score, less what the error of a shift by whole pixels explains."""
        buffers = self._buffers
        seen = aligned, buffers.background, buffers.context, buffers.frame_stats
        self._grid.run(excuse_blends, *seen, score, buffers.jitter_free_score)
        return buffers.jitter_free_score

    def undo(self, mask: Buffer, score: Buffer) -> tuple[Buffer, Buffer]:
        """Return the mask and the score, shifted back onto the frame."""
        self._grid.run(shift_back, mask, self.shift, self._buffers.frame_mask)
        self._grid.run(shift_back, score, self.shift, self._buffers.frame_score)
        return self._buffers.frame_mask, self._buffers.frame_score


@helper
def slope(image: View, dy: int, dx: int) -> Lanes:
    """Return the change of luma along a diagonal, which light disturbs less than luma itself."""
    return half_difference(image.near(dy + 2, dx + 2)[0], image.near(dy - 2, dx - 2)[0])


@helper
def is_wanted(turn: Round, flags: View, shift: View) -> bool:
    if turn.role == _PROBE:
        return not flags[ALIGN]
    return bool(flags[ALIGN] and (turn.role == _NEAR or not shift[_IS_SETTLED]))


@row_kernel
def try_shifts(
    images: tuple[View, View, View],
    turn: Round,
    flags: View,
    shift: View,
    costs: View,
    parts: View,
) -> None:
    """Add one sampled row's differences to the costs of one row of candidate shifts."""
    if not is_wanted(turn, flags, shift):
        return
    (frame, background, update_mask), side = images, 2 * turn.steps + 1
    row, sampled = divmod(frame.y, SAMPLED_ROWS)
    # Past the frame's edge there is no noise, which would make any large shift look good.
    top, left = min(_BORDER, frame.height // 6), min(_BORDER, frame.width // 6)
    dy = top + (2 * sampled + 1) * (frame.height - 2 * top) // (2 * SAMPLED_ROWS) - frame.y
    down, leftmost = (row - turn.steps) * turn.stride, -turn.steps * turn.stride
    if turn.role == _FINE:
        down, leftmost = down + shift[_LEAD_DOWN], leftmost + shift[_LEAD_ACROSS]
    for start in range(0, frame.width, _STRETCH):
        for column in range(side):
            parts[column] = 0
        for x in range(start, min(start + _STRETCH, frame.width), frame.step):
            # The frame's samples stay put, or the best shift would be one that hides an object.
            new, here = slope(frame, dy, x), update_mask.near(dy, x)
            usable = (here.x >= left) & (here.x < frame.width - left) & (here[0] != HOLD)
            most = where(usable, u16(_MOST_DIFFERENCE), 0)
            for column in range(side):
                old = slope(background, dy - down, x - leftmost - column * turn.stride)
                parts[column] += minimum(level(absdiff(new, old)), most)
        for column in range(side):
            costs.add(row * side + column, lane_sum(i32(parts[column])))


@row_kernel
def choose_shift(turn: Round, flags: View, shift: View, costs: View, stats: View) -> None:
    if not is_wanted(turn, flags, shift):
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
        stats[HINTED] = int(cost < _FAINT_HINT * unshifted) + int(cost < _PLAIN_HINT * unshifted)
    elif turn.role == _NEAR:
        moved = cost < (1.0 if flags[SHAKING] else _PROOF) * unshifted
        shift[_DOWN], shift[_ACROSS] = (down, across) if moved else (0, 0)
        stats[SHAKEN] = moved
        shift[_COST], shift[_IS_SETTLED] = costs[best], cost < _SETTLED * unshifted
    elif turn.role == _COARSE:
        shift[_LEAD_DOWN], shift[_LEAD_ACROSS] = down, across
    elif cost < _FAR_PROOF * shift[_COST]:
        shift[_DOWN], shift[_ACROSS] = shift[_LEAD_DOWN] + down, shift[_LEAD_ACROSS] + across
        stats[SHAKEN] = True
    for candidate in range(side * side):
        costs[candidate] = 0


@helper
def is_in_view(image: View, down: int, across: int) -> Lanes:
    x, y = image.x + across, image.y + down
    return (x >= 0) & (x < image.width) & (0 <= y < image.height)


@kernel
def align_frame(frame: View, background: View, shift: View, aligned: View) -> None:
    """Move the frame onto the background. What the camera has lost sight of is background."""
    down, across = shift[_DOWN], shift[_ACROSS]
    in_view = is_in_view(frame, down, across)
    for c in range(len(frame)):
        aligned[c] = where(in_view, frame.near(down, across)[c], background[c])


@kernel
def excuse_blends(
    frame: View, background: View, context: Context, stats: View, score: View, out: View
) -> None:
    """Alignment leaves up to a pixel of error, so accept any blend of the nearest background."""
    excused, out[0] = score[0] > 0, score[0]
    if not ((context.camera_flags[SHAKING] or stats[SHAKEN]) and any_lane(excused)):
        return
    slack = int(JITTER_SLACK * context.noise_scale[UNIT])
    for c in range(len(frame)):
        low = high = background[c]
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                low, high = (
                    minimum(low, background.near(dy, dx)[c]),
                    maximum(high, background.near(dy, dx)[c]),
                )
        excused &= (frame[c] >= subtract_saturated(low, slack)) & (
            frame[c] <= add_saturated(high, slack)
        )
    out[0] = where(excused, 0, score[0])


@kernel
def shift_back(aligned: View, shift: View, image: View) -> None:
    down, across = -shift[_DOWN], -shift[_ACROSS]
    image[0] = where(is_in_view(image, down, across), aligned.near(down, across)[0], 0)
