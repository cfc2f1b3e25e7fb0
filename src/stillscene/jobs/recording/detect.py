"""Detection in one recording, from its file to a folder of results."""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Generator
from pathlib import Path

from stillscene.io import Frame
from stillscene.io.results.base import Destination, Writer
from stillscene.io.results.events import EventLog
from stillscene.io.results.folder import ResultFolder
from stillscene.io.results.page import save_page
from stillscene.io.results.pictures import save_background
from stillscene.jobs.analyser import Analyser, Step
from stillscene.jobs.fingerprint import fingerprint_of
from stillscene.jobs.recording import priming
from stillscene.jobs.recording.clipping import add_clips
from stillscene.jobs.recording.continuity import Continuity
from stillscene.jobs.recording.first_start import compiling_tracker_beside
from stillscene.jobs.recording.report import Report
from stillscene.jobs.recording.saving import (
    WRITERS,
    EventWriter,
    FrameCounter,
    uninterrupted,
    writing,
)
from stillscene.jobs.settings import Settings

Progress = Callable[[float, int | None], None]

_FEWEST_FRAMES = 20


def detect_one(
    input: str | os.PathLike[str],
    out: str | os.PathLike[str],
    settings: Settings,
    *,
    continuity: Continuity | None = None,
    progress: Progress | None = None,
    planned: str | None = None,
) -> Report:
    """Do as `detect` does for one recording, perhaps carrying on from an earlier file.

    `planned` is the fingerprint of a job whose plan has found that its folder may be replaced.
    """
    output, inputs = settings.output, [Path(input), *settings.files]
    overwrite = output.overwrite or planned is not None
    folder = ResultFolder(Path(out), output.save, inputs, overwrite=overwrite)
    report = Report(Path(input), folder.path, settings.resolved())
    report.fingerprint = planned or fingerprint_of(report.input, settings)
    began = time.monotonic()

    def record() -> dict[str, object]:
        report.elapsed = time.monotonic() - began
        return report.record()

    try:
        run = _Detection(input, settings, continuity or Continuity(), report, progress or _silent)
        # Earlier results go only now that the input is known to be readable.
        folder.clear()
        folder.write_record(record())
        run.save_into(folder, lambda: folder.write_record(record()))
    except BaseException as error:
        report.conclude(error)
        if not folder.holds_results:
            with contextlib.suppress(OSError):  # The first error says more.
                folder.clear()
                folder.close(record())
        raise
    folder.close(record())
    return report


