"""Many recordings: names, files.csv, resuming and continuous footage, all in this process."""

import pickle
import shutil
from pathlib import Path

import crossing
import footage
import numpy as np
import pytest
from crossing import EXACT, record, table

import stillscene
from stillscene.cli import main
from stillscene.jobs.archive import working
from stillscene.jobs.archive.naming import name_folders
from stillscene.jobs.archive.run_directory import open_run_directory

OPTIONS = {**EXACT, "fps": 20, "save": "objects,events", "jobs": 1}
COMMAND = "--method crossing:FirstFrame --fps 20 --save objects,events --jobs 1"


@pytest.fixture(autouse=True)
def night(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("front/clip", "back/clip", "back/dawn"):
        Path("night", name).parent.mkdir(parents=True, exist_ok=True)
        crossing.stack(f"night/{name}.npy")


def detect(input="night", out="out", **options):
    return stillscene.detect(input, out, **OPTIONS | options)


def skipped(report):
    return [each.out.name for each in report.files if each.skipped]


def results(out):
    return {path.relative_to(out): path.read_text() for path in Path(out).glob("*/*.csv")}


def split(frames, length, names="{}"):
    Path("camera").mkdir(exist_ok=True)
    for number, first in enumerate(range(0, len(frames), length)):
        crossing.stack(f"camera/{names.format(number)}.npy", frames[first : first + length])


def test_each_recording_gets_what_it_would_get_alone():
    seen = []
    report = detect(progress=lambda done, total: seen.append((done, total)))
    stillscene.detect("night/back/dawn.npy", "alone", **OPTIONS)
    assert (report.status, seen[-1]) == ("complete", (3, 3))
    assert {path.name for path in Path("out").iterdir()} == {
        *("files.csv", "back_clip", "dawn", "front_clip")
    }
    for each in report.files:
        assert table(each.out / "objects.csv") == table(Path("alone/objects.csv")) != []
        assert (each.frames, each.events, each.seconds) == (60, 1, 3)


def test_bad_files_are_named_and_stop_nothing(capsys):
    Path("night/=empty.mp4").touch()
    video = footage.encode(Path("night/torn.ts"), crossing.frames())
    data, places = bytearray(video.read_bytes()), footage.packet_places(video)
    data[places[11][0] : places[14][0]] = bytes(places[14][0] - places[11][0])
    video.write_bytes(data)
    assert main(f"detect night =gone.mp4 night/torn.ts -o out {COMMAND}".split()) == 3
    out, err = capsys.readouterr()
    assert not out and "3 complete, 2 failed, 1 partial" in err
    assert "Not read: night/=empty.mp4: the file is empty" in err
    assert "Not read: night/torn.ts: frames 11-17" in err
    rows = {row["file"]: row for row in table(Path("out/files.csv"))}
    assert len(rows) == 6 and rows["'=gone.mp4"]["status"] == "failed"
    torn = [rows["night/torn.ts"][key] for key in ("status", "seconds", "gaps", "gap_seconds")]
    assert torn == ["partial", "2.65", "1", "0.35"]
    assert main(f"detect a.mp4 b.mp4 -o none {COMMAND}".split()) == 1


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ("/a/x.mp4 /a/y.mp4", "x y"),
        ("/a/1/x.mp4 /b/1/x.mp4 /b/2/x.mp4", "a_1_x b_1_x 2_x"),
        ("/a/x.mp4 /a/x.avi", "x.mp4 x.avi"),
        ("/a/x.mp4 /b/X.mp4 /c/a_x.mp4", "x_1 b_X a_x"),
        ("/a/files.csv.mp4 /a/.running.mp4", "a_files.csv running"),
    ],
)
def test_names_are_short_and_distinct(paths, names):
    assert name_folders([Path(path) for path in paths.split()], {}, ()) == names.split()


def test_earlier_results_are_not_replaced_unasked():
    detect(["night/back/dawn.npy"])
    Path("other").mkdir()
    Path("other/files.csv").write_text("my own list")
    before = crossing.snapshot(Path())
    with pytest.raises(FileExistsError, match="--resume"):
        detect()
    with pytest.raises(FileExistsError, match="not a table of results"):
        detect(out="other", resume=True)
    with pytest.raises(FileExistsError, match="already holds"):
        detect("night/back/clip.npy", "out/dawn", resume=True)
    with open_run_directory(Path("out")), pytest.raises(FileExistsError, match="Another run"):
        detect(resume=True)
    assert crossing.snapshot(Path()) == before
    assert not skipped(detect(overwrite=True))


def test_an_input_among_earlier_results_is_not_removed():
    detect(["night/back/dawn.npy"], save="masks")
    clip = crossing.stack(Path("out/dawn/masks/0001.npy"))
    with pytest.raises(ValueError, match="would replace the input"):
        detect(["night/back/dawn.npy", clip], overwrite=True)


def test_resume_redoes_only_what_has_changed():
    detect()
    assert len(skipped(detect(resume=True, threads=1))) == 3
    crossing.stack("night/back/dawn.npy", crossing.frames(50))
    Path("out/front_clip/objects.csv").unlink()
    shutil.copy("night/back/clip.npy", "night/front/dawn.npy")
    report = detect(resume=True)
    assert skipped(report) == ["back_clip"]
    frames = {each.out.name: each.frames for each in report.files}
    assert frames == {"back_clip": 60, "dawn": 50, "front_clip": 60, "front_dawn": 60}
    assert not skipped(detect(resume=True, min_area=5))


