"""What the scene stages need of a model, and what they give it."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from stillscene.compute import Buffer, Grid, helper
from stillscene.compute.lanes import Lanes, u8
from stillscene.models.base import Method, saves

LEARN, HOLD, REPLACE = 0, 1, 2
"""Values of the update mask: learn the frame, keep the model, or start again from the frame."""

UNIT, TOLERANCE_SCALE, HALVINGS, FROM_BLACK = range(4)
"""Entries of `Context.noise_scale`: the pixel counts in one level of tolerance; and a factor on
every allowance for a change of light or position, also as a number of halvings. For bright 8-bit
colour these are 1, 1 and 0. Last, whether level 0 is true black."""

RESTART, HURRY, ALIGN, SHAKING, PROVED, PRIMING, FLAGS = range(7)
"""Entries of `Context.camera_flags`, which are true for a camera that is to start again, to follow
changing light, to be searched for a shift, to allow for shake, to have its calm background
remembered, or to learn from scattered frames before the first."""


class Context(NamedTuple):
    """What every stage may read besides the frame: buffers on the host, views in a kernel.

    `scene.buffers` says what each holds.
    """

    gains: Any
    noise_scale: Any
    update_mask: Any
    camera_flags: Any


class StagedModel(Method):
    """A model as the scene stages see it.

    Frames are luma and, in colour, two chroma: uint8 levels, or uint16 in 256ths of a level.

    Attributes
    ----------
    background
        The likeliest background, as an image like the frames.
    """

    saved_state = saves("background")
    background: Buffer

    @abstractmethod
    def __init__(self, grid: Grid, channels: int, dtype: np.dtype[Any], settings: Any) -> None:
        """Declare buffers."""

    @property
    def ready(self) -> bool:
        """False while the model is still gathering what it needs to tell foreground."""
        return True

    @abstractmethod
    def start(self, frame: Buffer, context: Context) -> None:
        """For the cameras flagged `RESTART`, take the frame for the background."""

    @abstractmethod
    def score(self, frame: Buffer, context: Context, score: Buffer) -> None:
        """Write each pixel's score: the lower of those with and without the change of light."""

    @abstractmethod
    def learn(self, frame: Buffer, context: Context, seconds: float) -> None:
        """Learn a frame as the update mask says."""

    def end_priming(self) -> None:
        """Note that the frames of priming have been learnt, and the footage itself comes next."""


@helper
def is_replaced(context: Context, starting: bool) -> Lanes:
    """Tell whether a pixel forgets its model: in `start` by a flag, in `learn` by its update."""
    if starting:
        return u8(context.camera_flags[RESTART]) != 0
    return context.update_mask[0] == REPLACE
