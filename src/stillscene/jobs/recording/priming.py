"""Setting a subtractor up for a recording, so that its first frame is examined like any other."""

import itertools
import math
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.compute.cpu import default_threads
from stillscene.io import Frame, InputError, Recording, prefetch, read, read_image
from stillscene.io.images import resize, with_channels
from stillscene.jobs.settings import Settings
from stillscene.models import model_class
from stillscene.objects.events import EventFinder
from stillscene.subtractor import Subtractor

OPENING_SECONDS, OPENING_FRAMES = 5.0, 32
WHOLE_RECORDING_FRAMES = 128
_FEWEST_LESSONS = 5  # frames
_LONGEST_STEP = 6  # frames; a fast camera is there to film what is fast
_SHORT_CLIP_BYTES = 2**27


@dataclass
class Continuity:
    """What carries over from one file to the next, when they are one camera's footage.

    Start with an empty one, and give it to `detect_one` with each file in turn.

    Attributes
    ----------
    subtractor, finder
        The model with its identities, and the events that are open.
    clock : float
        The camera's time at the next file's first frame. Each run moves it to its file's end;
        add to it any time that passed between the files.
    following : list of str
        The camera's next few files. If there are any, events that are open at the end of this one
        stay open, and a new model may go on to learn the scene from them.
    frames : tuple
        The shape and type of the model's frames. A file with others gets a new model.
    remarks : list of str
        What the next file's report is to say was assumed.
    """

    subtractor: Subtractor | None = None
    finder: EventFinder | None = None
    clock: float = 0.0
    following: list[str] = field(default_factory=list)
    frames: tuple[tuple[int, ...], str] | None = None
    remarks: list[str] = field(default_factory=list)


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


def primed_subtractor(
    recording: Recording,
    footage: Iterable[Frame],
    settings: Settings,
    region: NDArray[np.bool_] | None,
    still_working: Callable[[], None],
    following: Sequence[str] = (),
) -> Subtractor:
    """Return a subtractor that has learnt the scene, and whose clock has not started.

    `footage` gives the recording's frames: see `rereadable`. An opening that is cut short by
    their end goes on in the `following` files.
    """
    learning = settings.learning
    subtractor = Subtractor(
        settings.method,
        region=region,
        background=_picture(learning.background, recording) if learning.background else None,
        fps=recording.fps / settings.selection.every,
        track=True,
        **settings.scaled_detector(),
    )
    if learning.background:
        return subtractor

    def pixels(frames: Iterable[Frame]) -> Iterator[NDArray[Any]]:
        frame = None
        for frame in frames:
            still_working()
            yield frame.pixels
        if frame is None:
            raise nothing_intact(recording)

    if learning.two_pass:
        lessons = recording.spread(WHOLE_RECORDING_FRAMES)
    else:
        opening = _opening(_joined(footage, recording, following, settings))
        lessons = itertools.islice(opening, 0, None, _opening_step(recording, settings))
    with closing(read_ahead(lessons, subtractor)) as frames:
        subtractor.prime(pixels(frames))
    return subtractor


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
    return max(1, min(step, (recording.frame_count or OPENING_FRAMES) // _FEWEST_LESSONS))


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
