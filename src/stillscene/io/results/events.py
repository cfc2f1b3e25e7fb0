"""events.csv, and a thumbnail for each event."""

import dataclasses
from dataclasses import dataclass
from datetime import datetime, timedelta

from stillscene.io.results.files import LineFile, csv_header, csv_lines, write_text
from stillscene.io.results.folder import ResultFolder
from stillscene.io.results.pictures import save_thumbnail
from stillscene.objects.events import Event

COLUMNS = (
    *("event", "kind", "zone", "start", "end", "peak_area", "peak_time"),
    *("first_frame", "last_frame", "start_time", "end_time"),
    *("thumbnail", "clip", "clip_start", "clip_end", "objects"),
)


@dataclass(frozen=True)
class Clip:
    """A clip's path within the folder of results, and the source times that it spans."""

    name: str
    start: float
    end: float


@dataclass
class LoggedEvent:
    """An event and its files. A `preview` stands in for a clip that browsers cannot play."""

    event: Event
    thumbnail: str | None = None
    clip: Clip | None = None
    preview: Clip | None = None


class EventLog:
    """Saves each event as it ends, so that none is lost however the run ends.

    Parameters
    ----------
    folder
        The folder of results.
    table, thumbnails
        Whether to write events.csv, and a picture of the `Snapshot` in each event's `peak`.
    start_time
        The wall-clock time of the recording's first frame, if it is known.
    zones
        The names that may appear in the table.
    """

    def __init__(
        self,
        folder: ResultFolder,
        *,
        table: bool,
        thumbnails: bool,
        start_time: datetime | None,
        zones: list[str],
    ) -> None:
        self.entries: list[LoggedEvent] = []
        self._folder, self._thumbnails, self._start_time = folder, thumbnails, start_time
        self._header = csv_header(COLUMNS, zones)
        self._table = LineFile(folder.growing("events.csv"), self._header) if table else None

    def add(self, event: Event) -> None:
        """Save an event that has ended."""
        entry = LoggedEvent(dataclasses.replace(event, peak=None, objects=list(event.objects)))
        self.entries.append(entry)
        if self._table:
            self._table.append(csv_lines([self._row(entry)]))
        if self._thumbnails and event.peak:
            name = f"thumbnails/{event.number:04d}.jpg"
            with self._folder.adding(name) as partial:
                save_thumbnail(partial, event.peak, event.objects)
            entry.thumbnail = name

    def close(self) -> None:
        """Write the table again, in order of start and with the files made since."""
        self.entries.sort(key=lambda entry: (entry.event.start, entry.event.number))
        if self._table:
            self._table.close()
            rows = csv_lines(map(self._row, self.entries))
            write_text(self._folder.path / "events.csv", self._header + rows)

    def _row(self, entry: LoggedEvent) -> list[object]:
        event, clip = entry.event, entry.clip
        return [
            *(event.number, event.kind, event.zone, round(event.start, 6), round(event.end, 6)),
            *(event.peak_area, round(event.peak_time, 6), event.first_frame, event.last_frame),
            *(wall_clock(self._start_time, time) for time in (event.start, event.end)),
            entry.thumbnail,
            *((clip.name, round(clip.start, 6), round(clip.end, 6)) if clip else ("", "", "")),
            " ".join(map(str, event.objects)),
        ]


def wall_clock(start_time: datetime | None, seconds: float) -> str:
    """Return a moment of a recording in ISO 8601; empty if the recording's start is unknown."""
    if start_time is None:
        return ""
    # isoformat cuts the time off, so half a millisecond more rounds it.
    moment = start_time + timedelta(seconds=seconds, microseconds=500)
    return moment.isoformat(timespec="milliseconds")
