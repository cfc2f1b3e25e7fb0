"""Masks at the source's size, as PNG files or as one TIFF stack."""

import contextlib
import json
import zlib
from typing import Any, cast

from PIL import Image

from stillscene.atomic import atomic
from stillscene.io.results.base import Destination, Findings, Writer

_CLASSIC_BYTES = 2**32 - 2**20  # Offsets have 32 bits, and a page's tags need room too.
_PAGE_FORMAT: dict[str, Any] = {
    "photometric": "minisblack",
    "compression": "zlib",
    "compressionargs": {"level": 1},
    "metadata": None,
    "maxworkers": 1,
}


class MaskFolder(Writer):
    """masks/000000.png and so on, named by frame."""

    needs_mask = True

    def __init__(self, destination: Destination) -> None:
        self._scaling = destination.scaling
        self._folder = destination.folder

    def write(self, findings: Findings) -> None:
        image = Image.fromarray(self._scaling.enlarge(findings.mask))
        with self._folder.adding(f"masks/{findings.index:06d}.png") as partial:
            image.save(partial, "PNG", compress_level=1, compress_type=zlib.Z_RLE)


class MaskStack(Writer):
    """masks.tif: a compressed TIFF, whose pages' descriptions give their frame and time.

    ImageJ opens only classic TIFF, so the file becomes a BigTIFF only on outgrowing that.
    """

    needs_mask = True

    def __init__(self, destination: Destination) -> None:
        import tifffile

        self._scaling = destination.scaling
        self._path = destination.folder.growing("masks.tif")
        self._stack = tifffile.TiffWriter(self._path)
        self._pages = self._whole_size = 0

    def write(self, findings: Findings) -> None:
        mask = self._scaling.enlarge(findings.mask)
        if self._whole_size + mask.nbytes > _CLASSIC_BYTES and not self._stack.tiff.is_bigtiff:
            self._convert_to_bigtiff()
        about = json.dumps({"frame": findings.index, "time": round(findings.time, 6)})
        self._stack.write(mask, description=about, **_PAGE_FORMAT)
        self._stack.filehandle.flush()
        self._pages, self._whole_size = self._pages + 1, self._path.stat().st_size

    def close(self) -> None:
        # Every whole page has been flushed, so only the remains of a failed one can fail here.
        with contextlib.suppress(OSError):
            self._stack.close()
        if not self._pages:
            self._path.unlink()
        elif self._path.stat().st_size > self._whole_size:
            self._drop_failed_page()

    def _convert_to_bigtiff(self) -> None:
        """Copy the pages without decoding them. If that fails, the classic file stays whole."""
        import tifffile

        self._stack.close()
        with (
            atomic(self._path) as partial,
            tifffile.TiffFile(self._path) as classic,
            tifffile.TiffWriter(partial, bigtiff=True) as big,
        ):
            for page in classic.pages:
                assert isinstance(page, tifffile.TiffPage)
                strips = classic.filehandle.read_segments(page.dataoffsets, page.databytecounts)
                big.write(
                    (cast(bytes, strip) for strip, _ in strips),
                    shape=page.shape,
                    dtype=page.dtype,
                    description=page.description,
                    **_PAGE_FORMAT,
                )
        self._whole_size = self._path.stat().st_size
        self._stack = tifffile.TiffWriter(self._path, append=True)

    def _drop_failed_page(self) -> None:
        import tifffile

        with tifffile.TiffFile(self._path) as tiff:
            last, layout = tiff.pages.get(self._pages - 1, aspage=True), tiff.tiff
            assert isinstance(last, tifffile.TiffPage)
            link_to_next = last.offset + layout.tagnosize + len(last.tags) * layout.tagsize
        with self._path.open("r+b") as file:
            file.truncate(self._whole_size)
            file.seek(link_to_next)
            file.write(bytes(layout.offsetsize))
