"""A method as it was published: its own decision and updates, without the scene stages."""

from collections.abc import Sequence

import numpy as np

from stillscene.compute import Buffer
from stillscene.models.base import Model, saves
from stillscene.scene.interface import Detection, Detector
from stillscene.scene.weighting import ScoreWeighting


class PlainDetector(Detector):
    """Calls a `Model` in the order that it documents."""

    saved_state = saves("model")

    def __init__(self, model: Model, weighting: ScoreWeighting) -> None:
        self.model, self._weighting = model, weighting
        self._score, self._mask = (model.grid.image(np.uint8, keep=False) for _ in range(2))

    @property
    def ready(self) -> bool:
        return self.model.ready

    def start(self, frame: Buffer, steps: Sequence[float], from_black: Sequence[bool]) -> None:
        self.model.start(frame)

    def detect(self, frame: Buffer, may_learn: bool) -> Detection:
        self._frame = frame
        self.model.score(frame, self._score)
        score = self._weighting.apply(self._score, out=self._score)
        self.model.decide(frame, score, self._mask)
        return Detection(self._mask, score, [False] * self.model.grid.cameras)

    def learn(self, mask: Buffer, seconds: float) -> None:
        self.model.learn(self._frame, mask, seconds)
        self.model.frames += 1

    def draw_background(self, out: Buffer) -> None:
        self.model.background(out)
