import csv
import re
import shutil
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from labelled import save, write_sequence

import stillscene
from stillscene.cli import main
from stillscene.evaluation.comparison import report
from stillscene.evaluation.comparison.entries import Entry, choose_entries
from stillscene.evaluation.comparison.peers import Peer
from stillscene.evaluation.comparison.results import Results
from stillscene.evaluation.comparison.trials import FACTORS, Measurement, Trial
from stillscene.evaluation.datasets import open_dataset
from stillscene.evaluation.metrics import Counts
from stillscene.worker import Worker


@pytest.fixture
def dataset(tmp_path):
    write_sequence(tmp_path / "set" / "day" / "road", level=160)
    write_sequence(tmp_path / "set" / "night" / "<lane>", level=112)
    return tmp_path / "set"


@pytest.fixture
def calls(monkeypatch):
    """Run trials in this process, list them, and draw no report."""
    made = []

    def call(self, function, trial, masks):
        made.append(trial)
        return function(trial, masks)

    monkeypatch.setattr(Worker, "call", call)
    monkeypatch.setattr(report, "render_report", lambda *arguments: "A report")
    return made


def scores_in(folder):
    with (folder / "scores.csv").open(newline="") as file:
        return {(r["method"], r["variant"], r["sequence"]): r for r in csv.DictReader(file)}


def test_the_command_reports_failures_and_carries_on(dataset, tmp_path, capfd):
    out, ours = tmp_path / "out", "frame-difference"
    methods = f"rivals:Raises,rivals:DiesInTheDark,rivals:Brighter(level=100,margin=5),{ours}"
    flags = ["--methods", methods, "--variants", "published", "--save-masks"]
    assert main(["compare", str(dataset), "-o", str(out), *flags]) == 3
    printed = capfd.readouterr()
    assert "chatter" not in printed.out
    assert "rivals:DiesInTheDark (published) on night/<lane>" in printed.err

    rows = scores_in(out)
    assert "ZeroDivisionError" in rows["rivals:Raises", "published", "road"]["error"]
    assert "exit status 9" in rows["rivals:DiesInTheDark", "published", "<lane>"]["error"]
    assert rows["rivals:DiesInTheDark", "published", "road"]["f_measure"] == "0.0"
    assert re.search(r"DiesInTheDark +\| published +\| +- \|", printed.out)
    assert rows["rivals:Brighter(level=100,margin=5)", "published", "road"]["f_measure"] == "1.0"

    direct = stillscene.evaluate(dataset, ours)
    row = rows[ours, "published", "road"]
    assert float(row["f_measure"]) == direct.sequences["day", "road"]["f_measure"] > 0
    assert float(row["ns_per_pixel"]) > 0
    assert float(row["bytes_per_pixel"]) >= 3
    assert stillscene.evaluate(dataset, masks=out / "masks" / f"{ours}-published") == direct
    assert (out / f"masks/{ours}-published/results/day/road/bin000001.png").exists()

    page = (out / "report.html").read_text("utf-8")
    assert "&lt;script&gt;oops" in page
    assert "<script" not in page
    assert "<lane>" not in page
    assert set(re.findall(r'(?:src|srcset|href)="(data:|#|.)', page)) == {"data:", "#"}
    assert r"\textless{}lane" in (out / "sequences.tex").read_text()


def test_finished_trials_are_kept_until_their_data_changes(dataset, tmp_path, calls):
    def interrupt(done, total):
        raise KeyboardInterrupt

    options = {"dataset": dataset, "output": tmp_path / "out", "methods": ["rivals:Brighter"]}
    with pytest.raises(KeyboardInterrupt):
        stillscene.compare(**options, progress=interrupt)
    assert [row["error"] for row in scores_in(tmp_path / "out").values()] == ["", "not run"]
    assert stillscene.compare(**options).status == "complete"
    stillscene.compare(**options)
    assert [trial.sequence.name for trial in calls] == ["road", "<lane>"]

    save(dataset / "day/road/groundtruth/gt000012.png", np.zeros((16, 32), np.uint8))
    (row,) = stillscene.compare(**options).rows
    assert len(calls) == 3
    assert row.scores.counts["day", "road"].fp == 36


WRITTEN = [
    "scores.csv",
    "curves.csv",
    "summary.md",
    "summary.tex",
    "sequences.md",
    "sequences.tex",
    "report.html",
    "trials/rivals_Brighter-published/day/road-x1.json",
    "masks/rivals_Brighter-published/results/day/road/bin000003.png",
]


