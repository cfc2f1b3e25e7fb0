"""Cast shadows: darker than the background, with its colour and its texture.

In grey video a shadow cannot be told from a dark object, so none is looked for.
"""

from stillscene.compute import Buffer, Grid, View, kernel
from stillscene.compute.lanes import any_lane, f32, maximum, u8, where
from stillscene.imaging.colour import chroma, gradients
from stillscene.imaging.labels import SHADOW
from stillscene.models._shared.staged import FROM_BLACK, UNIT, Context
from stillscene.scene.buffers import Buffers
from stillscene.scene.frame_stats import COLOUR_SEEN, COLOURFUL_SHARE, SAMPLED_ROWS
from stillscene.scene.halos import measure_contrast

_SHADED, _SMOOTH = 0x10, 0x01

SUSPECT = 54  # the least score at which a pixel is examined
DEEPEST = 0.35  # the least share of the light that a shadow leaves
LEAST_LUMA = 50  # levels; on darker ground a shadow's colour cannot be measured
TINT, TINT_SHARE = 2, 0.03  # the change of chroma allowed: levels, and a share of the luma
GRAIN, GRAIN_SHARE = 4, 0.5  # the change of gradient allowed: levels, and a share of the old one
SUPPORT, REACH = 3, 2  # so many of nine pixels, this far apart, must be smooth shade


def separate(grid: Grid, buffers: Buffers, frame: Buffer, score: Buffer, enabled: bool) -> Buffer:
    """Write `contrast` and, if `enabled`, `shadows`. Return the score without the shadows."""
    enabled = enabled and frame.shape[-1] > 1
    seen = frame, buffers.background, buffers.context, buffers.frame_stats, score
    grid.run(compare_colours, *seen, enabled, buffers.contrast, buffers.shade)
    if not enabled:
        return score
    grid.run(label_shadows, buffers.shade, score, buffers.shadows, buffers.object_score)
    return buffers.object_score


@kernel
def compare_colours(
    frame: View,
    background: View,
    context: Context,
    stats: View,
    score: View,
    with_shade: bool,
    contrast: View,
    shade: View,
) -> None:
    """Two kernels in one pass, as both read the frame and background where there is a score."""
    measure_contrast(frame, background, score, contrast)
    if len(frame) > 1 and with_shade:
        find_shade(frame, background, context, stats, score, shade)


@kernel
def find_shade(
    frame: View, background: View, context: Context, stats: View, score: View, shade: View
) -> None:
    """Mark pixels with the colour of shaded background, and those that also have no new edge."""
    shade[0] = 0
    suspect = score[0] > SUSPECT
    is_colourful = stats[COLOUR_SEEN] >= COLOURFUL_SHARE * SAMPLED_ROWS * frame.width
    if not (any_lane(suspect) and is_colourful and context.noise_scale[FROM_BLACK]):
        return
    darker = suspect & (frame[0] < background[0])
    if not any_lane(darker):
        return
    unit, luma = context.noise_scale[UNIT], f32(background[0])
    ratio = f32(frame[0]) / (luma + unit)
    orange, green = (
        chroma(frame[1]) - ratio * chroma(background[1]),
        chroma(frame[2]) - ratio * chroma(background[2]),
    )
    shaded = darker & (ratio > DEEPEST) & (luma > LEAST_LUMA * unit)
    shaded &= maximum(abs(orange), abs(green)) < TINT * unit + TINT_SHARE * luma
    if any_lane(shaded):
        (across, down), (old_across, old_down) = gradients(frame), gradients(background)
        old_across, old_down = ratio * chroma(old_across), ratio * chroma(old_down)
        grain = abs(chroma(across) - old_across) + abs(chroma(down) - old_down)
        smooth = grain < GRAIN * unit + GRAIN_SHARE * (abs(old_across) + abs(old_down))
        shade[0] = where(shaded, u8(smooth) | _SHADED, 0)


@kernel
def label_shadows(shade: View, score: View, shadows: View, rest: View) -> None:
    """A shaded pixel is shadow if smooth shade lies around it; this takes in the shadow's rim."""
    shadows[0], rest[0] = 0, score[0]
    shaded = shade[0] != 0
    if not any_lane(shaded):
        return
    support = u8(0)
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            support += shade.near(dy * REACH, dx * REACH)[0] & _SMOOTH
    shadow = shaded & (support >= SUPPORT)
    shadows[0] = where(shadow, u8(SHADOW), 0)
    rest[0] = where(shadow, 0, score[0])
