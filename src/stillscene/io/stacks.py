"""TIFF and ``.npy`` stacks, read a frame at a time and at full depth."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from stillscene.io.frames import CUT_SHORT, InputError, Pixels, check_size
from stillscene.io.tiff import as_displayed, check_type, read_page
from stillscene.io.tiff_metadata import frame_rate, is_volume, page_axes


class NpyStack:
    """An array shaped (frames, height, width), with any channels last or second."""

    fps: float | None = None

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        with path.open("rb") as file:
            npy = np.lib.format
            first_version = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
            self._shape, self._fortran, self._dtype = read_header(file)
            self._offset = file.tell()

        shape = self._shape
        check_type(path, self._dtype)
        self._planar = len(shape) == 4 and shape[1] <= 4 < shape[3]
        frame = (*shape[2:], shape[1]) if self._planar else shape[1:]
        channels = frame[2] if len(frame) == 3 else 1
        if len(frame) not in (2, 3) or not 1 <= channels <= 4 or frame[1] <= 4 or not shape[0]:
            raise InputError(
                f"{path}: the array is shaped {shape}, not (frames, height, width) "
                "or (frames, height, width, channels)"
            )
        check_size(path, frame[1], frame[0])
        self.count = shape[0]
        self._frame_bytes = math.prod(frame) * self._dtype.itemsize
        self.present = min(self.count, (path.stat().st_size - self._offset) // self._frame_bytes)
        with path.open("rb") as file:
            file.seek(self._offset + self.present * self._frame_bytes)
            if file.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX:
                raise InputError(f"{path}: the file holds several arrays; save them as one")
        if self._fortran and self.present < self.count:
            self.present = 0  # each frame is spread over the whole file

    @contextmanager
    def open(self) -> Iterator[Callable[[int], Pixels]]:
        yield self._read

    def name(self, index: int) -> str:
        return f"frame {index}"

    def _read(self, index: int) -> Pixels:
        if self._fortran:
            pixels = np.array(np.load(self._path, mmap_mode="r")[index])
        else:
            offset = self._offset + index * self._frame_bytes
            pixels = _read_raw(self._path, offset, self._shape[1:], self._dtype)
        return np.moveaxis(pixels, 0, 2) if self._planar else pixels


class TiffStack:
    """A frame to a page, or to three pages where ImageJ or OME keep the colours apart.

    Large ImageJ files, and contiguous files that were cut short, describe only their first page.
    The others follow it directly.
    """

    def __init__(self, path: Path, rate_is_given: bool) -> None:
        self._path = path.absolute()
        with tifffile.TiffFile(path) as tiff:
            first, pages = tiff.pages.first, len(tiff.pages)
            check_size(path, first.imagewidth, first.imagelength)
            check_type(path, first.dtype)
            axes, self.fps = page_axes(tiff), frame_rate(tiff)
            self._planes = 3 if axes[-1:] == [("C", 3)] and first.samplesperpixel == 1 else 1
            if len(axes) > (2 if self._planes == 3 else 1):
                layout = " x ".join(f"{length} {name}" for name, length in axes)
                raise InputError(
                    f"{path}: the stack has several channels, slices or positions ({layout}); "
                    "save one of them as a stack of its own"
                )
            if is_volume(tiff, axes) and not (self.fps or rate_is_given):
                raise InputError(
                    f"{path}: the header says that the pages are slices in depth or channels; "
                    "if they are frames, give their rate with --fps"
                )
            declared = math.prod(length for _, length in axes)
            promised = max(declared, pages + 1 if _chain_is_broken(tiff) else pages)
            self._contiguous = pages < declared and _is_contiguous(tiff)
            if self._contiguous:
                pages = min(promised, (path.stat().st_size - first.dataoffsets[0]) // first.nbytes)
            self.present, self.count = pages // self._planes, promised // self._planes
        if self.count == 1:
            raise InputError(f"{path}: this is a single image; give a stack or a folder of images")

    @contextmanager
    def open(self) -> Iterator[Callable[[int], Pixels]]:
        with tifffile.TiffFile(self._path) as tiff:

            def read(index: int) -> Pixels:
                numbers = range(index * self._planes, (index + 1) * self._planes)
                planes = [self._read(tiff, number) for number in numbers]
                return planes[0] if self._planes == 1 else np.dstack(planes)

            yield read

    def name(self, index: int) -> str:
        return f"page {index * self._planes}"

    def _read(self, tiff: tifffile.TiffFile, number: int) -> Pixels:
        try:
            if not self._contiguous:
                return read_page(tiff.pages[number].aspage(), f"page {number}")
            first = tiff.pages.first
            dtype = np.dtype(first.dtype).newbyteorder(tiff.byteorder)
            offset = first.dataoffsets[0] + number * first.nbytes
            return as_displayed(_read_raw(self._path, offset, first.shape, dtype), first)
        except InputError:
            raise
        except Exception as error:  # each codec has errors of its own
            raise InputError(f"page {number} is damaged ({error})") from error


def open_stack(path: Path, rate_is_given: bool) -> NpyStack | TiffStack:
    """Open a stack of the kind that its suffix names."""
    is_npy = path.suffix.lower() == ".npy"
    try:
        return NpyStack(path) if is_npy else TiffStack(path, rate_is_given)
    except InputError:
        raise
    except Exception as error:  # parsers raise nearly every kind on damaged headers
        kind = "NumPy" if is_npy else "TIFF"
        raise InputError(f"{path}: damaged, or not a {kind} file ({error})") from error


def is_tiff_stack(path: Path) -> bool:
    """Tell a TIFF file of several frames from a single image, which may have a thumbnail."""
    try:
        with tifffile.TiffFile(path) as tiff:
            first = tiff.pages.first
            several = tiff.pages.is_multipage and tiff.pages[1].shape == first.shape
            return bool(several or page_axes(tiff))
    except Exception:  # reading it will say what is wrong
        return False


def _is_contiguous(tiff: tifffile.TiffFile) -> bool:
    first = tiff.pages.first
    if not first.is_final or len(tiff.pages) == 1:
        return first.is_final
    try:
        return tiff.pages[1].dataoffsets[0] == first.dataoffsets[0] + first.nbytes
    except (tifffile.TiffFileError, IndexError):
        return False


def _chain_is_broken(tiff: tifffile.TiffFile) -> bool:
    """Tell whether the last page that could be found points to a further one."""
    place = tiff.pages.next_page_offset
    if place is None:
        return False
    tiff.filehandle.seek(place)
    return tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize)


def _read_raw(path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Pixels:
    """Read without mapping the file, so that memory stays flat however long it is."""
    pixels = np.fromfile(path, dtype, math.prod(shape), offset=offset)
    if pixels.size < math.prod(shape):
        raise InputError(CUT_SHORT)
    return pixels.reshape(shape)
