"""From frames to objects and events: the one way that recordings and cameras take."""

import math
from collections.abc import Hashable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillscene.io import Frame, read_image
from stillscene.io.results.base import Findings, PackedMask
from stillscene.io.results.snapshots import Snapshots, Spell
from stillscene.jobs.settings import Settings
from stillscene.models import model_class
from stillscene.objects.activity import activity, presence
from stillscene.objects.blobs import Blobs
from stillscene.objects.events import Activity, Cause, Event, EventFinder, Notice
from stillscene.objects.found import identified
from stillscene.objects.ground import Ground
from stillscene.objects.histories import Histories
from stillscene.objects.lines import LineCounter
from stillscene.objects.regions import Regions
from stillscene.objects.scaling import Scaling
from stillscene.objects.tracking import NOTHING, Hindsight
from stillscene.objects.tracking.motion import SHORTEST_STEP
from stillscene.objects.tracking.repairs import PastFrame
from stillscene.objects.tracking.tables import listed
from stillscene.subtractor import Result, Sighting, Subtractor, load

_SPELL_SECONDS = 0.5  # One frame of each such spell is kept for thumbnails.
_SCENE, _ANY = ("scene-change",), ("any",)  # purposes of snapshots, beside the zones' names


class Step(NamedTuple):
    """What one frame brought. Later frames do not change it, so another thread may save it.

    Attributes
    ----------
    findings
        The frame's objects. An event's `peak` is a `Snapshot` from about its fullest frame.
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


class _Held(NamedTuple):
    """What is kept of a frame while later ones may still change its objects."""

    frame: int
    time: float
    ready: bool
    scene_change: bool
    blobs: Blobs | None
    mask: PackedMask | None
    spell: Spell


class Analyser:
    """Turns one camera's frames into objects, events, crossings and tracks.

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
    look_ahead
        Whether each frame's step comes some seconds late, so that later frames can correct it.
    with_mask, with_snapshots
        Whether findings are to have these, which cost a copy.

    Attributes
    ----------
    scaling, regions, ground, subtractor, finder, lines, histories
    latest : Step or None
        The last step that was returned; None after an error in making one.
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
        look_ahead: bool = False,
        with_mask: bool = False,
        with_snapshots: bool = False,
    ) -> None:
        events, questions = settings.events, settings.questions
        self.scaling = Scaling(shape[1], shape[0], *source_size)
        self.regions = Regions(settings.regions, self.scaling, read_image)
        self.ground = Ground(questions.ground, source_size) if questions.ground else None
        options = settings.scaled_detector()
        self.subtractor = subtractor or Subtractor(
            settings.method, region=self.regions.watched, fps=fps, track=True, **options
        )
        self.finder = finder or EventFinder(events, 1 / fps, settings.selection.every, questions)
        self.lines = LineCounter(questions.line, self.scaling)
        self.histories = Histories(source_size, self.ground)
        self.latest: Step | None = None
        max_area = (events.max_area or math.inf) / self.scaling.pixel_area
        self._hindsight = Hindsight(1 / fps if look_ahead else None, max_area)
        self._snapshots = Snapshots(max(round(_SPELL_SECONDS / max(1 / fps, SHORTEST_STEP)), 1))
        self._settings, self._offset = settings, offset
        self._with_mask, self._with_snapshots = with_mask, with_snapshots

    @property
    def warnings(self) -> list[str]:
        """A sentence for each setting that may not do what the user expects."""
        warnings, settings = list(self.regions.warnings), self._settings
        if self.ground and not self.ground.is_in_view:
            size = f"{self.scaling.source_width}x{self.scaling.source_height}"
            warnings.append(f"All the ground points lie outside the {size} picture.")
        if settings.questions.longest_rest and not settings.detector["refine"]:
            warnings.append(
                "This method may absorb a resting object before it has stayed for long enough; "
                "--refine holds it."
            )
        return warnings

    def step(self, frame: Frame) -> list[Step]:
        """Examine a frame and learn from it. Return the steps that have become final."""
        return self.take(frame, self.examine(frame))

    def examine(self, frame: Frame) -> Result | Sighting:
        """Do the first and longer half of `step`. If it is cut short, `drain` still works."""
        look = self.subtractor.process if self._with_mask else self.subtractor.locate
        result = look(frame.pixels, None if self._offset is None else frame.time + self._offset)
        if self._offset is None:
            self._offset = result.time - frame.time
        return result

    def take(self, frame: Frame, result: Result | Sighting) -> list[Step]:
        """Do the second half of `step`."""
        tracked = result.tracked or NOTHING
        if not result.ready:
            tracked = NOTHING._replace(ended=tracked.ended)
        mask = PackedMask(result.mask) if isinstance(result, Result) else None
        spell = {}
        if self._with_snapshots:
            ranks = self._ranks(tracked.rows, tracked.runs, result.scene_change)
            spell = self._snapshots.offer(frame.index, frame.pixels, ranks)
        blobs = result.blobs if result.ready else None
        held = _Held(frame.index, frame.time, result.ready, result.scene_change, blobs, mask, spell)
        return [self._conclude(past) for past in self._hindsight.add(tracked, result.time, held)]

    def drain(self) -> list[Step]:
        """Return the steps that are still held back, as when the footage ends."""
        (ids,) = self.subtractor.conclude_tracks()
        return [self._conclude(past) for past in self._hindsight.drain(ids)]

    def _ranks(self, rows: Any, runs: NDArray[np.int32], scene_change: bool) -> dict[Hashable, Any]:
        """Rank a frame as a thumbnail: by the pixels of moving objects, and then by all."""
        ranks: dict[Hashable, Any] = {_SCENE: 0} if scene_change else {}
        if len(rows):
            areas = self.regions.areas(runs, rows["area"])
            counts = (rows["moving"] | self._settings.events.counts_still) & (rows["id"] > 0)
            pairs = zip((areas @ counts).tolist(), areas.sum(axis=1).tolist(), strict=True)
            ranks.update(zip(self.regions.zones, pairs, strict=True))
            ranks[_ANY] = len(runs)
        return ranks

    def _conclude(self, past: PastFrame) -> Step:
        self.latest = None
        held: _Held = past.payload
        time = held.time
        rows = listed(past.rows)
        objects = identified(rows)
        for snapshot in held.spell.values():
            if snapshot.index == held.frame:
                snapshot.objects = objects

        present = presence(rows, past.runs, self.regions) if objects else {}
        active = activity(present, self._settings.events, self._settings.questions, held.spell.get)
        if held.scene_change:
            change = Activity(0, snapshot=held.spell.get(_SCENE))
            active = {Cause("scene-change", ""): change} | active
        notices = self.finder.update(held.frame, time, active)

        owners = [index for index, row in enumerate(rows) if row.id]
        in_source = zip(
            [rows[i] for i in owners], map(self.scaling.to_source, objects), strict=True
        )
        findings = Findings(
            held.frame,
            time,
            objects,
            past.runs,
            owners,
            held.blobs,
            held.mask,
            held.spell.get(_ANY),
            self.histories.update(held.frame, time, in_source, present, past.ended),
            self.lines.update(time, rows, past.ended),
        )
        self.latest = Step(findings, held.ready, notices, self.finder.open)
        return self.latest


def load_subtractor(path: Path, settings: Settings) -> Subtractor:
    """Load a model that an analyser with these settings saved, or raise `ValueError`."""
    device, method = settings.detector["device"], model_class(settings.method)
    return load(path, device=device, threads=settings.threads, method=method)
