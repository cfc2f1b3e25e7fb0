"""Changes to the rows of past frames, once later frames have shown what happened."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.objects.tracking.reporting import share_pixels
from stillscene.objects.tracking.tables import (
    ENLARGED,
    MERGED,
    ROW,
    UNSEEN,
    Record,
    Records,
    TrackRow,
)

COMPANION_SHARE = 0.35  # of its parent's box: a smaller thing was carried, or came off
GROUP_RATIO = 1.25  # A box this much larger than its owner's alone holds a companion too.
_BOX = ("left", "top", "width", "height")


@dataclass(eq=False)
class PastFrame:
    """A frame's tracks, as in `Tracked`, and whatever its caller wants back with them."""

    time: float
    rows: Records
    runs: NDArray[np.int32]
    ended: list[int]
    payload: Any

    def find(self, serial: int) -> int | None:
        """Return the index of a track's row, if it has one."""
        found = (self.rows["serial"] == serial).nonzero()[0]
        return int(found[0]) if len(found) else None

    def add(self, like: Record, box: NDArray[np.float64], seen: int) -> Record:
        """Append and return a row of the same track as `like`, with no pixels."""
        rows = np.empty(len(self.rows) + 1, ROW)
        rows[:-1], rows[-1] = self.rows, like
        self.rows, row = rows, rows[-1]
        _place(row, box, seen)
        row["area"], row["is_hidden"], row["next_sharer"] = 0, False, len(rows) - 1
        return row


def bridge_gap(before: PastFrame, gap: Sequence[PastFrame], after: PastFrame, serial: int) -> None:
    """Give a track rows on a straight line through the frames in which it was unseen."""
    first, last = (frame.rows[frame.find(serial)] for frame in (before, after))
    start, change = _box(first), _box(last) - _box(first)
    for count, frame in enumerate(gap, 1):
        row = frame.add(first, start + change * count / (len(gap) + 1), UNSEEN)
        row["score"], row["moving"] = 0, first["moving"] and last["moving"]


def forerunner(before: PastFrame, frame: PastFrame, row: TrackRow) -> int | None:
    """Return the serial of an unconfirmed track that was where a row now is, and has just gone."""
    rows = before.rows
    is_near = (abs(rows["x"] - row.x) < row.width) & (abs(rows["y"] - row.y) < row.height)
    near = rows[is_near & (rows["id"] == 0)]
    serials = near["serial"][np.argsort(-near["area"])].tolist()
    return next((serial for serial in serials if frame.find(serial) is None), None)


def trace_companion(frames: Sequence[PastFrame], serial: int) -> None:
    """Follow an object back into the track that it came out of, for as long as that was too large.

    The last of `frames` is the child's first. Both keep their sizes, and their sides of the box.
    """
    child: Record = frames[-1].rows[frames[-1].find(serial)]
    index = frames[-1].find(child["parent"])
    if index is None:
        return
    parent = frames[-1].rows[index]
    boxes = np.array([_box(parent), _box(child)])
    alone, own = boxes[:, 2:].prod(axis=1)
    if own < COMPANION_SHARE * alone:
        return
    low, high = _bounds(boxes)
    sides = (boxes[:, :2] - low + 0.5) / (high - low - boxes[:, 2:] + 1)

    earlier, excess = [], [0.0]
    for frame in frames[-2::-1]:
        if (index := frame.find(parent["serial"])) is None:
            break
        row = frame.rows[index]
        is_known = row["usual_size"] and parent["usual_size"]
        scale = row["usual_size"] / parent["usual_size"] if is_known else 1.0
        earlier.append((frame, index, scale))
        ratio = row["width"] * row["height"] / (scale**2 * alone)
        excess.append(excess[-1] + min(ratio - GROUP_RATIO, 0.5))
    for frame, index, scale in earlier[: np.argmax(excess)]:
        group = _box(frame.rows[index])
        sizes = np.minimum(scale * boxes[:, 2:], group[2:])
        placed = np.hstack([group[:2] + sides * (group[2:] - sizes), sizes])
        row, owner = frame.add(child, placed[1], MERGED), frame.rows[index]
        _place(owner, placed[0], MERGED)
        row["moving"], row["score"], row["was_left"] = owner["moving"], owner["score"], False
        row["next_sharer"], owner["next_sharer"] = owner["next_sharer"], len(frame.rows) - 1
        frame.runs = share_pixels(frame.rows, frame.runs)


def absorb_piece(frames: Iterable[PastFrame], serial: int, owner_serial: int) -> bool:
    """Give a track's pixels and box to the object that it is a piece of, unless they parted."""
    together = []
    for frame in frames:
        index, owner_index = frame.find(serial), frame.find(owner_serial)
        if index is not None and owner_index is not None:
            together.append((frame, index, owner_index))
            boxes = np.array([_box(frame.rows[index]), _box(frame.rows[owner_index])])
            low, high = _bounds(boxes)
            if (high - low - boxes[:, 2:].sum(axis=0)).max() > boxes[:, 2:].max():
                return False
    for frame, index, owner_index in together:
        piece, owner = frame.rows[index], frame.rows[owner_index]
        low, high = _bounds(np.array([_box(piece), _box(owner)]))
        _place(owner, np.hstack([low, high - low]), ENLARGED)
        owner["area"], piece["area"] = owner["area"] + piece["area"], 0
        frame.runs[frame.runs[:, 0] == index, 0] = owner_index
    return True


def _bounds(boxes: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)


def _box(row: Record) -> NDArray[np.float64]:
    return np.array([row[name] for name in _BOX], float)


def _place(row: Record, box: NDArray[np.float64], seen: int) -> None:
    left, top, width, height = box.tolist()
    row["left"], row["top"] = round(left), round(top)
    row["width"] = max(round(left + width) - round(left), 1)
    row["height"] = max(round(top + height) - round(top), 1)
    row["x"], row["y"], row["seen"] = left + (width - 1) / 2, top + (height - 1) / 2, seen
