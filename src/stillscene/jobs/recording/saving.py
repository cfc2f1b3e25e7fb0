"""Saving one recording's results, frame by frame."""

import contextlib
import dataclasses
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from types import FrameType

from stillscene.io import Recording
from stillscene.io.results.base import Destination, Findings, Writer
from stillscene.io.results.events import EventLog
from stillscene.io.results.masks import MaskFolder, MaskStack
from stillscene.io.results.pictures import HeatMap
from stillscene.io.results.tables import CocoFile, MotTable, ObjectTable
from stillscene.io.results.video import Overlay
from stillscene.jobs.recording.report import Report
from stillscene.objects.events import Event, EventFinder
from stillscene.objects.regions import Regions
from stillscene.objects.tracking import moving_runs

WRITERS: dict[str, Callable[[Destination], Writer]] = {
    "objects": ObjectTable,
    "masks": MaskFolder,
    "mask-stack": MaskStack,
    "overlay": Overlay,
    "heatmap": HeatMap,
    "mot": MotTable,
    "coco": CocoFile,
}

_BACKLOG = 4  # frames
_Write = Callable[[Findings], None]


class EventWriter(Writer):
    """Finds events in the frames, and hands each to the log as it ends.

    The finder runs on the camera's clock, which is `offset` seconds ahead of this file's. With
    `more`, it keeps its open events for the next file. Each file lists its own part of those, and
    the first to list one gives its true start, which may lie in an earlier file.
    """

    def __init__(
        self,
        finder: EventFinder,
        log: EventLog,
        regions: Regions,
        *,
        ignore_still: bool,
        offset: float,
        more: bool,
    ) -> None:
        self._finder, self._log, self._regions = finder, log, regions
        self._ignore_still, self._offset, self._more = ignore_still, offset, more
        self._first_frame: int | None = None
        self._listed_before = {event.number for event in finder.open}

    def write(self, findings: Findings) -> None:
        if self._first_frame is None:
            self._first_frame = findings.index
        runs = findings.runs
        if self._ignore_still:
            runs = moving_runs(runs, findings.objects)
        for change, event in self._finder.update(
            findings.index,
            findings.time + self._offset,
            self._regions.areas(runs),
            scene_change=findings.scene_change,
            keepsake=findings,
        ):
            if change == "end":
                self._add(event)

    def close(self) -> None:
        ended = self._finder.open if self._more else [event for _, event in self._finder.finish()]
        self._finder.forget_peaks()
        for event in ended:
            self._add(event)

    def _add(self, event: Event) -> None:
        """Log the part of an event that lies in this file, on this file's clock."""
        start, end, peak_time = (
            round(time - self._offset, 9) for time in (event.start, event.end, event.peak_time)
        )
        if event.peak is not None:  # it was active in this file
            first_frame = event.first_frame if start >= 0 else self._first_frame or 0
            self._log.add(
                dataclasses.replace(
                    event,
                    start=max(start, 0) if event.number in self._listed_before else start,
                    end=end,
                    peak_time=peak_time,
                    first_frame=first_frame,
                )
            )


class Tally(Writer):
    """Counts the frames that every other writer has saved, and now and then calls `checkpoint`."""

    CHECKPOINT_SECONDS = 5.0

    def __init__(
        self, report: Report, recording: Recording, checkpoint: Callable[[], None]
    ) -> None:
        self._report, self._recording, self._checkpoint = report, recording, checkpoint
        self._interval = recording.selection.every / recording.fps
        self._due = time.monotonic() + self.CHECKPOINT_SECONDS
        self._newest_id = 0

    def write(self, findings: Findings) -> None:
        report = self._report
        if not report.frames:
            report.start = findings.time
        report.frames += 1
        report.last_frame, report.end = findings.index, round(findings.time + self._interval, 6)
        ids = [found.id or 0 for found in findings.objects]
        report.objects += sum(each > self._newest_id for each in ids)
        self._newest_id = max([self._newest_id, *ids])
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + self.CHECKPOINT_SECONDS
            report.gaps = list(self._recording.gaps)
            self._checkpoint()


@contextlib.contextmanager
def writing(writers: list[Writer], *, beside: bool) -> Iterator[_Write]:
    """Yield a function that has each writer save a frame, and raises what a writer raised.

    If they work `beside` the caller, in another thread, it waits only when they fall behind.
    Either way, Ctrl-C and SIGTERM cannot cut a frame's results in two.
    """
    unsaved: deque[Future[None]] = deque()
    failed = False

    def write(findings: Findings) -> None:
        nonlocal failed
        if not failed:
            failed = True
            for writer in writers:
                writer.write(findings)
            failed = False

    def submit(findings: Findings) -> None:
        unsaved.append(thread.submit(write, findings))
        while len(unsaved) > _BACKLOG:
            unsaved.popleft().result()

    if not beside:
        yield _postponing(signal.SIGINT, _postponing(signal.SIGTERM, write))
        return
    with ThreadPoolExecutor(1, "stillscene-saving") as thread:
        try:
            yield submit
        finally:
            _wait_for(thread)
    for each in unsaved:
        each.result()


def _postponing(number: int, write: _Write) -> _Write:
    """Return a function like `write` that puts a signal's handler off until it has finished."""
    usual = signal.getsignal(number)
    if not callable(usual) or threading.current_thread() is not threading.main_thread():
        return write

    def write_whole(findings: Findings) -> None:
        postponed: list[tuple[int, FrameType | None]] = []
        signal.signal(number, lambda *call: postponed.append(call))
        try:
            write(findings)
        finally:
            signal.signal(number, usual)
        if postponed:
            usual(*postponed[0])

    return write_whole


def _wait_for(thread: ThreadPoolExecutor) -> None:
    """Let the backlog be saved. Ctrl-C is put off, as files in use must not be closed."""
    try:
        thread.submit(lambda: None).result()
    except KeyboardInterrupt:
        _wait_for(thread)
        raise
