"""A comparison's folder, in which nothing is replaced but what a comparison wrote."""

import functools
import hashlib
import os
import re
from pathlib import Path

from stillscene.atomic import atomic
from stillscene.io.results.folder import in_the_way

_CHECKSUMS = ".stillscene-checksums"

# Version 0.1 noted no checksums, so its files are known by their names and their form. A folder
# holds a comparison only if it has one of the main files.
_MAIN_FILES = {
    "scores.csv": rb"method,variant,category,sequence,f_measure,recall,",
    "trials/*/**/*-x*.json": rb'\{"identity": "[0-9a-f]{64}", "counts": ',
}
_SIGNATURES = _MAIN_FILES | {
    "curves.csv": rb"method,variant,source,threshold_factor,",
    "s*.md": rb"\| Method +\| Variant +\| +(F|Mean) \|([^\n]*\n\|)+[^\n]*\n\Z",
    "s*.tex": rb"\\begin\{tabular\}\{llr+\}\n\\toprule\nMethod +& Variant .*\\end\{tabular\}\n\Z",
    "report.html": rb"<!DOCTYPE html>.*<title>Background subtraction methods compared<",
    "masks/*/results/**/bin*.png": rb"\x89PNG.{33}IDATx\x01",
}


class OwnFiles:
    """Writes files under a folder, and notes a checksum of each before it appears.

    Parameters
    ----------
    folder
        The comparison's folder; or a method's in ``masks``, since its files are so many.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._journal = folder, folder / _CHECKSUMS
        if self._journal.is_symlink():
            raise in_the_way(self._journal)
        self._noted = set(self._journal.read_bytes().split() if self._journal.exists() else ())

    def require(self, name: Path) -> None:
        """Raise `FileExistsError` if writing a file would replace anything of the user's."""
        path = self.folder / name
        if os.path.lexists(path):
            if path.is_symlink() or not path.is_file():
                raise in_the_way(path)
            content = path.read_bytes()  # A power cut may have left it empty.
            if content and _checksum(name, content) not in self._noted:
                raise in_the_way(path)
        elif not (parent := next(filter(os.path.lexists, path.parents))).is_dir():
            raise in_the_way(parent)

    def write(self, name: Path, content: bytes) -> None:
        """Write a file atomically, unless one of the user's has come in its place."""
        self.require(name)
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        self.note(name, content)
        with atomic(self.folder / name) as partial:
            partial.write_bytes(content)

    def note(self, name: Path, content: bytes) -> None:
        """Count a file as ours while it has this content."""
        if (checksum := _checksum(name, content)) not in self._noted:
            with self._journal.open("ab") as journal:
                journal.write(b"\n" + checksum)  # apart from any that a full disk has cut short
            self._noted.add(checksum)


def adopt_older_files(folder: Path) -> None:
    """Note the files of a comparison that has no checksums, so that it can be continued."""
    if (folder / _CHECKSUMS).exists() or not _files_like(folder, _MAIN_FILES):
        return
    own_files = functools.cache(OwnFiles)
    for path in _files_like(folder, _SIGNATURES):
        top, *rest = path.relative_to(folder).parts
        home = folder / top / rest[0] if top == "masks" else folder
        own_files(home).note(path.relative_to(home), path.read_bytes())


def _files_like(folder: Path, signatures: dict[str, bytes]) -> list[Path]:
    return [
        path
        for names, start in reversed(signatures.items())  # Masks first, to resume if interrupted.
        for path in folder.glob(names)
        if path.is_file() and re.match(start, path.read_bytes(), re.DOTALL)
    ]


def _checksum(name: Path, content: bytes) -> bytes:
    return hashlib.sha256(os.fsencode(name.as_posix()) + content).hexdigest()[:16].encode()
