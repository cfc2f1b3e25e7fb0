"""Sequences with ground truth: folders in CDnet's layout, and the built-in synthetic scenes."""

import functools
import hashlib
import os
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stillscene.evaluation import labels
from stillscene.evaluation.synthetic import CHALLENGES, Scene, named_scene
from stillscene.evaluation.synthetic.presets import EMPTY_SECONDS
from stillscene.io import InputError, read_image
from stillscene.io.finding import list_folder
from stillscene.io.frames import Pixels
from stillscene.io.images import with_channels
from stillscene.io.paths import check_input
from stillscene.parameters import unknown_name

SYNTHETIC = "synthetic"


class LabelledSequence(ABC):
    """Numbered frames, some of which have ground truth.

    Attributes
    ----------
    category, name
        Together they identify it within a dataset.
    numbers
        Every frame's number, in the order in which a method sees them.
    scored
        The numbers of the frames that count.
    """

    category: str
    name: str
    numbers: Sequence[int]
    scored: Collection[int]

    @property
    def key(self) -> tuple[str, str]:
        """The category and the name."""
        return self.category, self.name

    def __str__(self) -> str:
        return "/".join(self.key)

    @abstractmethod
    def frame(self, number: int) -> Pixels:
        """Return a grey or RGB frame."""

    @abstractmethod
    def truth(self, number: int) -> NDArray[np.uint8]:
        """Return the CDnet labels of a scored frame."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Text that changes when the frames or the labels do."""


