"""Writing a file so that readers find the old one or the whole new one, never a part."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

PARTIAL = ".stillscene-*.part"
"""The pattern of the temporary names, which only a killed process leaves behind."""


def partial_path(folder: Path) -> Path:
    """Return a temporary path in a folder, which no other writer has."""
    return folder / PARTIAL.replace("*", secrets.token_hex(8))


@contextlib.contextmanager
def atomic(path: Path, *, sync: bool = False) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` only if the block succeeds.

    The block creates the file, so it has the usual permissions. With `sync`, it is on the disk
    before it replaces anything, so that a power cut leaves one of the two files whole.
    """
    partial = partial_path(path.parent)
    try:
        yield partial
        if sync:
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno:
            error.filename, error.filename2 = os.fspath(path), None
        raise
    finally:
        with contextlib.suppress(OSError):  # The first error says more.
            partial.unlink()
