"""Events: spans of activity, found frame by frame, so that files and live cameras share them."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from stillscene.parameters import Parameters, parameter

Kind = Literal["motion", "scene-change"]

# However slow the camera, one missed frame does not end an event.
_QUIET_FRAMES = 2.5
_ROUNDING = 1e-6


@dataclass(frozen=True, kw_only=True)
class EventSettings(Parameters):
    """Events."""

    min_length: float = parameter(
        0.2, "Activity that lasts less than this in all is no event.", unit="seconds", low=0
    )
    quiet_time: float = parameter(
        1.0, "An event ends after this long without activity.", unit="seconds", low=0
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
        Whatever was given to `EventFinder.update` as that frame's `keepsake`.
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
    """News of an event, with a copy of the event as it then stood."""

    change: Literal["start", "end"]
    event: Event


class EventFinder:
    """Turns each frame's activity into starts and ends of events, as soon as they are certain.

    Parameters
    ----------
    settings
    interval
        The usual number of seconds between the frames that `update` is told of.
    """

    def __init__(self, settings: EventSettings, interval: float) -> None:
        self._min_length = settings.min_length - _ROUNDING
        self._quiet_time = max(settings.quiet_time, _QUIET_FRAMES * interval) + _ROUNDING
        self._interval = interval
        self._previous_time = -float("inf")
        self._count = 0
        # Spans that are still too short have the number 0.
        self._spans: dict[tuple[Kind, str], Event] = {}
        self._active_time: dict[tuple[Kind, str], float] = {}

    @property
    def open(self) -> list[Event]:
        """Copies of the events that have started and not ended."""
        return [copy.copy(span) for span in self._spans.values() if span.number]

    def update(
        self,
        frame: int,
        time: float,
        areas: Mapping[str, int],
        *,
        scene_change: bool = False,
        keepsake: Any = None,
    ) -> list[Notice]:
        """Take one frame's foreground area in each zone; return what ended, then what started."""
        over = [key for key, span in self._spans.items() if time - span.end > self._quiet_time]
        notices = self._close(over)
        elapsed, self._previous_time = time - self._previous_time, time
        duration = elapsed if 0 < elapsed <= self._quiet_time else self._interval

        active: dict[tuple[Kind, str], int] = {("scene-change", ""): 0} if scene_change else {}
        active |= {("motion", zone): area for zone, area in areas.items() if area > 0}
        for key, area in active.items():
            if key not in self._spans:
                self._spans[key] = Event(0, *key, time, time, frame, frame, area, time, keepsake)
                self._active_time[key] = 0.0
            span = self._spans[key]
            span.end, span.last_frame = time, frame
            if area > span.peak_area:
                span.peak_area, span.peak_time, span.peak = area, time, keepsake
            self._active_time[key] += duration
            long_enough = span.kind != "motion" or self._active_time[key] >= self._min_length
            if long_enough and not span.number:
                self._count += 1
                span.number = self._count
                notices.append(Notice("start", copy.copy(span)))
        return notices

    def forget_peaks(self) -> None:
        """Let the open events find new peaks among the frames to come."""
        for span in self._spans.values():
            span.peak_area, span.peak = -1, None

    def finish(self) -> list[Notice]:
        """End every open event, as when the footage stops. `update` may be called again later."""
        return self._close(list(self._spans))

    def _close(self, keys: list[tuple[Kind, str]]) -> list[Notice]:
        spans = [self._spans.pop(key) for key in keys]
        return [Notice("end", span) for span in spans if span.number]
