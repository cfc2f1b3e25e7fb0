"""Giving each event a clip: a copy if the input allows, and something that browsers play."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from stillscene.io import Frame, Recording, read
from stillscene.io.results.events import Clip, LoggedEvent
from stillscene.io.results.video import encode_clips
from stillscene.jobs.settings import Settings

_PLAYABLE = (".mp4", ".webm")
_PREVIEW_SIDE = 640
_MOST_READINGS = 30
_ROUNDING = 1e-6


def add_clips(
    entries: Sequence[LoggedEvent], recording: Recording, settings: Settings, folder: Path
) -> None:
    """Write the clips, and previews for the page, and note them in `entries`."""
    from stillscene.io.results.clips import copy_clips

    def span(entry: LoggedEvent, subfolder: str) -> Clip:
        event, padding = entry.event, settings.events.padding + _ROUNDING
        start = max(event.start - padding, 0.0)
        return Clip(f"{subfolder}/{event.number:04d}", start, event.end + padding)

    def encode(spans: list[Clip], scale: float) -> dict[str, Clip]:
        frames = _frames_of(spans, recording, settings, scale)
        return encode_clips(frames, folder, spans, recording.fps, settings.threads)

    spans = [span(entry, "clips") for entry in entries]
    clips = copy_clips(recording, folder, spans)
    clips |= encode([each for each in spans if each.name not in clips], scale=1)
    for entry, each in zip(entries, spans, strict=True):
        entry.clip = clips.get(each.name)

    if "page" in settings.output.save:
        unplayable = [e for e in entries if e.clip and not e.clip.name.endswith(_PLAYABLE)]
        spans = [span(entry, "previews") for entry in unplayable]
        previews = encode(spans, min(1, _PREVIEW_SIDE / max(recording.width, recording.height)))
        for entry, each in zip(unplayable, spans, strict=True):
            entry.preview = previews.get(each.name)


def _frames_of(
    spans: Sequence[Clip], recording: Recording, settings: Settings, scale: float
) -> Iterator[Frame]:
    """Give at least the frames of the spans, in order.

    Each reading has to pass over all that lies before its start, so near spans share one.
    """
    readings: list[list[float]] = []
    near = max((span.start for span in spans), default=0) / _MOST_READINGS
    for span in sorted(spans, key=lambda span: span.start):
        if readings and span.start <= readings[-1][1] + near:
            readings[-1][1] = max(readings[-1][1], span.end)
        else:
            readings.append([span.start, span.end])
    for start, end in readings:
        yield from read(
            recording.path,
            fps=settings.clock.fps,
            start=start,
            end=end + _ROUNDING,
            scale=scale,
            threads=settings.threads,
        )
