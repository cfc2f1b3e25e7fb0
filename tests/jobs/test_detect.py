"""One recording, from its file to its results."""

import dataclasses
import pickle
from datetime import datetime
from pathlib import Path

import crossing
import footage
import numpy as np
import pytest
import small_scene
from crossing import EXACT, FPS, box, boxes, record, table
from PIL import Image

import stillscene
from stillscene.io import InputError
from stillscene.jobs.clock import ClockSettings
from stillscene.jobs.recording.continuity import Continuity
from stillscene.jobs.recording.detect import detect_one
from stillscene.jobs.settings import Settings

CROSSING = {25 + step: box(step) for step in range(20)}


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    return crossing.stack(tmp_path_factory.mktemp("input") / "yard_20260301_143000.npy")


def detect(source, out, **options):
    return stillscene.detect(
        source, out, **EXACT | {"fps": FPS, "save": "objects,events"} | options
    )


def test_the_defaults_give_objects_events_clips_and_a_page(tmp_path):
    video, out = footage.encode(tmp_path / "yard.mp4", crossing.frames()), tmp_path / "out"
    report = stillscene.detect(video, out)
    assert (report.status, report.frames, report.seconds) == ("complete", 60, 3)
    assert {path.relative_to(out).as_posix() for path in crossing.snapshot(out)} == {
        *("run.json", "objects.csv", "events.csv", "index.html"),
        *("clips/0001.mp4", "thumbnails/0001.jpg", "tracks.csv", "tracks/0001.jpg"),
    }
    assert set(boxes(out)) >= set(range(30, 45))
    assert (report.events[0].start, report.events[0].end) == pytest.approx((1.25, 2.2), abs=0.2)


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv420p10le", "gray", "gray10le"])
def test_compression_does_not_widen_boxes(pixel_format, tmp_path):
    clip = small_scene.frames(60)
    clip[30:] = small_scene.with_object(clip[30:], speed=2, colour=(255, 220, 40))
    lossy = {"pixel_format": pixel_format, "options": {"crf": "18"}}
    video = footage.encode(tmp_path / "yard.mp4", clip, **lossy)
    stillscene.detect(video, tmp_path / "out", save="objects")
    rows = table(tmp_path / "out" / "objects.csv")
    assert [int(row["frame"]) for row in rows] == list(range(30, 60))
    found = np.array([[int(row[k]) for k in ("left", "top", "width", "height")] for row in rows])
    found[:, 2:] += found[:, :2]
    errors = np.abs(found - [(8 + 2 * step, 14, 28 + 2 * step, 34) for step in range(30)])
    assert np.percentile(errors.max(axis=1), 90) <= 1


def test_tables_and_the_record_hold_exact_values(yard, tmp_path):
    calls = []
    detect(yard, tmp_path, quiet_time=float("inf"), progress=lambda *call: calls.append(call))
    assert calls[-1] == (60, 60)
    assert boxes(tmp_path) == CROSSING
    header, first, *_ = (tmp_path / "objects.csv").read_text().splitlines()
    assert header.startswith("frame,time,id,left,top,width,height,area,x,y")
    assert first.startswith("25,1.25,1,4,14,10,10,100,8.50,18.50,")
    (event,) = table(tmp_path / "events.csv")
    assert list(event.values())[:6] == ["1", "motion", "", "1.25", "2.2", "100"]
    run = record(tmp_path)
    assert (run["status"], run["frames"], run["objects"], run["gaps"]) == ("complete", 60, 1, [])
    assert run["version"] == stillscene.__version__
    assert (run["settings"]["quiet_time"], run["settings"]["padding"]) == ("inf", 2)


def test_an_assumed_rate_is_recorded(yard, tmp_path):
    report = detect(yard, tmp_path, fps=None)
    assert report.events[0].start == 1.0
    assert "25 frames a second were assumed" in record(tmp_path)["assumed"][0]


