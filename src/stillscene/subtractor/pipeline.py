"""From frames of one format to masks: intake, a detector, and the clean-up that was asked for."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Buffer, Grid
from stillscene.imaging.morphology import Morphology
from stillscene.models._shared.staged import StagedModel
from stillscene.models.base import Method, Model, Stateful, saves
from stillscene.scene.adapter import Adapter
from stillscene.scene.detector import SceneDetector
from stillscene.scene.interface import Detection, Detector
from stillscene.scene.settings import NO_STAGES, SceneSettings
from stillscene.scene.weighting import ScoreWeighting, keep_within
from stillscene.subtractor.formats import FrameFormat, format_of
from stillscene.subtractor.intake import Intake
from stillscene.subtractor.plain import PlainDetector
from stillscene.subtractor.value_range import ValueRange

_RIM = 6  # pixels that kernels look at from inside a region
_LEAST_CONTEXT = 1 / 8  # of the frame


class Pipeline(Stateful):
    """Everything that depends on the frames' format. It takes little memory until it is used."""

    saved_state = saves("intake") | {"": "detector"}  # whose keys need no prefix

    def __init__(
        self,
        method: type[Method],
        grid: Grid,
        settings: Mapping[str, Any],
        frames: FrameFormat,
        region: NDArray[np.bool_] | None,
    ) -> None:
        self._method, self.grid, self._settings, self.format = method, grid, settings, frames
        has_stages = issubclass(method, StagedModel) or settings["refine"]
        scored = _with_context(region) if region is not None and has_stages else region
        self._region = self._as_image(region)
        self._scored = self._region if scored is region else self._as_image(scored)
        self._watched = None if scored is None else _widened(scored, _RIM)
        self._accepted: tuple[Any, ...] = ()
        self.detector = self._new_detector()
        self.intake = Intake(grid, frames, settings["value_range"], self.detector)
        self._background = grid.image(self.detector.dtype, frames.channels, keep=False)
        # The stages drop small blobs themselves. Only reshaping or cutting can make new ones.
        reshapes = max(settings["opening"], settings["closing"]) > 1 or scored is not region
        min_area = settings["min_area"] if reshapes or not has_stages else 0
        self._morphology = Morphology(grid, settings["opening"], settings["closing"], min_area)
        if self._watched is not None:
            self.intake.planes.keep = True  # what it holds outside the region is seen from inside
            grid.restrict(self._watched)

    def require_format(self, array: Any) -> None:
        """Raise `TypeError` or `ValueError` unless a caller's array is like the first."""
        if (array.shape, array.dtype) != self._accepted:
            if (found := format_of(array, self._settings["cameras"])) != self.format:
                raise ValueError(
                    f"This frame has {found}, but the model was learnt with {self.format}."
                )
            self._accepted = (array.shape, array.dtype)

    def start(self, pictures: NDArray[Any], ranges: Sequence[ValueRange]) -> None:
        """Start the detector from a picture for each camera."""
        with self.everywhere():
            self.intake.start(pictures, ranges)
            self.start_detector()

    def start_detector(self) -> None:
        """Start the detector from the frame that the intake holds."""
        ranges = self.intake.ranges
        steps, from_black = [each.step for each in ranges], [each.low == 0 for each in ranges]
        self.detector.start(self.intake.planes, steps, from_black)

    def forget(self) -> None:
        """Put a detector that has seen nothing in the place of this one."""
        self.grid.release()
        self.detector = self._new_detector()

    def detect(self, frame: Any, may_learn: bool) -> Detection:
        """Find the mask of a frame from `Grid.frame`."""
        has_missing = self.intake.unpack(frame)
        if has_missing:
            self.detector.draw_background(self._background)
            self.intake.fill_missing(frame, self._background)
        detection = self.detector.detect(self.intake.planes, may_learn)
        mask = detection.mask
        if self._scored is not self._region:
            self.grid.run(keep_within, mask, self._region, mask)
        self._morphology.apply(mask)
        if self._region is not None:
            self.grid.run(keep_within, mask, self._region, mask)
        if has_missing:
            self.intake.clear_missing(frame, mask)
        return detection

    def detect_nothing(self) -> Detection:
        """Return an empty detection, for a frame that is left out."""
        nothing = self.grid.image(np.uint8, keep=False)
        return Detection(nothing, nothing, [False] * self.grid.cameras)

    def learn_from(self, frames: NDArray[Any], seconds: float) -> None:
        """Detect and learn one frame of each camera, whose mask nobody wants."""
        self.detector.learn(self.detect(self.grid.frame(frames), may_learn=True).mask, seconds)
        self.grid.flush()

    def background(self) -> NDArray[Any]:
        """Return each camera's background, in the frames' format."""
        with self.everywhere():
            self.detector.draw_background(self._background)
        return self.intake.restore(self._background)

    @contextmanager
    def everywhere(self) -> Iterator[None]:
        """Work outside the region too."""
        if self._watched is None:
            yield
            return
        self.grid.restrict(None)
        try:
            yield
        finally:
            self.grid.restrict(self._watched)

    def _new_detector(self) -> Detector:
        method, grid, settings = self._method, self.grid, self._settings
        channels, own = self.format.channels, method.Settings.pick(settings)
        weighting = ScoreWeighting(grid, settings["sensitivity"], self._scored)
        model: StagedModel
        if issubclass(method, StagedModel):
            dtype = np.dtype(np.uint8 if self.format.dtype == "uint8" else np.uint16)
            model = method(grid, channels, dtype, own)
        else:
            assert issubclass(method, Model)
            if not settings["refine"]:
                return PlainDetector(method(grid, channels, own), weighting)
            model = Adapter(grid, channels, method(grid, channels, own))
        stages = SceneSettings.pick(settings) if settings["refine"] else NO_STAGES
        return SceneDetector(grid, model, stages, weighting, settings["min_area"], self._watched)

    def _as_image(self, region: NDArray[np.bool_] | None) -> Buffer | None:
        if region is None:
            return None
        image = self.grid.image(np.uint8, keep=False)
        image.set(region[..., None] * np.uint8(255))
        return image


def _with_context(region: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Grow a small region, or an object that fills it has no outline and seems a new scene."""
    while 0 < region.mean() < _LEAST_CONTEXT:
        region = _widened(region, 1 + max(region.shape) // 64)
    return region


def _widened(region: NDArray[np.bool_], rim: int) -> NDArray[np.bool_]:
    """Return a region with the pixels that are within `rim` of it, across and down."""
    for _ in range(2):
        counts = np.pad(region, [(rim + 1, rim), (0, 0)]).cumsum(axis=0, dtype=np.int32)
        region = (counts[2 * rim + 1 :] > counts[: len(region)]).T
    return region
