"""Sound videos: pixels, times, orientation and the choice of frames."""

import os
import subprocess
import sys

import av
import loky
import numpy as np
import pytest
from footage import COUNT, HEIGHT, MJPEG, WIDTH, X265, difference, encode, pictures, x264

from stillscene.io import InputError, read
from stillscene.io.results.video import VideoFile
from stillscene.io.video.decoding import Decoder
from stillscene.io.video.packets import Demuxer, on_one_clock
from stillscene.io.video.pixels import Converter
from stillscene.io.video.skipping import skip

KINDS = {
    "plain.mp4": x264(),
    "reordered.mp4": x264(3),
    "open_groups.mp4": x264(3, ":open-gop=1"),
    "reordered.mkv": x264(3),
    "reordered.ts": x264(3),
    "reordered.avi": x264(3),
    "camcorder.m2ts": x264(),
    "interlaced.ts": x264(2, ":interlaced=1"),
    "plain.flv": x264(),
    "bare.h264": x264(3),
    "hevc.mp4": X265,
    "mjpeg.avi": MJPEG,
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2", "qmax": "2"}},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2", "qmax": "2"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"crf": "8", "cpu-used": "8", "g": "9"}},
    "raw.nut": {"codec": "rawvideo", "pixel_format": "rgb24"},
}


@pytest.fixture(scope="module", params=KINDS)
def video(request, tmp_path_factory):
    return encode(tmp_path_factory.mktemp("video") / request.param, **KINDS[request.param])


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("video") / "plain.mp4")


def test_every_frame_comes_in_order_with_its_time(video):
    recording = read(video)
    frames = list(recording)
    assert [frame.index for frame in frames] == list(range(COUNT))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(COUNT) / 20)
    assert max(map(difference, frames, pictures())) < 4
    assert (recording.width, recording.height, recording.gaps) == (WIDTH, HEIGHT, [])


@pytest.mark.parametrize("start", [0.45, 0.85, 1.3])
def test_a_part_equals_that_part_of_the_whole(video, start):
    whole = list(read(video))
    recording = read(video, start=start, end=1.7, every=2)
    part = list(recording)
    assert [frame.index for frame in part] == list(range(round(start * 20), 34, 2))
    assert all(np.array_equal(frame, whole[frame.index]) for frame in part)
    assert all(frame.time == whole[frame.index].time for frame in part)
    assert recording.gaps == []


@pytest.mark.parametrize("count", [2, 7, 100])
def test_spread_gives_a_true_frame_from_each_part(video, count):
    recording = read(video)
    whole, chosen = list(recording), list(recording.spread(count))
    parts = min(count, COUNT)
    assert [frame.index * parts // COUNT for frame in chosen] == list(range(parts))
    assert all(np.array_equal(frame, whole[frame.index]) for frame in chosen)


def test_a_late_start_decodes_only_the_first_packet_and_those_from_its_keyframe_on(plain):
    # 4:4:4 from an old x264 is decoded wrongly without the note in its first packet.
    with av.open(str(plain)) as container:
        stream = container.streams.video[0]
        packets = skip(on_one_clock(Demuxer(container, stream), stream, 20, True), 1.0)
        assert [coded.order for coded in packets if coded.wanted] == [0, *range(18, COUNT)]


def test_frames_belong_to_the_caller(tmp_path):
    path = encode(tmp_path / "a.mov", codec="qtrle", pixel_format="rgb24")  # codes differences
    for frame, picture in zip(read(path), pictures(), strict=True):
        assert np.array_equal(frame, picture)
        frame.pixels[:] = 0


def test_a_frame_unpacks_and_passes_for_an_array(plain):
    frame = next(iter(read(plain, start=0.5)))
    index, time, pixels = frame
    assert (index, time, frame.shape, frame.dtype) == (10, 0.5, (HEIGHT, WIDTH, 3), np.uint8)
    assert np.asarray(frame) is pixels


def test_frame_count_is_what_a_loop_gives(plain):
    recording = read(plain, start=0.31, end=1.5, every=4)
    assert recording.frame_count == len(list(recording)) == len(list(recording)) == 6


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".flv"])
def test_a_varying_rate_and_a_late_start_are_no_gaps(tmp_path, suffix):
    times = np.cumsum([0, *[0.05] * 12, *[0.4] * 5, 30, *[0.05] * 17])
    recording = read(encode(tmp_path / f"a{suffix}", times=times + 500), fps=99)
    assert [frame.time for frame in recording] == pytest.approx(times)
    assert (recording.gaps, recording.timing) == ([], "timestamps")


def test_time_carries_on_where_joined_files_start_again(tmp_path):
    path = encode(tmp_path / "a.ts")
    path.write_bytes(2 * path.read_bytes())
    recording = read(path)
    assert [frame.time for frame in recording] == pytest.approx(np.arange(2 * COUNT) / 20)
    assert recording.gaps == []


