"""What a subtractor says about one frame."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stillscene.compute.device import on_host
from stillscene.imaging.labels import THRESHOLD
from stillscene.objects.blobs import Blobs, find_blobs
from stillscene.objects.found import Object, describe, identified
from stillscene.objects.tracking import Tracked


@dataclass(frozen=True)
class Sighting:
    """One frame's objects, without its mask and scores. The attributes are as in `Result`."""

    ready: bool
    scene_change: bool
    time: float
    blobs: Blobs
    tracked: Tracked | None = field(default=None, repr=False, compare=False)

    @cached_property
    def objects(self) -> list[Object]:
        """As in `Result`."""
        return _objects_of(self)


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
    tracked
        With `track=True`, all that the tracker saw, including what is not yet known as an object.
    """

    mask: NDArray[np.uint8]
    ready: bool
    scene_change: bool
    time: float
    _score: NDArray[np.uint8] = field(repr=False)
    tracked: Tracked | None = field(default=None, repr=False)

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
        """One object for each blob; with `track=True`, the confirmed objects, with identities."""
        return _objects_of(self)


def _objects_of(found: Result | Sighting) -> list[Object]:
    return identified(found.tracked.rows.tolist()) if found.tracked else describe(found.blobs)
