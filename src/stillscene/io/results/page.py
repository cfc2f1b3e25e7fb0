"""index.html: the timeline of events, their thumbnails, and a player for their clips."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stillscene.io.results.events import LoggedEvent
from stillscene.io.results.folder import ResultFolder

if TYPE_CHECKING:
    from jinja2 import Template

_TICK_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600)
_MOST_TICKS = 6
_OTHER_LANES = {"dwell": "Dwelling", "left-object": "Left object", "scene-change": "Scene change"}


def save_page(
    folder: ResultFolder,
    record: Mapping[str, Any],
    entries: Sequence[LoggedEvent],
    zones: Sequence[str],
) -> None:
    """Write the page for a run, given the contents of its run.json. It needs no server."""
    spans = [record, *record["gaps"]]
    start, end = min(span["start"] for span in spans), max(span["end"] for span in spans)
    start_time = record["start_time"] and datetime.fromisoformat(record["start_time"])
    lanes = {("motion", zone): zone or "Motion" for zone in zones}
    for kind, label in _OTHER_LANES.items():
        for zone in dict.fromkeys(each.event.zone for each in entries if each.event.kind == kind):
            lanes[kind, zone] = f"{label}: {zone}" if zone else label

    def place(time: float) -> float:
        share = (time - start) / ((end - start) or 1)
        return round(100 * min(max(share, 0), 1), 3)

    def wall_clock(time: float) -> str:
        return f"{start_time + timedelta(seconds=time):%Y-%m-%d %H:%M:%S}" if start_time else ""

    page = _template().render(
        name=Path(record["input"]).name,
        run=record,
        entries=entries,
        lanes=lanes,
        ticks=_ticks(start, end),
        place=place,
        clock=_clock,
        wall_clock=wall_clock,
    )
    with folder.adding("index.html") as partial:
        partial.write_bytes(page.encode(errors="replace"))


@functools.cache
def _template() -> Template:
    import jinja2

    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    return environment.from_string(source)


def _ticks(start: float, end: float) -> list[float]:
    wanted = (end - start) / _MOST_TICKS
    step = next((step for step in _TICK_STEPS if step >= wanted), (wanted // 43200 + 1) * 43200)
    multiples = range(int(start // step), int(end // step) + 1)
    # A label at the very end would hang over the edge.
    return [n * step for n in multiples if start <= n * step <= end - 0.12 * (end - start)]


def _clock(seconds: float) -> str:
    """Return seconds as [-][h:]m:ss[.t]."""
    if round(seconds * 10) < 0:
        return f"-{_clock(-seconds)}"
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    rest = f"{tenths / 10:04.1f}".removesuffix(".0")
    return f"{hours}:{minutes:02d}:{rest}" if hours else f"{minutes}:{rest}"
