"""Which blobs belong to which tracks.

First, tracks and blobs that are alike are paired, one to one. A track left over then takes the blob
that lies under it, even if it must share. A blob left over is a fragment of the track that it lies
within, or else something new.
"""

import math

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import helper, host_helper
from stillscene.objects.tracking.appearance import compare
from stillscene.objects.tracking.assignment import auction, overlapping
from stillscene.objects.tracking.fragments import gather_fragments, release_fragments
from stillscene.objects.tracking.motion import REACH_PIXELS, speed_of
from stillscene.objects.tracking.sizes import OBJECT_SHARE, usual_size
from stillscene.objects.tracking.tables import (
    NONE,
    Box,
    Picture,
    Record,
    Records,
    box_of,
    filtered_box,
    overlap,
    size_of,
    touches_edge,
)

# Costs are roughly minus the logarithm of a likelihood.
UNPAIRED_COST, SHARING_DISCOUNT = 11.0, 4.0
TENTATIVE_COST, COLOUR_COST = 1.5, 6.0
PLACE_SPREAD, AREA_SPREAD, SIDE_SPREAD = 0.2, 0.3, 0.4  # shares of the size, the area and a side

LEAST_COVER = 0.15  # of a track, for a blob to be under it
LEAST_CLAIM = 0.15  # of a blob
MOST_SHARERS = 16  # A blob over more tracks is a flood, in which none can be found.


@host_helper
def match(tracks: Records, blobs: Records, picture: Picture, scene: Record) -> NDArray[np.int64]:
    """Link predicted tracks and blobs to each other. Return the pairs of them that are near."""
    reaches, boxes = np.empty((len(tracks), 4)), np.empty((len(blobs), 4))
    for index, track in enumerate(tracks):
        _store(reaches, index, filtered_box(track, _reach(track, scene)))
    for index, blob in enumerate(blobs):
        _store(boxes, index, box_of(blob))
    pairs = overlapping(reaches, boxes)

    costs, covers = np.empty(len(pairs)), np.zeros(len(tracks))
    under = np.full(len(tracks), NONE)
    for pair in range(len(pairs)):
        index, blob = pairs[pair]
        track = tracks[index]
        costs[pair] = _cost(track, blobs[blob], blob, picture, scene)
        if overlap(filtered_box(track, 0.0), box_of(blobs[blob])) > 0:
            cover, _ = compare(track, picture, blob, filtered_box(track, 0.0))
            if cover > covers[index]:
                covers[index], under[index] = cover, blob

    paired = auction(pairs, costs, UNPAIRED_COST - SHARING_DISCOUNT * covers, len(blobs))
    wanted = np.zeros(len(blobs))
    for index, track in enumerate(tracks):
        if paired[index] != NONE:
            blobs[paired[index]].twin = index
        elif covers[index] >= LEAST_COVER:
            paired[index] = under[index]
        if paired[index] != NONE:
            wanted[paired[index]] += track.area
    for is_confirmed in (True, False):
        for index, track in enumerate(tracks):
            blob = paired[index]
            has_turn = blob != NONE and (track.id > 0) == is_confirmed
            if has_turn and _may_take(track, blobs[blob], wanted[blob], scene):
                _attach(tracks, index, blobs, blob)
    gather_fragments(tracks, blobs, pairs, np.zeros(len(blobs)))
    release_fragments(tracks, blobs, scene, np.zeros(len(tracks)))
    return pairs


@helper
def _store(boxes: NDArray[np.float64], index: int, box: Box) -> None:
    """Assigning to the whole row would take Numba seconds longer to compile."""
    boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3] = box


@helper
def _reach(track: Record, scene: Record) -> float:
    """The last step is part of the reach, so that an object which stops dead is still found."""
    doubt = 2 * math.sqrt(track.position_variance)
    if track.unseen > 0:
        doubt = min(doubt, size_of(track) + REACH_PIXELS)
    return float(max(doubt, REACH_PIXELS) + speed_of(track) * scene.step)


@helper
def _cost(track: Record, blob: Record, index: int, picture: Picture, scene: Record) -> float:
    """Return how unlikely it is that a blob is all of a track, and nothing else."""
    width, height = blob.right - blob.left, blob.bottom - blob.top
    least = (PLACE_SPREAD * size_of(track) + 1) ** 2 + (speed_of(track) * scene.step / 4) ** 2
    variance = least + track.position_variance
    squares = (blob.left + width / 2 - track.x) ** 2 + (blob.top + height / 2 - track.y) ** 2
    cost = 3 * math.log1p(squares / (4 * variance)) + math.log(variance / least)

    # The few pixels that are added steady the ratios of tiny objects.
    misfit = (math.log((blob.area + 8) / (track.area + 8)) / AREA_SPREAD) ** 2
    misfit += (math.log((width + 2) / (track.width + 2)) / SIDE_SPREAD) ** 2
    misfit += (math.log((height + 2) / (track.height + 2)) / SIDE_SPREAD) ** 2
    is_cut = track.unseen == 0 and touches_edge(box_of(blob), scene)
    cost += misfit / (8 if is_cut else 2) + (0.0 if track.id else TENTATIVE_COST)
    if cost < UNPAIRED_COST:
        cost += COLOUR_COST * (1 - compare(track, picture, index, box_of(blob))[1])
    return float(cost)


@helper
def _may_take(track: Record, blob: Record, wanted: float, scene: Record) -> bool:
    """Tell whether a track may have a blob, which tracks with `wanted` pixels in all lie on."""
    if blob.sharers >= MOST_SHARERS:
        return False
    if track.id:  # Specks do not make up a large thing that has come over them.
        return bool(wanted + 8 >= LEAST_CLAIM * blob.area)
    least = OBJECT_SHARE * usual_size(scene, track.y, track.area) ** 2
    is_promising = track.sightings >= 3 and track.area > least > 0
    return bool(LEAST_CLAIM * track.area >= blob.claimed or is_promising)


@helper
def _attach(tracks: Records, index: int, blobs: Records, chosen: int) -> None:
    track, blob = tracks[index], blobs[chosen]
    track.blob, track.next_sharer = chosen, blob.track
    blob.track, blob.sharers = index, blob.sharers + 1
    blob.claimed += track.area