def test_frames_that_an_edit_list_hides_are_not_counted(tmp_path):
    recording = read(encode(tmp_path / "a.mp4", times=np.arange(-4, COUNT - 4) / 20))
    frames = list(recording)
    assert (len(frames), frames[0].index, frames[0].time, recording.gaps) == (COUNT - 4, 0, 0, [])
    assert difference(frames[0], pictures()[4]) < 4


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_tags_that_are_not_utf_8_do_no_harm(tmp_path, suffix):
    def tag(stream):
        stream.container.metadata["title"] = stream.metadata["title"] = "caf#### 1"

    path = encode(tmp_path / f"a{suffix}", prepare=tag)
    assert b"caf####" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"caf####", b"caf\xe9\xff\xfe\xe9"))
    recording = read(path)
    assert (len(list(recording)), recording.gaps) == (COUNT, [])


def test_a_bare_stream_takes_the_rate_that_is_given(tmp_path):
    path = encode(tmp_path / "a.h264")
    assert read(path).timing == "header"
    recording = read(path, fps=2)
    assert (recording.timing, list(recording)[-1].time) == ("given", (COUNT - 1) / 2)


@pytest.mark.parametrize("pixel_format", ["yuv444p", "rgb24"])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_and_mirroring_are_applied(tmp_path, turns, mirrored, pixel_format):
    stored = pictures(2)
    path = encode(
        tmp_path / "a.mov",
        stored,
        codec="png" if pixel_format == "rgb24" else "libx264",
        pixel_format=pixel_format,
        prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    upright = np.rot90(stored[0], turns)[:, :: -1 if mirrored else 1]
    recording = read(path)
    pixels = next(iter(recording)).pixels
    assert pixels.shape == recording.shape == (recording.height, recording.width, 3)
    assert pixels.strides[0] > 0
    assert difference(pixels, upright) < 3


def test_colours_follow_the_files_matrix_and_range(tmp_path):
    def tag(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = 1, 2  # BT.709, full

    planes = np.full((3, 16, 16), np.array([54, 99, 255])[:, None, None], np.uint8)
    path = tmp_path / "red.mp4"
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 20, width=16, height=16, pix_fmt="yuv444p")
        tag(stream)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv444p")))
        container.mux(stream.encode())
    assert next(iter(read(path))).pixels[8, 8] == pytest.approx([255, 0, 0], abs=3)


@pytest.mark.parametrize(
    "tag",
    [
        "matrix_coefficients=8",
        *(f"transfer_characteristics={value}" for value in (0, 3, 9, 10, 16, 18, 200)),
        *(f"colour_primaries={value}" for value in (0, 3, 10, 200)),
    ],
)
def test_a_colour_tag_that_the_scaler_refuses_is_ignored(tmp_path, tag):
    path = encode(tmp_path / "a.h264", pictures(2))
    with av.open(str(path)) as source, path.with_stem("b").open("wb") as tagged:
        stream = source.streams.video[0]
        retag = av.bitstream.BitStreamFilterContext(f"h264_metadata={tag}", stream)
        for packet in source.demux():
            tagged.writelines(map(bytes, retag.filter(packet)))
    assert np.array_equal(next(iter(read(path.with_stem("b")))), next(iter(read(path))))


def test_deep_video_keeps_its_depth(tmp_path):
    thermal = (7800 + pictures(3)[..., 0].astype(np.uint16)).copy()
    formats = {"pixel_format": "gray16le", "source_format": "gray16le"}
    assert np.array_equal(
        list(map(np.asarray, read(encode(tmp_path / "a.mkv", thermal, codec="ffv1", **formats)))),
        thermal,
    )
    colour = encode(tmp_path / "b.mkv", pictures(3), codec="ffv1", pixel_format="gbrp12le")
    frame = next(iter(read(colour)))
    assert frame.dtype == np.uint16
    assert difference(frame.pixels / 257, pictures(3)[0]) < 1


@pytest.mark.parametrize("scale", [1, 0.5])
@pytest.mark.parametrize("pixel_format", ["bayer_rggb16le", "bayer_gbrg16be"])
def test_deep_bayer_video_keeps_its_depth(tmp_path, pixel_format, scale):
    levels = [1000, 1010, 1020]  # which 8 bits cannot tell apart
    mosaics = [np.full((HEIGHT, WIDTH), level, np.uint16) for level in levels]
    formats = {"pixel_format": pixel_format, "source_format": pixel_format}
    recording = read(encode(tmp_path / "a.nut", mosaics, codec="rawvideo", **formats), scale=scale)
    assert recording.dtype == np.uint16
    assert [frame.pixels.mean() for frame in recording] == pytest.approx(levels, abs=1)


@pytest.mark.parametrize("scale", [1, 0.5])
@pytest.mark.parametrize(
    ("pixel_format", "stored"),
    [("grayf32be", ">f4"), ("grayf16le", "<f2"), ("gbrapf32le", "<f4"), ("rgb96le", "<u4")],
)
def test_floats_and_wide_integers_keep_their_values(pixel_format, stored, scale):
    frame, values = av.VideoFrame(WIDTH, HEIGHT, pixel_format), [300, 2000, 7, 1]
    components = frame.format.components
    for component, value in zip(components, values, strict=False):
        samples = np.frombuffer(frame.planes[component.plane], stored).reshape(HEIGHT, -1)
        step = len(components) // len(frame.planes)
        samples[:, component.index % step :: step] = value
    converter = Converter(frame, scale)
    pixels = converter.convert(frame)
    assert pixels.dtype == converter.dtype
    assert pixels.shape[:2] == (HEIGHT * scale, WIDTH * scale)
    assert np.all(pixels == values[: converter.channels])


def test_pixels_that_cannot_be_converted_are_named():
    frame = av.VideoFrame(WIDTH, HEIGHT, "rgb4")
    with pytest.raises(InputError, match="rgb4 pixels cannot be converted"):
        Converter(frame, 1).convert(frame)


def test_deep_yuv_is_read_as_8_bits(tmp_path):
    frame = next(iter(read(encode(tmp_path / "a.mp4", pictures(3), pixel_format="yuv420p10le"))))
    assert frame.dtype == np.uint8
    assert difference(frame.pixels, pictures(3)[0]) < 4


def test_scale_averages_and_keeps_the_sources_size(plain):
    recording = read(plain, scale=0.5)
    halved = pictures()[0].reshape(HEIGHT // 2, 2, WIDTH // 2, 2, 3).mean(axis=(1, 3))
    assert difference(next(iter(recording)), halved) < 3
    assert (recording.width, recording.shape) == (WIDTH, halved.shape)


@pytest.mark.parametrize("name", ["rtp:%03d [a]*.MP4", "größe 庭.mp4", "-x", "wrong.avi"])
def test_any_name_is_only_a_name(plain, tmp_path, monkeypatch, name):
    if sys.platform == "win32" and ":" in name:
        pytest.skip("Windows allows no such name")
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(plain.read_bytes())
    assert len(list(read(name))) == COUNT


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: b"<html>Sign in to download</html>\n" * 40, "is text"),
        (lambda data: "Not found".encode("utf-16"), "is text"),
        (lambda data: bytes(len(data)), "zeros"),
        (lambda data: data[:200], "moov atom"),
        (lambda data: data.replace(b"moov", b"junk"), "moov atom"),
        (lambda data: data[: data.index(b"mdat") + 900], "no frame can be read"),
        (lambda data: bytes(range(1, 250, 7)) * 50, "no known video format"),
    ],
)
def test_refusals_name_the_file_and_the_cause(plain, tmp_path, spoil, cause):
    path = tmp_path / "bad.mp4"
    path.write_bytes(spoil(plain.read_bytes()))
    with pytest.raises(InputError, match=f"bad.mp4: .*{cause}"):
        read(path)


