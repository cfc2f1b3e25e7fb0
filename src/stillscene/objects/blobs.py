"""The connected pieces of a mask's foreground, and their measurements."""

import threading
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Grid, View, host_loop, open_device, row_kernel
from stillscene.compute.lanes import i32, lane_sum, where
from stillscene.imaging.components import (
    AREA,
    ROOT,
    START,
    TALLIES,
    Runs,
    extent,
    foreground_runs,
    label,
    new_runs,
)
from stillscene.imaging.labels import THRESHOLD

_SCORE, _NUMBER = TALLIES, AREA  # areas are summed again, with the other measurements
_WORKSPACE = threading.local()


@dataclass(frozen=True)
class Blobs:
    """8-connected blobs, in the raster order of their first pixels; one array entry each.

    Attributes
    ----------
    left, top, width, height, area
        The bounding box and the number of pixels.
    x, y
        The centroid, counting the first pixel's centre as 0.
    score
        The mean score, where 1 is the threshold.
    runs
        Rows of (blob index, y, first column, one past the last column), in raster order.
    """

    left: NDArray[np.int64]
    top: NDArray[np.int64]
    width: NDArray[np.int64]
    height: NDArray[np.int64]
    area: NDArray[np.int64]
    x: NDArray[np.float64]
    y: NDArray[np.float64]
    score: NDArray[np.float64]
    runs: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.area)


def find_blobs(mask: NDArray[np.uint8], score: NDArray[np.uint8] | None = None) -> Blobs:
    """Measure the blobs of 255 in a mask; `score` is on the scale of `THRESHOLD`."""
    grid, runs = _workspace(*mask.shape)
    mask_frame = grid.frame(mask[None, :, :, None])
    score_frame = mask_frame if score is None else grid.frame(score[None, :, :, None])
    label(grid, mask_frame, runs)
    grid.run(sum_run_scores, runs, score_frame)
    listed, boxes, sums = _measure(runs.table.peek()[0], runs.counts.peek()[0], grid.width)
    (left, top, right, bottom), (area, x, y, scores) = boxes, sums
    return Blobs(
        left=left,
        top=top,
        width=right - left,
        height=bottom - top,
        area=area,
        x=x / (2 * area),
        y=y / area,
        score=scores / (area * THRESHOLD),
        runs=listed,
    )


@host_loop
def _measure(
    table: NDArray[np.int32], counts: NDArray[np.int32], width: int
) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.int64]]:
    """List the foreground runs. For each blob, find its box and sum 1, 2x, y and the score."""
    blobs = listed = 0
    for y in range(len(counts)):
        for run in range(y * (width + 2) + 1, y * (width + 2) + counts[y], 2):
            table[run, _NUMBER] = blobs
            listed += 1
            if table[run, ROOT] == run:
                blobs += 1
    runs = np.empty((listed, 4), np.int32)
    boxes, sums = np.zeros((4, blobs), np.int64), np.zeros((4, blobs), np.int64)
    listed = 0
    for y in range(len(counts)):
        for run in range(y * (width + 2) + 1, y * (width + 2) + counts[y], 2):
            start, stop, root = table[run, START], table[run + 1, START], table[run, ROOT]
            blob = table[root, _NUMBER]
            if root == run:
                boxes[0, blob], boxes[1, blob] = start, y
            boxes[0, blob] = min(boxes[0, blob], start)
            boxes[2, blob], boxes[3, blob] = max(boxes[2, blob], stop), y + 1
            sums[0, blob] += stop - start
            sums[1, blob] += (stop - start) * (start + stop - 1)
            sums[2, blob] += (stop - start) * y
            sums[3, blob] += table[run, _SCORE]
            runs[listed, 0], runs[listed, 1] = blob, y
            runs[listed, 2], runs[listed, 3] = start, stop
            listed += 1
    return runs, boxes, sums


def _workspace(height: int, width: int) -> tuple[Grid, Runs]:
    """Return this thread's buffers, which are kept for as long as the frame size stays."""
    if getattr(_WORKSPACE, "size", None) != (height, width):
        grid = Grid(height, width, device=open_device("cpu", threads=1))
        _WORKSPACE.size, _WORKSPACE.buffers = (height, width), (grid, new_runs(grid, tallies=1))
    buffers: tuple[Grid, Runs] = _WORKSPACE.buffers
    return buffers


@row_kernel
def sum_run_scores(runs: Runs, score: View) -> None:
    for run in foreground_runs(runs):
        start, stop = extent(runs, run)
        for x in range(start, stop, score.step):
            here = score.near(0, x)
            runs.table[run, _SCORE] += lane_sum(where(here.x < stop, i32(here[0]), 0))
