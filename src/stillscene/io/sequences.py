"""Sources whose frames can be read in any order, and carry no times: folders and stacks."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from stillscene.io.finding import find_recordings, list_folder
from stillscene.io.frames import CUT_SHORT, Gap, InputError, Pixels, Slot, choose_rate, scaled_size
from stillscene.io.images import plain, read_image, resize, with_channels

_VOTERS = 5

Loader = Callable[[int], Pixels]


class Pictures(Protocol):
    """Numbered pictures, of which the first `present` exist and `count` were promised."""

    present: int
    count: int
    fps: float | None

    def open(self) -> AbstractContextManager[Loader]:
        """Give a function that reads one picture or raises `InputError`."""

    def name(self, index: int) -> str:
        """Name a picture in a message."""


class Folder:
    """The images in a folder, in natural order."""

    fps: float | None = None

    def __init__(self, path: Path) -> None:
        self._files = list_folder(path.absolute()).images
        self.present = self.count = len(self._files)
        found = find_recordings(path) if self.count < 2 else [path]
        if path not in found:
            raise InputError(
                f"{path}: the folder holds recordings such as {found[0].relative_to(path)}, "
                "not the images of one; read each by itself"
            )
        if self.count < 2:
            holds = "only one image" if self.count else "no images"
            raise InputError(f"{path}: the folder holds {holds}, and no videos")

    def open(self) -> AbstractContextManager[Loader]:
        return nullcontext(self._read)

    def name(self, index: int) -> str:
        return self._files[index].name

    def _read(self, index: int) -> Pixels:
        try:
            return read_image(self._files[index])
        except InputError as error:
            raise InputError(
                str(error).replace(str(self._files[index]), self.name(index))
            ) from None


class PictureSequence:
    """Pictures at a steady rate. Any that differ from the usual size or depth are gaps."""

    def __init__(self, path: Path, pictures: Pictures, fps: float | None, scale: float) -> None:
        self._pictures = pictures
        self.fps, self.timing = choose_rate(fps, pictures.fps)
        self.duration: float | None = pictures.count / self.fps
        self.height, self.width, self.channels, self.dtype = self._usual_form(path)
        self._size = scaled_size(self.width, self.height, scale)

    def frames_before(self, time: float) -> int:
        return max(0, math.ceil(min(time * self.fps, self._pictures.count)))

    def slots(self, start: float, marks: Iterable[float] = ()) -> Iterator[Slot | Gap]:
        present, count = self._pictures.present, self._pictures.count
        with self._pictures.open() as load:
            for index in range(max(0, math.floor(start * self.fps)), present):
                yield Slot(index, index / self.fps, functools.partial(self._conform, load, index))
        if present < count:
            yield Gap(present, count - 1, present / self.fps, count / self.fps, CUT_SHORT)

    def times(self) -> NDArray[np.float64]:
        return np.arange(self._pictures.present) / self.fps

    def _usual_form(self, path: Path) -> tuple[int, int, int, np.dtype[Any]]:
        """Let a few pictures vote, since the odd one out may be the first."""
        present = self._pictures.present
        voters = list(range(0, present, math.ceil(present / _VOTERS) or 1))
        votes: Counter[tuple[int, int, np.dtype[Any]]] = Counter()
        channels, errors = 1, []
        with self._pictures.open() as load:
            for tried, index in enumerate([*voters, *range(present)]):
                if votes and (tried >= len(voters) or max(votes.values()) > _VOTERS // 2):
                    break
                try:
                    pixels = plain(load(index))
                except InputError as error:
                    errors.append(str(error))
                    continue
                votes[pixels.shape[0], pixels.shape[1], pixels.dtype] += 1
                channels = max(channels, 1 if pixels.ndim == 2 else 3)
        if not votes:
            raise InputError(f"{path}: no frame can be read: {(errors or [CUT_SHORT])[0]}")
        height, width, dtype = votes.most_common(1)[0][0]
        return height, width, channels, dtype

    def _conform(self, load: Loader, index: int) -> Pixels:
        pixels, name = plain(load(index)), self._pictures.name(index)
        height, width = pixels.shape[:2]
        if (width, height) != (self.width, self.height):
            raise InputError(f"{name} is {width}x{height}, not {self.width}x{self.height}")
        if pixels.dtype != self.dtype:
            raise InputError(f"{name} holds {pixels.dtype}, not {self.dtype}")
        return resize(with_channels(pixels, self.channels), *self._size)
