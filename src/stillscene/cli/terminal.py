"""Exit statuses, messages and progress. All of it goes to stderr, which leaves stdout to data."""

import argparse
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

COMPLETE, FAILED, USAGE, PARTIAL = 0, 1, 2, 3
EXIT_STATUS = {"complete": COMPLETE, "failed": FAILED, "partial": PARTIAL}


class UsageError(Exception):
    """The command line or the settings file is wrong."""


class Parser(argparse.ArgumentParser):
    """A parser whose complaints are one line, not a screen of usage."""

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[0].upper()}{message[1:]}. See '{self.prog} --help'.")


def say(message: str) -> None:
    """Tell the user something."""
    print(message, file=sys.stderr, flush=True)


def explain(error: BaseException) -> str:
    """Return an exception as one line for the user."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(str(error).splitlines()) or type(error).__name__


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """Let a request to terminate stop the work as tidily as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        # `timeout` signals the process and then its group; that is no second Ctrl-C.
        signal.signal(signal.SIGTERM, lambda *_: None)
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def progress(label: str, *, quiet: bool = False) -> Iterator[Callable[[float, int | None], None]]:
    """Show a progress bar if stderr is a terminal; yield a function of (done, total or None)."""
    if quiet or not sys.stderr.isatty():
        yield lambda done, total: None
        return

    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def say_crossings(totals: dict[str, dict[str, int]], prefix: str = "") -> None:
    """Give each line's totals."""
    for line, counts in totals.items():
        say(f"{prefix}Line {line}: " + ", ".join(f"{n:,} {way}" for way, n in counts.items()))
