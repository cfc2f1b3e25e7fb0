"""Each object's history in a few numbers: a row of tracks.csv."""

import math
import statistics
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from stillscene.objects.activity import Presence
from stillscene.objects.found import Object
from stillscene.objects.ground import Ground
from stillscene.objects.shapes import Point
from stillscene.objects.tracking.tables import TrackRow

# A path is measured in steps of this share of an object's longer side, so jitter adds nothing.
STRIDE = 0.25
_MOST_STRIDES = 2000  # whose speeds are kept
_EDGE = 0.02  # of the picture; an object that comes or goes this near its edge does so by that edge


@dataclass
class Track:
    """One object, from its first frame to its last, in source pixels and seconds.

    Attributes
    ----------
    id, first_frame, last_frame, start, end
    entry, exit : "left", "right", "top", "bottom", "inside", "start" or "end"
        The edge by which it came and went; the last two if the footage began or ended with it.
    entry_x, entry_y, exit_x, exit_y : float
        Its first and last position.
    zones : list of str
        Those that it touched, in that order.
    width, height, area : float
        Means.
    distance, speed : float
        The length of its path, and its median speed along it, which rests do not lower.
    longest_rest : float
    ground_distance, ground_speed : float or None
        The same in metres, given a ground plane.
    """

    id: int
    first_frame: int
    last_frame: int
    start: float
    end: float
    entry: str
    exit: str
    entry_x: float
    entry_y: float
    exit_x: float
    exit_y: float
    zones: list[str] = field(default_factory=list)
    width: float = 0.0
    height: float = 0.0
    area: float = 0.0
    distance: float = 0.0
    speed: float = 0.0
    longest_rest: float = 0.0
    ground_distance: float | None = None
    ground_speed: float | None = None


class _Path:
    """A length, and the speeds along it."""

    def __init__(self) -> None:
        self.length = 0.0
        self._speeds: deque[float] = deque(maxlen=_MOST_STRIDES)

    def add(self, start: Point | None, end: Point | None, seconds: float) -> None:
        if start and end and seconds > 0:
            self.length += math.dist(start, end)
            self._speeds.append(math.dist(start, end) / seconds)

    @property
    def speed(self) -> float:
        return statistics.median(self._speeds or [0.0])


class _History:
    """A track in the making. Where the picture's edge cuts a box, its centre tells no speed."""

    def __init__(self, frame: int, time: float, found: Object, entry: str) -> None:
        self.track = Track(
            found.id or 0, frame, frame, time, time, entry, "", found.x, found.y, 0, 0
        )
        self.last, self.frames, self.shown = found, 0, 0
        self.paths = _Path(), _Path()  # in the picture and on the ground
        self.cut_path, self.stride = _Path(), 0.0
        self.anchor, self.anchor_time, self.anchor_is_cut = found, time, True


class Histories:
    """Sums up each object as its frames come, in memory that does not grow with their number.

    Parameters
    ----------
    size
        The source's width and height.
    ground
        The ground plane, if one is known.
    """

    def __init__(self, size: tuple[int, int], ground: Ground | None) -> None:
        self._size, self._ground = size, ground
        self._open: dict[int, _History] = {}
        self._frames: list[int] = []  # the first and the latest

    def update(
        self,
        frame: int,
        time: float,
        objects: Iterable[tuple[TrackRow, Object]],
        present: Mapping[str, Presence],
        ended: Iterable[int],
    ) -> list[Track]:
        """Take a frame's objects, in source pixels and with their rows, and those in each zone.

        Returns the tracks of the serials that have `ended`.
        """
        self._frames[1:] = [frame] if self._frames else [frame, frame]
        for row, found in objects:
            history = self._open.get(row.serial)
            if history is None:
                entry = "start" if frame == self._frames[0] else self._edge(found)
                history = self._open[row.serial] = _History(frame, time, found, entry)
                self._walk(history, time, found)
            elif (
                math.hypot(found.x - history.anchor.x, found.y - history.anchor.y) >= history.stride
            ):
                self._walk(history, time, found)
            track, history.last = history.track, found
            track.last_frame, track.end = frame, time
            track.width += found.width
            track.height += found.height
            track.area += found.area
            history.frames += 1
            history.shown += found.area > 0
            if not row.moving:
                track.longest_rest = max(track.longest_rest, min(row.rested, time - track.start))
        for zone in filter(None, present):
            for row, _ in present[zone]:
                zones = self._open[row.serial].track.zones
                zones += [] if zone in zones else [zone]
        return [self._close(self._open.pop(serial)) for serial in ended if serial in self._open]

    def finish(self) -> list[Track]:
        """Return the tracks that are still open, as when the footage stops."""
        tracks = [self._close(history) for history in self._open.values()]
        self._open, self._frames = {}, []
        return tracks

    def _walk(self, history: _History, time: float, found: Object, is_last: bool = False) -> None:
        anchor, seconds = history.anchor, time - history.anchor_time
        start, end = (anchor.x, anchor.y), (found.x, found.y)
        right, bottom = found.left + found.width, found.top + found.height
        is_cut = min(found.left, found.top, self._size[0] - right, self._size[1] - bottom) < 1
        if is_cut or history.anchor_is_cut or is_last:
            history.cut_path.add(start, end, seconds)
        else:
            history.paths[0].add(start, end, seconds)
        if self._ground and not (is_cut or history.anchor_is_cut):
            history.paths[1].add(self._ground.under(anchor), self._ground.under(found), seconds)
        history.anchor, history.anchor_time, history.anchor_is_cut = found, time, is_cut
        history.stride = STRIDE * max(found.width, found.height)

    def _close(self, history: _History) -> Track:
        track, last, (path, on_ground) = history.track, history.last, history.paths
        self._walk(history, track.end, last, is_last=True)
        track.exit = "end" if track.last_frame == self._frames[-1] else self._edge(last)
        track.exit_x, track.exit_y = last.x, last.y
        track.width, track.height = track.width / history.frames, track.height / history.frames
        track.area /= max(history.shown, 1)
        track.distance = path.length + history.cut_path.length
        track.speed = path.speed or history.cut_path.speed
        if on_ground.length:
            track.ground_distance, track.ground_speed = on_ground.length, on_ground.speed
        return track

    def _edge(self, found: Object) -> str:
        width, height = self._size
        margins: dict[str, Any] = {
            "left": found.left / width,
            "right": 1 - (found.left + found.width) / width,
            "top": found.top / height,
            "bottom": 1 - (found.top + found.height) / height,
            "inside": _EDGE,
        }
        return min(margins, key=margins.__getitem__)