def test_one_recording_resumes_in_its_own_layout():
    detect("night/back/dawn.npy")
    assert skipped(detect("night/back/dawn.npy", resume=True)) == ["out"]
    assert sorted(path.name for path in Path("out").iterdir()) == [
        *("events.csv", "objects.csv", "run.json", "tracks.csv")
    ]


def test_ctrl_c_closes_the_files_and_resume_finishes(monkeypatch):
    monkeypatch.setattr(working, "_POSTING_SECONDS", 0)

    def interrupt(done, total):
        if Path("out/back_clip/objects.csv").exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        detect(method="troublesome:Slow", progress=interrupt)
    statuses = [row["status"] for row in table(Path("out/files.csv"))]
    assert statuses == ["partial", "pending", "pending"]
    assert record(Path("out/back_clip"))["finished"]
    assert detect(resume=True).status == "complete"


def test_continuous_files_give_what_one_file_gives():
    frames = crossing.frames(90)
    split(frames, 30)
    detect(crossing.stack("whole.npy", frames), "whole")
    report = detect("camera", continuous=True, start_time="2026-03-01 23:59:59")
    boxes = {
        30 * number + frame: box
        for number, each in enumerate(report.files)
        for frame, box in crossing.boxes(each.out).items()
    }
    assert boxes == crossing.boxes(Path("whole"))
    events = [row for each in report.files for row in table(each.out / "events.csv")]
    assert [(row["event"], row["start_time"][11:], row["end_time"][11:]) for row in events] == [
        ("1", "00:00:00.250", "00:00:00.450"),
        ("1", "00:00:00.500", "00:00:01.200"),
    ]


def test_an_event_that_is_long_enough_only_in_a_later_file_keeps_its_start():
    split(crossing.frames(), 10)
    options = {"start_time": "2026-03-01", "min_length": 0.5, "save": "events,page"}
    report = detect("camera", continuous=True, **options)
    rows = [row for each in report.files for row in table(each.out / "events.csv")]
    spans = [(row["start"], row["end"], row["peak_time"], row["start_time"][17:]) for row in rows]
    assert spans == [("-0.25", "0.45", "0.0", "01.250"), ("0", "0.2", "0.0", "02.000")]
    assert "-0:00.2 to 0:00.4" in (report.files[3].out / "index.html").read_text("utf-8")


def test_the_opening_of_short_continuous_files_is_learnt_from_several():
    frames = crossing.frames(60, [range(20)])
    split(frames, 5)
    default = {"method": "joint-meanshift", "save": "objects"}
    report = detect("camera", continuous=True, **default)
    found = [box for each in report.files for box in crossing.boxes(each.out).values()]
    assert found == [crossing.box(step) for step in range(20)]
    assert not any("few frames" in text for each in report.files for text in each.assumed)
    assert "few frames" in detect("camera/0.npy", "alone", **default).assumed[-1]


def test_continuous_files_follow_the_times_in_their_names():
    split(crossing.frames(), 30)
    Path("camera/0.npy").rename("camera/z 31-12-2026 235900.npy")
    Path("camera/1.npy").rename("camera/a 01-01-2027 000000.npy")
    first, second = detect("camera", continuous=True, time_pattern="%d-%m-%Y %H%M%S").files
    assert first.input.name.startswith("z") and "for 58 s before" in second.assumed[0]
    assert [table(each.out / "events.csv")[0]["event"] for each in (first, second)] == ["1", "2"]


def test_continuous_footage_survives_a_bad_file_and_a_new_size():
    split(crossing.frames(120), 30)
    Path("camera/1.npy").write_text("spoilt")
    crossing.stack("camera/3.npy", crossing.frames(30, ())[:, :32])
    files = detect("camera", continuous=True, start_time="2026-03-01").files
    assert [each.status for each in files] == ["complete", "failed", "complete", "complete"]
    assert files[2].start_time is None and "new model" in files[3].assumed[-1]
    again = detect("camera", continuous=True, start_time="2026-03-01", resume=True)
    assert skipped(again) == ["0", "2"]


def test_continuous_footage_resumes_in_mid_event_when_more_has_come():
    split(crossing.frames(), 15)
    Path("camera/3.npy").rename("later.npy")
    detect("camera", continuous=True, save="objects,events,page")
    Path("later.npy").rename("camera/3.npy")
    report = detect("camera", continuous=True, save="objects,events,page", resume=True)
    detect("camera", "at-once", continuous=True, save="objects,events,page")
    assert skipped(report) == ["0", "1"]
    assert results("out") == results("at-once")


@pytest.mark.parametrize("fault", ["code", "cut short", "later format"])
def test_a_checkpoint_that_is_not_plain_whole_data_is_ignored(fault):
    split(crossing.frames(), 20)
    detect("camera", continuous=True)
    (file,) = Path("out/.checkpoint").glob("*.json")
    text = file.read_text()
    if fault == "code":
        file.rename(file.with_suffix(".events")).write_bytes(pickle.dumps(Path("elsewhere")))
    else:
        later = text.replace('"format": 2', '"format": 3')
        file.write_text(text[:-9] if fault == "cut short" else later)
    crossing.stack("camera/2.npy", np.load("camera/1.npy"))
    report = detect("camera", continuous=True, resume=True)
    assert (report.status, skipped(report)) == ("complete", [])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start_time": "2026-03-01"}, "cannot be right for 3"),
        ({"continuous": True, "end": 1}, "would not be continuous"),
        ({"scheduler": "somewhere"}, "jobs or scheduler"),
        ({"jobs": 0}, "jobs must be"),
        ({"input": []}, "empty"),
    ],
)
def test_contradictions_are_refused_before_anything_is_written(options, cause):
    with pytest.raises(ValueError, match=cause):
        detect(**options)
    assert not Path("out").exists()
