"""Telling what a path holds: one recording, several, or nothing that can be read."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from stillscene.io.frames import InputError
from stillscene.io.paths import (
    IMAGE_SUFFIXES,
    TIFF_SUFFIXES,
    VIDEO_SUFFIXES,
    refuse_address,
    unreadable,
)
from stillscene.io.paths import STACK_SUFFIXES as STACK_SUFFIXES
from stillscene.io.paths import check_input as check_input

# Recorders leave a few thumbnails beside each video; more images than this are frames.
_THUMBNAILS_PER_VIDEO = 10


def find_recordings(path: str | os.PathLike[str]) -> list[Path]:
    """Return the recordings that a path stands for, in natural order.

    A file is one recording, and so is a folder of images. Other folders are searched, with their
    subfolders, for videos, stacks and folders of images. Hidden files, thumbnails and earlier
    results are passed over. A path that holds nothing is returned as it is, so that reading it
    says why.
    """
    refuse_address(path)
    path = Path(path)
    return (_search(path, frozenset(), True) if path.is_dir() else []) or [path]


def is_recording(path: str | os.PathLike[str]) -> bool:
    """Tell a single recording, such as a folder of images, from a folder of recordings."""
    return find_recordings(path) == [Path(path)]


def list_folder(folder: Path) -> tuple[list[Path], list[Path], list[Path]]:
    """Return the images, the videos and stacks, and the subfolders that lie in a folder."""
    images, videos, folders = [], [], []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                path = folder / entry.name
                if entry.name.startswith((".", "@", "$")) or entry.name == "__MACOSX":
                    continue
                if entry.is_dir():
                    folders.append(path)
                elif path.suffix.lower() in IMAGE_SUFFIXES:
                    images.append(path)
                elif path.suffix.lower() in VIDEO_SUFFIXES | STACK_SUFFIXES:
                    videos.append(path)
    except OSError as error:
        raise unreadable(folder, error) from None

    tiffs = [path for path in images if path.suffix.lower() in TIFF_SUFFIXES]
    if tiffs:
        from stillscene.io.stacks import is_tiff_stack

        # Opening thousands of single frames would take long, so the largest speaks for them.
        if is_tiff_stack(max(tiffs, key=_size)):
            videos += tiffs
            images = [path for path in images if path.suffix.lower() not in TIFF_SUFFIXES]
    return _in_order(_without_strays(images)), _in_order(videos), _in_order(folders)


def _search(folder: Path, above: frozenset[Path], take_images: bool) -> list[Path]:
    """List the recordings in and under a folder; `above` guards against links in a circle."""
    try:
        if folder.resolve() in above or (above and (folder / "run.json").exists()):
            return []
        images, found, folders = list_folder(folder)
    except (InputError, OSError):
        return [folder]
    if take_images and len(images) > max(1, _THUMBNAILS_PER_VIDEO * len(found)):
        found, take_images = [folder, *found], False
    for subfolder in folders:
        found += _search(subfolder, above | {folder.resolve()}, take_images)
    return found


def _in_order(paths: Iterable[Path]) -> list[Path]:
    from natsort import natsort_keygen, ns

    natural = natsort_keygen(alg=ns.IGNORECASE)
    paths = sorted(paths)
    # Names such as 0.5 and 0.25 are times, which would be misordered as pairs of whole numbers.
    if all(re.fullmatch(r"\d+\.\d+", path.stem) for path in paths):
        return sorted(paths, key=lambda path: float(path.stem))
    return sorted(paths, key=lambda path: natural(path.stem))


def _without_strays(images: list[Path]) -> list[Path]:
    """Drop pictures such as ``background.png`` from among numbered frames."""
    numbered = [path for path in images if re.search(r"\d", path.stem)]
    if 2 * len(numbered) <= len(images):
        return images
    stem = min(numbered).stem  # "shot" belongs with "shot (2)"
    return [path for path in images if re.search(r"\d", path.stem) or stem.startswith(path.stem)]


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
