"""A camera's model and open events between two files, so that `resume` need not start again.

KEY.npz is the model, and KEY.json the rest; KEY is the fingerprint of the last file seen. To change
a key of the JSON or of `EventFinder.state`, raise `FORMAT` and migrate in `load_checkpoint`.
"""

import json
import math
import pickle
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from stillscene.io.results.files import write_text
from stillscene.jobs.analyser import load_subtractor
from stillscene.jobs.recording.continuity import Continuity
from stillscene.jobs.settings import Settings
from stillscene.objects.events import EventFinder

FOLDER, FORMAT = ".checkpoint", 2

_DAMAGE = OSError, ValueError, LookupError, TypeError, AttributeError, EOFError, pickle.PickleError


def save_checkpoint(out: Path, key: str, continuity: Continuity) -> None:
    """Replace the checkpoint."""
    if not (continuity.subtractor and continuity.finder):
        return
    folder = out / FOLDER
    folder.mkdir(exist_ok=True)
    continuity.subtractor.save(folder / f"{key}.npz")
    state = {
        "format": FORMAT,
        "clock": continuity.clock,
        "frames": continuity.frames,
        "events": continuity.finder.state(),
        "passages": continuity.passages,
    }
    write_text(folder / f"{key}.json", json.dumps(state))
    for file in folder.iterdir():
        if file.name not in (f"{key}.npz", f"{key}.json"):
            file.unlink()


def load_checkpoint(out: Path, key: str, settings: Settings) -> Continuity | None:
    """Return the checkpoint if it has this key, is whole, and is not of a later format."""
    path = out / FOLDER / f"{key}.json"
    try:
        is_current = path.exists()
        state = json.loads(path.read_bytes()) if is_current else _unpickled(path)
        if state["format"] not in (1, FORMAT):  # Format 1 lacks only keys that have defaults.
            return None
        interval, every = state["events"]["interval"], settings.selection.every
        finder = EventFinder(settings.events, interval, every, settings.questions)
        finder.restore(state["events"])
        if not is_current:
            finder.rebase(state["clock"])  # 0.1.0 timed events from the camera's first file
        subtractor = load_subtractor(path.with_suffix(".npz"), settings)
        shape, dtype = state["frames"]
        clock, passages = float(state["clock"]), dict(state.get("passages", {}))
        return Continuity(subtractor, finder, clock, (tuple(shape), dtype), passages=passages)
    except _DAMAGE:
        return None


class _DataOnly(pickle.Unpickler):
    """Reads the objects of 0.1.0 as bare attributes. A folder of results must not run code."""

    def find_class(self, module: str, name: str) -> Any:
        if name not in ("Continuity", "EventFinder", "Event"):
            raise pickle.UnpicklingError(f"{module}.{name} is no part of a checkpoint")
        return SimpleNamespace


def _unpickled(path: Path) -> dict[str, Any]:
    """Return the KEY.events of 0.1.0 in the keys of format 1."""
    with path.with_suffix(".events").open("rb") as file:
        old = _DataOnly(file).load()
    finder, interval = old.finder, old.finder._interval
    time = finder._previous_time if math.isfinite(finder._previous_time) else None
    spans = [
        {
            "event": vars(event),
            "active_seconds": finder._active_time[key],
            "active_frames": round(finder._active_time[key] / interval),
            "quiet_frames": round((time - event.end) / interval),
        }
        for key, event in finder._spans.items()
    ]
    events = {"count": finder._count, "time": time, "interval": interval, "spans": spans}
    return {"format": 1, "clock": old.clock, "frames": old.frames, "events": events}
