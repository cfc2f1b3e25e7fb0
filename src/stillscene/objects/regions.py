"""Where to look, and named zones: polygons or mask images, given in source pixels."""

import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.objects.scaling import Scaling
from stillscene.parameters import Parameters, parameter

Polygon = tuple[tuple[float, float], ...]
Shape = str | Polygon
"""A polygon's corners, two opposite corners of a rectangle, or the path of a mask image."""

_GRID_POINTS = 100


@dataclass(frozen=True, kw_only=True)
class RegionSettings(Parameters):
    """Regions and zones."""

    include: tuple[Shape, ...] = parameter(
        (),
        "Look only here: a polygon 'x,y x,y x,y ...', two corners of a rectangle, or a mask "
        "image whose white pixels count. May be repeated.",
        unit="path",
    )
    exclude: tuple[Shape, ...] = parameter(
        (), "Do not look here; given as for include. May be repeated.", unit="path"
    )
    zone: tuple[tuple[str, Shape], ...] = parameter(
        (),
        "A named area with events of its own, as 'NAME=x,y x,y ...' or NAME=IMAGE. With zones, "
        "motion outside all of them makes no event. May be repeated.",
        unit="path",
    )

    def __post_init__(self) -> None:
        for name in ("include", "exclude"):
            object.__setattr__(self, name, _shapes(name, getattr(self, name)))
        object.__setattr__(self, "zone", _named_shapes(self.zone))

    @property
    def images(self) -> list[str]:
        """The paths of all mask images."""
        shapes = (*self.include, *self.exclude, *dict(self.zone).values())
        return [shape for shape in shapes if isinstance(shape, str)]


