"""What objects look like: a coarse template of each one's shape and colours.

Templates tell objects apart, and find each of them inside a blob that they share, after Senior,
"Tracking people with probabilistic appearance models", PETS 2002.
"""

import math

from stillscene.compute import helper
from stillscene.objects.tracking.tables import (
    CELLS,
    NONE,
    Box,
    Picture,
    Record,
    Records,
    box_at,
    size_of,
)

COLOUR_SCALE = 25.0  # levels; a pixel this far from a cell's colour is half like it
SHAPE_SHARE = 0.3  # of a pixel's fit, whatever its colour
HIDDEN_GAIN = 0.15  # for a pixel that another track fits better
EMPTY_COST = 0.3  # for a cell that should be filled; small, because scenery may hide it
PRIOR = 0.02  # the cost of each squared deviation from the prediction
_MOST_MOVES = 12


@helper
def _pixel(box: Box, row: int, column: int) -> tuple[int, int]:
    """Return the row and column of the pixel at the centre of one of a box's cells."""
    x = box[0] + (column + 0.5) * (box[2] - box[0]) / CELLS
    y = box[1] + (row + 0.5) * (box[3] - box[1]) / CELLS
    return math.floor(y), math.floor(x)


@helper
def blob_at(picture: Picture, y: int, x: int) -> int:
    """Return the index of a pixel's blob, or `NONE`."""
    height, width = picture.labels.shape
    return int(picture.labels[y, x]) - 1 if 0 <= y < height and 0 <= x < width else NONE


@helper
def _colour_likeness(
    track: Record, row: int, column: int, picture: Picture, y: int, x: int
) -> float:
    squares = 0.0
    for c in range(picture.pixels.shape[2]):
        squares += (picture.pixels[y, x, c] - track.template[row, column, c + 1]) ** 2
    return COLOUR_SCALE**2 / (COLOUR_SCALE**2 + squares)


@helper
def _cell_fit(track: Record, row: int, column: int, picture: Picture, y: int, x: int) -> float:
    colour = _colour_likeness(track, row, column, picture, y, x)
    return float(track.template[row, column, 0] * (SHAPE_SHARE + (1 - SHAPE_SHARE) * colour))


@helper
def learn_template(
    tracks: Records, index: int, blobs: Records, picture: Picture, box: Box, rate: float
) -> None:
    """Blend what a track's own blobs show within a box into its template."""
    template = tracks[index].template
    for row in range(CELLS):
        for column in range(CELLS):
            y, x = _pixel(box, row, column)
            blob = blob_at(picture, y, x)
            template[row, column, 0] *= 1 - rate
            if blob != NONE and blobs[blob].track == index:
                template[row, column, 0] += rate
                share = rate / template[row, column, 0]
                for c in range(picture.pixels.shape[2]):
                    change = picture.pixels[y, x, c] - template[row, column, c + 1]
                    template[row, column, c + 1] += share * change


@helper
def compare(track: Record, picture: Picture, blob: int, box: Box) -> tuple[float, float]:
    """Lay a template over a box. Return the share of it on a blob, and how like the colours are."""
    whole = covered = likeness = 1e-9
    for row in range(CELLS):
        for column in range(CELLS):
            filled = track.template[row, column, 0]
            y, x = _pixel(box, row, column)
            whole += filled
            if blob_at(picture, y, x) == blob:
                covered += filled
                likeness += filled * _colour_likeness(track, row, column, picture, y, x)
    return covered / whole, likeness / covered


@helper
def _best_other_fit(
    tracks: Records, index: int, first: int, picture: Picture, y: int, x: int
) -> float:
    best, other = 0.0, first
    while other != NONE:
        track = tracks[other]
        across, down = (x + 0.5 - track.x) / track.width, (y + 0.5 - track.y) / track.height
        if other != index and abs(across) < 0.5 and abs(down) < 0.5:
            row, column = int((down + 0.5) * CELLS), int((across + 0.5) * CELLS)
            best = max(best, _cell_fit(track, row, column, picture, y, x))
        other = track.next_sharer
    return best


@helper
def _fit_at(
    tracks: Records, index: int, blobs: Records, picture: Picture, box: Box
) -> tuple[float, float]:
    """Return how well a track fits in a box, and how much of that no other track explains."""
    track, whole, fit, own = tracks[index], 1e-9, 0.0, 0.0
    height, width = picture.labels.shape
    for row in range(CELLS):
        for column in range(CELLS):
            filled = track.template[row, column, 0]
            if filled < 0.1:
                continue
            y, x = _pixel(box, row, column)
            blob = blob_at(picture, y, x)
            whole += filled
            if blob == NONE:
                fit -= EMPTY_COST * filled if 0 <= y < height and 0 <= x < width else 0.0
            elif blob == track.blob or blobs[blob].track == index:
                mine = _cell_fit(track, row, column, picture, y, x)
                first = blobs[blob].track if blob == track.blob else NONE
                own += max(mine - _best_other_fit(tracks, index, first, picture, y, x), 0.0)
                fit += HIDDEN_GAIN * mine
    return (fit + own) / whole, own / whole


@helper
def locate(tracks: Records, index: int, blobs: Records, picture: Picture) -> tuple[float, float]:
    """Climb from a track's predicted centre to where it fits best, and note its `visibility`."""
    track = tracks[index]
    variance = track.position_variance + (0.1 * size_of(track)) ** 2
    x, y, best, stride = track.x, track.y, -math.inf, 1 / CELLS
    for move in range(_MOST_MOVES):
        from_x, from_y = x, y
        for way in range(0 if move == 0 else 1, 5):
            at_x = from_x + stride * track.width * (int(way == 1) - int(way == 2))
            at_y = from_y + stride * track.height * (int(way == 3) - int(way == 4))
            box = box_at(at_x, at_y, track.width, track.height)
            fit, own = _fit_at(tracks, index, blobs, picture, box)
            fit -= PRIOR * ((at_x - track.x) ** 2 + (at_y - track.y) ** 2) / variance
            if fit > best:
                x, y, best, track.visibility = at_x, at_y, fit, own
        if x == from_x and y == from_y:
            if stride < 1 / CELLS:
                break
            stride /= 2
    return x, y
