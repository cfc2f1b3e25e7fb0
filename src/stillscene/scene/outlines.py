"""Whose outline a blob has: an object brings its own, while a ghost's is in the background."""

from typing import Any, NamedTuple

from stillscene.compute import View, helper
from stillscene.compute.lanes import Lanes, add_saturated, any_lane, count_lanes, subtract_saturated
from stillscene.imaging.colour import colour_distance
from stillscene.imaging.components import TALLIES
from stillscene.imaging.labels import FOREGROUND
from stillscene.models._shared.staged import HALVINGS, UNIT, Context

OUTLINE, NEW_EDGE, OLD_EDGE, SURE, EXPECTED, COLUMNS = range(TALLIES, TALLIES + 6)
"""Columns of the table of runs. Each counts some of a blob's pixels, and holds at its root."""
TOUCHING = SURE  # ghosts are judged apart, so they can use a column again

EDGE_FLOOR = 6  # levels
DEPTH, SPAN = 2, 3  # a pixel this close to the outline is compared with the one this far away


class BlobPictures(NamedTuple):
    """The images that outlines are judged by: buffers on the host, views in a kernel."""

    frame: Any
    background: Any
    candidates: Any
    context: Context


@helper
def tiles_of(start: int, stop: int, view: View) -> range:
    """Return the columns from which to look at a run, so that no look spans two tiles."""
    return range(start - start % view.step, stop, view.step)


@helper
def is_sharper(first: Lanes, second: Lanes, scale: View) -> Lanes:
    """Tell whether one contrast is clearly, and at least twice, the other."""
    doubled = add_saturated(second, second >> int(scale[HALVINGS]))
    return subtract_saturated(first, int(EDGE_FLOOR * scale[UNIT])) > doubled


@helper
def tally_outline(pictures: BlobPictures, x: int, inside: Lanes, table: View, blob: int) -> None:
    """Count crossings of the outline, and those where frame or background changes more."""
    candidates = pictures.candidates.near(0, x)
    frame, background = pictures.frame.near(0, x), pictures.background.near(0, x)
    scale = pictures.context.noise_scale
    crossings = new_edges = old_edges = 0
    for dy, dx in ((-1, 0), (1, 0), (0, -1), (0, 1)):
        leaves = inside & (candidates.near(DEPTH * dy, DEPTH * dx)[0] != FOREGROUND)
        if any_lane(leaves):
            new = colour_distance(frame, frame.near(SPAN * dy, SPAN * dx))
            old = colour_distance(background, background.near(SPAN * dy, SPAN * dx))
            crossings += count_lanes(leaves)
            new_edges += count_lanes(leaves & is_sharper(new, old, scale))
            old_edges += count_lanes(leaves & is_sharper(old, new, scale))
    if crossings:
        table.add((blob, OUTLINE), crossings)
        table.add((blob, NEW_EDGE), new_edges)
        table.add((blob, OLD_EDGE), old_edges)
