"""Inputs and earlier results are kept, and a run that is cut short leaves valid files."""

import errno
import json
import shutil
import signal

import crossing
import numpy as np
import pytest
import tifffile
from crossing import EXACT, FPS, boxes, record, snapshot, table
from PIL import Image

import stillscene
from stillscene.io import InputError
from stillscene.io.results.folder import ResultFolder
from stillscene.io.results.tables import ObjectTable
from stillscene.io.results.video import Overlay
from stillscene.jobs.recording.saving import FrameCounter
from stillscene.objects.tracking import hindsight


@pytest.fixture
def yard(tmp_path):
    return crossing.stack(tmp_path / "yard.npy")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def detect(source, out, **options):
    return stillscene.detect(source, out, **EXACT, fps=FPS, **options)


def test_earlier_results_go_only_when_asked_and_other_files_stay(yard, out):
    detect(yard, out, save="masks,objects,clips")
    (out / "masks/notes.txt").write_text("mine")
    (out / "index.html").write_text("mine")
    before = snapshot(out)
    with pytest.raises(FileExistsError, match="--overwrite"):
        detect(yard, out, save="events")
    with pytest.raises(InputError):
        detect(yard.with_name("missing.mp4"), out, save="events", overwrite=True)
    assert snapshot(out) == before

    detect(yard, out, save="events", overwrite=True)
    left = {path.name for path in snapshot(out)}
    assert left == {"run.json", "events.csv", "notes.txt", "index.html"}


def test_a_file_of_the_users_is_not_taken_for_ours(yard, out):
    out.mkdir()
    (out / "index.html").write_text("mine")
    with pytest.raises(FileExistsError, match=r"index\.html"):
        detect(yard, out)
    assert snapshot(out) == {out / "index.html": b"mine"}


def test_an_input_is_never_replaced(yard, out):
    detect(yard, out, save="overlay,background,masks")
    before = snapshot(out)
    for source, options in [
        (out / "overlay.mp4", {}),
        (out / "masks", {}),
        (yard, {"background": out / "background.png"}),
    ]:
        with pytest.raises(ValueError, match="would replace the input"):
            detect(source, out, overwrite=True, **options)
    with pytest.raises(ValueError, match="among the input's frames"):
        detect(out / "masks", out / "masks")
    assert snapshot(out) == before


def test_a_refusal_is_recorded_and_does_not_block_the_next_try(yard, out):
    video = yard.with_name("late.npy")
    with pytest.raises(InputError):
        detect(video, out)
    assert record(out)["status"] == "failed"
    assert "late.npy" in record(out)["error"]
    shutil.copy(yard, video)
    assert detect(video, out).status == "complete"


def check_files(out):
    """Check that each file can be read to its end, and holds at least the frames recorded."""
    frames = record(out)["frames"]
    assert not list(out.rglob(".*"))
    assert set(boxes(out)) >= set(range(25, min(frames, 45)))
    assert all(row["moving"] for row in table(out / "objects.csv"))
    if (out / "masks").exists():
        assert len([np.asarray(Image.open(file)) for file in (out / "masks").iterdir()]) >= frames
    if (out / "masks.tif").exists():
        assert len(tifffile.imread(out / "masks.tif")) == frames
    if (out / "coco.json").exists():
        assert len(json.loads((out / "coco.json").read_text())["images"]) >= frames
    return frames


def test_ctrl_c_leaves_everything_that_was_found(yard, out):
    def interrupt(done, total):
        if done == 35:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        detect(yard, out, save="all", progress=interrupt)
    assert check_files(out) == 35
    assert (record(out)["status"], record(out)["last_frame"]) == ("partial", 34)
    assert len(list(stillscene.read(out / "overlay.mp4"))) == 35
    (event,) = table(out / "events.csv")
    assert event["last_frame"] == "34" and (out / event["clip"]).exists()
    assert "interrupted" in (out / "index.html").read_text("utf-8")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_amid_a_frames_results_waits_for_the_rest(yard, out, monkeypatch, number):
    write = ObjectTable.write

    def interrupted(table, findings):
        if findings.index == 34:
            signal.raise_signal(number)
        write(table, findings)

    monkeypatch.setattr(ObjectTable, "write", interrupted)
    monkeypatch.setattr(hindsight, "LOOK_AHEAD_FRAMES", 5)
    before = signal.signal(number, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            detect(yard, out, save="objects,mask-stack,coco", threads=1)
        assert signal.getsignal(number) is signal.default_int_handler
    finally:
        signal.signal(number, before)
    assert (check_files(out), max(boxes(out))) == (40, 39)  # with the frames held back


def test_a_run_that_is_killed_has_never_claimed_to_be_complete(yard, out, monkeypatch):
    monkeypatch.setattr(FrameCounter, "RECORD_SECONDS", 0)
    monkeypatch.setattr(hindsight, "LOOK_AHEAD_FRAMES", 5)
    seen = []
    detect(yard, out, threads=1, progress=lambda done, _: done and seen.append(record(out)))
    assert [run["frames"] for run in seen] == [0] * 5 + list(range(1, 56))
    assert {(run["status"], run["finished"]) for run in seen} == {("partial", False)}


def test_the_record_is_written_before_a_video_can_take_the_last_space(yard, out, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def write(self, findings):
        assert (out / ".reserve").stat().st_size > 100_000
        if findings.index == 30:
            full()

    monkeypatch.setattr(Overlay, "write", write)
    monkeypatch.setattr(
        Overlay, "close", lambda _: monkeypatch.setattr(ResultFolder, "write_record", full)
    )
    with pytest.raises(OSError, match="No space"):
        detect(yard, out, save="objects,events,overlay")
    assert (check_files(out), record(out)["status"]) == (30, "failed")
    assert table(out / "events.csv")[0]["last_frame"] == "29"


@pytest.mark.parametrize("kind", ["objects", "mask-stack", "coco", "overlay"])
def test_running_out_of_space_leaves_valid_files(tmp_path, out, kind, caplog):
    resource = pytest.importorskip("resource")
    visits = [range(start, start + 20) for start in range(25, 800, 20)]
    source = crossing.stack(tmp_path / "busy.npy", crossing.frames(805, visits))
    detect(source, tmp_path / "warm", end=1, save=())
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            detect(source, out, save=["objects", kind])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert 0 < check_files(out) < 805
    assert record(out)["status"] == "failed"
    assert "File too large" in record(out)["error"]
    assert not caplog.records
    if kind == "overlay":
        assert len(list(stillscene.read(out / "overlay.mp4"))) > 0
