"""Events: spans of activity, found frame by frame, so that files and live cameras share them."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple

from stillscene.parameters import Parameters, parameter

Kind = Literal["motion", "scene-change"]

# A camera that takes over 60 frames a second is there to film what is brief, whereas noise lasts
# as many frames as ever. So each default is also met by the frames that it holds at that rate.
MIN_LENGTH_SECONDS, MIN_LENGTH_FRAMES = 0.2, 12
QUIET_SECONDS, QUIET_FRAMES = 1.0, 60
# However slow the camera, one missed frame does not end an event.
_FEWEST_QUIET_FRAMES = 2
# A pause is this many times as long as the steps around it, and longer than the quiet time or this.
PAUSE_STEPS, PAUSE_SECONDS = 20, 5.0
_ROUNDING = 1e-6


@dataclass(frozen=True, kw_only=True)
class EventSettings(Parameters):
    """Events."""

    min_length: float | None = parameter(
        None,
        "Activity that lasts less than this in all is no event. "
        f"Default: {MIN_LENGTH_SECONDS:g} s, or {MIN_LENGTH_FRAMES} frames if that is less.",
        unit="seconds",
        low=0,
    )
    quiet_time: float | None = parameter(
        None,
        "An event ends after this long without activity. "
        f"Default: {QUIET_SECONDS:g} s, or {QUIET_FRAMES} frames if that is less.",
        unit="seconds",
        low=0,
    )
    padding: float = parameter(
        2.0,
        "Footage before and after an event that its clip includes.",
        unit="seconds",
        low=0,
        high=86400,
    )
    ignore_still: bool = parameter(
        False, "Objects that have come to rest, such as a parked car, keep no event open."
    )


@dataclass
class Event:
    """A span of activity in one zone, or a change of the whole scene.

    Attributes
    ----------
    number : int
        Counted from 1, in the order in which events reach the minimum length.
    kind : "motion" or "scene-change"
    zone : str
        Empty for the whole picture.
    start, end : float
        The times of the first and last active frames, without padding.
    first_frame, last_frame : int
        Their indices.
    peak_area, peak_time
        The most foreground pixels that one frame had in the zone, and that frame's time.
    peak
        Whatever was given to `EventFinder.update` as that frame's `snapshot`.
    """

    number: int
    kind: Kind
    zone: str
    start: float
    end: float
    first_frame: int
    last_frame: int
    peak_area: int
    peak_time: float
    peak: Any = field(default=None, repr=False, compare=False)


class Notice(NamedTuple):
    """The start or end of an event, with the event as it then stood."""

    change: Literal["start", "end"]
    event: Event


class _Activity(NamedTuple):
    """One frame's foreground area, for each kind and zone that is active in it."""

    frame: int
    time: float
    areas: dict[tuple[Kind, str], int]
    snapshot: Any


@dataclass
class _Span:
    """An event in the making. It has the number 0 while it is too short."""

    event: Event
    active_seconds: float = 0.0
    active_frames: int = 0
    quiet_frames: int = 0


