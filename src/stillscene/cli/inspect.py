"""`stillscene inspect`: show why a frame came out as it did."""

import os
from pathlib import Path

from stillscene.cli.options import as_usage_error, parse
from stillscene.cli.terminal import COMPLETE, Parser, UsageError, progress, say
from stillscene.io.results.files import csv_lines
from stillscene.jobs.inspect import Question, inspect
from stillscene.jobs.settings import GROUPS, NOT_OFFERED, Settings
from stillscene.subtractor.inspection import Rejection

_ENDINGS = (".png", ".jpg", ".jpeg", ".pdf", ".svg")


def run(parser: Parser, argv: list[str]) -> int:
    """Save the picture, and print the rejected blobs as CSV if asked to."""
    parser.usage = "stillscene inspect INPUT --at TIME [--pixel X,Y] [the options of detect]"
    parser.add_argument("input", metavar="INPUT", type=Path, help="One recording.")
    parser.add_argument(
        "-o", "--out", type=Path, help="The picture. Default: a PNG named after input and time."
    )
    parser.add_argument("--list", action="store_true", help="Print the rejected blobs as CSV.")
    parser.add_argument("-q", "--quiet", action="store_true", help="Report only problems.")
    arguments, options = parse(parser, argv, Question, *GROUPS, detector=True, without=NOT_OFFERED)
    at, pixel = options.pop("at", None), options.pop("pixel", None)
    if at is None:
        parser.error("the following arguments are required: --at")
    with as_usage_error():
        settings = Settings.from_options(**options)
    place = "-{}-{}".format(*pixel) if pixel else ""
    out = arguments.out or Path(f"{arguments.input.absolute().stem}-{at:g}s{place}.png")
    _check(out, arguments.input, settings)

    with progress(arguments.input.name, quiet=arguments.quiet) as advance:
        found = inspect(arguments.input, at, pixel=pixel, progress=advance, **options)
    out.parent.mkdir(parents=True, exist_ok=True)
    found.save(out)
    if arguments.list:
        print(*csv_lines([Rejection._fields, *found.rejected]).splitlines(), sep="\n")
    if not arguments.quiet:
        say(
            f"Frame {found.frame.index} at {found.frame.time:.2f} s. Objects: "
            f"{len(found.result.objects):,}. Rejected blobs: {len(found.rejected):,}. See {out}"
        )
    return COMPLETE


def _check(out: Path, input: Path, settings: Settings) -> None:
    """Refuse a picture that could not be saved, before the recording is worked through."""
    if out.suffix.lower() not in _ENDINGS:
        raise UsageError(f"The picture's name must end in one of {', '.join(_ENDINGS)}: {out}")
    sources = {path.resolve() for path in (input, *settings.files)}
    if {out.resolve(), out.resolve().parent} & sources:
        raise UsageError(f"{out} would change the input. Choose another place with -o.")
    if os.path.lexists(out) and not settings.output.overwrite:
        raise FileExistsError(f"{out} exists. Choose another name with -o, or add --overwrite.")
