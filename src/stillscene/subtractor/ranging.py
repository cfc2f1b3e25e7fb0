"""Starting again with another range, when deep frames have left the one that they were given."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillscene.subtractor.pipeline import Pipeline
from stillscene.subtractor.priming import prime
from stillscene.subtractor.value_range import choose_range, flat_value, is_blank

_PERSISTENCE = 4  # frames in a row; a flash must not cost the model


class RangeCheck(NamedTuple):
    """The cameras whose scene has changed, and whether the frame is best left out altogether."""

    new_scenes: tuple[int, ...] = ()
    shows_nothing: bool = False


def follow_ranges(pipeline: Pipeline, frames: NDArray[Any], seconds: float) -> RangeCheck:
    """Check each camera's frame against its range, and choose again where it does not fit."""
    intake, changed = pipeline.intake, []
    for camera, (frame, old) in enumerate(zip(frames[..., :3], intake.ranges, strict=True)):
        if old.plainly_fits(frame):
            intake.misfits[camera] = 0
            continue
        is_part_clipped = old.clips(frame) and flat_value(frame) is None
        if old.hides(frame) or (
            is_part_clipped and old.clips(frame, _backgrounds(pipeline, frames)[camera])
        ):
            intake.misfits[camera] += 1
        else:  # A blank frame is no reason for another range, but the next is checked too.
            intake.misfits[camera] = 1 if old.is_blanked(frame) else 0
        if intake.misfits[camera] >= _PERSISTENCE or (old.step == 0 and not is_blank(frame)):
            changed.append(camera)
    if changed:
        return RangeCheck(_start_again(pipeline, frames, changed, seconds))
    if intake.misfits.all() and intake.shows_nothing(frames, intake.ranges):
        return RangeCheck(tuple(range(len(frames))), shows_nothing=True)
    return RangeCheck()


def _start_again(
    pipeline: Pipeline, frames: NDArray[Any], cameras: list[int], seconds: float
) -> tuple[int, ...]:
    """Give these cameras new ranges, and return those of them that show a new scene.

    Levels change their meaning with the range, so the detector starts again: from the frame where
    the old range hid the scene, and elsewhere from its own background, which keeps objects in view.
    """
    pictures, ranges, new_scenes = _backgrounds(pipeline, frames), list(pipeline.intake.ranges), []
    for camera in cameras:
        frame, picture, old = frames[camera, ..., :3], pictures[camera], ranges[camera]
        ranges[camera] = choose_range(frame)
        if (flat := flat_value(frame)) is not None:  # An object has entered a blank scene.
            picture[...] = flat
            continue
        hidden = old.is_at_limit(picture).any(axis=-1, keepdims=True)
        picture[...] = np.where(hidden | (old.step == 0 or old.hides(frame)), frame, picture)
        new_scenes.append(camera)
    pipeline.intake.misfits[:] = 0
    pipeline.forget()
    if new_scenes:  # A method that trains must do so on real frames.
        pipeline.start(pictures, ranges)
        pipeline.learn_from(pictures, seconds)
    else:
        prime(pipeline, [pictures], ranges, seconds)
    return tuple(new_scenes)


def _backgrounds(pipeline: Pipeline, like: NDArray[Any]) -> NDArray[Any]:
    return pipeline.background().reshape(like.shape)[..., :3].astype(like.dtype)
