"""A few numbers about each frame, which rules write and the host reads once."""

from stillscene.compute import View, row_kernel
from stillscene.compute.lanes import absdiff, i32, lane_sum, maximum
from stillscene.imaging.colour import level, neutral

STEP, RELIT_CELLS, HINTED, SHAKEN, COVERED, UNMATCHED, COLOUR_SEEN, COLOUR_KNOWN, ENTRIES = range(9)
"""The light's change since the last frame; the cells whose light differs from the model's;
whether the camera may have moved (1 faintly, 2 plainly), and whether it has; the pixels in blobs,
and those of them that are above the threshold; and of the sampled pixels, those that have colour
in the frame and in the background."""

STEP_UNIT = 32
SAMPLED_ROWS = 12
_LEAST_CHROMA = 3
COLOURFUL_SHARE = 0.02


@row_kernel
def clear_news(news: View) -> None:
    for entry in range(ENTRIES):
        news[entry] = STEP_UNIT if entry == STEP else 0


@row_kernel
def count_colour(frame: View, still: View, news: View) -> None:
    dy = (2 * frame.y + 1) * frame.height // (2 * SAMPLED_ROWS) - frame.y
    for entry, image in ((COLOUR_SEEN, frame), (COLOUR_KNOWN, still)):
        count = i32(0)
        for x in range(0, frame.width, frame.step):
            here = image.near(dy, x)
            grey = neutral(here[0])
            strength = level(maximum(absdiff(here[1], grey), absdiff(here[2], grey)))
            count += i32((strength > _LEAST_CHROMA) & (here.x < frame.width))
        news.add(entry, lane_sum(count))
