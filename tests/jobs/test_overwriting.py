"""Only what an earlier run wrote is deleted, and nothing else is ever replaced."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import crossing
import pytest
from crossing import EXACT, FPS, record, snapshot

import stillscene

LOOKALIKES = [
    *("clips/20260301.mp4", "clips/0001.txt", "thumbnails/2024.psd", "thumbnails/2024.jpg"),
    *("masks/999999.png", "masks/0001.png", "previews/00001.mp4", ".events.csv.part"),
]
NEEDED = [
    *("events.csv", "index.html", "background.png", "background.tif", "masks/000001.png"),
    *("clips/0001.mp4", "clips", "run.json", ".reserve", ".journal"),
]


@pytest.fixture(autouse=True)
def yard(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    crossing.stack("yard.npy")


def detect(input="yard.npy", out="out", **options):
    return stillscene.detect(input, out, **EXACT, fps=FPS, jobs=1, **options)


def put(folder, *names):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text("mine")


def names_in(folder):
    return {path.relative_to(folder).as_posix() for path in snapshot(Path(folder))}


def check_refused(name, *arguments, **options):
    before = snapshot(Path())
    with pytest.raises(FileExistsError, match=name):
        detect(*arguments, **options)
    assert snapshot(Path()) == before


def test_files_that_look_like_results_stay():
    put("out", *LOOKALIKES)
    detect(save="all")
    assert names_in("out") == {"run.json", *record(Path("out"))["files"], *LOOKALIKES}
    detect(save="all", overwrite=True)
    detect(save=(), overwrite=True)
    assert names_in("out") == {"run.json", *LOOKALIKES}
    assert {Path("out", name).read_text() for name in LOOKALIKES} == {"mine"}


@pytest.mark.parametrize("name", NEEDED)
def test_a_file_in_the_way_stops_the_run_before_anything_is_deleted(name):
    detect(["yard.npy"], save="objects")
    put("out/yard", name)
    for how in ({"overwrite": True}, {"resume": True}):
        check_refused(name, "yard.npy", "out/yard", save="all", **how)
        check_refused(name, ["yard.npy"], save="all", **how)


@pytest.mark.parametrize("name", ["events.csv", "masks/000001.png"])
def test_a_result_that_was_edited_is_the_users(name):
    detect(save="events,masks")
    with Path("out", name).open("ab") as file:
        file.write(b"checked")
    assert detect(save="events,masks", resume=True).files[0].skipped
    check_refused(name, save="events,masks", overwrite=True)
    detect(save=(), overwrite=True)
    assert names_in("out") == {"run.json", name}


@pytest.mark.parametrize("name", ["masks/000040.png", "clips/0001.mp4", "index.html"])
def test_a_file_that_comes_during_the_run_stays(name):
    with pytest.raises(FileExistsError, match=name):
        detect(save="masks,clips,page", progress=lambda done, _: done == 5 and put("out", name))
    detect(save=(), overwrite=True)
    assert names_in("out") == {"run.json", name}
    assert Path("out", name).read_text() == "mine"


@pytest.mark.parametrize("name", ["files.csv", ".running/notes.txt", ".checkpoint/best.npz"])
def test_an_archive_keeps_the_users_files_beside_its_folders(name):
    put("out", name)
    check_refused(name, ["yard.npy"], overwrite=True, continuous=True)


@pytest.mark.parametrize("name", ["yard", "yard/masks", "yard/events.csv", "files.csv", ".running"])
def test_links_are_neither_followed_nor_replaced(name):
    detect(["yard.npy"], save="events,masks")
    Path("out/.running").mkdir()
    Path("out", name).rename("elsewhere")
    Path("out", name).symlink_to(Path("elsewhere").absolute())
    check_refused(name, ["yard.npy"], save="events,masks", overwrite=True)
    assert Path("out", name).is_symlink()


@pytest.mark.parametrize("note", [(",\n", ",seen\n"), (",\n", ",\nseen\n"), (",\n", ",,seen\n")])
def test_a_table_of_files_with_a_note_in_it_is_the_users(note):
    detect(["yard.npy"], save="events")
    Path("out/files.csv").write_text(Path("out/files.csv").read_text().replace(*note))
    check_refused("files.csv", ["yard.npy"], save="events", resume=True)


def test_a_result_of_the_first_release_that_is_newer_than_its_run_is_the_users():
    with zipfile.ZipFile(Path(__file__).with_name("results-0.1.0.zip")) as released:
        released.extractall()
    edited = Path("finished/run.json").stat().st_mtime + 60
    os.utime("finished/events.csv", (edited, edited))
    Path("finished").rename("out")
    check_refused("events.csv", "yard.npy", save="events", overwrite=True)


def test_a_record_can_name_only_results_in_its_own_folder():
    detect(save="masks")
    put(".", "secret.txt", "out/notes.txt", "album/0001.jpg")
    Path("out/thumbnails").symlink_to(Path("album").absolute())
    names = ["../secret.txt", "masks/../../secret.txt", str(Path("secret.txt").absolute())]
    names += ["notes.txt", "thumbnails/0001.jpg"]
    forged = record(Path("out")) | {"files": dict.fromkeys(names, "")}
    Path("out/run.json").write_text(json.dumps(forged))
    Path("out/.journal").write_text("\n".join(["Files written by stillscene", *names]))
    detect(save=(), overwrite=True)
    assert all(Path("out", name).read_text() == "mine" for name in names)


@pytest.mark.parametrize("frame", [1, 59])
def test_the_files_of_a_killed_run_are_known(frame):
    def copy(done, total):
        if done == frame:
            shutil.copytree("out", "killed")

    detect(save="all", threads=1, quiet_time=0.2, progress=copy)
    put("killed", *LOOKALIKES, "masks/000059.png", "clips/0001.mp4")
    detect(out="killed", save=(), overwrite=True)
    assert names_in("killed") == {"run.json", *LOOKALIKES, "masks/000059.png", "clips/0001.mp4"}


@pytest.mark.parametrize("how", ["overwrite", "resume"])
@pytest.mark.parametrize("folder", ["finished", "killed", "archive/yard"])
def test_results_of_the_first_release_are_known(folder, how):
    """`finished` took every fifth frame; `killed` got SIGKILL after the first of two events."""
    with zipfile.ZipFile(Path(__file__).with_name("results-0.1.0.zip")) as released:
        released.extractall()
    mine = {*LOOKALIKES, "masks/000073.png", "clips/0003.mp4", "thumbnails/0004.jpg"}
    mine |= {"background.tif", "background.png", "index.html", "masks/000005.png"}
    put(folder, *mine)
    input, out = (["yard.npy"], "archive") if "/" in folder else ("yard.npy", folder)
    assert detect(input, out, save="objects", **{how: True}).status == "complete"
    left = {name for name in names_in(folder) if name != ".coco.json.part"}
    assert left == {"run.json", "objects.csv", "tracks.csv", *mine}
