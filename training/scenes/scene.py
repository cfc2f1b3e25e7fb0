"""A whole scene: which troubles it has, and its frames."""

from collections.abc import Iterator

import cv2
import numpy as np

from training.scenes import lighting, nuisances, textures
from training.scenes.camera import Camera
from training.scenes.canvas import Canvas, Setting
from training.scenes.chance import Chance
from training.scenes.movers import Crowd

SIZES = {1: (96, 128), 2: (176, 240), 3: (288, 416)}
"""Heights and widths by the halvings that the decision makes. The last stands for part of a frame
of high definition."""
ZOOMS = {1: (0.6, 1), 2: (0.8, 1.5), 3: (1, 4)}

NUISANCES = (
    (nuisances.Sky, 0.1),
    (nuisances.Water, 0.18),
    (nuisances.Foliage, 0.36),
    (nuisances.Foliage, 0.05),
    (nuisances.Posts, 0.2),
    (nuisances.Weather, 0.06),
    (nuisances.Web, 0.07),
)
LIGHTS = (
    (lighting.Clouds, 0.2),
    (lighting.Lamp, 0.14),
    (lighting.Infrared, 0.04),
    (lighting.Exposure, 0.8),
)
"""Layers, each with the share of the scenes that have it."""


class Scene:
    """Everything about a scene follows from its `chance`."""

    def __init__(self, chance: Chance) -> None:
        self.halvings = 1 + chance.choice(3, p=(0.13, 0.75, 0.12))
        height, width = SIZES[self.halvings]
        zoom = chance.scale(*ZOOMS[self.halvings])
        is_clean, vividness = chance.happens(0.16), chance.scale(0.04, 0.35)
        pace = chance.scale(3, 20) if chance.happens(0.14) and not is_clean else 1
        ground = textures.ground(chance, height, width, vividness, zoom)
        self.frames = int(chance.scale(70, 160 if self.halvings == 3 else 300))
        if is_clean:  # a laboratory, where objects may be faint
            ground = chance.uniform(40, 215) + chance.scale(0.005, 0.8) * (ground - ground.mean())
            uneven = chance.scale(1, 60) * chance.field(
                height, width, width * chance.scale(0.15, 1)
            )
            uneven += np.linspace(-1, 1, height, dtype=np.float32)[:, None] * chance.normal(0, 40)
            ground = (ground + uneven[..., None]).clip(10, 245)
        self._setting = setting = Setting(height, width, self.frames, zoom, pace, vividness, ground)
        self.camera = Camera(chance, setting, is_clean)
        contrast = max(self.camera.noise * chance.scale(5, 25), 4 * (self.camera.codec != "deep"))
        self._dimming = chance.scale(0.3, 0.7) if chance.happens(0.07) and not is_clean else 1

        trouble = 0 if is_clean else 0.3 if chance.happens(0.4) else 1.2
        moving = [
            kind(chance, setting) for kind, share in NUISANCES if chance.happens(share * trouble)
        ]
        lights = [
            kind(chance, setting)
            for kind, share in LIGHTS
            if chance.happens(share * (2 if pace > 1 else max(trouble, 0.6)))
        ]
        self._layers = [
            *(layer for layer in moving if not layer.in_front),
            Crowd(chance, setting, contrast if is_clean and chance.happens(0.75) else None),
            *(layer for layer in moving if layer.in_front),
            *lights,
        ]

    def __iter__(self) -> Iterator[tuple[np.ndarray, Canvas]]:
        """Yield each frame with the canvas that holds its truth. This can be done once."""
        canvases = []

        def exposures() -> Iterator[np.ndarray]:
            for frame in range(self.frames):
                canvases.append(canvas := Canvas(self._setting.ground))
                for layer in self._layers:
                    layer.draw(canvas, frame)
                if self._dimming != 1:
                    canvas.picture = cv2.multiply(canvas.picture, (self._dimming,) * 3)
                yield self.camera.expose(canvas, frame)

        for frame in self.camera.record(exposures()):
            yield frame, canvases.pop()
