"""Things that really change the picture, and yet are no objects. None is in the ground truth."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from stillscene.evaluation.synthetic.backdrop import mottle
from stillscene.evaluation.synthetic.scene import Canvas, Depth, Layer, Painter

_PATH_POINTS = 12  # in each frame's exposure
_EXPOSURE = 0.03  # seconds


def _glow(canvas: Canvas, x: float, y: float, radius: float, opacity: float) -> None:
    """Lay a soft white disc over the picture."""
    height, width = canvas.truth.shape
    rows = np.arange(max(int(y - 2 * radius), 0), min(int(y + 2 * radius) + 1, height))
    columns = np.arange(max(int(x - 2 * radius), 0), min(int(x + 2 * radius) + 1, width))
    cover = opacity * np.exp(-((((rows[:, None] - y) ** 2 + (columns - x) ** 2) / radius**2) ** 2))
    window = np.ix_(rows, columns)
    canvas.picture[window] += cover[..., None] * (250 - canvas.picture[window])


@dataclass(frozen=True)
class Insects(Layer):
    """Bright, blurred things close to the lens, each of which darts about for up to two seconds.

    Parameters
    ----------
    rate
        How many come in a second, for the first two minutes.
    speed
        In widths of the picture a second.
    turning
        How fast they change direction, in radians a second. With 0 they streak by, as snow does.
    """

    rate: float = 0.7
    speed: float = 1.0
    turning: float = 9.0
    depth = Depth.LIGHT

    def painter(self, rng: np.random.Generator, height: int, width: int) -> Painter:
        flights = []
        for start in rng.uniform(0, 120, round(120 * self.rate)):
            times = np.arange(0, rng.uniform(0.2, 2), 0.01)
            turns = ndimage.gaussian_filter1d(rng.normal(0, 4 * self.turning, len(times)), 4)
            heading = rng.uniform(0, 2 * np.pi) + 0.01 * turns.cumsum()
            step = 0.01 * width * self.speed * rng.uniform(0.5, 1.5)
            xs = rng.uniform(0, width) + step * np.cos(heading).cumsum()
            ys = rng.uniform(0, height) + step * np.sin(heading).cumsum()
            flights.append((start + times, xs, ys, rng.uniform(0.005, 0.025) * width))

        def paint(canvas: Canvas) -> None:
            for times, xs, ys, radius in flights:
                if times[0] <= canvas.time <= times[-1]:
                    for time in canvas.time + np.linspace(0, _EXPOSURE, _PATH_POINTS):
                        x, y = float(np.interp(time, times, xs)), float(np.interp(time, times, ys))
                        _glow(canvas, x, y, radius, 0.2)

        return paint


@dataclass(frozen=True)
class Beacon(Layer):
    """A light that is on for half of each `period`, from `start` on."""

    centre: tuple[float, float]
    radius: float
    period: float = 1.0
    start: float = 0.0
    depth = Depth.LIGHT

    def painter(self, rng: np.random.Generator, height: int, width: int) -> Painter:
        def paint(canvas: Canvas) -> None:
            if canvas.time >= self.start and (canvas.time - self.start) / self.period % 1 < 0.5:
                _glow(canvas, *self.centre, self.radius, 0.9)

        return paint


@dataclass(frozen=True)
class Flag(Layer):
    """A flag that hangs from its top left corner at (x, y), and flies in gusts from `start` on."""

    corner: tuple[int, int]
    size: tuple[int, int]
    start: float = 0.0
    depth = Depth.SCENERY

    def painter(self, rng: np.random.Generator, height: int, width: int) -> Painter:
        y, x = np.mgrid[:height, :width] - np.array(self.corner[::-1])[:, None, None]
        phase = rng.uniform(0, 6)

        def paint(canvas: Canvas) -> None:
            time = max(canvas.time - self.start, 0.0)
            wind = min(time, 1) * (0.65 + 0.35 * math.sin(0.8 * time + phase))
            along = x / (self.size[0] * (0.25 + 0.75 * wind))
            ripple = np.sin(7 * along - 11 * time)
            down = y / self.size[1] - along * (1 - wind + 0.25 * wind * ripple)
            cloth = (along >= 0) & (along < 1) & (down >= 0) & (down < 1)
            colour = np.where((down[cloth] * 3).astype(int)[:, None] == 1, 225, (190, 40, 50))
            canvas.picture[cloth] = colour * (0.85 + 0.15 * ripple[cloth, None])

        return paint


@dataclass(frozen=True)
class Dapple(Layer):
    """The shadows of leaves around `centre`, which sway by so many pixels from `start` on."""

    centre: tuple[float, float]
    radius: float
    sway: float = 8.0
    start: float = 0.0
    depth = Depth.LIGHT

    def painter(self, rng: np.random.Generator, height: int, width: int) -> Painter:
        y, x = np.mgrid[:height, :width]
        distance = np.hypot(x - self.centre[0], y - self.centre[1]) / self.radius
        shade = (4 * (mottle(rng, height, width, self.radius / 8) + 1 - 2 * distance)).clip(0, 1)
        phase = rng.uniform(0, 6)

        def paint(canvas: Canvas) -> None:
            time = max(canvas.time - self.start, 0.0)
            gust = self.sway * min(time, 1) * (0.6 + 0.4 * math.sin(0.5 * time + phase))
            shift = round(0.3 * gust * math.sin(3.7 * time)), round(gust * math.sin(2.3 * time))
            canvas.picture *= 1 - 0.55 * np.roll(shade, shift, (0, 1))[..., None]

        return paint
