"""Look inside a subtractor: which blobs it dropped and why, and what it holds for one pixel."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from stillscene.imaging.colour import from_opponent
from stillscene.imaging.labels import FOREGROUND, SHADOW
from stillscene.models._shared.staged import REPLACE
from stillscene.models.joint_meanshift import JointMeanShift
from stillscene.models.meanshift.explanation import Explanation
from stillscene.models.meanshift.model import MeanShift
from stillscene.scene import verdicts
from stillscene.scene.adapter import Adapter
from stillscene.scene.detector import SceneDetector
from stillscene.subtractor.core import Subtractor
from stillscene.subtractor.pipeline import Pipeline
from stillscene.subtractor.plain import PlainDetector
from stillscene.subtractor.result import Result

REASONS = {
    "too small": "under min_area",
    "too thin": "removed by the opening",
    "speck": "small, and not near a blob of the last frame",
    "faint": "the decision is sure of few of its pixels",
    "soft": "its outline is not an edge in the frame",
    "ghost": "taken for changed background, which replaces the model's",
    "shadow": "the background, only darker",
    "familiar": "taken for noise, light or background that moves",
    "scattered": "removed by the method's own clean-up",
}
"""Why pixels that score above the threshold may not be in the mask."""

_VERDICTS = {
    verdicts.TOO_SMALL: "too small",
    verdicts.SPECK: "speck",
    verdicts.FAINT: "faint",
    verdicts.SOFT: "soft",
    REPLACE: "ghost",
}
_EIGHT_NEIGHBOURS = np.ones((3, 3), bool)
_PROBE_STEP = 5  # levels; a change of sides is then narrowed down to one level


class Rejection(NamedTuple):
    """A blob that is not in the mask; `reason` is a key of `REASONS`."""

    reason: str
    left: int
    top: int
    width: int
    height: int
    area: int


class Response(NamedTuple):
    """A pixel's score for `values` of one channel, while the others show the background."""

    values: NDArray[np.float64]
    scores: NDArray[np.float64]

    @property
    def accepted(self) -> list[tuple[float, float]]:
        """The lowest and highest value of each stretch that is taken for background."""
        stretches = ndimage.find_objects(ndimage.label(self.scores <= 1)[0])
        return [
            (self.values[part][0].item(), self.values[part][-1].item()) for (part,) in stretches
        ]


class PixelModel(NamedTuple):
    """What a model holds for a pixel, in the frames' values and channel order.

    Attributes
    ----------
    responses
        One for each channel.
    samples
        The window of (samples, channels), for the two mean-shift methods.
    modes
        For each channel, the centre and the number of samples of each of their modes.
    explanation, levels
        For `meanshift`, its histograms and basins; and the value of each of its 256 levels.
    """

    responses: list[Response]
    samples: NDArray[np.float64] | None
    modes: list[list[tuple[float, int]]]
    explanation: Explanation | None
    levels: NDArray[np.float64]


def process_and_explain(
    subtractor: Subtractor, frame: NDArray[Any], time: float
) -> tuple[Result, list[Rejection], NDArray[np.uint8]]:
    """Process a frame. Also return the rejected blobs, largest first, and an image of reasons.

    The image holds 0, or 1 + a reason's place in `REASONS`.
    """
    pipeline, side = _pipeline_of(subtractor), max(subtractor.settings["opening"], 1)
    if isinstance(pipeline.detector, SceneDetector):
        result = subtractor.process(frame, time)  # A new range of values brings a new detector.
        painted_verdicts = pipeline.detector.buffers.verdicts.get()[0, ..., 0]
        # The stages apply min_area themselves; only an opening can drop what they have shown.
        decided = painted_verdicts >= verdicts.SHOWN if side > 1 else result.mask == FOREGROUND
    else:
        subtractor.process(frame, time, learn=False)
        # Again, to see the mask before opening and min_area.
        mask = pipeline.detector.detect(pipeline.intake.planes, may_learn=False).mask
        decided = mask.get()[0, ..., 0] == FOREGROUND
        result = subtractor.process(frame, time)
        painted_verdicts = np.zeros_like(result.mask)

    thick = ndimage.grey_opening(decided.astype(np.uint8), side, mode="nearest") > 0
    judged = [(reason, painted_verdicts == verdict) for verdict, reason in _VERDICTS.items()]
    taken = result.mask == FOREGROUND
    painted, rejections = np.zeros_like(result.mask), []

    def reject(reason: str, pixels: NDArray[np.bool_]) -> None:
        painted[pixels] = 1 + list(REASONS).index(reason)
        taken[pixels] = True
        labels = ndimage.label(pixels, _EIGHT_NEIGHBOURS)[0]
        areas = np.bincount(labels.ravel())[1:].tolist()
        for (down, across), area in zip(ndimage.find_objects(labels), areas, strict=True):
            size = across.stop - across.start, down.stop - down.start
            rejections.append(Rejection(reason, across.start, down.start, *size, area))

    for reason, pixels in judged:
        reject(reason, pixels & ~taken)
    dropped = decided & ~_touching(decided, taken)
    reject("too small", _touching(dropped, thick))
    reject("too thin", dropped & ~taken)
    reject("shadow", (result.mask == SHADOW) & ~taken)
    above = result.score > 1
    is_staged = isinstance(pipeline.detector, SceneDetector)
    reject("familiar" if is_staged else "scattered", above & ~_touching(above, taken))
    return result, sorted(rejections, key=lambda blob: -blob.area), painted


