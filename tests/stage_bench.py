"""The buffers that scene stages and staged models work on, for tests to fill and read."""

import numpy as np
from scipy import ndimage

from stillscene.compute import Grid, open_device
from stillscene.imaging.cells import new_cells
from stillscene.imaging.components import TALLIES, new_runs
from stillscene.models._shared.staged import ORDERS, Scene
from stillscene.scene import news
from stillscene.scene.evidence import COLUMNS, Evidence
from stillscene.scene.units import Units


class Bench:
    """One calm 8-bit colour camera in unchanged light. Pictures are luma and two chroma."""

    def __init__(self, still, frame=None):
        grid = self.grid = Grid(*still.shape[:2], device=open_device("cpu", threads=1))
        self.still, self.frame = self.image(still), self.image(still if frame is None else frame)
        self.score, self.lessons, self.candidates, self.out = (self.image(0) for _ in range(4))
        self.gains, self.calm = new_cells(grid, np.float32), new_cells(grid, np.float32)
        self.gains.set(1)
        self.calm.set(1)
        self.orders, self.news = grid.table(np.int32, ORDERS), grid.table(np.int32, news.ENTRIES)
        grid.run(news.clear_news, self.news, rows=range(1))
        units = Units(grid, np.dtype(np.uint8))
        units.start(np.ones(1), np.ones(1, bool))
        self.scene = Scene(self.gains, units.table, self.lessons, self.orders)
        self.evidence = Evidence(self.frame, self.still, self.candidates, self.calm, self.scene)
        self.runs = new_runs(grid, COLUMNS - TALLIES)

    def image(self, values):
        image = self.grid.image(np.uint8, np.atleast_3d(values).shape[2])
        put(image, values)
        return image

    def order(self, *entries):
        self.orders.set(np.isin(np.arange(ORDERS), entries))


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
