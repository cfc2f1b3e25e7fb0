"""The buffers that scene stages and staged models work on, for tests to fill and read."""

import numpy as np
from scipy import ndimage

from stillscene.compute import Grid, open_device
from stillscene.models._shared.staged import FLAGS
from stillscene.scene import frame_stats
from stillscene.scene.buffers import Buffers
from stillscene.scene.noise_scale import NoiseScale


class Bench(Buffers):
    """One calm 8-bit colour camera in unchanged light. Pictures are luma and two chroma."""

    def __init__(self, background, frame=None):
        grid = self.grid = Grid(*background.shape[:2], device=open_device("cpu", threads=1))
        super().__init__(grid, self.image(background))
        self.frame = self.image(background if frame is None else frame)
        self.score, self.out = self.image(0), self.image(0)
        self.gains.set(1)
        frame_stats.clear(grid, self.frame_stats)
        NoiseScale(self).start([1], [True])

    def image(self, values):
        image = self.grid.image(np.uint8, np.atleast_3d(values).shape[2])
        put(image, values)
        return image

    def flag(self, *entries):
        self.camera_flags.set(np.isin(np.arange(FLAGS), entries))


def put(image, values):
    image.set(np.atleast_3d(values))


def plane(image):
    return image.get()[0, ..., 0]


def ground(height=64, width=100, seed=0, blur=2.0, spread=15):
    """Return a textured, tinted picture of about 110 levels."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(height, width)), blur)
    luma = 110 + spread * field / (field.std() or 1)
    return np.dstack([luma, 140 + 0 * luma, 120 + 0 * luma]).round().astype(np.uint8)


def lit(picture, gain):
    """Return a picture under `gain` times the light."""
    black = np.array([0, 128, 128])
    return np.clip((picture - black) * np.atleast_3d(gain) + black, 0, 255).round().astype(np.uint8)


def painted(picture, where, colour=(220, 90, 160)):
    picture = picture.copy()
    picture[where] = colour
    return picture
