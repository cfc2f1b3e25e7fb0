"""The pipeline of a model with the scene stages around it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Buffer, Grid
from stillscene.imaging.morphology import Morphology
from stillscene.models._shared.staged import StagedModel
from stillscene.models.base import Method, Model, copy_fields
from stillscene.scene.adapter import Adapter
from stillscene.scene.median import Median
from stillscene.scene.settings import SceneSettings
from stillscene.scene.stages import Stages
from stillscene.subtractor.formats import FrameFormat
from stillscene.subtractor.pipeline import MOST_PRIMING_ROUNDS, Pipeline, widened

_LEAST_CONTEXT = 1 / 8  # of the frame
_NO_STAGES = SceneSettings(
    hold=0, light=False, shake=False, shadows=False, ghosts=False, unrest=False, cleanup=False
)


class RefinedPipeline(Pipeline):
    """The default detector, or another method with `refine=True`."""

    opponent = True

    def __init__(
        self, method: type[Method], grid: Grid, settings: Mapping[str, Any], frames: FrameFormat
    ) -> None:
        own = method.Settings.pick(settings)
        model: StagedModel
        if issubclass(method, StagedModel):
            depth = np.uint8 if frames.dtype == "uint8" else np.uint16
            model = method(grid, frames.channels, np.dtype(depth), own)
        else:
            assert issubclass(method, Model)
            model = Adapter(grid, frames.channels, method(grid, frames.channels, own))
        # The stages drop small blobs themselves; only reshaping can make new ones after them.
        reshaped = max(settings["opening"], settings["closing"]) > 1
        cleanup = {**settings, "min_area": settings["min_area"] * reshaped}
        super().__init__(grid, cleanup, frames, model.still.dtype.type)
        self._reshaping = [settings[name] for name in ("opening", "closing", "min_area")]
        stages = SceneSettings.pick(settings) if settings["refine"] else _NO_STAGES
        self.stages = Stages(grid, model, stages, settings["min_area"])

    @property
    def ready(self) -> bool:
        return self.stages.frames > 0 and self.stages.model.ready

    def restrict(self, region: NDArray[np.bool_]) -> None:
        super().restrict(region)
        assert self._watched is not None
        self.stages.restrict(self._watched)
        if self._judged is not self._region:  # cutting blobs to the region can make small ones
            self._morphology = Morphology(self.grid, *self._reshaping)

    def context_of(self, region: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Grow a small region, or an object that fills it has no outline and seems a new scene."""
        while 0 < region.mean() < _LEAST_CONTEXT:
            region = widened(region, 1 + max(region.shape) // 64)
        return region

    def start(self) -> None:
        self.stages.start(self.planes, self.intake.steps, self.intake.from_black())

    def classify(self, may_learn: bool) -> None:
        self.stages.changes.begin()
        while True:
            self.stages.score(self.planes, self.score)
            self.weigh()
            self.stages.decide(self.score, self.mask)
            if not self.stages.reconsider(may_learn):
                return

    def learn(self, seconds: float) -> None:
        self.stages.learn(self.score, seconds)

    def draw_background(self, out: Buffer) -> None:
        self.stages.background(out)

    def scene_changes(self) -> list[bool]:
        return self.stages.changes.scene_changes()

    def prime(self, arrays: Sequence[Any], seconds: float) -> None:
        """Start from each pixel's median, then learn the frames from last to first.

        An object that rests for most of the time is in that start, and clears as a ghost on any
        frame without it. Going backwards leaves the model in the light of the first frame.
        """
        with self._everywhere():
            self._take_median(arrays)
            self.start()
        self.stages.changes.surveying = True
        for turn in range(MOST_PRIMING_ROUNDS * len(arrays)):
            if self.ready and turn % len(arrays) == 0:
                break
            self.study(arrays[-1 - turn % len(arrays)], 0.0 if self.ready else seconds)
        self.stages.changes.surveying = False
        self.stages.model.end_survey()

    def _take_median(self, arrays: Sequence[Any]) -> None:
        """Fill `planes` with some frames' median; the first stands in for their NaN pixels."""
        count = min(len(arrays) | 1, Median.MOST_FRAMES)
        median = Median(self.grid, self.planes, count)
        self.intake.unpack_first(self.grid.frame(arrays[0]))
        self.grid.run(copy_fields, self.planes, self._background)
        for index in np.linspace(0, len(arrays) - 1, count).round().astype(int):
            frame = self.grid.frame(arrays[index])
            if self.intake.unpack(frame):
                self.intake.fill_missing(frame, self._background)
            median.add(self.planes)
            self.grid.flush()
        median.draw(self.planes)
