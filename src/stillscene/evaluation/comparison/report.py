"""A comparison as one HTML page that needs no other file."""

import platform
from collections import defaultdict
from typing import NamedTuple

import jinja2
import loky

from stillscene import __version__
from stillscene.evaluation import labels
from stillscene.evaluation.comparison import charts, sheets
from stillscene.evaluation.comparison.results import NOT_RUN, Curve, Results, Row
from stillscene.evaluation.comparison.trials import FACTORS, example_number
from stillscene.evaluation.datasets import LabelledSequence


class _Picture(NamedTuple):
    address: str
    title: str
    note: str = ""


def render_report(results: Results, failures: list[str], threads: int) -> str:
    """Return the page, with whatever part of the results there is."""
    rows = _ranked(results.rows())
    untuned = [row for row in rows if not row.tuned]
    complete = [row for row in untuned if row.scores]
    curves: dict[str, list[Curve]] = defaultdict(list, {row.entry.label: [] for row in complete})
    for curve in results.curves():
        curves[curve.entry.label].append(curve)
    sizes = [(row, row.state_bytes) for row in untuned if row.state_bytes is not None]

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        version=__version__,
        machine=f"{platform.system()} {platform.machine()}, {loky.cpu_count()} cores",
        threads=threads,
        sweep=results.sweep,
        factors=FACTORS,
        method_count=len({entry.label for entry in results.entries}),
        sequence_count=len(results.sequences),
        failures=failures,
        unfinished=sum(cell.error == NOT_RUN for row in untuned for cell in row.cells.values()),
        wide_chart=complete and charts.accuracy_against_speed(complete, 9.5, 5.2),
        narrow_chart=complete and charts.accuracy_against_speed(complete, 4, 5.6),
        summary=sheets.summary(rows),
        by_sequence=sheets.by_sequence(rows),
        sizes=sorted(sizes, key=lambda pair: pair[1]),
        curves=[_Picture(charts.precision_recall(each), name) for name, each in curves.items()],
        examples={str(each): _examples(each, untuned) for each in results.sequences},
        colours=charts.COLOURS,
        error_colours=charts.ERROR_COLOURS,
    )


def _ranked(rows: list[Row]) -> list[Row]:
    """Keep each method's rows together, and put the method with the best untuned row first."""
    best: dict[str, float] = defaultdict(float)
    for row in rows:
        if row.scores and not row.tuned:
            best[row.entry.label] = max(best[row.entry.label], row.scores.mean["f_measure"])
    return sorted(rows, key=lambda row: -best[row.entry.label])


def _examples(sequence: LabelledSequence, rows: list[Row]) -> list[_Picture]:
    outcomes = [(row, outcome) for row in rows if (outcome := row.cells[sequence].outcome)]
    if not outcomes:  # the sequence itself may be what cannot be read
        return []
    number = example_number(sequence)
    truth = sequence.truth(number)
    pictures = [
        _Picture(charts.photograph(sequence.frame(number)), f"Frame {number}"),
        _Picture(charts.errors(truth == labels.FOREGROUND, truth), "Ground truth"),
    ]
    for row, outcome in outcomes:
        address = charts.errors(outcome.example_mask(truth.shape), truth)
        note = f"{row.variant}, F {outcome.counts.metrics()['f_measure']:.3f}"
        pictures.append(_Picture(address, row.entry.label, note))
    return pictures
