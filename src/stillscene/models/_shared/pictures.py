"""Kernels for models whose background is one picture, in whole levels or in floats."""

from stillscene.compute import View, helper, kernel
from stillscene.compute.lanes import Lanes, absdiff, like, maximum, u8, where
from stillscene.models.base import to_score

NEGLIGIBLE = 1e-12
"""Smaller floats become zero. Left to decay they would turn subnormal, which is very slow."""


@helper
def flushed(value: Lanes) -> Lanes:
    """Return a float32, or zero if it is negligible."""
    return where(abs(value) < NEGLIGIBLE, 0, value)


@helper
def blend(old: Lanes, new: Lanes, rate: Lanes) -> Lanes:
    """Return a running average of values that are not negative, after one more."""
    value = old + rate * (new - old)
    return where(value < NEGLIGIBLE, 0, value)


@helper
def largest_difference(frame: View, picture: View) -> Lanes:
    """Return the largest difference in any channel, in the picture's type."""
    distance = like(0, picture[0])
    for c in range(len(frame)):
        distance = maximum(distance, absdiff(like(frame[c], distance), picture[c]))
    return distance


@kernel
def score_difference(frame: View, picture: View, threshold: float, score: View) -> None:
    score[0] = to_score(largest_difference(frame, picture), threshold)


@kernel
def round_picture(picture: View, out: View) -> None:
    """Show the first fields of a float32 buffer as an image."""
    for c in range(len(out)):
        out[c] = u8(picture[c] + 0.5)
