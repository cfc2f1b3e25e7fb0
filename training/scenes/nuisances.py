"""What moves and is no object: foliage, sky, water, weather and webs."""

import cv2
import numpy as np
from scipy import signal

from training.scenes import textures
from training.scenes.canvas import Canvas, Setting
from training.scenes.chance import Chance


def _patch(chance: Chance, setting: Setting, least: float) -> tuple[slice, slice]:
    """Choose a rectangle with at least so much of each of the frame's sides."""
    spans = []
    for side in (setting.height, setting.width):
        length, centre = side * chance.uniform(least, 1.3), side * chance.uniform(0.1, 0.9)
        spans.append(slice(max(int(centre - length / 2), 0), min(int(centre + length / 2), side)))
    return spans[0], spans[1]


def _oval(chance: Chance, height: int, width: int) -> np.ndarray:
    """Return a ragged map that is positive inside an oval."""
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    ragged = 0.25 * chance.field(height, width, max(height, width) / 5)
    return (0.85 - x * x - y * y + ragged).astype(np.float32)


class Foliage:
    """Layers of leaves on branches that gusts bend and let swing back; or only their shadow."""

    def __init__(self, chance: Chance, setting: Setting) -> None:
        self._where = _patch(chance, setting, 0.25)
        height, width = setting.ground[self._where].shape[:2]
        self._pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(
            np.float32
        )
        frames, zoom, is_shadow = setting.frames, setting.zoom, chance.happens(0.15)
        self.in_front = chance.happens(0.5) and not is_shadow
        gusts = np.exp(
            chance.uniform(0, 1) * chance.wander(frames, chance.scale(20, 120)).clip(-3, 1.5)
        )
        if chance.happens(0.3):
            gusts *= np.interp(
                np.arange(frames) - chance.uniform(0, frames * 0.8), [0, 15], [0.03, 1]
            )
        sway, leaf = zoom * chance.scale(0.5, 11), zoom * chance.scale(1.3, 7)
        base = textures.colour(chance, 0.25, chance.scale(25, 160))
        crown, self._layers = _oval(chance, height, width), []
        for _ in range(chance.integers(1, 4)):
            leaves = chance.field(height, width, leaf, chance.scale(0.5, 2))
            clumps = chance.field(height, width, leaf * chance.scale(2.5, 8))
            density = (
                leaves
                + chance.uniform(0.4, 1.5) * clumps
                + np.minimum(5 * crown, chance.uniform(-0.6, 1.2))
            )
            alpha = (2.5 * density).clip(0, 1) * (crown > -0.3)
            light = chance.field(height, width, leaf) + 0.6 * chance.field(height, width, 4 * leaf)
            colours = (base * np.exp(chance.uniform(0.1, 0.55) * light)[..., None]).clip(0, 255)
            if is_shadow:
                colours, alpha = 0 * colours, alpha * chance.uniform(0.15, 0.45)
            sprite = np.dstack([colours * alpha[..., None], alpha]).astype(np.float32)
            branches = chance.integers(2, 7)
            bends = self._swings(chance, setting, (branches, branches, 2), chance.scale(12, 70))
            bends += self._swings(chance, setting, (1, 1, 2), chance.scale(25, 90))
            bends *= sway * gusts[:, None, None, None] * np.float32([0.8, chance.uniform(0.2, 0.7)])
            twigs = chance.wander(frames, chance.scale(1, 5), 14, 14, 2) * min(sway / 4, zoom)
            self._layers.append((sprite, bends, twigs * gusts[:, None, None, None]))
        reach = int(4 * sway) | 1
        self._restless = cv2.dilate(
            (crown > -0.3).view(np.uint8), np.ones((reach, reach), np.uint8)
        )

    @staticmethod
    def _swings(chance: Chance, setting: Setting, shape: tuple, period: float) -> np.ndarray:
        """Return the swings of damped springs under random pushes, with deviation 1."""
        turn = min(2 * np.pi * setting.pace / period, 2)
        decay, pushes = np.exp(-0.2 * turn), chance.standard_normal((setting.frames + 100, *shape))
        swings = signal.lfilter([1], [1, -2 * decay * np.cos(turn), decay**2], pushes, axis=0)[100:]
        return (swings / swings.std()).astype(np.float32)

    def draw(self, canvas: Canvas, frame: int) -> None:
        size = self._pixels.shape[1::-1]
        for sprite, bends, twigs in self._layers:
            shifts = cv2.resize(bends[frame], twigs.shape[1:3], None, 0, 0, cv2.INTER_CUBIC)
            shifts = cv2.resize(shifts + twigs[frame], size)
            moved = cv2.remap(sprite, self._pixels + shifts, None, cv2.INTER_LINEAR)
            canvas.cover(moved, self._where)
        canvas.restless[self._where] |= self._restless


