"""The subtractors whose files are kept for each format: see tools/write_model_fixture.py."""

import numpy as np

import stillscene
from stillscene.models.base import THRESHOLD, Model
from stillscene.models.frame_difference import FrameDifference
from stillscene.models.selectivity import Selectivity

LEARNT, SEQUEL = 124, 8
HEIGHT, WIDTH = 12, 22


class CreepingMedian(Model):
    """A user's model, with each kind of attribute that is saved without being named."""

    def __init__(self, grid, channels, settings):
        super().__init__(grid, channels, settings)
        self.picture = np.zeros((grid.cameras, grid.height, grid.width, channels), np.int16)
        self.brightness = np.zeros(0)
        self.threshold = 60
        self.last = grid.image(np.uint8, channels)
        self.selectivity = Selectivity(grid, max_fg_age=6)

    def start(self, frame):
        self.picture[:] = frame.get()

    def score(self, frame, score):
        distance = np.abs(frame.get() - self.picture).max(axis=-1, keepdims=True)
        score.set(np.minimum(np.ceil(distance / self.threshold * THRESHOLD), 255))

    def learn(self, frame, mask, seconds):
        free = self.selectivity.withhold(mask).get() == 0
        self.picture = self.picture + free * np.sign(self.last.get() - self.picture)
        self.brightness = np.append(self.brightness, frame.get().mean())
        self.threshold = 20 + 40 / len(self.brightness)
        self.last.set(frame.get())

    def background(self, out):
        out.set(self.picture)


class CountingDifference(FrameDifference):
    """A user's subclass of a built-in method, with state of its own."""

    def __init__(self, grid, channels, settings):
        super().__init__(grid, channels, settings)
        self.turn = 0

    def learn(self, frame, mask, seconds):
        self.turn = (self.turn + 1) % 3
        if self.turn == 0:
            super().learn(frame, mask, seconds)


def as_given(frames):
    return frames


REGION = np.broadcast_to(np.arange(WIDTH) < 18, (HEIGHT, WIDTH))

CASES = {method: ({"method": method}, as_given) for method in stillscene.methods()} | {
    "sakbot": ({"method": "sakbot", "blob_area": 0}, as_given),
    "tracked, in a region": ({"track": True, "region": REGION, "hold": np.inf}, as_given),
    "two cameras": ({"cameras": 2}, lambda frames: np.stack([frames, frames[:, ::-1]], axis=1)),
    "16-bit grey": ({}, lambda frames: frames[..., 1].astype(np.uint16) * 3 + 7000),
    "float": ({"method": "gaussian"}, lambda frames: frames.astype(np.float32) / 255),
    "refined": ({"method": "running-average", "refine": True}, as_given),
    "own": ({"method": CreepingMedian}, as_given),
    "own, refined": ({"method": CreepingMedian, "refine": True}, as_given),
    "own subclass": ({"method": CountingDifference}, as_given),
}
PICKLED = ("joint-meanshift", "sakbot", "own")


def clip():
    """Return tiny frames of rough ground, which a box enters just before the model is saved."""
    rng = np.random.default_rng(0)
    ground = rng.integers(0, 40, (HEIGHT, WIDTH, 1)) + np.array([90, 70, 50])
    frames = (ground + rng.integers(0, 3, (LEARNT + SEQUEL, *ground.shape))).astype(np.uint8)
    stripes = np.array([40, 190, 240]) - 12 * abs(np.arange(8) - 4)[:, None] * [0, 1, 1]
    for step, frame in enumerate(frames[LEARNT - 4 :]):
        frame[2:10, 2 + step : 10 + step] = stripes
    return frames


def load(case, path):
    method = CASES[case][0].get("method")
    return stillscene.load(path, method=method if isinstance(method, type) else None)


def sequel(case, subtractor):
    """Return the masks of the frames that follow the saving, and the background after them."""
    masks = [subtractor.apply(frame) for frame in CASES[case][1](clip())[LEARNT:]]
    return {f"{case}: masks": np.array(masks), f"{case}: background": subtractor.background()}
