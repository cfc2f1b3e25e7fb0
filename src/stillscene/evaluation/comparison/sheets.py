"""A comparison as CSV, Markdown and LaTeX."""

import dataclasses

from stillscene.evaluation.comparison.results import NOT_RUN, Cell, Results, Row
from stillscene.evaluation.datasets import LabelledSequence
from stillscene.evaluation.metrics import METRICS
from stillscene.evaluation.tables import Table, latex, markdown
from stillscene.io.results.files import csv_lines

NAME_COLUMNS = 2

_MEASURES = ["f_measure", *(name for name in METRICS if name != "f_measure")]
_MEASURES += ["frames_per_second", "ns_per_pixel", "bytes_per_pixel", "tp", "fp", "fn", "tn"]


def sheets(results: Results) -> dict[str, str]:
    """Return the text of each file by its name: two in CSV, and two tables in both markups."""
    rows = results.rows()
    head = ["method", "variant", "category", "sequence", *_MEASURES, "threshold_factor", "error"]
    lines = [
        [row.entry.label, row.variant, *sequence.key, *_measures(cell), cell.factor, cell.error]
        for row in rows
        for sequence, cell in row.cells.items()
    ]
    texts = {"scores.csv": csv_lines([head, *lines])}

    head = ["method", "variant", "source", "threshold_factor", *METRICS]
    lines = [
        [curve.entry.label, curve.entry.variant, curve.source, factor, *metrics.values()]
        for curve in results.curves()
        for factor, metrics in curve.points.items()
    ]
    texts["curves.csv"] = csv_lines([head, *lines])

    for name, table in (("summary", summary(rows)), ("sequences", by_sequence(rows))):
        texts[f"{name}.md"] = markdown(table, NAME_COLUMNS)
        texts[f"{name}.tex"] = latex(table, NAME_COLUMNS)
    return texts


def summary(rows: list[Row]) -> Table:
    """Return each row's means, speed and memory."""
    head = ["Method", "Variant", "F", "F (CDnet)", "Precision", "Recall", "ns/pixel", "Bytes/pixel"]
    table = [head]
    for row in rows:
        figures = ["-"] * (len(head) - NAME_COLUMNS)
        if scores := row.scores:
            mean, size = scores.mean, row.state_bytes
            shares = mean["f_measure"], scores.cdnet_mean["f_measure"]
            figures = [f"{share:.3f}" for share in (*shares, mean["precision"], mean["recall"])]
            figures += [f"{row.nanoseconds:.1f}", "-" if size is None else f"{size:.0f}"]
        table.append([row.entry.label, row.variant, *figures])
    return table


def by_sequence(rows: list[Row]) -> Table:
    """Return the F-measure of each row on each sequence, and its mean."""
    table = [["Method", "Variant", "Mean", *_short_names(list(rows[0].cells))]]
    for row in rows:
        mean = f"{row.scores.mean['f_measure']:.3f}" if row.scores else "-"
        table.append([row.entry.label, row.variant, mean, *map(_f_measure, row.cells.values())])
    return table


def _short_names(sequences: list[LabelledSequence]) -> list[str]:
    """Name sequences without their categories, unless two would then be alike."""
    names = [sequence.name for sequence in sequences]
    return names if len(set(names)) == len(names) else list(map(str, sequences))


def _f_measure(cell: Cell) -> str:
    if cell.outcome:
        return f"{cell.outcome.counts.metrics()['f_measure']:.3f}"
    return NOT_RUN if cell.error == NOT_RUN else "failed"


def _measures(cell: Cell) -> list[float | None]:
    if not (outcome := cell.outcome):
        return [None] * len(_MEASURES)
    measures = outcome.counts.metrics() | dataclasses.asdict(outcome.counts)
    measures |= {
        "frames_per_second": outcome.frames / outcome.seconds,
        "ns_per_pixel": 1e9 * outcome.seconds / outcome.pixels,
        "bytes_per_pixel": outcome.state_bytes,
    }
    return [measures[name] for name in _MEASURES]
