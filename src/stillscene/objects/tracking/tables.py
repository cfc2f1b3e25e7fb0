"""The tracker's records: what it knows of a track, of a blob and of the scene, and what it reports.

Boxes are in pixels, with (0, 0) at the top left corner of the first pixel. Durations are in
tracker seconds: see `motion.time_step`.
"""

import functools
import math
from typing import Any, NamedTuple, TypeAlias, get_type_hints

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import helper

Record: TypeAlias = Any
Records: TypeAlias = NDArray[Any]
Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom."""

NONE = -1
CELLS = 8  # along each side of a template
CLUTTER_CELLS = 32  # along each side of the picture

UNSEEN, WHOLE, PARTIAL, ENLARGED, MERGED = range(5)
"""How a track was seen in a frame: not at all; alone, with about its area, much less or much
more; or in a blob that it shares."""


def _record(floats: str, integers: str, *arrays: Any) -> np.dtype[Any]:
    fields = [(name, np.float64) for name in floats.split()]
    return np.dtype([*fields, *((name, np.int64) for name in integers.split()), *arrays])


TRACK = _record(
    # The filtered box's centre, velocity and size, its pixels, and the filter's covariance.
    "x y speed_x speed_y width height area position_variance covariance speed_variance "
    # Since it was first seen, last seen, and last seen to be more than part of another.
    "age unseen hidden "
    # The time for which it has lately been hidden, less that for which it has not.
    "doubt "
    # For how long it has shared a blob that is no larger than one object.
    "crowded "
    # The evidence that it is an object: its first box, its last sighting and recent means;
    # then for how long it has not flickered, has kept its direction, and has kept about one area.
    "first_left first_top first_right first_bottom last_x last_y last_area "
    "drift_x drift_y path flicker steady onward kept_area kept "
    # The times at which it was first seen and confirmed, the farthest that it has strayed,
    # and the largest share of the usual area that it has had.
    "first_time proof_time farthest fullest "
    # Where and when (by the frames' clock) it last made a step, and how; since when it has moved
    # by that clock; and the tracker seconds since that step.
    "rest_x rest_y rest_width rest_height rest_time step_x step_y step_seconds moving_since calm "
    # Where a gap opened between two large pieces of it, and its age when that was last seen.
    "gap_x gap_y gap_age "
    # In this frame: the box around its own blobs, their pixels, and how much of it shows.
    "left top right bottom seen_area visibility",
    # `serial` counts every track; `id` only those that are confirmed, and is 0 until then. `parent`
    # is the serial of the object that it began beside; `settled` counts frames of being seen whole.
    # A companion began as a good part of its parent.
    "serial id parent sightings settled is_companion "
    # The serial of the track that it has turned out to be a piece of.
    "piece_of "
    # In this frame: how it was seen, its main blob, and that blob's next track.
    "seen blob next_sharer",
    # For each cell of its box: the share of the time that it is filled, and up to three colours.
    ("template", np.float32, (CELLS, CELLS, 4)),
)

BLOB = _record(
    # `claimed` is the sum of the areas of the tracks that lie on it.
    "left top right bottom area score claimed",
    # The first of the tracks that lie on it, and their number; or the one whose fragment it is.
    # `twin` is the track that it was paired with, as being all of it and nothing else.
    "track sharers twin",
)

SCENE = _record(
    # The frame's time, the seconds since the last, those as tracker seconds, and the sum of these.
    # Then the picture's size, and how many of their own sizes objects have travelled in it.
    "time seconds step age width height travelled "
    # The line through their sizes, and their scatter about it.
    "mean_y mean_size slope scatter",
    "next_id next_serial is_time_lapse",
    # Weighted sums of the products of 1, y and the size of the objects seen at the height y.
    ("sizes", np.float64, (3, 3)),
    # For each cell: how many tracks have come to nothing there, their size, and when the last did.
    ("clutter", np.float64, (CLUTTER_CELLS, CLUTTER_CELLS, 3)),
)


class TrackRow(NamedTuple):
    """One track in one frame. The fields up to `moving` are as in `Object`, but `id` may be 0.

    Attributes
    ----------
    seen, serial, parent, piece_of
        As in `TRACK`.
    next_sharer
        The rows that share a blob form a ring. Any other row is its own next.
    is_hidden
        Whether little or none of it shows.
    was_left
        Whether it came to its place without travelling, and is smaller than objects usually are.
    rested
        The seconds since its last step.
    moving_since
        The time from which it is known to have moved without a rest.
    proving_seconds
        In the frame in which it is confirmed, for how long it has been followed; otherwise 0.
    usual_size
        At its place; 0 if that is unknown.
    """

    id: int
    left: int
    top: int
    width: int
    height: int
    area: int
    x: float
    y: float
    score: float
    moving: bool
    seen: int
    serial: int
    parent: int
    piece_of: int
    next_sharer: int
    is_hidden: bool
    was_left: bool
    rested: float
    moving_since: float
    proving_seconds: float
    usual_size: float


ROW = np.dtype(list(get_type_hints(TrackRow).items()), align=True)

_as_row = functools.partial(tuple.__new__, TrackRow)  # twice as fast as `TrackRow._make`


def listed(rows: Records) -> list[TrackRow]:
    """Return rows as named tuples, which Python reads far faster than records."""
    return list(map(_as_row, rows.tolist()))


class Picture(NamedTuple):
    """A frame as the tracker looks at it.

    Attributes
    ----------
    labels
        For each pixel, 1 + the index of its blob, or 0.
    pixels
        Levels from 0 to 255, of (height, width, channels).
    """

    labels: NDArray[np.int32]
    pixels: NDArray[np.uint8]


@helper
def size_of(track: Record) -> float:
    """Return the side of a square as large as the track's box."""
    return math.sqrt(track.width * track.height)


@helper
def box_at(x: float, y: float, width: float, height: float) -> Box:
    """Return the box with this centre and size."""
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


@helper
def filtered_box(track: Record, margin: float) -> Box:
    """Return the box that a track is believed to have, with a margin on each side."""
    return box_at(track.x, track.y, track.width + 2 * margin, track.height + 2 * margin)


@helper
def box_of(seen: Record) -> Box:
    """Return the box of a blob, or that of a track's own blobs."""
    return seen.left, seen.top, seen.right, seen.bottom


@helper
def first_box(track: Record, margin: float) -> Box:
    """Return the box in which a track was first seen, with a margin on each side."""
    left, top = track.first_left - margin, track.first_top - margin
    return left, top, track.first_right + margin, track.first_bottom + margin


@helper
def overlap(a: Box, b: Box) -> float:
    """Return the area that two boxes share."""
    across, down = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    return max(across, 0.0) * max(down, 0.0)


@helper
def touches_edge(box: Box, scene: Record) -> bool:
    """Tell whether a box reaches the picture's edge, which may then cut its object."""
    return bool(min(box[0], box[1], scene.width - box[2], scene.height - box[3]) < 1)
