"""The rate, length and times of videos with pauses, varying rates, wrong headers and cuts."""

import numpy as np
import pytest
from footage import COUNT, MJPEG, encode, pictures, with_edits, x264

from stillscene.io import read
from stillscene.io.video import timing

PAUSED = np.arange(COUNT) / 20 + 3600 * (np.arange(COUNT) >= 9)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".flv"])
@pytest.mark.parametrize(
    ("steps", "fps"),
    [
        ([0.05, 3600, *[0.05] * 33], 20),
        ([0.05, 0.05, 0.05, 0.05, 60] * 7, 20),
        ([*[1] * 2, *[0.04] * 10, *[0.2] * 14, *[0.04] * 9], 25),
        ([0.1, 0.1, 0.2, 0.1, 0.1] * 7, 10),
        ([1 / 30] * 35, 30),
        ([10] * 35, 0.1),
        ([0.001, 0.001, 0.001, 0.001, 0.196] * 7, 25),
    ],
    ids=["pause", "pauses", "varying", "dropped", "rounded", "time-lapse", "bursts"],
)
def test_fps_is_the_typical_rate_whatever_the_header_says(tmp_path, suffix, steps, fps):
    recording = read(encode(tmp_path / f"a{suffix}", times=np.cumsum([0, *steps])))
    assert recording.fps == pytest.approx(fps, rel=0.008)
    assert recording.frame_count == COUNT
    assert recording.duration == pytest.approx(sum(steps) + 1 / fps, abs=0.01)


def test_empty_frames_of_an_avi_are_not_counted(tmp_path):
    recording = read(encode(tmp_path / "a.avi", times=np.arange(COUNT) / 5, **MJPEG))
    assert (recording.fps, recording.frame_count) == (pytest.approx(5), COUNT)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize("pause", [0, 3600])
def test_a_long_file_is_estimated_from_a_sample(tmp_path, monkeypatch, suffix, pause):
    monkeypatch.setattr(timing, "_MOST_FRAMES", 40)
    times = np.arange(200) / 20 + pause * (np.arange(200) >= 100)
    recording = read(encode(tmp_path / f"a{suffix}", pictures(200), times=times))
    assert recording.fps == pytest.approx(20)
    assert recording.frame_count == pytest.approx(200, abs=30 if pause else 0)
    assert recording.duration == pytest.approx(10 + pause, abs=0.06)


def test_a_part_is_counted_across_a_pause(tmp_path):
    recording = read(encode(tmp_path / "a.mp4", times=PAUSED), start=0.2, end=3601)
    assert recording.frame_count == len(list(recording)) == 16


def test_spread_spends_no_frames_on_a_pause(tmp_path):
    chosen = [frame.index for frame in read(encode(tmp_path / "a.mp4", times=PAUSED)).spread(12)]
    assert len(chosen) == 12
    assert max(np.diff([*chosen, COUNT])) <= 5


@pytest.mark.parametrize("b_frames", [0, 3])
@pytest.mark.parametrize(
    "edits", [[(0, 10), (23, 10)], [(2, 5), (13, 4), (30, 6)], [(20, 16), (5, 10)]]
)
def test_time_runs_on_across_the_cuts_of_an_edit_list(tmp_path, edits, b_frames):
    path = encode(tmp_path / "a.mp4", muxing={"movflags": "0"}, **x264(b_frames))
    whole = list(read(path))
    kept = [whole[first + number] for first, count in edits for number in range(count)]
    recording = read(with_edits(path, *edits))
    frames = list(recording)
    late = 0.101 if b_frames else 1e-9  # FFmpeg delays an edit that begins among reordered frames
    assert [frame.time for frame in frames] == pytest.approx(np.arange(len(kept)) / 20, abs=late)
    assert all(map(np.array_equal, frames, kept))
    assert (recording.frame_count, recording.gaps) == (len(kept), [])
    for start in np.arange(len(kept) - 1) / 20:
        part, rest = list(read(path, start=start)), [f for f in frames if f.time > start - 0.01]
        assert [frame.index for frame in part] == [frame.index for frame in rest]
        assert all(map(np.array_equal, part, rest))
