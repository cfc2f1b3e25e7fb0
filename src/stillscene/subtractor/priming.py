"""Priming: learning from frames before the first one is examined."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import View, kernel
from stillscene.compute.lanes import maximum, minimum
from stillscene.models.base import copy_fields
from stillscene.scene.detector import SceneDetector
from stillscene.subtractor.pipeline import Pipeline
from stillscene.subtractor.value_range import ValueRange

_MOST_FRAMES, _MOST_BYTES = 64, 2**28
_MOST_ROUNDS = 1000
MOST_FOR_MEDIAN = 15  # frames


def thin_out(frames: Iterable[NDArray[Any]]) -> list[NDArray[Any]]:
    """Return copies of evenly spread frames, as many as are worth their time and memory."""
    kept, step = [], 1
    for index, frame in enumerate(frames):
        if index % step == 0:
            kept.append(frame.copy())
            if len(kept) > min(_MOST_FRAMES, max(8, _MOST_BYTES // frame.nbytes)):
                kept, step = kept[::2], 2 * step
    return kept


def prime(
    pipeline: Pipeline, frames: Sequence[NDArray[Any]], ranges: Sequence[ValueRange], seconds: float
) -> None:
    """Start a pipeline from frames, going round them again if its model needs more.

    The scene stages start from each pixel's median, and learn the frames from last to first. An
    object that rests for most of the time is in that start, and clears as a ghost on any frame
    without it. Going backwards leaves the model in the light of the first frame.
    """
    detector = pipeline.detector
    frames = [each for each in frames if not pipeline.intake.shows_nothing(each, ranges)] or frames
    if isinstance(detector, SceneDetector):
        with pipeline.everywhere():
            pipeline.intake.start(frames[0], ranges)
            take_median(pipeline, frames)
            pipeline.start_detector()
        detector.changes.priming = True
        for _ in range(_MOST_ROUNDS):
            for frame in reversed(frames):
                pipeline.learn_from(frame, 0.0 if detector.ready else seconds)
            if detector.ready:
                break
        detector.changes.priming = False
        detector.model.end_priming()
    else:
        pipeline.start(frames[0], ranges)
        for turn in range(_MOST_ROUNDS * len(frames)):
            if detector.ready and turn >= len(frames):
                break
            pipeline.learn_from(frames[turn % len(frames)], seconds)
    pipeline.grid.release()


def take_median(pipeline: Pipeline, frames: Sequence[NDArray[Any]]) -> None:
    """Leave some frames' median in the intake. What it holds stands in for missing pixels."""
    grid, intake, planes = pipeline.grid, pipeline.intake, pipeline.intake.planes
    count, channels = min(len(frames) | 1, MOST_FOR_MEDIAN), planes.shape[-1]
    ranks, room = count // 2 + 1, MOST_FOR_MEDIAN // 2 + 1  # one shape is compiled only once
    largest = grid.state(planes.dtype, room, channels, keep=False)
    stand_in = grid.image(planes.dtype, channels, keep=False)
    grid.run(copy_fields, planes, stand_in)
    for index in np.linspace(0, len(frames) - 1, count).round().astype(int):
        frame = grid.frame(frames[index])
        if intake.unpack(frame):
            intake.fill_missing(frame, stand_in)
        grid.run(keep_largest, planes, ranks, largest)
        grid.flush()
    grid.run(take_rank, largest, ranks - 1, planes)


@kernel
def keep_largest(frame: View, ranks: int, largest: View) -> None:
    """Keep the larger half of each pixel's values: in the end, the least is the median."""
    for c in range(len(frame)):
        value = frame[c]
        for rank in range(ranks):
            kept = largest[rank, c]
            largest[rank, c], value = maximum(kept, value), minimum(kept, value)


@kernel
def take_rank(largest: View, rank: int, out: View) -> None:
    for c in range(len(out)):
        out[c] = largest[rank, c]
