"""`stillscene.evaluate_tracks`: identities scored against a file of true ones."""

import tempfile
from pathlib import Path
from typing import Any

from stillscene.evaluation.identities import TrackScores, read_boxes, score_tracks
from stillscene.io import InputError
from stillscene.jobs.api import AnyPath
from stillscene.jobs.recording.detect import Progress, detect_one
from stillscene.jobs.settings import Settings


def evaluate_tracks(
    input: AnyPath, truth: AnyPath, *, progress: Progress | None = None, **options: Any
) -> TrackScores:
    """Score the objects of a recording against true boxes and identities.

    Parameters
    ----------
    input
        A recording, which `detect` is run on; or a .txt file of any tracker's results.
    truth
        A text file in MOTChallenge's format. Every row counts, in the frames that are chosen.
    progress, **options
        As for `detect`.

    Raises
    ------
    ValueError
        If a file cannot be read, or not all of the recording can, or the truth does not fit it.
    """
    true = read_boxes(Path(truth))
    if Path(input).suffix.lower() == ".txt":
        if options:
            raise TypeError(f"Saved tracks are scored as they are; leave out {min(options)}.")
        found = read_boxes(Path(input))
    else:
        settings = Settings.from_options(**options | {"save": "mot"})
        with tempfile.TemporaryDirectory() as folder:
            report = detect_one(input, folder, settings, progress=progress)
            found = read_boxes(Path(folder, "mot.txt"))
        if report.gaps:
            raise InputError(f"{input} cannot be scored, as not all was read: {report.gaps[0]}")
        before_last, every = (report.last_frame or 0) + 1 - true[:, 0], settings.selection.every
        if settings.selection.end is None and before_last.min(initial=0) <= -every:
            raise InputError(
                f"{truth} goes on to frame {true[:, 0].max():g}, past the end of {input}"
            )
        is_chosen = (before_last >= 0) & (before_last < every * report.frames)
        true = true[is_chosen & (before_last % every == 0)]
    if not len(true):
        raise InputError(f"{truth} has no box in the frames that are scored")
    return score_tracks(true, found)
