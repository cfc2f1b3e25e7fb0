"""From a user's inputs to jobs: what to read, where its results go, and what is done already."""

import csv
import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from stillscene.io import InputError
from stillscene.io.finding import Exclusion, real_path, search, without_results
from stillscene.io.results.folder import ResultFolder, in_the_way, require_own
from stillscene.io.results.ownership import FILES
from stillscene.io.results.record import read_record
from stillscene.jobs.archive import checkpoint
from stillscene.jobs.archive.naming import name_folders
from stillscene.jobs.archive.outcomes import COLUMNS, TABLE, Outcome, describe_exclusions
from stillscene.jobs.archive.settings import ArchiveSettings
from stillscene.jobs.fingerprint import fingerprint_of
from stillscene.jobs.settings import Settings

# Saving a checkpoint removes all else in its folder: earlier ones, and what a killed run left.
_CHECKPOINT_NAMES = r"\.?[0-9a-f]{24}\.[a-z.]+|\.stillscene-\w+\.part|\.saving-\w+(/model\.npz)?"


@dataclass(frozen=True)
class Job:
    """One recording and its folder of results, by absolute paths; `number` counts from 0."""

    number: int
    input: Path
    out: Path
    fingerprint: str

    def outcome(self) -> Outcome | None:
        """Return what the folder's run.json says, if it is of this very job."""
        record = read_record(self.out)
        if record.get("fingerprint") != self.fingerprint:
            return None
        return Outcome.from_record(self.input, self.out, record)

    def finished(self, save: Iterable[str]) -> Outcome | None:
        """Return the outcome of an earlier run that read to the end, if its files are there."""
        outcome = self.outcome()
        expected = (FILES[kind][0] for kind in save if kind != "clips")  # no event, no clips
        intact = all((self.out / name).exists() for name in expected)
        return replace(outcome, skipped=True) if outcome and not outcome.error and intact else None


@dataclass(frozen=True)
class Plan:
    """The jobs of a run, with their inputs as the user `named` them.

    A recording that is `alone` has its results in `out` itself, without files.csv.
    """

    out: Path
    jobs: list[Job]
    named: list[Path]
    excluded: list[Exclusion]
    settings: Settings
    archive: ArchiveSettings
    alone: bool


def plan(
    inputs: Sequence[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    settings: Settings,
    archive: ArchiveSettings,
    *,
    alone: bool,
) -> Plan:
    """Make the jobs, or refuse a run that would replace something unasked. Nothing is written."""
    out, save = Path(out), settings.output.save
    if out.exists() and not out.is_dir():
        raise FileExistsError(f"{out} is a file; results need a folder.")
    if archive.continuous:
        require_own(out / checkpoint.FOLDER, _CHECKPOINT_NAMES)
    for picture in settings.files:
        picture.stat()  # One message is better than one for each recording.
    named, excluded = _recordings(inputs, settings, archive)
    excluded = without_results(excluded, out)
    paths = [Path(os.path.abspath(path)) for path in named]  # noqa: PTH100  (links keep their names)
    if alone:
        folders = [out.absolute()]
    else:
        _guard_table(out, settings, archive)
        folders = [out.absolute() / name for name in _names(paths, out, settings, archive)]

    inputs_under: dict[Path, list[Path]] = {}
    for path in paths:
        for above in real_path(path).parents:
            inputs_under.setdefault(above, []).append(path)
    jobs: list[Job] = []
    for number, (path, folder) in enumerate(zip(paths, folders, strict=True)):
        # A continuous file's results depend on all before it, and on whether any follows.
        before = jobs[-1].fingerprint if jobs else ""
        history = [before, path == paths[-1]] if archive.continuous else []
        jobs.append(Job(number, path, folder, fingerprint_of(path, settings, *history)))
        if os.path.lexists(folder) and not (archive.resume and jobs[-1].finished(save)):
            if folder.is_symlink() and not alone:
                raise in_the_way(folder)
            earlier = read_record(folder).get("input")
            resumed = archive.resume and earlier and real_path(earlier) == real_path(path)
            overwrite = settings.output.overwrite or bool(resumed)
            protected = [path, *inputs_under.get(folder.resolve(), ()), *settings.files]
            ResultFolder(folder, save, protected, overwrite=overwrite)
    return Plan(out, jobs, named, excluded, _with_absolute_paths(settings), archive, alone)


def _recordings(
    inputs: Sequence[str | os.PathLike[str]], settings: Settings, archive: ArchiveSettings
) -> tuple[list[Path], list[Exclusion]]:
    """List each recording once, in the order given; a camera's files by their times, if known."""
    distinct: dict[Path, Path] = {}
    excluded, given = [], set(map(Path, inputs))
    for input in inputs:
        recordings, passed_over = search(input)
        # What is also given by name is searched in its own turn.
        excluded += [each for each in passed_over if each.path not in given - {Path(input)}]
        for path in recordings:
            if (first := distinct.setdefault(real_path(path), path)) != path:
                excluded.append(Exclusion(path, f"the same recording as {first}"))
    found = list(distinct.values())
    if not found:
        raise InputError(f"There is no recording to read. {describe_exclusions(excluded)[0]}")
    if archive.continuous and settings.clock.time_pattern:
        found.sort(key=lambda path: settings.clock.start_of(path) or 0)
    elif settings.clock.start_time and len(found) > 1 and not archive.continuous:
        raise ValueError(
            f"One start_time cannot be right for {len(found)} recordings. Use time_pattern, or "
            "continuous if each begins where the last one ends."
        )
    return found, list(dict.fromkeys(excluded))


def _guard_table(out: Path, settings: Settings, archive: ArchiveSettings) -> None:
    table = out / TABLE
    if not os.path.lexists(table):
        return
    is_file = table.is_file() and not table.is_symlink()
    text = table.read_text("utf-8-sig", errors="replace") if is_file else ""
    if not text.startswith(",".join(COLUMNS) + "\n"):
        raise FileExistsError(f"{table} is not a table of results. Choose another folder.")
    for row in csv.DictReader(io.StringIO(text)):  # Notes may have been typed into it.
        has_note = row["error"] != "" and row["status"] not in ("partial", "failed", "excluded")
        if has_note or None in row:
            raise in_the_way(table)
    if not (archive.resume or settings.output.overwrite):
        raise FileExistsError(
            f"{out} already holds results. Go on with --resume (resume=True), replace them with "
            "--overwrite (overwrite=True), or choose another folder."
        )


def _names(paths: list[Path], out: Path, settings: Settings, archive: ArchiveSettings) -> list[str]:
    """Name the folders. A recording keeps the one that it has, whatever has joined the inputs."""
    records = {
        file.parent.name: read_record(file.parent) for file in sorted(out.glob("*/run.json"))
    }
    owners = {name: real_path(record["input"]) for name, record in records.items() if record}
    by_input = {input: name for name, input in owners.items()}
    kept = {path: by_input[real] for path in paths if (real := real_path(path)) in by_input}
    return name_folders(paths, kept, owners if archive.resume else ())


def _with_absolute_paths(settings: Settings) -> Settings:
    """Let workers find the pictures that the settings name, whatever their current folder."""

    def anchored(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(anchored, value))
        is_picture = isinstance(value, str) and Path(value) in settings.files
        return str(Path(value).absolute()) if is_picture else value

    def rebuilt(group: Any) -> Any:
        return replace(group, **{name: anchored(value) for name, value in asdict(group).items()})

    return replace(settings, regions=rebuilt(settings.regions), learning=rebuilt(settings.learning))
