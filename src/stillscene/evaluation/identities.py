"""How well boxes and identities agree with the truth: the CLEAR MOT and identity measures.

They follow Bernardin and Stiefelhagen (2008) and Ristani et al. (2016), as MOTChallenge does.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

LEAST_OVERLAP = 0.5  # intersection over union

Boxes = NDArray[np.float64]
"""Rows of frame, identity, left, top, width and height."""


@dataclass(frozen=True)
class TrackScores:
    """The agreement of tracks with the truth. Boxes match if they overlap by half (IoU).

    Attributes
    ----------
    mota : float
        1 less the misses, false boxes and switches for each true box.
    idf1 : float
        The F-measure of the boxes, when each true identity may have only one of ours.
    recall, precision : float
        The shares of the true boxes, and of ours, that match.
    switches : int
        How often a true object was matched with another identity than before.
    identities, true_identities : int
    """

    mota: float
    idf1: float
    recall: float
    precision: float
    switches: int
    identities: int
    true_identities: int


def read_boxes(path: Path) -> Boxes:
    """Read the first six columns of a file in MOTChallenge's format, or raise `ValueError`."""
    data = path.read_bytes()
    rows: list[list[float]] = []
    text = data.decode(json.detect_encoding(data), errors="replace")
    for number, line in enumerate(text.splitlines(), 1):
        cells = re.split(r"\s*[,;\s]\s*", line.replace('"', "").strip())
        if not any(cells) or (not rows and "frame" in cells[0].lower()):  # blank, or a heading
            continue
        try:
            row = [float(cell) for cell in cells[:6]]
        except ValueError:
            row = []
        is_mixed = "," in line and re.search(r";|\d\s+\d", line)  # as with decimal commas
        if len(row) < 6 or is_mixed or not np.isfinite(row).all() or row[0] < 1:
            raise ValueError(
                f"{path}, line {number}: expected frame,id,left,top,width,height, with frames "
                f"counted from 1 and decimal points, not {line[:60]!r}"
            )
        rows.append(row)
    boxes = np.array(rows).reshape(-1, 6)
    keys, counts = np.unique(boxes[:, :2], axis=0, return_counts=True)
    if counts.max(initial=1) > 1:
        frame, identity = keys[counts.argmax()]
        raise ValueError(f"{path}: frame {frame:g} has the identity {identity:g} more than once")
    return boxes


def score_tracks(truth: Boxes, found: Boxes) -> TrackScores:
    """Compare boxes with true ones, of which there must be some."""
    matches = switches = 0
    partners: dict[float, float] = {}
    together: Counter[tuple[float, float]] = Counter()
    ours_by_frame = _by_frame(found)
    for frame, true in _by_frame(truth).items():
        ours = ours_by_frame.get(frame, found[:0])
        overlaps = _overlaps(true, ours)
        allowed = overlaps >= LEAST_OVERLAP
        rows, columns = np.nonzero(allowed)
        together.update(zip(true[rows, 1], ours[columns, 1], strict=True))
        # A match that still holds is kept. The rest are as many, and then as close, as can be.
        holds = np.array([partners.get(id, np.nan) for id in true[:, 1]])[:, None] == ours[:, 1]
        gains = allowed * (overlaps + len(true) + holds * (len(true) + 1) ** 2)
        for row, column in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
            if allowed[row, column]:
                true_id, id = true[row, 1], ours[column, 1]
                matches += 1
                switches += int(partners.get(true_id, id) != id)
                partners[true_id] = id

    true_ids, ids = np.unique(truth[:, 1]), np.unique(found[:, 1])
    frames = np.zeros((len(true_ids), len(ids)))
    for (true_id, id), count in together.items():
        frames[true_ids.searchsorted(true_id), ids.searchsorted(id)] = count
    identified = float(frames[linear_sum_assignment(frames, maximize=True)].sum())
    errors = len(truth) + len(found) - 2 * matches + switches
    return TrackScores(
        mota=1 - errors / len(truth),
        idf1=2 * identified / (len(truth) + len(found)),
        recall=matches / len(truth),
        precision=matches / max(len(found), 1),
        switches=switches,
        identities=len(ids),
        true_identities=len(true_ids),
    )


def _by_frame(boxes: Boxes) -> dict[float, Boxes]:
    ordered = boxes[boxes[:, 0].argsort(kind="stable")]
    frames, starts = np.unique(ordered[:, 0], return_index=True)
    return dict(zip(frames.tolist(), np.split(ordered, starts[1:]), strict=False))


def _overlaps(a: Boxes, b: Boxes) -> NDArray[np.float64]:
    low = np.maximum(a[:, None, 2:4], b[:, 2:4])
    high = np.minimum((a[:, 2:4] + a[:, 4:6])[:, None], b[:, 2:4] + b[:, 4:6])
    shared = (high - low).clip(0).prod(axis=2)
    union = a[:, 4:6].prod(axis=1)[:, None] + b[:, 4:6].prod(axis=1) - shared
    return np.asarray(shared / np.maximum(union, 1e-9))