def pixel_model(subtractor: Subtractor, y: int, x: int, time: float) -> PixelModel:
    """Return what the next frame's pixel will be judged by. The subtractor does not change."""
    pipeline = _pipeline_of(subtractor)
    counts_per_level = 1 if pipeline.detector.dtype == np.uint8 else 256
    low, high = pipeline.intake.ranges[0][:2]
    scale = 255 * counts_per_level / (high - low)
    levels = np.arange(256) * counts_per_level / scale + low
    channels, model = pipeline.format.channels, _model_of(pipeline)
    samples, explanation = None, None
    modes: list[list[tuple[float, int]]] = [[] for _ in range(channels)]

    if isinstance(model, MeanShift):
        explanation = model.explain(0, y, x)
        samples = levels[explanation.window]
        modes = [
            [
                (mode.centre * counts_per_level / scale + low, mode.samples)
                for mode in histogram.modes
            ]
            for histogram in explanation.histograms
        ]
    elif isinstance(model, JointMeanShift):

        def colours(features: NDArray[Any]) -> NDArray[np.float64]:
            values = features[:, :channels].astype(float)
            if channels == 3:
                luma, orange, green = values.T
                values = np.column_stack(from_opponent(luma, orange, green, 128 * counts_per_level))
            return np.asarray(values / scale + low)

        samples, weights = colours(model.samples.peek()[0, y, x]), model.weights.get()[0, y, x]
        centres = colours(model.modes.peek()[0, y, x])[weights > 0]
        counts = weights[weights > 0].tolist()
        modes = [list(zip(column, counts, strict=True)) for column in centres.T.tolist()]

    background = subtractor.background()
    responses = []
    for channel in range(channels):
        likely = [background[y, x].flat[channel], *(centre for centre, _ in modes[channel])]
        responses.append(_probe(subtractor, background, (y, x, channel), time, levels, likely))
    return PixelModel(responses, samples, modes, explanation, levels)


def _probe(
    subtractor: Subtractor,
    background: NDArray[Any],
    where: tuple[int, int, int],
    time: float,
    levels: NDArray[np.float64],
    likely: list[float],
) -> Response:
    """Show the model its own background with one value changed, so that any method can be asked."""
    picture, scores = background.copy(), {}
    values = levels
    if picture.dtype.kind != "f":
        values = levels.round().clip(np.iinfo(picture.dtype).min, np.iinfo(picture.dtype).max)
    wanted = {*range(0, 256, _PROBE_STEP), *(int(abs(values - at).argmin()) for at in likely)}
    while wanted:
        for level in wanted:
            picture[where[: picture.ndim]] = values[level]
            scores[level] = float(subtractor.process(picture, time, learn=False).score[where[:2]])
        known = sorted(scores)
        sides = ((a, b) for a, b in itertools.pairwise(known) if (scores[a] > 1) != (scores[b] > 1))
        wanted = {(a + b) // 2 for a, b in sides} - scores.keys()
    return Response(values[known], np.array([scores[level] for level in known]))


def _touching(pixels: NDArray[np.bool_], marks: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return those blobs of `pixels` that hold a mark."""
    labels = ndimage.label(pixels, _EIGHT_NEIGHBOURS)[0]
    return pixels & np.isin(labels, labels[marks])


def _pipeline_of(subtractor: Subtractor) -> Pipeline:
    if subtractor._pipeline is None:
        raise ValueError("There is nothing to inspect yet: no frame has been learnt.")
    return subtractor._pipeline


def _model_of(pipeline: Pipeline) -> object:
    assert isinstance(pipeline.detector, PlainDetector | SceneDetector)
    model = pipeline.detector.model
    return model.wrapped if isinstance(model, Adapter) else model
