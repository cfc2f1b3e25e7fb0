"""Each method's F-measure on each synthetic scene stays where stored_scores.csv has it."""

import runpy
from pathlib import Path

import pytest

from stillscene.evaluation.synthetic import SCENES

TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "write_scores.py"))
RENEW = "run: python tools/write_scores.py"

MOST_FALL = 0.005  # allows for another processor's rounding
MOST_RISE = 0.02  # beyond this, the stored score would let a real fall pass


def test_the_table_has_a_score_for_every_run_and_scene():
    stored = {run: set(scores) for run, scores in TOOL["read_table"]().items()}
    assert stored == {run: set(SCENES) for run in TOOL["RUNS"]}, RENEW


@pytest.mark.parametrize("run", TOOL["RUNS"])
def test_scores_are_as_stored(run):
    stored, measured = TOOL["read_table"]()[run], TOOL["measure"](run)
    changes = {scene: round(measured[scene] - stored[scene], 4) for scene in SCENES}
    assert min(changes.values()) >= -MOST_FALL, f"F has fallen: {changes}"
    assert max(changes.values()) <= MOST_RISE, f"F has risen: {changes}; {RENEW}"
