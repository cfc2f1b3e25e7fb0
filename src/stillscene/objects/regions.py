"""Where to look, and named zones: shapes drawn at the size at which frames are processed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stillscene.objects.scaling import Scaling
from stillscene.objects.shapes import (
    Shape,
    as_text,
    corners_of,
    is_path,
    mixes_units,
    parse_named_shapes,
    parse_shape,
    parse_shapes,
)
from stillscene.parameters import Parameters, parameter

_GRID_POINTS = 100


@dataclass(frozen=True, kw_only=True)
class RegionSettings(Parameters):
    """Regions and zones."""

    include: tuple[Shape, ...] = parameter(
        (),
        "Look only here: a polygon 'x,y x,y x,y ...', two corners of a rectangle, "
        "'circle x,y radius', or a mask image whose white pixels count. Numbers are pixels, or "
        "fractions of the picture if all are from 0 to 1. May be repeated.",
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
            object.__setattr__(self, name, parse_shapes(name, getattr(self, name)))
        zones = parse_named_shapes("zone", self.zone, "door=0,0 80,0 80,60", parse_shape)
        object.__setattr__(self, "zone", zones)

    @property
    def images(self) -> list[str]:
        """The paths of all mask images."""
        shapes = (*self.include, *self.exclude, *dict(self.zone).values())
        return [str(shape) for shape in shapes if is_path(shape)]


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

        # A zone is kept as the starts and stops of its runs, counted along the rows of the frame,
        # with the number of its pixels that come before each.
        self._outlines: list[tuple[NDArray[np.float64], NDArray[np.float64]]] = []
        for name, shape in settings.zone:
            (rows, columns), inside = self._draw(f"Zone {name!r}", shape)
            y, x = np.nonzero(np.diff(inside & watched[rows, columns], prepend=False, append=False))
            if not len(y):
                raise ValueError(f"Zone {name!r} lies wholly outside the region that is looked at.")
            edges = (y + rows.start) * scaling.width + x + columns.start
            lengths = np.diff(edges, prepend=edges[0])
            lengths[::2] = 0
            self._outlines.append((edges.astype(float), lengths.cumsum(dtype=float)))

    def areas(self, runs: NDArray[np.int32], whole: ArrayLike) -> NDArray[np.float64]:
        """Return how many source pixels each object has in each zone, as (zones, objects).

        `runs` are the objects' runs, and `whole` their areas in processed pixels.
        """
        areas = np.array([whole], np.float64)
        if self._outlines:
            owners, y, start, stop = runs.T
            ends = y * self._scaling.width + np.array([start, stop])
            inside = (np.diff(np.interp(ends, *outline), axis=0)[0] for outline in self._outlines)
            areas = np.array([np.bincount(owners, each, areas.size) for each in inside], np.float64)
        areas *= self._scaling.pixel_area
        return areas

    def _draw(self, what: str, shape: Shape) -> tuple[tuple[slice, slice], NDArray[np.bool_]]:
        """Return the rows and columns that a shape spans, and its pixels among them."""
        scaling = self._scaling
        size = np.array([scaling.width, scaling.height])
        picture = f"the {scaling.source_width}x{scaling.source_height} picture"
        named = f"{what} {as_text(shape)}"
        if isinstance(shape, str) and is_path(shape):
            low, high = np.zeros(2, int), size
            inside = scaling.shrink(_white(shape, self._read_image(shape), scaling))
        else:
            in_source = corners_of(shape, (scaling.source_width, scaling.source_height))
            corners = in_source / (scaling.step_x, scaling.step_y)
            low = np.floor(corners.min(axis=0)).clip(0, size).astype(int)
            high = np.ceil(corners.max(axis=0)).clip(0, size).astype(int)
            inside = _fill(corners - low, *(high - low))
            if not isinstance(shape, str) and mixes_units(shape):
                self.warnings.append(f"{named} has numbers above 1, so all were taken as pixels.")
            if inside.any() and (share := _share_outside(corners, size)) > 0.5:
                self.warnings.append(
                    f"{named} lies {math.floor(100 * share)}% outside {picture}. "
                    "Shapes are x,y corners in the source's pixels."
                )
        if not inside.any():
            shrunk = " at this scale" if scaling.pixel_area > 1 else ""
            raise ValueError(f"{named} covers no pixel of {picture}{shrunk}.")
        return (slice(low[1], high[1]), slice(low[0], high[0])), inside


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
