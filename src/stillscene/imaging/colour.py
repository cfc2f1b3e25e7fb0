"""Luma and two chroma (YCoCg), which treat RGB and BGR alike: only the sign of Co differs."""

from stillscene.compute import View, helper
from stillscene.compute.lanes import (
    Lanes,
    absdiff,
    add_saturated,
    average,
    clip,
    f32,
    like,
    subtract_saturated,
    u16,
)


@helper
def neutral(example: Lanes) -> Lanes:
    """Return the chroma of grey: the middle of an unsigned type's range."""
    return (~like(0, example) >> 1) + 1


@helper
def half_difference(a: Lanes, b: Lanes) -> Lanes:
    return neutral(a) + (subtract_saturated(a, b) >> 1) - (subtract_saturated(b, a) >> 1)


@helper
def to_opponent(red: Lanes, green: Lanes, blue: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Return luma, orange and green chroma, in the unsigned type of the arguments."""
    magenta = (red & blue) + ((red ^ blue) >> 1)  # rounds down, where `average` rounds up
    return average(magenta, green), half_difference(red, blue), half_difference(green, magenta)


@helper
def from_opponent(
    luma: Lanes, orange: Lanes, green: Lanes, grey: int
) -> tuple[Lanes, Lanes, Lanes]:
    """Undo `to_opponent`, to within rounding, on signed values; `grey` is the neutral chroma."""
    magenta = luma - (green - grey)
    return magenta + (orange - grey), luma + (green - grey), magenta - (orange - grey)


@helper
def level(value: Lanes) -> Lanes:
    """Return a value of either depth in whole 8-bit levels, as uint16."""
    return u16(value // (neutral(value) >> 7))


@helper
def chroma(value: Lanes) -> Lanes:
    """Return a stored chroma or gradient as a signed float."""
    return f32(value) - f32(neutral(value))


@helper
def gradients(image: View) -> tuple[Lanes, Lanes]:
    """Return Sobel's gradients of luma across and down, in levels a pixel, about `neutral`."""
    above, below = image.near(-1, 0), image.near(1, 0)
    north_west, north_east = above.near(0, -1)[0], above.near(0, 1)[0]
    south_west, south_east = below.near(0, -1)[0], below.near(0, 1)[0]
    west = average(average(north_west, south_west), image.near(0, -1)[0])
    east = average(average(north_east, south_east), image.near(0, 1)[0])
    north = average(average(north_west, north_east), above[0])
    south = average(average(south_west, south_east), below[0])
    return half_difference(east, west), half_difference(south, north)


@helper
def steepness(image: View) -> Lanes:
    """Return the sum of the two gradients' sizes, as a float."""
    across, down = gradients(image)
    return abs(chroma(across)) + abs(chroma(down))


@helper
def brightest(example: Lanes) -> Lanes:
    """Return the largest value of an unsigned type, as a float."""
    return f32(~like(0, example))


@helper
def relit(value: Lanes, channel: int, gain: Lanes) -> Lanes:
    """Return luma (channel 0), or a value stored about `neutral`, under `gain` times the light."""
    middle = f32(neutral(value)) if channel else f32(0)
    return like(clip((f32(value) - middle) * gain + middle + 0.5, 0, brightest(value)), value)


@helper
def colour_distance(a: View, b: View) -> Lanes:
    """Add the differences of luma and of both chroma."""
    total = absdiff(a[0], b[0])
    for c in range(1, len(a)):
        total = add_saturated(total, absdiff(a[c], b[c]))
    return total
