"""`stillscene detect`: find what moves in recordings."""

from collections import Counter
from pathlib import Path

from stillscene.cli.options import as_usage_error, parse
from stillscene.cli.terminal import (
    EXIT_STATUS,
    PARTIAL,
    Parser,
    progress,
    say,
    say_crossings,
    sigterm_as_ctrl_c,
)
from stillscene.jobs.api import check_options, detect_with
from stillscene.jobs.archive.outcomes import TABLE, ArchiveReport, Outcome, describe_exclusions
from stillscene.jobs.archive.settings import ArchiveSettings
from stillscene.jobs.recording.report import Report
from stillscene.jobs.settings import GROUPS, NOT_OFFERED

_MOST_ROWS = 40


def run(parser: Parser, argv: list[str]) -> int:
    """Detect, then say what was found and what could not be read."""
    parser.usage = "stillscene detect INPUT... -o OUT [options]"
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="A video, a folder of images, a TIFF stack, a .npy stack, or a folder of these.",
    )
    parser.add_argument("-o", "--out", required=True, help="The folder for the results.")
    parser.add_argument("-q", "--quiet", action="store_true", help="Report only problems.")
    arguments, options = parse(
        parser, argv, *GROUPS, ArchiveSettings, detector=True, without=NOT_OFFERED
    )
    with as_usage_error():
        settings, archive = check_options(options)

    inputs, out = arguments.inputs, Path(arguments.out)
    input, label = (inputs, "Files") if inputs[1:] else (inputs[0], Path(inputs[0]).name)
    try:
        with sigterm_as_ctrl_c(), progress(label, quiet=arguments.quiet) as advance:
            report = detect_with(input, arguments.out, settings, archive, advance)
    except KeyboardInterrupt:
        record = out / TABLE if (out / TABLE).exists() else out / "run.json"
        say(f"stillscene: Interrupted. {record} says how far the run got; --resume goes on.")
        return PARTIAL
    if isinstance(report, Report):
        _tell_of_one(report, arguments.quiet)
    else:
        _tell_of_many(report, arguments.quiet)
    if not arguments.quiet:
        say_crossings(report.crossings)
    return EXIT_STATUS[report.status]


def _tell_of_one(report: Report, quiet: bool) -> None:
    for gap in report.gaps:
        say(f"Not read: {gap}")
    if not quiet:
        results = report.out / "index.html" if "page" in report.settings["save"] else report.out
        summary = (
            f"{report.status.capitalize()}: {_count(len(report.events), 'event')} and "
            f"{_count(report.objects, 'object')} in {_count(report.frames, 'frame')} "
            f"({report.seconds:.1f} s of footage, done in {report.elapsed:.1f} s). See {results}"
        )
        say("\n".join([*report.assumed, summary]))


def _tell_of_many(report: ArchiveReport, quiet: bool) -> None:
    files = report.files
    if not quiet:
        say(_table(files))
        for remark, times in Counter(text for each in files for text in each.assumed).items():
            say(f"{_count(times, 'file')}: {remark}")
        for line in describe_exclusions(report.excluded):
            say(line)
    for each in files:
        for problem in [*each.gaps, *filter(None, [each.error])]:
            say(f"Not read: {each.input}: {problem}")
    if not quiet:
        tally = Counter(each.status for each in files)
        counts = [f"{number:,} {status}" for status, number in sorted(tally.items())]
        skipped = sum(each.skipped for each in files)
        results = report.out if files[0].out == report.out else report.out / TABLE
        say(
            f"{report.status.capitalize()}: {_count(sum(each.events for each in files), 'event')} "
            f"in {_count(len(files), 'file')} ({', '.join(counts)}"
            f"{f'; {skipped:,} done earlier' if skipped else ''}; "
            f"{sum(each.seconds for each in files):,.1f} s of footage, "
            f"done in {report.elapsed:.1f} s). See {results}"
        )


def _table(files: list[Outcome]) -> str:
    """Return the closing table. Of many files, it keeps those with problems or most events."""
    ranked = sorted(files, key=lambda each: (each.status == "complete", -each.events))
    shown = {each.out for each in ranked[:_MOST_ROWS]}
    rows = [("Status", "Seconds", "Gaps", "Events", "File")] + [
        (each.status, f"{each.seconds:.1f}", f"{len(each.gaps)}", f"{each.events}", f"{each.input}")
        for each in files
        if each.out in shown
    ]
    lines = ["{:<8} {:>9} {:>5} {:>7}  {}".format(*row) for row in rows]
    if rest := len(files) - len(shown):
        lines.append(f"... and {rest:,} more")
    return "\n".join(lines)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
