"""Present any `Model` to the scene stages."""

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, kernel
from stillscene.compute.lanes import Lanes, absdiff, clip, i16, maximum, minimum, u8, where
from stillscene.imaging.cells import interpolate
from stillscene.imaging.colour import from_opponent, relit, to_opponent
from stillscene.models._shared.staged import HOLD, Scene, StagedModel, is_replaced
from stillscene.models.base import Model

_REFRESH_PERIOD = 4  # frames between requests for the model's background
_SAME = 12  # levels


class Adapter(StagedModel):
    """Scores with and without the gain, and learns frames in which objects are painted out.

    A `Model` cannot be told to forget a ghost, so the place is excused until it has learnt it.
    """

    def __init__(self, grid: Grid, channels: int, model: Model) -> None:
        self._grid = grid
        self.model = model
        self.still = grid.image(np.uint8, channels)
        self.excused = grid.state(np.uint8)
        self._colours = grid.image(np.uint8, channels, keep=False)
        self._other_score, self._no_mask = (grid.image(np.uint8, keep=False) for _ in range(2))

    @property
    def ready(self) -> bool:  # type: ignore[override]
        return self.model.ready

    def start(self, frame: Buffer, scene: Scene) -> None:
        self._grid.run(convert, frame, scene, False, self._colours)
        if not self.model.frames:
            self.model.start(self._colours)
        self._grid.run(excuse_ghosts, frame, scene, True, self.excused, self.still)

    def score(self, frame: Buffer, scene: Scene, score: Buffer) -> None:
        for compensate, out in ((True, self._other_score), (False, score)):
            self._grid.run(convert, frame, scene, compensate, self._colours)
            self.model.score(self._colours, out)
        self._grid.run(combine_scores, frame, self.still, self.excused, self._other_score, score)

    def learn(self, frame: Buffer, scene: Scene, seconds: float) -> None:
        run, model = self._grid.run, self.model
        run(excuse_ghosts, frame, scene, False, self.excused, self.still)
        run(paint_out, frame, self.still, scene, self._colours)
        model.learn(self._colours, self._no_mask, seconds)
        model.frames += 1
        if model.ready and model.frames % _REFRESH_PERIOD == 0:
            model.background(self._colours)
            run(refresh_still, self._colours, self.excused, self.still)


@helper
def store_colours(luma: Lanes, orange: Lanes, green: Lanes, colours: View) -> None:
    if len(colours) == 1:
        colours[0] = luma
        return
    channels = from_opponent(i16(luma), i16(orange), i16(green), 128)
    for c in range(3):
        colours[c] = u8(clip(channels[c], 0, 255))


@kernel
def convert(frame: View, scene: Scene, compensate: bool, colours: View) -> None:
    last = len(frame) - 1
    luma, orange, green = frame[0], frame[last // 2], frame[last]
    if compensate:
        gain = 1 / interpolate(scene.gains)
        luma, orange, green = relit(luma, 0, gain), relit(orange, 1, gain), relit(green, 2, gain)
    store_colours(luma, orange, green, colours)


@helper
def unless_held(frame: View, still: View, c: int, held: Lanes, gain: Lanes) -> Lanes:
    return where(held, relit(still[c], c, gain), frame[c])


@kernel
def paint_out(frame: View, still: View, scene: Scene, colours: View) -> None:
    held, gain, last = scene.lessons[0] == HOLD, interpolate(scene.gains), len(frame) - 1
    luma = unless_held(frame, still, 0, held, gain)
    orange = unless_held(frame, still, last // 2, held, gain)
    store_colours(luma, orange, unless_held(frame, still, last, held, gain), colours)


@kernel
def combine_scores(frame: View, still: View, excused: View, other: View, score: View) -> None:
    apart = u8(0)
    for c in range(len(frame)):
        apart = maximum(apart, absdiff(frame[c], still[c]))
    score[0] = where((excused[0] != 0) & (apart <= _SAME), 0, minimum(score[0], other[0]))


@kernel
def excuse_ghosts(frame: View, scene: Scene, starting: bool, excused: View, still: View) -> None:
    chosen = is_replaced(scene, starting)
    excused[0] |= u8(chosen)
    for c in range(len(frame)):
        still[c] = where(chosen, frame[c], still[c])


@kernel
def refresh_still(colours: View, excused: View, still: View) -> None:
    """Take the model's background, except on excused pixels that it has not learnt yet."""
    last = len(colours) - 1
    known = to_opponent(colours[0], colours[last // 2], colours[last])
    apart = u8(0)
    for c in range(len(still)):
        apart = maximum(apart, absdiff(known[c], still[c]))
    pending = (excused[0] != 0) & (apart > _SAME // 2)
    excused[0] = u8(pending)
    for c in range(len(still)):
        still[c] = where(pending, still[c], known[c])
