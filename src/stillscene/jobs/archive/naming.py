"""A folder's name for each recording: its own, with as much of its path as tells it apart."""

import itertools
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from stillscene.io.results.record import RECORD
from stillscene.jobs.archive.outcomes import TABLE

_LONGEST = 200  # bytes; file systems allow 255


def name_folders(
    recordings: Sequence[Path], kept: Mapping[Path, str], taken: Iterable[str]
) -> list[str]:
    """Name each recording, by its absolute path. Those in `kept` have a name already."""
    names = {path: kept[path] for path in recordings if path in kept}
    used = {_folded(name) for name in (TABLE, RECORD, *taken, *names.values())}
    siblings = Counter((path.parent, _folded(_stem(path))) for path in recordings)
    words = {
        path: [
            *path.parent.parts[1:],
            _stem(path) if siblings[path.parent, _folded(_stem(path))] == 1 else path.name,
        ]
        for path in recordings
        if path not in names
    }
    for depth in range(1, 1 + max(map(len, words.values()), default=0)):
        proposed = {path: _join(words[path][-depth:]) for path in words if path not in names}
        wanted = Counter(map(_folded, proposed.values()))
        for path, name in proposed.items():
            if wanted[_folded(name)] == 1 and _folded(name) not in used:
                names[path] = name
                used.add(_folded(name))
    for path in recordings:
        if path not in names:
            numbered = (f"{_join(words[path][-1:])}_{number}" for number in itertools.count(1))
            names[path] = next(name for name in numbered if _folded(name) not in used)
            used.add(_folded(names[path]))
    return [names[path] for path in recordings]


def _stem(path: Path) -> str:
    return path.name if os.path.isdir(path) else path.stem  # noqa: PTH112  (never raises)


def _join(words: Sequence[str]) -> str:
    """Return a name that is not hidden, and that Windows would not shorten."""
    name = "_".join(words).encode(errors="replace")[-_LONGEST:].decode(errors="ignore")
    return name.replace("?", "_").strip(". ") or "recording"


def _folded(name: str) -> str:
    """Return what the file systems of macOS and Windows compare."""
    return unicodedata.normalize("NFC", name).casefold()
