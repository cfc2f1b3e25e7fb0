"""`stillscene compare`: run many methods under the same rules, and write a report."""

import sys
from pathlib import Path

from stillscene.cli import options as flags
from stillscene.cli.terminal import EXIT_STATUS, PARTIAL, Parser, progress, say, sigterm_as_ctrl_c
from stillscene.evaluation.comparison import ComparisonOptions, compare
from stillscene.evaluation.comparison.entries import choose_entries
from stillscene.evaluation.comparison.sheets import NAME_COLUMNS, summary
from stillscene.evaluation.datasets import SYNTHETIC
from stillscene.evaluation.tables import markdown


def run(parser: Parser, argv: list[str]) -> int:
    """Print the summary table, and say where the rest is."""
    parser.add_argument(
        "dataset",
        nargs="?",
        default=SYNTHETIC,
        metavar="DATASET",
        help="A folder in CDnet's layout. Default: the built-in synthetic scenes.",
    )
    parser.add_argument(
        "-o", "--out", type=Path, required=True, metavar="OUT", help="The folder for results."
    )
    arguments, options = flags.parse(parser, argv, ComparisonOptions)
    with flags.as_usage_error():
        settings = ComparisonOptions(**options)
        choose_entries(settings.methods, settings.variants)
    try:
        with sigterm_as_ctrl_c(), progress("Trials") as advance:
            found = compare(
                arguments.dataset, arguments.out, progress=advance, on_failure=say, **options
            )
    except KeyboardInterrupt:
        say("Interrupted. Finished trials are kept; give the same command again to go on.")
        return PARTIAL
    sys.stdout.write(markdown(summary(found.rows), NAME_COLUMNS))
    if any(row.entry.variant == "refined" for row in found.rows):
        say("Refined rows use a small network that was trained on drawn scenes alone.")
    failed = f"{len(found.failures)} trials failed. " if found.failures else ""
    say(f"{failed}The report is {arguments.out / 'report.html'}")
    return EXIT_STATUS[found.status]
