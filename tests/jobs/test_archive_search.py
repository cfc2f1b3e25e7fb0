"""Every recording under an input is examined, or listed with a reason."""

import os
import shutil
from pathlib import Path

import crossing
import numpy as np
import pytest
import tifffile
from crossing import EXACT, record, table
from PIL import Image

import stillscene
from stillscene.cli import main
from stillscene.io import InputError

FRAMES = crossing.frames(30, ())


@pytest.fixture(autouse=True)
def night(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add("yard.npy")


def add(*names):
    for name in names:
        Path("night", name).parent.mkdir(parents=True, exist_ok=True)
        with Path("night", name).open("wb") as file:
            crossing.stack(file, FRAMES)


def add_images(folder, count, suffix="png"):
    Path("night", folder).mkdir(parents=True, exist_ok=True)
    for index in range(count):
        Image.fromarray(FRAMES[index]).save(f"night/{folder}/{index}.{suffix}")


def detect(input="night", out="out", **options):
    return stillscene.detect(input, out, **EXACT, **{"save": (), "jobs": 1} | options)


def examined(report, status="complete"):
    return {each.input.as_posix()[6:] for each in report.files if each.status == status}


def excluded(report):
    return {path.as_posix()[6:]: reason for path, reason in report.excluded}


def test_odd_names_and_a_foreign_record_hide_nothing():
    names = {"@home/a.npy", "$5/b.npy", "@c.npy", "trial/d.npy", "trial/deeper/e.npy"}
    add(*names)
    Path("night/trial/run.json").write_text('{"mouse": 7}')
    report = detect()
    assert (examined(report), report.excluded) == ({"yard.npy", *names}, [])


def test_results_are_not_input_but_recordings_among_them_are():
    add("cam/a.npy", "cam/clips/mine.npy")
    crossing.stack("night/cam/a.npy")
    detect("night/cam/a.npy", "night/cam", save="all")
    for _ in range(2):
        report = detect(out="night/out", save="all", resume=True)
        assert examined(report) == {"yard.npy", "cam/a.npy", "cam/clips/mine.npy"}
        assert excluded(report) == {"cam": "an earlier run's results"}
    with pytest.raises(InputError, match=r"no recording to read.*earlier run's results"):
        detect("night/out/yard")


def test_what_is_passed_over_is_named_everywhere(capsys):
    add(".a.npy", ".old/b.npy", "$RECYCLE.BIN/c.npy", "d.dat", ".git/index", "day/e.npy")
    add_images("day", 3)
    Path("night/notes.txt").write_text("no footage")
    Path("night/zlink.npy").symlink_to("yard.npy")
    Path("night/day/up").symlink_to("..")
    reasons = {
        **dict.fromkeys([".a.npy", ".old", "$RECYCLE.BIN"], "hidden"),
        **{"d.dat": "not named like", "day": "thumbnails", "day/up": "the same folder as night"},
        "zlink.npy": "the same recording as night/yard.npy",
    }
    report = detect()
    assert examined(report) == {"yard.npy", "day/e.npy"}
    assert excluded(report).keys() == reasons.keys()
    assert main(["detect", "night", "-o", "out", "--resume", "--method", *EXACT.values()]) == 0
    shown = capsys.readouterr().err.splitlines()
    rows = {row["file"]: row for row in table(Path("out/files.csv"))}
    for name, reason in reasons.items():
        row = rows[f"night/{name}"]
        assert row["status"] == "excluded" and reason in row["error"]
        assert any(f"night/{name}" in line and reason in line for line in shown)
    assert ".a.npy" not in excluded(detect(["night", "night/.a.npy"], "both"))


def test_bad_links_and_closed_folders_fail_alone(monkeypatch):
    add("closed/a.npy")
    for name, target in {"loop": "loop", "loop.mp4": "loop.mp4", "disk": "/unmounted"}.items():
        Path("night", name).symlink_to(target)
    contents = Path.iterdir

    def iterdir(folder):
        if folder.name == "closed":
            raise PermissionError(13, "Permission denied")
        return contents(folder)

    monkeypatch.setattr(Path, "iterdir", iterdir)
    os.mkfifo("night/pipe")
    for _ in range(2):
        report = detect(resume=True)
        assert (report.status, examined(report)) == ("partial", {"yard.npy"})
        assert {each.input.name: each.error for each in report.files if each.error} == {
            **dict.fromkeys(["loop", "loop.mp4"], "too many levels of symbolic links"),
            **{"disk": "no such file or directory", "closed": "permission denied"},
        }


def test_images_hide_no_recording_beside_or_under_them():
    add_images("site", 2)
    add_images("site/camera", 25, "tif")
    add("site/camera/a.npy")
    tifffile.imwrite("night/site/camera/small.tif", FRAMES[:3, :16, :16], photometric="rgb")
    names = {"site", "site/camera", "site/camera/a.npy", "site/camera/small.tif"}
    assert examined(detect()) == {"yard.npy", *names}


def test_no_stack_or_animation_passes_for_an_image():
    add_images("stills", 25, "tif")
    tifffile.imwrite("night/stills/25.tif", np.zeros((6, 16, 16), np.uint8), compression="zlib")
    add("cut/a.npy")
    Path("night/cut/stack.tif").write_bytes(b"II*\0\xff\xff\0\0")
    first, *rest = map(Image.fromarray, FRAMES)
    first.save("night/moving.webp", save_all=True, append_images=rest)
    report = detect()
    assert examined(report) == {"yard.npy", "cut/a.npy", "stills", "stills/25.tif"}
    assert excluded(report).keys() == {"cut/stack.tif", "moving.webp"}


def test_one_folder_of_images_says_what_it_left_out():
    add_images("frames", 25)
    shutil.copytree("night/frames", "night/frames/small")
    report = detect("night/frames")
    assert report.assumed[-1].startswith("Not examined: night/frames/small: its images were")
    assert (report.frames, record(Path("out"))["assumed"]) == (25, report.assumed)
