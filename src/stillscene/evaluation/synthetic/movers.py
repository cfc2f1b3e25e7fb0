"""Objects that enter, move, rest and leave, with their cast shadows."""

import functools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.evaluation import labels
from stillscene.evaluation.synthetic.backdrop import Picture, mottle
from stillscene.evaluation.synthetic.figures import FIGURES, POSES, Colour, draw_figure
from stillscene.evaluation.synthetic.scene import Canvas, Layer, Painter
from stillscene.parameters import unknown_name

_Window = tuple[slice, slice]


@dataclass(frozen=True)
class Mover(Layer):
    """A textured object that follows a path.

    Parameters
    ----------
    path
        Waypoints ``(time, x, y)`` of its centre, joined by straight lines. It exists from the first
        time to the last, which may be infinite. Repeat a position to make it rest.
    size
        Its width and height.
    shape
        "box", "ellipse", "person" or "car".
    colour
        RGB, in 8-bit levels.
    texture
        The deviation of the pattern on it, in levels.
    shadow
        The share of the light that its cast shadow takes away; 0 casts none.
    fidget
        How many pixels it wobbles about its path.
    growth
        Waypoints ``(time, factor)`` by which its size is multiplied.
    parked
        Label it as a parked car: background until it first moves, and unknown when it rests again.
    """

    path: Sequence[tuple[float, float, float]]
    size: tuple[float, float]
    _: KW_ONLY
    shape: str = "box"
    colour: Colour = (190, 50, 45)
    texture: float = 10.0
    shadow: float = 0.0
    fidget: float = 0.0
    growth: Sequence[tuple[float, float]] = ((0, 1),)
    parked: bool = False

    def __post_init__(self) -> None:
        if self.shape not in FIGURES:
            raise ValueError(unknown_name("shape", self.shape, FIGURES))
        times = [waypoint[0] for waypoint in self.path]
        if len(times) < 2 or times != sorted(times):
            raise ValueError("path needs two or more (time, x, y) waypoints, in order of time")

    def painter(self, rng: np.random.Generator, height: int, width: int) -> Painter:
        times, xs, ys = np.array(self.path, float).T
        growth = np.array(self.growth, float).T
        pattern_seed = rng.integers(2**32)

        def place(time: float) -> tuple[float, float]:
            return float(np.interp(time, times, xs)), float(np.interp(time, times, ys))

        @functools.lru_cache(2 * POSES)
        def sprite(across: int, down: int, pose: int) -> tuple[Picture, NDArray[np.bool_]]:
            picture, silhouette = draw_figure(self.shape, across, down, self.colour, pose)
            # The pattern is made at the nominal size, so that it stretches as the object grows.
            nominal = max(round(self.size[1]), 1), max(round(self.size[0]), 1)
            pattern = mottle(np.random.default_rng(pattern_seed), *nominal, 2.5)
            rows = np.arange(down) * nominal[0] // down
            columns = np.arange(across) * nominal[1] // across
            picture += self.texture * pattern[rows][:, columns, None]
            return picture, silhouette

        def paint(canvas: Canvas) -> None:
            if not times[0] <= canvas.time <= times[-1]:
                return
            x, y = here = place(canvas.time)
            label = labels.FOREGROUND
            if self.parked and here == place(canvas.time - 1e-3):
                label = labels.BACKGROUND if here == (xs[0], ys[0]) else labels.UNKNOWN
            factor = np.interp(canvas.time, *growth)
            across, down = (max(round(side * factor), 1) for side in self.size)
            pose = round((x + y) / across * POSES / 1.5) % POSES if self.shape == "person" else 0
            x += self.fidget * math.sin(2.9 * canvas.time) * math.cos(0.7 * canvas.time)
            y += self.fidget * math.sin(1.7 * canvas.time) / 2
            left, top = math.floor(x - across / 2 + 0.5), math.floor(y - down / 2 + 0.5)

            picture, silhouette = sprite(across, down, pose)
            if self.shadow:
                _cast_shadow(canvas, silhouette, left, top + down, self.shadow)
            inside, part = _overlap(canvas.truth, silhouette, left, top)
            np.copyto(canvas.picture[inside], picture[part], where=silhouette[part][..., None])
            canvas.truth[inside][silhouette[part]] = label

        return paint


def _cast_shadow(
    canvas: Canvas, silhouette: NDArray[np.bool_], left: int, ground: int, shade: float
) -> None:
    """Lay the silhouette on the ground, foreshortened and leaning to the right."""
    lying = silhouette[::-2]
    y, x = np.nonzero(lying)
    shadow = np.zeros((len(lying), lying.shape[1] + len(lying)), bool)
    shadow[y, x + y] = True
    inside, part = _overlap(canvas.truth, shadow, left, ground - 1)
    shaded = shadow[part] & (canvas.truth[inside] == labels.BACKGROUND)
    canvas.picture[inside][shaded] *= 1 - shade
    canvas.truth[inside][shaded] = labels.SHADOW


def _overlap(frame: NDArray[Any], patch: NDArray[Any], x: int, y: int) -> tuple[_Window, _Window]:
    """Return where a patch with its corner at (x, y) meets the frame, in each one's coordinates."""
    top, left = max(y, 0), max(x, 0)
    bottom = max(min(y + patch.shape[0], frame.shape[0]), top)
    right = max(min(x + patch.shape[1], frame.shape[1]), left)
    return np.s_[top:bottom, left:right], np.s_[top - y : bottom - y, left - x : right - x]
