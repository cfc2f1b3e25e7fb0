"""`read`, and the recording it returns: which frames to give, and the record of what was lost."""

import math
import os
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stillscene.io.frames import Frame, Gap, InputError, Slot, Source, scaled_size
from stillscene.io.paths import STACK_SUFFIXES, check_input
from stillscene.io.sequences import Folder, PictureSequence
from stillscene.parameters import Parameters, parameter

_TIME_TOLERANCE = 1e-6
_MOST_REASONS = 3


@dataclass(frozen=True, kw_only=True)
class Selection(Parameters):
    """Which frames to read."""

    start: float | None = parameter(None, "Begin at this time.", unit="seconds", low=0, high=1e9)
    end: float | None = parameter(None, "Stop before this time.", unit="seconds", low=0)
    every: int = parameter(1, "Take one frame in this many.", low=1)
    scale: float = parameter(
        1.0, "Shrink frames by this factor; 0.5 halves each side.", low=0.01, high=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.end is not None and self.end <= (self.start or 0):
            raise ValueError(f"end ({self.end:g}) must be later than start ({self.start or 0:g})")


@dataclass(frozen=True, kw_only=True)
class _Decoding(Parameters):
    fps: float | None = parameter(None, "The rate of input without timestamps.", low=1e-9, high=1e9)
    threads: int | None = parameter(None, "Threads for decoding.", low=1)


class Recording:
    """The intact frames of one input, read as they are asked for. Each loop starts afresh.

    Attributes
    ----------
    path : Path
    width, height : int
        The source's size as displayed, before any scaling.
    shape, dtype
        Those of each frame's pixels, after scaling.
    fps : float
        The typical rate of the source's frames, whatever its pauses or `every`.
    timing : {"timestamps", "given", "header", "assumed"}
        Where times come from: the frames, the `fps` argument, a rate in the file, or a default.
    duration : float or None
        An estimate of the whole source's seconds.
    frame_count : int or None
        An estimate of how many frames a loop gives.
    gaps : list of Gap
        What the latest loop could not read, so far.
    source : Source
        The reader of this kind of input.
    """

    def __init__(self, path: Path, source: Source, selection: Selection) -> None:
        self.path, self.selection, self.source = path, selection, source
        self.width, self.height, self.fps = source.width, source.height, source.fps
        width, height = scaled_size(source.width, source.height, selection.scale)
        self.shape = (height, width) if source.channels == 1 else (height, width, 3)
        self.dtype, self.timing, self.duration = source.dtype, source.timing, source.duration
        self.gaps: list[Gap] = []
        self._start = (selection.start or 0) - _TIME_TOLERANCE
        self._end = (selection.end or math.inf) - _TIME_TOLERANCE

        first, stop = source.frames_before(self._start), source.frames_before(self._end)
        self.frame_count = None if stop is None else len(range(first or 0, stop, selection.every))

    def __repr__(self) -> str:
        return f"<Recording {str(self.path)!r}: {self.width}x{self.height}, {self.fps:g} fps>"

    def __iter__(self) -> Iterator[Frame]:
        self.gaps = []
        return self._frames(self.gaps)

    def spread(self, count: int) -> Iterator[Frame]:
        """Give about `count` intact frames, evenly spread between `start` and `end`.

        A pause does not use up their number. This decodes as little as it can, prefers keyframes,
        and leaves `gaps` alone.
        """
        if count < 1:
            raise ValueError(f"count must be at least 1, not {count!r}")
        times = self.source.times()
        times = times[(times >= self._start) & (times < self._end)]
        if not len(times):
            return
        served, marks = 0, _even_marks(times, 1 / self.fps, count)
        for slot in self._in_range(marks):
            if isinstance(slot, Slot) and (part := bisect(marks, slot.time)) > served:
                frame = self._load(slot)
                if isinstance(frame, Frame):
                    served = part
                    yield frame

    def _frames(self, gaps: list[Gap]) -> Iterator[Frame]:
        first = None
        for slot in self._in_range():
            if isinstance(slot, Slot):
                first = slot.number if first is None else first
                if (slot.number - first) % self.selection.every:
                    continue
            found = self._load(slot) if isinstance(slot, Slot) else slot
            if isinstance(found, Frame):
                yield found
            elif gaps and gaps[-1].last + 1 == found.first:
                gaps[-1] = _join(gaps[-1], found)
            else:
                gaps.append(found)
        if first is None and not gaps:
            until = "on" if self.selection.end is None else f"to {self.selection.end:g} s"
            raise InputError(
                f"{self.path}: there is no frame from {self.selection.start or 0:g} s {until}; "
                f"the recording lasts {self.source.times()[-1] + 1 / self.fps:.2f} s"
            )

    def _in_range(self, marks: Sequence[float] = ()) -> Iterator[Slot | Gap]:
        for slot in self.source.slots(self._start, marks):
            if isinstance(slot, Slot):
                if slot.time >= self._end:
                    return
                if slot.time >= self._start:
                    yield slot
            elif slot.start >= self._end:
                return
            elif gap := _clip(slot, self._start, self._end):
                yield gap

    def _load(self, slot: Slot) -> Frame | Gap:
        try:
            return Frame(slot.number, slot.time, slot.load())
        except InputError as error:
            end = round(slot.time + 1 / self.fps, 9)
            return Gap(slot.number, slot.number, slot.time, end, str(error))


def read(
    path: str | os.PathLike[str],
    *,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    every: int = 1,
    scale: float = 1,
    threads: int | None = None,
) -> Recording:
    """Open a video, a folder of images, a TIFF stack or a ``.npy`` stack.

    Parameters
    ----------
    path
        The file or folder. It is never changed.
    fps
        The frame rate of an input that has no timestamps. Timestamps take precedence.
    start, end
        Read only frames with ``start <= time < end``, in seconds.
    every
        Take one frame in this many.
    scale
        Shrink frames by this factor; 0.5 halves each side.
    threads
        Threads for decoding video; by default, as many as there are usable cores.

    Returns
    -------
    Recording
        Loop over it for each intact `Frame`. Damaged ones are listed in its `gaps` instead.

    Raises
    ------
    InputError
        If no frame can be read, or the frames are past the limits on size.
    """
    selection = Selection(start=start, end=end, every=every, scale=scale)
    decoding = _Decoding(fps=fps, threads=threads)
    path = check_input(path)
    source: Source
    if path.is_dir():
        source = PictureSequence(path, Folder(path), decoding.fps, selection.scale)
    elif path.suffix.lower() in STACK_SUFFIXES:
        from stillscene.io.stacks import open_stack

        stack = open_stack(path, rate_is_given=fps is not None)
        source = PictureSequence(path, stack, decoding.fps, selection.scale)
    else:
        from stillscene.io.video.source import Video

        source = Video(path, decoding.fps, selection.scale, decoding.threads)
    return Recording(path, source, selection)


def _even_marks(times: NDArray[np.float64], period: float, count: int) -> list[float]:
    """Return when each of `count` equally long parts begins; no frame counts for more than one."""
    lengths = np.diff(times, append=times[-1] + period)
    if count < len(times):
        # Each frame that is longer than a part takes one, and the others share the rest.
        longest = np.sort(lengths)[::-1]
        shares = (lengths.sum() - longest.cumsum() + longest)[:count] / np.arange(count, 0, -1)
        part = shares.min()
        parts = (np.minimum(lengths, part).cumsum() + _TIME_TOLERANCE) // part
        times = times[np.diff(parts[:-1], prepend=[-1, 0]) > 0]
    return [time - _TIME_TOLERANCE for time in times.tolist()]


def _join(earlier: Gap, later: Gap) -> Gap:
    reasons = list(dict.fromkeys([*earlier.reason.split("; "), later.reason]))
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = ["and more"]
    return replace(earlier, last=later.last, end=later.end, reason="; ".join(reasons))


def _clip(gap: Gap, start: float, end: float) -> Gap | None:
    """Return the part of a gap whose frames begin between two times, if there is one."""
    count = gap.last - gap.first + 1
    period = max(gap.end - gap.start, _TIME_TOLERANCE) / count
    first = max(0, math.ceil((start - gap.start) / period))
    stop = math.ceil(min(count, (end - gap.start) / period))
    if first >= stop:
        return None
    times = (round(gap.start + place * period, 9) for place in (first, stop))
    return Gap(gap.first + first, gap.first + stop - 1, next(times), next(times), gap.reason)
