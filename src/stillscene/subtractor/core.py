"""`Subtractor`: frames in, masks out."""

import copy
import math
import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stillscene import __version__
from stillscene.compute import Buffer, Grid, open_device
from stillscene.compute.buffers import FrameOperand as Frame
from stillscene.compute.device import is_on_gpu, on_host
from stillscene.models import DEFAULT_METHOD, methods, model_class
from stillscene.models.base import Method, Model, copy_fields
from stillscene.objects.blobs import Blobs, find_blobs
from stillscene.objects.tracking import Object, Tracker, describe
from stillscene.subtractor import storage
from stillscene.subtractor.formats import FrameFormat, format_of, with_all_axes
from stillscene.subtractor.options import resolve
from stillscene.subtractor.pipeline import Pipeline, PlainPipeline
from stillscene.subtractor.refined import RefinedPipeline
from stillscene.subtractor.result import Result, Sighting

_MOST_PRIMING_FRAMES = 64
_MOST_PRIMING_BYTES = 2**28


class Subtractor:
    """Learns a fixed camera's background, and tells what differs from it.

    Parameters
    ----------
    method
        A name from `stillscene.methods()`, a subclass of `Model`, or "module:Class".
    region
        An array of (height, width) that is true where to look. Elsewhere masks are 0.
    background
        A picture of the empty scene to start from, of the frames' shape and type.
    **options
        Those of the reference page: the detector's, the scene stages' and the method's own.

    Examples
    --------
    >>> subtractor = Subtractor("frame-difference", threshold=5)
    >>> subtractor.apply(np.array([[0, 9, 9, 0]], np.uint8)).tolist()
    [[0, 0, 0, 0]]
    >>> subtractor.apply(np.array([[0, 0, 9, 9]], np.uint8)).tolist()
    [[0, 255, 0, 255]]
    """

    def __init__(
        self,
        method: str | type[Method] = DEFAULT_METHOD,
        *,
        region: ArrayLike | None = None,
        background: ArrayLike | None = None,
        **options: Any,
    ) -> None:
        self._model = model_class(method)
        self._name = method if isinstance(method, str) else f"{method.__module__}:{method.__name__}"
        self._settings = resolve(self._model, self._name, options)
        self._cameras: int | None = self._settings["cameras"]
        self._device = open_device(self._settings["device"], self._settings["threads"])
        self._region = None if region is None else np.array(region, bool)
        tracked = self._settings["track"] * (self._cameras or 1)
        self._trackers = [Tracker() for _ in range(tracked)]
        self._pipeline: Pipeline | None = None
        self._accepted: tuple[Any, ...] = ()
        self._time: float | None = None
        if background is not None:
            self.prime([background])

    @property
    def settings(self) -> dict[str, Any]:
        """The method and every option, with defaults filled in."""
        return {"method": self._name, **self._settings}

    @property
    def ready(self) -> bool:
        """False while the model is still starting."""
        return self._pipeline is not None and self._pipeline.ready

    @property
    def nbytes(self) -> int:
        """The memory that the model and its working buffers take."""
        return _size_of(self._pipeline) if self._pipeline else 0

    @property
    def spare_core(self) -> AbstractContextManager[Any]:
        """While another thread holds this, as to decode a frame, one fewer of `threads` is used."""
        return self._device.spare_core

    def apply(self, frame: Any, time: float | None = None, learn: bool = True) -> NDArray[np.uint8]:
        """Return a frame's mask: 0 for background, 127 for shadow, 255 for foreground.

        Parameters
        ----------
        frame
            An array of (height, width) or (height, width, channels), in RGB or BGR order, or a
            frame from `stillscene.read`. With `cameras`, a stack of these, as is the mask.
        time
            In seconds. Default: the frame's own, or 1/fps after the last frame learnt.
        learn
            If false, nothing in the subtractor changes.
        """
        if self._trackers:
            masks, _ = self._process(frame, time, learn)
        else:
            pipeline, time, seconds = self._detect(frame, time, learn)
            masks = self._hand_over(pipeline, pipeline.mask, frame)
            if learn:
                self._learn(pipeline, time, seconds)
        mask: NDArray[np.uint8] = masks if self._cameras else masks[0]
        return mask

    def process(self, frame: Any, time: float | None = None, learn: bool = True) -> Result:
        """Like `apply`, but return scores and objects as well as the mask."""
        if self._cameras:
            raise TypeError("With cameras, use process_cameras, which returns a result for each.")
        return self.process_cameras(frame, time, learn)[0]

    def locate(self, frame: Any, time: float | None = None, learn: bool = True) -> Sighting:
        """Like `process`, but faster, as it returns the objects without the mask and scores."""
        if self._cameras:
            raise TypeError("With cameras, use process_cameras, which returns a result for each.")
        pipeline, time, seconds = self._detect(frame, time, learn)
        blobs = find_blobs(*(image.peek()[0, ..., 0] for image in (pipeline.mask, pipeline.score)))
        state = pipeline.ready, pipeline.scene_changes()[0], time
        if learn:
            self._learn(pipeline, time, seconds)
        return Sighting(*state, blobs, self._identify(0, blobs, time, learn))

    def process_cameras(
        self, frames: Any, time: float | None = None, learn: bool = True
    ) -> list[Result]:
        """Like `process`, for a stack of frames from several `cameras`."""
        return self._process(frames, time, learn)[1]

    def _process(self, frames: Any, time: float | None, learn: bool) -> tuple[Any, list[Result]]:
        """Return the cameras' masks as one array, and each camera's result."""
        pipeline, time, seconds = self._detect(frames, time, learn)
        masks = self._hand_over(pipeline, pipeline.mask, frames)
        scores = self._hand_over(pipeline, pipeline.score, frames)
        results = [
            Result(masks[camera], pipeline.ready, changed, time, scores[camera])
            for camera, changed in enumerate(pipeline.scene_changes())
        ]
        if learn:
            self._learn(pipeline, time, seconds)
        for camera, result in enumerate(results if self._trackers else []):
            result.objects = self._identify(camera, result.blobs, time, learn)
        return masks, results

    def _identify(self, camera: int, blobs: Blobs, time: float, learn: bool) -> list[Object]:
        if not self._trackers:
            return describe(blobs)
        tracker = self._trackers[camera]
        return (tracker if learn else copy.deepcopy(tracker)).update(blobs, time)

    def prime(self, frames: Iterable[Any]) -> None:
        """Learn from frames before the first is processed, without moving the clock.

        Give it the first seconds of a file, so that its opening is not missed, or the whole
        file, so that objects that rest in its opening are known as such. At most 64 frames are
        used, evenly spread, and fewer if they are large.
        """
        if self._pipeline is not None:
            raise ValueError("prime must come before any other frame, or background picture.")
        kept: list[Any] = []
        pipeline, step = None, 1
        for index, frame in enumerate(frames):
            if index % step:
                continue
            array = self._device.recognise(frame)
            found = format_of(array, self._cameras)
            pipeline = pipeline or self._build(found)
            _require_format(found, pipeline.format)
            array = array.copy() if isinstance(array, np.ndarray) else on_host(frame)
            kept.append(with_all_axes(array, self._cameras))
            size = math.prod(array.shape) * array.dtype.itemsize
            if len(kept) > min(_MOST_PRIMING_FRAMES, max(8, _MOST_PRIMING_BYTES // size)):
                kept, step = kept[::2], 2 * step
        if pipeline is not None:
            pipeline.prime(kept, 1 / self._settings["fps"])
            pipeline.grid.release()
            self._pipeline = pipeline

    def background(self) -> NDArray[Any]:
        """Return the background as a NumPy array, in the frames' type and channel order."""
        if self._pipeline is None:
            raise ValueError("There is no background yet: no frame has been learnt.")
        pictures = self._pipeline.background()
        return pictures if self._cameras else pictures[0]

    def memory_needed(self, shape: tuple[int, ...], dtype: Any = np.uint8) -> int:
        """Return `nbytes` for frames of this shape and type, without taking that memory."""
        frames = FrameFormat(tuple(shape), np.dtype(dtype).name)
        frames.check()
        return _size_of(self._plan(frames))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model and its settings to a file for `stillscene.load`, atomically."""
        storage.write(Path(path), *self._snapshot())

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (*self._snapshot(), self._model)

    def __repr__(self) -> str:
        return f"Subtractor({self._name!r})"

    def _detect(self, frame: Any, time: float | None, learn: bool) -> tuple[Pipeline, float, float]:
        """Check a frame, and queue its detection. Return the pipeline, and what `_clock` says."""
        if frame is None:
            raise TypeError("The frame is None: the camera or file gave no picture.")
        time, seconds = self._clock(getattr(frame, "time", None) if time is None else time)
        array, pipeline = self._device.recognise(frame), self._pipeline
        if pipeline is None:
            pipeline = self._build(format_of(array, self._cameras))
        elif (array.shape, array.dtype) != self._accepted:
            _require_format(format_of(array, self._cameras), pipeline.format)
            self._accepted = (array.shape, array.dtype)
        pixels = pipeline.grid.frame(with_all_axes(array, self._cameras))
        if self._pipeline is None:
            pipeline.begin(pixels)
        pipeline.detect(pixels, learn)
        return pipeline, time, seconds

    def _learn(self, pipeline: Pipeline, time: float, seconds: float) -> None:
        """Queue learning, which runs with the next frame: threads then wake once a frame."""
        pipeline.learn(seconds)
        self._pipeline, self._time = pipeline, time

    def _clock(self, time: float | None) -> tuple[float, float]:
        """Return a frame's time and the seconds since the last; a clock may be set back."""
        interval = 1 / self._settings["fps"]
        if time is None:
            return (0.0 if self._time is None else self._time + interval), interval
        if not math.isfinite(time):
            raise ValueError(f"time must be a finite number of seconds, not {time}")
        moved_on = self._time is not None and time > self._time
        return float(time), float(time - self._time) if moved_on else interval  # type: ignore[operator]

    def _plan(self, frames: FrameFormat) -> Pipeline:
        grid = Grid(frames.shape[0], frames.shape[1], self._cameras or 1, self._device)
        if issubclass(self._model, Model) and not self._settings["refine"]:
            return PlainPipeline(self._model, grid, self._settings, frames)
        return RefinedPipeline(self._model, grid, self._settings, frames)

    def _build(self, frames: FrameFormat) -> Pipeline:
        pipeline = self._plan(frames)
        needed, available = _size_of(pipeline), self._device.capacity()
        if needed > available:
            raise ValueError(
                f"{self._name} needs {needed / 2**30:.1f} GiB for frames of {frames}, and the "
                f"{self._settings['device']} has {available / 2**30:.1f} GiB."
            )
        if self._region is not None:
            if self._region.shape != frames.shape[:2]:
                raise ValueError(
                    f"The region has shape {self._region.shape}, frames {frames.shape}."
                )
            pipeline.restrict(self._region)
        return pipeline

    def _hand_over(self, pipeline: Pipeline, image: Buffer, frame: Any) -> Any:
        """Return a copy of (cameras, height, width), in the memory and library of the frame."""
        if isinstance(frame, np.ndarray) or not is_on_gpu(frame):
            return image.peek()[..., 0].copy()
        # Zeros, because the copy skips what lies outside the region.
        array, memory = self._device.zeros_beside(frame, image.shape[:3], np.uint8)
        pipeline.grid.run(copy_fields, image, Frame(with_all_axes(memory, image.shape[0])))
        pipeline.grid.flush()
        return array

    def _snapshot(self) -> tuple[dict[str, Any], storage.Arrays]:
        header = {"version": __version__, "settings": self.settings, "time": self._time}
        arrays = {} if self._region is None else {"region": self._region}
        for camera, tracker in enumerate(self._trackers):
            arrays |= {f"tracker{camera}.{name}": array for name, array in tracker.state().items()}
        if self._pipeline is not None:
            space = "YCoCg" if self._pipeline.opponent else "as given"
            header |= {"frames": self._pipeline.format._asdict(), "colour_space": space}
            arrays |= storage.collect(self._pipeline)
        return header, arrays


def load(
    path: str | os.PathLike[str],
    *,
    device: str | None = None,
    threads: int | None = None,
    method: type[Method] | None = None,
) -> Subtractor:
    """Return the subtractor that `Subtractor.save` wrote; it goes on to give the same masks.

    Parameters
    ----------
    device, threads
        Where to go on. Default: the CPU, with the default number of threads.
    method
        For a model of your own, its class: a file never makes stillscene import anything.
    """
    header, arrays = storage.read(Path(path))
    try:
        header["settings"] |= {"device": device or "cpu", "threads": threads}
        name = header["settings"]["method"]
        if method is not None or name in methods():
            return _rebuild(header, arrays, method or model_class(name))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} cannot be loaded: {error}") from error
    raise ValueError(f"{path} was saved with the method {name!r}: pass its class as method=.")


def _rebuild(header: dict[str, Any], arrays: storage.Arrays, model: type[Method]) -> Subtractor:
    options = dict(header["settings"])
    name = options.pop("method")
    subtractor = Subtractor(model, region=arrays.get("region"), **options)
    subtractor._name, subtractor._time = name, header["time"]
    for camera, tracker in enumerate(subtractor._trackers):
        prefix = f"tracker{camera}."
        tracker.restore(
            {k.removeprefix(prefix): a for k, a in arrays.items() if k.startswith(prefix)}
        )
    if "frames" in header:
        frames = FrameFormat(tuple(header["frames"]["shape"]), header["frames"]["dtype"])
        frames.check()
        subtractor._pipeline = subtractor._build(frames)
        storage.restore(subtractor._pipeline, arrays)
    return subtractor


def _require_format(found: FrameFormat, expected: FrameFormat) -> None:
    if found != expected:
        raise ValueError(f"This frame has {found}, but the model was learnt with {expected}.")


def _size_of(pipeline: Pipeline) -> int:
    return pipeline.grid.nbytes + storage.host_bytes(pipeline)