class Sky:
    """Clouds, mist or steam: soft, pale shapes that drift."""

    in_front = False

    def __init__(self, chance: Chance, setting: Setting) -> None:
        self._where = _patch(chance, setting, 0.2)
        height, width = setting.ground[self._where].shape[:2]
        grain = setting.zoom * chance.scale(8, 40)
        density = chance.field(height, width, grain, 2) + 0.4 * chance.field(
            height, width, grain / 3
        )
        self._density = (chance.scale(0.3, 1.5) * density).clip(0, 1) * chance.uniform(0.2, 0.9)
        self._extent = (3 * _oval(chance, height, width) + 1).clip(0, 1)
        self._drift, self._level = setting.pace * chance.normal(0, 0.25), chance.uniform(170, 270)

    def draw(self, canvas: Canvas, frame: int) -> None:
        density = np.roll(self._density, int(frame * self._drift), axis=1) * self._extent
        behind = canvas.picture[self._where]
        behind += cv2.cvtColor(density, cv2.COLOR_GRAY2RGB) * (self._level - behind)
        canvas.restless[self._where] |= self._extent > 0


class Water:
    """Ripples and glints that drift over part of the ground, or the spray of a fountain."""

    in_front = False

    def __init__(self, chance: Chance, setting: Setting) -> None:
        is_spray = chance.happens(0.25)
        self._where = _patch(chance, setting, 0.1 if is_spray else 0.5)
        height, width = self._size = setting.ground[self._where].shape[:2]
        self._extent = (4 * _oval(chance, height, width) + (0 if is_spray else 2)).clip(0, 1)
        grain = setting.zoom * chance.scale(1.2, 7)
        stretch = chance.scale(0.3, 1) if is_spray else chance.scale(1.5, 8)
        self._waves = [
            chance.field(2 * height, 2 * width, grain * k, stretch) for k in (1, 1.3, 2.5)
        ]
        self._drifts = chance.normal(0, grain * chance.scale(0.05, 0.6) * setting.pace, (3, 2))
        swell = np.exp(chance.uniform(0, 0.5) * chance.wander(setting.frames, 60))
        self._heights, self._glints = chance.scale(4, 50) * swell, chance.scale(3, 80)
        self._colour = textures.colour(chance, 0.1, 1 + 99 * chance.random())
        self._colour /= self._colour.mean()

    def draw(self, canvas: Canvas, frame: int) -> None:
        ripples = np.zeros(self._size, np.float32)
        for waves, drift in zip(self._waves, self._drifts, strict=True):
            top, left = abs(
                (frame * drift + self._size) % np.multiply(2, self._size) - self._size
            ).astype(int)
            ripples += waves[top : top + self._size[0], left : left + self._size[1]]
        light = 0.6 * self._heights[frame] * ripples + self._glints * np.maximum(ripples - 2.2, 0)
        light *= self._extent
        canvas.picture[self._where] += cv2.merge([light * share for share in self._colour])
        canvas.restless[self._where] |= self._extent > 0


