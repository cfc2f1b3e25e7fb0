"""`Subtractor`: frames in, masks out."""

import itertools
import math
import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stillscene import __version__
from stillscene.compute import Buffer, Grid, open_device
from stillscene.compute.base import is_on_gpu
from stillscene.compute.buffers import FrameOperand
from stillscene.compute.device import on_host
from stillscene.models import DEFAULT_METHOD, methods, model_class
from stillscene.models.base import Method, copy_fields
from stillscene.objects.blobs import Blobs, find_blobs
from stillscene.objects.tracking import Tracked, Tracker
from stillscene.scene.interface import Detection
from stillscene.subtractor import priming, state, storage
from stillscene.subtractor.formats import FrameFormat, format_of, with_all_axes
from stillscene.subtractor.options import resolve
from stillscene.subtractor.pipeline import Pipeline
from stillscene.subtractor.ranging import RangeCheck, follow_ranges
from stillscene.subtractor.result import Result, Sighting

T = TypeVar("T")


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
        self._interval: float = 1 / self._settings["fps"]
        self._device = open_device(self._settings["device"], self._settings["threads"])
        self._region = None if region is None else np.array(region, bool)
        self._trackers = [Tracker() for _ in range(self._cameras or 1) if self._settings["track"]]
        self._pipeline: Pipeline | None = None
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
        return self._pipeline is not None and self._pipeline.detector.ready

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

        def read(pipeline: Pipeline, found: Detection, time: float) -> Any:
            return _copy(pipeline.grid, found.mask, frame)

        if self._trackers:
            masks, _ = self._process(frame, time, learn)
        else:
            masks = self._step(frame, time, learn, read)
        mask: NDArray[np.uint8] = masks if self._cameras else masks[0]
        return mask

    def process(self, frame: Any, time: float | None = None, learn: bool = True) -> Result:
        """Like `apply`, but return scores and objects as well as the mask."""
        self._require_one_camera()
        return self.process_cameras(frame, time, learn)[0]

    def locate(self, frame: Any, time: float | None = None, learn: bool = True) -> Sighting:
        """Like `process`, but faster, as it returns the objects without the mask and scores."""

        def read(pipeline: Pipeline, found: Detection, time: float) -> Sighting:
            blobs = find_blobs(found.mask.peek()[0, ..., 0], found.score.peek()[0, ..., 0])
            tracked = self._track(pipeline, 0, blobs, time, learn) if self._trackers else None
            ready, changed = pipeline.detector.ready, found.scene_changes[0]
            return Sighting(ready, changed, time, blobs, tracked)

        self._require_one_camera()
        return self._step(frame, time, learn, read)

    def process_cameras(
        self, frames: Any, time: float | None = None, learn: bool = True
    ) -> list[Result]:
        """Like `process`, for a stack of frames from several `cameras`."""
        return self._process(frames, time, learn)[1]

    def _process(self, frames: Any, time: float | None, learn: bool) -> tuple[Any, list[Result]]:
        """Return the cameras' masks as one array, and each camera's result."""

        def read(pipeline: Pipeline, found: Detection, time: float) -> tuple[Any, list[Result]]:
            masks, scores = (_copy(pipeline.grid, image, frames) for image in found[:2])
            results = [
                Result(masks[camera], pipeline.detector.ready, changed, time, scores[camera])
                for camera, changed in enumerate(found.scene_changes)
            ]
            for camera, result in enumerate(results if self._trackers else []):
                result.tracked = self._track(pipeline, camera, result.blobs, time, learn)
            return masks, results

        return self._step(frames, time, learn, read)

    def _track(
        self, pipeline: Pipeline, camera: int, blobs: Blobs, time: float, learn: bool
    ) -> Tracked:
        tracker = self._trackers[camera] if learn else self._trackers[camera].copy()
        return tracker.update(blobs, pipeline.intake.levels(camera), *self._clock(time))

    def conclude_tracks(self) -> list[dict[int, int]]:
        """At the end of the footage, confirm the objects that were about to prove themselves.

        Returns each camera's identities, by the `serial` of the rows in `Result.tracked`.
        """
        return [tracker.conclude() for tracker in self._trackers]

    def prime(self, frames: Iterable[Any]) -> None:
        """Learn from frames before the first is processed, without moving the clock.

        Give it the first seconds of a file, so that its opening is not missed, or the whole
        file, so that objects that rest in its opening are known as such. At most 64 frames are
        used, evenly spread, and fewer if they are large.
        """
        if self._pipeline is not None:
            raise ValueError("prime must come before any other frame, or background picture.")
        rest = iter(frames)
        if not (first := list(itertools.islice(rest, 1))):
            return
        pipeline = self._build(format_of(self._device.recognise(first[0]), self._cameras))

        def checked(frame: Any) -> NDArray[Any]:
            pipeline.require_format(self._device.recognise(frame))
            return self._on_host(frame)

        kept = priming.thin_out(map(checked, itertools.chain(first, rest)))
        priming.prime(pipeline, kept, pipeline.intake.choose_ranges(kept), self._interval)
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
        return _size_of(self._plan(frames, None))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model and its settings to a file for `stillscene.load`, atomically."""
        storage.write(Path(path), *self._snapshot())

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (*self._snapshot(), self._model)

    def __repr__(self) -> str:
        return f"Subtractor({self._name!r})"

    def _step(
        self,
        frame: Any,
        time: float | None,
        learn: bool,
        read: Callable[[Pipeline, Detection, float], T],
    ) -> T:
        """Detect a frame, have the caller `read` what was found at its time, and learn the frame.

        Learning is only queued, and runs with the next frame: threads then wake once a frame.
        """
        if frame is None:
            raise TypeError("The frame is None: the camera or file gave no picture.")
        time, seconds = self._clock(getattr(frame, "time", None) if time is None else time)
        array, pipeline = self._device.recognise(frame), self._pipeline
        check = RangeCheck()
        if pipeline is None:
            pipeline, first = self._build(format_of(array, self._cameras)), self._on_host(frame)
            pipeline.start(first, pipeline.intake.choose_ranges([first]))
        else:
            pipeline.require_format(array)
            if learn and pipeline.intake.count_to_check():
                check = follow_ranges(pipeline, self._on_host(frame), self._interval)
        if check.shows_nothing:
            found = pipeline.detect_nothing()
        else:
            found = pipeline.detect(pipeline.grid.frame(with_all_axes(array, self._cameras)), learn)
        for camera in check.new_scenes:
            found.scene_changes[camera] = True
        outcome = read(pipeline, found, time)
        if learn:
            self._pipeline, self._time = pipeline, time
            if not check.shows_nothing:
                pipeline.detector.learn(found.mask, seconds)
        return outcome

    def _on_host(self, frame: Any) -> NDArray[Any]:
        array: NDArray[Any] = with_all_axes(on_host(frame), self._cameras)
        return array

    def _require_one_camera(self) -> None:
        if self._cameras:
            raise TypeError("With cameras, use process_cameras, which returns a result for each.")

    def _clock(self, time: float | None) -> tuple[float, float]:
        """Return a frame's time and the seconds since the last; a clock may be set back."""
        last, interval = self._time, self._interval
        if time is None:
            return (0.0 if last is None else last + interval), interval
        if not math.isfinite(time):
            raise ValueError(f"time must be a finite number of seconds, not {time}")
        return float(time), float(time - last) if last is not None and time > last else interval

    def _plan(self, frames: FrameFormat, region: NDArray[np.bool_] | None) -> Pipeline:
        grid = Grid(frames.shape[0], frames.shape[1], self._cameras or 1, self._device)
        return Pipeline(self._model, grid, self._settings, frames, region)

    def _build(self, frames: FrameFormat) -> Pipeline:
        if self._region is not None and self._region.shape != frames.shape[:2]:
            raise ValueError(f"The region has shape {self._region.shape}, frames {frames.shape}.")
        pipeline = self._plan(frames, None)  # A region would take memory before the size is known.
        frame_bytes = (
            pipeline.grid.cameras * math.prod(frames.shape) * np.dtype(frames.dtype).itemsize
        )
        needed = _size_of(pipeline) + self._device.staged_frames * frame_bytes
        available = self._device.capacity()
        if needed > available:
            raise ValueError(
                f"{self._name} needs {needed / 2**30:.1f} GiB for frames of {frames}, and the "
                f"{self._settings['device']} has {available / 2**30:.1f} GiB."
            )
        return pipeline if self._region is None else self._plan(frames, self._region)

    def _snapshot(self) -> tuple[dict[str, Any], state.Arrays]:
        header: dict[str, Any] = {"format": state.FORMAT_VERSION, "version": __version__}
        header |= {"settings": self.settings, "time": self._time}
        arrays = {} if self._region is None else {"region": self._region}
        for camera, tracker in enumerate(self._trackers):
            arrays |= {f"tracker{camera}.{name}": array for name, array in tracker.state().items()}
        if self._pipeline is not None:
            space = "YCoCg" if self._pipeline.detector.luma_and_chroma else "as given"
            header |= {"frames": self._pipeline.format._asdict(), "colour_space": space}
            arrays |= state.collect(self._pipeline)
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


