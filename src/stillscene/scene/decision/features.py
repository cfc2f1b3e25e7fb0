"""What the network is told of each pixel of the reduced picture: numbers from 0 to 127.

Nearly all are logarithms of a distance, so that a sum of two is a ratio. None is a colour.
"""

from typing import NamedTuple

from stillscene.compute import View, helper, kernel
from stillscene.compute.functions import octaves
from stillscene.compute.lanes import (
    Lanes,
    add_saturated,
    any_lane,
    clip,
    f32,
    i32,
    like,
    maximum,
    minimum,
    subtract_saturated,
    u8,
    u16,
    where,
)
from stillscene.imaging.colour import chroma, colour_distance
from stillscene.models._shared.staged import HALVINGS, SHAKING, UNIT, Context
from stillscene.scene.decision import history as past
from stillscene.scene.decision.reduction import Evidence, four_under

NAMES = (
    *("score", "top score", "luma difference", "size of luma difference"),
    *("luma ratio", "tint", "chroma difference", "saturation"),
    *("luma in spreads", "chroma in spreads", "spread", "texture difference"),
    *("frame's edge", "background's edge", "beyond neighbours", "unlike near background"),
    *("unlike far background", "background unlike frame", "change", "recent change"),
    *("usual change", "alarms", "held", "presence"),
    *("unlike standing background", "credit", "halvings", "shaking"),
    *("frame's detail", "background's detail", "detail difference", "largest luma difference"),
)
"""The features in order. Each uint16 holds two, the first in its low byte."""

ALARM_SCORE = 48
ALARM_SPREADS, ALARM_FLOOR = 4, 2.5  # a multiple of the spread, plus levels
LEAST_SPREAD = 0.4  # levels: rounding alone gives about this
NEAR, FAR = 3, 8  # pixels of the reduced picture
DARK = 4  # levels added to both lumas, to steady their ratio near black


class Options(NamedTuple):
    """What the features need of the settings."""

    sensitivity: float
    unrest: bool
    halvings: int


@kernel
def find_alarms(
    evidence: Evidence, history: View, scale: View, sensitivity: float, alarms: View
) -> None:
    """Mark the pixels that may be more than noise. The network runs only around these."""
    unit, alarm = scale[UNIT], (evidence.top_score[0] > ALARM_SCORE) | (history[past.HELD] > 0)
    luma, colour = past.luma_distance(evidence, history), past.chroma_distance(evidence)
    for distance, field in ((luma, past.LUMA_SPREAD), (colour, past.COLOUR_SPREAD)):
        usual = past.spread(history, field, unit)
        alarm |= distance * sensitivity > ALARM_SPREADS * usual + ALARM_FLOOR * unit
    alarms[0] = u8(alarm)


