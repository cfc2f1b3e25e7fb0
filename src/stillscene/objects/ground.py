"""From the picture to places on flat ground, by a homography."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stillscene.objects.found import Object
from stillscene.objects.shapes import Point, in_pixels

_IN_LINE = 1e-3  # the area of a triangle, as a share of the square of the points' spread


class Ground:
    """Maps source pixels to metres.

    Parameters
    ----------
    points
        Four rows of x and y in the picture, and x and y on the ground.
    size
        The source's width and height, to which fractions refer.

    Attributes
    ----------
    is_in_view : bool
        Whether any of the points lies in the picture.
    """

    def __init__(self, points: Sequence[Sequence[float]], size: tuple[int, int]) -> None:
        picture = np.array(in_pixels([(x, y) for x, y, _, _ in points], size))
        self.is_in_view = bool(((picture >= 0) & (picture <= size)).all(axis=1).any())
        ground = np.array(points)[:, 2:]
        # Map coordinates are large, and close together.
        self._origin = ground.mean(axis=0).tolist()
        matrix = _from_basis(ground - self._origin) @ np.linalg.inv(_from_basis(picture))
        depths = np.column_stack([picture, np.ones(4)]) @ matrix[2]
        if depths.min() * depths.max() <= 0:
            raise ValueError(
                "No view of flat ground fits the ground points. Check that each place in the "
                "picture is paired with its own place on the ground."
            )
        self._rows = (matrix * np.sign(depths[0])).tolist()

    def locate(self, x: float, y: float) -> Point | None:
        """Return the place in metres of a point of the picture; None above the horizon."""
        across, along, depth = (a * x + b * y + c for a, b, c in self._rows)
        if depth <= 0:
            return None
        return across / depth + self._origin[0], along / depth + self._origin[1]

    def under(self, found: Object) -> Point | None:
        """Return where an object stands: at the middle of the lower side of its box."""
        return self.locate(found.left + found.width / 2, found.top + found.height)


def _from_basis(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the homography that takes the three unit vectors and their sum to four points."""
    columns = np.vstack([points.T, np.ones(4)])
    spread = max(itertools.starmap(math.dist, itertools.combinations(points, 2)))
    for three in itertools.combinations(range(4), 3):
        if abs(np.linalg.det(columns[:, three])) / 2 <= _IN_LINE * spread**2:
            raise ValueError("No three of the ground points may lie on one line.")
    return np.asarray(columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3]))
