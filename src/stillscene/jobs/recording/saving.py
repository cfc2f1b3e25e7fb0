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

from stillscene.io import Gap, Recording
from stillscene.io.results.base import Destination, Writer
from stillscene.io.results.events import EventLog
from stillscene.io.results.masks import MaskFolder, MaskStack
from stillscene.io.results.pictures import HeatMap
from stillscene.io.results.tables import CocoFile, MotTable, ObjectTable
from stillscene.io.results.video import Overlay
from stillscene.jobs.analyser import Analyser, Step
from stillscene.jobs.recording.report import Report
from stillscene.objects.events import PAUSE_SECONDS, PAUSE_STEPS, Event, Notice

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
_Write = Callable[[Step], None]


class EventWriter:
    """Hands each event to the log as it ends, and on closing those that are open.

    Of an event that spans a camera's files, each lists its own part. The first to list it gives
    its true start, which may lie in an earlier file.
    """

    def __init__(self, analyser: Analyser, log: EventLog) -> None:
        self._analyser, self._log = analyser, log
        self._saved: Step | None = None
        self._first_frame = 0
        self._listed_before = {event.number for event in analyser.finder.open}

    def write(self, step: Step) -> None:
        """Take a frame whose other results have been saved."""
        if self._saved is None:
            self._first_frame = step.findings.index
        self._saved = step
        self._add_ended(step.notices)

    def close(self) -> None:
        """Log the open events as far as frames were saved; after an error the analyser is ahead."""
        if self._saved is None:
            return
        open_events = self._saved.open_events
        if self._saved is self._analyser.latest:
            self._add_ended(self._analyser.finder.catch_up())
            open_events = self._analyser.finder.open
        for event in open_events:
            self._add(event)

    def _add_ended(self, notices: list[Notice]) -> None:
        for change, event in notices:
            if change == "end":
                self._add(event)

    def _add(self, event: Event) -> None:
        if event.start < 0:
            start = 0 if event.number in self._listed_before else event.start
            event = dataclasses.replace(event, start=start, first_frame=self._first_frame)
        if event.peak is not None:  # it was active in this file
            self._log.add(event)


class FrameCounter:
    """Counts the frames that have been saved, and now and then calls `save_record`."""

    RECORD_SECONDS = 5.0

    def __init__(
        self, report: Report, recording: Recording, save_record: Callable[[], None]
    ) -> None:
        self._report, self._recording, self._save_record = report, recording, save_record
        self._interval = recording.selection.every / recording.fps
        self._due = time.monotonic() + self.RECORD_SECONDS
        self._newest_id = 0
        self._unexamined: list[Gap] = []

    def write(self, step: Step) -> None:
        """Take a frame whose results have all been saved."""
        report, index, start = self._report, step.findings.index, step.findings.time
        if not report.frames:
            report.start = start
        previous, pause = index - self._recording.selection.every, start - report.end
        is_pause = pause > max(PAUSE_SECONDS, PAUSE_STEPS * self._interval)
        if is_pause and report.last_frame == previous:  # Otherwise frames were lost: a gap.
            report.paused = round(report.paused + pause, 6)
        report.end = round(start + self._interval, 6)
        if not step.ready:
            gap = Gap(index, index, start, report.end, "the model was still starting")
            if self._unexamined and self._unexamined[-1].last == previous:
                gap = dataclasses.replace(self._unexamined.pop(), last=index, end=report.end)
            self._unexamined.append(gap)
        report.frames, report.last_frame = report.frames + 1, index
        new_ids = [id for each in step.findings.objects if (id := each.id or 0) > self._newest_id]
        report.objects += len(new_ids)
        self._newest_id = max(new_ids, default=self._newest_id)
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + self.RECORD_SECONDS
            self.note_gaps()
            self._save_record()

    def note_gaps(self) -> None:
        """Put in the report what could not be read, and what the model could not yet judge."""
        gaps = [*self._recording.gaps, *self._unexamined]
        self._report.gaps = sorted(gaps, key=lambda gap: gap.first)


@contextlib.contextmanager
def writing(save: _Write, *, beside: bool) -> Iterator[_Write]:
    """Yield a function that has a frame saved, and raises what `save` raised.

    If saving goes on `beside` the caller, in another thread, it waits only when that falls behind.
    Either way, Ctrl-C and SIGTERM cannot cut a frame's results in two.
    """
    unsaved: deque[Future[None]] = deque()
    failed = False

    def write(step: Step) -> None:
        nonlocal failed
        if not failed:
            failed = True
            save(step)
            failed = False

    def submit(step: Step) -> None:
        unsaved.append(thread.submit(write, step))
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

    def write_whole(step: Step) -> None:
        postponed: list[tuple[int, FrameType | None]] = []
        signal.signal(number, lambda *call: postponed.append(call))
        try:
            write(step)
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
