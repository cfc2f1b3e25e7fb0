"""One page of a TIFF file, whether it is an image by itself or part of a stack."""

from typing import Any

import numpy as np
import tifffile

from stillscene.io.frames import CUT_SHORT, InputError, Pixels, check_size
from stillscene.io.orientation import ORIENTATION_TAG, Orientation


def read_page(page: tifffile.TiffPage, name: object) -> Pixels:
    """Read one TIFF page as it is displayed, with any channels last."""
    check_size(name, page.imagewidth, page.imagelength)
    check_type(name, page.dtype)
    if page.samplesperpixel > 4 or page.imagedepth > 1:
        raise InputError(f"{name}: the image is shaped {page.shape}, neither grey nor RGB")
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(ends) > page.parent.filehandle.size:
        raise InputError(f"{name}: {CUT_SHORT}")
    return as_displayed(page.asarray(maxworkers=1), page)


def as_displayed(pixels: Pixels, page: tifffile.TiffPage) -> Pixels:
    """Apply a page's layout, palette and orientation to its stored values."""
    if page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, 2)
    # ImageJ uses both of these for its look-up tables, and its values are the measurements.
    if not page.parent.is_imagej:
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
            pixels = (page.colormap.T >> 8).astype(np.uint8)[pixels.astype(np.intp)]
        elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind in "bu":
            pixels = ~pixels
    return Orientation.from_exif(page.tags.valueof(ORIENTATION_TAG)).apply(pixels)


def check_type(name: object, dtype: np.dtype[Any] | None) -> None:
    """Refuse pixels that are not plain numbers."""
    if dtype is None or dtype.kind not in "buif":
        raise InputError(f"{name}: the pixels are of type {dtype}, not whole or real numbers")
