"""A lost object that turns up again too far away to be paired, and so begins a new track."""

import math

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import helper
from stillscene.objects.tracking.appearance import compare
from stillscene.objects.tracking.motion import speed_of
from stillscene.objects.tracking.tables import (
    NONE,
    Picture,
    Record,
    Records,
    box_of,
    size_of,
)

AREA_RATIO = 0.7  # as a logarithm
LIKENESS = 0.4  # of the colours


@helper
def former_self(tracks: Records, index: int, lost: NDArray[np.int64], picture: Picture) -> int:
    """Return the lost track that a newly proved one most likely continues, or `NONE`."""
    new, best, least = tracks[index], NONE, 1.0
    x, y = (new.first_left + new.first_right) / 2, (new.first_top + new.first_bottom) / 2
    for candidate in lost:
        old = tracks[candidate]
        if not old.id or old.unseen < new.age or abs(math.log(old.area / new.area)) > AREA_RATIO:
            continue
        reach = size_of(old) + max(speed_of(old), speed_of(new)) * old.unseen / 2
        distance = min(math.hypot(old.x - x, old.y - y), math.hypot(old.x - new.x, old.y - new.y))
        is_onward = old.speed_x * new.speed_x + old.speed_y * new.speed_y >= 0
        is_nearest = distance < least * reach and is_onward
        if is_nearest and compare(old, picture, new.blob, box_of(new))[1] > LIKENESS:
            best, least = candidate, distance / reach
    return best


@helper
def take_over(new: Record, old: Record) -> None:
    """Give a track the identity of a lost one, which ends in its place."""
    new.id, new.farthest, old.id, old.parent = old.id, math.inf, 0, old.serial
    new.serial, old.serial = old.serial, new.serial
    old.unseen = math.inf
