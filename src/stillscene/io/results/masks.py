"""Masks at the source's size, as PNG files or as one TIFF stack."""

import contextlib
import json
import zlib

from PIL import Image

from stillscene.io.results.base import Destination, Findings, Writer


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
    """masks.tif: a compressed BigTIFF, whose pages' descriptions give their frame and time."""

    needs_mask = True

    def __init__(self, destination: Destination) -> None:
        import tifffile

        self._scaling = destination.scaling
        self._path = destination.folder.growing("masks.tif")
        self._stack = tifffile.TiffWriter(self._path, bigtiff=True)
        self._pages = self._whole_size = 0

    def write(self, findings: Findings) -> None:
        self._stack.write(
            self._scaling.enlarge(findings.mask),
            photometric="minisblack",
            compression="zlib",
            compressionargs={"level": 1},
            description=json.dumps({"frame": findings.index, "time": round(findings.time, 6)}),
            metadata=None,
            maxworkers=1,
        )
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