class _Detection:
    """A recording that has been opened and learnt from; nothing is written before `save_into`."""

    def __init__(
        self,
        input: str | os.PathLike[str],
        settings: Settings,
        continuity: Continuity,
        report: Report,
        progress: Progress,
    ) -> None:
        self.settings, self.continuity = settings, continuity
        self.report, self.progress = report, progress
        recording = self.recording = priming.open_recording(input, settings)
        report.describe(recording, settings.clock.fps)
        report.start_time = settings.clock.start_of(recording.path)
        self.fps = recording.fps / settings.selection.every
        report.assumed += continuity.remarks
        frames = (recording.shape, str(recording.dtype))
        if continuity.subtractor and frames != continuity.frames:
            report.assumed.append("The frames' size or depth changed, so a new model was started.")
            continuity.subtractor, continuity.passages = None, {}
        save = settings.output.save
        self.writers = [writer for kind in WRITERS if kind in save for writer in WRITERS[kind]]
        self.has_thumbnails = "page" in save or "clips" in save
        self.analyser = Analyser(
            settings,
            recording.shape,
            (recording.width, recording.height),
            self.fps,
            subtractor=continuity.subtractor,
            finder=continuity.finder,
            offset=continuity.clock,
            look_ahead=True,
            with_mask=any(writer.needs_mask for writer in self.writers),
            with_snapshots=self.has_thumbnails,
        )
        self.analyser.lines.restore(continuity.passages)
        report.crossings = self.analyser.lines.no_crossings()
        report.assumed += self.analyser.warnings
        self.footage = recording if continuity.subtractor else priming.rereadable(recording)
        if not continuity.subtractor:
            waiting = functools.partial(progress, 0, recording.frame_count)
            subtractor, later = self.analyser.subtractor, continuity.following
            with compiling_tracker_beside(settings.threads):
                priming.prime(subtractor, recording, self.footage, settings, waiting, later)
            continuity.subtractor, continuity.frames = subtractor, frames
        continuity.finder = self.analyser.finder

    def save_into(self, folder: ResultFolder, save_record: Callable[[], None]) -> None:
        """Examine the frames and write the results. Whatever happens, what was found is saved."""
        save, report, zones = self.settings.output.save, self.report, self.analyser.regions.zones
        again = self._read_again()
        destination = Destination(
            folder,
            self.analyser.scaling,
            self.analyser.ground,
            self.fps,
            self.settings.threads,
            lambda index: next(frame.pixels for frame in again if frame.index == index),
            self.analyser.subtractor.background,
            report.start_time,
            [*zones, *report.crossings],
        )
        log = EventLog(
            folder,
            table="events" in save,
            thumbnails=self.has_thumbnails,
            start_time=report.start_time,
            zones=zones,
        )
        errors: list[BaseException] = []

        def attempt(step: Callable[..., object], *arguments: object) -> None:
            try:
                step(*arguments)
            except BaseException as error:
                errors.append(error)

        writers: list[Writer] = []
        events = EventWriter(self.analyser, log)
        counter = FrameCounter(report, self.recording, save_record)

        def save_frame(step: Step) -> None:
            for writer in writers:
                writer.write(step.findings)
            events.write(step)
            counter.write(step)

        def examine() -> None:
            writers.extend(writer(destination) for writer in self.writers)
            with contextlib.closing(again):
                self._examine(save_frame)

        def conclude() -> None:
            """Save the objects in view. The camera's next file may see them cross a line."""
            lines, tracks = self.analyser.lines, self.analyser.histories.finish()
            crossings = [] if self.continuity.following and not errors else lines.finish()
            self.continuity.passages = lines.state()
            for writer in writers:
                writer.conclude(tracks, crossings)
            counter.count(crossings)

        folder.reserve_space()
        attempt(examine)
        folder.release_space()
        counter.note_gaps()
        if errors:
            # On a full disk the record and the events come first: closing a video takes much room.
            report.conclude(errors[0])
            attempt(save_record)
        attempt(events.close)
        if events.is_level:
            attempt(conclude)
        for writer in reversed(writers):
            attempt(writer.close)
        self.continuity.advance(max([report.end, *(gap.end for gap in report.gaps)]))
        if not errors:
            attempt(self._save_model, destination)
        # Clips are worth their time after Ctrl-C, but not after a second one, or on a full disk.
        interrupted = len(errors) == 1 and isinstance(errors[0], KeyboardInterrupt)
        if "clips" in save and log.entries and (interrupted or not errors):
            attempt(self._save_clips, log, folder)
        attempt(log.close)
        report.events = [entry.event for entry in log.entries]
        report.conclude(errors[0] if errors else None)
        if "page" in save:
            attempt(save_page, folder, report.record(), log.entries, zones)
        if errors:
            raise errors[0]

    def _read_again(self) -> Generator[Frame, None, None]:
        """Give the frames a second time: that takes far less memory than holding them back."""
        is_held = self.footage is not self.recording
        yield from (
            self.footage if is_held else priming.open_recording(self.recording.path, self.settings)
        )

    def _examine(self, save_frame: Callable[[Step], None]) -> None:
        settings, recording, analyser, done = self.settings, self.recording, self.analyser, 0
        with (
            writing(save_frame, beside=settings.threads != 1) as write,
            contextlib.closing(priming.read_ahead(self.footage, analyser.subtractor)) as frames,
        ):
            try:
                for done, frame in enumerate(frames, 1):
                    result = analyser.examine(frame)
                    with uninterrupted():
                        for step in analyser.take(frame, result):
                            write(step)
                    self.progress(done, recording.frame_count)
            finally:
                with uninterrupted():
                    for step in analyser.drain():
                        write(step)
        if not done:
            raise priming.nothing_intact(recording)
        is_alone = not (self.continuity.clock or self.continuity.following)
        if done < _FEWEST_FRAMES and is_alone and not settings.learning.background:
            self.report.assumed.append(
                "So few frames cannot show the scene without its objects, which may be missed."
            )

    def _save_model(self, destination: Destination) -> None:
        if "background" in self.settings.output.save:
            save_background(destination)
        if "model" in self.settings.output.save:
            with destination.folder.adding("model.npz") as partial:
                self.analyser.subtractor.save(partial)

    def _save_clips(self, log: EventLog, folder: ResultFolder) -> None:
        with folder.adding_all() as drafts:
            add_clips(log.entries, self.recording, self.settings, drafts)


def _silent(done: float, total: int | None) -> None:
    """Show no progress."""