def test_a_selection_keeps_source_pixels_and_source_time(yard, tmp_path):
    selection = {"start": 1, "end": 2, "every": 2, "scale": 0.5}
    report = detect(yard, tmp_path, **selection, min_area=90, save="objects,masks")
    assert boxes(tmp_path) == {frame: CROSSING[frame] for frame in range(26, 40, 2)}
    assert (report.frames, report.start, report.end) == (10, 1, 2)
    assert (report.events[0].start, report.events[0].peak_area) == (1.3, 100)
    mask = np.asarray(Image.open(tmp_path / "masks/000026.png"))
    assert mask.shape == (48, 64)
    assert (mask[14:24, 6:16] == 255).all() and np.count_nonzero(mask) == 100


def test_regions_hide_motion_and_zones_split_it(yard, tmp_path):
    Image.fromarray(np.mgrid[:48, :64][1] >= 40).save(tmp_path / "wall.png")
    zones = {"left": "0,0 10,48", "right": [[30, 0], [64, 48]], "sky": "0,0 64,8"}
    report = detect(yard, tmp_path / "out", exclude=tmp_path / "wall.png", zone=zones, min_length=0)
    areas = [int(row["area"]) for row in table(tmp_path / "out/objects.csv")]
    assert areas == [100] * 14 + [80, 60, 40, 20]  # as it goes behind the wall
    found = [(event.zone, event.first_frame, event.peak_area) for event in report.events]
    assert found == [("left", 25, 60), ("right", 34, 100)]


@pytest.mark.parametrize(("ignore_still", "end"), [(False, 2.95), (True, 1.45), (None, 1.45)])
def test_a_parked_object_keeps_its_event_open_only_if_asked(tmp_path, ignore_still, end):
    pictures = crossing.frames(visits=[range(5, 11)])
    pictures[11:] = pictures[10]
    parked = crossing.stack(tmp_path / "parked.npy", pictures)
    (event,) = detect(parked, tmp_path / "out", ignore_still=ignore_still).events
    assert event.end == pytest.approx(end, abs=0.11)


def test_a_background_picture_reveals_what_was_there_from_the_start(tmp_path):
    pictures = crossing.frames()
    Image.fromarray(pictures[0]).save(tmp_path / "empty.png")
    parked = crossing.stack(tmp_path / "parked.npy", pictures[[30] * 8])
    detect(parked, tmp_path / "out", background=tmp_path / "empty.png", scale=0.5)
    assert boxes(tmp_path / "out") == dict.fromkeys(range(8), CROSSING[30])

    Image.fromarray(pictures[0, :20]).save(tmp_path / "empty.png")
    with pytest.raises(InputError, match="64x20, but the frames are 64x48"):
        detect(parked, tmp_path / "other", background=tmp_path / "empty.png")


@pytest.mark.parametrize(("two_pass", "last"), [(False, 99), (True, 298)])
def test_learning_covers_the_opening_or_the_whole(tmp_path, monkeypatch, two_pass, last):
    ramp = np.arange(300, dtype=np.uint16)[:, None, None] + np.zeros((8, 8), np.uint16)
    seen = []
    monkeypatch.setattr(
        stillscene.Subtractor, "prime", lambda _, frames: seen.extend(f[0, 0] for f in frames)
    )
    report = detect(crossing.stack(tmp_path / "ramp.npy", ramp), tmp_path / "o", two_pass=two_pass)
    assert (seen[0], report.frames) == (0, 300)
    assert len(seen) >= 64 and seen[-1] == pytest.approx(last, abs=2)


@pytest.mark.parametrize(
    ("count", "fps", "learnt"),
    [(300, 25, range(0, 125, 5)), (12, 25, range(0, 12, 2)), (4, 25, range(4)), (50, 1, range(32))],
)
def test_the_default_learns_five_frames_a_second_but_never_very_few(
    tmp_path, monkeypatch, count, fps, learnt
):
    ramp = np.arange(count).astype(np.uint8)[:, None, None] + np.zeros((8, 8), np.uint8)
    seen = []
    monkeypatch.setattr(
        stillscene.Subtractor, "prime", lambda _, frames: seen.extend(f[0, 0] for f in frames)
    )
    stillscene.detect(crossing.stack(tmp_path / "ramp.npy", ramp), tmp_path / "o", fps=fps, save=())
    assert seen == list(learnt)


