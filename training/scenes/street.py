"""Scenes from the package's own renderer, whose look differs from that of all the others."""

from collections.abc import Iterator
from types import SimpleNamespace

import cv2
import numpy as np

from stillscene.evaluation import synthetic
from training.scenes import textures
from training.scenes.canvas import Canvas
from training.scenes.chance import Chance

_SHADOW = 50  # its label in the renderer's truth


class Street:
    """A random street, with what `training.examples` asks of a `Scene`."""

    def __init__(self, chance: Chance) -> None:
        self.halvings = 1 + chance.happens(0.2)
        self._width, self._height = (128, 96) if self.halvings == 1 else (224, 160)
        self._chance, self._seconds = chance, chance.uniform(5, 11)
        layers = [self._mover() for _ in range(chance.integers(1, 5))]
        self._restless = np.zeros((self._height, self._width), np.uint8)
        if chance.happens(0.3):
            centre, radius = self._place(), chance.scale(10, 40)
            layers.append(
                synthetic.Foliage(centre, radius, chance.scale(0.7, 5), start=self._time())
            )
            cv2.circle(self._restless, np.int32(centre).tolist(), int(radius + 8), 1, -1)
        change = chance.pick(none=5, light=3, cloud=1, infrared=0.7)
        if change == "light":
            duration = chance.scale(0.1, 20) * chance.happens(0.4)
            layers.append(synthetic.Light(self._time(), chance.scale(0.4, 1.8), duration=duration))
        elif change == "cloud":
            duration, shade = chance.scale(3, 15), chance.uniform(0.2, 0.5)
            layers.append(synthetic.Cloud(self._time(), duration=duration, shade=shade))
        elif change == "infrared":
            layers.append(synthetic.Infrared(self._time()))
        if shakes := chance.happens(0.2):
            start, fractional = self._time() * chance.happens(0.5), chance.happens(0.5)
            layers.append(
                synthetic.Shake(chance.integers(1, 4), start=start, fractional=fractional)
            )
        backdrop = None
        if chance.happens(0.3):
            backdrop = textures.ground(chance, self._height, self._width, 0.1, 1)
        noise, is_grey = chance.scale(0.8, 6), chance.happens(0.15)
        self.camera = SimpleNamespace(noise=noise, codec="none", is_grey=is_grey, shakes=shakes)
        options = {"noise": noise, "grey": is_grey, "seed": int(chance.integers(1000, 2**30))}
        self._scene = synthetic.Scene(
            self._width,
            self._height,
            frames=int(25 * self._seconds),
            layers=layers,
            backdrop=backdrop,
            **options,
        )

    def _place(self) -> tuple[float, float]:
        x, y = self._chance.uniform(0.1, 0.9, 2)
        return x * self._width, y * self._height

    def _time(self) -> float:
        return self._chance.uniform(0.1, 0.6) * self._seconds

    def _mover(self) -> synthetic.Mover:
        chance, (x, y) = self._chance, self._place()
        side = chance.scale(2, 4) if (is_tiny := chance.happens(0.2)) else chance.scale(8, 40)
        size = round(side), round(side * (1 if is_tiny else chance.scale(0.5, 2)))
        speed, way = chance.scale(8, 100), chance.sign() * self._width
        arrives = self._time() * chance.happens(0.85)
        leaves = arrives + chance.scale(0.2, 12) * chance.happens(0.5) + 0.01
        walk, start = self._width / speed, chance.uniform(0.1, 1)
        path = [(arrives - start * walk, x - start * way, y), (arrives, x, y), (leaves, x, y)]
        path.append((leaves + 2 * walk, x + 2 * way, y))
        looks = {
            "colour": tuple(textures.colour(chance, 0.05 if is_tiny else 0.45).tolist()),
            "texture": chance.scale(1, 40) * (not is_tiny),
            "fidget": chance.uniform(0, 2) * chance.happens(0.3),
            "shadow": chance.uniform(0.2, 0.6) * chance.happens(0.4) * (not is_tiny),
            "shape": chance.pick(box=2, ellipse=1),
        }
        if chance.happens(0.08):  # It comes towards the camera.
            size = tuple(chance.uniform(0.5, 0.88) * np.array([self._width, self._height]))
            path = [(time, self._width / 2, self._height / 2) for time in (self._time(), 1e3)]
            looks["growth"] = [(path[0][0], 0.1), (path[0][0] + chance.scale(0.3, 8), 1)]
        return synthetic.Mover(path, size, **looks)

    def __iter__(self) -> Iterator[tuple[np.ndarray, Canvas]]:
        for frame, truth in self._scene:
            canvas = Canvas(frame)
            canvas.objects = cv2.connectedComponents((truth == 255).view(np.uint8))[1].astype(
                np.uint8
            )
            canvas.shade[truth == _SHADOW], canvas.restless = 0.4, self._restless
            yield frame, canvas
