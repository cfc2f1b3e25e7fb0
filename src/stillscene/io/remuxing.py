"""Copying a video stream's packets into a new file without re-encoding: every clip is cut here."""

import contextlib
import heapq
import re
from fractions import Fraction
from pathlib import Path

import av

from stillscene.io.video.packets import Coded

_DECODING_DELAY = 4  # frames; enough for the B-frames of any usual encoder
_FRAGMENTED = {"movflags": "hybrid_fragmented+frag_keyframe+delay_moov", "flush_packets": "1"}
# HEVC's VPS, SPS and PPS, each from its start code to the next (H.265, annex B and table 7-1).
_PARAMETER_SETS = re.compile(rb"(?s)(?:\0{2,3}\x01[\x40\x42\x44]\x01.*?(?=\0{2,3}\x01)){3,}")


class Remuxer:
    """A new file that starts, at time 0, with the first keyframe that it is given.

    Parameters
    ----------
    path, format
        The file, and FFmpeg's name for its container.
    source
        The stream that the packets come from.
    tick
        The seconds in which the file counts time. Default: as the source does.
    fragmented
        Write MP4 or MOV in self-contained fragments, so that it plays if writing is cut short.

    Raises
    ------
    av.FFmpegError, ValueError
        Here or in `write`, if the container cannot hold the stream.
    """

    def __init__(
        self,
        path: Path,
        format: str,
        source: av.VideoStream,
        *,
        tick: Fraction | None = None,
        fragmented: bool = False,
    ) -> None:
        codec, base = source.codec_context, tick or source.time_base
        assert base
        tick = Fraction(base.numerator, base.denominator)
        options = _FRAGMENTED if fragmented else {}
        self.path = path
        self._file = av.open(f"file:{path}", "w", format, container_options=options)
        self._stream = self._file.add_stream_from_template(source, opaque=True)
        self._codec = self._stream.codec_context
        self._codec.width, self._codec.height = codec.width, codec.height
        self._stream.time_base = self._tick = tick
        self._strips_sets = False
        if codec.name == "hevc" and format == "mp4":
            self._codec.codec_tag = "hvc1"  # the only tag that Safari plays
            self._strips_sets = not (codec.extradata or b"").startswith(b"\x01")  # has start codes
        is_reordered = codec.has_b_frames and format != "avi"
        self._delay = max(_DECODING_DELAY, codec.reorder_depth) if is_reordered else 0
        self._start: float | None = None

    def write(self, coded: Coded) -> None:
        """Add the next packet in decoding order. Its own stream and timestamps are overwritten."""
        packet, time, duration = coded.packet, coded.time, max(1, round(coded.period / self._tick))
        if self._start is None and packet.is_keyframe:
            # hvc1 keeps parameter sets only in its header, and the source's may be out of date.
            if self._strips_sets and (sets := _PARAMETER_SETS.search(bytes(packet))):
                self._codec.extradata = sets[0]
            self._start, self._last_dts = time, -self._delay * duration - 1
            self._undecoded = [duration * place for place in range(-self._delay, 0)]
        # Frames shown before the first keyframe lean on frames that the file lacks.
        if self._start is None or time < self._start:
            return
        # Decoding times are made afresh, as the presentation times in order but a few frames late,
        # because cameras send none, Matroska stores none, and joined files restart theirs.
        pts = round((time - self._start) / self._tick)
        self._last_dts = max(heapq.heappushpop(self._undecoded, pts), self._last_dts + 1)
        packet.stream, packet.time_base, packet.duration = self._stream, self._tick, duration
        packet.pts, packet.dts = max(pts, self._last_dts), self._last_dts
        self._file.mux(packet)

    def close(self) -> None:
        """Write the index."""
        self._file.close()

    def abandon(self) -> None:
        """Close the file after an error, as well as can be done."""
        with contextlib.suppress(av.FFmpegError, OSError):
            self._file.close()
