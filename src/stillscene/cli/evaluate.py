"""`stillscene evaluate`: score a method, saved masks or tracks against ground truth."""

import dataclasses
import json
import sys

from stillscene.cli import options as flags
from stillscene.cli.terminal import COMPLETE, Parser, progress
from stillscene.evaluation.metrics import METRICS, Counts, Metrics, Scores
from stillscene.evaluation.scoring import Evaluation, evaluate
from stillscene.evaluation.tables import markdown
from stillscene.io.results.files import csv_lines
from stillscene.models import DEFAULT_METHOD
from stillscene.parameters import declarations
from stillscene.subtractor import Subtractor

_TRACK_HEADINGS = "MOTA", "IDF1", "Recall", "Precision", "Switches", "Identities", "True identities"


def run(parser: Parser, argv: list[str]) -> int:
    """Print the seven metrics of each sequence, each category and the whole."""
    parser.add_argument(
        "dataset",
        metavar="DATASET",
        help="A folder in CDnet's layout, or the word 'synthetic'. With --truth, a recording, or a "
        ".txt file of tracks.",
    )
    parser.add_argument(
        "--truth",
        metavar="FILE",
        help="Score identities against this MOTChallenge file, with the options of detect.",
    )
    parser.add_argument(
        "--format", choices=_FORMATS, default="table", help="What to print. Default: table."
    )
    if any(word.partition("=")[0] == "--truth" for word in argv):
        return _score_tracks(parser, argv)
    arguments, options = flags.parse(
        parser, argv, Evaluation, detector=True, without=("cameras", "track")
    )
    if options.get("masks") is not None:
        if options["method"] == DEFAULT_METHOD:
            del options["method"]
        if extra := sorted(options.keys() - {"masks", "sequences"}):
            parser.error(f"saved masks are scored as they are; leave out {flags.flag(extra[0])}")
    else:
        with flags.as_usage_error():
            Subtractor(**{n: options[n] for n in options if n not in declarations(Evaluation)})
    with progress("Scoring") as advance:
        scores = evaluate(arguments.dataset, progress=advance, **options)
    sys.stdout.write(_FORMATS[arguments.format](scores))
    return COMPLETE


def _score_tracks(parser: Parser, argv: list[str]) -> int:
    from stillscene.jobs.settings import GROUPS, NOT_OFFERED, Settings
    from stillscene.jobs.track_scoring import evaluate_tracks

    without = (*NOT_OFFERED, "save", "overwrite")
    arguments, options = flags.parse(parser, argv, *GROUPS, detector=True, without=without)
    if options["method"] == DEFAULT_METHOD:
        del options["method"]
    with flags.as_usage_error():
        Settings.from_options(**options)
    with progress("Scoring") as advance:
        scores = evaluate_tracks(arguments.dataset, arguments.truth, progress=advance, **options)
    named = dataclasses.asdict(scores)
    rounded = [
        f"{value:.4f}" if isinstance(value, float) else str(value) for value in named.values()
    ]
    texts = {
        "table": markdown([list(_TRACK_HEADINGS), rounded]),
        "csv": csv_lines([named, named.values()]).replace("\r\n", "\n"),
        "json": json.dumps(named, indent=2) + "\n",
    }
    sys.stdout.write(texts[arguments.format])
    return COMPLETE


def _table(scores: Scores) -> str:
    named: list[tuple[str, Metrics]] = [
        *(("/".join(key), metrics) for key, metrics in scores.sequences.items()),
        *((f"{category} (category)", metrics) for category, metrics in scores.categories.items()),
        ("Mean of categories (CDnet)", scores.cdnet_mean),
        ("Mean of sequences", scores.mean),
    ]
    rows = [[name, *(f"{value:.4f}" for value in metrics.values())] for name, metrics in named]
    return markdown([["Sequence", *METRICS.values()], *rows])


def _csv(scores: Scores) -> str:
    counted = [field.name for field in dataclasses.fields(Counts)]
    blank = [""] * len(counted)
    rows: list[list[object]] = [["level", "category", "sequence", *METRICS, *counted]]
    for key, counts in scores.counts.items():
        rows.append(["sequence", *key, *counts.metrics().values(), *dataclasses.astuple(counts)])
    for category, metrics in scores.categories.items():
        rows.append(["category", category, "", *metrics.values(), *blank])
    for level, metrics in (("cdnet_mean", scores.cdnet_mean), ("mean", scores.mean)):
        rows.append([level, "", "", *metrics.values(), *blank])
    return csv_lines(rows).replace("\r\n", "\n")


def _json(scores: Scores) -> str:
    sequences = [
        {"category": category, "sequence": name, **counts.metrics(), **dataclasses.asdict(counts)}
        for (category, name), counts in scores.counts.items()
    ]
    means = {"categories": scores.categories, "cdnet_mean": scores.cdnet_mean, "mean": scores.mean}
    return json.dumps({"sequences": sequences, **means}, indent=2) + "\n"


_FORMATS = {"table": _table, "csv": _csv, "json": _json}
