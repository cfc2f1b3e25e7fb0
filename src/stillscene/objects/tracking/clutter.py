"""Where tracks have lately come to nothing, as among leaves, and how large they were."""

import math

from stillscene.compute import helper
from stillscene.objects.tracking.tables import (
    CLUTTER_CELLS,
    Record,
    first_box,
    size_of,
)

MEMORY_SECONDS = 60.0
CLUTTERED = 2.0  # such tracks, within that time
ALIKE = 2.0  # A track that is this many times their size is not of their kind.
_COUNT, _SIZE, _TIME = range(3)


@helper
def _cell(position: float, length: float) -> int:
    return min(max(int(position / length * CLUTTER_CELLS), 0), CLUTTER_CELLS - 1)


@helper
def _count_now(scene: Record, row: int, column: int) -> float:
    waited = abs(scene.time - scene.clutter[row, column, _TIME])
    return float(scene.clutter[row, column, _COUNT] * math.exp(-waited / MEMORY_SECONDS))


@helper
def note_clutter(track: Record, scene: Record) -> None:
    """Remember a track that has come to nothing, around the place where it began."""
    size, cells = size_of(track), scene.clutter
    left, top, right, bottom = first_box(track, size)
    for row in range(_cell(top, scene.height), _cell(bottom, scene.height) + 1):
        for column in range(_cell(left, scene.width), _cell(right, scene.width) + 1):
            count = _count_now(scene, row, column) + 1
            cells[row, column, _SIZE] += (size - cells[row, column, _SIZE]) / count
            cells[row, column, _COUNT], cells[row, column, _TIME] = count, scene.time


@helper
def is_cluttered(track: Record, scene: Record) -> bool:
    """Tell whether tracks like this one often come to nothing where it is."""
    row, column = _cell(track.y, scene.height), _cell(track.x, scene.width)
    is_alike = size_of(track) < ALIKE * scene.clutter[row, column, _SIZE]
    return bool(is_alike and _count_now(scene, row, column) >= CLUTTERED)
