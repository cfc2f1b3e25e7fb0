"""Present any `Model` to the scene stages."""

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, kernel
from stillscene.compute.lanes import Lanes, absdiff, clip, i16, maximum, minimum, u8, where
from stillscene.imaging.cells import interpolate
from stillscene.imaging.colour import from_opponent, relit, to_opponent
from stillscene.models._shared.staged import HOLD, Context, StagedModel, is_replaced
from stillscene.models.base import Model, saves

_REFRESH_PERIOD = 4  # frames between requests for the model's background
_SAME = 12  # levels


class Adapter(StagedModel):
    """Scores with and without the gain, and learns frames in which objects are painted out.

    A `Model` cannot be told to forget a ghost, so the place is excused until it has learnt it.
    """

    saved_state = saves("wrapped", "excused")

    def __init__(self, grid: Grid, channels: int, model: Model) -> None:
        self._grid = grid
        self.wrapped = model
        self.background = grid.image(np.uint8, channels)
        self.excused = grid.state(np.uint8)
        self._colours = grid.image(np.uint8, channels, keep=False)
        self._other_score, self._no_mask = (grid.image(np.uint8, keep=False) for _ in range(2))

    @property
    def ready(self) -> bool:
        return self.wrapped.ready

    def start(self, frame: Buffer, context: Context) -> None:
        self._grid.run(convert, frame, context, False, self._colours)
        if not self.wrapped.frames:
            self.wrapped.start(self._colours)
        self._grid.run(excuse_ghosts, frame, context, True, self.excused, self.background)

    def score(self, frame: Buffer, context: Context, score: Buffer) -> None:
        for compensate, out in ((True, self._other_score), (False, score)):
            self._grid.run(convert, frame, context, compensate, self._colours)
            self.wrapped.score(self._colours, out)
        self._grid.run(
            combine_scores, frame, self.background, self.excused, self._other_score, score
        )

    def learn(self, frame: Buffer, context: Context, seconds: float) -> None:
        run, model = self._grid.run, self.wrapped
        run(excuse_ghosts, frame, context, False, self.excused, self.background)
        run(paint_out, frame, self.background, context, self._colours)
        model.learn(self._colours, self._no_mask, seconds)
        model.frames += 1
        if model.ready and model.frames % _REFRESH_PERIOD == 0:
            model.background(self._colours)
            run(refresh_background, self._colours, self.excused, self.background)


@helper
def store_colours(luma: Lanes, orange: Lanes, green: Lanes, colours: View) -> None:
    if len(colours) == 1:
        colours[0] = luma
        return
    channels = from_opponent(i16(luma), i16(orange), i16(green), 128)
    for c in range(3):
        colours[c] = u8(clip(channels[c], 0, 255))


@kernel
def convert(frame: View, context: Context, compensate: bool, colours: View) -> None:
    last = len(frame) - 1
    luma, orange, green = frame[0], frame[last // 2], frame[last]
    if compensate:
        gain = 1 / interpolate(context.gains)
        luma, orange, green = relit(luma, 0, gain), relit(orange, 1, gain), relit(green, 2, gain)
    store_colours(luma, orange, green, colours)


@helper
def unless_held(frame: View, background: View, c: int, held: Lanes, gain: Lanes) -> Lanes:
    return where(held, relit(background[c], c, gain), frame[c])


@kernel
def paint_out(frame: View, background: View, context: Context, colours: View) -> None:
    held, gain, last = context.update_mask[0] == HOLD, interpolate(context.gains), len(frame) - 1
    luma = unless_held(frame, background, 0, held, gain)
    orange = unless_held(frame, background, last // 2, held, gain)
    store_colours(luma, orange, unless_held(frame, background, last, held, gain), colours)


@kernel
def combine_scores(frame: View, background: View, excused: View, other: View, score: View) -> None:
    apart = u8(0)
    for c in range(len(frame)):
        apart = maximum(apart, absdiff(frame[c], background[c]))
    score[0] = where((excused[0] != 0) & (apart <= _SAME), 0, minimum(score[0], other[0]))


@kernel
def excuse_ghosts(
    frame: View, context: Context, starting: bool, excused: View, background: View
) -> None:
    chosen = is_replaced(context, starting)
    excused[0] |= u8(chosen)
    for c in range(len(frame)):
        background[c] = where(chosen, frame[c], background[c])


@kernel
def refresh_background(colours: View, excused: View, background: View) -> None:
    """Take the model's background, except on excused pixels that it has not learnt yet."""
    last = len(colours) - 1
    known = to_opponent(colours[0], colours[last // 2], colours[last])
    apart = u8(0)
    for c in range(len(background)):
        apart = maximum(apart, absdiff(known[c], background[c]))
    pending = (excused[0] != 0) & (apart > _SAME // 2)
    excused[0] = u8(pending)
    for c in range(len(background)):
        background[c] = where(pending, background[c], known[c])
