"""The suffixes of what can be read, and the checks on a path before it is opened."""

import os
import re
from pathlib import Path

from stillscene.io.frames import InputError


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


TIFF_SUFFIXES = _suffixes("tif tiff btf tf8")
STACK_SUFFIXES = TIFF_SUFFIXES | {".npy"}
IMAGE_SUFFIXES = TIFF_SUFFIXES | _suffixes("png jpg jpeg jfif bmp pgm ppm pbm pnm webp jp2 avif")
VIDEO_SUFFIXES = _suffixes(
    "mp4 m4v mov qt 3gp 3g2 mkv webm avi wmv asf flv f4v ts mts m2ts m2t mpg mpeg m2v vob mod tod "
    "ogv mxf dv dav nut y4m ivf h264 264 h265 265 hevc mjpeg mjpg gif apng cine ser"
)


def check_input(path: str | os.PathLike[str]) -> Path:
    """Return the path of a folder or of a readable file with something in it, or refuse."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"expected the path of a file or folder, not {type(path).__name__}")
    refuse_address(path)
    if not os.fspath(path):
        raise InputError("the input's path is empty")
    path = Path(path)
    try:
        size = path.stat().st_size
        if path.is_dir():
            return path
        if not path.is_file():
            raise InputError(f"{path}: this is a device or a pipe, not a file")
        path.open("rb").close()
    except OSError as error:
        raise unreadable(path, error) from None
    if size == 0:
        raise InputError(f"{path}: the file is empty")
    return path


def refuse_address(path: str | os.PathLike[str]) -> None:
    """Refuse a camera's address before its password can reach a message or a record."""
    # A Path has one slash where the address had two.
    if address := re.search(r"(?i)(\w\w+(?=://)|^(rtsps?|https?)(?=:/))", os.fspath(path)):
        raise InputError(f"{address[0]}://... is an address, not a file; use `stillscene watch`")


def unreadable(path: Path, error: OSError) -> InputError:
    """Return the refusal of a path that the system would not open."""
    return InputError(f"{path}: {(error.strerror or str(error)).lower()}")
