"""Telling what a path holds: one recording, several, or nothing that can be read."""

import os
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Set
from pathlib import Path
from typing import NamedTuple

from stillscene.io.frames import InputError
from stillscene.io.paths import (
    IMAGE_SUFFIXES,
    STACK_SUFFIXES,
    TIFF_SUFFIXES,
    VIDEO_SUFFIXES,
    refuse_address,
    unreadable,
)
from stillscene.io.results.ownership import noted_files
from stillscene.io.results.record import read_record

# Recorders leave a few thumbnails beside each video; more images than this are frames.
_THUMBNAILS_PER_VIDEO = 10
_SYSTEM_FOLDERS = {
    *("__macosx", "$recycle.bin"),
    *("@eadir", "@recycle", "@recently-snapshot", "@transcode"),  # of network storage
}
_MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES | STACK_SUFFIXES
_SUFFIXES_OF_SEVERAL = TIFF_SUFFIXES | {".webp", ".avif"}  # images that may hold several frames
_MOST_OPENED = 32
_EARLIER_RESULTS = "an earlier run's results"


class Exclusion(NamedTuple):
    """A file or folder under an input that is not examined, and why."""

    path: Path
    reason: str


class Listing(NamedTuple):
    """What lies in a folder. `videos` includes stacks, and links that lead nowhere."""

    images: list[Path]
    videos: list[Path]
    folders: list[Path]
    hidden: list[Path]
    others: list[Path]


def find_recordings(path: str | os.PathLike[str]) -> list[Path]:
    """Return the recordings that a path stands for, in natural order.

    A file is one recording, and so is a folder of images. Other folders are searched, with their
    subfolders, for videos, stacks and folders of images. Hidden files, thumbnails and earlier
    results are passed over. A path that holds nothing or cannot be read is returned as it is, so
    that reading it says why.
    """
    return search(path)[0] or [Path(path)]


def search(path: str | os.PathLike[str]) -> tuple[list[Path], list[Exclusion]]:
    """Return the recordings under a path, and all else that may be footage; or just the path."""
    refuse_address(path)
    found = list(_search(Path(path), {})) if _is_folder(Path(path)) else []
    recordings = [each for each in found or [Path(path)] if isinstance(each, Path)]
    return recordings, [each for each in found if isinstance(each, Exclusion)]


def without_results(excluded: Iterable[Exclusion], out: Path) -> list[Exclusion]:
    """Drop a run's own folder of results, which needs no mention if it lies in the input."""
    return [
        each
        for each in excluded
        if each.reason != _EARLIER_RESULTS or not real_path(each.path).is_relative_to(out.resolve())
    ]


def is_recording(path: str | os.PathLike[str]) -> bool:
    """Tell a single recording, such as a folder of images, from a folder of recordings."""
    return find_recordings(path) == [Path(path)]


def real_path(path: str | os.PathLike[str]) -> Path:
    """Resolve links. Unlike `Path.resolve` before Python 3.13, this accepts one that loops."""
    return Path(os.path.realpath(path))


def list_folder(folder: Path, without: Container[Path] = ()) -> Listing:
    """Sort the contents of a folder by kind, each kind in natural order."""
    images, videos, folders, hidden, others = Listing([], [], [], [], [])
    try:
        paths = [path for path in folder.iterdir() if path not in without]
    except OSError as error:
        raise unreadable(folder, error) from None
    for path in paths:
        if path.name.startswith(".") or path.name.lower() in _SYSTEM_FOLDERS:
            hidden.append(path)
        elif _is_folder(path):
            folders.append(path)
        elif path.suffix.lower() in IMAGE_SUFFIXES:
            images.append(path)
        elif path.suffix.lower() in _MEDIA_SUFFIXES or _size(path) is None:
            videos.append(path)
        else:
            others.append(path)
    stacks = _tiff_stacks(images)
    images = _without_strays([path for path in images if path not in stacks])
    return Listing(*map(_in_order, (images, [*videos, *stacks], folders, hidden, others)))


def _search(
    folder: Path, seen: dict[Path, Path], results: Set[Path] = frozenset(), frames_above: int = 0
) -> Iterator[Path | Exclusion]:
    """Give the recordings and exclusions in and under a folder.

    `seen` has the folders searched so far by their real paths, and `results` the files of earlier
    runs. `frames_above` is the length of the folder of images that this one lies in, if any.
    """
    if (first := seen.setdefault(real_path(folder), folder)) != folder:
        yield Exclusion(folder, f"the same folder as {first}")
        return
    try:
        if record := read_record(folder):
            results = {*results, *(folder / name for name in noted_files(folder, record))}
            yield Exclusion(folder, _EARLIER_RESULTS)
        images, videos, folders, hidden, others = list_folder(folder, results)
    except (InputError, OSError):
        yield folder
        return

    if len(images) > max(1, frames_above, _THUMBNAILS_PER_VIDEO * len(videos)):
        frames_above = len(images)
        yield folder
    elif len(images) > 1:
        whose = "the videos beside them" if videos else "the images in a folder above"
        yield Exclusion(folder, f"its images were taken for thumbnails of {whose}")
    elif images and images[0].suffix.lower() in _SUFFIXES_OF_SEVERAL:
        yield Exclusion(images[0], "a single image, an animation or a damaged stack")
    yield from videos
    for path in filter(_holds_footage, hidden):
        yield Exclusion(path, "hidden, or the system's own; give it as an input to examine it")
    for path in filter(_is_binary, others):
        yield Exclusion(path, "not named like a recording; give it as an input to try it")
    for subfolder in folders:
        yield from _search(subfolder, seen, results, frames_above)


def _holds_footage(path: Path) -> bool:
    """Tell whether a hidden file is a video or a stack, or a hidden folder may hold footage."""
    if not _is_folder(path):
        return path.suffix.lower() in VIDEO_SUFFIXES | STACK_SUFFIXES
    errors: list[OSError] = []
    names = (name for _, _, files in os.walk(path, onerror=errors.append) for name in files)
    return any(Path(name).suffix.lower() in _MEDIA_SUFFIXES for name in names) or bool(errors)


def _is_binary(path: Path) -> bool:
    """Tell a file that might be footage from notes, tables and the like."""
    if not _size(path):  # It may be a pipe, which would never answer.
        return False
    try:
        with path.open("rb") as file:
            return b"\0" in file.read(4096)
    except OSError:
        return True


def _tiff_stacks(images: list[Path]) -> set[Path]:
    """Opening thousands of frames would take long, so the largest speaks for those named alike."""
    alike: defaultdict[str, list[Path]] = defaultdict(list)
    for path in images:
        if path.suffix.lower() in TIFF_SUFFIXES:
            alike[re.sub(r"\d+", "0", path.name)].append(path)
    stacks: set[Path] = set()
    for paths in alike.values():
        from stillscene.io.stacks import is_tiff_stack

        if is_tiff_stack(max(paths, key=lambda path: _size(path) or 0)):
            stacks.update(paths)
        elif len(paths) <= _MOST_OPENED:
            stacks.update(filter(is_tiff_stack, paths))
    return stacks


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


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112  (Path.is_dir raises if it may not look)


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except OSError:
        return None
