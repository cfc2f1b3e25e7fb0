"""What `inspect` finds out about a frame, and about one of its pixels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillscene.io import Frame
from stillscene.objects.regions import Regions
from stillscene.objects.scaling import Scaling
from stillscene.subtractor import Result
from stillscene.subtractor.inspection import PixelModel, Rejection


class Pixel(NamedTuple):
    """One pixel of the inspected frame.

    Attributes
    ----------
    x, y, score
        Its place in source pixels, and its score.
    times, values, labels
        Its recent past, up to and with the frame. `values` is (frames, channels).
    model
        What the model held for it before the frame.
    """

    x: int
    y: int
    score: float
    times: NDArray[np.float64]
    values: NDArray[np.float64]
    labels: NDArray[np.uint8]
    model: PixelModel


@dataclass(frozen=True)
class InspectedFrame:
    """What `inspect` found. Images have the size at which frames were processed.

    Attributes
    ----------
    input, method, frame
        The recording, the method's name, and the frame with its index and time.
    background
        As it was when the frame came.
    result
        The frame's mask, score and blobs, exactly as in `detect`; and the objects that were
        confirmed by then.
    rejected : list of Rejection
        The blobs that are not in the mask, the largest first, in source pixels.
    reasons
        An image of those blobs: 0, or 1 + the reason's place in `subtractor.inspection.REASONS`.
    regions, scaling
        Where the detector looked, and how the images relate to the source.
    pixel : Pixel or None
    """

    input: Path
    method: str
    frame: Frame
    background: NDArray[Any]
    result: Result
    rejected: list[Rejection]
    reasons: NDArray[np.uint8]
    regions: Regions
    scaling: Scaling
    pixel: Pixel | None
