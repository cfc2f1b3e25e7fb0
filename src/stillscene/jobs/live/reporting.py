"""What is told about one camera: lines in wall-clock time, and clips."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import av

from stillscene.io.remuxing import Remuxer
from stillscene.io.results.tracks import track_fields
from stillscene.io.streams.clips import History, start_clip
from stillscene.io.video.packets import Coded
from stillscene.jobs.live.camera import Camera
from stillscene.objects.activity import MOST_UNNOTICED
from stillscene.objects.events import Event, Notice
from stillscene.objects.histories import Track
from stillscene.objects.lines import Crossing

Line = dict[str, Any]

_CLOCK_MEMORY = 10.0
# An event is announced late by its minimum length or its object's proof, and by any pauses.
_LATEST_START = 5.0


@dataclass
class Tally:
    """What became of a camera's frames.

    Attributes
    ----------
    frames, dropped, damaged : int
        Frames that were examined; passed over in order to keep up; and broken or blank.
    events, losses : int
        How many events there were, and how often the camera was lost.
    errors : int
        Clips and models that could not be saved.
    failed : bool
        Whether the camera was given up, because of something that reconnecting cannot mend.
    crossings : dict
        For each line, the number of crossings in each direction.
    """

    frames: int = 0
    dropped: int = 0
    damaged: int = 0
    events: int = 0
    losses: int = 0
    errors: int = 0
    failed: bool = False
    crossings: dict[str, dict[str, int]] = field(default_factory=dict)


class WallClock:
    """Turns a stream's times into the computer's, by way of the packet that was delayed least.

    Old packets are forgotten, so that it follows a camera that drifts or a clock that is reset.
    """

    def __init__(self) -> None:
        self._offset = self._earlier_offset = math.inf
        self._since = -math.inf

    def observe(self, stream_time: float, arrived: float) -> None:
        """Take a packet's time, and its arrival by `time.monotonic`."""
        if arrived - self._since > _CLOCK_MEMORY:
            self._earlier_offset, self._offset, self._since = self._offset, math.inf, arrived
        self._offset = min(self._offset, arrived - stream_time)

    def __call__(self, stream_time: float) -> float:
        offset = min(self._offset, self._earlier_offset)
        return stream_time + offset + time.time() - time.monotonic()


class Reporter:
    """Turns one camera's notices into lines and clips, and keeps its tally."""

    def __init__(
        self, camera: Camera, report: Callable[[Line], None], note: Callable[[str], None]
    ) -> None:
        self.camera, self.tally = camera, Tally()
        self._report, self._note = report, note
        self._starts: dict[int, float] = {}
        self._clips: dict[int, Remuxer] = {}
        self._lost_since: float | None = None
        self._reason = ""

    def note(self, text: str) -> None:
        """Make a remark for people."""
        self._note(f"{self.camera.name}: {text}")

    def connected(self, stream: av.VideoStream) -> None:
        """Begin with a new connection; no event is open."""
        live, events = self.camera.live, self.camera.settings.events
        self._stream, self.clock = stream, WallClock()
        delay = max(events.min_length or 0, MOST_UNNOTICED) + _LATEST_START
        self._history = History(live.padding + delay)

    def forget_footage(self) -> None:
        """Keep the footage before the latest keyframe out of later clips, as its size differs."""
        self._history.forget()

    def record(self, coded: Coded) -> None:
        """Keep a packet for the clips."""
        if self.camera.live.clips:
            copy = self._history.add(coded)
            for number, clip in list(self._clips.items()):
                with self._clip_may_fail(number):
                    clip.write(copy)

    def announce(self, notices: Iterable[Notice], reason: str | None = None) -> None:
        """Report events; `reason` says why they were ended early."""
        for change, event in notices:
            if event.kind == "scene-change":
                if change == "start":
                    self.scene_changed(event.start)
            elif change == "start":
                self._begin(event)
            else:
                self._end(event, reason)

    def conclude(self, tracks: Iterable[Track], crossings: Iterable[Crossing]) -> None:
        """Report crossings; and, if there is a ground plane, the objects that have gone."""
        for line, direction, id, when in crossings:
            self.tally.crossings[line][direction] += 1
            self._line("crossing", self.clock(when), line=line, direction=direction, id=id)
        for track in tracks if self.camera.settings.questions.ground else ():
            fields = track_fields(track) | {"start": _iso(self.clock(track.start))}
            del fields["end"], fields["first_frame"], fields["last_frame"]
            self._line("track", self.clock(track.end), **fields)

    def scene_changed(self, stream_time: float, reason: str | None = None) -> None:
        """Report that the whole picture has changed."""
        self._line("scene-change", self.clock(stream_time), reason=reason)

    def lost(self, since: float, reason: str) -> None:
        """Report the start of an outage, once however many attempts it takes to end it."""
        if self._lost_since is None:
            self._lost_since = since
            self.tally.losses += 1
            self._line("camera-lost", since, reason=reason)
        elif reason != self._reason:
            self.note(f"still lost: {reason}")
        self._reason = reason

    def seen(self, stream_time: float) -> None:
        """Report the end of an outage, if there is one."""
        if self._lost_since is not None:
            now = max(self.clock(stream_time), self._lost_since)
            self._line("camera-back", now, seconds=round(now - self._lost_since, 3))
            self._lost_since = None

    def failed(self, since: float, reason: str) -> None:
        """Report that the camera has been given up."""
        self.tally.failed = True
        self._line("camera-lost", since, reason=reason, final=True)
        self.note(f"given up: {reason}")

    def _begin(self, event: Event) -> None:
        start = self._starts[event.number] = self.clock(event.start)
        self.tally.events += 1
        self._line("event-start", start, **_about(event), area=event.peak_area)
        if folder := self.camera.live.clips:
            name = f"{datetime.fromtimestamp(start):%Y%m%d-%H%M%S}-{event.number}"
            with self._clip_may_fail(event.number):
                stem = Path(folder, self.camera.file_name, name)
                clip = self._clips[event.number] = start_clip(stem, self._stream)
                for copy in self._history.since(event.start - self.camera.live.padding):
                    clip.write(copy)

    def _end(self, event: Event, reason: str | None) -> None:
        start = self._starts.pop(event.number)
        end = max(start, self.clock(event.end))
        with self._clip_may_fail(event.number):
            if event.number in self._clips:
                self._clips[event.number].close()
        clip = self._clips.pop(event.number, None)
        self._line(
            "event-end",
            end,
            **_about(event),
            start=_iso(start),
            seconds=round(end - start, 3),
            peak_area=event.peak_area,
            clip=clip and str(clip.path),
            reason=reason,
        )

    @contextmanager
    def _clip_may_fail(self, number: int) -> Iterator[None]:
        """A full disk costs the clip, but not the event."""
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            if clip := self._clips.pop(number, None):
                clip.abandon()
            self.tally.errors += 1
            self.note(f"the clip of event {number} could not be saved: {error}")

    def _line(self, kind: str, when: float, /, **details: object) -> None:
        line: Line = {"type": kind, "camera": self.camera.name, "time": _iso(when)}
        line |= {name: value for name, value in details.items() if value is not None}
        self._report(line | {"dropped": self.tally.dropped, "damaged": self.tally.damaged})


def _about(event: Event) -> Line:
    return {
        "event": event.number,
        "kind": event.kind,
        "zone": event.zone,
        "objects": [*event.objects],
    }


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).astimezone().isoformat(timespec="milliseconds")
