"""What every writer is given, and what it does."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.io.results.folder import ResultFolder
from stillscene.io.results.snapshots import Snapshot
from stillscene.objects.blobs import Blobs
from stillscene.objects.found import Object
from stillscene.objects.ground import Ground
from stillscene.objects.histories import Track
from stillscene.objects.lines import Crossing
from stillscene.objects.scaling import Scaling


class PackedMask:
    """A mask as runs, so that hundreds can wait for their frames' objects."""

    def __init__(self, mask: NDArray[np.uint8]) -> None:
        flat, self._shape = mask.ravel(), mask.shape
        self._starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1).astype(np.int32)
        self._values = flat[self._starts]

    def unpack(self) -> NDArray[np.uint8]:
        """Return the mask."""
        lengths = np.diff(self._starts, append=self._shape[0] * self._shape[1])
        return self._values.repeat(lengths).reshape(self._shape)


@dataclass(frozen=True)
class Findings:
    """What was found in one frame.

    Attributes
    ----------
    index, time
    objects, runs, owners
        In processed pixels. Each run is (owner, y, start, stop), and each object has its owner.
    blobs
        All pieces of foreground, objects or not. None if the frame could not be examined.
    packed_mask
        None unless some writer `needs_mask`.
    snapshot
        Of this frame or one near it, if thumbnails are wanted and there is foreground.
    tracks, crossings
        Those that have just been concluded, in source pixels.
    """

    index: int
    time: float
    objects: list[Object]
    runs: NDArray[np.int32]
    owners: list[int]
    blobs: Blobs | None = None
    packed_mask: PackedMask | None = None
    snapshot: Snapshot | None = None
    tracks: Sequence[Track] = ()
    crossings: Sequence[Crossing] = ()

    @cached_property
    def mask(self) -> NDArray[np.uint8]:
        """The frame's mask, for a writer that `needs_mask`."""
        assert self.packed_mask
        return self.packed_mask.unpack()


@dataclass(frozen=True)
class Destination:
    """The folder of results, and what writers need to know of the recording.

    Attributes
    ----------
    folder, scaling, ground
    fps, threads
        The rate of the frames that are processed; None for all cores.
    pixels_of
        Reads a frame again, given its index. Indices must rise from call to call.
    background
        Returns the model's background, once no more frames are being examined.
    start_time
        The wall-clock time of the recording's first frame, if it is known.
    names
        Those of the zones and lines.
    """

    folder: ResultFolder
    scaling: Scaling
    ground: Ground | None
    fps: float
    threads: int | None
    pixels_of: Callable[[int], NDArray[Any]]
    background: Callable[[], NDArray[Any]]
    start_time: datetime | None
    names: Sequence[str]


class Writer:
    """Saves one kind of result, frame by frame, in memory that does not grow."""

    needs_mask = False

    def __init__(self, destination: Destination) -> None:
        """Begin the files."""

    def write(self, findings: Findings) -> None:
        """Save one frame's results."""
        raise NotImplementedError

    def conclude(self, tracks: Iterable[Track], crossings: Iterable[Crossing]) -> None:
        """Save what was still going on when the frames ended."""

    def close(self) -> None:
        """Leave valid files that hold the frames written so far, even after `write` has failed."""
