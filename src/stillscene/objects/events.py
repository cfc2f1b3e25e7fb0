"""Events: spans of activity, found frame by frame, so that files and live cameras share them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple

from stillscene.objects.questions import TrackQuestions
from stillscene.objects.tracking.tracker import PAUSE_STEPS
from stillscene.parameters import Parameters, parameter

Kind = Literal["motion", "dwell", "left-object", "scene-change"]

# A camera that takes over 60 frames a second is there to film what is brief, whereas noise lasts
# as many frames as ever. So each default is also met by the frames that it holds at that rate.
MIN_LENGTH_SECONDS, MIN_LENGTH_FRAMES = 0.2, 12
QUIET_SECONDS, QUIET_FRAMES = 1.0, 60
# However slow the camera, one missed frame does not end an event.
_FEWEST_QUIET_FRAMES = 2
# A pause is `PAUSE_STEPS` times the steps around it, and longer than the quiet time or this.
PAUSE_SECONDS = 5.0
STAY_QUIET_SECONDS = 3.0  # An object may be unseen for this long, and still be staying.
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
    max_length: float | None = parameter(
        None, "A longer motion event is split into parts of this length.", unit="seconds", low=0.1
    )
    max_area: int | None = parameter(
        None, "Larger things are neither objects nor activity.", unit="square pixels", low=1
    )
    ignore_still: bool | None = parameter(
        None,
        "Objects that have come to rest, such as a parked car, keep no event open. Default: on.",
    )

    @property
    def counts_still(self) -> bool:
        """Whether an object at rest is activity."""
        return self.ignore_still is False


@dataclass
class Event:
    """A span of activity in one zone, one object's stay there, or a change of the whole scene.

    Attributes
    ----------
    number : int
        Counted from 1, in the order in which events reach the minimum length.
    kind : "motion", "dwell", "left-object" or "scene-change"
    zone : str
        Empty for the whole picture.
    start, end : float
        The times of the first and last active frames, without padding.
    first_frame, last_frame : int
        Their indices.
    peak_area, peak_time
        The most pixels that its objects had in the zone in one frame, and that frame's time.
    peak
        Whatever was given to `EventFinder.update` as that frame's `snapshot`.
    objects : list of int
        The identities of its objects, in the order in which they joined it.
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
    objects: list[int] = field(default_factory=list)


class Notice(NamedTuple):
    """The start or end of an event, with the event as it then stood."""

    change: Literal["start", "end"]
    event: Event


class Cause(NamedTuple):
    """What an event is about. `owner` is the identity of an object that stays, or else 0."""

    kind: Kind
    zone: str
    owner: int = 0


class Activity(NamedTuple):
    """What one cause amounts to in one frame.

    Attributes
    ----------
    area, objects
        Its pixels, and the identities that they belong to.
    unnoticed
        The seconds for which it had gone on before this frame, if that is only now known.
    snapshot
        Becomes the event's `peak`, if no other frame has a larger area.
    """

    area: int
    objects: Sequence[int] = ()
    unnoticed: float = 0.0
    snapshot: Any = None


class _Frame(NamedTuple):
    number: int
    time: float
    active: Mapping[Cause, Activity]