class FolderSequence(LabelledSequence):
    """A folder of ``input/``, ``groundtruth/`` and perhaps ``temporalROI.txt`` and ``ROI.bmp``.

    Raises
    ------
    InputError
        If no frame can be scored, or a mask has no frame.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = Path(os.path.abspath(folder))  # noqa: PTH100  (a link keeps its own name)
        self.category, self.name = self.folder.parent.name, self.folder.name
        self._frames = numbered_images(self.folder / "input")
        self._truths = numbered_images(self.folder / "groundtruth")
        self._span_file, self._region_file = (
            self.folder / name for name in ("temporalROI.txt", "ROI.bmp")
        )
        first, last = self._span()
        self.numbers = list(self._frames)
        self.scored = frozenset(number for number in self._truths if first <= number <= last)
        if not self.scored:
            raise InputError(f"{self._span_file}: no frame from {first} to {last} has a mask")
        if lost := self.scored - self._frames.keys():
            raise InputError(f"{self._truths[min(lost)]}: input/ has no frame {min(lost)}")

    def frame(self, number: int) -> Pixels:
        pixels, first = read_image(self._frames[number]), self._first
        if (pixels.shape[:2], pixels.dtype) != (first.shape[:2], first.dtype):
            raise InputError(
                f"{self._frames[number]} is {size_of(pixels)} {pixels.dtype}, "
                f"but the first frame is {size_of(first)} {first.dtype}"
            )
        return with_channels(pixels, 1 if first.ndim == 2 else 3)

    def truth(self, number: int) -> NDArray[np.uint8]:
        path = self._truths[number]
        truth = read_mask(path, self._first)
        if sum(np.count_nonzero(truth == label) for label in labels.ALL) != truth.size:
            stray = np.setdiff1d(truth, labels.ALL)[0]
            raise InputError(f"{path} holds the value {stray}; CDnet's labels are {labels.ALL}")
        if self._outside is not None:
            truth[self._outside] = labels.OUTSIDE
        return truth

    @functools.cached_property
    def fingerprint(self) -> str:
        files = [*self._frames.values(), *self._truths.values(), self._span_file, self._region_file]
        states = [(path.name, path.stat()) for path in files if path.exists()]
        listing = [(name, state.st_size, state.st_mtime_ns) for name, state in states]
        return hashlib.sha256(ascii(listing).encode()).hexdigest()

    @functools.cached_property
    def _first(self) -> Pixels:
        return read_image(self._frames[self.numbers[0]])

    @functools.cached_property
    def _outside(self) -> NDArray[np.bool_] | None:
        if not self._region_file.exists():
            return None
        height, width = self._first.shape[:2]
        # CDnet's own picture for `traffic` is wider than its frames.
        region = np.atleast_3d(read_image(self._region_file))[:height, :width]
        if region.shape[:2] != (height, width):
            raise InputError(f"{self._region_file} is smaller than the {width}x{height} frames")
        return np.asarray(~region.any(axis=2))

    def _span(self) -> tuple[int, int]:
        if not self._span_file.exists():
            return min(self._truths), max(self._truths)
        numbers = re.findall(rb"\d+", self._span_file.read_bytes().replace(b"\0", b""))
        if len(numbers) != 2:
            raise InputError(f"{self._span_file} must hold the first and the last frame to score")
        return int(numbers[0]), int(numbers[1])


class SyntheticSequence(LabelledSequence):
    """A built-in scene, scored from the moment that something may enter.

    Parameters
    ----------
    name, width, height
        As for `named_scene`.
    """

    category = SYNTHETIC

    def __init__(self, name: str, width: int = 320, height: int = 240) -> None:
        self.name, self._size = name, (width, height)
        scene = _scene(name, *self._size)
        self.numbers = range(1, len(scene) + 1)
        self.scored = self.numbers[round(EMPTY_SECONDS * scene.fps) :]

    def frame(self, number: int) -> Pixels:
        return _scene(self.name, *self._size).render(number - 1)[0]

    def truth(self, number: int) -> NDArray[np.uint8]:
        return _scene(self.name, *self._size).render(number - 1)[1]

    @functools.cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr(_scene(self.name, *self._size)).encode()).hexdigest()


@functools.lru_cache(1)
def _scene(name: str, width: int, height: int) -> Scene:
    return named_scene(name, width, height)


Dataset = str | os.PathLike[str] | Sequence[LabelledSequence]


def open_dataset(dataset: Dataset, only: Collection[str] = ()) -> list[LabelledSequence]:
    """Return the sequences of a dataset.

    Parameters
    ----------
    dataset
        One sequence's folder, a folder with sequences at any depth, or the word "synthetic". A
        sequence's category is the name of the folder that it lies in.
    only
        Keep just these sequences or categories, named as ``name``, ``category`` or
        ``category/name``.
    """
    sequences: list[LabelledSequence]
    if not isinstance(dataset, str | os.PathLike):
        sequences = list(dataset)
    elif dataset == SYNTHETIC and not Path(SYNTHETIC).is_dir():
        sequences = [SyntheticSequence(name) for name in CHALLENGES]
    else:
        sequences = [FolderSequence(folder) for folder in _search(check_input(dataset), set())]
    if not sequences:
        raise InputError(f"{dataset}: no sequence here, that is, no input/ beside a groundtruth/")
    key, times = Counter(sequence.key for sequence in sequences).most_common(1)[0]
    if times > 1:
        raise InputError(f"{dataset}: {times} sequences are called {'/'.join(key)}")

    only = [only] if isinstance(only, str) else only
    for name in only:
        if not any(name in (*each.key, str(each)) for each in sequences):
            raise ValueError(unknown_name("sequence", name, (each.name for each in sequences)))
    return [each for each in sequences if not only or {*each.key, str(each)} & set(only)]


def _search(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if not folder.is_dir() or folder.resolve() in seen:
        return
    if (folder / "input").is_dir() or (folder / "groundtruth").is_dir():
        yield folder  # if either is missing, opening it says so
        return
    for subfolder in list_folder(folder).folders:
        yield from _search(subfolder, seen | {folder.resolve()})


def numbered_images(folder: Path) -> dict[int, Path]:
    """Return the images in a folder by the last number in their names, in order of that number."""
    found: dict[int, Path] = {}
    for path in list_folder(folder).images:
        if digits := re.findall(r"\d+", path.stem):
            number = int(digits[-1])
            if found.setdefault(number, path) != path:
                raise InputError(f"{path} and {found[number].name} are both frame {number}")
    if not found:
        raise InputError(f"{folder}: the folder holds no numbered images")
    return dict(sorted(found.items()))


def read_mask(path: Path, like: Pixels) -> NDArray[np.uint8]:
    """Read an 8-bit mask, which must be as large as `like`."""
    mask = read_image(path)
    if mask.ndim == 3:
        if (mask != mask[..., :1]).any():
            raise InputError(f"{path} is in colour, but a mask must be grey")
        mask = mask[..., 0].copy()
    if mask.dtype != np.uint8:
        raise InputError(f"{path} holds {mask.dtype}, but a mask must have 8 bits or 1")
    if mask.shape != like.shape[:2]:
        raise InputError(f"{path} is {size_of(mask)}, but the frames are {size_of(like)}")
    return mask


def size_of(pixels: Pixels) -> str:
    """Return a picture's size as WIDTHxHEIGHT."""
    return f"{pixels.shape[1]}x{pixels.shape[0]}"
