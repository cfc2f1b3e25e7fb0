"""Whether a video file ends where its header, and its own structure, say that it should."""

import re
import struct
import uuid
from collections import Counter
from pathlib import Path

import av

from stillscene.io.video.opening import outer_boxes
from stillscene.io.video.packets import Coded, Demuxer

_SLACK_SECONDS = 0.5
_CELL_SIZES = (188, 192, 204)
_GLIMPSE = 2**17  # bytes; more than any page of Ogg or packet of an MPEG program stream
_ASF_PROPERTIES = uuid.UUID("8CABDCA1-A947-11CF-8EE4-00C00C205365").bytes_le


def frames_cut_off(path: Path, demuxer: Demuxer, last: Coded, end: float) -> int:
    """Return how many frames are missing after the `last` packet; at least one if it is unknown.

    The frames that were found last until `end`.
    """
    stream, name = demuxer.stream, demuxer.container.format.name
    if name.startswith("mov"):
        return len(stream.index_entries) - demuxer.count
    if name == "avi":
        return _cut_off_avi(path, stream, last, demuxer.count)
    end = max(end, last.time + float((last.packet.duration or 0) * last.packet.time_base))
    promised = _promised_end(path, demuxer, max(end, demuxer.reached) + last.period)
    fewest = 1 if _ends_in_mid_block(path, name, last) else 0
    return max(round((promised - end) / last.period), fewest)


def has_file_appended(path: Path, stream: av.VideoStream) -> bool:
    """Tell whether a second file follows the first, and FFmpeg leaves out some or all of it."""
    name = stream.container.format.name
    if name.startswith("mov"):
        boxes = Counter(outer_boxes(path))
        # Fragments are read on, but one whose times go back is discarded.
        return boxes[b"ftyp"] > 1 and (
            b"moof" not in boxes or any(entry.is_discard for entry in stream.index_entries)
        )
    place, head = 0, _glimpse(path, 0)
    if name == "asf":
        size, _ = _asf_properties(path)
        return 0 < size < path.stat().st_size and _glimpse(path, size).startswith(head[:16])
    while name == "avi" and head.startswith(b"RIFF"):  # a long file has further chunks, named AVIX
        place += _riff_size(head)
        head = _glimpse(path, place)
        if head[8:12] == b"AVI ":
            return True
    return False


def _riff_size(head: bytes) -> int:
    return int.from_bytes(head[4:8], "little") + 8


def _cut_off_avi(path: Path, stream: av.VideoStream, last: Coded, count: int) -> int:
    """Allow for the empty frames that the header counts, which stand for pauses."""
    entries, dts = stream.index_entries, last.packet.dts or 0
    if len(entries) and dts < entries[len(entries) - 1].timestamp:
        return len(entries) - count
    if _riff_size(_glimpse(path, 0)) == path.stat().st_size:
        return 0
    ticks_a_frame = round(last.period / float(last.packet.time_base)) or 1
    return (stream.frames - dts - 1) // ticks_a_frame


def _promised_end(path: Path, demuxer: Demuxer, reached: float) -> float:
    """Return when the header says that the picture ends; 0 if it says nothing to go by."""
    name = demuxer.container.format.name
    tag = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", demuxer.stream.metadata.get("DURATION", ""))
    if tag and name.startswith("matroska"):
        return 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3])
    if name == "asf":  # FFmpeg withholds the duration of a file that has too few bytes
        size, seconds = _asf_properties(path)
        return seconds if size > path.stat().st_size else 0.0
    if not name.startswith(("matroska", "flv", "ivf", "mxf")):
        return 0.0  # FFmpeg has only measured or guessed the duration
    # This is the longest stream's duration, and sound often runs on after the picture.
    promised = (demuxer.container.duration or 0) / av.time_base
    return promised if promised - reached >= _SLACK_SECONDS else 0.0


def _asf_properties(path: Path) -> tuple[int, float]:
    """Return the bytes and seconds that an ASF file's header gives it; 0 if they are unknown."""
    properties = _glimpse(path, 0).partition(_ASF_PROPERTIES)[2].ljust(76, b"\0")
    size, tenths_of_microseconds, preroll, flags = struct.unpack_from("<24xQ16xQ8xQI", properties)
    is_broadcast = flags & 1
    return (0, 0.0) if is_broadcast else (size, tenths_of_microseconds / 1e7 - preroll / 1e3)


def _ends_in_mid_block(path: Path, name: str, last: Coded) -> bool:
    """Tell whether the last unit of the container is incomplete."""
    size, place = path.stat().st_size, last.packet.pos or 0
    match name:
        case "mpegts":
            return all(size % cell for cell in _CELL_SIZES)
        case "mpeg":  # a packet's start code is followed by its length
            rest = re.split(rb"\x00\x00\x01[\xbb-\xff]", _glimpse(path, size - _GLIMPSE))[-1]
            return len(rest) < 2 + int.from_bytes(rest[:2])
        case "ogg":  # a page lists the lengths of its segments
            page = b"OggS" + _glimpse(path, size - _GLIMPSE).rpartition(b"OggS")[2]
            body = 27 + sum(page[26:27])
            return len(page) < body + sum(page[27:body])
        case "flv":  # a tag has 11 bytes before its data, and 4 after it that some writers spoil
            with path.open("rb") as file:
                while place < size:
                    file.seek(place + 1)
                    place += 11 + int.from_bytes(file.read(3)) + 4
            return place - 4 > size
        case "gif":
            return b"\0;" not in _glimpse(path, size - 16)
        case "yuv4mpegpipe" | "ivf":  # nothing follows the last frame
            return place + (12 if name == "ivf" else 0) + last.packet.size < size
    return False


def _glimpse(path: Path, start: int) -> bytes:
    with path.open("rb") as file:
        file.seek(max(start, 0))
        return file.read(_GLIMPSE)
