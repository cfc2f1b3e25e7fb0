"""Holds a recording's frames back for a few seconds, so that later ones can correct them."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from stillscene.objects.tracking.motion import time_step
from stillscene.objects.tracking.repairs import (
    PastFrame,
    absorb_piece,
    bridge_gap,
    forerunner,
    trace_companion,
)
from stillscene.objects.tracking.tables import TrackRow, listed
from stillscene.objects.tracking.tracker import Tracked

LOOK_AHEAD_SECONDS, LOOK_AHEAD_FRAMES = 10.0, 300
_BATCHES = 8  # in that time. Work is twice as fast when the detector does not empty the caches.


@dataclass(slots=True)
class _Known:
    """What has been seen of a track. Frames are counted from the first that was added."""

    first: int
    last: int
    last_shown: int  # and not hidden by another
    moving_since: float
    id: int = 0
    unreported_since: float = math.inf  # from its confirmation until its first row is given back
    oversize: int = 0  # the frames in which it was too large, less those in which it was not
    has_ended: bool = False
    is_piece: bool = False


class Hindsight:
    """Gives each frame's tracks back later, as they are then known to have been.

    A confirmed object has its identity from its first frame. It has rows where it was unseen for a
    moment, and where it was still part of a group. It has none where it was wrongly believed to be
    behind another, and is moving from the time at which it began to creep.

    Parameters
    ----------
    interval
        The usual seconds between frames; None to give each frame back at once.
    max_area
        Objects lose their identity where they are larger, and wholly if they mostly are.
    """

    def __init__(self, interval: float | None, max_area: float = math.inf) -> None:
        frames = 0 if interval is None else round(LOOK_AHEAD_SECONDS / time_step(interval))
        self._lag, self._max_area = min(frames, LOOK_AHEAD_FRAMES), max_area
        self._frames: deque[PastFrame] = deque()
        self._known: dict[int, _Known] = {}
        self._batch: list[PastFrame] = []
        self._count = 0

    def add(self, tracked: Tracked, time: float, payload: Any) -> list[PastFrame]:
        """Take a frame, whose rows are changed from now on. Return those that are final."""
        self._batch.append(PastFrame(time, *tracked, payload))
        if len(self._batch) <= self._lag // _BATCHES:
            return []
        self._take_batch()
        return [self._release() for _ in range(len(self._frames) - self._lag)]

    def drain(self, ids: Mapping[int, int]) -> list[PastFrame]:
        """Return the frames that are still held, given what `Tracker.conclude` returned."""
        self._take_batch()
        for serial in self._known.keys() & ids:
            self._known[serial].id = ids[serial]
        return [self._release() for _ in range(len(self._frames))]

    def _take_batch(self) -> None:
        for frame in self._batch:
            self._take(frame)
        self._batch = []

    def _take(self, frame: PastFrame) -> None:
        now, self._count = self._count, self._count + 1
        self._frames.append(frame)
        for row in listed(frame.rows):
            known = self._known.get(row.serial)
            if known is None:
                known = self._known[row.serial] = _Known(now, now, now, row.moving_since)
            is_news = known.last < now - 1 or row.id != known.id or row.piece_of
            if self._lag and (is_news or row.moving_since < known.moving_since):
                self._repair(row, known, now)
            known.id, known.last, known.moving_since = row.id, now, row.moving_since
            if row.proving_seconds:
                known.unreported_since = frame.time - row.proving_seconds
            known.last_shown = known.last_shown if row.is_hidden else now
            known.oversize += 1 if row.area > self._max_area else -1
        for serial in self._known.keys() & frame.ended:
            self._known[serial].has_ended = True

    def _repair(self, row: TrackRow, known: _Known, now: int) -> None:
        if known.last < now - 1 and row.id and known.last >= self._oldest:
            before, *gap, after = self._span(known.last, self._adopt(row, known.last, now))
            bridge_gap(before, gap, after, row.serial)
        if row.id and not known.id and row.parent and known.first > self._oldest:
            trace_companion(self._span(self._oldest, known.first), row.serial)
        if row.piece_of and known.first >= self._oldest:
            known.is_piece = absorb_piece(self._frames, row.serial, row.piece_of)
        if row.moving_since < known.moving_since:
            for frame in self._frames:
                if frame.time >= row.moving_since:
                    frame.rows["moving"][frame.rows["serial"] == row.serial] = True

    def _adopt(self, row: TrackRow, lost: int, now: int) -> int:
        """Give a track that is found again the rows of the trial track that it has replaced.

        Returns the first frame after `lost` in which it then has a row.
        """
        serial = forerunner(self._frames[-2], self._frames[-1], row)
        if serial is None or self._known[serial].first <= lost:
            return now
        first = self._known.pop(serial).first  # If it shows again, it begins anew.
        for frame in self._span(first, now - 1):
            frame.rows["serial"][frame.rows["serial"] == serial] = row.serial
        return first

    @property
    def _oldest(self) -> int:
        return self._count - len(self._frames)

    def _span(self, first: int, last: int) -> list[PastFrame]:
        return list(islice(self._frames, first - self._oldest, last - self._oldest + 1))

    def _release(self) -> PastFrame:
        number, frame = self._oldest, self._frames.popleft()
        if len(rows := frame.rows):
            ids, unreported = [], []
            for serial, area in zip(rows["serial"].tolist(), rows["area"].tolist(), strict=True):
                known = self._known[serial]
                is_real = not (known.is_piece or (known.has_ended and number > known.last_shown))
                is_small = area <= self._max_area and known.oversize < 0
                ids.append(known.id if is_real and is_small else 0)
                waited = frame.time - known.unreported_since
                unreported.append(round(waited, 6) if waited > 0 else 0.0)
                known.unreported_since = math.inf
            rows["id"], rows["proving_seconds"] = ids, unreported
        for serial in frame.ended:
            self._known.pop(serial, None)
        return frame
