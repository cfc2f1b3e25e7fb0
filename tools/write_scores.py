"""Store each method's F-measure on each synthetic scene: python tools/write_scores.py

tests/evaluation/test_stored_scores.py measures them again, and compares.
"""

import csv
import functools
from pathlib import Path
from typing import Any

import stillscene
from stillscene.evaluation.datasets import SyntheticSequence
from stillscene.evaluation.synthetic import SCENES, named_scene

TABLE = Path(__file__).parents[1] / "tests" / "evaluation" / "stored_scores.csv"
SIZE = 128, 96  # a walker is then 8 by 22 pixels

RUNS: dict[str, dict[str, Any]] = {
    **{method: {"method": method} for method in stillscene.methods()},
    "default two-pass": {"two_pass": True},
    "mog refined": {"method": "mog", "refine": True},
}
"""The options of `evaluate` for each row of the table."""


class RenderedSequence(SyntheticSequence):
    """A built-in scene whose frames are rendered once, for all the runs."""

    def __init__(self, name: str) -> None:
        super().__init__(name, *SIZE)
        self._rendered = dict(zip(self.numbers, named_scene(name, *SIZE), strict=True))

    def frame(self, number: int) -> Any:
        return self._rendered[number][0]

    def truth(self, number: int) -> Any:
        return self._rendered[number][1]


@functools.cache
def sequences() -> list[RenderedSequence]:
    return [RenderedSequence(name) for name in SCENES]


def measure(run: str) -> dict[str, float]:
    """Return F by scene for one of `RUNS`."""
    scores = stillscene.evaluate(sequences(), threads=1, **RUNS[run])
    return {scene: metrics["f_measure"] for (_, scene), metrics in scores.sequences.items()}


def read_table() -> dict[str, dict[str, float]]:
    """Return the stored F by run and by scene."""
    with TABLE.open(newline="", encoding="utf-8") as file:
        rows = {row.pop("run"): row for row in csv.DictReader(file)}
    return {run: {scene: float(f) for scene, f in row.items()} for run, row in rows.items()}


def write_table() -> None:
    rows = [[run, *(f"{f:.4f}" for f in measure(run).values())] for run in RUNS]
    with TABLE.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([["run", *SCENES], *rows])


if __name__ == "__main__":
    write_table()
