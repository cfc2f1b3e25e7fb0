"""Small files with known contents, for the tests of reading."""

import struct
from fractions import Fraction

import av
import numpy as np

COUNT, WIDTH, HEIGHT, GROUP = 36, 64, 48, 9


def pictures(count=COUNT, width=WIDTH, height=HEIGHT):
    """Return RGB frames of noisy stripes, with a bar that moves a pixel in each."""
    y, x = np.mgrid[:height, :width]
    stripes = (90 + 30 * np.sin(x / 3) + y)[..., None] + (0, 15, -25)
    frames = stripes + np.random.default_rng(7).normal(0, 5, (count, height, width, 1))
    for index, frame in enumerate(frames):
        frame[4:20, index % width : index % width + 8] = 235
    return frames.clip(0, 255).astype(np.uint8)


def x264(b_frames=0, extra=""):
    settings = f"crf=12:keyint={GROUP}:scenecut=0:b-adapt=0:bframes={b_frames}{extra}"
    return {"codec": "libx264", "options": {"x264-params": settings}}


X265 = {
    "codec": "libx265",
    "options": {"x265-params": f"crf=12:keyint={GROUP}:scenecut=0:pools=none:log-level=none"},
}
MJPEG = {"codec": "mjpeg", "pixel_format": "yuvj420p", "options": {"qmin": "2", "qmax": "2"}}


def encode(
    path,
    frames=None,
    *,
    codec="libx264",
    options=None,
    pixel_format="yuv420p",
    source_format="rgb24",
    times=None,
    prepare=None,
    leave_out=(),
    muxing=None,
):
    """Write a video at 20 frames a second, or at `times`; `leave_out` loses packets on the way."""
    frames = pictures() if frames is None else frames
    options = x264()["options"] if options is None and codec == "libx264" else options
    layout = {".mp4": {"movflags": "faststart"}, ".mkv": {"cluster_time_limit": "40"}}
    with av.open(
        str(path), "w", container_options=muxing or layout.get(path.suffix, {})
    ) as container:
        stream = container.add_stream(codec, 20, dict(options or {}))
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt, encoder.thread_count = pixel_format, 1
        tick = encoder.time_base = Fraction(1, 20 if times is None else 1000)
        if prepare:
            prepare(stream)
        packets = []
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, format=source_format)
            frame.pts = index if times is None else round(1000 * times[index])
            frame.time_base = tick
            packets += stream.encode(frame)
        for number, packet in enumerate(packets + stream.encode()):
            if number not in leave_out:
                container.mux(packet)
    return path


def with_edits(path, *edits):
    """Replace an MP4's edit list by one of (first frame, frames); its index must come last."""
    data = bytearray(path.read_bytes())
    start, header = data.rindex(b"elst") - 4, data.rindex(b"mdhd")
    size, delay = struct.unpack_from(">I16xi", data, start)
    tick = struct.unpack_from(">I", data, header + 16)[0] // 20
    beat = struct.unpack_from(">I", data, data.rindex(b"mvhd") + 16)[0] // 20
    entries = [struct.pack(">IiI", n * beat, delay + first * tick, 1 << 16) for first, n in edits]
    box = struct.pack(">I4sII", 16 + 12 * len(edits), b"elst", 0, len(edits)) + b"".join(entries)
    for parent in (b"moov", b"trak", b"edts"):
        place = data.rindex(parent) - 4
        struct.pack_into(
            ">I", data, place, int.from_bytes(data[place : place + 4]) + len(box) - size
        )
    data[start : start + size] = box
    path.write_bytes(data)
    return path


def packet_places(path):
    """Return where each packet starts in the file, and its size, in decoding order."""
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def spans(recording):
    return [(gap.first, gap.last) for gap in recording.gaps]


def difference(first, second):
    return np.abs(np.asarray(first, float) - second).mean()