def compare_brighter(dataset, out, **options):
    return stillscene.compare(dataset, out, methods=["rivals:Brighter"], save_masks=True, **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def older(tmp_path):
    """What version 0.1.0 wrote for `compare_brighter` on day/road."""
    shutil.unpack_archive(Path(__file__).with_name("comparison-0.1.0.zip"), tmp_path / "out")
    return tmp_path / "out"


@pytest.mark.parametrize("name", [*WRITTEN, "trials", "masks/rivals_Brighter-published"])
def test_a_file_of_the_users_is_refused_before_any_work(dataset, tmp_path, calls, capsys, name):
    out = tmp_path / "out"
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    flags = ["--methods", "rivals:Brighter", "--save-masks"]
    assert main(["compare", str(dataset), "-o", str(out), *flags]) == 1
    assert f"{out / name} is in the way" in capsys.readouterr().err
    assert contents(out) == {out / name: b"mine"}
    assert not calls


@pytest.mark.parametrize("name", WRITTEN)
def test_a_result_that_the_user_has_edited_is_kept(dataset, tmp_path, calls, name):
    compare_brighter(dataset, out := tmp_path / "out")
    (out / name).write_bytes((out / name).read_bytes() + b" ")
    before = contents(out)
    with pytest.raises(FileExistsError, match=Path(name).name):
        compare_brighter(dataset, out, fps=10)
    assert contents(out) == before


@pytest.mark.parametrize("name", ["summary.md", WRITTEN[-1].replace("day/road", "night/<lane>")])
def test_a_file_that_comes_during_the_run_is_kept(dataset, tmp_path, calls, name):
    def add_file(done, total):
        if done == 1:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("mine")

    path = tmp_path / "out" / name
    with pytest.raises(FileExistsError, match=path.name):
        compare_brighter(dataset, tmp_path / "out", progress=add_file)
    assert path.read_text() == "mine"


def test_a_link_is_not_replaced(dataset, tmp_path, calls):
    (tmp_path / "scores.csv").symlink_to("nowhere")
    with pytest.raises(FileExistsError, match=r"scores\.csv"):
        compare_brighter(dataset, tmp_path)


def test_a_finished_trial_is_run_again_only_for_masks_that_are_missing(dataset, tmp_path, calls):
    stillscene.compare(dataset, out := tmp_path / "out", methods=["rivals:Brighter"])
    compare_brighter(dataset, out)
    shutil.rmtree((out / WRITTEN[-1]).parent)
    compare_brighter(dataset, out)
    assert [trial.sequence.name for trial in calls] == ["road", "<lane>"] * 2 + ["road"]


def test_trials_are_taken_again_once_their_folder_is_deleted(dataset, tmp_path, calls):
    compare_brighter(dataset, tmp_path / "out")
    shutil.rmtree(tmp_path / "out" / "trials")
    assert compare_brighter(dataset, tmp_path / "out").status == "complete"
    assert len(calls) == 4


@pytest.mark.parametrize("deleted", ["trials", "scores.csv", "nothing"])
def test_a_comparison_of_the_last_release_is_continued(dataset, older, calls, deleted):
    for path in contents(older):
        if path.is_relative_to(older / deleted):
            path.unlink()
    stillscene.compare(dataset, older, methods=["rivals:Brighter(level=99)"])
    assert compare_brighter(dataset, older).status == "complete"
    assert [row["f_measure"] for row in scores_in(older).values()] == ["1.0", "0.0"]


@pytest.mark.parametrize("name", WRITTEN)
def test_the_users_files_in_a_comparison_of_the_last_release_are_kept(dataset, older, calls, name):
    mine = b"mine" + (older / name).read_bytes()
    (older / name).write_bytes(mine)
    with pytest.raises(FileExistsError, match=Path(name).name):
        compare_brighter(dataset, older)
    assert (older / name).read_bytes() == mine
    assert not calls


def test_a_sequence_in_the_root_folder_keeps_its_files_in_the_output(dataset):
    (entry,) = choose_entries(["rivals:Brighter"], ["published"])
    sequence = open_dataset(dataset)[0]
    sequence.category = ""  # as for /road
    trial = Trial(entry, 1.0, sequence, 25, 1)
    assert trial.file == Path("trials/rivals_Brighter-published/road-x1.json")
    assert trial.mask_file(1) == Path("results/road/bin000001.png")


@pytest.mark.parametrize(("sweep", "runs"), [("scores", 2), ("reruns", len(FACTORS))])
def test_a_tuned_row_is_a_real_run_at_the_best_threshold_of_the_others(
    dataset, tmp_path, calls, sweep, runs
):
    options = {"methods": ["frame-difference"], "variants": ["published"], "sweep": sweep}
    plain, tuned = stillscene.compare(dataset, tmp_path / "out", **options).rows
    # The faint box needs a threshold under 12, and only the other sequence may profit from that.
    assert [cell.factor for cell in tuned.cells.values()] == [0.7, 1.0]
    assert tuned.scores == plain.scores
    assert len(calls) == 2 * runs
    with (tmp_path / "out" / "curves.csv").open(newline="") as file:
        points = {(row["source"], row["threshold_factor"]): row for row in csv.DictReader(file)}
    keener = stillscene.evaluate(dataset, "frame-difference", threshold=15 * 0.7)
    assert float(points["runs", "0.7"]["f_measure"]) == keener.mean["f_measure"]


@pytest.mark.parametrize(("variant", "candidate"), [("published", 2.0), ("refined", 1.4)])
def test_real_runs_overrule_a_misleading_score_map(dataset, variant, candidate):
    entry, sequences = Entry("a", variant, "a", {}, True, True, ""), open_dataset(dataset)
    results = Results([entry], sequences, "scores")
    cuts = [Counts(tp=9, fp=round(10 * abs(factor - 2))) for factor in FACTORS]
    for factor, counts in {1.0: Counts(tp=9, fp=1), candidate: Counts(tp=1, fn=9)}.items():
        for sequence in sequences:
            results.outcomes[entry, factor, sequence] = Measurement(
                counts, 1, 1, 1, 1, cuts, "", False
            )
    assert results.other_factors(entry) == [candidate]
    assert [cell.factor for cell in results.rows()[1].cells.values()] == [1.0, 1.0]


def test_all_means_every_method_in_both_variants_and_standard_mean_shift():
    entries = choose_entries(["all"], ["published", "refined"])
    expected = [(name, v) for name in stillscene.methods() for v in ("published", "refined")]
    assert [(e.label, e.variant) for e in entries] == [
        *expected,
        ("meanshift-standard", "published"),
    ]
    assert all(entry.options["refine"] == (entry.variant == "refined") for entry in entries)


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ("frame-diference", "Did you mean"),
        ("frame-difference(treshold=3)", "treshold"),
        ("frame-difference(3)", "option=value"),
        ("rivals:Missing", "Cannot load"),
        ("pathlib:Path", "class with apply"),
    ],
)
def test_a_wrong_method_is_refused_before_anything_runs(tmp_path, capsys, methods, message):
    assert main(["compare", "-o", str(tmp_path / "out"), "--methods", methods]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_opencv_runs_as_it_does_on_its_own(tmp_path, calls):
    cv2 = pytest.importorskip("cv2")
    scene = write_sequence(tmp_path / "set" / "road", frames=24, enters=12, noise=3)
    mog2 = cv2.createBackgroundSubtractorMOG2()
    expected = sum((Counts.of(mog2.apply(f[..., ::-1].copy()), t) for f, t in scene), Counts())
    (row,) = stillscene.compare(
        tmp_path / "set", tmp_path / "out", methods=["opencv:mog2"], sweep="none"
    ).rows
    assert row.entry.label == "opencv:MOG2"
    assert row.scores.counts == {("set", "road"): expected}


def test_bgslibrary_gets_its_own_bgr_frame_and_may_answer_in_any_of_its_ways(monkeypatch, tmp_path):
    answers, seen = [None, np.full((2, 2, 3), 255, np.uint8), np.zeros((2, 2), np.uint8)], []

    class KDE:
        def apply(self, frame):
            seen.append(frame[0, 0].tolist())
            frame[:] = 0
            return answers.pop(0)

    monkeypatch.setitem(sys.modules, "pybgs", types.SimpleNamespace(KDE=KDE))
    monkeypatch.chdir(tmp_path)
    peer, frame = Peer("bgslibrary:KDE", {}, 1, 1), np.full((2, 2, 3), (1, 2, 3), np.uint8)
    masks = [peer.apply(peer.prepare(frame)) for _ in range(3)]
    np.testing.assert_array_equal(masks, np.reshape([0, 255, 0], (3, 1, 1)) * np.ones((2, 2)))
    assert seen == [[3, 2, 1]] * 3
    assert not any(tmp_path.iterdir())
