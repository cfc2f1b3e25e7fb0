"""Saving one recording's results, frame by frame."""

import contextlib
import dataclasses
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from types import FrameType

from stillscene.io import Gap, Recording
from stillscene.io.results.base import Writer
from stillscene.io.results.events import EventLog
from stillscene.io.results.masks import MaskFolder, MaskStack
from stillscene.io.results.pictures import HeatMap
from stillscene.io.results.tables import BlobTable, CocoFile, MotTable, ObjectTable
from stillscene.io.results.tracks import CrossingTable, TrackTable
from stillscene.io.results.video import Overlay
from stillscene.jobs.analyser import Analyser, Step
from stillscene.jobs.recording.report import Report
from stillscene.objects.events import PAUSE_SECONDS, Event, Notice
from stillscene.objects.lines import Crossing
from stillscene.objects.tracking.tracker import PAUSE_STEPS

WRITERS: dict[str, tuple[type[Writer], ...]] = {
    "objects": (ObjectTable, TrackTable),
    "crossings": (CrossingTable,),
    "blobs": (BlobTable,),
    "masks": (MaskFolder,),
    "mask-stack": (MaskStack,),
    "overlay": (Overlay,),
    "heatmap": (HeatMap,),
    "mot": (MotTable,),
    "coco": (CocoFile,),
}

_BACKLOG = 64  # frames; they come in batches, and without their pixels
_SIGNALS = signal.SIGINT, signal.SIGTERM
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

    @property
    def is_level(self) -> bool:
        """Whether all that the analyser has given was saved; after an error it may be ahead."""
        return self._saved is self._analyser.latest

    def close(self) -> None:
        """Log the open events as far as frames were saved."""
        if self._saved is None:
            return
        open_events = self._saved.open_events
        if self.is_level:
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
        if event.peak_area >= 0:  # it was active in this file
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
        self._in_view: set[int | None] = set()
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
        ids = {each.id for each in step.findings.objects}
        report.objects += len(ids - self._in_view)
        self._in_view |= ids
        self._in_view -= {track.id for track in step.findings.tracks}
        self.count(step.findings.crossings)
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + self.RECORD_SECONDS
            self.note_gaps()
            self._save_record()

    def count(self, crossings: Iterable[Crossing]) -> None:
        """Add crossings that have been saved to the totals."""
        for crossing in crossings:
            self._report.crossings[crossing.line][crossing.direction] += 1

    def note_gaps(self) -> None:
        """Put in the report what could not be read, and what the model could not yet judge."""
        gaps = [*self._recording.gaps, *self._unexamined]
        self._report.gaps = sorted(gaps, key=lambda gap: gap.first)


@contextlib.contextmanager
def writing(save: _Write, *, beside: bool) -> Iterator[_Write]:
    """Yield a function that has a frame saved, and raises what `save` raised.

    If saving goes on `beside` the caller, in another thread, it waits only when that falls behind.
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
        yield write
        return
    with ThreadPoolExecutor(1, "stillscene-saving") as thread:
        try:
            yield submit
        finally:
            _wait_for(thread)
    for each in unsaved:
        each.result()


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Put Ctrl-C and SIGTERM off until the block has ended, so that they cannot cut it in two."""
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in _SIGNALS if is_main}
    usual = {number: handler for number, handler in handlers.items() if callable(handler)}
    postponed: list[tuple[int, FrameType | None]] = []
    for number in usual:
        signal.signal(number, lambda *call: postponed.append(call))
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
    if postponed:
        usual[signal.Signals(postponed[0][0])](*postponed[0])


def _wait_for(thread: ThreadPoolExecutor) -> None:
    """Let the backlog be saved. Ctrl-C is put off, as files in use must not be closed."""
    try:
        thread.submit(lambda: None).result()
    except KeyboardInterrupt:
        _wait_for(thread)
        raise
