"""What the scene stages need of a model, and what they give it."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from stillscene.compute import Buffer, Grid, helper
from stillscene.compute.lanes import Lanes, u8
from stillscene.models.base import Method

LEARN, HOLD, REPLACE = 0, 1, 2
"""A pixel's lesson: learn the frame, keep the model, or start again from the frame."""

UNIT, FINENESS, HALVINGS, FROM_BLACK = range(4)
"""Entries of `Scene.units`: the pixel counts in one level of tolerance; and a factor on every
allowance for a change of light or position, also as a number of halvings. For 8-bit frames these
are 1, 1 and 0. Last, whether level 0 is true black. See `scene.units`."""

RESTART, HURRY, STEADY, SHAKING, SETTLE, SURVEY, ORDERS = range(7)
"""Entries of `Scene.orders`, which are true for a camera that is to start again, to follow
changing light, to be steadied, to allow for shake, to clear what a restart has left behind, or to
learn from scattered frames before the first."""


class Scene(NamedTuple):
    """What the stages know of the present frame: buffers on the host, views in a rule."""

    gains: Any
    """For each cell, the present light as a multiple of the model's; padded by one cell."""
    units: Any
    lessons: Any
    """An image: the last frame's lessons while scoring, and this frame's while learning."""
    orders: Any


class StagedModel(Method):
    """A model as the stages see it.

    Frames are luma and, in colour, two chroma: uint8 levels, or uint16 in 256ths of a level.

    Attributes
    ----------
    still
        The likeliest background, as an image like the frames.
    """

    still: Buffer
    ready = True

    @abstractmethod
    def __init__(self, grid: Grid, channels: int, dtype: np.dtype[Any], settings: Any) -> None:
        """Declare buffers."""

    @abstractmethod
    def start(self, frame: Buffer, scene: Scene) -> None:
        """For the cameras ordered to `RESTART`, take the frame for the background."""

    @abstractmethod
    def score(self, frame: Buffer, scene: Scene, score: Buffer) -> None:
        """Write each pixel's score: the lower of those with and without the change of light."""

    @abstractmethod
    def learn(self, frame: Buffer, scene: Scene, seconds: float) -> None:
        """Learn a frame as its lessons say."""

    def end_survey(self) -> None:
        """Note that the frames of a survey have been learnt, and the footage itself comes next."""


@helper
def is_replaced(scene: Scene, starting: bool) -> Lanes:
    """Tell whether a pixel forgets its model: on `start` by order, in `learn` by its lesson."""
    lesson = u8(REPLACE * scene.orders[RESTART]) if starting else scene.lessons[0]
    return lesson == REPLACE
