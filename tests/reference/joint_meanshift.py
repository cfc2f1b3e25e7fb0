"""The default model for one 8-bit colour pixel. Features are luma, two chroma, two gradients."""

import math

import numpy as np

from stillscene.models.joint_meanshift import fitting, modes
from stillscene.models.joint_meanshift import scoring as tuning

BLACK = np.array([0, 128, 128, 128, 128])
TO_RGB = np.array([[1, 1, -1], [1, 0, 1], [1, -1, -1]])


def features(picture):
    """Append Sobel's gradients, with every mean of two rounded up, to each pixel."""

    def smooth(before, middle, after):
        return np.ceil((np.ceil((before + after) / 2) + middle) / 2)

    luma = np.pad(picture[..., 0].astype(float), 1, mode="edge")
    columns = smooth(luma[:-2], luma[1:-1], luma[2:])
    rows = smooth(luma[:, :-2], luma[:, 1:-1], luma[:, 2:])
    slopes = [columns[:, 2:] - columns[:, :-2], rows[2:] - rows[:-2]]
    return np.dstack([picture, *(128 + np.trunc(slope / 2) for slope in slopes)]).astype(int)


def under_gain(mode, gain):
    colour = np.linalg.solve(TO_RGB, np.minimum(TO_RGB @ mode[:3] * gain, 255))
    return np.array([*colour, *mode[3:] * gain * (mode[0] * gain < 255)])


def luma_tolerance(mode, share, noise):
    edge = tuning.EDGE_LUMA * abs(mode[3:]).sum()
    return tuning.LUMA_FLOOR + share * mode[0] + edge + tuning.LUMA_NOISES * noise[0]


def compare(seen, mode, noise):
    """Return the score of signed features, and the distances in luma, texture and colour."""
    ratio = np.clip((seen[0] + 1) / (mode[0] + 1), tuning.LEAST_RATIO, tuning.MOST_RATIO)
    error = abs(seen - ratio * mode)
    distances = np.array([abs(seen[0] - mode[0]), error[3:].sum(), error[1:3].max()])
    edge = tuning.EDGE_TEXTURE * abs(mode[3:]).sum()
    saturation = tuning.SATURATION * abs(mode[1:3]).sum()
    tolerances = [
        luma_tolerance(mode, tuning.DARKER if seen[0] < mode[0] else tuning.BRIGHTER, noise),
        tuning.TEXTURE_FLOOR + edge + tuning.TEXTURE_NOISES * noise[1],
        tuning.COLOUR_FLOOR + saturation + tuning.COLOUR_NOISES * noise[2],
    ]
    return math.hypot(*distances / tolerances), distances


def core(mode, noise):
    """Return how far luma and chroma may be from the heaviest mode to count as the same."""
    luma = fitting.CORE_SHARE * luma_tolerance(mode - BLACK, tuning.BRIGHTER, noise)
    return luma, fitting.COLOUR_CORE + fitting.CORE_NOISES * noise[2]


def is_quiet(picture, background, cores):
    """Tell which pixels of a picture are in their core, or barely outside it and alone."""
    reach = cores[..., [0, 1, 1]]
    apart = np.pad(abs(picture - background), [(0, 0), (1, 1), (0, 0)], mode="edge")
    own, beside = apart[:, 1:-1], (apart[:, :-2] + apart[:, 2:]) / 2
    return (own <= reach).all(-1) | ((own // 2 <= reach) & (beside <= reach)).all(-1)


def match(seen, centres, weights, noise, gain):
    """Compare with the roughly nearest mode, then with the heaviest in the present light."""

    def roughly(centre):
        apart = abs(seen - centre)
        return min(apart[0] // 2 + apart[1:3].max() + apart[3:].sum(), 255)

    best = compare(seen - BLACK, min(centres[weights > 0], key=roughly) - BLACK, noise)
    if gain == 1 or best[0] <= tuning.MATCHED:
        return best
    relit = compare(seen - BLACK, under_gain(centres[0] - BLACK, gain), noise)
    return relit if relit[0] < best[0] else best


def next_noise(seen, centres, weights, noise, sweeps):
    _, distances = match(seen, centres, weights, noise, 1)
    step = np.minimum(distances, fitting.NOISE_CAP * noise + fitting.NOISE_CAP_FLOOR) - noise
    rate = np.where(step > 0, fitting.NOISE_RISE, fitting.NOISE_FALL)
    return noise + np.maximum(rate, 1 / (sweeps + 2)) * step


def shift(samples, centres, weights, noise):
    """Return (weight, centre) for each mode after one step; `samples` are newest first."""
    floors = np.array([modes.LUMA_BANDWIDTH, modes.COLOUR_BANDWIDTH, modes.COLOUR_BANDWIDTH])
    bandwidth = floors + modes.BANDWIDTH_NOISES * noise[[0, 2, 2]]
    free, found = samples, []
    for k, (centre, weight) in enumerate(zip(centres, weights, strict=True)):
        if len(free) < modes.LEAST_WEIGHT:
            break
        near = (abs(free - (centre if weight else free[0]))[:, :3] <= bandwidth).all(axis=1)
        if near.sum() >= modes.LEAST_WEIGHT or k == 0:
            found.append((max(near.sum(), 1), free[near].mean(axis=0) if near.any() else centre))
        free = free[~near]
    return found