def test_damaged_frames_are_gaps_and_never_motion(tmp_path):
    folder, out = tmp_path / "frames", tmp_path / "out"
    folder.mkdir()
    for index, picture in enumerate(crossing.frames()):
        Image.fromarray(picture).save(folder / f"{index}.png")
    (folder / "10.png").write_bytes(b"\x89PNG")
    report = detect(folder, out, save="objects,page")
    assert (report.status, report.frames, report.seconds) == ("partial", 59, 2.95)
    assert [(gap["first"], gap["last"]) for gap in record(out)["gaps"]] == [(10, 10)]
    assert boxes(out) == CROSSING
    assert "Not all of the recording was examined" in (out / "index.html").read_text("utf-8")
    with pytest.raises(InputError, match="no intact frame"):
        detect(folder, tmp_path / "none", start=0.5, end=0.55)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"start_time": "2026-03-01 14:30+01:00"}, "2026-03-01T14:30:01.250+01:00"),
        ({"start_time": datetime(2026, 3, 1, 23, 59, 59)}, "2026-03-02T00:00:00.250"),
        ({"time_pattern": "%Y%m%d_%H%M%S"}, "2026-03-01T14:30:01.250"),
    ],
)
def test_events_get_wall_clock_times(yard, tmp_path, options, expected):
    detect(yard, tmp_path, **options)
    assert table(tmp_path / "events.csv")[0]["start_time"] == expected


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("%Y%m%d%H%M%S", "ch01_20260301143000_20260301150000.mp4"),
        ("%Y-%m-%d %I.%M %p", "door (2) 2026-03-01 02.30 PM.mov"),
        ("%Y-%m-%d/%H/%M.%S", "recordings/2026-03-01/14/30.00.mp4"),
    ],
)
def test_a_time_is_found_within_a_name(pattern, name):
    clock = ClockSettings(time_pattern=pattern)
    assert clock.start_of(Path(name)) == datetime(2026, 3, 1, 14, 30)
    with pytest.raises(InputError, match="holds no time"):
        clock.start_of(Path("ch01_20261399999999.mp4"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"min_are": 3}, "Did you mean 'min_area'"),
        ({"save": ["mask"]}, "Did you mean 'masks'"),
        ({"method": "joint"}, "Unknown method"),
        ({"start_time": "01/03/2026"}, "must be like"),
        ({"time_pattern": "%H%M"}, "the year"),
        ({"two_pass": True, "background": "empty.png"}, "not both"),
        ({"start": 2, "end": 1}, "later than start"),
    ],
)
def test_wrong_options_are_refused_before_anything_is_written(yard, tmp_path, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        detect(yard, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_scene_change_is_an_event_of_its_own(yard, tmp_path, monkeypatch):
    locate = stillscene.Subtractor.locate

    def flagging(self, pixels, time):
        return dataclasses.replace(locate(self, pixels, time), scene_change=time == 0.5)

    monkeypatch.setattr(stillscene.Subtractor, "locate", flagging)
    detect(yard, tmp_path, save="events,page")
    events = [(row["kind"], row["start"]) for row in table(tmp_path / "events.csv")]
    assert events == [("scene-change", "0.5"), ("motion", "1.25")]
    assert "1. Scene change" in (tmp_path / "index.html").read_text("utf-8")


def test_threads_change_nothing(yard, tmp_path):
    detect(yard, tmp_path, threads=1)
    assert boxes(tmp_path) == CROSSING


def test_the_model_identities_and_events_carry_across_files(tmp_path):
    settings = pickle.loads(pickle.dumps(Settings.from_options(**EXACT, fps=FPS)))
    continuity, events = Continuity(), []
    for number, part in enumerate(np.split(crossing.frames(), [35, 50])):
        continuity.following = ["later.npy"] * (number < 2)
        source, out = crossing.stack(tmp_path / f"{number}.npy", part), tmp_path / str(number)
        report = detect_one(source, out, settings, continuity=continuity)
        events.append([(event.number, event.start, event.end) for event in report.events])
    assert events == [[(1, 1.25, 1.7)], [(1, 0, 0.45)], []]
    assert {row["id"] for row in table(tmp_path / "1/objects.csv")} == {"1"}
    assert continuity.clock == 3
