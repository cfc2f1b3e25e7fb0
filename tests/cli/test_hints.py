"""An unknown option gets the same right hint, or none, as a flag, a TOML key and a keyword."""

import re

import pytest

import stillscene
from stillscene.cli import main

MEANT = {
    "sensitivity": "threshold varThreshold treshold thresh sensitivty sensativty sens",
    "hold": "history hlod hild",
    "shadows": "detectShadows shadow",
    "min_area": "min_are minarea minArea area_min mni_area min_size",
    "min_length": "min_event_length min_lenght min_len",
    "padding": "time_before_event pading",
    "quiet_time": "time_post_event",
    "scale": "downscale_factor",
    "every": "frame_skip",
    "end": "end_time",
    "include": "roi region_of_interest inlcude",
    "exclude": "exlude",
    "method": "bg_subtractor model metod",
    "threads": "thread",
    "jobs": "job",
    "": "min_speed foreground night event time mode learning_rate unshake x",
}


@pytest.fixture
def complaints(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def complaints(name):
        (tmp_path / "yard.toml").write_text(f"{name} = 1")
        for words in (["--" + name.replace("_", "-"), "1"], ["--config", "yard.toml"]):
            assert main(["detect", "yard.mp4", "-o", "out", *words]) == 2
            yield capsys.readouterr().err
        with pytest.raises(TypeError) as raised:
            stillscene.detect("yard.mp4", "out", **{name: 1})
        yield str(raised.value)

    return complaints


@pytest.mark.parametrize(("meant", "names"), MEANT.items())
def test_a_hint_is_the_option_that_was_meant_or_none(complaints, meant, names):
    for name in names.split():
        for complaint in complaints(name):
            hint = re.search(r"(?:try --|Did you mean ')([\w-]+)|$", complaint)[1] or ""
            assert hint.replace("-", "_") == meant, complaint


@pytest.mark.parametrize(
    ("name", "remark"),
    [
        ("threshold", "a higher value finds more.*other methods: meanshift, frame-difference"),
        ("components", r"belongs to other methods: mog\."),
        ("max_size", "in square pixels"),
    ],
)
def test_a_hint_says_what_differs(complaints, name, remark):
    assert [bool(re.search(remark, each)) for each in complaints(name)] == [True] * 3


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        ("detect -i yard.mp4 -o out", "inputs are given without a name"),
        ("detect yard.mp4 -o out -t 0.5", "try --sensitivity"),
        ("detect yard.mp4 -o out --no-shadow", "try --no-shadows"),
        ("detect yard.mp4 -o out --method mog --treshold 3", "try --threshold."),
        ("detect yard.mp4 -o out --no-min-area", "joint-meanshift. See"),
        ("watch /dev/null --quiet", "joint-meanshift. See"),
    ],
)
def test_hints_for_flags(command, hint, capsys):
    assert main(command.split()) == 2
    assert hint in capsys.readouterr().err


def test_a_subtractor_knows_the_words_of_mog2():
    with pytest.raises(TypeError, match="Did you mean 'sensitivity'"):
        stillscene.Subtractor(varThreshold=16)
