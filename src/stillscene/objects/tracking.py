"""Objects, and identities that last from frame to frame.

The rest of the package knows only `Object`, `describe` and the three methods of `Tracker`. How
blobs are paired with objects is left to `pairing`, which nothing else imports.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillscene.objects.blobs import Blobs
from stillscene.objects.pairing import AREA, ID, RESTING_SINCE, ROWS, SIZE, X, Y, follow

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


class Tracker:
    """Gives each blob the identity of the object that it continues.

    Call `update` with each frame in turn. `state` and `restore` take it through a saved model.

    Notes
    -----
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
        """Continue from what `state` returned; raise `ValueError` for anything else."""
        tracks, next_id = (np.asarray(state.get(name)) for name in ("tracks", "next_id"))
        if tracks.dtype != np.float64 or tracks.shape[:-1] != (ROWS,):
            raise ValueError("The tracker's table is missing, or has the wrong shape or type.")
        if next_id.dtype.kind not in "iu" or next_id.shape or next_id < 1:
            raise ValueError("The tracker's next identity must be one whole number, from 1.")
        self._tracks, self._next_id = tracks.copy(order="C"), int(next_id)


def _objects(blobs: Blobs, ids: list[Any], moving: list[Any]) -> list[Object]:
    box = (blobs.left, blobs.top, blobs.width, blobs.height)
    columns = [column.tolist() for column in (*box, blobs.area, blobs.x, blobs.y, blobs.score)]
    return list(map(Object._make, zip(ids, *columns, moving, strict=True)))
