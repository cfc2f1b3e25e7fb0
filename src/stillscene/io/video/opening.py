"""Opening a video file, or saying exactly why it cannot be done."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

import av
import av.container
import av.stream

from stillscene.io.frames import MAX_PIXELS, InputError, check_size
from stillscene.io.paths import IMAGE_SUFFIXES

Packet: TypeAlias = "av.Packet[Any]"

# Tags are often not UTF-8. PyAV 19 always allows for that, and no longer takes the argument.
ANY_METADATA: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
)

_MP4_BOXES = (b"ftyp", b"mdat", b"wide", b"free")


@contextmanager
def open_video(path: Path) -> Iterator[tuple[av.container.InputContainer, av.VideoStream]]:
    """Open a file and its main video stream, or raise `InputError`."""
    options = {
        "protocol_whitelist": "file",  # a playlist under a video's name must fetch nothing
        "max_pixels": str(2 * MAX_PIXELS),  # with room for the decoder's padding
    }
    try:
        with path.open("rb") as file:
            head = file.read(512)
        if head[8:11] == b"AVI":
            options["fflags"] = "+sortdts"  # follows the index, so times stay right after damage
        container = av.open(f"file:{path}", "r", options=options, **ANY_METADATA)
    except av.FFmpegError:
        raise InputError(f"{path}: {_diagnose(path, head)}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None

    with container:
        name = container.format.name
        stream = main_stream(container)
        unindexed = stream is None and name.startswith("mov") and b"moov" not in outer_boxes(path)
        if name == "tty" or unindexed or (stream is None and _is_text(head)):
            raise InputError(f"{path}: {_diagnose(path, head)}")
        if stream is None:
            only = ", only sound" if container.streams.audio else ""
            raise InputError(f"{path}: the file has no video stream{only}")
        if path.suffix.lower() in IMAGE_SUFFIXES and (name == "image2" or name.endswith("_pipe")):
            raise InputError(f"{path}: this is a single image; give a video or a folder of images")
        if stream.codec_context is None:
            raise InputError(f"{path}: there is no decoder for the video's codec")
        if stream.codec_context.width:
            check_size(path, stream.codec_context.width, stream.codec_context.height)
        yield container, stream


def main_stream(container: av.container.InputContainer) -> av.VideoStream | None:
    """Return the largest video stream."""

    def area(stream: av.VideoStream) -> int:
        codec = stream.codec_context
        return -1 if codec is None else codec.width * codec.height

    return max(video_streams(container), key=area, default=None)


def video_streams(container: av.container.InputContainer) -> list[av.VideoStream]:
    """Return the video streams that are not cover pictures."""
    cover = av.stream.Disposition.attached_pic
    return [stream for stream in container.streams.video if not stream.disposition & cover]


def all_packets(container: av.container.InputContainer) -> Iterator[Packet]:
    """Give the packets of every stream that was known on opening."""
    with suppress(IndexError):  # after the last, PyAV may look for a stream that appeared later
        yield from (packet for packet in container.demux() if packet.size)


def _diagnose(path: Path, head: bytes) -> str:
    if not any(head):
        return "the file begins with zeros; it may never have been written or copied in full"
    if _is_text(head):
        return "the file is text, not video"
    if head[4:8] in _MP4_BOXES and b"moov" not in outer_boxes(path):
        return "the index (moov atom) is missing; recording or copying stopped before the end"
    return "the file is damaged, or in no known video format"


def _is_text(head: bytes) -> bool:
    marked = head.startswith((b"\xff\xfe", b"\xfe\xff"))
    return marked or all(byte >= 32 or byte in b"\t\n\r" for byte in head)


def outer_boxes(path: Path) -> Iterator[bytes]:
    """Give the types of an MP4 file's outer boxes, as far as they are whole."""
    place, end = 0, path.stat().st_size
    with path.open("rb") as file:
        while place < end:
            file.seek(place)
            box = file.read(16)
            size = int.from_bytes(box[:4])
            size = int.from_bytes(box[8:]) if size == 1 else size
            place += size
            if size < 8 or place > end:
                return
            yield box[4:8]
