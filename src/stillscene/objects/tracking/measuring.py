"""Bring each track's place, size and template up to date, from the blobs that it was given."""

import math

from stillscene.compute import helper
from stillscene.objects.tracking import motion
from stillscene.objects.tracking.appearance import learn_template, locate
from stillscene.objects.tracking.confirming import note_sighting
from stillscene.objects.tracking.sizes import learn_size, usual_size
from stillscene.objects.tracking.tables import (
    ENLARGED,
    MERGED,
    NONE,
    PARTIAL,
    UNSEEN,
    WHOLE,
    Picture,
    Record,
    Records,
    box_of,
    filtered_box,
    size_of,
    touches_edge,
)

WHOLE_RATIO = 1.4  # An object whose area is within this factor of the expected is seen whole.
# How long a size or a template is remembered, while the object is seen whole, and in part.
MEMORY_SECONDS, PARTIAL_MEMORY_SECONDS = 0.6, 3.0
FITTED_DOUBT = 1.5  # the error of a fitted place, beside that of a whole object's box
DWARFED, EXPLAINED = 0.08, 0.6  # shares of a blob: that of one track, and that of all its tracks
SPARE = 0.15  # of a track's area: a blob must be this much larger for its being there
IN_ONE_PIECE = 0.9  # of its pixels, for an object to tell the usual size
SAME_SHAPE = 0.25  # the logarithm of the change in its box's proportions, or in how full that is
VISIBLE = 0.15  # A track that explains less than this share of itself is hidden by another.


@helper
def predict(tracks: Records, scene: Record) -> None:
    """Move the tracks on to this frame, in the scene's perspective, and clear their links."""
    for track in tracks:
        before = usual_size(scene, track.y, track.area)
        motion.predict(track, scene.step)
        if before > 0:
            _rescale(track, usual_size(scene, track.y, 0.0) / before)
        track.blob = track.next_sharer = NONE
        track.left = track.top = math.inf
        track.right = track.bottom = track.seen_area = 0.0
        track.age += scene.step
        track.calm += scene.step


@helper
def _rescale(track: Record, factor: float) -> None:
    track.width, track.height = max(factor * track.width, 1.0), max(factor * track.height, 1.0)
    track.area *= factor**2


@helper
def measure(tracks: Records, blobs: Records, picture: Picture, scene: Record) -> None:
    """Update every track from its blobs, and note how it was `seen`."""
    for blob in blobs:
        if blob.track != NONE and blob.sharers <= 1:
            _enclose(tracks[blob.track], blob)
            tracks[blob.track].seen_area += blob.area
    for index, track in enumerate(tracks):
        track.seen = _how_seen(track, blobs, scene)
        if track.seen == WHOLE:
            _take_box(tracks, index, blobs, picture, scene)
        elif track.seen != UNSEEN:
            _fit_template(tracks, index, blobs, picture, scene)
        is_whole = track.seen == WHOLE and not touches_edge(box_of(track), scene)
        track.settled = track.settled + 1 if is_whole else 0
        if track.seen == UNSEEN:
            track.unseen += scene.step
        else:
            track.unseen = 0.0
        is_hidden = track.seen == UNSEEN or (track.seen != WHOLE and track.visibility < VISIBLE)
        track.hidden = track.hidden + scene.step if is_hidden else 0.0
        track.doubt = max(track.doubt + scene.step * (1.0 if is_hidden else -1.0), 0.0)
    for blob in blobs:
        _free_if_unseen(blob, tracks)


@helper
def _free_if_unseen(blob: Record, tracks: Records) -> None:
    """A blob is something new after all, if none of its tracks was found in it."""
    index = blob.track
    while index != NONE and tracks[index].seen == UNSEEN:
        index = tracks[index].next_sharer if blob.sharers else NONE
    if index == NONE:
        blob.track, blob.sharers = NONE, 0


@helper
def _how_seen(track: Record, blobs: Records, scene: Record) -> int:
    if track.blob == NONE:
        return UNSEEN
    if blobs[track.blob].sharers > 1:
        return MERGED
    if not track.id or track.area == 0 or touches_edge(box_of(track), scene):
        return WHOLE
    wider = (track.right - track.left) / track.width
    taller = (track.bottom - track.top) / track.height
    emptier = wider * taller * track.area / track.seen_area
    # It may have come nearer or gone farther. Whatever hid a part would also change its shape.
    if max(abs(math.log(wider / taller)), abs(math.log(emptier))) < SAME_SHAPE:
        return WHOLE
    if WHOLE_RATIO * (track.seen_area + 8) < track.area + 8:
        usual = usual_size(scene, track.y, track.area) ** 2
        if WHOLE_RATIO * track.seen_area < usual or usual == 0:
            return PARTIAL
        track.area = 0.0  # What is left is as large as objects are here.
        return WHOLE
    return ENLARGED if track.seen_area + 8 > WHOLE_RATIO * (track.area + 8) else WHOLE