@helper
def put(features: View, index: int, first: Lanes, second: Lanes) -> None:
    features[index // 2] = u16(i32(first) | (i32(second) << 8))


@helper
def edge(image: View) -> Lanes:
    across = colour_distance(image.near(0, -1), image.near(0, 1))
    return f32(across) + f32(colour_distance(image.near(-1, 0), image.near(1, 0)))


@helper
def texture_difference(frame: View, background: View, ratio: Lanes) -> Lanes:
    """Return how much of the frame's gradient a change of light does not explain."""
    total = f32(0)
    for dy, dx in ((0, 1), (1, 0)):
        new = f32(frame.near(dy, dx)[0]) - f32(frame.near(-dy, -dx)[0])
        old = f32(background.near(dy, dx)[0]) - f32(background.near(-dy, -dx)[0])
        total += abs(new - ratio * old)
    return total


@helper
def beyond_neighbours(frame: View, background: View) -> Lanes:
    """Return the distance from any blend of the nearest background, as a slight shift gives."""
    total = like(0, frame[0])
    for c in range(len(frame)):
        low = high = background[c]
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                value = background.near(dy, dx)[c]
                low, high = minimum(low, value), maximum(high, value)
        outside = subtract_saturated(frame[c], high) | subtract_saturated(low, frame[c])
        total = add_saturated(total, outside)
    return f32(total)


@helper
def unlike(image: View, other: View, reach: int) -> Lanes:
    """Return the distance from the most similar of nine pixels of another image."""
    least = ~like(0, image[0])
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            least = minimum(least, colour_distance(image, other.near(dy * reach, dx * reach)))
    return f32(least)


@helper
def describe_colours(evidence: Evidence, unit: float, factor: float, features: View) -> Lanes:
    """Write the first eight features, and return the ratio of the lumas."""
    frame, background = evidence.frame, evidence.background
    new, old = f32(frame[0]), f32(background[0])
    ratio = (new + DARK * unit) / (old + DARK * unit)
    tint = saturation = f32(0)
    for c in range(1, len(frame)):
        tint += abs(chroma(frame[c]) - ratio * chroma(background[c]))
        saturation += abs(chroma(background[c]))
    size = octaves(abs(new - old) * factor)
    put(features, 0, evidence.score[0] >> 1, evidence.top_score[0] >> 1)
    put(features, 2, 64 + (where(new < old, -size, size) >> 1), size)
    put(features, 4, clip(ratio * 64, 0, 127), octaves(tint * (2 * factor)))
    difference = past.chroma_distance(evidence)
    put(features, 6, octaves(difference * (2 * factor)), octaves(saturation * (1 / unit)))
    return minimum(ratio, 2)


@helper
def describe_surroundings(evidence: Evidence, scale: View, factor: float, features: View) -> None:
    """In very clean footage nothing sways by a whole pixel, so neighbours explain less."""
    frame, background = evidence.frame, evidence.background
    least = f32(colour_distance(frame, background)) * (1 - 1 / (1 << int(scale[HALVINGS])))
    distances = (
        beyond_neighbours(frame, background),
        unlike(frame, background, NEAR),
        unlike(frame, background, FAR),
        unlike(background, frame, NEAR),
    )
    for index in (0, 2):
        first, second = maximum(distances[index], least), maximum(distances[index + 1], least)
        put(features, 14 + index, octaves(first * factor), octaves(second * factor))


@helper
def describe_past(
    frame: View, history: View, unit: float, options: Options, features: View
) -> None:
    finely, unrest = 2 / unit, int(options.unrest)
    moved, recent = past.change(frame, history), history[past.RECENT_CHANGE]
    put(features, 18, octaves(moved * finely), octaves(recent * finely))
    usual = history[past.USUAL_CHANGE]
    usual = where(options.unrest, usual, minimum(usual, 2 * unit))
    put(features, 20, octaves(usual * finely), octaves(history[past.ALARMS] * (64 * unrest)))
    put(features, 22, history[past.HELD] * 64, history[past.PRESENCE] * 64)
    standing = where(history[past.CREDIT] > 0, past.distance_from_standing(frame, history), 0)
    credit = minimum(history[past.CREDIT], past.LONG) * (1 / 8)
    put(features, 24, octaves(standing * (options.sensitivity / unit)), octaves(credit))


@helper
def describe_detail(detail: Evidence, evidence: Evidence, factor: float, features: View) -> None:
    """Compare the four pixels that each one is the mean of. A shadow keeps their pattern."""
    new, old = four_under(detail.frame, 0), four_under(detail.background, 0)
    new_mean = f32(evidence.frame[0])
    old_mean = (f32(old[0]) + f32(old[1]) + f32(old[2]) + f32(old[3])) * 0.25
    ratio, gain = (
        minimum(new_mean / (old_mean + 1), 2),
        f32(evidence.background[0]) / (old_mean + 1e-3),
    )
    new_detail = old_detail = difference = largest = f32(0)
    for i in range(4):
        new_part, old_part = f32(new[i]) - new_mean, f32(old[i]) - old_mean
        new_detail, old_detail = new_detail + abs(new_part), old_detail + abs(gain * old_part)
        difference += abs(new_part - ratio * old_part)
        largest = maximum(largest, abs(f32(new[i]) - gain * f32(old[i])))
    put(features, 28, octaves(new_detail * factor), octaves(old_detail * factor))
    put(features, 30, octaves(difference * factor), octaves(largest * factor))


@kernel
def describe(
    detail: Evidence,
    evidence: Evidence,
    history: View,
    context: Context,
    options: Options,
    active: View,
    features: View,
) -> None:
    """Write the features that `NAMES` lists, where they are wanted."""
    if not any_lane(active[0] != 0):
        return
    frame, background, unit = evidence.frame, evidence.background, context.noise_scale[UNIT]
    factor, least = options.sensitivity / unit, LEAST_SPREAD * unit
    ratio = describe_colours(evidence, unit, factor, features)
    spread = past.spread(history, past.LUMA_SPREAD, unit) + least
    luma = past.luma_distance(evidence, history) / spread
    colour = past.chroma_distance(evidence) / (
        past.spread(history, past.COLOUR_SPREAD, unit) + least
    )
    put(features, 8, octaves(luma * options.sensitivity), octaves(colour * options.sensitivity))
    texture = texture_difference(frame, background, ratio)
    put(features, 10, octaves(spread * (2 / unit)), octaves(texture * factor))
    put(features, 12, octaves(edge(frame) * (0.5 / unit)), octaves(edge(background) * (0.5 / unit)))
    describe_surroundings(evidence, context.noise_scale, factor, features)
    describe_past(frame, history, unit, options, features)
    put(features, 26, 24 * options.halvings, 48 * int(context.camera_flags[SHAKING] != 0))
    describe_detail(detail, evidence, factor, features)
