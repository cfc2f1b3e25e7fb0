"""What a subtractor says about one frame."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stillscene.compute.device import on_host
from stillscene.imaging.labels import THRESHOLD
from stillscene.objects.blobs import Blobs, find_blobs
from stillscene.objects.tracking import Object, describe


@dataclass(frozen=True)
class Sighting:
    """One frame's objects, without its mask and scores. The attributes are as in `Result`."""

    ready: bool
    scene_change: bool
    time: float
    blobs: Blobs
    objects: list[Object]


@dataclass(eq=False)
class Result:
    """One frame's result. Its arrays belong to the caller, and are where the frame was.

    Attributes
    ----------
    mask
        uint8 of (height, width): 0 for background, 127 for shadow, 255 for foreground.
    ready
        False while the model is still starting.
    scene_change
        Whether the light or the camera changed on this frame; found by the scene stages, and
        when deep frames need another range.
    time
        The frame's time in seconds.
    """

    mask: NDArray[np.uint8]
    ready: bool
    scene_change: bool
    time: float
    _score: NDArray[np.uint8] = field(repr=False)

    @cached_property
    def score(self) -> NDArray[np.float32]:
        """Each pixel's distance from the background, from 0 to 4; the threshold is 1."""
        has_arithmetic = hasattr(self._score, "__mul__")  # Numba's own GPU arrays have none
        return (self._score if has_arithmetic else on_host(self._score)) * np.float32(1 / THRESHOLD)

    @cached_property
    def blobs(self) -> Blobs:
        """The mask's connected pieces, as arrays."""
        return find_blobs(on_host(self.mask), on_host(self._score))

    @cached_property
    def objects(self) -> list[Object]:
        """One object for each blob; with `track=True` they have lasting identities."""
        return describe(self.blobs)
