"""Single images as upright grey or RGB arrays at full depth, and their conversions."""

import os
from pathlib import Path

import numpy as np

from stillscene.imaging.labels import is_no_data
from stillscene.io.frames import InputError, Pixels, check_size, too_large
from stillscene.io.orientation import ORIENTATION_TAG, Orientation
from stillscene.io.paths import TIFF_SUFFIXES, check_input


def read_image(path: str | os.PathLike[str]) -> Pixels:
    """Read one image as HxW grey or HxWx3 RGB, upright and at full depth.

    Palettes are looked up, transparency is dropped, and one-bit images become 0 and 255.

    Raises
    ------
    InputError
        If the file is missing, damaged, no image, or past the limits on size.
    """
    path = check_input(path)
    try:
        if path.suffix.lower() in TIFF_SUFFIXES:
            import tifffile

            from stillscene.io.tiff import read_page

            with tifffile.TiffFile(path) as tiff:
                return plain(read_page(tiff.pages.first, path))
        return plain(_read_with_pillow(path))
    except InputError:
        raise
    except Exception as error:  # image decoders raise nearly every kind on damaged data
        cause = str(error).replace(f" {str(path)!r}", "")
        raise InputError(f"{path}: damaged, or not an image ({cause})") from error


def plain(pixels: Pixels) -> Pixels:
    """Return contiguous grey or RGB numbers in this machine's byte order, without alpha."""
    if pixels.ndim == 3:
        pixels = pixels[..., 0] if pixels.shape[2] < 3 else pixels[..., :3]
    if pixels.dtype == bool:
        return np.where(pixels, np.uint8(255), np.uint8(0))
    return np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))


def with_channels(pixels: Pixels, channels: int) -> Pixels:
    """Convert between grey and RGB, if need be."""
    if (pixels.ndim == 2) == (channels == 1):
        return pixels
    if channels == 3:
        return np.repeat(pixels[..., None], 3, axis=2)
    return _as_type(pixels @ np.array([0.299, 0.587, 0.114]), pixels)


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """Shrink by averaging, and keep the type. Values for "no data" are not averaged in."""
    if pixels.shape[:2] == (height, width):
        return pixels
    from PIL import Image

    def shrink(array: Pixels) -> Pixels:
        return np.array(Image.fromarray(array).resize((width, height), Image.Resampling.BOX))

    if pixels.dtype == np.uint8:
        return shrink(pixels)

    def shrink_deep(plane: Pixels) -> Pixels:
        if not (missing := is_no_data(plane)).any():
            return shrink(plane.astype(np.float32))
        valid = shrink((~missing).astype(np.float32))
        sums = shrink(np.where(missing, 0, plane).astype(np.float32))
        return np.where(valid > 0, sums / np.maximum(valid, 1e-9), plane[missing][0])

    planes = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    return _as_type(plain(np.dstack([shrink_deep(plane) for plane in planes])), pixels)


def _as_type(values: Pixels, like: Pixels) -> Pixels:
    return (values if like.dtype.kind == "f" else values.round()).astype(like.dtype)


def _read_with_pillow(path: Path) -> Pixels:
    from PIL import Image

    try:
        image = Image.open(path)
    except Image.DecompressionBombError:
        raise too_large(path) from None
    with image:
        check_size(path, *image.size)
        if image.format == "PNG" and image.tile[0].args in ("RGB;16B", "RGBA;16B", "LA;16B"):
            import imagecodecs  # Pillow would cut these to 8 bits

            pixels = imagecodecs.png_decode(path.read_bytes())
        elif image.format == "BMP" and image.mode == "1":
            import av  # Pillow takes any black and white palette to mean one bit a pixel

            with path.open("rb") as file, av.open(file, "r", "bmp_pipe") as container:
                pixels = next(container.decode(video=0)).to_ndarray(format="gray") > 127
        elif image.mode in ("1", "L", "LA", "RGB", "RGBA", "F") or image.mode.startswith("I"):
            pixels = np.array(image)
            if image.format == "PPM" and image.mode == "I":
                pixels = pixels.astype(np.uint16)
        else:
            pixels = np.array(image.convert("RGBA" if "P" in image.mode else "RGB"))
        return Orientation.from_exif(image.getexif().get(ORIENTATION_TAG)).apply(pixels)
