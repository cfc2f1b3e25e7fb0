"""One camera's frames in, its events out. The model outlasts connections, and restarts."""

import hashlib
import json
import math
import time
from pathlib import Path

import av

from stillscene.io import read_image
from stillscene.io.frames import Pixels, check_size
from stillscene.io.video.pixels import Converter
from stillscene.jobs.live.blank import BlankFilter
from stillscene.jobs.live.reporting import Reporter
from stillscene.objects.events import EventFinder
from stillscene.objects.regions import Regions
from stillscene.objects.scaling import Scaling
from stillscene.objects.tracking import moving_runs
from stillscene.subtractor import Subtractor, load


class Analysis:
    """Examines frames, given in a camera time that never runs backwards.

    Attributes
    ----------
    watching_since : float
        When the model finished starting, by `time.monotonic`; infinite until then. Frames that
        came earlier were not missed.
    """

    def __init__(self, reporter: Reporter, threads: int | None) -> None:
        self._reporter, self._camera = reporter, reporter.camera
        self._threads = self._camera.settings.threads or threads
        self._blanks = BlankFilter()
        self._converter: Converter | None = None
        self._model: _Model | None = None
        self._finder: EventFinder | None = None
        self._first_size: tuple[int, int] | None = None
        self._saved_at = time.monotonic()
        self.watching_since = math.inf

    def examine(self, frame: av.VideoFrame, when: float, interval: float) -> bool:
        """Look for motion in a frame and learn from it; return False if it is blank."""
        if self._converter is None or self._converter.misfit(frame):
            check_size("the camera", frame.width, frame.height)
            self._converter = Converter(frame, self._camera.settings.selection.scale)
            self._blanks.reconnected()
        pixels = self._converter.convert(frame)
        size = self._converter.width, self._converter.height
        form = pixels.shape, pixels.dtype
        # Blank frames at the very start may have a size that the camera never has again.
        if self._model is None or (self._model.form != form and not self._reporter.tally.frames):
            self._first_size = size
            self._finder = EventFinder(self._camera.settings.events, interval)
            self._model = self._new_model(pixels, interval)
        if self._blanks.is_blank(pixels, when, self._model.background):
            return False

        self._reporter.seen(when)
        if self._model.form != form:
            reason = "the picture is now {}x{}".format(*size)
            self.interrupt(reason)
            self._reporter.scene_changed(when, reason)
            self._reporter.forget_footage()
            self.save()
            self._model = self._new_model(pixels, interval)
        self._find_events(self._model, pixels, when)
        if time.monotonic() - self._saved_at > self._camera.live.save_interval:
            self.save()
        return True

    def interrupt(self, reason: str) -> None:
        """End the open events, because frames have stopped coming."""
        if self._finder is not None:
            self._reporter.announce(self._finder.finish(), reason)

    def reconnected(self) -> None:
        """Expect a picture of any kind."""
        self._converter = None

    def save(self) -> None:
        """Save the model, if there is a folder for it."""
        self._saved_at = time.monotonic()
        model = self._model
        if model is not None and model.path is not None and model.has_learnt:
            try:
                model.subtractor.save(model.path)
            except OSError as error:
                self._reporter.tally.errors += 1
                self._reporter.note(f"the model could not be saved: {error}")

    def _new_model(self, pixels: Pixels, interval: float) -> "_Model":
        assert self._first_size is not None
        self.watching_since = math.inf
        scaling = Scaling(pixels.shape[1], pixels.shape[0], *self._first_size)
        return _Model(self._reporter, pixels, scaling, interval, self._threads)

    def _find_events(self, model: "_Model", pixels: Pixels, when: float) -> None:
        assert self._finder is not None
        # A model that was loaded has a clock of its own, which its first frame carries on.
        result = model.subtractor.locate(pixels, None if model.lag is None else when - model.lag)
        if model.lag is None:
            model.lag = when - result.time
        model.has_learnt = True

        areas = {}
        if result.ready:
            runs = result.blobs.runs
            if self._camera.settings.events.ignore_still:
                runs = moving_runs(runs, result.objects)
            areas = model.regions.areas(runs)
            if self.watching_since == math.inf:
                self.watching_since = time.monotonic()
                self._reporter.note(f"watching {pixels.shape[1]}x{pixels.shape[0]} pixels")
        tally = self._reporter.tally
        notices = self._finder.update(tally.frames, when, areas, scene_change=result.scene_change)
        tally.frames += 1
        self._reporter.announce(notices)


class _Model:
    """A subtractor for frames of one form, new or from the state folder."""

    def __init__(
        self,
        reporter: Reporter,
        like: Pixels,
        scaling: Scaling,
        interval: float,
        threads: int | None,
    ) -> None:
        camera, settings = reporter.camera, reporter.camera.settings
        self.form = like.shape, like.dtype
        self.regions = Regions(settings.regions, scaling, read_image)
        self.lag: float | None = None
        self.has_learnt = False
        options = settings.scaled_detector() | {"threads": threads}
        self.subtractor = Subtractor(
            settings.method,
            region=self.regions.watched,
            fps=1 / interval,
            track=settings.events.ignore_still,
            **options,
        )
        self.path = None
        if camera.live.state:
            name = f"{camera.file_name}-{self._fingerprint(camera.name)}.npz"
            self.path = Path(camera.live.state, name)
            if self.path.exists():
                self._restore(self.path, reporter, threads)

    def background(self) -> Pixels | None:
        return self.subtractor.background() if self.has_learnt else None

    def _fingerprint(self, name: str) -> str:
        """Digest all that a saved model must have in common with this one, to stand in for it."""
        settings = self.subtractor.settings | dict.fromkeys(["fps", "threads", "device"])
        digest = hashlib.sha256(json.dumps([name, self.form, settings], default=str).encode())
        if self.regions.watched is not None:
            digest.update(self.regions.watched.tobytes())
        return digest.hexdigest()[:10]

    def _restore(self, path: Path, reporter: Reporter, threads: int | None) -> None:
        try:
            self.subtractor = load(path, threads=threads, device=self.subtractor.settings["device"])
        except ValueError as error:
            aside = path.replace(path.with_suffix(".unreadable"))
            reporter.note(f"starting afresh, and keeping {aside.name}: {error}")
        else:
            self.has_learnt = True
            reporter.note(f"carrying on from {path}")
