"""A video stream's packets in decoding order, on one clock, with what is known of their health."""

import statistics
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import av
import av.container
import av.format

from stillscene.io.video.h264 import Headers
from stillscene.io.video.opening import Packet, all_packets
from stillscene.io.video.other_streams import ELSEWHERE, PacketOrTime, file_packets, stand_in

DAMAGED = "damaged data"
JUMP = 1.5
"""A step of more than this many frame periods leaves room for a lost frame."""

_OVERHEAD = 48  # the most bytes of structure that come with one packet


@dataclass(slots=True, eq=False)
class Coded:
    """One packet on its way to becoming a frame.

    Attributes
    ----------
    suspect
        The container shows that data is missing before it.
    after_loss
        Time is missing before it too, so frames were lost. A jump in time alone is no loss: that
        is how a variable frame rate looks.
    fault
        Why its frame cannot be used; empty if it can.
    period
        The usual seconds between the frames around it.
    wanted
        False if it is to be counted, but not decoded.
    """

    packet: Packet
    suspect: bool = False
    after_loss: bool = False
    fault: str = ""
    order: int = 0
    time: float = 0.0
    period: float = 0.0
    wanted: bool = True


class Demuxer:
    """Takes the video's packets from a container.

    Attributes
    ----------
    count
        How many of the stream's packets have been read.
    reached
        The latest time in any stream.
    """

    def __init__(self, container: av.container.InputContainer, stream: av.VideoStream) -> None:
        self.container, self.stream = container, stream
        self.count, self.reached, self.error = 0, 0.0, ""

    def until_error(self) -> Iterator[Coded]:
        """Give a file's packets, and end quietly where no more can be read; `error` says why."""
        try:
            yield from self._coded(file_packets(self.container, self.stream))
        except av.FFmpegError as error:
            self.error = str(error.strerror).lower()

    def __iter__(self) -> Iterator[Coded]:
        return self._coded(all_packets(self.container))

    def _coded(self, packets: Iterable[PacketOrTime]) -> Iterator[Coded]:
        # These readers step over damage in silence, which only the bytes skipped betray.
        count_bytes = self.container.format.name in ("matroska,webm", "flv")
        expected_at = None
        for packet in packets:
            if isinstance(packet, float):
                yield Coded(stand_in(packet, self.stream), fault=ELSEWHERE)
                continue
            if count_bytes and packet.pts is not None:
                end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                self.reached = max(self.reached, end)
            if packet.stream_index == self.stream.index:
                self.count += 1
                skipped = expected_at is not None and (packet.pos or 0) > expected_at
                yield Coded(packet, suspect=skipped, fault=DAMAGED if packet.is_corrupt else "")
                expected_at = packet.pos if count_bytes else None
            if expected_at is not None:
                expected_at += packet.size + _OVERHEAD


def has_timestamps(container: av.container.Container) -> bool:
    """Tell real timestamps from those that FFmpeg makes up for a bare stream."""
    name = container.format.name
    bare = av.format.Flags.no_timestamps in av.format.Flags(container.format.flags)
    return not (bare or name.endswith("_pipe") or name in ("image2", "mjpeg", "mpjpeg"))


def h264_headers(stream: av.VideoStream) -> Headers | None:
    """Return a reader for the stream's headers, if it is H.264."""
    return Headers(stream.codec_context.extradata) if stream.codec_context.name == "h264" else None


def on_one_clock(
    packets: Iterable[Coded], stream: av.VideoStream, fps: float, timed: bool
) -> Iterator[Coded]:
    """Number and time the packets, and note where frames were lost.

    Where timestamps start again, as in files that were joined, time carries on.
    """
    name = stream.container.format.name
    headers = h264_headers(stream)
    steps = deque([1 / fps], maxlen=9)
    previous, previous_dts = None, None
    offset, latest = 0.0, None

    for order, coded in enumerate(packets):
        packet, period = coded.packet, statistics.median_low(steps)
        pts = packet.dts if name == "avi" else packet.pts  # AVI stores no presentation times
        step, unit = period, float(packet.time_base)
        # What an edit list hides overlaps the frames around the cut, and must not move the clock.
        if packet.dts is not None and not packet.is_discard:
            step = period if previous_dts is None else (packet.dts - previous_dts) * unit
            previous_dts = packet.dts

        if not timed:
            coded.time, period = order / fps, 1 / fps
        elif pts is None:
            coded.time = 0.0 if previous is None else previous.time + period
        else:
            if latest is not None and step < (0 if packet.is_keyframe else -1):
                offset = latest + period - pts * unit
            coded.time = pts * unit + offset

        if previous is not None and latest is not None and timed:
            # Matroska stores no decoding times, and those made up for it lag.
            jump = coded.time - latest if "matroska" in name else step
            if jump > JUMP * period:
                coded.after_loss = coded.suspect or (
                    headers is not None
                    and not previous.fault
                    and headers.frames_missing_between(bytes(previous.packet), bytes(packet))
                )
            if step > 0 and not coded.after_loss:
                steps.append(step)
        if headers is not None and packet.is_keyframe and not coded.fault:
            headers.note_keyframe(bytes(packet))

        coded.order, coded.period = order, period
        previous = coded
        if not packet.is_discard:
            latest = coded.time if latest is None else max(latest, coded.time)
        yield coded
