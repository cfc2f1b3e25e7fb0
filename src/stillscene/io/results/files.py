"""Ways of writing that leave a valid file, or none, when they are cut short."""

import csv
import io
import os
from collections.abc import Iterable
from pathlib import Path

from stillscene.atomic import atomic


def write_text(path: Path, text: str) -> None:
    """Replace a file atomically. Undecodable bytes of file names become question marks."""
    with atomic(path) as partial:
        partial.write_bytes(text.encode(errors="replace"))


class LineFile:
    """A growing text file that holds whole lines at every moment, even when the disk fills."""

    def __init__(self, path: Path, header: str = "") -> None:
        write_text(path, header)
        self._path = path
        self._file = path.open("ab", buffering=0)
        self._size = self._file.tell()

    def append(self, lines: str) -> None:
        """Write all of `lines` or none."""
        rest = memoryview(lines.encode(errors="replace"))
        size = self._size + len(rest)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            self._file.truncate(self._size)
            error.filename = os.fspath(self._path)
            raise
        self._size = size

    def close(self) -> None:
        """Close the file."""
        self._file.close()


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    """Return rows as CSV. Text that a spreadsheet would run as a formula gets an apostrophe."""
    lines = io.StringIO()
    csv.writer(lines).writerows(map(_inert, row) for row in rows)
    return lines.getvalue()


def csv_header(columns: Iterable[str], names: Iterable[str]) -> str:
    """Return the first line of a table that may hold these names of the user's."""
    # Excel takes CSV for UTF-8 only after a byte-order mark, which some other readers dislike.
    return ("" if "".join(names).isascii() else "\ufeff") + csv_lines([columns])


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
