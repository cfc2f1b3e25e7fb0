"""From the caller's frames to a model's planes, and back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Buffer, Grid, View, helper, kernel
from stillscene.compute.lanes import Lanes, any_lane, clip, f32, like, where
from stillscene.imaging.colour import from_opponent, to_opponent
from stillscene.imaging.labels import BACKGROUND
from stillscene.models.base import Stateful
from stillscene.subtractor.formats import FrameFormat, natural_range, value_step

_LOW, _SCALE = range(2)


class Intake(Stateful):
    """Unpacks frames into `planes`: levels, as uint8 or in 256ths as uint16.

    With `opponent`, three channels become luma and two chroma.
    """

    def __init__(
        self,
        grid: Grid,
        frames: FrameFormat,
        value_range: tuple[float, float] | None,
        planes: Buffer,
        opponent: bool,
    ) -> None:
        self._grid, self._format, self._range = grid, frames, value_range
        self._planes, self._opponent = planes, opponent
        self._is_bytes = frames.dtype == "uint8" and value_range is None
        self._top = 255 if planes.dtype == np.uint8 else 255 * 256
        self.mapping = grid.table(np.float64, 2)
        self.steps = np.ones(grid.cameras)  # the levels between neighbouring pixel values
        self._any_missing = grid.table(np.int32, 1, keep=False)
        self._can_miss = np.dtype(frames.dtype).kind == "f"

    def unpack_first(self, frame: Any) -> None:
        """Fix the relation between pixel values and levels, and fill the planes."""
        ranges, steps = np.array([(0.0, 255.0)]), np.ones(1)
        if not self._is_bytes:
            cameras = self._as_float(frame)
            ranges = np.array(
                [self._range or natural_range(c, self._format.dtype) for c in cameras]
            )
            steps = np.array([value_step(values) for values in cameras])
        low, span = ranges[:, 0], ranges[:, 1] - ranges[:, 0]
        self.steps = np.broadcast_to(steps * 255 / span, self._grid.cameras).copy()
        self.mapping.set(np.column_stack([low, self._top / span]))
        if self.unpack(frame):
            self._guess_missing(frame)

    def from_black(self) -> NDArray[np.bool_]:
        """Tell for each camera whether level 0 is the pixel value 0."""
        return np.asarray(self.mapping.peek()[:, _LOW] == 0)

    def unpack(self, frame: Any) -> bool:
        """Fill the planes, and tell whether some pixel was NaN."""
        if self._is_bytes:
            self._grid.run(unpack_bytes, frame, self._opponent, self._planes)
            return False
        mapped = (self.mapping, self._top, self._opponent)
        self._grid.run(unpack_values, frame, *mapped, self._planes, self._any_missing)
        if not (self._can_miss and self._any_missing.peek().any()):
            return False
        self._any_missing.set(0)
        return True

    def _guess_missing(self, frame: Any) -> None:
        """Give NaN pixels the nearest valid pixel's value, for want of a background."""
        from scipy.ndimage import distance_transform_edt

        planes = self._planes.get()
        for plane, values in zip(planes, self._as_float(frame), strict=True):
            missing = np.isnan(values).any(axis=-1)
            nearest = distance_transform_edt(missing, return_distances=False, return_indices=True)
            plane[...] = plane[tuple(nearest)]
        self._planes.set(planes)

    def fill_missing(self, frame: Any, background: Buffer) -> None:
        """Show the background where the frame is NaN, so that nothing is found or learnt there."""
        self._grid.run(replace_missing, frame, background, self._planes)

    def clear_missing(self, frame: Any, mask: Buffer) -> None:
        """Undo what clean-up has spread over NaN pixels."""
        self._grid.run(unmask_missing, frame, mask)

    def restore(self, planes: Buffer) -> NDArray[Any]:
        """Return planes as frames of the caller's shape and type, with an axis of cameras."""
        levels = planes.get().astype(np.float64)
        if self._opponent and self._format.channels == 3:
            grey = (np.iinfo(planes.dtype).max + 1) // 2
            luma, orange, green = np.moveaxis(levels, -1, 0)
            levels = np.stack(from_opponent(luma, orange, green, grey), axis=-1)
        low, scale = self.mapping.get().T[:, :, None, None, None]
        values, dtype = np.clip(levels, 0, self._top) / scale + low, np.dtype(self._format.dtype)
        if self._format.shape[2:] == (4,):
            opaque = 1 if dtype.kind == "f" else np.iinfo(dtype).max
            values = np.pad(values, [(0, 0)] * 3 + [(0, 1)], constant_values=opaque)
        if dtype.kind != "f":
            values = np.clip(values.round(), np.iinfo(dtype).min, np.iinfo(dtype).max)
        return np.asarray(values, dtype).reshape(-1, *self._format.shape)

    def _as_float(self, frame: Any) -> NDArray[np.float32]:
        values = self._grid.image(np.float32, self._format.channels, keep=False)
        self._grid.run(copy_as_float, frame, values)
        return values.get()


@helper
def store_colour(first: Lanes, second: Lanes, third: Lanes, opponent: bool, planes: View) -> None:
    if opponent:
        first, second, third = to_opponent(first, second, third)
    planes[0], planes[1], planes[2] = first, second, third


@kernel
def unpack_bytes(frame: View, opponent: bool, planes: View) -> None:
    if len(planes) == 1:
        planes[0] = frame[0]
    else:
        store_colour(frame[0], frame[1], frame[2], opponent, planes)


@helper
def to_level(value: Lanes, mapping: View, top: int, planes: View) -> Lanes:
    level = (f32(value) - mapping[_LOW]) * mapping[_SCALE]
    return like(clip(level + 0.5, 0, top), planes[0])


@helper
def is_missing(frame: View) -> Lanes:
    missing = frame[0] != frame[0]
    for c in range(1, min(len(frame), 3)):
        missing |= frame[c] != frame[c]
    return missing


@kernel
def unpack_values(
    frame: View, mapping: View, top: int, opponent: bool, planes: View, any_missing: View
) -> None:
    first = to_level(frame[0], mapping, top, planes)
    if len(planes) == 1:
        planes[0] = first
    else:
        second, third = (
            to_level(frame[1], mapping, top, planes),
            to_level(frame[2], mapping, top, planes),
        )
        store_colour(first, second, third, opponent, planes)
    if any_lane(is_missing(frame)):
        any_missing[0] = 1


@kernel
def replace_missing(frame: View, background: View, planes: View) -> None:
    missing = is_missing(frame)
    for c in range(len(planes)):
        planes[c] = where(missing, background[c], planes[c])


@kernel
def unmask_missing(frame: View, mask: View) -> None:
    mask[0] = where(is_missing(frame), BACKGROUND, mask[0])


@kernel
def copy_as_float(frame: View, values: View) -> None:
    for c in range(len(values)):
        values[c] = f32(frame[c])
