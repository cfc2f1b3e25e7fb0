"""Starting again with another range, when deep frames have left the one that they were given."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.subtractor.pipeline import Pipeline
from stillscene.subtractor.priming import prime
from stillscene.subtractor.value_range import choose_range, flat_value, is_blank

_PERSISTENCE = 4  # frames in a row; a flash must not cost the model


def follow_ranges(pipeline: Pipeline, frames: NDArray[Any], seconds: float) -> list[int]:
    """Check each camera's frame against its range, and return the cameras that show a new scene.

    Levels change their meaning with the range, so the detector starts again: from the frame where
    the old range hid the scene, and elsewhere from its own background, which keeps objects in view.
    """
    intake, changed = pipeline.intake, {}
    for camera, (frame, old) in enumerate(zip(frames[..., :3], intake.ranges, strict=True)):
        is_part_clipped = old.clips(frame) and flat_value(frame) is None
        misfits = old.hides(frame) or (
            is_part_clipped and old.clips(frame, _backgrounds(pipeline, frames)[camera])
        )
        intake.misfits[camera] = intake.misfits[camera] + 1 if misfits else 0
        if intake.misfits[camera] >= _PERSISTENCE or (old.step == 0 and not is_blank(frame)):
            changed[camera] = frame
    if not changed:
        return []

    pictures, ranges, new_scenes = _backgrounds(pipeline, frames), list(intake.ranges), []
    for camera, frame in changed.items():
        old, ranges[camera], picture = ranges[camera], choose_range(frame), pictures[camera]
        if (flat := flat_value(frame)) is not None:  # An object has entered a blank scene.
            picture[...] = flat
            continue
        hidden = old.is_at_limit(picture).any(axis=-1, keepdims=True)
        picture[...] = np.where(hidden | (old.step == 0 or old.hides(frame)), frame, picture)
        new_scenes.append(camera)
    intake.misfits[:] = 0
    pipeline.forget()
    if new_scenes:
        pipeline.start(pictures, ranges)
    else:
        prime(pipeline, [pictures], ranges, seconds)
    return new_scenes


def _backgrounds(pipeline: Pipeline, like: NDArray[Any]) -> NDArray[Any]:
    return pipeline.background().reshape(like.shape)[..., :3].astype(like.dtype)
