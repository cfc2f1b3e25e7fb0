"""The `stillscene` command: argument parsing and terminal output only.

Each command is a module of this package, named in `COMMANDS` and imported only when it runs. It
has one function, `run(parser, argv) -> int`, which adds its arguments to the empty parser, parses
`argv` (see `options.parse`), does the work and returns an exit status from `terminal`.
"""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from stillscene import __version__
from stillscene.cli.terminal import FAILED, PARTIAL, USAGE, Parser, UsageError, explain, say
from stillscene.parameters import unknown_name

COMMANDS = {
    "demo": "See it work on a synthetic scene.",
    "detect": "Find what moves in recordings; save objects, events, clips and masks.",
    "inspect": "Show why a frame, or a pixel, came out as it did.",
    "evaluate": "Score a method, saved masks or tracks against ground truth.",
    "compare": "Run many methods under the same rules, and write a report.",
    "watch": "Report the events of live cameras, a JSON line each.",
    "methods": "List the detection methods, or describe one.",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status.

    A failure is reported in one line. Set STILLSCENE_DEBUG=1 to get its traceback instead.
    """
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        status = _run(words)
        sys.stdout.flush()
        return status
    except UsageError as error:
        _complain(error, words)
        return USAGE
    except KeyboardInterrupt:
        say("stillscene: Interrupted.")
        return PARTIAL
    except BrokenPipeError:
        # The reader of stdout has gone, as `head` does; Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except (OSError, ValueError, TypeError, RuntimeError, MemoryError, ImportError) as error:
        if os.environ.get("STILLSCENE_DEBUG"):
            raise
        _complain(error, words)
        return FAILED


def _complain(error: Exception, words: list[str]) -> None:
    """Report an error, which may quote a camera's address from wherever it was typed."""
    from stillscene.io.streams.address import without_secrets

    say(f"stillscene: {without_secrets(explain(error), words)}")


def _run(argv: list[str]) -> int:
    if not argv or argv[0].startswith("-"):
        parser = _overview()
        parser.parse_args(argv[:1])
        parser.print_help(sys.stderr)
        return USAGE
    name, *rest = argv
    if "://" in name:
        raise UsageError("The command is missing. For a camera, use `stillscene watch ADDRESS`.")
    if name not in COMMANDS and Path(name).is_file():
        raise UsageError(
            "The command is missing. For footage, use `stillscene detect INPUT -o OUT`."
        )
    if name not in COMMANDS:
        raise UsageError(unknown_name("command", name, COMMANDS))
    if any(re.search(r"\w:[A-Za-z_]", word) for word in rest) and str(Path.cwd()) not in sys.path:
        # A module:Class may lie in the current folder. What is installed comes first, and a
        # settings file alone cannot make code run from here.
        sys.path.append(str(Path.cwd()))
    parser = Parser(prog=f"stillscene {name}", description=COMMANDS[name], allow_abbrev=False)
    status: int = import_module(f"{__name__}.{name}").run(parser, rest)
    return status


def _overview() -> Parser:
    commands = "\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items())
    parser = Parser(
        prog="stillscene",
        usage="stillscene COMMAND [options]",
        description=f"Find what moves in fixed-camera video.\n\ncommands:\n{commands}",
        epilog="'stillscene COMMAND --help' lists a command's options.\n"
        "Exit status: 0 complete, 1 failed, 2 wrong usage, 3 partial.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"stillscene {__version__}")
    return parser
