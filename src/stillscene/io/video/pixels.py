"""From a decoded frame to an upright grey or RGB array."""

import re
from typing import Any

import av
import av.filter
import numpy as np

from stillscene.io.frames import InputError, Pixels, scaled_size
from stillscene.io.images import plain, resize
from stillscene.io.orientation import Orientation

_DEEP_GREYS = {9: "gray9le", 10: "gray10le", 12: "gray12le", 14: "gray14le"}
# The scaler clips floats to 0..1, and takes no 32-bit integers.
_WIDE_FORMAT = re.compile(r"\w+?(f16|f32|32|96|128)[bl]e")
_DEPTH_SUFFIX = re.compile(r"(?<=p)\d+(msb)?[bl]e$")
# Cheap cameras tag their video with values that are reserved, and that the scaler refuses.
_KNOWN_COLOUR_SPACES, _UNSPECIFIED = (0, 1, 4, 5, 6, 7, 9), 2


class Converter:
    """Converts frames that are as large as a first one, which also sets orientation and depth.

    It runs a filter graph, not a reformatter: a graph takes its buffers from a pool, which saves
    the system from clearing fresh pages for each frame, and it turns frames far faster than NumPy.
    """

    def __init__(self, first: av.VideoFrame, scale: float) -> None:
        self.stored_size = first.width, first.height
        self._orientation = _orientation(first)
        self.width, self.height = self._displayed(first.width, first.height)
        self._scaled_size = scaled_size(first.width, first.height, scale)

        colours = [component for component in first.format.components if not component.is_alpha]
        grey = len(colours) == 1 and not first.format.has_palette
        bits = max(component.bits for component in colours)
        if first.format.is_bayer:  # whose colours are listed with a share of the bits each
            bits = first.format.bits_per_pixel
        if not (grey or first.format.is_rgb or first.format.name.startswith("xyz")):
            # Deep YUV comes from a codec that smooths a still scene's noise away, but errs by whole
            # 8-bit levels near motion. At full depth it would pass for a very quiet sensor.
            bits = 8
        self.channels = 1 if grey else 3
        self.dtype: np.dtype[Any] = np.dtype(np.uint8 if bits <= 8 else np.uint16)
        if bits <= 8:
            self._format = "gray" if grey else "rgb24"
        else:
            self._format = _DEEP_GREYS.get(bits, "gray16le") if grey else "rgb48le"
        if wide := _WIDE_FORMAT.fullmatch(first.format.name):
            self.dtype = np.dtype(np.float32 if wide[1].startswith("f") else np.uint32)
        self._graph: av.filter.Graph | None = None
        self._graph_takes = ("", 0, 0)

    def misfit(self, frame: av.VideoFrame) -> str:
        """Say why a frame cannot be converted; nothing if it can."""
        if (frame.width, frame.height) == self.stored_size:
            return ""
        width, height = self._displayed(frame.width, frame.height)
        return f"the size changes from {self.width}x{self.height} to {width}x{height}"

    def convert(self, frame: av.VideoFrame) -> Pixels:
        """Return pixels that belong to the caller."""
        if self.dtype.itemsize == 4:
            samples = resize(_samples(frame, self.dtype), *self._scaled_size)
            return np.ascontiguousarray(self._orientation.apply(samples))
        # No conversion here depends on these two, and the scaler refuses some, such as log curves.
        frame.color_trc = frame.color_primaries = _UNSPECIFIED
        if frame.colorspace not in _KNOWN_COLOUR_SPACES:
            frame.colorspace = _UNSPECIFIED
        kind = frame.format.name, frame.colorspace, frame.color_range
        try:
            if self._graph is None or kind != self._graph_takes:
                self._graph, self._graph_takes = self._build(*kind), kind
            self._graph.vpush(frame)
            pixels = self._graph.vpull().to_ndarray()
        except av.FFmpegError as error:
            raise InputError(f"{kind[0]} pixels cannot be converted ({error.strerror})") from None
        # Without a conversion these may be the decoder's own, which later frames are built on.
        return pixels.copy() if frame.format.name == self._format else pixels

    def _displayed(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self._orientation.transpose else (width, height)

    def _build(self, pixel_format: str, colour_space: int, colour_range: int) -> av.filter.Graph:
        graph = av.filter.Graph()
        graph.threads = 1
        source = graph.add(
            "buffer",
            video_size="{}x{}".format(*self.stored_size),
            pix_fmt=pixel_format,
            time_base="1/1",
            colorspace=str(colour_space),
            range=str(colour_range),
        )
        width, height = self._displayed(*self._scaled_size)
        # YUV is shrunk and cut to 8 bits first, and converted then. Doing both at once takes over
        # twice as long, and FFmpeg's way from deep YUV straight to RGB miscolours edges.
        shallow_format = _DEPTH_SUFFIX.sub("", pixel_format)
        is_reduced = self._scaled_size != self.stored_size or shallow_format != pixel_format
        in_two_steps = is_reduced and pixel_format.startswith("yuv")
        steps = [
            ("transpose", "cclock_flip", self._orientation.transpose),
            ("hflip", None, self._orientation.flip_x),
            ("vflip", None, self._orientation.flip_y),
            ("scale", f"{width}:{height}:flags=area", True),
            ("format", shallow_format, in_two_steps),
            ("scale", None, in_two_steps),
            ("format", self._format, True),
            # A flip alone reverses the stride, and a copy sets it right.
            ("copy", None, self._orientation.flip_y and pixel_format == self._format),
            ("buffersink", None, True),
        ]
        filters = [graph.add(name, arguments) for name, arguments, needed in steps if needed]
        graph.link_nodes(source, *filters).configure()
        return graph


def _samples(frame: av.VideoFrame, dtype: np.dtype[Any]) -> Pixels:
    """Copy the grey or RGB values of a frame whose samples each fill two or four bytes."""
    form = frame.format
    stored = f"{'>' if form.is_big_endian else '<'}{dtype.kind}{form.components[0].bits // 8}"
    planes = [np.frombuffer(bytes(each), stored).reshape(frame.height, -1) for each in frame.planes]
    if form.is_planar:
        pixels = np.dstack([planes[each.plane][:, : frame.width] for each in form.components])
    else:
        row = frame.width * len(form.components)
        pixels = planes[0][:, :row].reshape(frame.height, frame.width, -1)
    return plain(pixels).astype(dtype)


def _orientation(frame: av.VideoFrame) -> Orientation:
    """Read the display matrix, which takes (x, y) to (ax + cy, bx + dy), to a quarter turn."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        return Orientation(True, c < 0, b < 0)
    return Orientation(False, a < 0, d < 0)
