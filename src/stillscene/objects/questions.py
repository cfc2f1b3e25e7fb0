"""What a user can ask about tracks: crossings, dwelling, left objects, and places on the ground."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from stillscene.objects.ground import Ground
from stillscene.objects.shapes import Polygon, numbers_in, parse_named_shapes
from stillscene.parameters import Parameters, parameter

_EXAMPLE_LINE = "gate=100,300 500,300"


@dataclass(frozen=True, kw_only=True)
class TrackQuestions(Parameters):
    """Questions about tracks."""

    line: tuple[tuple[str, Polygon], ...] = parameter(
        (), "Count the objects that cross a line, given as 'NAME=x,y x,y'. May be repeated."
    )
    dwell: float | None = parameter(
        None,
        "An object that stays in a zone for this long makes a dwell event.",
        unit="seconds",
        low=0,
        high=1e6,
    )
    left_for: float | None = parameter(
        None,
        "Something that is put down and stays for this long makes a left-object event.",
        unit="seconds",
        low=0,
        high=1e6,
    )
    ground: tuple[tuple[float, float, float, float], ...] = parameter(
        (),
        "Four points on flat ground, each as 'x,y=X,Y': its place in the picture, and in metres. "
        "Positions and speeds are then also given in metres.",
    )

    def __post_init__(self) -> None:
        lines = parse_named_shapes("line", self.line, _EXAMPLE_LINE, _line_ends)
        object.__setattr__(self, "line", lines)
        object.__setattr__(self, "ground", _ground_points(self.ground))
        super().__post_init__()
        if self.ground:
            Ground(self.ground, (1, 1))  # which checks them

    @property
    def longest_rest(self) -> float:
        """The seconds for which a resting object must stay in view for these questions."""
        return max(self.dwell or 0.0, self.left_for or 0.0)


def _line_ends(what: str, value: Any) -> Polygon:
    match _numbers(value):
        case [x, y, end_x, end_y] if math.isfinite(x + y + end_x + end_y) and (x, y) != (
            end_x,
            end_y,
        ):
            return (x, y), (end_x, end_y)
    raise ValueError(
        f"{what} needs two different ends, in pixels as in '100,300 500,300' or in fractions as in "
        f"'0.5,0 0.5,1', not {value!r}."
    )


def _ground_points(value: Any) -> list[list[float]]:
    numbers = _numbers(value)
    if len(numbers) not in (0, 16) or not all(map(math.isfinite, numbers)):
        raise ValueError(
            "ground must be four points, each with its place in the picture and then in metres, "
            f"as in '40,460=0,0 600,460=7,0 420,120=7,30 230,120=0,30', not {value!r}."
        )
    return [numbers[first : first + 4] for first in range(0, len(numbers), 4)]


def _numbers(value: Any) -> list[float]:
    """Return the numbers in texts and lists, however nested; NaN for anything else."""
    if isinstance(value, str):
        return numbers_in(value.replace("=", " ")) or [math.nan]
    if isinstance(value, list | tuple | np.ndarray):
        return [number for each in value for number in _numbers(each)]
    return [float(value) if isinstance(value, int | float | np.number) else math.nan]
