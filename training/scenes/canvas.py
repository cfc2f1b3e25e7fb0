"""One frame while it is drawn, with its truth."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Setting:
    """What all the layers of a scene share.

    `zoom` enlarges every size from that at 320x240, and `pace` multiplies every speed.
    """

    height: int
    width: int
    frames: int
    zoom: float
    pace: float
    vividness: float
    ground: np.ndarray


class Canvas:
    """A picture in levels from 0 to 255, and what each pixel shows.

    Attributes
    ----------
    objects
        The number of the object that covers most of each pixel, or 0.
    shade
        The share of the light that objects' shadows take.
    restless
        Not 0 where the background changes for a moment only, and must not be replaced.
    """

    def __init__(self, ground: np.ndarray) -> None:
        self.picture = ground.copy()
        self.objects, self.restless = (np.zeros(ground.shape[:2], np.uint8) for _ in range(2))
        self.shade = np.zeros(ground.shape[:2], np.float32)

    def place(self, sprite: np.ndarray, matrix: np.ndarray, rim: int = 2):
        """Return a sprite transformed, and the slices that it covers; None if it is out of view."""
        height, width = sprite.shape[:2]
        corners = matrix @ np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
        left, top = np.maximum(corners.min(axis=1) - rim, 0).astype(int)
        right, bottom = np.minimum(corners.max(axis=1) + rim, self.shade.shape[::-1]).astype(int)
        if right <= left or bottom <= top:
            return None
        moved = matrix - [[0, 0, left], [0, 0, top]]
        placed = cv2.warpAffine(sprite, moved, (right - left, bottom - top))
        return placed, (slice(top, bottom), slice(left, right))

    def cover(
        self, sprite: np.ndarray, where: tuple[slice, slice], number: int = 0, adds: bool = False
    ) -> None:
        """Lay a sprite with its alpha multiplied in over the picture, as object `number`.

        One that `adds` hides nothing, like a glowing cell.
        """
        alpha = cv2.extractChannel(sprite, 3)
        behind = self.picture[where]
        if not adds:
            behind = cv2.multiply(behind, cv2.cvtColor(1 - alpha, cv2.COLOR_GRAY2RGB))
        self.picture[where] = behind + cv2.cvtColor(sprite, cv2.COLOR_RGBA2RGB)
        is_covered = alpha > 0.5
        self.objects[where][is_covered], self.shade[where][is_covered] = number, 0

    def multiply(self, factors: np.ndarray, where: tuple = (slice(None), slice(None))) -> None:
        """Multiply all channels by a map."""
        self.picture[where] *= cv2.cvtColor(factors, cv2.COLOR_GRAY2RGB)
