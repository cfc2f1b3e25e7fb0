"""Random crowds and traffic in perspective, with true boxes and identities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stillscene.evaluation.synthetic.movers import Mover
from stillscene.evaluation.synthetic.scene import Canvas, Layer, Painter, Scene

_LEAST_IN_VIEW = 0.5  # of a box, for it to be among the true ones
_OPENING = 5.0  # seconds before anything comes
_POST_COLOUR = (170, 180, 185)


@dataclass(frozen=True)
class Crowd(Layer):
    """Movers of which the lower hides the higher, among posts.

    Parameters
    ----------
    movers
    posts
        The left, top, right and bottom of each thing that stands in the scene.
    """

    movers: Sequence[Mover]
    posts: Sequence[tuple[int, int, int, int]] = ()

    def painter(self, rng: np.random.Generator, height: int, width: int) -> Painter:
        painters = [mover.painter(rng, height, width) for mover in self.movers]

        def paint(canvas: Canvas) -> None:
            boxes = [_box(mover, canvas.time) for mover in self.movers]
            for index in np.argsort([box[3] for box in (*boxes, *self.posts)]):
                if index < len(boxes):
                    painters[index](canvas)
                else:
                    left, top, right, bottom = self.posts[index - len(boxes)]
                    canvas.picture[top:bottom, left:right] = _POST_COLOUR
                    canvas.truth[top:bottom, left:right] = 0

        return paint


def true_boxes(scene: Scene) -> NDArray[np.float64]:
    """Return rows of frame, identity, left, top, width and height for a scene's crowds.

    A box is cut by the picture's edge, but not by whatever hides its object.
    """
    crowds = [layer for layer in scene.layers if isinstance(layer, Crowd)]
    rows = []
    for identity, mover in enumerate((each for crowd in crowds for each in crowd.movers), 1):
        for frame in range(len(scene)):
            if mover.path[0][0] <= frame / scene.fps <= mover.path[-1][0]:
                whole = np.reshape(_box(mover, frame / scene.fps), (2, 2))
                low, high = whole.clip(0, (scene.width, scene.height))
                if (high - low).prod() >= _LEAST_IN_VIEW * (whole[1] - whole[0]).prod():
                    rows.append((frame, identity, *low, *(high - low)))
    return np.array(rows, float).reshape(-1, 6)


def walkers(seed: int, count: int = 14, seconds: float = 50, fps: float = 12) -> Scene:
    """Return a square that people cross, some in pairs. They turn, stop, and pass behind posts."""
    rng, width, height = np.random.default_rng([seed, 1]), 480, 360
    movers: list[Mover] = []

    def scale(y: float) -> float:
        return 0.45 + y / height

    while len(movers) < count:
        ends = rng.permutation([-30, width + 30])
        xs = [ends[0], *rng.uniform(50, width - 50, rng.integers(1, 4)), rng.choice(ends)]
        places = np.column_stack([xs, rng.uniform(70, height - 60, len(xs))])
        time, pace = rng.uniform(_OPENING, seconds - 15), rng.uniform(35, 65)
        path = [(time, *places[0])]
        for x, y in places[1:]:
            time += np.hypot(x - path[-1][1], 2 * (y - path[-1][2])) / (pace * scale(y))
            path.append((time, x, y))
            if rng.random() < 0.25:
                time += rng.uniform(1, 5)
                path.append((time, x, y))
        for beside in range(1 + (rng.random() < 0.2)):
            own = [(t, x + beside * rng.uniform(18, 34), y + beside * 5) for t, x, y in path]
            size, growth = rng.uniform(0.9, 1.1), [(t, scale(y)) for t, _, y in own]
            colour = tuple(rng.uniform(10, rng.choice([70, 230]), 3))
            person = Mover(
                own, (24 * size, 62 * size), shape="person", colour=colour, growth=growth
            )
            movers.append(person)
    left = int(rng.integers(150, 330))
    posts = (left, 40, left + 6, 260), (left - 12, 110, left + 18, 145)
    layers = [Crowd(movers, posts)]
    return Scene(width, height, frames=round(seconds * fps), fps=fps, layers=layers, seed=seed)


def vehicles(seed: int, seconds: float = 30, fps: float = 25) -> Scene:
    """Return a road that runs away from the camera, with two lanes each way, and a few lorries."""
    rng, width, height = np.random.default_rng([seed, 2]), 480, 360
    movers = []
    for lane in (-1.7, -0.7, 0.7, 1.7):
        time, crossing = _OPENING + rng.uniform(0, 3), rng.uniform(4, 7)
        distances = np.linspace(0.8, 6, 40)[:: 1 if lane < 0 else -1]
        while time < seconds - crossing:
            times = time + np.linspace(0, crossing, len(distances))
            path = list(zip(times, 240 + 110 * lane / distances, 380 / distances - 72, strict=True))
            size = (100, 105) if rng.random() < 0.15 else (84, 62)
            growth, colour = list(zip(times, 1 / distances, strict=True)), rng.uniform(10, 240, 3)
            movers.append(Mover(path, size, shape="car", colour=tuple(colour), growth=growth))
            time += rng.uniform(0.9, 4)
    layers = [Crowd(movers)]
    return Scene(width, height, frames=round(seconds * fps), fps=fps, layers=layers, seed=seed)


def _box(mover: Mover, time: float) -> tuple[float, float, float, float]:
    times, xs, ys = np.array(mover.path, float).T
    x, y = float(np.interp(time, times, xs)), float(np.interp(time, times, ys))
    factor = float(np.interp(time, *np.array(mover.growth, float).T))
    across, down = factor * mover.size[0] / 2, factor * mover.size[1] / 2
    return x - across, y - down, x + across, y + down
