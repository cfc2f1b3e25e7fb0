"""run.json: how a run went, and which files it wrote."""

import json
from pathlib import Path
from typing import Any

from stillscene.io.results.files import write_text

RECORD = "run.json"


def write_record(folder: Path, record: dict[str, Any]) -> None:
    """Replace a folder's run.json. JSON has no infinity, which becomes the text "inf"."""
    strict = json.loads(json.dumps(record), parse_constant=lambda name: str(float(name)))
    write_text(folder / RECORD, json.dumps(strict, indent=2) + "\n")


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
