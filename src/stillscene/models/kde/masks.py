"""The steps of `kde` that work on masks, and its colour space for shadows."""

from stillscene.compute import View, kernel, row_kernel
from stillscene.compute.lanes import clip, f32, i32, lane_sum, maximum, u8, where
from stillscene.imaging.components import AREA, ROOT, TALLIES, Runs, extent, foreground_runs, paint
from stillscene.imaging.labels import BACKGROUND, FOREGROUND, THRESHOLD

_DARK = 10  # levels added to each channel, so that the chromaticity of dark pixels is steady


@kernel
def regrow(short_term: View, both: View, mask: View) -> None:
    """Keep what both models detect, and the short-term model's detections beside that."""
    beside = u8(0)
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            beside = maximum(beside, both.near(dy, dx)[0])
    kept = (both[0] > THRESHOLD) | ((beside > THRESHOLD) & (short_term[0] > THRESHOLD))
    mask[0] = where(kept, u8(FOREGROUND), BACKGROUND)


@row_kernel
def count_unexplained(mask: View, runs: Runs, tally: int) -> None:
    """Count the pixels of each blob that are still foreground in the mask."""
    for run in foreground_runs(runs):
        start, stop = extent(runs, run)
        count = 0
        for x in range(start, stop, mask.step):
            here = mask.near(0, x)
            count += lane_sum(i32((here.x < stop) & (here[0] == FOREGROUND)))
        if count:
            runs.table.add((runs.table[run, ROOT], TALLIES + tally), count)


@row_kernel
def restore_blobs(runs: Runs, tally: int, share: float, mask: View) -> None:
    """Paint again the whole of each blob of which less than `share` is explained."""
    for run in foreground_runs(runs):
        root = runs.table[run, ROOT]
        area = runs.table[root, AREA]
        if area - runs.table[root, TALLIES + tally] < share * area:
            start, stop = extent(runs, run)
            paint(mask, start, stop, FOREGROUND)


@kernel
def to_chromaticity(frame: View, out: View) -> None:
    """Write the shares of the first two channels, from 0 to 255, and the brightness."""
    total = f32(frame[0]) + f32(frame[1]) + f32(frame[2])
    for c in range(2):
        out[c] = u8(255 * (f32(frame[c]) + _DARK) / (total + 3 * _DARK) + 0.5)
    out[2] = u8(total / 3 + 0.5)


@kernel
def from_chromaticity(image: View) -> None:
    """Undo `to_chromaticity`, in place."""
    first, second, unit = f32(image[0]), f32(image[1]), (f32(image[2]) + _DARK) * (3 / 255)
    for c, share in enumerate((first, second, 255 - first - second)):
        image[c] = u8(clip(share * unit - _DARK + 0.5, 0, 255))
