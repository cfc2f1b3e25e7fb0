"""TOML settings files, as editors really save them."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from stillscene.cli.terminal import UsageError
from stillscene.objects.shapes import is_path

_BACKSLASHES = "Put a path with backslashes in 'single quotes'."


def read_settings(path: Path) -> dict[str, Any]:
    """Return the contents of a TOML file; its top-level keys may be spelt as flags are."""
    try:
        data = path.read_bytes()
        table = tomllib.loads(data.decode(json.detect_encoding(data)))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not Unicode text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        hint = f" {_BACKSLASHES}" if b"\\" in data else ""
        raise UsageError(f"{path} is not valid TOML: {error}.{hint}") from error
    settings: dict[str, Any] = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name in settings:
            raise UsageError(f"{path} sets {name} twice.")
        settings[name] = value
    return settings


def beside(settings_file: Path, value: Any) -> Any:
    """Make the file names in a setting relative to the settings file's folder."""
    if isinstance(value, dict):
        return {key: beside(settings_file, item) for key, item in value.items()}
    if isinstance(value, list):
        return [beside(settings_file, item) for item in value]
    if not is_path(value):
        return value
    if re.search(r"[\x00-\x1f]", value):
        raise UsageError(f"{settings_file}: {value!r} holds a control character. {_BACKSLASHES}")
    return str(settings_file.parent / Path(value).expanduser())
