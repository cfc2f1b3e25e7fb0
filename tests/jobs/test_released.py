"""What release 0.1.0 stored is carried on with, also once a later release has more options.

saved/0.1.0.zip was made by that release from `FRAMES`: the result folders `apart` and `joined`, the
second with its checkpoint; a camera's `state` after 25 frames; and each method's fingerprints.
"""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import crossing
import numpy as np
import pytest
from crossing import table, watch_frames

import stillscene
from stillscene.jobs import api
from stillscene.jobs import settings as job_settings
from stillscene.jobs.analyser import Analyser
from stillscene.jobs.fingerprint import fingerprint_of, model_fingerprint
from stillscene.jobs.settings import Settings
from stillscene.parameters import parameter
from stillscene.subtractor import options as detector_options

FRAMES = np.ascontiguousarray(crossing.frames()[:, 10:28])
ARCHIVE = {"method": "gaussian", "fps": 20, "save": "objects,events", "jobs": 1, "min_area": 20}
LIVE = {"state": "state", "exclude": "0,0 2,18", "ignore_still": True, "min_area": 20}


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).parent / "saved/0.1.0.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    Path("camera").mkdir()
    for number in range(3):
        add_file(number)


@pytest.fixture(autouse=True)
def later_release(monkeypatch):
    """Add an option to the detector and one to the events, as a later release would."""

    @dataclass(frozen=True, kw_only=True)
    class Detector(detector_options.SubtractorSettings):
        margin: int = parameter(8, "Is scaled with the frames.", unit="pixels")

    @dataclass(frozen=True, kw_only=True)
    class Events(job_settings.EventSettings):
        linger: float = parameter(30.0, "Belongs to the job.")

    monkeypatch.setattr(detector_options, "SubtractorSettings", Detector)
    monkeypatch.setattr(job_settings, "EventSettings", Events)
    for module in (job_settings, api):
        monkeypatch.setattr(module, "GROUPS", (*module.GROUPS, Events))
    monkeypatch.setattr(stillscene, "__version__", "9.9.9")
    assert {"margin", "linger"} < set(Settings.from_options().resolved())


def add_file(number):
    os.utime(crossing.stack(f"camera/{number}.npy", FRAMES[15 * number :][:15]), (1e9, 1e9))


def resume(out, **options):
    report = stillscene.detect("camera", out, resume=True, **ARCHIVE | options)
    return [each.skipped for each in report.files]


def test_every_method_keeps_its_fingerprints():
    for method, expected in json.loads(Path("fingerprints.json").read_text()).items():
        settings = Settings.from_options(method, scale=0.5, sensitivity=2)
        analyser = Analyser(settings, (9, 32, 3), (64, 18), 20)
        model = model_fingerprint(analyser, settings, "yard", ((9, 32, 3), "uint8"))
        assert [fingerprint_of(Path("camera/0.npy"), settings), f"yard-{model}.npz"] == expected


@pytest.mark.parametrize("changed", [{"margin": 9}, {"linger": 1}, {"min_length": 0.2}])
def test_finished_results_are_redone_only_when_an_option_is_changed(changed):
    assert resume("apart") == resume("apart", margin=8, linger=30) == [True] * 3
    assert resume("apart", **changed) == [False] * 3


def test_an_archive_goes_on_from_its_checkpoint_in_mid_event():
    add_file(3)
    assert resume("joined", continuous=True) == [True, True, False, False]
    assert resume("at-once", continuous=True) == [False] * 4
    for name in ("2/objects.csv", "2/events.csv", "3/objects.csv", "3/events.csv"):
        assert table(Path("joined", name)) == table(Path("at-once", name))
    (event,) = table(Path("joined/2/events.csv"))
    assert (event["event"], event["start"], event["end"]) == ("1", "0", "0.7")
    assert {file.suffix for file in Path("joined/.checkpoint").iterdir()} == {".json", ".npz"}


def test_a_camera_goes_on_from_its_model():
    (saved,) = Path("state").iterdir()
    # A new model would take the square of the first frame for background.
    lines, notes = watch_frames(FRAMES[30:40], **LIVE)
    assert notes[0] == f"yard: carrying on from {saved}"
    assert [line["type"] for line in lines] == ["event-start", "event-end"]
    assert (lines[1]["seconds"], lines[1]["peak_area"]) == (0.45, 100)
    assert list(Path("state").iterdir()) == [saved]
    assert "carrying on" not in watch_frames(FRAMES[:2], **LIVE, margin=9)[1][0]


def test_a_camera_goes_on_from_a_model_of_the_users_own():
    watch_frames(FRAMES[:2], state="state", **crossing.EXACT)
    assert "carrying on" in watch_frames(FRAMES[:2], state="state", **crossing.EXACT)[1][0]
