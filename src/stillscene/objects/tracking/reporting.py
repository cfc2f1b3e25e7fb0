"""A frame's rows: each track that was seen, with its box and its share of the blobs' pixels."""

import math

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import helper, host_helper, host_loop
from stillscene.objects.tracking.confirming import STEADY_FLICKER
from stillscene.objects.tracking.motion import is_moving
from stillscene.objects.tracking.sizes import usual_size
from stillscene.objects.tracking.tables import (
    MERGED,
    NONE,
    PARTIAL,
    ROW,
    UNSEEN,
    Box,
    Record,
    Records,
    box_of,
    filtered_box,
    first_box,
    overlap,
    touches_edge,
)

CLIPPED_SHARE = 0.5  # A fitted box is cut down to its blob's, unless less than this would be left.
LEFT_SHARE = 0.45  # of the usual area; what is larger may be somebody who stands
OPENING = 1.0  # seconds; what is seen this soon may always have been there
_STRIDES = 8  # A shared run is cut in steps of this many to an object's width.


@host_helper
def report(
    tracks: Records, blobs: Records, runs: NDArray[np.int32], scene: Record
) -> tuple[Records, NDArray[np.int32]]:
    """Return a `ROW` for each track that was seen, and the runs with the rows' indices."""
    row_of, count = np.full(len(tracks), NONE), 0
    for index, track in enumerate(tracks):
        if track.seen != UNSEEN:
            row_of[index], count = count, count + 1
    rows, first_rows = np.zeros(count, ROW), np.full(len(blobs), NONE)
    for index, track in enumerate(tracks):
        if track.seen != UNSEEN:
            row, first = rows[row_of[index]], first_rows[track.blob]
            _describe(row, track, scene)
            row.score, row.next_sharer = blobs[track.blob].score, row_of[index]
            if first == NONE:
                first_rows[track.blob] = row_of[index]
            else:
                row.next_sharer, rows[first].next_sharer = rows[first].next_sharer, row_of[index]
    for index, blob in enumerate(blobs):
        if not blob.sharers:
            first_rows[index] = row_of[blob.track]
    owned, count = np.empty(runs.shape, np.int32), 0
    for run in range(len(runs)):
        owned[count, 0], owned[count, 1] = first_rows[runs[run, 0]], runs[run, 1]
        owned[count, 2], owned[count, 3] = runs[run, 2], runs[run, 3]
        count += owned[count, 0] != NONE
    return rows, share_pixels(rows, owned[:count])


@host_loop
def share_pixels(rows: Records, runs: NDArray[np.int32]) -> NDArray[np.int32]:
    """Give each pixel of a shared blob to the nearest sharer. Measure the rows, and return runs."""
    room = len(runs)
    for run in range(len(runs)):
        if rows[runs[run, 0]].next_sharer != runs[run, 0]:
            room += runs[run, 3] - runs[run, 2]
    shared, sums, count = np.empty((room, 4), np.int32), np.zeros((len(rows), 3), np.int64), 0
    for run in range(len(runs)):
        first, y, start, stop = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        while start < stop:
            owner, end = _nearest_sharer(rows, first, y, start, stop)
            shared[count, 0], shared[count, 1] = owner, y
            shared[count, 2], shared[count, 3] = start, end
            sums[owner, 0] += end - start
            sums[owner, 1] += (end - start) * (start + end - 1)
            sums[owner, 2] += (end - start) * y
            start, count = end, count + 1
    for index, row in enumerate(rows):
        row.area = sums[index, 0]
        if row.seen in (UNSEEN, PARTIAL, MERGED) or not row.area:
            row.x, row.y = row.left + (row.width - 1) / 2, row.top + (row.height - 1) / 2
        else:
            row.x, row.y = sums[index, 1] / (2 * row.area), sums[index, 2] / row.area
    return shared if count == room else shared[:count].copy()


@helper
def _nearest_sharer(rows: Records, first: int, y: int, start: int, stop: int) -> tuple[int, int]:
    """Return the row that a run's first pixel is nearest to, and where that stops being so."""
    if rows[first].next_sharer == first:
        return first, stop
    owner, x = NONE, start
    while x < stop:
        nearest, least, index = first, math.inf, first
        while least == math.inf or index != first:
            row = rows[index]
            across, down = (x - row.left) / row.width - 0.5, (y - row.top) / row.height - 0.5
            if across**2 + down**2 < least:
                nearest, least = index, across**2 + down**2
            index = row.next_sharer
        if owner != NONE and owner != nearest:
            break
        owner, x = nearest, x + max(rows[nearest].width // _STRIDES, 1)
    return owner, min(x, stop)


@helper
def _within(box: Box, bounds: Box) -> Box:
    left, top = (
        min(max(box[0], bounds[0]), bounds[2] - 1),
        min(max(box[1], bounds[1]), bounds[3] - 1),
    )
    return left, top, max(min(box[2], bounds[2]), left + 1), max(min(box[3], bounds[3]), top + 1)


@helper
def _reported_box(track: Record, scene: Record) -> Box:
    """Return the box around a track's pixels; or, if they are not all of it, the fitted box."""
    box, seen = filtered_box(track, 0.0), box_of(track)
    if track.seen == PARTIAL:
        box = min(box[0], seen[0]), min(box[1], seen[1]), max(box[2], seen[2]), max(box[3], seen[3])
    elif track.seen != MERGED:
        return seen
    elif overlap(box, seen) >= CLIPPED_SHARE * track.width * track.height:
        return _within(box, seen)
    return _within(box, (0.0, 0.0, scene.width, scene.height))


@helper
def _describe(row: Record, track: Record, scene: Record) -> None:
    left, top, right, bottom = _reported_box(track, scene)
    row.serial, row.id, row.parent, row.seen = track.serial, track.id, track.parent, track.seen
    row.left, row.top = int(left + 0.5), int(top + 0.5)
    row.width, row.height = int(right + 0.5) - row.left, int(bottom + 0.5) - row.top
    row.moving, row.moving_since = is_moving(track, scene.time), track.moving_since
    row.is_hidden, row.usual_size = track.hidden > 0, usual_size(scene, track.y, track.area)
    row.piece_of = track.piece_of
    is_small = row.usual_size == 0 or track.area < LEFT_SHARE * row.usual_size**2
    has_appeared = scene.age - track.age > OPENING and not touches_edge(
        first_box(track, 0.0), scene
    )
    row.was_left = (
        is_small and has_appeared and track.farthest < 1 and track.flicker < STEADY_FLICKER
    )
    row.rested = scene.time - max(track.rest_time, track.first_time)
    if track.id and track.proof_time == scene.time:
        row.proving_seconds = scene.time - track.first_time
