"""A few numbers about each frame, which kernels write and the host reads once."""

from typing import NamedTuple

from stillscene.compute import Buffer, Grid, View, row_kernel
from stillscene.compute.lanes import absdiff, i32, lane_sum, maximum
from stillscene.imaging.colour import level, neutral


class FrameStats(NamedTuple):
    """One camera's table, as the host reads it. Kernels index it by the names below."""

    step: int  # the light's change since the last frame, where `STEP_UNIT` is none
    relit_cells: int  # whose light differs from the model's
    hinted: int  # whether the camera may have moved: 1 faintly, 2 plainly
    shaken: int  # whether it has
    covered: int  # the pixels in blobs
    unmatched: int  # those of them that are above the threshold
    colour_seen: int  # the sampled pixels that have colour in the frame
    colour_known: int  # and in the background


STEP, RELIT_CELLS, HINTED, SHAKEN, COVERED, UNMATCHED, COLOUR_SEEN, COLOUR_KNOWN, ENTRIES = range(9)

STEP_UNIT = 32
SAMPLED_ROWS = 12
_LEAST_CHROMA = 3
COLOURFUL_SHARE = 0.02


def clear(grid: Grid, stats: Buffer) -> None:
    """Make the table that of a frame in which nothing happens."""
    grid.run(clear_stats, stats, rows=range(1))


def measure_colour(grid: Grid, frame: Buffer, background: Buffer, stats: Buffer) -> None:
    """Count the colourful pixels on a few rows: a camera may switch between colour and grey."""
    if frame.shape[-1] > 1:
        grid.run(count_colour, frame, background, stats, rows=range(SAMPLED_ROWS))


@row_kernel
def clear_stats(stats: View) -> None:
    for entry in range(ENTRIES):
        stats[entry] = STEP_UNIT if entry == STEP else 0


@row_kernel
def count_colour(frame: View, background: View, stats: View) -> None:
    dy = (2 * frame.y + 1) * frame.height // (2 * SAMPLED_ROWS) - frame.y
    for entry, image in ((COLOUR_SEEN, frame), (COLOUR_KNOWN, background)):
        count = i32(0)
        for x in range(0, frame.width, frame.step):
            here = image.near(dy, x)
            grey = neutral(here[0])
            strength = level(maximum(absdiff(here[1], grey), absdiff(here[2], grey)))
            count += i32((strength > _LEAST_CHROMA) & (here.x < frame.width))
        stats.add(entry, lane_sum(count))
