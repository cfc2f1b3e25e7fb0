"""Detection in one recording, from its file to a folder of results."""

import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from stillscene.io import read_image
from stillscene.io.results.base import Destination, Findings, Writer
from stillscene.io.results.events import EventLog
from stillscene.io.results.folder import ResultFolder
from stillscene.io.results.page import save_page
from stillscene.io.results.pictures import save_background
from stillscene.jobs.fingerprint import fingerprint_of
from stillscene.jobs.recording.clipping import add_clips
from stillscene.jobs.recording.priming import (
    Continuity,
    nothing_intact,
    open_recording,
    primed_subtractor,
    read_ahead,
    rereadable,
)
from stillscene.jobs.recording.report import Report
from stillscene.jobs.recording.saving import WRITERS, EventWriter, Tally, writing
from stillscene.jobs.settings import Settings
from stillscene.objects.events import EventFinder
from stillscene.objects.regions import Regions
from stillscene.objects.scaling import Scaling
from stillscene.subtractor import Result

Progress = Callable[[float, int | None], None]

_FEWEST_FRAMES = 20
_NO_MASK = np.zeros((0, 0), np.uint8)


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
        run = _Run(input, settings, continuity or Continuity(), report, progress or _silent)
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


class _Run:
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
        recording = self.recording = open_recording(input, settings)
        report.describe(recording, settings.clock.fps)
        report.start_time = settings.clock.start_of(recording.path)
        self.fps = recording.fps / settings.selection.every
        height, width = recording.shape[:2]
        self.scaling = Scaling(width, height, recording.width, recording.height)
        self.regions = Regions(settings.regions, self.scaling, read_image)
        report.assumed += continuity.remarks
        frames = (recording.shape, str(recording.dtype))
        if continuity.subtractor and frames != continuity.frames:
            report.assumed.append("The frames' size or depth changed, so a new model was started.")
            continuity.subtractor = None
        self.footage = recording if continuity.subtractor else rereadable(recording)
        self.subtractor = continuity.subtractor = continuity.subtractor or primed_subtractor(
            recording,
            self.footage,
            settings,
            self.regions.watched,
            lambda: progress(0, recording.frame_count),
            continuity.following,
        )
        continuity.frames = frames
        self.finder = continuity.finder = continuity.finder or EventFinder(
            settings.events, 1 / self.fps
        )

    def save_into(self, folder: ResultFolder, checkpoint: Callable[[], None]) -> None:
        """Examine the frames and write the results. Whatever happens, what was found is saved."""
        save, report = self.settings.output.save, self.report
        destination = Destination(folder, self.scaling, self.fps, self.settings.threads)
        log = EventLog(
            folder,
            table="events" in save,
            thumbnails="page" in save or "clips" in save,
            start_time=report.start_time,
            zones=self.regions.zones,
        )
        errors: list[BaseException] = []

        def attempt(step: Callable[..., object], *arguments: object) -> None:
            try:
                step(*arguments)
            except BaseException as error:
                errors.append(error)

        writers: list[Writer] = []
        folder.reserve_space()
        attempt(self._examine, writers, destination, log, checkpoint)
        folder.release_space()
        report.gaps = list(self.recording.gaps)
        if errors:
            # On a full disk the record and the events come first: closing a video takes much room.
            report.conclude(errors[0])
            attempt(checkpoint)
        for writer in reversed(writers):
            attempt(writer.close)
        self.continuity.clock += max([report.end, *(gap.end for gap in report.gaps)])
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
            attempt(save_page, folder, report.record(), log.entries, self.regions.zones)
        if errors:
            raise errors[0]

    def _examine(
        self,
        writers: list[Writer],
        destination: Destination,
        log: EventLog,
        checkpoint: Callable[[], None],
    ) -> None:
        """Fill `writers`, for the caller to close, and take them through the frames."""
        settings, recording, offset = self.settings, self.recording, self.continuity.clock
        writers.extend(
            WRITERS[kind](destination) for kind in WRITERS if kind in settings.output.save
        )
        writers.append(
            EventWriter(
                self.finder,
                log,
                self.regions,
                ignore_still=settings.events.ignore_still,
                offset=offset,
                more=bool(self.continuity.following),
            )
        )
        writers.append(Tally(self.report, recording, checkpoint))
        needs_mask = any(writer.needs_mask for writer in writers)
        look = self.subtractor.process if needs_mask else self.subtractor.locate
        done = unready = 0
        is_alone = not (offset or self.continuity.following)
        with (
            writing(writers, beside=settings.threads != 1) as write,
            contextlib.closing(read_ahead(self.footage, self.subtractor)) as frames,
        ):
            for done, frame in enumerate(frames, 1):
                result = look(frame.pixels, frame.time + offset)
                unready += not result.ready
                mask = result.mask if isinstance(result, Result) else _NO_MASK
                found = mask, result.objects, result.blobs.runs, result.scene_change
                write(Findings(frame.index, frame.time, frame.pixels, *found))
                self.progress(done, recording.frame_count)
        if not done:
            raise nothing_intact(recording)
        if done < _FEWEST_FRAMES and is_alone and not settings.learning.background:
            self.report.assumed.append(
                "So few frames cannot show the scene without its objects, which may be missed."
            )
        if unready:
            self.report.assumed.append(
                f"The model was still starting in {unready} frames, and may have missed motion."
            )

    def _save_model(self, destination: Destination) -> None:
        if "background" in self.settings.output.save:
            save_background(destination, self.subtractor.background())
        if "model" in self.settings.output.save:
            with destination.folder.adding("model.npz") as partial:
                self.subtractor.save(partial)

    def _save_clips(self, log: EventLog, folder: ResultFolder) -> None:
        with folder.adding_all() as drafts:
            add_clips(log.entries, self.recording, self.settings, drafts)


def _silent(done: float, total: int | None) -> None:
    """Show no progress."""
