"""Halos: blur, shared chroma and a codec's errors spread some of an object's contrast around it.

So a pixel is no part of an object if its contrast is far less than that of one near by.
"""

from stillscene.compute import View, helper, kernel
from stillscene.compute.lanes import Lanes, absdiff, any_lane, like, maximum, where

HALO_RATIO, HALO_WIDTH = 4, 4  # blur is compared with what lies so many pixels inside the outline
TRAIL_RATIO, TRAIL_REACHES = 8, (4, 7)  # a codec errs less, but all over a block of 8 pixels

_DIRECTIONS = ((-1, 0), (1, 0), (0, -1), (0, 1))


@kernel
def measure_contrast(frame: View, background: View, score: View, contrast: View) -> None:
    """Write the greatest difference of a channel from the background; 0 where there is no score."""
    largest, scores = like(0, frame[0]), score[0] > 0
    if any_lane(scores):
        for c in range(len(frame)):
            largest = maximum(largest, absdiff(frame[c], background[c]))
    contrast[0] = where(scores, largest, 0)


@helper
def is_trail(contrast: View) -> Lanes:
    """Tell whether a pixel's contrast may be only a codec's error beside a stark object."""
    starkest = contrast[0]
    for dy, dx in _DIRECTIONS:
        for reach in TRAIL_REACHES:
            starkest = maximum(starkest, contrast.near(reach * dy, reach * dx)[0])
    return (contrast[0] > 0) & (contrast[0] < starkest // TRAIL_RATIO)


@helper
def is_halo(contrast: View, blobs: View) -> Lanes:
    """Tell whether one of the last two pixels of a blob has far less contrast than its inside.

    Both are compared with the same pixel, so that no sliver is left outside a cut.
    """
    inside = like(0, contrast[0])
    for dy, dx in _DIRECTIONS:
        for depth in (1, 2):
            further = contrast.near((depth - HALO_WIDTH) * dy, (depth - HALO_WIDTH) * dx)[0]
            inside = maximum(inside, where(blobs.near(depth * dy, depth * dx)[0] == 0, further, 0))
    return (contrast[0] > 0) & (contrast[0] < inside // HALO_RATIO)
