"""Clips copied from a video without re-encoding, each from the keyframe before its start.

The file is read through, never sought in: that works in every container, gives the same clock as
decoding did, and costs about a hundredth as much as decoding.
"""

import contextlib
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import av

from stillscene.io.recording import Recording
from stillscene.io.remuxing import Remuxer
from stillscene.io.results.events import Clip
from stillscene.io.video.other_streams import ELSEWHERE
from stillscene.io.video.packets import Coded, has_timestamps
from stillscene.io.video.source import Video

_BROWSER_FORMATS = {"h264": "mp4", "hevc": "mp4", "vp9": "mp4", "av1": "mp4", "vp8": "webm"}
_MUXERS = {"mkv": "matroska"}
_MOST_REORDERING = 16
_ROUNDING = 1e-6
_X264_VERSION = re.compile(rb"\x06\x05\xff*.{17}x264 - core [^\0]*\0\x80", re.DOTALL)


@dataclass(eq=False)
class _Cut:
    """The packets of one clip, by their order in the file, and the times that they span."""

    wanted: Clip
    first: int
    start: float
    last: int = -1
    end: float = 0.0


def copy_clips(recording: Recording, folder: Path, wanted: Sequence[Clip]) -> dict[str, Clip]:
    """Copy the spans in `wanted`, whose names lack a suffix; return the clips by those names.

    A clip is left out if this kind of input cannot be copied, or a container refuses its data.
    """
    video = recording.source
    if not isinstance(video, Video):
        return {}
    with video.packets() as (stream, packets):
        suffix = _suffix(stream)
        if suffix is None:
            return {}
        cuts = deque(_plan(packets, wanted))

    made: dict[str, Clip] = {}
    growing: list[_Cut] = []
    files: dict[_Cut, Remuxer] = {}  # those that are not finished
    with video.packets() as (stream, packets), contextlib.ExitStack() as cleanup:
        cleanup.callback(_remove, files, files)
        for coded in packets:
            if coded.order == 0:
                version = _version_note(coded, stream)
            elif version and cuts and cuts[0].first == coded.order:
                coded.packet = av.Packet(version + bytes(coded.packet))
                coded.packet.is_keyframe = True
            while cuts and cuts[0].first == coded.order:
                growing.append(cuts.popleft())
            for cut in list(growing):
                name = f"{cut.wanted.name}.{suffix}"
                try:
                    if coded.order == cut.first:
                        (folder / name).parent.mkdir(exist_ok=True)
                        files[cut] = Remuxer(folder / name, _MUXERS.get(suffix, suffix), stream)
                    _require_copyable(coded)
                    files[cut].write(coded)
                    if coded.order < cut.last:
                        continue
                    files[cut].close()
                    del files[cut]
                    made[cut.wanted.name] = Clip(name, max(cut.start, 0.0), cut.end)
                except (av.FFmpegError, ValueError) as error:
                    if isinstance(error, OSError):
                        raise
                    _remove(files, files.keys() & {cut})
                growing.remove(cut)
            if not cuts and not growing:
                break
    return made


def _remove(files: dict[_Cut, Remuxer], cuts: Iterable[_Cut]) -> None:
    for file in map(files.pop, list(cuts)):
        file.abandon()
        file.path.unlink(missing_ok=True)


def _require_copyable(coded: Coded) -> None:
    is_hidden_keyframe = coded.packet.is_discard and coded.packet.is_keyframe
    if coded.fault == ELSEWHERE or (is_hidden_keyframe and coded.time > 0):
        raise ValueError("A copy cannot follow the video to another stream, or over a cut.")


def _suffix(stream: av.VideoStream) -> str | None:
    """Return the kind of file that can hold the stream, one that browsers play if possible."""
    container, codec = stream.container, stream.codec_context
    browser_format = _BROWSER_FORMATS.get(codec.codec.canonical_name)
    # AVI and bare streams do not say when reordered frames are shown, which MP4 must know.
    if container.format.name == "avi" and (codec.has_b_frames or not browser_format):
        return "avi"
    if container.format.name in ("gif", "apng"):
        return None
    if codec.has_b_frames and not has_timestamps(container):
        return None
    return browser_format or "mkv"


def _version_note(first: Coded, stream: av.VideoStream) -> bytes:
    """Return the part of a file's first packet that each clip must start with, if any.

    Old versions of x264 wrote 4:4:4 wrongly, which decoders allow for only if they see the version.
    """
    codec = stream.codec_context
    match = "444" in (codec.pix_fmt or "") and _X264_VERSION.search(bytes(first.packet))
    if not match:
        return b""
    extradata = codec.extradata or b"\0"
    if extradata[0] != 1:
        return b"\0\0\0\1" + match[0]
    return len(match[0]).to_bytes((extradata[4] & 3) + 1) + match[0]


def _plan(packets: Iterator[Coded], wanted: Sequence[Clip]) -> list[_Cut]:
    """Find each clip's first and last packet; return the cuts in order of their first."""
    waiting = deque(sorted(wanted, key=lambda clip: clip.start))
    cuts: list[_Cut] = []
    growing: list[_Cut] = []
    key = None
    for coded in packets:
        key = coded if coded.packet.is_keyframe else key
        if key is None:
            continue
        while waiting and waiting[0].start + _ROUNDING < coded.time + coded.period:
            cuts.append(_Cut(waiting.popleft(), key.order, key.time))
            growing.append(cuts[-1])
        for cut in growing:
            if coded.time <= cut.wanted.end + _ROUNDING:
                cut.last, cut.end = coded.order, max(cut.end, coded.time + coded.period)
        reach = coded.time - _MOST_REORDERING * coded.period
        growing = [cut for cut in growing if cut.wanted.end >= reach]
        if not waiting and not growing:
            break
    return [cut for cut in cuts if cut.last >= cut.first]
