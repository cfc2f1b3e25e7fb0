"""Between the pixels that are processed and the source's own, in which results are given."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.objects.found import Object


class Scaling:
    """Relates frames of `width` x `height` to the source that they were resized from.

    Attributes
    ----------
    step_x, step_y, pixel_area : float
        The width, height and area of one processed pixel, in source pixels.
    rows, columns : int arrays
        The processed row or column in which each source row or column lies.
    """

    def __init__(self, width: int, height: int, source_width: int, source_height: int) -> None:
        self.width, self.height = width, height
        self.source_width, self.source_height = source_width, source_height
        self.step_x, self.step_y = source_width / width, source_height / height
        self.pixel_area = self.step_x * self.step_y
        self.rows, self.columns = _nearest(source_height, height), _nearest(source_width, width)
        self._unchanged = (width, height) == (source_width, source_height)

    def enlarge(self, image: NDArray[Any]) -> NDArray[Any]:
        """Return a processed image at the source's size, without inventing values."""
        return image if self._unchanged else image.take(self.columns, 1).take(self.rows, 0)

    def shrink(self, image: NDArray[Any]) -> NDArray[Any]:
        """Return a source image at the processed size, without inventing values."""
        rows = _nearest(self.height, self.source_height)
        return image.take(rows, 0).take(_nearest(self.width, self.source_width), 1)

    def box_in_source(
        self, left: int, top: int, width: int, height: int
    ) -> tuple[int, int, int, int]:
        """Return a box in source pixels: exactly that of the enlarged mask."""
        left, right = self.columns.searchsorted([left, left + width]).tolist()
        top, bottom = self.rows.searchsorted([top, top + height]).tolist()
        return left, top, right - left, bottom - top

    def to_source(self, found: Object) -> Object:
        """Return an object in source pixels."""
        if self._unchanged:
            return found
        box = self.box_in_source(found.left, found.top, found.width, found.height)
        area = round(found.area * self.pixel_area)
        x, y = (found.x + 0.5) * self.step_x - 0.5, (found.y + 0.5) * self.step_y - 0.5
        return Object(found.id, *box, area, x, y, found.score, found.moving, found.merged)


def _nearest(count: int, among: int) -> NDArray[np.intp]:
    """Return, for the centres of `count` equal cells, which of `among` equal cells holds each."""
    return (2 * np.arange(count) + 1) * among // (2 * count)
