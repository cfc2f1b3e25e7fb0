"""Exit statuses and messages of the command itself, `detect` and `methods`."""

import os
import signal
import subprocess
import sys

import crossing
import footage
import pytest

import stillscene
from stillscene.cli import COMMANDS, main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    footage.encode(tmp_path / "yard.ts", crossing.frames())

    def run(command):
        status = main(command.replace("EXACT", "--method crossing:FirstFrame").split())
        return status, *capsys.readouterr()

    return run


def test_help_lists_the_commands_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "stillscene", "--help"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in shown.stdout for name in COMMANDS)
    imported = {line.rpartition("|")[2].strip() for line in shown.stderr.splitlines()}
    assert "stillscene.cli" in imported
    assert not imported & {"numpy", "numba", "av", "rich"}


def test_a_complete_run_keeps_stdout_clean(run, tmp_path):
    (tmp_path / "yard.toml").write_text('save = ["mot"]\nmin_area = 500\npadding = 7')
    status, out, err = run("detect yard.ts -o out EXACT --config yard.toml --min-area 50")
    assert (status, out) == (0, "")
    assert err.startswith("Complete: 1 event and 1 object in 60 frames")
    settings = crossing.record(tmp_path / "out")["settings"]
    assert (settings["save"], settings["min_area"], settings["padding"]) == (["mot"], 50, 7)
    assert run("detect yard.ts -o out EXACT --overwrite --quiet") == (0, "", "")


def test_gaps_are_listed_with_status_3(run, tmp_path):
    video = tmp_path / "yard.ts"
    data, places = bytearray(video.read_bytes()), footage.packet_places(video)
    data[places[11][0] : places[14][0]] = bytes(places[14][0] - places[11][0])
    video.write_bytes(data)
    status, _, err = run("detect yard.ts -o out EXACT --quiet")
    assert status == 3
    assert err.startswith("Not read: frames 11-17")


def test_sigterm_stops_a_run_tidily(run, tmp_path, monkeypatch):
    locate = stillscene.Subtractor.locate

    def terminate(self, pixels, time):
        if time >= 1:
            os.kill(os.getpid(), signal.SIGTERM)
        return locate(self, pixels, time)

    monkeypatch.setattr(stillscene.Subtractor, "locate", terminate)
    assert run("detect yard.ts -o out EXACT")[0] == 3
    assert crossing.record(tmp_path / "out")["frames"] == 20


@pytest.mark.parametrize(
    ("command", "expected", "cause"),
    [
        ("detcet", 2, "Did you mean 'detect'"),
        ("detect yard.ts", 2, "-o/--out"),
        ("detect yard.ts -o out --method joint-meanshif", 2, "Did you mean 'joint-meanshift'"),
        ("detect yard.ts -o out --save mask", 2, "Did you mean 'masks'"),
        ("detect yard.ts -o out --scale 2", 2, "scale must be"),
        ("detect missing.mp4 -o out", 1, "missing.mp4: no such file"),
        ("detect yard.ts -o yard.ts", 1, "is a file"),
        ("detect yard.ts -o out EXACT --start 99", 1, "lasts 3.00 s"),
        ("methods nothing", 2, "Unknown method"),
    ],
)
def test_a_failure_is_one_line(run, command, expected, cause):
    status, out, err = run(command)
    assert (status, out, err.count("\n")) == (expected, "", 1)
    assert cause in err


def test_a_methods_own_parameters_become_flags(run, capsys):
    with pytest.raises(SystemExit):
        run("detect --method frame-difference --help")
    assert "--threshold" in capsys.readouterr().out


def test_a_model_in_the_current_folder_is_found(run, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    (tmp_path / "homemade.py").write_text("from crossing import FirstFrame as Mine")
    assert run("detect yard.ts -o out --method homemade:Mine")[0] == 0


def test_methods_lists_and_describes(run):
    _, out, _ = run("methods")
    assert [line.split()[0] for line in out.splitlines()] == stillscene.methods()
    _, out, _ = run("methods frame-difference")
    assert "References" in out and "--threshold" in out


@pytest.mark.parametrize("inputs", ["yard.ts", "yard.ts ."])
def test_a_shape_that_is_mostly_outside_the_picture_is_reported(run, inputs):
    status, _, err = run(f"detect {inputs} -o out EXACT --save events --zone gate=48,0,112,48")
    assert status == 0 and "Zone 'gate' 48,0 112,48 lies 75% outside the 64x48 picture" in err
