"""`stillscene.detect`: one call for one recording or many."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from stillscene.io.finding import search, without_results
from stillscene.io.results.record import read_record, write_record
from stillscene.jobs.archive.outcomes import ArchiveReport, describe_exclusions
from stillscene.jobs.archive.settings import ArchiveSettings
from stillscene.jobs.recording.detect import Progress, detect_one
from stillscene.jobs.recording.report import Report
from stillscene.jobs.settings import GROUPS, Settings, offered
from stillscene.models import DEFAULT_METHOD
from stillscene.parameters import declarations
from stillscene.subtractor.options import require_known

AnyPath = str | os.PathLike[str]


def detect(
    input: AnyPath | Iterable[AnyPath],
    out: AnyPath,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Report | ArchiveReport:
    """Find what moves in recordings, and save the results, as `stillscene detect` does.

    Parameters
    ----------
    input
        A video, a folder of images, a TIFF stack or a ``.npy`` stack; a folder of these; or a list
        of any of them. Inputs are never changed.
    out
        The folder for the results. With many recordings, each gets a folder in it.
    progress
        Called with the amount done and an estimate of the total, or None: in frames for one
        recording, and in files for many.
    **options
        The command's flags, with underscores: `method`, `save`, `min_area`, `jobs` and so on.

    Returns
    -------
    Report
        For one recording. Its status is "complete", or "partial" if some frames could not be read.
    ArchiveReport
        For a list or a folder of recordings, and with `resume` or `scheduler`. A recording that
        cannot be read is listed in it, and raises nothing.

    Raises
    ------
    TypeError, ValueError
        If an option is wrong, or the one input cannot be read at all (`InputError`).
    FileExistsError
        If `out` holds earlier results, and neither `overwrite` nor `resume` is set; or a file
        in the way that no run wrote.

    Notes
    -----
    Whatever stops a run, including Ctrl-C and a full disk, is raised only after the files have
    been closed and run.json has been told how far the run got.

    Examples
    --------
    >>> report = detect("yard.mp4", "out", save="objects,events", min_area=50)  # doctest: +SKIP
    >>> night = detect("recordings", "night", jobs=4, resume=True)  # doctest: +SKIP
    """
    return detect_with(input, out, *check_options(options), progress)


def check_options(options: dict[str, Any]) -> tuple[Settings, ArchiveSettings]:
    """Check the options of `detect`; raise `TypeError` or `ValueError` for a wrong one."""
    method = options.get("method", DEFAULT_METHOD)
    require_known(options, ["method", *offered((*GROUPS, ArchiveSettings), method)])
    archive = ArchiveSettings.pick(options)
    rest = {name: options[name] for name in options if name not in declarations(ArchiveSettings)}
    settings = Settings.from_options(**rest)
    archive.check_against(settings)
    return settings, archive


def detect_with(
    input: AnyPath | Iterable[AnyPath],
    out: AnyPath,
    settings: Settings,
    archive: ArchiveSettings,
    progress: Progress | None,
) -> Report | ArchiveReport:
    """Do as `detect` does, with checked settings."""
    inputs = [input] if isinstance(input, str | os.PathLike) else list(input)
    if not inputs:
        raise ValueError("The list of inputs is empty.")
    if not all(map(os.fspath, [*inputs, out])):
        raise ValueError("The paths of the input and of the results cannot be empty.")
    found, excluded = search(input) if isinstance(input, str | os.PathLike) else ([], [])
    alone = found == [Path(inputs[0])]
    if alone and not (archive.resume or archive.scheduler):
        report = detect_one(inputs[0], out, settings, progress=progress)
        if remarks := describe_exclusions(without_results(excluded, report.out)):
            report.assumed += remarks
            write_record(report.out, read_record(report.out) | {"assumed": report.assumed})
        return report

    from stillscene.jobs.archive.planning import plan
    from stillscene.jobs.archive.running import run_archive

    return run_archive(plan(inputs, out, settings, archive, alone=alone), progress)
