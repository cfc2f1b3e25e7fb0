"""The buffers and steps that take frames of one format to masks."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Buffer, Grid, View, kernel
from stillscene.compute.lanes import clip, f32, u8, where
from stillscene.imaging.morphology import Morphology
from stillscene.models.base import Model, Stateful
from stillscene.subtractor.formats import FrameFormat
from stillscene.subtractor.intake import Intake

MOST_PRIMING_ROUNDS = 1000
_RIM = 6  # pixels that rules look at from inside a region


class Pipeline(Stateful, ABC):
    """A model with its intake and clean-up. Building one takes no memory until it is used."""

    opponent = False
    """Whether the model sees luma and chroma, rather than the caller's channels."""

    def __init__(
        self, grid: Grid, settings: Mapping[str, Any], frames: FrameFormat, depth: type
    ) -> None:
        self.grid, self.format = grid, frames
        self.planes, self._background = (
            grid.image(depth, frames.channels, keep=False) for _ in range(2)
        )
        self.intake = Intake(grid, frames, settings["value_range"], self.planes, self.opponent)
        self.score, self.mask = (grid.image(np.uint8, keep=False) for _ in range(2))
        self._sensitivity = settings["sensitivity"]
        self._morphology = Morphology(
            grid, settings["opening"], settings["closing"], settings["min_area"]
        )
        self._region: Buffer | None = None
        self._judged: Buffer | None = None
        self._watched: NDArray[np.bool_] | None = None

    @property
    @abstractmethod
    def ready(self) -> bool:
        """False while the model is still starting."""

    @abstractmethod
    def start(self) -> None:
        """Set the model up from the frame in `planes`."""

    @abstractmethod
    def classify(self, may_learn: bool) -> None:
        """Queue the steps from `planes` to `score` and `mask`, with `weigh` between them."""

    @abstractmethod
    def learn(self, seconds: float) -> None:
        """Queue learning from the frame just detected."""

    @abstractmethod
    def draw_background(self, out: Buffer) -> None:
        """Queue writing the background, in the form of `planes`."""

    def scene_changes(self) -> list[bool]:
        """Tell for each camera whether the frame just detected is a scene change."""
        return [False] * self.grid.cameras

    def restrict(self, region: NDArray[np.bool_]) -> None:
        """Find foreground only in a region, and spend no time far from it."""
        judged = self.context_of(region)
        self._region = self._judged = self._as_image(region)
        if judged is not region:
            self._judged = self._as_image(judged)
        self._watched = widened(judged, _RIM)
        self.planes.keep = True  # what it holds outside the region is seen from inside
        self.grid.restrict(self._watched)

    def context_of(self, region: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return the pixels that must be judged, for those of a region to come out right."""
        return region

    def begin(self, frame: Any) -> None:
        """Set everything up from a first frame."""
        with self._everywhere():
            self.intake.unpack_first(frame)
            self.start()

    def take(self, frame: Any) -> bool:
        """Fill `planes`, and tell whether some pixel was NaN."""
        has_missing = self.intake.unpack(frame)
        if has_missing:
            self.draw_background(self._background)
            self.intake.fill_missing(frame, self._background)
        return has_missing

    def detect(self, frame: Any, may_learn: bool) -> None:
        """Queue the steps from a frame to `score` and `mask`."""
        has_missing = self.take(frame)
        self.classify(may_learn)
        if self._judged is not self._region:
            self.grid.run(keep_within, self._region, self.mask)
        self._morphology.apply(self.mask)
        if self._region is not None:
            self.grid.run(keep_within, self._region, self.mask)
        if has_missing:
            self.intake.clear_missing(frame, self.mask)

    def weigh(self) -> None:
        """Apply the sensitivity and the region to the model's scores."""
        if self._sensitivity != 1:
            self.grid.run(scale_scores, self._sensitivity, self.score)
        if self._judged is not None:
            self.grid.run(keep_within, self._judged, self.score)

    def prime(self, arrays: Sequence[Any], seconds: float) -> None:
        """Learn from frames, going round them again if the model needs more."""
        self.begin(self.grid.frame(arrays[0]))
        for turn in range(MOST_PRIMING_ROUNDS * len(arrays)):
            if self.ready and turn >= len(arrays):
                break
            self.study(arrays[turn % len(arrays)], seconds)

    def study(self, array: Any, seconds: float) -> None:
        """Detect and learn one frame."""
        self.detect(self.grid.frame(array), may_learn=True)
        self.learn(seconds)
        self.grid.flush()

    def background(self) -> NDArray[Any]:
        """Return each camera's background, in the frames' format."""
        with self._everywhere():
            self.draw_background(self._background)
        return self.intake.restore(self._background)

    def _as_image(self, region: NDArray[np.bool_]) -> Buffer:
        image = self.grid.image(np.uint8, keep=False)
        image.set(region[..., None] * np.uint8(255))
        return image

    @contextmanager
    def _everywhere(self) -> Iterator[None]:
        """Work outside the region too."""
        if self._watched is None:
            yield
            return
        self.grid.restrict(None)
        try:
            yield
        finally:
            self.grid.restrict(self._watched)


class PlainPipeline(Pipeline):
    """A method as published, with only its own post-processing."""

    def __init__(
        self, model: type[Model], grid: Grid, settings: Mapping[str, Any], frames: FrameFormat
    ) -> None:
        super().__init__(grid, settings, frames, np.uint8)
        self.model = model(grid, frames.channels, model.Settings.pick(settings))

    @property
    def ready(self) -> bool:
        return self.model.ready

    def start(self) -> None:
        self.model.start(self.planes)

    def classify(self, may_learn: bool) -> None:
        self.model.score(self.planes, self.score)
        self.weigh()
        self.model.decide(self.planes, self.score, self.mask)

    def learn(self, seconds: float) -> None:
        self.model.learn(self.planes, self.mask, seconds)
        self.model.frames += 1

    def draw_background(self, out: Buffer) -> None:
        self.model.background(out)


def widened(region: NDArray[np.bool_], rim: int) -> NDArray[np.bool_]:
    """Return a region with the pixels that are within `rim` of it, across and down."""
    for _ in range(2):
        counts = np.pad(region, [(rim + 1, rim), (0, 0)]).cumsum(axis=0, dtype=np.int32)
        region = (counts[2 * rim + 1 :] > counts[: len(region)]).T
    return region


@kernel
def scale_scores(factor: float, score: View) -> None:
    """Multiply the scores. One that is off the scale stays there: it may be any size."""
    score[0] = where(score[0] == 255, 255, u8(clip(f32(score[0]) * factor + 0.5, 0, 255)))


@kernel
def keep_within(region: View, image: View) -> None:
    image[0] &= region[0]
