"""What kernels can count about a blob, by walking its runs."""

from typing import Any, NamedTuple

from stillscene.compute import View, helper
from stillscene.compute.lanes import (
    Lanes,
    absdiff,
    add_saturated,
    any_lane,
    count_lanes,
    maximum,
    minimum,
    subtract_saturated,
    u8,
)
from stillscene.imaging.cells import differs_from_one, interpolate
from stillscene.imaging.colour import relit
from stillscene.imaging.components import TALLIES
from stillscene.imaging.labels import FOREGROUND
from stillscene.models._shared.staged import HALVINGS, UNIT, Context

OUTLINE, NEW_EDGE, OLD_EDGE, LOOKED_AT, NOVEL, RESTLESS, STRONG, EXPECTED, COLUMNS = range(
    TALLIES, TALLIES + 9
)
"""Columns of the table of runs. Each counts some of a blob's pixels, and holds at its root."""
TOUCHING = NOVEL  # ghosts are judged apart, so they can use a column again

EDGE_FLOOR = 6  # levels
COLOUR_SLACK = 5  # levels
DEPTH, SPAN = 2, 3  # a pixel this close to the outline is compared with the one this far away


class Evidence(NamedTuple):
    """The images that blobs are judged by: buffers on the host, views in a kernel."""

    frame: Any
    background: Any
    candidates: Any
    calm: Any
    context: Context


@helper
def tiles_of(start: int, stop: int, view: View) -> range:
    """Return the columns from which to look at a run, so that no look spans two tiles."""
    return range(start - start % view.step, stop, view.step)


@helper
def contrast(image: View, dy: int, dx: int) -> Lanes:
    """Return how much a pixel differs from another, summed over channels."""
    other = image.near(dy, dx)
    total = absdiff(image[0], other[0])
    for c in range(1, len(image)):
        total = add_saturated(total, absdiff(image[c], other[c]))
    return total


@helper
def is_sharper(first: Lanes, second: Lanes, scale: View) -> Lanes:
    """Tell whether one contrast is clearly, and at least twice, the other."""
    doubled = add_saturated(second, second >> int(scale[HALVINGS]))
    return subtract_saturated(first, int(EDGE_FLOOR * scale[UNIT])) > doubled


@helper
def tally_outline(evidence: Evidence, x: int, inside: Lanes, table: View, blob: int) -> None:
    """Count crossings of the outline, and those where the frame or the background changes more.

    An object brings its outline with it, while a ghost's outline is in the background.
    """
    candidates = evidence.candidates.near(0, x)
    frame, background = evidence.frame.near(0, x), evidence.background.near(0, x)
    scale = evidence.context.noise_scale
    crossings = new_edges = old_edges = 0
    for dy, dx in ((-1, 0), (1, 0), (0, -1), (0, 1)):
        leaves = inside & (candidates.near(DEPTH * dy, DEPTH * dx)[0] != FOREGROUND)
        if any_lane(leaves):
            new = contrast(frame, SPAN * dy, SPAN * dx)
            old = contrast(background, SPAN * dy, SPAN * dx)
            crossings += count_lanes(leaves)
            new_edges += count_lanes(leaves & is_sharper(new, old, scale))
            old_edges += count_lanes(leaves & is_sharper(old, new, scale))
    if crossings:
        table.add((blob, OUTLINE), crossings)
        table.add((blob, NEW_EDGE), new_edges)
        table.add((blob, OLD_EDGE), old_edges)


@helper
def is_novel(evidence: Evidence, dy: int, x: int, reach: int, slack: float) -> Lanes:
    """Tell whether a pixel is unlike all the background within `reach`, which might sway here."""
    frame, background = evidence.frame.near(dy, x), evidence.background.near(dy, x)
    gains, scale = evidence.context.gains.near(dy, x), evidence.context.noise_scale
    beyond, halvings = u8(0), int(scale[HALVINGS])
    last = len(frame) - 1
    pixel = (frame[0], frame[last // 2], frame[last])
    if differs_from_one(gains):
        gain = 1 / interpolate(gains)
        pixel = (relit(pixel[0], 0, gain), relit(pixel[1], 1, gain), relit(pixel[2], 2, gain))
    for c in range(len(frame)):
        low = high = background[c]
        for step in (reach // 2, reach):
            for down in range(-1, 2):
                for across in range(-1, 2):
                    value = background.near(down * step, across * step)[c]
                    low, high = minimum(low, value), maximum(high, value)
        low = background[c] - ((background[c] - low) >> halvings)
        high = background[c] + ((high - background[c]) >> halvings)
        seen = pixel[c]
        outside = subtract_saturated(seen, high) | subtract_saturated(low, seen)
        beyond |= u8(outside > int((COLOUR_SLACK if c else slack) * scale[UNIT]))
    return beyond != 0