@helper
def _take_box(tracks: Records, index: int, blobs: Records, picture: Picture, scene: Record) -> None:
    track = tracks[index]
    x, y = (track.left + track.right) / 2, (track.top + track.bottom) / 2
    is_cut = touches_edge(box_of(track), scene)
    note_sighting(track, x, y, scene)
    travelled = motion.speed_of(track) * scene.step / size_of(track)
    rate = min(max(scene.step / MEMORY_SECONDS, travelled / 2, 2 / (track.sightings + 1)), 1.0)
    if track.area == 0:  # It has split, and neither its size nor its place was that of this part.
        track.x, track.y, rate = x, y, 1.0
    motion.correct(track, x, y, 1.0)
    motion.note_place(track, x, y, 1.0, scene)
    _blend_size(track, blobs, max(rate, 0.7) if is_cut else rate)
    learn_template(tracks, index, blobs, picture, box_of(track), max(rate, 0.5) if is_cut else rate)
    if track.id and not is_cut and blobs[track.blob].area > IN_ONE_PIECE * track.seen_area:
        usual = usual_size(scene, y, 0.0)
        track.fullest = max(track.fullest, track.seen_area / usual**2 if usual else 0.0)
        learn_size(scene, y, track.seen_area, motion.speed_of(track) * scene.step)


@helper
def _blend_size(track: Record, blobs: Records, rate: float) -> None:
    """Only a connected piece makes a track grow, or it would stretch to hold what it has left."""
    main = blobs[track.blob]
    width = min(track.right - track.left, max(track.width + 1, main.right - main.left))
    height = min(track.bottom - track.top, max(track.height + 1, main.bottom - main.top))
    track.width += rate * (width - track.width)
    track.height += rate * (height - track.height)
    track.area += rate * (track.seen_area - track.area)


@helper
def _fit_template(
    tracks: Records, index: int, blobs: Records, picture: Picture, scene: Record
) -> None:
    track = tracks[index]
    x, y = locate(tracks, index, blobs, picture)
    if track.seen == MERGED and track.unseen > 0 and track.visibility < VISIBLE:
        track.seen = UNSEEN  # Another object is passing over the place where it was lost.
        return
    motion.correct(track, x, y, FITTED_DOUBT / math.sqrt(max(track.visibility, 0.05) / 0.5))
    if track.seen == MERGED:
        _take_shared_blob(tracks, index, blobs[track.blob], scene)
    else:
        travelled = motion.speed_of(track) * scene.step / size_of(track)
        rate = scene.step / (PARTIAL_MEMORY_SECONDS if track.seen == PARTIAL else MEMORY_SECONDS)
        rate = min(rate + travelled / 2, 1.0)  # Scenery does not hide what has gone far.
        _blend_size(track, blobs, rate)
        learn_template(tracks, index, blobs, picture, filtered_box(track, 0.0), rate)
    motion.note_place(track, track.x, track.y, 2.0, scene)


@helper
def _take_shared_blob(tracks: Records, index: int, blob: Record, scene: Record) -> None:
    """Keep a track within the size of the blob that it shares, and judge whether it is needed."""
    track, rate = tracks[index], scene.step / PARTIAL_MEMORY_SECONDS
    _enclose(track, blob)
    track.width += rate * min(track.right - track.left - track.width, 0.0)
    track.height += rate * min(track.bottom - track.top - track.height, 0.0)
    has_twin = blob.twin != NONE and blob.twin != index
    is_spare = has_twin and blob.area - tracks[blob.twin].area < SPARE * track.area
    if is_spare or track.area < DWARFED * blob.area:
        track.visibility = 0.0  # The blob would look the same without it.
    elif blob.claimed < EXPLAINED * blob.area:
        _rescale(track, (blob.area / blob.claimed) ** (scene.step / MEMORY_SECONDS / 2))


@helper
def _enclose(track: Record, blob: Record) -> None:
    track.left, track.top = min(track.left, blob.left), min(track.top, blob.top)
    track.right, track.bottom = max(track.right, blob.right), max(track.bottom, blob.bottom)
