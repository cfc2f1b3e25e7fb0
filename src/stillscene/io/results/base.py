"""What every writer is given, and what it does."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.io.results.folder import ResultFolder
from stillscene.objects.scaling import Scaling
from stillscene.objects.tracking import Object


@dataclass(frozen=True)
class Findings:
    """One frame and what was found in it, all in processed pixels.

    `runs` has a row (index into `objects`, y, start, stop) for each horizontal run of foreground.
    `mask` is empty unless some writer `needs_mask`.
    """

    index: int
    time: float
    pixels: NDArray[Any]
    mask: NDArray[np.uint8]
    objects: list[Object]
    runs: NDArray[np.int32]
    scene_change: bool


@dataclass(frozen=True)
class Destination:
    """The folder of results, and what writers need to know of the recording.

    `fps` is the rate of the frames that are processed; `threads` is None for all cores.
    """

    folder: ResultFolder
    scaling: Scaling
    fps: float
    threads: int | None


class Writer:
    """Saves one kind of result, frame by frame, in memory that does not grow."""

    needs_mask = False

    def write(self, findings: Findings) -> None:
        """Save one frame's results."""
        raise NotImplementedError

    def close(self) -> None:
        """Leave valid files that hold the frames written so far, even after `write` has failed."""
