"""The file that holds a model: a NumPy archive of its state, with a header in JSON."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from stillscene.atomic import atomic
from stillscene.subtractor.state import FORMAT_VERSION, Arrays

_HEADER = "stillscene"


def write(path: Path, header: Mapping[str, Any], arrays: Arrays) -> None:
    """Write a model file. Until it is complete and on disk, any earlier file stays as it was."""
    with atomic(path, sync=True) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **{_HEADER: np.array(json.dumps(header))}, **arrays)


def read(path: Path) -> tuple[dict[str, Any], Arrays]:
    """Read a model file. It holds only data, and reading it runs no code."""
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                header = json.loads(archive[_HEADER].item())
                if header["format"] <= FORMAT_VERSION:
                    return header, {name: archive[name] for name in archive if name != _HEADER}
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged, or is not a stillscene model.") from error
    raise ValueError(
        f"{path} was saved by a newer stillscene ({header.get('version')}); upgrade to load it."
    )


_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    NotImplementedError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)
