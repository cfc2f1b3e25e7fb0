"""Objects, and identities that last from frame to frame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillscene.objects.pairing import AREA, ID, RESTING_SINCE, ROWS, SIZE, X, Y, follow

if TYPE_CHECKING:
    from stillscene.objects.blobs import Blobs

STILL_SECONDS = 1.0  # at rest, after which an object is no longer moving


class Object(NamedTuple):
    """One connected piece of foreground in one frame.

    Attributes
    ----------
    id : int or None
        The identity, counted from 1. None without tracking.
    left, top, width, height : int
        The bounding box, in pixels.
    area : int
        The number of pixels.
    x, y : float
        The centroid. The centre of the top left pixel is (0, 0).
    score : float
        The mean of the score map over the object; 1 is the threshold for foreground.
    moving : bool or None
        False once the object has stayed in one place for a second. None without tracking.
    """

    id: int | None
    left: int
    top: int
    width: int
    height: int
    area: int
    x: float
    y: float
    score: float
    moving: bool | None


def describe(blobs: Blobs) -> list[Object]:
    """Return one object for each blob, in the same order, without identities."""
    unknown = [None] * len(blobs)
    return _objects(blobs, unknown, unknown)


def moving_runs(runs: NDArray[np.int32], objects: Sequence[Object]) -> NDArray[np.int32]:
    """Return those of a frame's `Blobs.runs` that belong to objects that have not come to rest."""
    moving: NDArray[np.int32] = runs[np.array([each.moving for each in objects], bool)[runs[:, 0]]]
    return moving


class Tracker:
    """Gives each blob the identity of the object that it continues.

    Each known object is expected where its velocity takes it. Objects and blobs are then paired,
    best pair first, by distance and likeness of area. When two objects merge, the blob keeps one
    identity; the other waits for a second. Appearance is not used, so objects that overlap for
    longer come apart with a new identity, and may swap.
    """

    def __init__(self) -> None:
        self._tracks = np.zeros((ROWS, 0))
        self._next_id = 1

    def update(self, blobs: Blobs, time: float) -> list[Object]:
        """Return one object for each blob of the frame at `time` seconds, in the same order."""
        found = np.empty((ROWS, len(blobs)))
        found[X], found[Y], found[AREA] = blobs.x, blobs.y, blobs.area
        found[SIZE] = np.maximum(blobs.width, blobs.height)
        self._tracks = follow(self._tracks, found, float(time))

        ids, resting_since = self._tracks[[ID, RESTING_SINCE], : len(blobs)].tolist()
        for place, known in enumerate(ids):
            if not known:
                ids[place] = self._tracks[ID, place] = self._next_id
                self._next_id += 1
        moving = [time - since < STILL_SECONDS for since in resting_since]
        return _objects(blobs, list(map(int, ids)), moving)

    def state(self) -> dict[str, NDArray[Any]]:
        """Return a copy of everything that the tracker remembers, as plain arrays."""
        return {"tracks": self._tracks.copy(), "next_id": np.array(self._next_id)}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Continue from what `state` returned."""
        tracks = np.array(state["tracks"], np.float64, order="C")
        if tracks.ndim != 2 or len(tracks) != ROWS:
            raise ValueError(f"The tracker's table has the wrong shape, {tracks.shape}.")
        self._tracks, self._next_id = tracks, int(state["next_id"])


def _objects(blobs: Blobs, ids: list[Any], moving: list[Any]) -> list[Object]:
    box = (blobs.left, blobs.top, blobs.width, blobs.height)
    columns = [column.tolist() for column in (*box, blobs.area, blobs.x, blobs.y, blobs.score)]
    return list(map(Object._make, zip(ids, *columns, moving, strict=True)))
