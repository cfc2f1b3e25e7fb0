"""Clips of a live stream, copied without re-encoding from the keyframe before a given time."""

import contextlib
from collections import deque
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av

from stillscene.io.remuxing import Remuxer
from stillscene.io.video.packets import Coded

_MOST_BYTES = 256 << 20
_TICK = Fraction(1, 90_000)
_CODECS_FOR_MP4 = ("h264", "hevc", "av1", "libdav1d", "vp9", "mpeg4")


class Piece(NamedTuple):
    """What a clip needs of a packet."""

    data: bytes
    time: float
    period: float
    is_keyframe: bool

    @classmethod
    def of(cls, coded: Coded) -> "Piece":
        """Copy from a packet; it is no longer tied to its connection."""
        return cls(bytes(coded.packet), coded.time, coded.period, coded.packet.is_keyframe)


class History:
    """The packets of at least the last `seconds`, from a keyframe on, as far as memory allows."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._groups: deque[list[Piece]] = deque()
        self._bytes = 0

    def add(self, piece: Piece) -> None:
        """Take the next packet, and forget those that are no longer needed."""
        if piece.is_keyframe:
            self._groups.append([])
        if not self._groups:
            return
        self._groups[-1].append(piece)
        self._bytes += len(piece.data)
        while self._bytes > _MOST_BYTES or (
            len(self._groups) > 1 and self._groups[1][0].time <= piece.time - self._seconds
        ):
            self._drop_oldest()

    def forget(self) -> None:
        """Drop all that came before the latest keyframe."""
        while len(self._groups) > 1:
            self._drop_oldest()

    def since(self, time: float) -> list[Piece]:
        """Return the packets from the last keyframe at or before `time`, or from the oldest."""
        begun = sum(group[0].time <= time for group in self._groups)
        return [piece for group in list(self._groups)[max(0, begun - 1) :] for piece in group]

    def _drop_oldest(self) -> None:
        self._bytes -= sum(len(old.data) for old in self._groups.popleft())


class LiveClip:
    """A new file beside `stem`, which plays even if writing is cut short.

    Errors are raised as `OSError`.

    Attributes
    ----------
    path : Path
    """

    def __init__(self, stem: Path, source: av.VideoStream) -> None:
        codec = source.codec_context.name
        kind = "mp4" if codec in _CODECS_FOR_MP4 else "mov"
        self.path = _claim(stem, f".{kind}")
        try:
            self._file = Remuxer(self.path, kind, source, tick=_TICK, fragmented=True)
        except (av.FFmpegError, ValueError) as error:
            self.path.unlink()
            raise OSError(f"{codec} cannot be saved as {kind}") from error

    def write(self, piece: Piece) -> None:
        """Add a packet. Those before the first keyframe are of no use, and are left out."""
        packet = av.Packet(piece.data)
        packet.is_keyframe = piece.is_keyframe
        try:
            self._file.write(packet, piece.time, piece.period)
        except av.FFmpegError as error:
            with contextlib.suppress(OSError):
                self.close()
            raise OSError(error.errno, error.strerror, str(self.path)) from error

    def close(self) -> None:
        """Write the index."""
        try:
            self._file.close()
        except av.FFmpegError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from error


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
