"""Clips hold the event's own frames, bit for bit wherever the input can be copied."""

import crossing
import footage
import numpy as np
import pytest
from crossing import EXACT, FPS, table

import stillscene

VISITS = (range(22, 30), range(62, 70))
VP8 = {"codec": "libvpx", "options": {"g": "9", "b": "2M"}}
COPIED = {
    "plain.mp4": ({}, ".mp4"),
    "b_frames.mp4": (footage.x264(3), ".mp4"),
    "open_groups.mp4": (footage.x264(3, ":open-gop=1"), ".mp4"),
    "b_frames.mkv": (footage.x264(3), ".mp4"),
    "late.ts": (footage.x264(2) | {"times": 3600 + np.arange(80) / FPS}, ".mp4"),
    "variable.mp4": ({"times": np.cumsum([0.05, 0.05, 0.1, 0.04] * 20)}, ".mp4"),
    "rotated.mov": ({"prepare": lambda stream: stream.set_display_rotation(90)}, ".mp4"),
    "hevc.mp4": (footage.X265, ".mp4"),
    "hevc.ts": (footage.X265, ".mp4"),
    "bare.h264": ({}, ".mp4"),
    "h264.avi": ({}, ".mp4"),
    "vp8.webm": (VP8, ".webm"),
    "b_frames.avi": (footage.x264(2), ".avi"),
    "mjpeg.avi": (footage.MJPEG, ".avi"),
    "ffv1.mkv": ({"codec": "ffv1", "options": {"g": "1"}}, ".mkv"),
}


def events_of(source, out, **options):
    stillscene.detect(source, out, **EXACT, **{"padding": 0.2} | options)
    events = table(out / "events.csv")
    assert len(events) == 2
    return events


@pytest.mark.parametrize("name", COPIED)
def test_a_clip_is_a_copy_from_the_keyframe_before_the_event(tmp_path, name):
    encoding, suffix = COPIED[name]
    source = footage.encode(tmp_path / name, crossing.frames(80, VISITS), **encoding)
    original, out = list(stillscene.read(source)), tmp_path / "out"
    for event in events_of(source, out):
        assert event["clip"].endswith(suffix)
        start, end = float(event["clip_start"]), float(event["clip_end"])
        assert -1e-6 <= float(event["start"]) - 0.2 - start < 0.6
        assert 0.2 <= end - float(event["end"]) < 0.35
        expected = [frame for frame in original if start - 1e-3 < frame.time < end - 0.051]
        copied = list(stillscene.read(out / event["clip"]))
        assert len(expected) <= len(copied) <= len(expected) + 5
        for frame, copy in zip(expected, copied, strict=False):
            assert np.array_equal(frame.pixels, copy.pixels)
            assert copy.time + start == pytest.approx(frame.time, abs=2e-3)

    page = (out / "index.html").read_text("utf-8")
    playable = f"clips/0001{suffix}" if suffix in (".mp4", ".webm") else "previews/0001.mp4"
    assert f'data-video="{playable}"' in page
    assert len(list(stillscene.read(out / playable))) >= 12


@pytest.mark.parametrize("name", ["full_colour.mp4", "full_colour.ts"])
def test_the_encoders_version_goes_with_each_clip_of_444_video(tmp_path, name):
    source = footage.encode(tmp_path / name, crossing.frames(80, VISITS), pixel_format="yuv444p")
    for event in events_of(source, tmp_path / "out"):
        clip = tmp_path / "out" / event["clip"]
        assert clip.read_bytes().count(b"x264 - core") == 1
        assert len(list(stillscene.read(clip))) >= 16


@pytest.mark.parametrize("name", ["stack.npy", "b_frames.h264"])
def test_input_that_cannot_be_copied_is_encoded(tmp_path, name):
    pictures = crossing.frames(80, VISITS)
    write = {".npy": crossing.stack, ".h264": lambda *a: footage.encode(*a, **footage.x264(3))}
    source = write[(tmp_path / name).suffix](tmp_path / name, pictures)
    events = events_of(source, tmp_path / "out", fps=FPS)
    for event, visit in zip(events, VISITS, strict=True):
        clip = np.array(list(stillscene.read(tmp_path / "out" / event["clip"])))
        assert footage.difference(clip, pictures[visit.start - 4 : visit.stop + 4]) < 5


@pytest.mark.parametrize("name", ["yard.mp4", "yard.npy"])
def test_clips_may_overlap_and_reach_past_both_ends(tmp_path, name):
    write = footage.encode if name.endswith("mp4") else crossing.stack
    source = write(tmp_path / name, crossing.frames(80, VISITS))
    for event in events_of(source, tmp_path / "out", padding=60):
        assert len(list(stillscene.read(tmp_path / "out" / event["clip"]))) == 80


def test_a_clip_over_a_cut_in_the_edit_list_has_only_the_frames_that_are_shown(tmp_path):
    frames = crossing.frames(80, VISITS)
    source = footage.encode(tmp_path / "cut.mp4", frames, muxing={"movflags": "0"})
    footage.with_edits(source, (0, 32), (40, 40))
    event = events_of(source, tmp_path / "out", padding=0.3)[0]
    clip = np.array(list(stillscene.read(tmp_path / "out" / event["clip"])))
    assert footage.difference(clip, frames[[*range(16, 32), *range(40, 44)]]) < 5


def test_a_clip_that_reaches_into_a_part_in_another_codec_ends_before_it(tmp_path):
    first = footage.encode(tmp_path / "a.ts", crossing.frames(80, VISITS))
    other = {"codec": "mpeg2video", "muxing": {"mpegts_start_pid": "300"}}
    first.write_bytes(first.read_bytes() + footage.encode(tmp_path / "b.ts", **other).read_bytes())
    event = events_of(first, tmp_path / "out", padding=1)[1]
    clip = stillscene.read(tmp_path / "out" / event["clip"])
    assert (len(list(clip)), clip.gaps, event["clip_end"]) == (38, [], "4.0")
