"""How far a pixel is from its modes.

A pixel's features are its channels (luma, and two chroma in colour), then its two gradients.
"""

from typing import Any, NamedTuple

from stillscene.compute import View, helper, kernel
from stillscene.compute.lanes import (
    Lanes,
    absdiff,
    add_saturated,
    any_lane,
    average,
    clip,
    f32,
    maximum,
    minimum,
    sqrt,
    u8,
    where,
)
from stillscene.imaging.cells import differs_from_one, interpolate
from stillscene.imaging.colour import brightest, chroma, from_opponent, gradients
from stillscene.imaging.labels import THRESHOLD
from stillscene.models._shared.staged import TOLERANCE_SCALE, UNIT, Context

LUMA, TEXTURE, COLOUR = range(3)

# A tolerance is a floor in levels, plus a multiple of the pixel's noise, plus leeway.
LUMA_FLOOR, TEXTURE_FLOOR, COLOUR_FLOOR = 10, 6, 7
LUMA_NOISES, TEXTURE_NOISES, COLOUR_NOISES = 2.2, 3.0, 3.0
DARKER, BRIGHTER = 0.18, 0.14  # shares of the luma: shade is commoner than reflected light
EDGE_LUMA, EDGE_TEXTURE = 0.28, 0.4  # shares of the gradient: edges tremble
SATURATION = 0.05  # a share of the chroma
LEAST_RATIO, MOST_RATIO = 0.5, 1.2  # chroma and gradient scale with the luma, within these limits
MATCHED = 0.5  # a score this low needs no second try
ROWS_AHEAD = 2


class Fit(NamedTuple):
    """What mean shift has made of each pixel's window: buffers on the host, views in a kernel."""

    modes: Any
    """The features of each mode, the heaviest first."""
    weights: Any
    noise: Any
    """The usual distance from the nearest mode: in luma, texture and colour."""
    background: Any
    """The heaviest mode's channels, as an image."""
    core: Any
    """How far luma and chroma may be from `background` for the score to be zero."""


Stored = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]
"""Features as they are stored. In grey the two chroma mean nothing."""


class Features(NamedTuple):
    """Features as signed floats. Grey has zero chroma, which the compiler folds away."""

    luma: Lanes
    orange: Lanes
    green: Lanes
    across: Lanes
    down: Lanes


