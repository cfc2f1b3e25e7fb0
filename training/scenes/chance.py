"""The random draws that scenes are made of."""

import math

import cv2
import numpy as np


class Chance(np.random.Generator):
    """A seeded generator with a few more distributions."""

    def __init__(self, *seed: int) -> None:
        super().__init__(np.random.PCG64(seed))

    def happens(self, probability: float) -> bool:
        return bool(self.random() < probability)

    def scale(self, low: float, high: float) -> float:
        """Draw a number whose logarithm is uniform."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def sign(self) -> int:
        return 1 if self.happens(0.5) else -1

    def pick(self, **weights: float) -> str:
        shares = np.array(list(weights.values()), float)
        return list(weights)[self.choice(len(shares), p=shares / shares.sum())]

    def field(self, height: int, width: int, grain: float, stretch: float = 1) -> np.ndarray:
        """Draw smooth noise of deviation about 1, with blots `grain` pixels high."""
        shape = int(height / grain) + 2, int(width / (grain * stretch)) + 2
        coarse = self.standard_normal(shape, np.float32)
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)

    def wander(self, frames: int, period: float, *shape: int) -> np.ndarray:
        """Draw series of deviation about 1 that change course every `period` frames."""
        knots = self.standard_normal((int(frames / period) + 3, math.prod(shape)), np.float32)
        series = cv2.resize(knots, (knots.shape[1], round(len(knots) * period) + 1), None, 0, 0, 2)
        return series[:frames].reshape(frames, *shape)
