"""Clips of a live stream, copied without re-encoding from the keyframe before a given time."""

import contextlib
from collections import deque
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av

from stillscene.io.remuxing import Remuxer
from stillscene.io.video.packets import Coded

_MOST_BYTES = 256 << 20
_TICK = Fraction(1, 90_000)
_CODECS_FOR_MP4 = ("h264", "hevc", "av1", "libdav1d", "vp9", "mpeg4")


class History:
    """The packets of at least the last `seconds`, from a keyframe on, as far as memory allows."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._groups: deque[list[Coded]] = deque()
        self._bytes = 0

    def add(self, coded: Coded) -> Coded:
        """Keep and return a copy of the next packet, and forget those that are no longer needed."""
        copy = replace(coded, packet=av.Packet(bytes(coded.packet)))
        copy.packet.is_keyframe = coded.packet.is_keyframe
        if copy.packet.is_keyframe:
            self._groups.append([])
        if self._groups:
            self._groups[-1].append(copy)
            self._bytes += copy.packet.size
        while self._bytes > _MOST_BYTES or (
            len(self._groups) > 1 and self._groups[1][0].time <= copy.time - self._seconds
        ):
            self._drop_oldest()
        return copy

    def forget(self) -> None:
        """Drop all that came before the latest keyframe."""
        while len(self._groups) > 1:
            self._drop_oldest()

    def since(self, time: float) -> list[Coded]:
        """Return the packets from the last keyframe at or before `time`, or from the oldest."""
        begun = sum(group[0].time <= time for group in self._groups)
        return [coded for group in list(self._groups)[max(0, begun - 1) :] for coded in group]

    def _drop_oldest(self) -> None:
        self._bytes -= sum(old.packet.size for old in self._groups.popleft())


def start_clip(stem: Path, source: av.VideoStream) -> Remuxer:
    """Begin a new file that plays even if writing is cut short, or raise `OSError`."""
    codec = source.codec_context.name
    kind = "mp4" if codec in _CODECS_FOR_MP4 else "mov"
    path = _claim(stem, f".{kind}")
    try:
        return Remuxer(path, kind, source, tick=_TICK, fragmented=True)
    except (av.FFmpegError, ValueError) as error:
        path.unlink()
        raise OSError(f"{codec} cannot be saved as {kind}") from error


def _claim(stem: Path, suffix: str) -> Path:
    """Create an empty file under a name that no earlier one has."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    path, number = stem.with_name(stem.name + suffix), 1
    while True:
        with contextlib.suppress(FileExistsError):
            path.touch(exist_ok=False)
            return path
        number += 1
        path = stem.with_name(f"{stem.name}-{number}{suffix}")
