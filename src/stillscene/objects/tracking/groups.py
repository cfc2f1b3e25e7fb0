"""One track that is several objects, and several tracks that are one.

Objects that came into view together make a track that is far larger than usual, and whose template
has a neck. A lorry among cars has no neck, and a post cuts a passing object at no fixed place.

An object that came into view in pieces makes small tracks, which later share a blob of usual size.
"""

import math

from stillscene.compute import helper
from stillscene.objects.tracking.appearance import learn_template
from stillscene.objects.tracking.motion import is_moving, speed_of
from stillscene.objects.tracking.sizes import OBJECT_SHARE, usual_size
from stillscene.objects.tracking.tables import (
    CELLS,
    MERGED,
    NONE,
    WHOLE,
    Box,
    Picture,
    Record,
    Records,
)

GROUP_AREA, LARGEST_MEMBER = 1.4, 2.0  # usual areas
NECK = 0.7  # of the width of the narrower part
LEAST_SIGHTINGS = 5
FUSING_SECONDS = 0.3
IN_STEP = 0.5  # the difference of two velocities, as a share of the speed


Cut = tuple[int, int, int]
"""A line through a template: the cells at which `a * row + b * column == c`, given as (a, b, c)."""

NO_CUT = (0, 0, 0)
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))


@helper
def _filled_along(track: Record, cut: Cut) -> float:
    """Return the number of filled cells on a line."""
    total = 0.0
    for step in range(CELLS):
        row, column = (step, cut[1] * (cut[2] - cut[0] * step)) if cut[1] else (cut[2], step)
        if 0 <= column < CELLS:
            total += track.template[row, column, 0]
    return total


@helper
def _part(track: Record, cut: Cut, side: int) -> tuple[Box, float]:
    """Return the box and the pixels of a track's part on one side, 1 or -1, of a cut."""
    left, top, right, bottom, cells = float(CELLS), float(CELLS), 0.0, 0.0, 0.0
    for row in range(CELLS):
        for column in range(CELLS):
            beyond = side * (cut[0] * row + cut[1] * column - cut[2])
            filled = track.template[row, column, 0]
            cells += filled * min(max(beyond + 0.5, 0.0), 1.0)
            if beyond >= 0 and filled > 0.3:
                reach = 0.5 if beyond else 0.0  # The cells on the line are shared.
                left, right = min(left, column + 0.5 - reach), max(right, column + 0.5 + reach)
                top, bottom = min(top, row + 0.5 - reach), max(bottom, row + 0.5 + reach)
    across, down = (track.right - track.left) / CELLS, (track.bottom - track.top) / CELLS
    x, y = track.left, track.top
    box = x + left * across, y + top * down, x + right * across, y + bottom * down
    return box, cells * across * down


@helper
def _parts_are_objects(track: Record, cut: Cut, scene: Record) -> bool:
    least = math.inf
    for side in (1, -1):
        box, area = _part(track, cut, side)
        usual = usual_size(scene, (box[1] + box[3]) / 2, 0.0)
        least = min(least, area / usual**2 if min(box[2] - box[0], box[3] - box[1]) >= 1 else 0.0)
    return bool(OBJECT_SHARE <= least < LARGEST_MEMBER)


@helper
def find_neck(track: Record, scene: Record) -> Cut:
    """Return the line along which a track is two objects, or `NO_CUT`."""
    usual = usual_size(scene, track.y, track.area) ** 2
    is_large = min(track.area, track.seen_area) > GROUP_AREA * usual > 0
    if not (is_large and track.id and track.seen == WHOLE and track.settled >= LEAST_SIGHTINGS):
        return NO_CUT
    best, narrowest = NO_CUT, NECK
    for a, b in _DIRECTIONS:
        first, last = min(b, 0) * (CELLS - 1), (a + max(b, 0)) * (CELLS - 1)
        for line in range(first + 2, last - 1):
            width, before, after = _filled_along(track, (a, b, line)), 1e-9, 1e-9
            for other in range(first, line):
                before = max(before, _filled_along(track, (a, b, other)))
            for other in range(line + 1, last + 1 if width < narrowest * before else 0):
                after = max(after, _filled_along(track, (a, b, other)))
            neck = width / min(before, after)
            if neck < narrowest and _parts_are_objects(track, (a, b, line), scene):
                best, narrowest = (a, b, line), neck
    return best


@helper
def divide(
    tracks: Records,
    old: int,
    new: int,
    cut: Cut,
    blobs: Records,
    picture: Picture,
    scene: Record,
) -> None:
    """Make two tracks of one that was a group. They start out sharing its blob."""
    larger, smaller = _part(tracks[old], cut, 1), _part(tracks[old], cut, -1)
    if larger[1] < smaller[1]:
        larger, smaller = smaller, larger
    for index, (box, area) in ((new, smaller), (old, larger)):
        learn_template(tracks, old, blobs, picture, box, 1.0)
        tracks[index] = tracks[old]
        track = tracks[index]
        track.x, track.y, track.area = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, area
        track.width, track.height = box[2] - box[0], box[3] - box[1]
        track.seen, track.rest_x, track.rest_y = MERGED, track.x, track.y
        track.rest_width, track.rest_height = track.width, track.height
    child = tracks[new]
    child.parent, child.serial, child.id = child.serial, scene.next_serial, scene.next_id
    scene.next_serial, scene.next_id = scene.next_serial + 1, scene.next_id + 1


@helper
def fuse_pieces(tracks: Records, blobs: Records, scene: Record) -> None:
    """Mark each track that is a piece of a larger one, and have that one take their whole blob."""
    for track in tracks:
        owner = _owner_of(track, tracks, blobs, scene) if track.seen == MERGED else NONE
        track.crowded = 0.0 if owner == NONE else track.crowded + scene.step
        if track.crowded >= FUSING_SECONDS:
            whole, blob = tracks[owner], blobs[track.blob]
            whole.x, whole.y = (blob.left + blob.right) / 2, (blob.top + blob.bottom) / 2
            whole.width, whole.height = blob.right - blob.left, blob.bottom - blob.top
            whole.area, track.piece_of = blob.area, whole.serial


@helper
def _owner_of(piece: Record, tracks: Records, blobs: Records, scene: Record) -> int:
    """Return a larger track that this one moves with, in a blob of one object's size; or `NONE`."""
    blob, usual = blobs[piece.blob], usual_size(scene, piece.y, piece.area) ** 2
    is_one = max(blob.area, blob.claimed) < GROUP_AREA * usual
    if not (
        is_one
        and max(piece.area / usual, piece.fullest) < OBJECT_SHARE
        and is_moving(piece, scene.time)
    ):
        return NONE
    index = blob.track
    while index != NONE:
        other = tracks[index]
        parting = math.hypot(other.speed_x - piece.speed_x, other.speed_y - piece.speed_y)
        is_larger = other.area >= piece.area and other.serial != piece.serial
        is_owner = is_larger and other.id and other.seen == MERGED and not other.piece_of
        if is_owner and parting < IN_STEP * speed_of(other):
            return int(index)
        index = other.next_sharer
    return NONE
