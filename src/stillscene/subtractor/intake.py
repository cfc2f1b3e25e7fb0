"""From the caller's frames to a model's planes, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Buffer, Grid, View, helper, kernel
from stillscene.compute.lanes import Lanes, any_lane, clip, f32, like, where
from stillscene.imaging.colour import from_opponent, to_opponent
from stillscene.imaging.labels import BACKGROUND, is_no_data
from stillscene.models.base import Stateful, every_lane, saves
from stillscene.scene.interface import Detector
from stillscene.subtractor.formats import FrameFormat
from stillscene.subtractor.value_range import ValueRange, choose_among

_LOW, _SCALE, _NO_DATA_BELOW = range(3)
_CHECK_PERIOD = 8  # frames


class Intake(Stateful):
    """Unpacks frames into `planes`, in the form that a detector takes.

    A pixel is missing if it is NaN, or has a value for "no data" below a range that we chose.

    Attributes
    ----------
    ranges
        Each camera's `ValueRange`.
    unchecked, misfits
        The frames learnt since the ranges were checked, and each camera's failed checks in a row.
    """

    saved_state = saves("planes", "unchecked", "misfits", ranges="_range_table")

    def __init__(
        self, grid: Grid, frames: FrameFormat, given: tuple[float, float] | None, detector: Detector
    ) -> None:
        self._grid, self._format, self._given = grid, frames, given
        self._opponent = detector.luma_and_chroma
        self._is_bytes = frames.dtype == "uint8" and given is None
        self._chooses_range = given is None and not self._is_bytes
        self._top = 255 if detector.dtype == np.uint8 else 255 * 256
        self.planes = grid.image(detector.dtype, frames.channels, keep=False)
        self.ranges: Sequence[ValueRange] = [ValueRange()] * grid.cameras
        self.unchecked, self.misfits = 0, np.zeros(grid.cameras, np.int64)
        self._can_miss = np.dtype(frames.dtype).kind != "u"
        self._mapping = grid.table(np.float64, 3, keep=False)
        self._any_missing = grid.table(np.int32, 1, keep=False)

    def choose_ranges(self, frames: Sequence[NDArray[Any]]) -> Sequence[ValueRange]:
        """Return each camera's range, given the first frames on the host."""
        if self._is_bytes:
            return self.ranges
        cameras = range(self._grid.cameras)
        return [choose_among([each[c, ..., :3] for each in frames], self._given) for c in cameras]

    def start(self, frames: NDArray[Any], ranges: Sequence[ValueRange]) -> None:
        """Take these ranges, and fill the planes. Missing pixels get the nearest valid value."""
        self._range_table = np.array(ranges, float)
        if not self.unpack(self._grid.frame(frames)):
            return
        from scipy.ndimage import distance_transform_edt

        planes = self.planes.get()
        for plane, frame, (*_, limit) in zip(planes, frames, self._mapping.get(), strict=True):
            values = frame[..., :3]
            missing = (np.isnan(values) | (is_no_data(values) & (values < limit))).any(axis=-1)
            nearest = distance_transform_edt(missing, return_distances=False, return_indices=True)
            plane[...] = plane[tuple(nearest)]
        self.planes.set(planes)

    def count_to_check(self) -> bool:
        """Count a frame, and tell whether it is to be checked against ranges that we chose."""
        if not self._chooses_range:
            return False
        is_due, self.unchecked = self.unchecked == 0, (self.unchecked + 1) % _CHECK_PERIOD
        is_in_doubt = any(self.misfits.tolist()) or any(each.step == 0 for each in self.ranges)
        return bool(is_due or is_in_doubt)

    def shows_nothing(self, frames: NDArray[Any], ranges: Sequence[ValueRange]) -> bool:
        """Tell whether every camera's frame is blank, or hidden by a range that we chose."""
        pairs = zip(ranges, frames[..., :3], strict=True)
        return self._chooses_range and all(r.hides(each) or r.is_blanked(each) for r, each in pairs)

    def unpack(self, frame: Any) -> bool:
        """Fill the planes, and tell whether some pixel was missing."""
        if self._is_bytes:
            self._grid.run(unpack_bytes, frame, self._opponent, self.planes)
            return False
        mapped = (self._mapping, self._top, self._opponent, self._can_miss)
        self._grid.run(unpack_values, frame, *mapped, self.planes, self._any_missing)
        if not (self._can_miss and self._any_missing.peek().any()):
            return False
        self._any_missing.set(0)
        return True

    def fill_missing(self, frame: Any, background: Buffer) -> None:
        """Show the background at missing pixels, so that nothing is found or learnt there."""
        self._grid.run(replace_missing, frame, self._mapping, background, self.planes)

    def clear_missing(self, frame: Any, mask: Buffer) -> None:
        """Undo what clean-up has spread over missing pixels."""
        self._grid.run(unmask_missing, frame, self._mapping, mask)

    def levels(self, camera: int) -> NDArray[np.uint8]:
        """Return a view of the frame's planes in 8 bits, which lasts until the next launch."""
        rows: NDArray[Any] = self.planes.peek()[camera].swapaxes(1, 2)
        if rows.itemsize == 2:
            rows = rows.view(np.uint8)[..., int(np.little_endian) :: 2]
        return rows.swapaxes(1, 2)

    def restore(self, planes: Buffer) -> NDArray[Any]:
        """Return planes as frames of the caller's shape and type, with an axis of cameras."""
        levels = planes.get().astype(np.float64)
        if self._opponent and self._format.channels == 3:
            grey = (np.iinfo(planes.dtype).max + 1) // 2
            luma, orange, green = np.moveaxis(levels, -1, 0)
            levels = np.stack(from_opponent(luma, orange, green, grey), axis=-1)
        low, scale, _ = self._mapping.get().T[:, :, None, None, None]
        values, dtype = np.clip(levels, 0, self._top) / scale + low, np.dtype(self._format.dtype)
        if self._format.shape[2:] == (4,):
            opaque = 1 if dtype.kind == "f" else np.iinfo(dtype).max
            values = np.pad(values, [(0, 0)] * 3 + [(0, 1)], constant_values=opaque)
        if dtype.kind != "f":
            values = np.clip(values.round(), np.iinfo(dtype).min, np.iinfo(dtype).max)
        return np.asarray(values, dtype).reshape(-1, *self._format.shape)

    @property
    def _range_table(self) -> NDArray[np.float64]:
        return np.array(self.ranges, float)

    @_range_table.setter
    def _range_table(self, rows: NDArray[np.float64]) -> None:
        ranges = self.ranges = list(map(ValueRange._make, rows.tolist()))
        if not all(0 < each.high - each.low < np.inf for each in ranges):
            raise ValueError("a range of values is empty or endless")
        limits = [-np.inf if self._given else each.low for each in ranges]
        scales = [self._top / (each.high - each.low) for each in ranges]
        self._mapping.set(np.column_stack([[each.low for each in ranges], scales, limits]))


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


helper(is_no_data)


@helper
def is_missing(frame: View, mapping: View) -> Lanes:
    missing = suspect = ~every_lane()
    for c in range(min(len(frame), 3)):
        suspect |= ~(f32(frame[c]) >= mapping[_NO_DATA_BELOW])  # also true for NaN
    for c in range(min(len(frame), 3) if any_lane(suspect) else 0):
        value = f32(frame[c])
        missing |= (value != value) | (is_no_data(value) & (value < mapping[_NO_DATA_BELOW]))
    return missing


@kernel
def unpack_values(
    frame: View,
    mapping: View,
    top: int,
    opponent: bool,
    can_miss: bool,
    planes: View,
    any_missing: View,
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
    if can_miss and any_lane(is_missing(frame, mapping)):
        any_missing[0] = 1


@kernel
def replace_missing(frame: View, mapping: View, background: View, planes: View) -> None:
    missing = is_missing(frame, mapping)
    for c in range(len(planes)):
        planes[c] = where(missing, background[c], planes[c])


@kernel
def unmask_missing(frame: View, mapping: View, mask: View) -> None:
    mask[0] = where(is_missing(frame, mapping), BACKGROUND, mask[0])
