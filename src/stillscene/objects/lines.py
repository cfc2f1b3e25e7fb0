"""Counting the objects that cross lines."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple

from stillscene.objects.scaling import Scaling
from stillscene.objects.shapes import Polygon, as_text, in_pixels, mixes_units
from stillscene.objects.tracking.tables import TrackRow

# How far a box's centre must be from a line, in half-widths of the box across the line.
CLEAR, ON_A_SIDE = 1.0, 0.25
_SHORTEST = 2.0  # pixels


class Crossing(NamedTuple):
    """An object's passage over a line.

    Attributes
    ----------
    line : str
        The line's name.
    direction : "left", "right", "up" or "down"
        In the picture. The first two are for a line that is more upright than level.
    id : int
    time : float
        When the centre of its box was on the line.
    """

    line: str
    direction: str
    id: int
    time: float


class _Line(NamedTuple):
    """A line's first end, its length, and unit vectors along it and to the right or downwards."""

    name: str
    directions: tuple[str, str]
    x: float
    y: float
    length: float
    along: tuple[float, float]
    across: tuple[float, float]


@dataclass(slots=True)
class _Passage:
    """One track beside one line. Distances are signed."""

    time: float
    along: float
    across: float
    half_width: float = 0.0
    id: int = 0
    side: int = 0  # on which it last was for certain; 0 until it has been on one
    crossed: float | None = None  # when it last met the line, unless it went round an end


class LineCounter:
    """Counts a crossing once the whole box is over the line, or its track ends there.

    So an object that dithers on the line counts once if it goes on, and not at all if it goes back.
    """

    def __init__(self, lines: Sequence[tuple[str, Polygon]], scaling: Scaling) -> None:
        self._lines = [_line(name, ends, scaling) for name, ends in lines]
        self._steps = scaling.step_x, scaling.step_y
        self._passages: dict[int, list[_Passage]] = {}

    def no_crossings(self) -> dict[str, dict[str, int]]:
        """Return a total of 0 for each line and direction."""
        return {line.name: dict.fromkeys(line.directions, 0) for line in self._lines}

    def update(self, time: float, rows: Iterable[TrackRow], ended: Iterable[int]) -> list[Crossing]:
        """Take a frame's rows, and the serials of the tracks that have ended."""
        crossings: list[Crossing] = []
        for row in rows if self._lines else ():
            width, height = row.width * self._steps[0], row.height * self._steps[1]
            x, y = row.left * self._steps[0] + width / 2, row.top * self._steps[1] + height / 2
            passages = self._passages.setdefault(row.serial, [])
            for index, line in enumerate(self._lines):
                along = (x - line.x) * line.along[0] + (y - line.y) * line.along[1]
                across = (x - line.x) * line.across[0] + (y - line.y) * line.across[1]
                if index == len(passages):
                    passages.append(_Passage(time, along, across))
                passage = passages[index]
                passage.id = row.id or passage.id
                passage.half_width = (
                    abs(width * line.across[0]) + abs(height * line.across[1])
                ) / 2
                _move(passage, line, time, along, across)
                crossings += _settle(passage, line, CLEAR if passage.side else ON_A_SIDE)
        return crossings + self._end(ended)

    def finish(self) -> list[Crossing]:
        """Count the objects that are part of the way over a line, as when the footage stops."""
        return self._end(list(self._passages))

    def state(self) -> dict[str, Any]:
        """Return what the counter remembers, as data for JSON."""
        return {str(serial): list(map(astuple, each)) for serial, each in self._passages.items()}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Continue from what `state` returned."""
        self._passages = {int(key): [_Passage(*each) for each in state[key]] for key in state}

    def _end(self, serials: Iterable[int]) -> list[Crossing]:
        return [
            crossing
            for serial in serials
            for passage, line in zip(self._passages.pop(serial, ()), self._lines, strict=False)
            for crossing in _settle(passage, line, ON_A_SIDE)
        ]


def rebased(state: Mapping[str, Any], origin: float) -> dict[str, Any]:
    """Return a counter's state with time counted from `origin`, as a camera's next file does."""

    def moved(values: Sequence[Any]) -> tuple[Any, ...]:
        passage = _Passage(*values)
        passage.time -= origin
        passage.crossed = None if passage.crossed is None else passage.crossed - origin
        return astuple(passage)

    return {serial: list(map(moved, passages)) for serial, passages in state.items()}


def _move(passage: _Passage, line: _Line, time: float, along: float, across: float) -> None:
    if (passage.across < 0) != (across < 0):
        share = passage.across / (passage.across - across)
        is_within = 0 <= passage.along + share * (along - passage.along) <= line.length
        passage.crossed = passage.time + share * (time - passage.time) if is_within else None
    passage.time, passage.along, passage.across = time, along, across


def _settle(passage: _Passage, line: _Line, margin: float) -> list[Crossing]:
    """Note the side that a track is on. A crossing waits until its track has been confirmed."""
    before, side = passage.side, -1 if passage.across < 0 else 1
    if abs(passage.across) < margin * passage.half_width or (before and not passage.id):
        return []
    passage.side = side
    if before != -side or passage.crossed is None:
        return []
    return [Crossing(line.name, line.directions[side > 0], passage.id, round(passage.crossed, 6))]


def _line(name: str, ends: Polygon, scaling: Scaling) -> _Line:
    width, height = scaling.source_width, scaling.source_height
    (x, y), (end_x, end_y) = in_pixels(ends, (width, height))
    if not (_meets(x, end_x, width) and _meets(y, end_y, height)):
        raise ValueError(
            f"Line {name!r} {as_text(ends)} lies outside the {width}x{height} picture."
        )
    length = math.hypot(end_x - x, end_y - y)
    if length < _SHORTEST or mixes_units(ends):
        raise ValueError(
            f"Line {name!r} {as_text(ends)} mixes fractions with pixels, or is too short. "
            "Give all four numbers in one or the other."
        )
    along = (end_x - x) / length, (end_y - y) / length
    is_upright = abs(along[1]) > abs(along[0])
    sign = math.copysign(1, along[1] if is_upright else -along[0])
    directions = ("left", "right") if is_upright else ("up", "down")
    return _Line(name, directions, x, y, length, along, (sign * along[1], -sign * along[0]))


def _meets(first: float, second: float, limit: int) -> bool:
    return max(first, second) > 0 and min(first, second) < limit