def _rebuild(header: dict[str, Any], arrays: state.Arrays, model: type[Method]) -> Subtractor:
    """Undo `_snapshot`. Stored pickles name this function, so it keeps its name and place."""
    options = dict(header["settings"])
    name = options.pop("method")
    subtractor = Subtractor(model, region=arrays.get("region"), **options)
    subtractor._name = name
    subtractor._time = None if header["time"] is None else float(header["time"])
    arrays = state.migrate(arrays, header.get("format", 1))  # Pickles of format 1 do not say it.
    for camera, tracker in enumerate(subtractor._trackers):
        prefix = f"tracker{camera}."
        tracker.restore(
            {k.removeprefix(prefix): a for k, a in arrays.items() if k.startswith(prefix)}
        )
    if "frames" in header:
        frames = FrameFormat(tuple(header["frames"]["shape"]), header["frames"]["dtype"])
        frames.check()
        subtractor._pipeline = subtractor._build(frames)
        state.restore(subtractor._pipeline, arrays)
    return subtractor


def _copy(grid: Grid, image: Buffer, frame: Any) -> Any:
    """Return a copy of (cameras, height, width), in the memory and library of the frame."""
    if isinstance(frame, np.ndarray) or not is_on_gpu(frame):
        return image.peek()[..., 0].copy()
    # Zeros, because the copy skips what lies outside the region.
    array, memory = grid.device.zeros_beside(frame, image.shape[:3], np.uint8)
    grid.run(copy_fields, image, FrameOperand(with_all_axes(memory, image.shape[0])))
    grid.flush()
    return array


def _size_of(pipeline: Pipeline) -> int:
    return pipeline.grid.nbytes + state.host_bytes(pipeline)
