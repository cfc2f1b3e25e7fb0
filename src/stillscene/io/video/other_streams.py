"""Video that goes on in another stream of the file: it is read, or marked so as to become a gap.

Joined transport and program streams may give each part a stream of its own. PyAV drops the packets
of a stream that appears after opening, so the file is opened again where such a part begins.
FFmpeg's ``merge_pmt_versions`` is no substitute: it holds a part's last frame back until the end of
the file, and follows no change of program.
"""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import av
import av.container

from stillscene.io.video.opening import ANY_METADATA, Packet, all_packets, video_streams

PacketOrTime: TypeAlias = "Packet | float"

ELSEWHERE = "the video goes on in another stream"

# What a reader can start from: a program association table, or a pack header.
_ENTRY_POINTS = {"mpegts": b"\x47\x40\x00", "mpeg": b"\0\0\1\xba"}
# The header of a video PES packet with a timestamp (ISO/IEC 13818-1, 2.4.3.6, or 11172-1).
_FRAME_HEADER = re.compile(rb"(?s)\0\0\x01[\xe0-\xef]..(?:[\x80-\xbf][\x80-\xff].|(?=[!-?]))(.{5})")
_HEADERS_IN_A_FRAME = 3  # two fields and their parameters
_CHUNK, _OVERLAP = 1 << 20, 13
_SLACK_SECONDS = 1.0  # streams of the same footage seldom begin and end together


def file_packets(
    container: av.container.InputContainer, stream: av.VideoStream
) -> Iterator[PacketOrTime]:
    """Give a file's packets, and in their turn the times of frames that cannot be read."""
    packets = all_packets(container)
    videos = video_streams(container)
    opening = list(islice(packets, 256 if len(videos) > 1 else 0))
    # Streams that run side by side take many turns in the file.
    placed = sorted((each.pos, each.stream is stream) for each in _of(opening, videos) if each.pos)
    turns = sum(is_main for is_main, _ in groupby(is_main for _, is_main in placed))
    packets, others = chain(opening, packets), [each for each in videos if each is not stream]
    if container.format.name not in _ENTRY_POINTS:
        return _side_by_side(packets, stream, others)
    others = [each for each in others if turns >= 4 and any(p.stream is each for p in opening)]
    return _side_by_side(_part_after_part(packets, container, stream, others), stream, others)


def _side_by_side(
    packets: Iterable[PacketOrTime], stream: av.VideoStream, others: list[av.VideoStream]
) -> Iterator[PacketOrTime]:
    """Add the times at which only one of the `others` has frames."""
    times: dict[int, list[float]] = {each.index: [] for each in others}
    latest = -math.inf

    def missed(until: float) -> list[float]:
        runs = (sorted(time for time in each if latest < time < until) for each in times.values())
        run = max(runs, key=len, default=[])
        return run if run and run[-1] - run[0] >= _SLACK_SECONDS else []

    for packet in packets:
        if others and not isinstance(packet, float):
            now = _seconds(packet)
            if packet.stream_index in times:
                times[packet.stream_index].append(now)
            elif packet.stream is stream:
                if packet.is_keyframe:
                    yield from missed(now)
                    for each in times.values():
                        each[:] = [time for time in each if time > now]
                latest = max(latest, now)
        yield packet
    yield from missed(math.inf)


def _part_after_part(
    packets: Iterator[Packet],
    container: av.container.InputContainer,
    stream: av.VideoStream,
    others: list[av.VideoStream],
) -> Iterator[PacketOrTime]:
    """Follow the video to where neither `stream` nor `others` go; of another codec, give times."""
    packets, most_headers = _of(packets, [stream, *others]), _HEADERS_IN_A_FRAME * (1 + len(others))
    path, name = Path(container.name.removeprefix("file:")), container.format.name
    place, size = -1, 0  # of the latest packet
    with path.open("rb") as file, ExitStack() as reopened:
        while True:
            packet = next(packets, None)
            stop = path.stat().st_size if packet is None else packet.pos or 0
            if packet is None or packet.is_keyframe or stop - place > 2 * size + _CHUNK // 16:
                headers = list(islice(_frame_headers(file, place, stop), most_headers + 1))
                if len(headers) > most_headers:
                    place = _entry_point(file, name, place, headers[1 if size else 0])
                    reopened.close()
                    options = {"skip_initial_bytes": str(place)}
                    part = av.open(container.name, "r", name, options, **ANY_METADATA)
                    packets = _first_video(reopened.enter_context(part))
                    if (packet := next(packets, None)) is None:
                        raise av.InvalidDataError(0, ELSEWHERE)
            if packet is None:
                return
            place, size = max(packet.pos or place, place), packet.size
            codec = packet.stream.codec_context if packet.stream is not None else None
            if packet.stream in others:
                yield packet
            elif codec is not None and codec.name == stream.codec_context.name:
                packet.stream = stream
                yield packet
            elif packet.dts is not None:
                yield float(packet.dts * packet.time_base)


def _first_video(container: av.container.InputContainer) -> Iterator[Packet]:
    """Give the packets of the video stream that begins first."""
    packets = _of(all_packets(container), video_streams(container))
    for first in packets:
        yield from _of(chain([first], packets), [first.stream])


def _of(packets: Iterable[Packet], streams: list[Any]) -> Iterator[Packet]:
    return (packet for packet in packets if packet.stream in streams)


def _frame_headers(file: BinaryIO, start: int, stop: int) -> Iterator[int]:
    """Give the places where frames begin. Some recorders stamp each piece of a frame alike."""
    timestamp = b""
    for place in range(max(start, 0), stop, _CHUNK):
        file.seek(place)
        for found in _FRAME_HEADER.finditer(file.read(min(_CHUNK + _OVERLAP, stop - place))):
            if found[1] != timestamp:
                timestamp = found[1]
                yield place + found.start()


def _entry_point(file: BinaryIO, name: str, after: int, header: int) -> int:
    """Return the last place between two others from which the file can be read."""
    start = file.seek(max(after + 1, header - _CHUNK))
    return start + max(0, file.read(header - start).rfind(_ENTRY_POINTS[name]))


def _seconds(packet: Packet) -> float:
    return float(((packet.dts if packet.pts is None else packet.pts) or 0) * packet.time_base)


def stand_in(seconds: float, stream: av.VideoStream) -> Packet:
    """Return a packet that keeps the place of a frame which cannot be read."""
    assert stream.time_base
    packet: Packet = av.Packet(b"\xff")
    packet.stream, packet.time_base, packet.is_keyframe = stream, stream.time_base, True
    packet.pts = packet.dts = round(seconds / float(stream.time_base))
    return packet