class Weather:
    """Rain or snow: bright streaks and flakes, each seen for a frame or a few."""

    in_front = True

    def __init__(self, chance: Chance, setting: Setting) -> None:
        count = int(chance.scale(2, 100))
        self._size = np.array([setting.width, setting.height])
        fall = setting.zoom * chance.scale(9, 70) * np.array([chance.normal(0, 0.4), 1])
        nearness = np.exp(chance.normal(0, 0.4, (count, 1)))
        self._falls = nearness * (fall + chance.normal(0, fall[1] * 0.15, (count, 2)))
        self._starts = chance.random((count, 2)) * self._size
        self._widths = np.maximum(setting.zoom * chance.scale(0.8, 4.5) * nearness[:, 0], 1).astype(
            int
        )
        self._alphas = chance.uniform(0.3, 1, count) * chance.uniform(100, 330)
        self._streak, self._blur = chance.uniform(0.1, 1), setting.zoom * chance.uniform(0.4, 1.3)

    def draw(self, canvas: Canvas, frame: int) -> None:
        flakes = np.zeros(canvas.shade.shape, np.uint8)
        places = (self._starts + frame * self._falls) % (1.3 * self._size)
        ends = np.stack([places, places + self._streak * self._falls], 1).astype(int).tolist()
        for (start, end), width, alpha in zip(ends, self._widths, self._alphas, strict=True):
            cv2.line(flakes, start, end, alpha, width)
        _whiten(canvas, flakes, self._blur)


class Web:
    """Bright threads that sway close to the lens, out of focus."""

    in_front = True

    def __init__(self, chance: Chance, setting: Setting) -> None:
        count, zoom = chance.integers(1, 7), setting.zoom
        ends = chance.uniform(-0.2, 1.2, (count, 2, 1, 2)) * (setting.width, setting.height)
        along = np.linspace(0, 1, 12)[:, None]
        self._threads, self._bow = (
            ends[:, 0] + along * (ends[:, 1] - ends[:, 0]),
            0.3 + np.sin(np.pi * along),
        )
        period = max(chance.scale(3, 25) / setting.pace, 1)
        self._sways = (
            zoom * chance.scale(1, 14) * chance.wander(setting.frames, period, count, 1, 2)
        )
        self._alphas = chance.uniform(50, 240) * np.exp(
            0.25 * chance.wander(setting.frames, period, count)
        )
        self._width, self._blur = round(zoom * chance.scale(1, 6)), zoom * chance.scale(0.7, 3.5)

    def draw(self, canvas: Canvas, frame: int) -> None:
        threads = np.zeros(canvas.shade.shape, np.uint8)
        points = ((self._threads + self._bow * self._sways[frame]) * 16).astype(np.int32)
        for thread, alpha in zip(points, self._alphas[frame].tolist(), strict=True):
            cv2.polylines(threads, [thread], False, alpha, self._width, cv2.LINE_AA, 4)
        _whiten(canvas, threads, self._blur)


def _whiten(canvas: Canvas, marks: np.ndarray, blur: float) -> None:
    alpha = cv2.GaussianBlur(marks, (0, 0), blur)
    share = cv2.cvtColor(alpha * np.float32(1 / 255), cv2.COLOR_GRAY2RGB)
    canvas.picture += share * (255 - canvas.picture)
    canvas.restless |= alpha > 2


class Posts:
    """Fixed things that objects pass behind."""

    in_front = True

    def __init__(self, chance: Chance, setting: Setting) -> None:
        self._ground, self._mask = setting.ground, np.zeros(setting.ground.shape[:2], np.uint8)
        for _ in range(chance.integers(1, 4)):
            centre = tuple(chance.random(2) * (setting.width, setting.height))
            sides = setting.zoom * chance.scale(2, 50), setting.zoom * chance.scale(30, 200)
            corners = cv2.boxPoints((centre, sides, 90 * chance.happens(0.3))).astype(np.int32)
            cv2.fillConvexPoly(self._mask, corners, 1)
            cv2.fillConvexPoly(self._ground, corners, textures.colour(chance, 0.1).tolist())

    def draw(self, canvas: Canvas, frame: int) -> None:
        cv2.copyTo(self._ground, self._mask, canvas.picture)
        canvas.objects *= 1 - self._mask
        canvas.shade *= 1 - self._mask