@dataclass
class _Span:
    """An event in the making. It has the number 0 while it is too short."""

    event: Event
    active_seconds: float = 0.0
    active_frames: int = 0
    quiet_frames: int = 0
    owner: int = 0

    def __post_init__(self) -> None:
        self.listed = set(self.event.objects)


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
    questions
        How long an object must stay, to make an event.
    """

    def __init__(
        self,
        settings: EventSettings,
        interval: float,
        every: int = 1,
        questions: TrackQuestions | None = None,
    ) -> None:
        self._max_length, self._every = settings.max_length or math.inf, every
        questions = questions or TrackQuestions()
        self._stays = {"dwell": questions.dwell or 0.0, "left-object": questions.left_for or 0.0}
        self._min_length = _limits(
            settings.min_length, MIN_LENGTH_SECONDS, MIN_LENGTH_FRAMES / every
        )
        self._quiet_time = _limits(settings.quiet_time, QUIET_SECONDS, QUIET_FRAMES / every)
        self._shortest_pause = min(self._quiet_time[0], PAUSE_SECONDS) + _ROUNDING
        self._interval, self._time, self._count = interval, -math.inf, 0
        self._spans: dict[Cause, _Span] = {}
        self._waiting: list[_Frame] = []

    @property
    def open(self) -> list[Event]:
        """The events that have started and not ended, as they now stand."""
        return [span.event for span in self._spans.values() if span.event.number]

    def update(self, frame: int, time: float, active: Mapping[Cause, Activity]) -> list[Notice]:
        """Take what is going on in one frame; return what ended and started."""
        self._waiting.append(_Frame(frame, time, active))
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
            anew: dict[str, Any] = {"peak_area": -1, "peak": None, "objects": []}
            span.event, span.listed = replace(span.event, start=start, end=end, **anew), set()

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
        self._spans = {Cause(span.event.kind, span.event.zone, span.owner): span for span in spans}

    def _judge(self, frame: _Frame) -> list[Notice]:
        self._time = frame.time
        notices = []
        for cause, span in list(self._spans.items()):
            if self._is_over(span):
                notices += self._end([cause])
            span.quiet_frames += 1
        for cause, activity in frame.active.items():
            notices += self._extend(cause, activity, frame.number)
        return notices

    def _is_over(self, span: _Span) -> bool:
        seconds, frames = self._quiet_time
        if span.owner:
            seconds, frames = max(seconds, STAY_QUIET_SECONDS), math.inf
        is_late = self._time - span.event.end > seconds + _ROUNDING
        return span.quiet_frames >= _FEWEST_QUIET_FRAMES and (
            is_late or span.quiet_frames >= frames
        )

    def _extend(self, cause: Cause, activity: Activity, frame: int) -> list[Notice]:
        time, span, notices = self._time, self._spans.get(cause), []
        is_long = span and time - span.event.start >= self._max_length - _ROUNDING
        if span and is_long and span.event.number and cause.kind == "motion":
            notices, span = self._end([cause]), None
        if span is None:
            event = Event(0, cause.kind, cause.zone, time, time, frame, frame, -1, time)
            span = self._spans[cause] = _Span(event, owner=cause.owner)
        span.active_seconds += self._interval
        span.active_frames, span.quiet_frames = span.active_frames + 1, 0
        # A new object, so that the events which were handed out keep their times.
        event = span.event = Event(**vars(span.event))
        event.end, event.last_frame = time, frame
        if not (event.number or notices) and time - activity.unnoticed < event.start:
            missed = round(activity.unnoticed / self._interval)
            event.start = round(time - activity.unnoticed, 9)
            event.first_frame = max(frame - missed * self._every, 0)
            span.active_seconds += activity.unnoticed
            span.active_frames += missed
        if activity.area > event.peak_area:
            event.peak_area, event.peak_time, event.peak = activity.area, time, activity.snapshot
        event.objects.extend(each for each in activity.objects if each not in span.listed)
        span.listed.update(activity.objects)
        if not event.number and (notices or self._is_long_enough(span)):
            event.number = self._count = self._count + 1
            notices.append(Notice("start", event))
        return notices

    def _is_long_enough(self, span: _Span) -> bool:
        event, (seconds, frames) = span.event, self._min_length
        if event.kind != "motion":
            stay = self._stays.get(event.kind, 0.0) - _ROUNDING
            # What is left is there throughout, so what merely keeps coming back never adds up.
            is_present = event.kind != "left-object" or span.active_seconds >= stay
            return event.end - event.start >= stay and is_present
        return span.active_seconds >= seconds - _ROUNDING or span.active_frames >= frames

    def _end(self, keys: list[Cause]) -> list[Notice]:
        events = [self._spans.pop(key).event for key in keys]
        return [Notice("end", event) for event in events if event.number]


def _limits(given: float | None, seconds: float, frames: float) -> tuple[float, float]:
    """Return a length in seconds and in frames. One that the user gave is in seconds alone."""
    return (seconds, frames) if given is None else (given, math.inf)
