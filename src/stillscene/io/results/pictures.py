"""Still pictures: the background, a heat map of activity, and thumbnails."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stillscene.io.results.base import Destination, Findings, Writer
from stillscene.io.results.drawing import Display, annotate

THUMBNAIL_SIZE = (480, 480)


def save_background(destination: Destination, background: NDArray[Any]) -> None:
    """Write background.png, and background.tif too if PNG cannot hold the values."""
    background = destination.scaling.enlarge(background)
    is_grey = background.ndim == 2
    exact = background.dtype == np.uint8 or (background.dtype == np.uint16 and is_grey)
    with destination.folder.adding("background.png") as partial:
        Image.fromarray(background if exact else Display()(background)).save(partial, "PNG")
    if not exact:
        import tifffile

        with destination.folder.adding("background.tif") as partial:
            tifffile.imwrite(partial, background, photometric="minisblack" if is_grey else "rgb")


def save_thumbnail(path: Path, findings: Findings) -> None:
    """Write a small JPEG of a frame, with boxes round its objects."""
    picture = Display()(findings.pixels)
    annotate(picture, findings, small=True)
    image = Image.fromarray(picture)
    image.thumbnail(THUMBNAIL_SIZE, Image.Resampling.BOX)
    image.save(path, "JPEG", quality=85)


class HeatMap(Writer):
    """heatmap.npy: the share of frames in which each pixel was foreground; heatmap.png shows it."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        scaling = destination.scaling
        # Counting only where runs start and stop makes the cost independent of the frame's size.
        self._edges = np.zeros((scaling.height, scaling.width + 1), np.int32)
        self._frames = 0
        self._quietest: Findings | None = None

    def write(self, findings: Findings) -> None:
        _, y, start, stop = findings.runs.T
        self._edges[y, start] += 1
        self._edges[y, stop] -= 1
        self._frames += 1
        if self._quietest is None or len(findings.runs) <= len(self._quietest.runs):
            self._quietest = findings

    def close(self) -> None:
        if self._quietest is None:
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
        grey = 0.6 * Display()(self._quietest.pixels).mean(axis=2, keepdims=True)
        opacity = np.minimum(3 * heat, 0.85)[..., None]
        picture = (grey + opacity * (colours - grey)).astype(np.uint8)
        with folder.adding("heatmap.png") as partial:
            Image.fromarray(scaling.enlarge(picture)).save(partial, "PNG")
