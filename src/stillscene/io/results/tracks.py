"""tracks.csv with a thumbnail of each object, and crossings.csv."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from stillscene.io.results.base import Destination, Findings, Writer
from stillscene.io.results.events import wall_clock
from stillscene.io.results.files import LineFile, csv_header, csv_lines
from stillscene.io.results.pictures import crop, save_jpeg
from stillscene.objects.histories import Track
from stillscene.objects.lines import Crossing

_TIMES = ("start", "end")
_THUMBNAIL_SIZE = 240  # pixels
_BETTER = 1.1  # A later view replaces a thumbnail if it has this many times the pixels.


def track_fields(track: Track) -> dict[str, Any]:
    """Return a track's fields by name, rounded as tables give them."""
    return {
        name: round(value, 6 if name in _TIMES else 2) if isinstance(value, float) else value
        for name, value in vars(track).items()
    }


class TrackTable(Writer):
    """tracks.csv: one row for each object, written when it has gone."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        names = [field.name for field in dataclasses.fields(Track)]
        header = csv_header([*names, "start_time", "end_time", "thumbnail"], destination.names)
        self._file = LineFile(destination.folder.growing("tracks.csv"), header)
        self._views: dict[int | None, tuple[tuple[bool, bool, float], NDArray[Any]]] = {}

    def write(self, findings: Findings) -> None:
        if snapshot := findings.snapshot:
            is_own = snapshot.index == findings.index
            for found in findings.objects:
                rank, best = (is_own, not found.merged, found.area), self._views.get(found.id)
                if best is None or (is_own and rank > best[0]):
                    self._views[found.id] = (*rank[:2], _BETTER * found.area), crop(snapshot, found)
        self.conclude(findings.tracks, ())

    def conclude(self, tracks: Iterable[Track], crossings: Iterable[Crossing]) -> None:
        for track in tracks:
            thumbnail = ""
            if view := self._views.pop(track.id, None):
                thumbnail = f"tracks/{track.id:04d}.jpg"
                with self._destination.folder.adding(thumbnail) as partial:
                    save_jpeg(partial, view[1], _THUMBNAIL_SIZE)
            fields = track_fields(track) | {"zones": ";".join(track.zones)}
            times = (
                wall_clock(self._destination.start_time, time) for time in (track.start, track.end)
            )
            self._file.append(csv_lines([[*fields.values(), *times, thumbnail]]))

    def close(self) -> None:
        self._file.close()


class CrossingTable(Writer):
    """crossings.csv: one row for each passage over a line."""

    def __init__(self, destination: Destination) -> None:
        header = csv_header(Crossing._fields, destination.names)
        self._file = LineFile(destination.folder.growing("crossings.csv"), header)

    def write(self, findings: Findings) -> None:
        self.conclude((), findings.crossings)

    def conclude(self, tracks: Iterable[Track], crossings: Iterable[Crossing]) -> None:
        self._file.append(csv_lines(crossings))

    def close(self) -> None:
        self._file.close()
