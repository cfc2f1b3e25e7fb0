"""A live camera's side of the analyser. The model outlasts connections, and restarts."""

import math
import time
from dataclasses import replace
from pathlib import Path

import av

from stillscene.io.frames import Frame, Pixels, check_size
from stillscene.io.video.pixels import Converter
from stillscene.jobs.analyser import Analyser, load_subtractor
from stillscene.jobs.fingerprint import model_fingerprint
from stillscene.jobs.live.blank import BlankFilter
from stillscene.jobs.live.reporting import Reporter


class Analysis:
    """Examines decoded frames, given in a camera time that never runs backwards.

    Attributes
    ----------
    watching_since : float
        When the model finished starting, by `time.monotonic`; infinite until then. Frames that
        came earlier were not missed.
    """

    def __init__(self, reporter: Reporter, threads: int | None) -> None:
        self._reporter, self._camera = reporter, reporter.camera
        settings = self._camera.settings
        detector = {**settings.detector, "threads": settings.threads or threads}
        self._settings = replace(settings, detector=detector)
        self._blanks = BlankFilter()
        self._converter: Converter | None = None
        self._analyser: Analyser | None = None
        self._form: tuple[object, ...] = ()  # the shape and type of the model's frames
        self._state_file: Path | None = None
        self._has_learnt = False
        self._saved_at = time.monotonic()
        self.watching_since = math.inf

    def examine(self, frame: av.VideoFrame, when: float, interval: float) -> bool:
        """Look for motion in a frame and learn from it; return False if it is blank."""
        reporter = self._reporter
        if self._converter is None or self._converter.misfit(frame):
            check_size("the camera", frame.width, frame.height)
            self._converter = Converter(frame, self._settings.selection.scale)
            self._blanks.reconnected()
        pixels = self._converter.convert(frame)
        size = self._converter.width, self._converter.height
        # Blank frames at the very start may have a size that the camera never has again.
        if self._analyser is None or not (self._fits(pixels) or reporter.tally.frames):
            self._first_size = size
            self._analyser = self._start_model(pixels, interval)
        if self._blanks.is_blank(pixels, when, self._background):
            return False

        reporter.seen(when)
        if not self._fits(pixels):
            reason = "the picture is now {}x{}".format(*size)
            self.interrupt(reason)
            reporter.scene_changed(when, reason)
            reporter.forget_footage()
            self.save()
            self._analyser = self._start_model(pixels, interval)

        (step,) = self._analyser.step(Frame(reporter.tally.frames, when, pixels))
        reporter.tally.frames += 1
        self._has_learnt = True
        if step.ready and self.watching_since == math.inf:
            self.watching_since = time.monotonic()
            reporter.note(f"watching {pixels.shape[1]}x{pixels.shape[0]} pixels")
        elif not step.ready and self.watching_since < math.inf:
            self.watching_since = math.inf
            reporter.note("the model is starting again, and finds nothing meanwhile")
        reporter.announce(step.notices)
        reporter.conclude(step.findings.tracks, step.findings.crossings)
        if time.monotonic() - self._saved_at > self._camera.live.save_interval:
            self.save()
        return True

    def interrupt(self, reason: str) -> None:
        """End the open events and tracks, because frames have stopped coming."""
        if analyser := self._analyser:
            self._reporter.conclude(analyser.histories.finish(), analyser.lines.finish())
            self._reporter.announce(analyser.finder.finish(), reason)

    def reconnected(self) -> None:
        """Expect a picture of any kind."""
        self._converter = None

    def save(self) -> None:
        """Save the model, if there is a folder for it."""
        self._saved_at = time.monotonic()
        if self._analyser and self._state_file and self._has_learnt:
            try:
                self._analyser.subtractor.save(self._state_file)
            except OSError as error:
                self._reporter.tally.errors += 1
                self._reporter.note(f"the model could not be saved: {error}")

    def _fits(self, pixels: Pixels) -> bool:
        return self._form == (pixels.shape, pixels.dtype)

    def _background(self) -> Pixels | None:
        analyser = self._analyser
        return analyser.subtractor.background() if analyser and self._has_learnt else None

    def _start_model(self, like: Pixels, interval: float) -> Analyser:
        """Return an analyser for frames like these, whose model is new or from the state folder."""
        camera, settings, note = self._camera, self._settings, self._reporter.note
        finder = self._analyser.finder if self._analyser else None  # it numbers the events
        analyser = Analyser(
            settings, like.shape, self._first_size, 1 / interval, finder=finder, offset=None
        )
        self._reporter.tally.crossings = (
            analyser.lines.no_crossings() | self._reporter.tally.crossings
        )
        for warning in analyser.warnings:
            note(warning)
        self._form, self._has_learnt = (like.shape, like.dtype), False
        self.watching_since = math.inf
        if camera.live.state:
            digest = model_fingerprint(analyser, settings, camera.name, self._form)
            path = self._state_file = Path(camera.live.state, f"{camera.file_name}-{digest}.npz")
            try:
                analyser.subtractor, self._has_learnt = load_subtractor(path, settings), True
                note(f"carrying on from {path}")
            except FileNotFoundError:
                pass
            except ValueError as error:
                aside = path.replace(path.with_suffix(".unreadable"))
                note(f"starting afresh, and keeping {aside.name}: {error}")
        return analyser
