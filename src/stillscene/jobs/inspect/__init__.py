"""Why one frame of a recording came out as it did."""

import contextlib
import os
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.io import Frame, InputError, Recording
from stillscene.jobs.analyser import Analyser
from stillscene.jobs.inspect.findings import InspectedFrame, Pixel
from stillscene.jobs.recording.detect import Progress
from stillscene.jobs.recording.priming import open_recording, prime, read_ahead
from stillscene.jobs.settings import Settings
from stillscene.objects.regions import Regions
from stillscene.objects.scaling import Scaling
from stillscene.parameters import Parameters, parameter
from stillscene.subtractor.inspection import Rejection, pixel_model, process_and_explain

_HISTORY_FRAMES = 1500


@dataclass(frozen=True, kw_only=True)
class Question(Parameters):
    """What to inspect."""

    at: float | None = parameter(
        None, "The time of the frame. Required.", unit="seconds", low=0, high=1e9
    )
    pixel: tuple[int, int] | None = parameter(
        None, "Also explain this pixel, given as X,Y in source pixels.", low=0
    )


class Inspection(InspectedFrame):
    """What `inspect` returns: the attributes of `InspectedFrame`, and a way to draw them."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Draw it all in one picture: PNG, JPEG, PDF or SVG, by the file's ending."""
        from stillscene.jobs.inspect.picture import save_picture

        save_picture(self, Path(path))


def inspect(
    input: str | os.PathLike[str],
    at: float,
    *,
    pixel: tuple[int, int] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Inspection:
    """Run as `detect` would up to a moment, and say why that frame came out as it did.

    Parameters
    ----------
    input
        One recording.
    at
        Seconds from its first frame. The nearest frame is taken.
    pixel
        (x, y) in source pixels: also explain this pixel.
    progress, **options
        As for `detect`.

    Examples
    --------
    >>> inspect("yard.mp4", 12.4, pixel=(320, 200)).save("why.png")  # doctest: +SKIP
    """
    pixel, settings = Question(at=at, pixel=pixel).pixel, Settings.from_options(**options)
    recording = open_recording(input, settings)
    start, rate = settings.selection.start or 0, recording.fps / settings.selection.every
    if at < start:
        raise ValueError(f"at ({at:g} s) lies before start ({start:g} s).")
    size = recording.width, recording.height
    analyser = Analyser(settings, recording.shape, size, rate)
    subtractor, scaling, regions = analyser.subtractor, analyser.scaling, analyser.regions
    place = _locate(pixel, scaling, regions) if pixel else (0, 0)
    prime(subtractor, recording, recording, settings)

    history: deque[tuple[float, NDArray[Any], int]] = deque(maxlen=_HISTORY_FRAMES)

    def remember(frame: Frame, mask: NDArray[np.uint8]) -> None:
        history.append((frame.time, frame.pixels[place].flatten(), mask[place]))

    with contextlib.closing(read_ahead(recording, subtractor)) as frames:
        for done, frame in enumerate(frames, 1):
            if frame.time >= at - 0.5 / rate:
                break
            remember(frame, subtractor.apply(frame.pixels, frame.time))
            if progress:
                progress(done, round((at - start) * rate))
        else:
            _require_intact(recording, at)
            last = f"; the last is at {history[-1][0]:g} s" if history else ""
            raise InputError(f"{recording.path}: there is no frame at {at:g} s{last}")
    _require_intact(recording, at)

    background = subtractor.background()
    model = pixel and pixel_model(subtractor, *place, frame.time)
    result, rejected, reasons = process_and_explain(subtractor, frame.pixels, frame.time)
    remember(frame, result.mask)
    times, values, labels = map(np.array, zip(*history, strict=True))
    score = float(result.score[place])
    return Inspection(
        input=recording.path,
        method=subtractor.settings["method"],
        frame=frame,
        background=background,
        result=result,
        rejected=[_in_source_pixels(blob, scaling) for blob in rejected],
        reasons=reasons,
        regions=regions,
        scaling=scaling,
        pixel=Pixel(*pixel, score, times, values.astype(float), labels, model)
        if pixel and model
        else None,
    )


def _locate(pixel: tuple[int, int], scaling: Scaling, regions: Regions) -> tuple[int, int]:
    """Return the row and column at which a source pixel is processed."""
    (x, y), width, height = pixel, scaling.source_width, scaling.source_height
    if x >= width or y >= height:
        raise ValueError(f"There is no pixel {x},{y} in a picture of {width}x{height}.")
    place = int(scaling.rows[y]), int(scaling.columns[x])
    if regions.watched is not None and not regions.watched[place]:
        raise ValueError(f"Pixel {x},{y} is never foreground: include and exclude leave it out.")
    return place


def _require_intact(recording: Recording, at: float) -> None:
    for gap in recording.gaps:
        if gap.start <= at < gap.end:
            raise InputError(f"{recording.path}: the frame at {at:g} s was not read: {gap}")


def _in_source_pixels(blob: Rejection, scaling: Scaling) -> Rejection:
    box = scaling.box_in_source(blob.left, blob.top, blob.width, blob.height)
    return Rejection(blob.reason, *box, round(blob.area * scaling.pixel_area))
