"""When tracks begin, are confirmed and end."""

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import helper, host_helper, host_loop
from stillscene.objects.tracking import motion
from stillscene.objects.tracking.appearance import learn_template
from stillscene.objects.tracking.clutter import note_clutter
from stillscene.objects.tracking.confirming import is_object, is_trusted
from stillscene.objects.tracking.groups import NO_CUT, divide, find_neck, fuse_pieces
from stillscene.objects.tracking.relinking import former_self, take_over
from stillscene.objects.tracking.tables import (
    NONE,
    TRACK,
    UNSEEN,
    WHOLE,
    Picture,
    Record,
    Records,
    box_of,
    filtered_box,
    overlap,
    size_of,
    touches_edge,
)

# For how long a track may be unseen: before it is confirmed, at the picture's edge, and otherwise.
TENTATIVE_PATIENCE, EDGE_PATIENCE, PATIENCE = 0.25, 0.3, 3.0
HIDDEN_PATIENCE, RESTING_PATIENCE = 4.0, 30.0  # for how long it may be hidden, and if it is at rest
TIME_LAPSE_PATIENCE = 2  # frames
PARENT_MARGIN = 0.25  # sizes
APPENDAGE = 0.25  # of an object's area


@host_helper
def begin_tracks(
    tracks: Records,
    blobs: Records,
    neighbours: NDArray[np.int64],
    picture: Picture,
    scene: Record,
) -> Records:
    """Return the tracks, with a new one for each group that is divided and each blob left over."""
    count = len(tracks)
    fuse_pieces(tracks, blobs, scene)
    for blob in blobs:
        count += blob.track == NONE
    for track in tracks:
        count += find_neck(track, scene) != NO_CUT
    if count == len(tracks):
        return tracks
    more, count = np.zeros(count, TRACK), len(tracks)
    for index, track in enumerate(tracks):
        more[index] = track
        cut = find_neck(track, scene)
        if cut != NO_CUT:
            divide(more, index, count, cut, blobs, picture, scene)
            count += 1
    for index, blob in enumerate(blobs):
        if blob.track == NONE:
            blob.track, blob.sharers = count, 1
            _begin(more[count], blob, index, scene)
            learn_template(more, count, blobs, picture, box_of(blob), 1.0)
            if neighbours[index] != NONE:
                parent = tracks[neighbours[index]]
                more[count].parent = parent.serial
                more[count].is_companion = blob.area > APPENDAGE * parent.area
            count += 1
    return more


@host_helper
def confirm_tracks(
    tracks: Records, neighbours: NDArray[np.int64], picture: Picture, scene: Record
) -> None:
    """Give identities to the tracks that have proved themselves."""
    lost, count = np.empty(len(tracks), np.int64), 0
    for index, track in enumerate(tracks):
        if track.id and track.unseen > 0:
            lost[count], count = index, count + 1
    for index, track in enumerate(tracks):
        if track.id or track.seen == UNSEEN:
            continue
        beside = neighbours[track.blob]
        is_appendage = beside != NONE and track.area < APPENDAGE * tracks[beside].area
        if is_trusted(track, scene) or (not is_appendage and is_object(track, scene, False)):
            former = former_self(tracks, index, lost[:count], picture)
            if former == NONE:
                _confirm(track, scene)
            else:
                take_over(track, tracks[former])


@host_loop
def confirm_promising(tracks: Records, scenes: Records) -> None:
    """Give the benefit of the doubt to the tracks that the end of the footage cuts short."""
    for track in tracks:
        if not track.id and track.seen != UNSEEN and is_object(track, scenes[0], True):
            _confirm(track, scenes[0])


@helper
def _confirm(track: Record, scene: Record) -> None:
    track.id, track.proof_time, scene.next_id = scene.next_id, scene.time, scene.next_id + 1


@host_helper
def find_neighbours(tracks: Records, blobs: Records, pairs: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return, for each blob, the confirmed track that it lies most beside."""
    neighbours, overlaps = np.full(len(blobs), NONE), np.zeros(len(blobs))
    for pair in range(len(pairs)):
        index, blob = pairs[pair]
        track = tracks[index]
        if track.id and track.seen != UNSEEN:
            around = filtered_box(track, PARENT_MARGIN * size_of(track))
            shared = overlap(around, box_of(blobs[blob]))
            if shared > overlaps[blob]:
                neighbours[blob], overlaps[blob] = index, shared
    return neighbours


@helper
def _begin(track: Record, blob: Record, index: int, scene: Record) -> None:
    track.serial, scene.next_serial = scene.next_serial, scene.next_serial + 1
    track.left, track.top, track.right, track.bottom = box_of(blob)
    track.first_left, track.first_top, track.first_right, track.first_bottom = box_of(blob)
    track.width, track.height = blob.right - blob.left, blob.bottom - blob.top
    track.area = track.seen_area = track.last_area = blob.area
    track.seen, track.sightings, track.blob = WHOLE, 1, index
    track.next_sharer = NONE
    motion.start(track, blob.left + track.width / 2, blob.top + track.height / 2, scene)
    track.last_x, track.last_y, track.first_time = track.x, track.y, scene.time


@host_helper
def prune(tracks: Records, scene: Record) -> tuple[Records, NDArray[np.int64]]:
    """Return the tracks that are still worth looking for, and the serials of the others."""
    kept, ended = 0, np.empty(len(tracks), np.int64)
    for index, track in enumerate(tracks):
        if _has_ended(track, scene):
            ended[index - kept] = track.serial
            if not track.id and not track.parent:
                note_clutter(track, scene)
            continue
        if kept < index:
            tracks[kept] = track
        kept += 1
    return tracks[:kept], ended[: len(tracks) - kept]


@helper
def _has_ended(track: Record, scene: Record) -> bool:
    if track.piece_of:
        return True
    if not track.id:
        return bool(track.unseen > max(TENTATIVE_PATIENCE, scene.step))
    if scene.is_time_lapse and track.unseen > (TIME_LAPSE_PATIENCE + 0.5) * scene.step:
        return True
    if track.unseen > EDGE_PATIENCE and touches_edge(filtered_box(track, 0.0), scene):
        return True
    rested = scene.time - track.rest_time > track.hidden + motion.STILL_SECONDS
    patience = RESTING_PATIENCE if rested else HIDDEN_PATIENCE
    return bool(track.unseen > PATIENCE or track.doubt > patience)
