"""An object in one frame, as callers see it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from stillscene.objects.blobs import Blobs
from stillscene.objects.tracking.tables import MERGED


class Object(NamedTuple):
    """An object in one frame; without tracking, one connected piece of foreground.

    Attributes
    ----------
    id : int or None
        The identity, counted from 1. None without tracking.
    left, top, width, height : int
        The box, in pixels. It takes in any part that is hidden.
    area : int
        The number of pixels that show.
    x, y : float
        Their centroid; the box's centre if the object is merged, or much of it is hidden. The
        centre of the top left pixel is (0, 0).
    score : float
        The mean of the score map over the object's blob; 1 is the threshold for foreground.
    moving : bool or None
        False once the object has stayed in one place for a second. None without tracking.
    merged : bool or None
        Whether it shares its blob with another object. None without tracking.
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
    merged: bool | None = None


def describe(blobs: Blobs) -> list[Object]:
    """Return one object for each blob, in the same order, without identities."""
    box = (blobs.left, blobs.top, blobs.width, blobs.height)
    columns = [column.tolist() for column in (*box, blobs.area, blobs.x, blobs.y, blobs.score)]
    return [Object._make((None, *values, None, None)) for values in zip(*columns, strict=True)]


def identified(rows: Iterable[tuple[Any, ...]]) -> list[Object]:
    """Return an object for each `TrackRow` that has an identity, in the same order."""
    return [tuple.__new__(Object, (*row[:10], row[10] == MERGED)) for row in rows if row[0]]
