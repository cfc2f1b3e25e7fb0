"""Damaged videos: what is given is exact, and everything else is listed."""

import numpy as np
import pytest
from footage import COUNT, MJPEG, X265, encode, packet_places, pictures, spans, x264

from stillscene.io import read


def spoil(path, data, **options):
    """Read `data` in place of a sound video, and check all that is given against the sound one."""
    sound = list(read(path))
    spoilt = path.with_stem("spoilt")
    spoilt.write_bytes(data)
    recording = read(spoilt, **options)
    frames = list(recording)
    for frame in frames:
        assert frame.time == pytest.approx(sound[frame.index].time)
        assert np.array_equal(frame, sound[frame.index])
    for gap in recording.gaps:
        assert (gap.start, gap.end) == pytest.approx((gap.first / 20, (gap.last + 1) / 20))
    listed = [index for gap in recording.gaps for index in range(gap.first, gap.last + 1)]
    accounted = sorted(listed + [frame.index for frame in frames])
    assert accounted == list(range(accounted[0], accounted[-1] + 1))
    return recording


def zeroed(path, start, stop):
    data = path.read_bytes()
    return data[:start] + bytes(stop - start) + data[stop:]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".ts", ".m2ts", ".flv"])
def test_a_hole_spoils_frames_until_the_next_keyframe(tmp_path, suffix, threads):
    path = encode(tmp_path / f"a{suffix}")
    places = packet_places(path)
    data = zeroed(path, places[12][0] + places[12][1] // 2, places[15][0])
    assert spans(spoil(path, data, threads=threads)) == [(12, 17)]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
@pytest.mark.parametrize("kind", [x264(), MJPEG], ids=["h264", "mjpeg"])
def test_a_file_cut_short_lists_all_that_its_header_promised(tmp_path, suffix, kind):
    path = encode(tmp_path / f"a{suffix}", **kind)
    place, size = packet_places(path)[22]
    recording = spoil(path, path.read_bytes()[: place + size // 2])
    assert spans(recording) == [(22, COUNT - 1)]
    assert "cut short" in recording.gaps[0].reason


OTHER_CONTAINERS = {
    "h264.flv": x264(2),
    "sorenson.flv": {"codec": "flv"},
    "a.wmv": {"codec": "wmv2"},
    "a.ivf": {"codec": "libvpx"},
    "a.ogv": {"codec": "libvpx"},
    "a.mpg": {"codec": "mpeg2video"},
    "a.y4m": {"codec": "rawvideo"},
    "a.gif": {"codec": "gif", "pixel_format": "rgb8"},
}


@pytest.mark.parametrize("name", OTHER_CONTAINERS)
def test_a_cut_is_reported_in_any_container(tmp_path, name):
    path = encode(tmp_path / name, pictures(100), **OTHER_CONTAINERS[name])
    data, whole = path.read_bytes(), read(path)
    sound = list(whole)
    assert (len(sound), whole.gaps) == (100, [])
    for share in (0.41, 0.47, 0.53, 0.59, 0.66, 0.72):
        path.write_bytes(data[: int(share * len(data))])
        recording = read(path)
        assert all(np.array_equal(frame, sound[frame.index]) for frame in recording)
        assert recording.gaps
        if path.suffix in (".flv", ".wmv", ".ivf"):
            assert recording.gaps[-1].last == 99


@pytest.mark.parametrize("kind", [x264(), x264(3), X265], ids=["h264", "reordered", "hevc"])
@pytest.mark.parametrize("suffix", [".mp4", ".ts"])
def test_random_holes_and_cuts_never_give_a_wrong_frame(tmp_path, kind, suffix):
    path = encode(tmp_path / f"a{suffix}", **kind)
    places = packet_places(path)
    for start in np.random.default_rng(1).integers(places[9][0], places[-8][0], 5).tolist():
        assert spoil(path, zeroed(path, start, start + 1024)).gaps
        assert spoil(path, path.read_bytes()[: start | 1]).gaps


def test_whole_frames_missing_from_a_transport_stream_cost_none_before_them(tmp_path):
    path = encode(tmp_path / "a.ts")
    places, data = packet_places(path), path.read_bytes()
    assert spans(spoil(path, data[: places[12][0]] + data[places[14][0] :])) == [(12, 17)]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize("extra", ["", ":cqm=jvt"])
def test_frames_lost_before_a_sound_file_was_written_are_found(tmp_path, suffix, extra):
    path = encode(tmp_path / f"a{suffix}", **x264(0, extra))
    lossy = encode(tmp_path / f"b{suffix}", leave_out=(12, 13), **x264(0, extra))
    assert spans(spoil(path, lossy.read_bytes())) == [(12, 17)]


def test_frames_before_the_first_keyframe_are_a_gap(tmp_path):
    recording = read(encode(tmp_path / "a.ts", leave_out=range(4)))
    first = next(iter(recording))
    assert (first.index, first.time, spans(recording)) == (5, 0.25, [(0, 4)])


def test_damage_to_a_picture_that_stands_alone_costs_only_that_one(tmp_path):
    path = encode(tmp_path / "a.avi", **MJPEG)
    place, size = packet_places(path)[12]
    assert spans(spoil(path, zeroed(path, place, place + size))) == [(12, 12)]


@pytest.mark.parametrize("every", [1, 4])
def test_frames_of_another_size_are_one_gap(tmp_path, every):
    parts = [pictures(9), pictures(9, 32, 32), pictures(9)]
    path = tmp_path / "a.ts"
    path.write_bytes(b"".join([encode(path, part).read_bytes() for part in parts]))
    recording = read(path, every=every)
    assert [frame.index for frame in recording] == [
        index for index in range(0, 27, every) if not 9 <= index < 18
    ]
    assert list(map(str, recording.gaps)) == [
        "frames 9-17 (0.45-0.90 s): the size changes from 64x48 to 32x32"
    ]


def test_gaps_are_those_of_the_part_read_and_of_the_latest_loop(tmp_path):
    path = encode(tmp_path / "a.mp4")
    data = path.read_bytes()[: packet_places(path)[22][0]]
    assert spoil(path, data, end=1).gaps == []
    recording = spoil(path, data, start=0.5, end=1.5)
    assert len(list(recording)) == 12
    assert all(frame.index < 22 for frame in recording.spread(5))
    assert spans(recording) == [(22, 29)]
