"""Changes that a detector should ignore. None of them adds foreground to the ground truth."""

import math
from dataclasses import dataclass

import numpy as np

from stillscene.evaluation.synthetic.backdrop import mottle
from stillscene.evaluation.synthetic.scene import Canvas, Depth, Layer, Painter


@dataclass(frozen=True)
class Foliage(Layer):
    """A tree's crown, with gaps, that is still until `start` and then sways in gusts.

    Parameters
    ----------
    centre, radius
        Its place, as (x, y), and its size.
    sway
        The farthest that a leaf moves from its place, in pixels.
    """

    centre: tuple[float, float]
    radius: float
    sway: float = 2.0
    start: float = 0.0
    depth = Depth.SCENERY

    def painter(self, rng: np.random.Generator, height: int, width: int) -> Painter:
        reach = math.ceil(1.25 * self.radius + 2 * self.sway) + 1
        side = 2 * reach + 1
        distance = np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]) / self.radius
        leaf = max(self.radius / 12, 2)
        solid = distance + 0.08 * mottle(rng, side, side, 3 * leaf).clip(-3, 3) < 1
        solid &= mottle(rng, side, side, leaf) > 1.6 * distance - 2.1
        sunlit = 0.2 * mottle(rng, side, side, leaf) + 0.12 * mottle(rng, side, side, 4 * leaf)
        leaves = ((1 + sunlit[..., None]) * np.array((70, 116, 54), np.float32)).reshape(-1, 3)

        left, top = round(self.centre[0]) - reach, round(self.centre[1]) - reach
        y, x = np.nonzero(distance < 1.25 + self.sway / self.radius)
        seen = (y + top >= 0) & (y + top < height) & (x + left >= 0) & (x + left < width)
        y, x = y[seen], x[seen]
        target = (y + top) * width + x + left
        phase = mottle(rng, side, side, self.radius)[y, x]  # branches move out of step

        def paint(canvas: Canvas) -> None:
            source = y * side + x
            if (time := canvas.time - self.start) > 0:
                gust = self.sway * (0.8 + 0.2 * math.sin(0.9 * time))
                source += np.rint(gust * np.sin(phase + 4.3 * time)).astype(np.intp)
                source += np.rint(0.4 * gust * np.sin(phase + 6.7 * time)).astype(np.intp) * side
            covered = solid.take(source, mode="clip")
            canvas.picture.reshape(-1, 3)[target[covered]] = leaves.take(source[covered], axis=0)

        return paint


@dataclass(frozen=True)
class Light(Layer):
    """A change of all the light, from `start` on.

    Parameters
    ----------
    gain
        What the light is multiplied by.
    duration
        The seconds over which it changes evenly; at 0 it changes at once.
    """

    start: float
    gain: float
    duration: float = 0.0
    depth = Depth.LIGHT

    def painter(self, rng: np.random.Generator, height: int, width: int) -> Painter:
        def paint(canvas: Canvas) -> None:
            if (time := canvas.time - self.start) >= 0:
                done = time / self.duration if time < self.duration else 1
                canvas.picture *= 1 + (self.gain - 1) * done

        return paint


@dataclass(frozen=True)
class Cloud(Layer):
    """A soft shadow, about as wide as the frame, that crosses it in `duration` seconds.

    Parameters
    ----------
    shade
        The share of the light that it takes away at its middle.
    """

    start: float
    duration: float
    shade: float = 0.35
    depth = Depth.LIGHT

    def painter(self, rng: np.random.Generator, height: int, width: int) -> Painter:
        y, x = np.mgrid[:height, :width].astype(np.float32)
        across = x / width + 0.3 * y / height + 0.04 * mottle(rng, height, width, height / 2)
        first, last = float(across.min()) - 0.5, float(across.max()) + 0.5

        def paint(canvas: Canvas) -> None:
            done = (canvas.time - self.start) / self.duration
            if 0 < done < 1:
                offset = np.clip(across - (first + done * (last - first)), -0.5, 0.5)
                canvas.picture *= (1 - self.shade * np.cos(math.pi * offset) ** 2)[..., None]

        return paint


@dataclass(frozen=True)
class Infrared(Layer):
    """From `start` the camera sees in grey by its own lamp: leaves turn pale, the corners dim."""

    start: float
    depth = Depth.CAMERA

    def painter(self, rng: np.random.Generator, height: int, width: int) -> Painter:
        y, x = np.mgrid[:height, :width].astype(np.float32)
        lamp = 1 - 0.6 * ((x / width - 0.5) ** 2 + (y / height - 0.6) ** 2)
        response = np.array([0.35, 0.95, -0.45], np.float32)

        def paint(canvas: Canvas) -> None:
            if canvas.time >= self.start:
                canvas.picture[:] = ((canvas.picture @ response + 15) * lamp)[..., None]

        return paint


@dataclass(frozen=True)
class Shake(Layer):
    """From `start` every frame is displaced at random.

    Parameters
    ----------
    pixels
        The largest displacement along each axis.
    fractional
        Also move by parts of a pixel, interpolating; labels move by the nearest whole number.
    """

    pixels: float = 2
    start: float = 0.0
    fractional: bool = False
    depth = Depth.CAMERA

    def painter(self, rng: np.random.Generator, height: int, width: int) -> Painter:
        shifts = rng.uniform(-self.pixels, self.pixels, (10_007, 2))

        def paint(canvas: Canvas) -> None:
            if canvas.time < self.start:
                return
            for axis, shift in enumerate(shifts[round(canvas.time * 1000) % len(shifts)].tolist()):
                index = np.arange(canvas.truth.shape[axis])
                canvas.truth = canvas.truth.take(index + round(shift), axis, mode="clip")
                whole = math.floor(shift) if self.fractional else round(shift)
                moved = canvas.picture.take(index + whole, axis, mode="clip")
                if self.fractional:
                    beyond = canvas.picture.take(index + whole + 1, axis, mode="clip")
                    moved += (shift - whole) * (beyond - moved)
                canvas.picture = moved

        return paint
