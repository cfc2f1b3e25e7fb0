"""Changes of light. Each is drawn over everything else, and changes no truth but `restless`."""

import cv2
import numpy as np

from training.scenes.canvas import Canvas, Setting
from training.scenes.chance import Chance


def _switch(chance: Chance, frames: int) -> np.ndarray:
    """Return a series that goes from 0 to 1, at once or over some frames, and perhaps back."""
    start, ramp = chance.uniform(0.1, 0.8) * frames, chance.scale(0.5, 25)
    end = start + ramp + (chance.scale(1, frames) if chance.happens(0.4) else frames)
    return np.interp(np.arange(frames), [start, start + ramp, end, end + ramp], [0, 1, 1, 0])


def _facing(chance: Chance, setting: Setting) -> np.ndarray:
    """Return how much each surface faces a light, about 0. It changes where the surface does."""
    turns = setting.ground @ chance.normal(0, 0.02, 3).astype(np.float32)
    facing = np.cos(turns + chance.uniform(0, 2 * np.pi))
    return facing - facing.mean()


class Exposure:
    """The whole picture drifts, flickers or jumps in brightness and in white balance."""

    def __init__(self, chance: Chance, setting: Setting) -> None:
        frames, period = setting.frames, max(chance.scale(30, 300) / setting.pace, 1)
        drift = chance.wander(frames, period, 1) + 0.2 * chance.wander(frames, period, 3)
        level = chance.scale(0.005, 0.15) * drift
        level += chance.happens(0.3) * chance.scale(0.002, 0.025) * chance.normal(size=(frames, 1))
        if chance.happens(0.4):
            level += np.outer(
                _switch(chance, frames), chance.normal(0, 0.4) + chance.normal(0, 0.04, 3)
            )
        level -= chance.happens(0.25) * chance.normal(0, 0.0012) * np.arange(frames)[:, None]
        self._gains, self._metering = (
            np.exp(level - level[0]),
            chance.uniform(0, 1) * chance.happens(0.3),
        )
        self._usual, self._gain = setting.ground[::8, ::8].mean() + 5, 1.0

    def draw(self, canvas: Canvas, frame: int) -> None:
        wanted = (self._usual / (canvas.picture[::8, ::8].mean() + 5)) ** self._metering
        self._gain += 0.15 * (wanted - self._gain)
        canvas.picture = cv2.transform(canvas.picture, np.diag(self._gain * self._gains[frame]))


class Clouds:
    """Clouds hide the sun. What lies in shade or shines by itself changes less than the rest."""

    def __init__(self, chance: Chance, setting: Setting) -> None:
        height, width = self._size = setting.height, setting.width
        period = max(chance.scale(25, 200) / setting.pace, 1.5)
        side = chance.integers(1, 6)
        self._cover = chance.wander(setting.frames, period, side + 1, side) * chance.scale(0.5, 2.5)
        sunlit = chance.field(height, width, setting.zoom * chance.scale(15, 100), 2) + 0.7
        sunlit += chance.uniform(0, 4) * _facing(chance, setting)
        sunlit = (sunlit * chance.scale(0.5, 8) + 0.5).clip(0, 1)
        self._depth = chance.uniform(0.15, 0.65) * (1 - chance.uniform(0, 1.1) * (1 - sunlit))
        self._tint = 1 + chance.normal(0, 0.16) * np.float32([1, 0, -1])

    def draw(self, canvas: Canvas, frame: int) -> None:
        cover = cv2.resize(self._cover[frame], self._size[::-1], interpolation=cv2.INTER_CUBIC)
        shade = (cover + 0.5).clip(0, 1) * self._depth
        canvas.picture *= 1.1 - cv2.merge([shade * share for share in self._tint])


class Lamp:
    """A pool of light comes on or goes off, or sweeps by as from headlights."""

    def __init__(self, chance: Chance, setting: Setting) -> None:
        height, width = setting.height, setting.width
        y, x = np.ogrid[:height, :width]
        radii = chance.scale(0.1, 0.9) * width * np.exp(chance.normal(0, 0.3, 2))
        away = np.hypot(
            (x - chance.uniform(0, width)) / radii[0], (y - chance.uniform(0, height)) / radii[1]
        )
        pool = 1 / (1 + away ** chance.scale(2, 8))
        if chance.happens(0.5):  # Things in its way cast shadows, and surfaces face it or do not.
            lit = chance.field(height, width, setting.zoom * chance.scale(10, 70), 2) + 1
            lit += chance.uniform(0, 3) * _facing(chance, setting)
            pool *= 1 - chance.uniform(0.3, 1) * (1 - (lit * chance.scale(1, 8)).clip(0, 1))
        tint = chance.scale(0.25, 3) * np.exp(chance.normal(0, 0.1) * np.array([1, 0, -1]))
        self._pool = (pool[..., None] * tint).astype(np.float32)
        self._power = _switch(chance, setting.frames)
        self._power = 1 - self._power if chance.happens(0.4) else self._power
        self._sweep = setting.zoom * chance.normal(0, 3) * chance.happens(0.25)
        self._ambient, self._haze = (1 + tint.mean()) ** -chance.random(), chance.uniform(0, 20)

    def draw(self, canvas: Canvas, frame: int) -> None:
        canvas.picture *= float(self._ambient)
        if power := float(self._power[frame]):
            pool = np.roll(self._pool, int(frame * self._sweep), axis=1)
            canvas.picture += power * pool * (canvas.picture + self._haze)


class Infrared:
    """The camera switches to or from infrared: grey, with other reflectances and its own lamp."""

    def __init__(self, chance: Chance, setting: Setting) -> None:
        y, x = np.ogrid[-1 : 1 : setting.height * 1j, -1 : 1 : setting.width * 1j]
        beam = chance.uniform(0.7, 1.4) / (1 + chance.uniform(0, 1.5) * (x * x + y * y))
        self._beam, self._lift = beam.astype(np.float32), chance.uniform(0, 40)
        mixture = chance.normal(0, 0.5, (1, 3))
        self._mixture = mixture - mixture.mean() + chance.uniform(0.2, 0.35)
        self._is_on = (_switch(chance, setting.frames) > 0.5) ^ chance.happens(0.3)

    def draw(self, canvas: Canvas, frame: int) -> None:
        if self._is_on[frame]:
            grey = (cv2.transform(canvas.picture, self._mixture) + self._lift) * self._beam
            canvas.picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
