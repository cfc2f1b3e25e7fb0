"""run.json: how a run went, and which files it wrote."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stillscene.io.results.files import write_text

RECORD = "run.json"


def write_record(folder: Path, record: Mapping[str, Any]) -> None:
    """Replace a folder's run.json."""
    write_text(folder / RECORD, json.dumps(strict_json(record), indent=2) + "\n")


def read_record(folder: Path) -> dict[str, Any]:
    """Return a folder's run.json; empty if it has none, or one that is not ours."""
    path = folder / RECORD
    try:
        record: dict[str, Any] = json.loads(path.read_bytes()) if path.is_file() else {}
    except (OSError, ValueError):
        return {}
    match record:
        case {"program": "stillscene", "input": str(), "settings": {"save": list()}}:
            return record
    return {}


def strict_json(value: Any) -> Any:
    """Return a value as run.json holds it: tuples are lists, and infinity is the text "inf"."""
    if isinstance(value, Mapping):
        return {key: strict_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict_json(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
