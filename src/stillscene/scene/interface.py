"""What a subtractor asks of a detector, with the scene stages or without."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from stillscene.compute import Buffer
from stillscene.models.base import Stateful


class Detection(NamedTuple):
    """One frame's mask and score, which last until it is learnt, and each camera's scene change."""

    mask: Buffer
    score: Buffer
    scene_changes: list[bool]


class Detector(Stateful, ABC):
    """Takes unpacked frames: `start` with the first, then `detect` and perhaps `learn` with each.

    Attributes
    ----------
    luma_and_chroma
        Whether it takes colour frames so, rather than in the caller's channels.
    dtype
        The frames' type: uint8 for levels, or uint16 for 256ths of a level.
    """

    luma_and_chroma: ClassVar[bool] = False
    dtype: np.dtype[Any] = np.dtype(np.uint8)

    @property
    @abstractmethod
    def ready(self) -> bool:
        """False while the model is still starting."""

    @abstractmethod
    def start(self, frame: Buffer, steps: Sequence[float], from_black: Sequence[bool]) -> None:
        """Set the model up from a frame. The other arguments are as in `NoiseScale`."""

    @abstractmethod
    def detect(self, frame: Buffer, may_learn: bool) -> Detection:
        """Find a frame's mask. Unless `may_learn`, nothing that is saved may change."""

    @abstractmethod
    def learn(self, mask: Buffer, seconds: float) -> None:
        """Learn the frame just detected, given its final mask and the time since the last."""

    @abstractmethod
    def draw_background(self, out: Buffer) -> None:
        """Write the background into a buffer like the frames."""