class EventFinder:
    """Turns each frame's activity into starts and ends of events, as soon as they are certain.

    Only the frames' own times count. A long step between two is a pause in the footage, which
    ends every event, unless the next two steps are as long: then the rate has dropped. So the
    first frame, and one that follows such a step, are judged two frames late.

    Parameters
    ----------
    settings
    interval
        The seconds that a frame lasts, if there is no other to measure that by.
    every
        Of so many of the camera's frames, one is given.
    """

    def __init__(self, settings: EventSettings, interval: float, every: int = 1) -> None:
        self._min_length = _limits(
            settings.min_length, MIN_LENGTH_SECONDS, MIN_LENGTH_FRAMES / every
        )
        self._quiet_time = _limits(settings.quiet_time, QUIET_SECONDS, QUIET_FRAMES / every)
        self._shortest_pause = min(self._quiet_time[0], PAUSE_SECONDS) + _ROUNDING
        self._interval, self._time, self._count = interval, -math.inf, 0
        self._spans: dict[tuple[Kind, str], _Span] = {}
        self._waiting: list[_Activity] = []

    @property
    def open(self) -> list[Event]:
        """The events that have started and not ended, as they now stand."""
        return [span.event for span in self._spans.values() if span.event.number]

    def update(
        self,
        frame: int,
        time: float,
        areas: Mapping[str, int],
        *,
        scene_change: bool = False,
        snapshot: Any = None,
    ) -> list[Notice]:
        """Take one frame's foreground area in each zone; return what ended and started."""
        active: dict[tuple[Kind, str], int] = {("scene-change", ""): 0} if scene_change else {}
        active |= {("motion", zone): area for zone, area in areas.items() if area > 0}
        self._waiting.append(_Activity(frame, time, active, snapshot))
        return self.catch_up(look_ahead=2)

    def catch_up(self, look_ahead: int = 0) -> list[Notice]:
        """Judge the frames that are waiting, except one that wants `look_ahead` more after it."""
        notices = []
        while self._waiting:
            step = self._waiting[0].time - self._time
            if step > max(self._shortest_pause, PAUSE_STEPS * self._interval):
                if len(self._waiting) <= look_ahead:
                    break
                later = (b.time - a.time for a, b in itertools.pairwise(self._waiting))
                self._interval = min((each for each in later if each > 0), default=self._interval)
                if step > PAUSE_STEPS * self._interval:
                    notices += self._end(list(self._spans))
                    step = self._interval
            self._interval = step if step > 0 else self._interval
            notices += self._judge(self._waiting.pop(0))
        return notices

    def finish(self) -> list[Notice]:
        """End every open event, as when the footage stops. `update` may be called again later."""
        return self.catch_up() + self._end(list(self._spans))

    def rebase(self, origin: float) -> None:
        """Count time from `origin`, as a camera's next file does, and look for new peaks there."""
        self._time -= origin
        for span in self._spans.values():
            start, end = (round(time - origin, 9) for time in (span.event.start, span.event.end))
            span.event = replace(span.event, start=start, end=end, peak_area=-1, peak=None)

    def state(self) -> dict[str, Any]:
        """Return what the finder remembers after `rebase`, as data for JSON."""
        spans = [asdict(span) for span in self._spans.values()]
        time = self._time if math.isfinite(self._time) else None
        return {"count": self._count, "time": time, "interval": self._interval, "spans": spans}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Continue from what `state` returned."""
        self._count, self._interval = state["count"], state["interval"]
        self._time = -math.inf if state["time"] is None else state["time"]
        spans = [_Span(**span | {"event": Event(**span["event"])}) for span in state["spans"]]
        self._spans = {(span.event.kind, span.event.zone): span for span in spans}

    def _judge(self, activity: _Activity) -> list[Notice]:
        frame, time, areas, snapshot = activity
        self._time = time
        notices = []
        seconds, frames = self._quiet_time
        for key, span in list(self._spans.items()):
            is_late = time - span.event.end > seconds + _ROUNDING
            if span.quiet_frames >= _FEWEST_QUIET_FRAMES and (
                is_late or span.quiet_frames >= frames
            ):
                notices += self._end([key])
            span.quiet_frames += 1
        for key, area in areas.items():
            if key not in self._spans:
                self._spans[key] = _Span(Event(0, *key, time, time, frame, frame, -1, time))
            span = self._spans[key]
            span.active_seconds += self._interval
            span.active_frames, span.quiet_frames = span.active_frames + 1, 0
            # A new object, so that the events which were handed out stay as they were.
            event = span.event = Event(**vars(span.event))
            event.end, event.last_frame = time, frame
            if area > event.peak_area:
                event.peak_area, event.peak_time, event.peak = area, time, snapshot
            if not event.number and (event.kind != "motion" or self._is_long_enough(span)):
                event.number = self._count = self._count + 1
                notices.append(Notice("start", event))
        return notices

    def _is_long_enough(self, span: _Span) -> bool:
        seconds, frames = self._min_length
        return span.active_seconds >= seconds - _ROUNDING or span.active_frames >= frames

    def _end(self, keys: list[tuple[Kind, str]]) -> list[Notice]:
        events = [self._spans.pop(key).event for key in keys]
        return [Notice("end", event) for event in events if event.number]


def _limits(given: float | None, seconds: float, frames: float) -> tuple[float, float]:
    """Return a length in seconds and in frames. One that the user gave is in seconds alone."""
    return (seconds, frames) if given is None else (given, math.inf)
