"""Video that goes on in another stream of its file is read, or is a gap."""

from fractions import Fraction

import av
import numpy as np
import pytest
from footage import COUNT, HEIGHT, WIDTH, X265, encode, packet_places, pictures, spans, x264

from stillscene.io import read

NEW_PID = {"mpegts_start_pid": "300"}
NEW_PROGRAM = {"mpegts_start_pid": "400", "mpegts_service_id": "7", "mpegts_pmt_start_pid": "900"}


def joined(path, *parts):
    path.write_bytes(b"".join([encode(path, **part).read_bytes() for part in parts]))
    return path


def assert_read_in_full(recording, alone, parts):
    frames = list(recording)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(parts * COUNT) / 20)
    assert all(map(np.array_equal, frames, parts * alone))
    assert recording.gaps == []


@pytest.mark.parametrize("b_frames", [0, 3])
@pytest.mark.parametrize(
    "layouts",
    [
        [{}, NEW_PID],
        [NEW_PID, {}],
        [{}, NEW_PROGRAM],
        [{}, NEW_PROGRAM, {}],
        [{}, NEW_PID, NEW_PROGRAM, NEW_PID, {}],
    ],
)
def test_a_transport_stream_is_followed_from_pid_to_pid(tmp_path, layouts, b_frames):
    alone = list(read(encode(tmp_path / "alone.ts", **x264(b_frames))))
    path = joined(tmp_path / "a.ts", *({"muxing": each, **x264(b_frames)} for each in layouts))
    assert_read_in_full(read(path), alone, len(layouts))
    assert [frame.index for frame in read(path, start=2.5, end=2.6)] == [50, 51]


def test_a_part_that_pyav_does_not_see_on_opening_is_read(tmp_path):
    long = {"frames": pictures(400, 96, 96), **x264()}
    path = joined(tmp_path / "a.ts", long, {**long, "muxing": NEW_PROGRAM}, long)
    with av.open(str(path)) as container:
        assert len(container.streams) == 1
    recording = read(path)
    assert [frame.time for frame in recording] == pytest.approx(np.arange(1200) / 20)
    assert recording.gaps == []


def test_a_program_stream_is_followed_to_another_stream_id(tmp_path):
    path = encode(tmp_path / "a.mpg", codec="mpeg2video", options={"qmax": "2"})
    alone, data = list(read(path)), path.read_bytes()
    path.write_bytes(data + data.replace(b"\0\0\1\xe0", b"\0\0\1\xe1"))
    assert_read_in_full(read(path), alone, 2)


def test_a_frame_in_many_stamped_pieces_is_no_other_part(tmp_path):
    bare, data = encode(tmp_path / "a.h264"), b""
    for number, (place, size) in enumerate(packet_places(bare)):
        frame, ticks = bare.read_bytes()[place : place + size], 4500 * number
        stamp = (0x21 << 32 | (ticks >> 15) << 17 | 1 << 16 | (ticks & 0x7FFF) << 1 | 1).to_bytes(5)
        data += b"\0\0\1\xba\x44\0\4\0\4\1\0\0\3\xf8"
        for start in range(0, size, 100):
            body = b"\x80\x80\5" + stamp + frame[start : start + 100]
            data += b"\0\0\1\xe0" + len(body).to_bytes(2) + body
    (tmp_path / "a.mpg").write_bytes(data)
    assert_read_in_full(read(tmp_path / "a.mpg"), list(read(bare)), 1)


def test_a_part_in_another_codec_is_a_gap(tmp_path):
    recording = read(joined(tmp_path / "a.ts", {}, {"muxing": NEW_PID, **X265}, {}))
    assert [frame.index for frame in recording] == [*range(COUNT), *range(2 * COUNT, 3 * COUNT)]
    assert list(map(str, recording.gaps)) == [
        "frames 36-71 (1.80-3.60 s): the video goes on in another stream"
    ]


def test_damage_in_a_later_part_is_placed(tmp_path):
    first = encode(tmp_path / "a.ts")
    second = encode(tmp_path / "b.ts", muxing=NEW_PID)
    places, data = packet_places(second), second.read_bytes()
    first.write_bytes(first.read_bytes() + data[: places[12][0]] + data[places[14][0] :])
    recording = read(first)
    assert (len(list(recording)), spans(recording)) == (2 * COUNT - 6, [(COUNT + 12, COUNT + 17)])


def two_tracks(path, large, small):
    """Write two video streams, which have frames at the given twentieths of a second."""
    frames = pictures()
    with av.open(str(path), "w") as container:
        tracks = {
            container.add_stream(
                "libx264", 20, x264()["options"], width=WIDTH // shrink, height=HEIGHT // shrink
            ): ticks
            for shrink, ticks in ((2, small), (1, large))
        }
        for tick in sorted({*large, *small}):
            for stream, ticks in tracks.items():
                if tick in ticks:
                    frame = av.VideoFrame.from_ndarray(frames[tick % COUNT])
                    frame.pts, frame.time_base = tick, Fraction(1, 20)
                    container.mux(stream.encode(frame))
                if tick == ticks[-1]:
                    container.mux(stream.encode())
    return path


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize(
    ("large", "unread"),
    [
        (range(100), []),
        (range(95), []),
        (range(45), [(45, 99)]),
        (range(40, 100), [(0, 39)]),
        ([*range(27), *range(70, 100)], [(27, 69)]),
    ],
)
def test_time_that_only_a_smaller_stream_covers_is_a_gap(tmp_path, suffix, large, unread):
    recording = read(two_tracks(tmp_path / f"a{suffix}", large, range(100)))
    frames = list(recording)
    assert [frame.index for frame in frames] == list(large)
    assert [frame.time for frame in frames] == pytest.approx(np.array(large) / 20)
    assert (recording.width, spans(recording)) == (WIDTH, unread)


@pytest.mark.parametrize("count", [COUNT, 400])
def test_a_part_after_streams_side_by_side_is_read(tmp_path, count):
    path = two_tracks(tmp_path / "a.ts", range(200), range(200))
    part = encode(tmp_path / "b.ts", pictures(count), muxing=NEW_PROGRAM)
    path.write_bytes(path.read_bytes() + part.read_bytes())
    recording = read(path)
    assert [frame.time for frame in recording] == pytest.approx(np.arange(200 + count) / 20)
    assert recording.gaps == []


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".avi", ".asf"])
def test_a_second_file_that_is_joined_on_is_a_gap(tmp_path, suffix):
    recording = read(joined(tmp_path / f"a{suffix}", {}, {}))
    assert (len(list(recording)), spans(recording)) == (COUNT, [(COUNT, COUNT)])
    assert "another file is joined on" in recording.gaps[0].reason


def test_a_fragment_that_is_discarded_at_a_join_is_noticed(tmp_path):
    fragmented = {"muxing": {"movflags": "frag_keyframe+empty_moov"}}
    recording = read(joined(tmp_path / "a.mp4", fragmented, fragmented))
    assert len(list(recording)) < 2 * COUNT
    assert "another file is joined on" in recording.gaps[0].reason
