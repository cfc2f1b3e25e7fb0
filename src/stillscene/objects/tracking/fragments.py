"""Blobs that are parts of an object, as when a post or its own colours cut it up."""

import math

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import helper
from stillscene.objects.tracking.sizes import OBJECT_SHARE, usual_size
from stillscene.objects.tracking.tables import (
    NONE,
    Record,
    Records,
    box_of,
    filtered_box,
    overlap,
    size_of,
)

FRAGMENT_MARGIN, FRAGMENT_SHARE = 0.1, 0.5  # of the track's size; of the fragment's box
WIDEST_GAP, GAP_TRAVEL = 0.3, 0.2  # sizes
MOST_OF_IT = 0.8  # of a track's area


@helper
def gather_fragments(
    tracks: Records,
    blobs: Records,
    pairs: NDArray[np.int64],
    shares: NDArray[np.float64],
) -> None:
    """Give each free blob to the track that it lies most within. `shares` starts as zeros."""
    for pair in range(len(pairs)):
        index, piece = pairs[pair]
        track, blob = tracks[index], blobs[piece]
        if blob.sharers == 0 and track.blob != NONE:
            around = filtered_box(track, FRAGMENT_MARGIN * size_of(track))
            share = overlap(around, box_of(blob)) / overlap(box_of(blob), box_of(blob))
            if share > max(FRAGMENT_SHARE, shares[piece]):
                blob.track, shares[piece] = index, share


@helper
def release_fragments(
    tracks: Records, blobs: Records, scene: Record, totals: NDArray[np.float64]
) -> None:
    """Free the fragments that have come apart from their tracks. `totals` starts as zeros.

    Scenery that cuts an object in two hides some of it, so pieces that add up were not cut.
    """
    for blob in blobs:
        if blob.track != NONE:
            totals[blob.track] += blob.area
    for blob in blobs:
        if blob.sharers or blob.track == NONE:
            continue
        track = tracks[blob.track]
        main = blobs[track.blob]
        are_objects = _is_object_sized(blob, main, scene) and _is_object_sized(main, blob, scene)
        adds_up = main.sharers == 1 and totals[blob.track] > MOST_OF_IT * track.area
        size = math.sqrt(min(blob.area, main.area) if are_objects else main.area)
        is_wide = (are_objects or adds_up) and _gap(blob, main) > WIDEST_GAP * size
        if is_wide or (are_objects and _gap_travel(track, blob, main, scene) > GAP_TRAVEL * size):
            blob.track = NONE
            if main.sharers == 1 and blob.area > (1 - MOST_OF_IT) * track.area:
                track.area = 0.0  # Its size must be measured anew.


@helper
def _gap_travel(track: Record, a: Record, b: Record, scene: Record) -> float:
    """Return how far the gap between two pieces has gone with them. That of a post stays put."""
    x = (max(a.left, b.left) + min(a.right, b.right)) / 2
    y = (max(a.top, b.top) + min(a.bottom, b.bottom)) / 2
    if track.age - track.gap_age > 1.5 * scene.step or track.gap_age == 0:
        track.gap_x, track.gap_y = x, y
    track.gap_age = track.age
    return math.hypot(x - track.gap_x, y - track.gap_y)


@helper
def _gap(a: Record, b: Record) -> float:
    return float(max(a.left - b.right, b.left - a.right, a.top - b.bottom, b.top - a.bottom))


@helper
def _is_object_sized(blob: Record, other: Record, scene: Record) -> bool:
    usual = usual_size(scene, (blob.top + blob.bottom) / 2, other.area)
    return bool(blob.area > OBJECT_SHARE * usual**2 > 0)
