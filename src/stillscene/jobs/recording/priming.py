"""Opening a recording and learning its scene, so that the first frame is examined like any."""

import itertools
import math
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any

from numpy.typing import NDArray

from stillscene.compute.cpu import default_threads
from stillscene.io import Frame, InputError, Recording, prefetch, read, read_image
from stillscene.io.images import resize, with_channels
from stillscene.jobs.settings import Settings
from stillscene.models import model_class
from stillscene.subtractor import Subtractor
from stillscene.subtractor.value_range import valid_values

OPENING_SECONDS, OPENING_FRAMES = 5.0, 32
WHOLE_RECORDING_FRAMES = 128
_FEWEST_PRIMING_FRAMES = 5
_LONGEST_STEP = 6  # frames; a fast camera is there to film what is fast
_SHORT_CLIP_BYTES = 2**27


def open_recording(path: str | os.PathLike[str], settings: Settings) -> Recording:
    """Open an input as the settings say."""
    selection, regions, threads = settings.selection, settings.regions, settings.threads
    skips_pixels = selection.scale < 1 or selection.every > 1 or regions.include or regions.exclude
    if settings.detector["device"] == "cpu" and not skips_pixels:
        threads = max(1, (threads or default_threads()) - 1)  # detection then needs a whole core
    return read(path, fps=settings.clock.fps, threads=threads, **vars(selection))


def rereadable(recording: Recording) -> Iterable[Frame]:
    """Return the recording; or its frames, if priming would decode them all, and they are small."""
    size = math.prod(recording.shape) * recording.dtype.itemsize
    opening = max(OPENING_FRAMES, OPENING_SECONDS * recording.fps / recording.selection.every)
    most = int(min(opening, _SHORT_CLIP_BYTES // size))
    if recording.frame_count is None or recording.frame_count > most:
        return recording
    frames = list(itertools.islice(recording, most + 1))  # The count is only an estimate.
    return frames if len(frames) <= most else recording


def prime(
    subtractor: Subtractor,
    recording: Recording,
    footage: Iterable[Frame],
    settings: Settings,
    still_working: Callable[[], None] = lambda: None,
    following: Sequence[str] = (),
) -> None:
    """Have a new subtractor learn the scene, without starting its clock.

    `footage` gives the recording's frames: see `rereadable`. An opening that is cut short by
    their end goes on in the `following` files.
    """
    if settings.learning.background:
        subtractor.prime([_picture(settings.learning.background, recording)])
        return

    def pixels(frames: Iterable[Frame]) -> Iterator[NDArray[Any]]:
        frame = None
        for frame in frames:
            still_working()
            yield frame.pixels
        if frame is None:
            raise nothing_intact(recording)

    if settings.learning.two_pass:
        chosen = recording.spread(WHOLE_RECORDING_FRAMES)
    else:
        joined = _joined(footage, recording, following, settings)
        opening = _opening(itertools.dropwhile(_has_no_data, joined))
        chosen = itertools.islice(opening, 0, None, _opening_step(recording, settings))
    with closing(read_ahead(chosen, subtractor)) as frames:
        subtractor.prime(pixels(frames))


def read_ahead(frames: Iterable[Frame], subtractor: Subtractor) -> Generator[Frame, None, None]:
    """Give the frames; one of the subtractor's cores decodes them ahead, unless it has only one."""

    def on_spare_core() -> Iterator[Frame]:
        rest = iter(frames)
        while True:
            with subtractor.spare_core:
                frame = next(rest, None)
            if frame is None:
                return
            yield frame

    yield from frames if subtractor.settings["threads"] == 1 else prefetch(on_spare_core())


def nothing_intact(recording: Recording) -> InputError:
    """Return the refusal of a span of time in which no frame can be read."""
    return InputError(f"{recording.path}: there is no intact frame between start and end")


def _joined(
    footage: Iterable[Frame], first: Recording, following: Sequence[str], settings: Settings
) -> Iterator[Frame]:
    """Give the frames of consecutive files on one clock, up to one that cannot join them."""
    end = 0.0
    for frame in footage:
        end = frame.time
        yield frame
    for path in following:
        try:
            recording = open_recording(path, settings)
        except InputError:  # Its own turn will report that.
            return
        if (recording.shape, recording.dtype) != (first.shape, first.dtype):
            return
        offset = end + 1 / first.fps
        for frame in recording:
            end = offset + frame.time
            yield Frame(frame.index, end, frame.pixels)


def _has_no_data(frame: Frame) -> bool:
    return frame.pixels.dtype.kind != "u" and not valid_values(frame.pixels).size


def _opening(footage: Iterable[Frame]) -> Iterator[Frame]:
    start = None
    for count, frame in enumerate(footage):
        start = frame.time if start is None else start
        if count >= OPENING_FRAMES and frame.time - start >= OPENING_SECONDS:
            return
        yield frame


def _opening_step(recording: Recording, settings: Settings) -> int:
    """Return in how many frames of the opening there is one that is worth learning from."""
    fps = recording.fps / settings.selection.every
    step = min(round(model_class(settings.method).priming_interval * fps), _LONGEST_STEP)
    return max(1, min(step, (recording.frame_count or OPENING_FRAMES) // _FEWEST_PRIMING_FRAMES))


def _picture(path: str, recording: Recording) -> NDArray[Any]:
    """Read a picture of the empty scene, and make it like the recording's frames."""
    picture = read_image(path)
    height, width = picture.shape[:2]
    if (width, height) != (recording.width, recording.height):
        raise InputError(
            f"{path}: the background is {width}x{height}, "
            f"but the frames are {recording.width}x{recording.height}"
        )
    if picture.dtype != recording.dtype:
        raise InputError(
            f"{path}: the background holds {picture.dtype} values, "
            f"but the frames hold {recording.dtype}"
        )
    picture = with_channels(picture, 1 if len(recording.shape) == 2 else 3)
    return resize(picture, recording.shape[1], recording.shape[0])
