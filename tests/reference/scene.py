"""The scene stages' filters on whole pictures, by SciPy."""

import itertools

import numpy as np
from reference.joint_meanshift import features
from scipy import ndimage

from stillscene.imaging.cells import CELL
from stillscene.models._shared.staged import HOLD
from stillscene.scene import cleanup, evidence, halos, shadows


def moved(image, dy, dx):
    """Return what each pixel sees at an offset."""
    offset = (-dy, -dx, 0)[: image.ndim]
    return ndimage.shift(image.astype(int), offset, order=0, mode="nearest")


def around(image, step):
    return np.array([moved(image, y * step, x * step) for y in (-1, 0, 1) for x in (-1, 0, 1)])


def gain_field(cells, height, width):
    """Interpolate between the centres of cells, given with their border."""
    return ndimage.map_coordinates(cells, np.indices((height, width)) / CELL + 0.5, order=1)


def candidates(score, update_mask, frame, background):
    mean = np.minimum(score, cleanup.LOUDEST)
    for dy, dx in (0, 1), (1, 0):
        mean = np.ceil((np.ceil((moved(mean, dy, dx) + moved(mean, -dy, -dx)) / 2) + mean) / 2)
    voted = mean > np.where(update_mask == HOLD, cleanup.LOYAL_VOTE, cleanup.VOTE)
    contrast = np.abs(frame.astype(int) - background).max(axis=2) * (score > 0)
    own = np.where(contrast > 0, contrast + 1, np.inf)
    ways = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])
    for way, reach in itertools.product(ways, halos.TRAIL_REACHES):
        voted &= halos.TRAIL_RATIO * own > moved(contrast, *reach * way)
    closed = ndimage.grey_closing(voted.astype(int), 2 * cleanup.CLOSING + 1, mode="nearest")
    count = ndimage.correlate(closed, np.ones((5, 5)), mode="nearest")
    chosen = (count > cleanup.MAJORITY) | (score >= cleanup.CERTAIN)
    for way, depth in itertools.product(ways, (1, 2)):
        outside = depth * way
        inner = moved(contrast, *outside - halos.HALO_WIDTH * way)
        chosen &= (moved(closed, *outside) == 1) | (halos.HALO_RATIO * own > inner)
    return chosen


def shadow(frame, background, score):
    new, old = (features(picture) - [0, 128, 128, 128, 128] for picture in (frame, background))
    luma, ratio = old[..., 0], new[..., 0] / (old[..., 0] + 1)
    expected = ratio[..., None] * old
    error = abs(new - expected)
    shaded = (score > shadows.SUSPECT) & (new[..., 0] < luma) & (ratio > shadows.DEEPEST)
    shaded &= luma > shadows.LEAST_LUMA
    shaded &= error[..., 1:3].max(-1) < shadows.TINT + shadows.TINT_SHARE * luma
    allowed = shadows.GRAIN + shadows.GRAIN_SHARE * abs(expected[..., 3:]).sum(-1)
    smooth = shaded & (error[..., 3:].sum(-1) < allowed)
    return shaded & (around(smooth, shadows.REACH).sum(0) >= shadows.SUPPORT)


def outline(frame, background, foreground):
    """Return each pixel's crossings, and those that are sharper in the frame and in the still."""
    totals = np.zeros((3, *foreground.shape), int)
    for way in np.array([(-1, 0), (1, 0), (0, -1), (0, 1)]):
        leaves = foreground & (moved(foreground, *way * evidence.DEPTH) == 0)
        new, old = (
            np.minimum(abs(image - moved(image, *way * evidence.SPAN)).sum(-1), 255)
            for image in (frame, background)
        )
        floor = evidence.EDGE_FLOOR
        totals += [leaves, leaves & (new > 2 * old + floor), leaves & (old > 2 * new + floor)]
    return totals


def novel(frame, background, reach, luma_slack):
    near = np.concatenate([around(background, reach // 2), around(background, reach)])
    slack = np.array([luma_slack, evidence.COLOUR_SLACK, evidence.COLOUR_SLACK])
    return ((frame > near.max(0) + slack) | (frame < near.min(0) - slack)).any(-1)
