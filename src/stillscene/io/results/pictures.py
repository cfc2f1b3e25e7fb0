"""Still pictures: the background, a heat map of activity, and thumbnails."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stillscene.io.results.base import Destination, Findings, Writer
from stillscene.io.results.drawing import Display, annotate
from stillscene.io.results.snapshots import Snapshot
from stillscene.objects.found import Object

THUMBNAIL_SIZE = 480
_LEAST_CROP = 64  # pixels; the size of object whose margin even the smallest is given


def save_background(destination: Destination) -> None:
    """Write background.png, and background.tif too if PNG cannot hold the values."""
    background = destination.scaling.enlarge(destination.background())
    is_grey = background.ndim == 2
    exact = background.dtype == np.uint8 or (background.dtype == np.uint16 and is_grey)
    with destination.folder.adding("background.png") as partial:
        Image.fromarray(background if exact else Display()(background)).save(partial, "PNG")
    if not exact:
        import tifffile

        with destination.folder.adding("background.tif") as partial:
            tifffile.imwrite(partial, background, photometric="minisblack" if is_grey else "rgb")


def save_thumbnail(path: Path, snapshot: Snapshot, ids: Iterable[int]) -> None:
    """Write a small JPEG of a frame, with boxes round some of its objects."""
    picture, chosen = Display()(snapshot.pixels), set(ids)
    annotate(
        picture, [_in_snapshot(found, snapshot) for found in snapshot.objects if found.id in chosen]
    )
    save_jpeg(path, picture, THUMBNAIL_SIZE)


def crop(snapshot: Snapshot, found: Object) -> NDArray[Any]:
    """Return a copy of an object's pixels, with some of its surroundings."""
    _, left, top, width, height, *_ = _in_snapshot(found, snapshot)
    margin = max(width, height, _LEAST_CROP) // 4
    rows = np.s_[max(top - margin, 0) : top + height + margin]
    return snapshot.pixels[rows, max(left - margin, 0) : left + width + margin].copy()


def save_jpeg(path: Path, pixels: NDArray[Any], longest_side: int) -> None:
    """Write pixels of any depth as a picture that is no larger than this."""
    image = Image.fromarray(Display()(pixels))
    image.thumbnail((longest_side, longest_side), Image.Resampling.BOX)
    image.save(path, "JPEG", quality=85)


def _in_snapshot(found: Object, snapshot: Snapshot) -> Object:
    stride = snapshot.stride
    width, height = math.ceil(found.width / stride), math.ceil(found.height / stride)
    return found._replace(
        left=found.left // stride, top=found.top // stride, width=width, height=height
    )


class HeatMap(Writer):
    """heatmap.npy: the share of frames in which each pixel was foreground; heatmap.png shows it."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        scaling = destination.scaling
        # Counting only where runs start and stop makes the cost independent of the frame's size.
        self._edges = np.zeros((scaling.height, scaling.width + 1), np.int32)
        self._frames = 0

    def write(self, findings: Findings) -> None:
        if findings.blobs:
            _, y, start, stop = findings.blobs.runs.T
            self._edges[y, start] += 1
            self._edges[y, stop] -= 1
        self._frames += 1

    def close(self) -> None:
        if not self._frames:
            return
        from matplotlib import colormaps

        folder, scaling = self._destination.folder, self._destination.scaling
        share = (self._edges.cumsum(axis=1)[:, :-1] / self._frames).astype(np.float32)
        with folder.adding("heatmap.npy") as partial, partial.open("wb") as file:
            np.save(file, scaling.enlarge(share))

        # A flickering lamp, or a place where something stood for long, must not drown the paths.
        hottest = np.percentile(share[share > 0], 99) if share.any() else 1
        heat = np.minimum(share / hottest, 1) ** 0.7
        colours = colormaps["inferno"](0.25 + 0.75 * heat, bytes=True)[..., :3]
        grey = 0.6 * Display()(self._destination.background()).mean(axis=2, keepdims=True)
        opacity = np.minimum(3 * heat, 0.85)[..., None]
        picture = (grey + opacity * (colours - grey)).astype(np.uint8)
        with folder.adding("heatmap.png") as partial:
            Image.fromarray(scaling.enlarge(picture)).save(partial, "PNG")
