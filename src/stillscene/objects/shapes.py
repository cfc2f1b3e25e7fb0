"""Shapes as users give them: polygons, rectangles, circles and mask images."""

import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Point = tuple[float, float]
Polygon = tuple[Point, ...]
Shape = str | Polygon
"""A polygon's corners, two opposite corners of a rectangle, 'circle X,Y R', or an image's path."""

_NUMBER = r"-?(?:\d+(?:\.\d+)?|\.\d+)"
_CIRCLE = re.compile(r"(?i)\s*circle[\s:(]([^a-z]*)")
_CIRCLE_CORNERS = 360


def numbers_in(text: str) -> list[float] | None:
    """Return the numbers of a text that holds nothing else but spaces and punctuation."""
    if not re.fullmatch(rf"[\s,;()\[\]]*({_NUMBER}(?![\d.])[\s,;()\[\]]*)+", text):
        return None
    return [float(number) for number in re.findall(_NUMBER, text)]


def is_path(shape: object) -> bool:
    """Tell whether a shape names a file."""
    is_text = (
        isinstance(shape, str) and re.search("[a-zA-Z]", shape) and not _CIRCLE.fullmatch(shape)
    )
    return bool(is_text) or isinstance(shape, os.PathLike)


def in_pixels(points: Sequence[Point], size: tuple[int, int]) -> list[Point]:
    """Return points in pixels. If all their numbers lie from 0 to 1, they were in fractions."""
    is_fraction = all(0 <= number <= 1 for point in points for number in point)
    return [(x * size[0], y * size[1]) if is_fraction else (x, y) for x, y in points]


def mixes_units(points: Sequence[Point]) -> bool:
    """Tell whether some numbers look like fractions of the picture, while others are pixels."""
    numbers = [number for point in points for number in point]
    return any(0 < number < 1 for number in numbers) and max(numbers) > 1


def corners_of(shape: Shape, size: tuple[int, int]) -> NDArray[np.float64]:
    """Return the corners, in the pixels of a picture of this size, of anything but an image."""
    if isinstance(shape, str):
        x, y, radius = _circle("A circle", shape)
        (x, y), (radius, _) = in_pixels([(x, y), (radius, 0)], size)
        angles = np.linspace(0, 2 * np.pi, _CIRCLE_CORNERS, endpoint=False)
        return np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)])
    points = in_pixels(shape, size)
    if len(points) == 2:
        (left, top), (right, bottom) = points
        points = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return np.array(points)


def as_text(shape: Shape) -> str:
    """Return a shape as it would be typed."""
    return shape if isinstance(shape, str) else " ".join(f"{x:g},{y:g}" for x, y in shape)


def parse_shapes(what: str, value: Any) -> tuple[Shape, ...]:
    """Accept one shape, or a list of them."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    several = isinstance(value, list | tuple) and not (value and _is_point(value[0]))
    return tuple(parse_shape(what, each) for each in (value if several else [value]))


def parse_named_shapes(
    kind: str, value: Any, example: str, parse: Callable[[str, Any], Shape]
) -> tuple[tuple[str, Shape], ...]:
    """Accept a mapping from names to shapes, or a list of such pairs or of 'NAME=SHAPE' texts."""
    if isinstance(value, Mapping):
        value = list(value.items())
    named: dict[str, Shape] = {}
    for each in value if isinstance(value, list | tuple) else [value]:
        match each.rsplit("=", 1) if isinstance(each, str) else each:
            case (str() as name, int() | float()):
                raise ValueError(f"{name} is no {kind}. In a settings file, put it above [{kind}].")
            case (str() as name, shape) if name.strip():
                if name.strip() in named:
                    raise ValueError(f"Two {kind}s are named {name!r}.")
                named[name.strip()] = parse(f"{kind.capitalize()} {name!r}", shape)
            case _:
                raise ValueError(
                    f"A {kind} needs a name and a shape, as in {example!r}, not {each!r}."
                )
    return tuple(named.items())


def parse_shape(what: str, value: Any) -> Shape:
    if is_path(value):
        return str(value)
    if isinstance(value, str) and _CIRCLE.fullmatch(value):
        return "circle {:.10g},{:.10g} {:.10g}".format(*_circle(what, value))
    corners = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, str) and (numbers := numbers_in(value)):
        corners = [numbers[first : first + 2] for first in range(0, len(numbers), 2)]
    if not (isinstance(corners, Sequence) and len(corners) >= 2 and all(map(_is_point, corners))):
        raise ValueError(
            f"{what} must be two or more x,y corners, 'circle x,y radius' or the path of a mask "
            f"image, not {value!r}."
        )
    return tuple((float(x), float(y)) for x, y in corners)


def _circle(what: str, text: str) -> list[float]:
    numbers = numbers_in(_CIRCLE.sub(r"\1", text)) or []
    if len(numbers) != 3 or numbers[2] <= 0:
        raise ValueError(f"{what} must be like 'circle 320,240 100', not {text!r}.")
    return numbers


def _is_point(value: Any) -> bool:
    return (
        isinstance(value, list | tuple)
        and len(value) == 2
        and all(isinstance(n, int | float | np.number) and math.isfinite(n) for n in value)
    )
