"""A camera's model and open events between two files, so that `resume` need not start again."""

import dataclasses
import pickle
from pathlib import Path
from typing import Any

from stillscene.atomic import atomic
from stillscene.jobs.recording.priming import Continuity
from stillscene.jobs.settings import Settings
from stillscene.models import model_class
from stillscene.subtractor import load

FOLDER = ".checkpoint"

_PLAIN_DATA = {
    "stillscene.jobs.recording.priming.Continuity",
    "stillscene.objects.events.Event",
    "stillscene.objects.events.EventFinder",
}


class _DataOnly(pickle.Unpickler):
    """A folder of results may have come from anywhere, so it must not be able to run code."""

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in _PLAIN_DATA:
            raise pickle.UnpicklingError(f"{module}.{name} is no part of a checkpoint")
        return super().find_class(module, name)


def save_checkpoint(out: Path, key: str, continuity: Continuity) -> None:
    """Replace the checkpoint. `key` is the fingerprint of the last file that it has seen."""
    if continuity.subtractor is None:
        return
    folder = out / FOLDER
    folder.mkdir(exist_ok=True)
    continuity.subtractor.save(folder / f"{key}.npz")
    with atomic(folder / f"{key}.events") as partial:
        partial.write_bytes(pickle.dumps(dataclasses.replace(continuity, subtractor=None), 4))
    for file in folder.iterdir():
        if file.stem != key:
            file.unlink()


def load_checkpoint(out: Path, key: str, settings: Settings) -> Continuity | None:
    """Return the checkpoint if it has this key and is whole."""
    try:
        with (out / FOLDER / f"{key}.events").open("rb") as file:
            continuity: Continuity = _DataOnly(file).load()
        continuity.subtractor = load(
            out / FOLDER / f"{key}.npz",
            device=settings.detector["device"],
            threads=settings.threads,
            method=model_class(settings.method),
        )
    except (OSError, ValueError, EOFError, pickle.UnpicklingError):
        return None
    return continuity