@helper
def stored_seen(frame: View) -> Stored:
    (across, down), last = gradients(frame), len(frame) - 1
    return frame[0], frame[last // 2], frame[last], across, down


@helper
def stored_mode(modes: View, k: int) -> Stored:
    last = modes.shape[1] - 1
    return modes[k, 0], modes[k, 1], modes[k, 2], modes[k, last - 1], modes[k, last]


@helper
def apart(a: Stored, b: Stored, in_colour: bool) -> Lanes:
    """Return a rough distance; luma counts least, as its tolerance is the widest."""
    distance = add_saturated(absdiff(a[3], b[3]), absdiff(a[4], b[4]))
    if in_colour:
        distance = add_saturated(distance, maximum(absdiff(a[1], b[1]), absdiff(a[2], b[2])))
    return add_saturated(distance, absdiff(a[0], b[0]) >> 1)


@helper
def as_features(stored: Stored, in_colour: bool) -> Features:
    luma, orange, green, across, down = stored
    if not in_colour:
        return Features(f32(luma), f32(0), f32(0), chroma(across), chroma(down))
    return Features(f32(luma), chroma(orange), chroma(green), chroma(across), chroma(down))


@helper
def nearest_mode(seen: Stored, fit: Fit) -> Stored:
    """Choose a mode by plain distance, so that only one has to be scored in full."""
    best = stored_mode(fit.modes, 0)
    least = apart(seen, best, len(fit.background) > 1)
    for k in range(1, len(fit.modes)):
        exists = fit.weights[k] > 0
        if any_lane(exists):
            mode = stored_mode(fit.modes, k)
            distance = apart(seen, mode, len(fit.background) > 1)
            nearer = exists & (distance < least)
            least = where(nearer, distance, least)
            best = (
                where(nearer, mode[0], best[0]),
                where(nearer, mode[1], best[1]),
                where(nearer, mode[2], best[2]),
                where(nearer, mode[3], best[3]),
                where(nearer, mode[4], best[4]),
            )
    return best


@helper
def under_gain(mode: Features, gain: Lanes, white: Lanes) -> Features:
    """Return a mode in another light, in which each of the camera's channels may saturate."""
    red, green, blue = from_opponent(mode.luma * gain, mode.orange * gain, mode.green * gain, 0)
    red, green, blue = minimum(red, white), minimum(green, white), minimum(blue, white)
    magenta = (red + blue) * 0.5
    luma, slope = (green + magenta) * 0.5, where(mode.luma * gain < white, gain, 0)
    return Features(
        luma, (red - blue) * 0.5, (green - magenta) * 0.5, mode.across * slope, mode.down * slope
    )


@helper
def luma_tolerance(mode: Features, share: Lanes, fit: Fit, scale: View) -> Lanes:
    """Allow for noise, for a `share` more or less light, and for an edge that is slightly off."""
    leeway = share * mode.luma + EDGE_LUMA * (abs(mode.across) + abs(mode.down))
    return (
        LUMA_FLOOR * scale[UNIT] + scale[TOLERANCE_SCALE] * leeway + LUMA_NOISES * fit.noise[LUMA]
    )


@helper
def compare(
    seen: Features, mode: Features, fit: Fit, scale: View
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Return the squared score against one mode, and the distances in luma, texture and colour."""
    unit, tolerance_scale = scale[UNIT], scale[TOLERANCE_SCALE]
    ratio = clip((seen.luma + unit) / (mode.luma + unit), LEAST_RATIO, MOST_RATIO)
    edge = abs(mode.across) + abs(mode.down)

    luma = abs(seen.luma - mode.luma)
    z = luma / luma_tolerance(mode, where(seen.luma < mode.luma, f32(DARKER), BRIGHTER), fit, scale)
    square = z * z

    texture = abs(seen.across - ratio * mode.across) + abs(seen.down - ratio * mode.down)
    leeway = EDGE_TEXTURE * tolerance_scale * edge
    z = texture / (TEXTURE_FLOOR * unit + leeway + TEXTURE_NOISES * fit.noise[TEXTURE])
    square += z * z

    colour = f32(0)
    if len(fit.background) > 1:
        colour = maximum(
            abs(seen.orange - ratio * mode.orange), abs(seen.green - ratio * mode.green)
        )
        leeway = SATURATION * tolerance_scale * (abs(mode.orange) + abs(mode.green))
        z = colour / (COLOUR_FLOOR * unit + leeway + COLOUR_NOISES * fit.noise[COLOUR])
        square += z * z
    return square, luma, texture, colour


@helper
def is_outside_core(frame: View, fit: Fit) -> Lanes:
    outside = absdiff(frame[0], fit.background[0]) > fit.core[0]
    for c in range(1, len(frame)):
        outside |= absdiff(frame[c], fit.background[c]) > fit.core[1]
    return outside


@helper
def is_lone_noise(frame: View, fit: Fit) -> Lanes:
    """Tell whether a pixel is barely outside its core, and its row's neighbours are not."""
    lone = absdiff(frame[0], fit.background[0]) >> 1 <= fit.core[0]
    for c in range(len(frame)):
        core = fit.core[min(c, 1)]
        lone &= absdiff(frame[c], fit.background[c]) >> 1 <= core
        left = absdiff(frame.near(0, -1)[c], fit.background.near(0, -1)[c])
        right = absdiff(frame.near(0, 1)[c], fit.background.near(0, 1)[c])
        lone &= average(left, right) <= core
    return lone


@helper
def match(frame: View, fit: Fit, context: Context) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """`compare` with the nearest mode or, if that is better, the heaviest in the present light."""
    stored, in_colour = stored_seen(frame), len(frame) > 1
    seen, mode = as_features(stored, in_colour), as_features(nearest_mode(stored, fit), in_colour)
    best = compare(seen, mode, fit, context.noise_scale)
    unmatched = best[0] > MATCHED * MATCHED
    if any_lane(unmatched) and differs_from_one(context.gains):
        heaviest = as_features(stored_mode(fit.modes, 0), in_colour)
        mode = under_gain(heaviest, interpolate(context.gains), brightest(frame[0]))
        found = compare(seen, mode, fit, context.noise_scale)
        better = unmatched & (found[0] < best[0])
        best = (
            where(better, found[0], best[0]),
            where(better, found[1], best[1]),
            where(better, found[2], best[2]),
            where(better, found[3], best[3]),
        )
    return best


@kernel
def score_modes(frame: View, fit: Fit, context: Context, score: View) -> None:
    """Most pixels lie within their core and score zero, and most tiles hold only such pixels."""
    score[0] = 0
    outside = is_outside_core(frame, fit)
    if not any_lane(outside):
        return
    outside &= ~is_lone_noise(frame, fit)
    if any_lane(outside):
        # What differs here most likely differs just below, where the state is not in the cache.
        fit.modes.prefetch(ROWS_AHEAD)
        fit.weights.prefetch(ROWS_AHEAD)
        fit.noise.prefetch(ROWS_AHEAD)
        distance = sqrt(match(frame, fit, context)[0])
        score[0] = where(outside, u8(minimum(distance * THRESHOLD, 255)), 0)
