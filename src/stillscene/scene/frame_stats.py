"""A few numbers about each frame, which kernels write and the host reads once."""

from typing import NamedTuple

from stillscene.compute import Buffer, Grid, View, helper, row_kernel
from stillscene.compute.lanes import absdiff, count_lanes, i32, lane_sum, maximum
from stillscene.imaging.colour import level, neutral
from stillscene.imaging.labels import THRESHOLD
from stillscene.models._shared.staged import FROM_BLACK, REPLACE


class FrameStats(NamedTuple):
    """One camera's table, as the host reads it. Kernels index it by the names below."""

    step: int  # the light's change since the last frame, where `STEP_UNIT` is none
    relit_cells: int  # whose light differs from the model's
    hinted: int  # whether the camera may have moved: 1 faintly, 2 plainly
    shaken: int  # whether it has
    covered: int  # the pixels that are unmatched, or are taken for anything but background
    unmatched: int  # those that are above the threshold
    replaced: int  # those that are taken for changed background
    colour_seen: int  # the sampled pixels that have colour in the frame
    colour_known: int  # and in the background


STEP, RELIT_CELLS, HINTED, SHAKEN, COVERED, UNMATCHED, REPLACED = range(7)
COLOUR_SEEN, COLOUR_KNOWN, ENTRIES = range(7, 10)

STEP_UNIT = 32
SAMPLED_ROWS = 12
_COVER_ROWS = 4  # one row in this many is counted
_LEAST_CHROMA = 3
COLOURFUL_SHARE = 0.02


def clear(grid: Grid, stats: Buffer) -> None:
    """Make the table that of a frame in which nothing happens."""
    grid.run(clear_stats, stats, rows=range(1))


def measure_colour(grid: Grid, frame: Buffer, background: Buffer, stats: Buffer) -> None:
    """Count the colourful pixels on a few rows: a camera may switch between colour and grey."""
    if frame.shape[-1] > 1:
        grid.run(count_colour, frame, background, stats, rows=range(SAMPLED_ROWS))


def measure_cover(grid: Grid, score: Buffer, verdicts: Buffer, stats: Buffer) -> None:
    """Count how much of the frame the model does not explain."""
    grid.run(count_cover, score, verdicts, stats, rows=range(0, grid.height, _COVER_ROWS))


@helper
def has_colour(stats: View, scale: View) -> bool:
    """Tell whether the frame has colours that a shadow would darken in proportion."""
    is_colourful = stats[COLOUR_SEEN] >= COLOURFUL_SHARE * SAMPLED_ROWS * stats.width
    return bool(is_colourful and scale[FROM_BLACK])


@row_kernel
def count_cover(score: View, verdicts: View, stats: View) -> None:
    covered = unmatched = replaced = 0
    for x in range(0, score.width, score.step):
        here, verdict = score.near(0, x), verdicts.near(0, x)[0]
        is_unmatched, is_inside = here[0] > THRESHOLD, here.x < score.width
        unmatched += count_lanes(is_inside & is_unmatched)
        covered += count_lanes(is_inside & (is_unmatched | (verdict != 0)))
        replaced += count_lanes(is_inside & (verdict == REPLACE))
    rows = min(_COVER_ROWS, score.height - score.y)
    stats.add(COVERED, rows * covered)
    stats.add(UNMATCHED, rows * unmatched)
    stats.add(REPLACED, rows * replaced)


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
