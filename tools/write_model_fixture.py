"""Write the saved models, and their sequels, that the tests keep for the present file format.

Run this when `FORMAT_VERSION` rises. Run it also when a method is meant to decide otherwise:
existing models are left as they are, and only the sequels are renewed.
"""

import pickle
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

import stillscene
from stillscene.subtractor.state import FORMAT_VERSION

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))

from saved_models import CASES, LEARNT, PICKLED, clip, load, sequel  # noqa: E402


def write_models(path: Path, scratch: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as models:
        for case, (options, convert) in CASES.items():
            subtractor = stillscene.Subtractor(**options)
            for frame in convert(clip())[:LEARNT]:
                subtractor.apply(frame)
            subtractor.save(scratch / "model.npz")
            models.write(scratch / "model.npz", f"{case}.npz")
            if case in PICKLED:
                models.writestr(f"{case}.pickle", pickle.dumps(subtractor), zipfile.ZIP_LZMA)


def write_sequels(path: Path, scratch: Path) -> None:
    sequels = {}
    with zipfile.ZipFile(path) as models:
        for case in CASES:
            if f"{case}.npz" in models.namelist():
                sequels |= sequel(case, load(case, models.extract(f"{case}.npz", scratch)))
    np.savez_compressed(path.with_suffix(".sequels.npz"), **sequels)


def main() -> None:
    folder = TESTS / "subtractor" / "saved"
    with tempfile.TemporaryDirectory() as scratch:
        if not (newest := folder / f"format-{FORMAT_VERSION}.zip").exists():
            write_models(newest, Path(scratch))
        for path in folder.glob("format-*.zip"):
            write_sequels(path, Path(scratch))


if __name__ == "__main__":
    main()
