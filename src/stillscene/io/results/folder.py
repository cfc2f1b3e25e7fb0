"""The folder of results, in which nothing is deleted or replaced but an earlier run's files."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from stillscene.atomic import PARTIAL, atomic, partial_path
from stillscene.io.finding import real_path
from stillscene.io.frames import InputError
from stillscene.io.recording import read
from stillscene.io.results.files import LineFile
from stillscene.io.results.ownership import (
    FILES,
    JOURNAL,
    JOURNAL_HEADER,
    NUMBERED,
    RESERVE,
    checksum,
    own_files,
    read_journal,
)
from stillscene.io.results.record import RECORD, read_record, write_record

_RESERVE_BYTES = 1 << 18
_UNCOUNTED_FRAMES = 999_999


def in_the_way(path: Path) -> FileExistsError:
    """Return the refusal to replace something that may be the user's."""
    return FileExistsError(
        f"{path} is in the way, and is not as stillscene wrote it. "
        "Move it, or choose another folder."
    )


def require_own(folder: Path, names: str) -> None:
    """Refuse a hidden working folder that holds a link, or a path that the pattern does not fit."""
    for path in (folder, *folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if path.is_symlink() or not (path == folder or re.fullmatch(names, name, re.DOTALL)):
            raise in_the_way(path)


class ResultFolder:
    """A folder that is about to receive results. Creating this object changes nothing on disk.

    Call `clear`, make every file through `growing`, `adding` or `adding_all`, and call `close`.

    Parameters
    ----------
    path, save
        The folder, and the kinds of result that will be written.
    inputs
        The recording, and then any other files that the run reads.
    overwrite
        Whether an earlier run's files may be deleted.

    Raises
    ------
    FileExistsError
        If results would be replaced and `overwrite` is false, or anything else would be.
    ValueError
        If one of `inputs` would be changed.
    """

    def __init__(
        self, path: Path, save: Iterable[str], inputs: Sequence[Path], *, overwrite: bool
    ) -> None:
        self.path = path
        self._journal: LineFile | None = None
        if path.exists() and not path.is_dir():
            raise FileExistsError(f"{path} is a file; results need a folder.")
        earlier = read_record(path)
        self._earlier = own_files(path, earlier)
        if earlier and not (path / RECORD).is_symlink():
            self._earlier.append(RECORD)  # It goes last, as it is what tells the others apart.
        wanted = {RECORD, JOURNAL, RESERVE, *(name for kind in save for name in FILES[kind])}

        changed = wanted | {name.partition("/")[0] for name in self._earlier}
        for source in inputs:
            place = real_path(source)
            if place == path.resolve():
                raise ValueError(f"Results cannot go among the input's frames in {path}.")
            if any(place.is_relative_to(path.resolve() / name) for name in changed):
                raise ValueError(f"The results in {path} would replace the input {source}.")
        if stranger := next(self._strangers(wanted, inputs[0]), None):
            raise in_the_way(path / stranger)
        # A run that ended before its first frame left nothing that is worth keeping.
        worthless = earlier.get("finished") and earlier.get("frames") == 0
        self.holds_results = bool(self._earlier) and not worthless
        if self.holds_results and not overwrite:
            raise FileExistsError(
                f"{path} already holds results. "
                "Choose another folder, or replace them with --overwrite (overwrite=True)."
            )

    def clear(self) -> None:
        """Create the folder and remove earlier results. Other files stay."""
        self.path.mkdir(parents=True, exist_ok=True)
        subfolders = [self.path / name for name in NUMBERED if not (self.path / name).is_symlink()]
        if self._earlier:
            for partial in [each for at in (self.path, *subfolders) for each in at.glob(PARTIAL)]:
                if partial.is_dir():
                    shutil.rmtree(partial, ignore_errors=True)
                else:
                    partial.unlink()
        for name in self._earlier:
            (self.path / name).unlink(missing_ok=True)
        for name in {name.partition("/")[0] for name in self._earlier} & NUMBERED.keys():
            with contextlib.suppress(OSError):  # It holds files of the user's.
                (self.path / name).rmdir()
        self._earlier, self.holds_results = [], False

    def growing(self, name: str) -> Path:
        """Return the path for a new file that is written bit by bit."""
        self._note(name, "")
        return self.path / name

    @contextlib.contextmanager
    def adding(self, name: str) -> Iterator[Path]:
        """Yield a temporary path for a new file, which appears if the block succeeds."""
        (self.path / name).parent.mkdir(exist_ok=True)
        with atomic(self.path / name) as partial:
            yield partial
            self._note(name, checksum(partial))

    @contextlib.contextmanager
    def adding_all(self) -> Iterator[Path]:
        """Yield an empty folder, whose files are added under the names that they have there."""
        (drafts := partial_path(self.path)).mkdir()
        try:
            yield drafts
        finally:
            try:
                for draft in sorted(filter(Path.is_file, drafts.rglob("*"))):
                    with self.adding(draft.relative_to(drafts).as_posix()) as partial:
                        draft.replace(partial)
            finally:
                shutil.rmtree(drafts)

    def reserve_space(self) -> None:
        """Set some of the disk aside, so that files can be closed properly if it fills."""
        reserve = self.growing(RESERVE)
        try:
            reserve.write_bytes(b"\xff" * _RESERVE_BYTES)
        except OSError:
            self.release_space()  # The results may be small enough to fit all the same.

    def release_space(self) -> None:
        """Give back what `reserve_space` set aside."""
        (self.path / RESERVE).unlink(missing_ok=True)

    def write_record(self, record: Mapping[str, Any]) -> None:
        """Replace run.json while the run lasts."""
        write_record(self.path, {**record, "files": {}})

    def close(self, record: Mapping[str, Any]) -> None:
        """Write run.json for the last time, with the files that the run has made."""
        if self._journal:
            self._journal.close()
        files = {
            name: noted or checksum(self.path / name)
            for name, noted in read_journal(self.path).items()
            if (self.path / name).exists()
        }
        write_record(self.path, {**record, "files": files})
        (self.path / JOURNAL).unlink(missing_ok=True)

    def _note(self, name: str, noted: str) -> None:
        if os.path.lexists(self.path / name):  # It has come since the run began.
            raise in_the_way(self.path / name)
        self._journal = self._journal or LineFile(self.path / JOURNAL, JOURNAL_HEADER)
        self._journal.append(f"{name} {noted}\n")

    def _strangers(self, wanted: set[str], recording: Path) -> Iterator[str]:
        """Give what has a name that this run may need, and is not the earlier run's."""
        earlier, numbers = set(self._earlier), {}
        for name in sorted(wanted - earlier, key=lambda name: (name != RECORD, name)):
            path = self.path / name
            if name in NUMBERED and path.is_dir() and not path.is_symlink():
                for file in sorted(path.iterdir()):
                    match = re.fullmatch(NUMBERED[name], file.name)
                    if match and f"{name}/{file.name}" not in earlier:
                        numbers[f"{name}/{file.name}"] = int(match[1])
            elif os.path.lexists(path):
                yield name
        frames = _most_frames(recording) if numbers else 0
        yield from (name for name in numbers if numbers[name] <= frames)


def _most_frames(recording: Path) -> int:
    """Return how high the numbers of a recording's frames and events can be expected to go."""
    try:
        return read(recording).frame_count or _UNCOUNTED_FRAMES
    except InputError:
        return -1
