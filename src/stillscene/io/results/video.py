"""H.264 that browsers play: the overlay video, and clips of input that cannot be copied."""

import contextlib
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stillscene.io.frames import Frame
from stillscene.io.results.base import Destination, Findings, Writer
from stillscene.io.results.drawing import Display, annotate
from stillscene.io.results.events import Clip
from stillscene.io.video.threads import codec_threads

_TICKS_PER_SECOND = 90_000
_KEYFRAME_INTERVAL = 100
_BT709 = 1


class VideoFile:
    """An MP4 file that is written picture by picture, and plays even if writing is cut short.

    4:2:0 colour needs even sides, so an odd side gains a copy of its last row or column.
    """

    def __init__(
        self, path: Path, width: int, height: int, fps: float, threads: int | None = None
    ) -> None:
        import av

        # The file is a series of self-contained fragments until it is closed.
        fragmented = {"movflags": "hybrid_fragmented+frag_keyframe"}
        self._container = av.open(f"file:{path}", "w", "mp4", container_options=fragmented)
        rate = Fraction(fps).limit_denominator(100_000) or Fraction(1, 100_000)
        quick = {"preset": "ultrafast", "crf": "23", "g": str(_KEYFRAME_INTERVAL)}
        stream = self._stream = self._container.add_stream("libx264", rate, quick)
        encoder = stream.codec_context
        encoder.width, encoder.height = width + width % 2, height + height % 2
        encoder.pix_fmt = "yuv420p"
        encoder.thread_count = self._threads = codec_threads(threads)
        # Slow cameras get coarse ticks, because MP4 holds a frame's duration in 31 bits.
        self._tick = Fraction(1, _TICKS_PER_SECOND if fps >= 1 else 100)
        stream.time_base = encoder.time_base = self._tick
        encoder.colorspace = _BT709
        self._padding = ((0, height % 2), (0, width % 2), (0, 0))
        self._first_time: float | None = None
        self._last_tick = -1

    def write(self, picture: NDArray[np.uint8], time: float) -> None:
        """Add an RGB picture. The video starts at the first picture's time."""
        import av

        if any(after for _, after in self._padding):
            picture = np.pad(picture, self._padding, mode="edge")
        frame = av.VideoFrame.from_numpy_buffer(picture, format="rgb24")
        frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709", threads=self._threads)
        if self._first_time is None:
            self._first_time = time
        self._last_tick = max(round((time - self._first_time) / self._tick), self._last_tick + 1)
        frame.pts, frame.time_base = self._last_tick, self._tick
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        """Write the last pictures and the index."""
        with contextlib.closing(self._container):
            self._container.mux(self._stream.encode())


class Overlay(Writer):
    """overlay.mp4: the frames, with foreground tinted and objects boxed and numbered."""

    needs_mask = True

    def __init__(self, destination: Destination) -> None:
        scaling = self._scaling = destination.scaling
        self._display, self._pixels_of = Display(), destination.pixels_of
        self._video = VideoFile(
            destination.folder.growing("overlay.mp4"),
            scaling.source_width,
            scaling.source_height,
            destination.fps,
            destination.threads,
        )

    def write(self, findings: Findings) -> None:
        picture = self._display(self._pixels_of(findings.index))
        annotate(picture, findings.objects, findings.mask)
        self._video.write(self._scaling.enlarge(picture), findings.time)

    def close(self) -> None:
        self._video.close()


def encode_clips(
    frames: Iterable[Frame], folder: Path, wanted: Sequence[Clip], fps: float, threads: int | None
) -> dict[str, Clip]:
    """Encode the spans in `wanted`, whose names lack a suffix; return the clips by those names."""
    waiting = deque(sorted(wanted, key=lambda clip: clip.start))
    growing: dict[Clip, VideoFile] = {}
    made: dict[str, Clip] = {}
    display = Display()
    try:
        for frame in frames:
            while waiting and waiting[0].start <= frame.time:
                clip = waiting.popleft()
                made[clip.name] = Clip(f"{clip.name}.mp4", frame.time, frame.time)
                path, (height, width) = folder / made[clip.name].name, frame.shape[:2]
                path.parent.mkdir(exist_ok=True)
                growing[clip] = VideoFile(path, width, height, fps, threads)
            for clip in [clip for clip in growing if clip.end < frame.time]:
                growing.pop(clip).close()
            for clip, video in growing.items():
                video.write(display(frame.pixels), frame.time)
                made[clip.name] = replace(made[clip.name], end=frame.time + 1 / fps)
    finally:
        with contextlib.ExitStack() as closing:
            for video in growing.values():
                closing.callback(video.close)
    return made