def test_sound_alone_and_notes_are_refused(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("pcm_s16le", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), layout="mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame))
    with pytest.raises(InputError, match="no video stream, only sound"):
        read(tmp_path / "a.mkv")
    (tmp_path / "notes.txt").write_text("FFmpeg would draw this as a video.\n" * 99)
    with pytest.raises(InputError, match="is text"):
        read(tmp_path / "notes.txt")


def test_a_huge_frame_is_refused_from_its_header(tmp_path):
    path = tmp_path / "a.y4m"
    path.write_bytes(b"YUV4MPEG2 W10000 H10000 F25:1 C420\nFRAME\n" + bytes(999))
    with pytest.raises(InputError, match="10000x10000 is too large; the limit is"):
        read(path)


def test_missing_files_and_addresses_are_refused(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read(tmp_path / "a.mp4")
    with pytest.raises(InputError, match="stillscene watch") as refusal:
        read("rtsp://me:secret@127.0.0.1/yard")
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "options", [{"every": 0}, {"scale": 2}, {"fps": 0}, {"start": -1}, {"start": 2, "end": 1}]
)
def test_impossible_options_are_refused(plain, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        read(plain, **options)


def test_a_start_past_the_end_is_no_empty_result(plain):
    with pytest.raises(InputError, match=r"no frame from 60 s on; the recording lasts 1\.80 s"):
        list(read(plain, start=60))


def test_pyav_is_loaded_only_for_video():
    code = "import sys, stillscene.io; sys.exit('av' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("usable", "wanted", "threads"), [(64, None, 0), (3, None, 3), (48, None, 16), (3, 5, 5)]
)
def test_codecs_choose_their_own_threads_only_without_a_quota(
    tmp_path, monkeypatch, usable, wanted, threads
):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(loky, "cpu_count", lambda: usable)
    with av.open(str(encode(tmp_path / "a.mp4"))) as container:
        Decoder(container.streams.video[0], wanted)
        assert container.streams.video[0].codec_context.thread_count == threads
    written = VideoFile(tmp_path / "b.mp4", WIDTH, HEIGHT, 25, wanted)
    assert written._stream.codec_context.thread_count == threads
    written.close()
