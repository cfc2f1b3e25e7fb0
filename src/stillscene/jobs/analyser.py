"""From frames to objects and events: the one way that recordings, cameras and `inspect` take."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from stillscene.io import Frame, read_image
from stillscene.io.results.base import Findings
from stillscene.jobs.settings import Settings
from stillscene.models import model_class
from stillscene.objects.events import Event, EventFinder, Notice
from stillscene.objects.regions import Regions
from stillscene.objects.scaling import Scaling
from stillscene.subtractor import Result, Subtractor, load

_NO_MASK = np.zeros((0, 0), np.uint8)


class Step(NamedTuple):
    """What one frame brought. Later frames do not change it, so another thread may save it.

    Attributes
    ----------
    findings
        The frame with its objects. An event's `peak` is the findings of its fullest frame.
    ready
        False while the model is starting. Such a frame has no objects and no motion because it
        could not be examined, which the caller must make known.
    notices, open_events
        The events that have just started or ended, and those that go on, in the frames' time.
    """

    findings: Findings
    ready: bool
    notices: list[Notice]
    open_events: list[Event]


class Analyser:
    """Turns one camera's frames into objects and events.

    Parameters
    ----------
    settings
    shape, source_size
        The frames' shape, and the width and height to which regions and results refer.
    fps
        The usual rate of the frames that `step` is given.
    subtractor, finder
        The model and the open events of earlier footage, to carry on with. Default: new ones.
    offset
        Seconds by which the model's clock is ahead of the frames' times. With None, the first
        frame follows straight on from the last that the model has learnt.

    Attributes
    ----------
    scaling, regions, subtractor, finder
    latest : Step or None
        What `step` returned for the last frame that it was given.
    """

    def __init__(
        self,
        settings: Settings,
        shape: tuple[int, ...],
        source_size: tuple[int, int],
        fps: float,
        *,
        subtractor: Subtractor | None = None,
        finder: EventFinder | None = None,
        offset: float | None = 0.0,
    ) -> None:
        self.scaling = Scaling(shape[1], shape[0], *source_size)
        self.regions = Regions(settings.regions, self.scaling, read_image)
        options = settings.scaled_detector()
        self.subtractor = subtractor or Subtractor(
            settings.method, region=self.regions.watched, fps=fps, track=True, **options
        )
        self.finder = finder or EventFinder(settings.events, 1 / fps, settings.selection.every)
        self.latest: Step | None = None
        self._offset, self._ignore_still = offset, settings.events.ignore_still

    def step(self, frame: Frame, *, with_mask: bool = False) -> Step:
        """Examine a frame and learn from it. The mask costs a copy, so it comes only if asked."""
        self.latest = None
        look = self.subtractor.process if with_mask else self.subtractor.locate
        result = look(frame.pixels, None if self._offset is None else frame.time + self._offset)
        if self._offset is None:
            self._offset = result.time - frame.time

        mask = result.mask if isinstance(result, Result) else _NO_MASK
        objects, runs = result.objects, result.blobs.runs
        if not result.ready:
            objects, runs = [], runs[:0]
        changed = result.scene_change
        findings = Findings(frame.index, frame.time, frame.pixels, mask, objects, runs, changed)

        if self._ignore_still:
            runs = runs[np.array([each.moving for each in objects], bool)[runs[:, 0]]]
        notices = self.finder.update(
            frame.index,
            frame.time,
            self.regions.areas(runs),
            scene_change=changed,
            snapshot=findings,
        )
        self.latest = Step(findings, result.ready, notices, self.finder.open)
        return self.latest


def load_subtractor(path: Path, settings: Settings) -> Subtractor:
    """Load a model that an analyser with these settings saved, or raise `ValueError`."""
    device, method = settings.detector["device"], model_class(settings.method)
    return load(path, device=device, threads=settings.threads, method=method)
