"""A video file as a source of frames and gaps."""

import functools
import math
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from stillscene.io.frames import CUT_SHORT, Gap, InputError, Slot, check_size, choose_rate
from stillscene.io.video.damage import mark_incomplete, place_damage
from stillscene.io.video.decoding import MISSING, Decoder, Shown
from stillscene.io.video.ending import frames_cut_off, has_file_appended
from stillscene.io.video.opening import open_video
from stillscene.io.video.packets import Coded, Demuxer, has_timestamps, on_one_clock
from stillscene.io.video.pixels import Converter
from stillscene.io.video.skipping import skip
from stillscene.io.video.timing import sample_timeline

# Where a packet may give no frame, frames can be counted only by decoding them.
_CODECS_WITH_HIDDEN_PACKETS = ("vp8", "mpeg4", "theora")


class Video:
    """A video file. Opening it decodes up to the first intact frame, to learn size and depth."""

    def __init__(self, path: Path, fps: float | None, scale: float, threads: int | None) -> None:
        self._path, self._scale, self._threads = path.absolute(), scale, threads
        with open_video(path) as (container, stream):
            self._timed = has_timestamps(container)
            # This paces a bare stream. Timestamps need a rate only until they show their own.
            stated = stream.guessed_rate if self._timed else stream.codec_context.framerate
            self.fps, self.timing = choose_rate(None if self._timed else fps, stated)
            self._origin, self._first = self._find_first(path, Demuxer(container, stream))
            codec = stream.codec_context
            unordered = codec.has_b_frames and (container.format.name == "avi" or not self._timed)
            self._can_skip = not (
                unordered
                or self._first.interlaced_frame
                or codec.name in _CODECS_WITH_HIDDEN_PACKETS
            )
        check_size(path, self._first.width, self._first.height)
        form = Converter(self._first, scale)
        self.width, self.height = form.width, form.height
        self.channels, self.dtype = form.channels, form.dtype

        self._timeline, self.duration = None, None
        if self._timed:
            with open_video(path) as opened:
                demuxer, interlaced = Demuxer(*opened), self._first.interlaced_frame
                self._timeline = sample_timeline(path, demuxer, self._packets(demuxer), interlaced)
            self.fps, self.timing = self._timeline.fps or self.fps, "timestamps"
            self.duration = round(float(self._timeline.times[-1]) + 1 / self.fps, 9)

    def frames_before(self, time: float) -> int | None:
        if self._timeline is None:
            return None
        times, numbers, _ = self._timeline
        return math.ceil(float(np.interp(time, times, numbers, right=round(numbers[-1]) + 1)))

    def slots(self, start: float, marks: Sequence[float] = ()) -> Iterator[Slot | Gap]:
        converter = Converter(self._first, self._scale)
        number = 0
        with open_video(self._path) as opened:
            for shown in self._decode(Demuxer(*opened), self._threads, start, marks):
                time = round(shown.time - self._origin, 9)
                fault = shown.fault if shown.frame is None else converter.misfit(shown.frame)
                if fault:
                    end = round(time + shown.frames * shown.period, 9)
                    yield Gap(number, number + shown.frames - 1, time, end, fault)
                elif shown.frame is not None:
                    yield Slot(number, time, functools.partial(converter.convert, shown.frame))
                number += shown.frames

    def times(self) -> NDArray[np.float64]:
        with self.packets() as (_, packets):
            shown = (coded.time for coded in packets if not coded.packet.is_discard)
            return np.sort(np.fromiter(shown, float))

    @contextmanager
    def packets(self) -> Iterator[tuple[av.VideoStream, Iterator[Coded]]]:
        """Give the stream and its packets, at the times that `slots` gives their frames."""
        with open_video(self._path) as (container, stream):
            packets = self._packets(Demuxer(container, stream))
            yield stream, (replace(coded, time=coded.time - self._origin) for coded in packets)

    def _find_first(self, path: Path, demuxer: Demuxer) -> tuple[float, av.VideoFrame]:
        """Return the time of the first frame, and the first that is intact."""
        first = None
        with closing(self._decode(demuxer, threads=1)) as frames:
            for shown in frames:
                first = first or shown
                if shown.frame is not None:
                    return first.time, shown.frame
        cause = "the video stream is empty" if first is None else first.fault
        raise InputError(f"{path}: no frame can be read: {cause}")

    def _packets(self, demuxer: Demuxer) -> Iterator[Coded]:
        packets, stream = demuxer.until_error(), demuxer.stream
        if demuxer.container.format.name == "mpegts":
            packets = place_damage(packets, self._path)
        else:
            packets = mark_incomplete(packets, stream.codec_context.name)
        return on_one_clock(packets, stream, self.fps, self._timed)

    def _decode(
        self, demuxer: Demuxer, threads: int | None, start: float = 0.0, marks: Sequence[float] = ()
    ) -> Generator[Shown, None, None]:
        decoder, packets = Decoder(demuxer.stream, threads), self._packets(demuxer)
        if (start > 0 or marks) and self._can_skip:
            packets = skip(packets, self._origin + start, [self._origin + mark for mark in marks])
        last, end = None, 0.0
        for last in packets:
            if not last.packet.is_discard:
                end = max(end, last.time + last.period)
            yield from decoder.feed(last)

        name, period = demuxer.container.format.name, last.period if last else 1 / self.fps
        missing = frames_cut_off(self._path, demuxer, last, end) if last else 0
        if demuxer.error:
            missing = max(missing, 1)
        rest = decoder.finish(cut_short=missing > 0)
        yield from rest
        if name.startswith(("mov", "avi")):
            # These count frames, some of which may have come to light as holes just now.
            missing -= sum(shown.frames for shown in rest if shown.fault == MISSING)
        if missing > 0:
            reason = f"the rest cannot be read ({demuxer.error})" if demuxer.error else CUT_SHORT
            yield Shown(end, period, None, reason, missing)
        elif has_file_appended(self._path, demuxer.stream):
            yield Shown(end, period, None, "another file is joined on, and cannot all be read")
