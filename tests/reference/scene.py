"""The scene stages' filters on whole pictures, by SciPy."""

import numpy as np
from scipy import ndimage

from stillscene.imaging.cells import CELL
from stillscene.scene import outlines


def moved(image, dy, dx):
    """Return what each pixel sees at an offset."""
    offset = (-dy, -dx, 0)[: image.ndim]
    return ndimage.shift(image.astype(int), offset, order=0, mode="nearest")


def around(image, step):
    return np.array([moved(image, y * step, x * step) for y in (-1, 0, 1) for x in (-1, 0, 1)])


def gain_field(cells, height, width):
    """Interpolate between the centres of cells, given with their border."""
    return ndimage.map_coordinates(cells, np.indices((height, width)) / CELL + 0.5, order=1)


def outline(frame, background, foreground):
    """Return each pixel's crossings, and those that are sharper in the frame and in the still."""
    totals = np.zeros((3, *foreground.shape), int)
    for way in np.array([(-1, 0), (1, 0), (0, -1), (0, 1)]):
        leaves = foreground & (moved(foreground, *way * outlines.DEPTH) == 0)
        new, old = (
            np.minimum(abs(image - moved(image, *way * outlines.SPAN)).sum(-1), 255)
            for image in (frame, background)
        )
        floor = outlines.EDGE_FLOOR
        totals += [leaves, leaves & (new > 2 * old + floor), leaves & (old > 2 * new + floor)]
    return totals