class Regions:
    """The settings' shapes, drawn at the size at which frames are processed.

    Parameters
    ----------
    settings, scaling
        The shapes, and how source pixels relate to processed ones.
    read_image
        Returns the pixels of a mask image, given its path.

    Attributes
    ----------
    watched : bool array or None
        True where to look, for `Subtractor(region=...)`. None if that is everywhere.
    zones : list of str
        The zones' names. Without zones the whole picture is one zone, whose name is empty.
    warnings : list of str
        A sentence for each shape that lies mostly outside the picture.
    """

    def __init__(
        self, settings: RegionSettings, scaling: Scaling, read_image: Callable[[str], NDArray[Any]]
    ) -> None:
        self._scaling, self._read_image = scaling, read_image
        self.warnings: list[str] = []
        watched = np.full((scaling.height, scaling.width), not settings.include)
        for shape in settings.include:
            box, inside = self._draw("include", shape)
            watched[box] |= inside
        for shape in settings.exclude:
            box, inside = self._draw("exclude", shape)
            watched[box] &= ~inside
        if not watched.any():
            raise ValueError("include and exclude leave no pixel to look at.")
        self.watched = None if watched.all() else watched
        self.zones = [name for name, _ in settings.zone] or [""]

        # A zone is kept as the starts and stops of its runs, counted along the rows of the frame.
        edges = []
        for name, shape in settings.zone:
            (rows, columns), inside = self._draw(f"Zone {name!r}", shape)
            y, x = np.nonzero(np.diff(inside & watched[rows, columns], prepend=False, append=False))
            if not len(y):
                raise ValueError(f"Zone {name!r} lies wholly outside the region that is looked at.")
            edges.append((y + rows.start) * scaling.width + x + columns.start)
        self._edges = np.concatenate(edges) if edges else None
        self._first_runs = np.cumsum([0] + [len(each) // 2 for each in edges[:-1]])

    def areas(self, runs: NDArray[np.int32]) -> dict[str, int]:
        """Return how many source pixels of some blobs' `runs` lie in each zone."""
        if not len(runs):
            return dict.fromkeys(self.zones, 0)
        _, y, start, stop = runs.T
        if self._edges is None:
            counts = np.array([(stop - start).sum()])
        else:
            # The foreground before a place in the frame grows along each run, and is level between.
            ends = np.sort(y * self._scaling.width + np.array([start, stop]), axis=None)
            lengths = np.diff(ends, prepend=ends[0])
            lengths[::2] = 0
            before = np.interp(self._edges, ends, lengths.cumsum())
            counts = np.add.reduceat(before[1::2] - before[::2], self._first_runs)
        areas = (counts * self._scaling.pixel_area).round().astype(int)
        return dict(zip(self.zones, areas.tolist(), strict=True))

    def _draw(self, what: str, shape: Shape) -> tuple[tuple[slice, slice], NDArray[np.bool_]]:
        """Return the rows and columns that a shape spans, and its pixels among them."""
        scaling = self._scaling
        size = np.array([scaling.width, scaling.height])
        picture = f"the {scaling.source_width}x{scaling.source_height} picture"
        if isinstance(shape, str):
            named, low, high = f"{what} {shape}", np.zeros(2, int), size
            inside = scaling.shrink(_white(shape, self._read_image(shape), scaling))
        else:
            named = " ".join([what, *(f"{x:g},{y:g}" for x, y in shape)])
            corners = _corners(shape) / (scaling.step_x, scaling.step_y)
            low = np.floor(corners.min(axis=0)).clip(0, size).astype(int)
            high = np.ceil(corners.max(axis=0)).clip(0, size).astype(int)
            inside = _fill(corners - low, *(high - low))
            if inside.any() and (share := _share_outside(corners, size)) > 0.5:
                self.warnings.append(
                    f"{named} lies {math.floor(100 * share)}% outside {picture}. "
                    "Shapes are x,y corners in the source's pixels."
                )
        if not inside.any():
            shrunk = " at this scale" if scaling.pixel_area > 1 else ""
            raise ValueError(f"{named} covers no pixel of {picture}{shrunk}.")
        return (slice(low[1], high[1]), slice(low[0], high[0])), inside


def _corners(polygon: Polygon) -> NDArray[np.float64]:
    if len(polygon) == 2:
        (left, top), (right, bottom) = polygon
        polygon = ((left, top), (right, top), (right, bottom), (left, bottom))
    return np.array(polygon)


def _fill(corners: NDArray[np.float64], width: int, height: int) -> NDArray[np.bool_]:
    """Return the pixels whose centres are inside; (0, 0) is the first pixel's top left corner."""
    centres = np.arange(height) + 0.5
    crossings = np.zeros((height, width + 1), bool)
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        rows = np.flatnonzero((y0 <= centres) != (y1 <= centres))
        x = x0 + (centres[rows] - y0) * (x1 - x0) / (y1 - y0)
        crossings[rows, np.ceil(x - 0.5).clip(0, width).astype(int)] ^= True
    return np.logical_xor.accumulate(crossings, axis=1)[:, :-1]


def _share_outside(corners: NDArray[np.float64], size: NDArray[np.int_]) -> float:
    """Estimate how much of a polygon lies outside a picture, on a grid of points over its box."""
    low, step = corners.min(axis=0), np.ptp(corners, axis=0) / _GRID_POINTS
    rows, columns = np.nonzero(_fill((corners - low) / step, _GRID_POINTS, _GRID_POINTS))
    points = low + (np.column_stack([columns, rows]) + 0.5) * step
    return float(((points < 0) | (points > size)).any(axis=1).mean()) if len(points) else 0.0


def _white(path: str, image: NDArray[Any], scaling: Scaling) -> NDArray[np.bool_]:
    height, width = image.shape[:2]
    if (width, height) != (scaling.source_width, scaling.source_height):
        raise ValueError(
            f"The mask image {path} is {width}x{height}, "
            f"but the frames are {scaling.source_width}x{scaling.source_height}."
        )
    brightness = np.atleast_3d(image).max(axis=2)
    return np.asarray(brightness > brightness.max() / 2)


def _shapes(what: str, value: Any) -> tuple[Shape, ...]:
    """Accept one shape, or a list of them."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    several = isinstance(value, list | tuple) and not (value and _is_point(value[0]))
    return tuple(_shape(what, each) for each in (value if several else [value]))


def _named_shapes(value: Any) -> tuple[tuple[str, Shape], ...]:
    """Accept a mapping from names to shapes, or a list of such pairs or of 'NAME=SHAPE' texts."""
    if isinstance(value, Mapping):
        value = list(value.items())
    zones: dict[str, Shape] = {}
    for each in value if isinstance(value, list | tuple) else [value]:
        match each.rsplit("=", 1) if isinstance(each, str) else each:
            case (str() as name, int() | float()):
                raise ValueError(f"{name} is no zone. In a settings file, put it above [zone].")
            case (str() as name, shape) if name.strip():
                if name.strip() in zones:
                    raise ValueError(f"Two zones are named {name!r}.")
                zones[name.strip()] = _shape(f"Zone {name!r}", shape)
            case _:
                raise ValueError(
                    f"A zone needs a name and a shape, as in 'door=0,0 80,0 80,60', not {each!r}."
                )
    return tuple(zones.items())


def _shape(what: str, value: Any) -> Shape:
    if isinstance(value, os.PathLike) or (isinstance(value, str) and re.search("[a-zA-Z]", value)):
        return str(value)
    corners = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, str) and re.fullmatch(
        r"[\s,;()\[\]]*(-?\d+(\.\d+)?\b[\s,;()\[\]]*)+", value
    ):
        numbers = [float(number) for number in re.findall(r"-?[\d.]+", value)]
        corners = [numbers[first : first + 2] for first in range(0, len(numbers), 2)]
    if not (isinstance(corners, Sequence) and len(corners) >= 2 and all(map(_is_point, corners))):
        raise ValueError(
            f"{what} must be two or more x,y corners or the path of a mask image, not {value!r}."
        )
    if all(0 <= number <= 1 for corner in corners for number in corner):
        raise ValueError(f"{what} must be in pixels, not in fractions of the picture: {value!r}.")
    return tuple((float(x), float(y)) for x, y in corners)


def _is_point(value: Any) -> bool:
    return (
        isinstance(value, list | tuple)
        and len(value) == 2
        and all(isinstance(n, int | float | np.number) and math.isfinite(n) for n in value)
    )
