"""The trained decision on whole pictures of (height, width, channels), in plain NumPy."""

import numpy as np
from reference.scene import around, moved
from scipy import ndimage

from stillscene.scene.decision import features, history, network


def quarters(image):
    """Return the four pixels under each of a halved picture: (4, height, width, channels)."""
    even = np.pad(image, [(0, len(image) % 2), (0, image.shape[1] % 2), (0, 0)], "edge")
    return np.array([even[y::2, x::2] for y in (0, 1) for x in (0, 1)])


def doubled(image, shape):
    return image.repeat(2, 0).repeat(2, 1)[: shape[0], : shape[1]]


def bilinear(image, shape):
    zoomed = ndimage.zoom(image.astype(float), (2, 2, 1), order=1, mode="nearest", grid_mode=True)
    return zoomed[: shape[0], : shape[1]]


def octaves(value):
    mantissa, exponent = np.frexp(1 + np.asarray(value, float))
    return np.minimum(np.floor(16 * (exponent - 2 + 2 * mantissa)), 127)


def run_network(weights, inputs, alarms):
    """Return the last layer's result. Sums are exact, so they must not saturate in the kernels."""
    active = [alarms]
    while len(active) < network.LEVELS:
        active.append(quarters(active[-1]).max(axis=0))
    for level in reversed(range(network.ACTIVE_LEVEL)):
        active[level] = bilinear(active[level + 1], active[level].shape) > 0
    values, firsts, before = inputs.astype(int), {}, 0
    for index, (level, side, _, _) in enumerate(network.LAYERS):
        if level < before:
            values = firsts[level] + doubled(values, firsts[level].shape)
        taps = {1: lambda image: image[None], 2: quarters, 3: lambda image: around(image, 1)}[side]
        kernel = weights[f"weights {index}"].astype(int)
        sums = np.einsum("tyxi,oti->yxo", taps(values), kernel.reshape(len(kernel), side**2, -1))
        values = np.clip((sums + weights[f"biases {index}"]) // 64, 0, 127) * (active[level] > 0)
        firsts.setdefault(level, values)
        before = level
    return values


def distance(a, b):
    return np.minimum(abs(a - b).sum(axis=-1), 255)


def describe(fine, coarse, past, sensitivity):
    """Return the features by name, for 8-bit colour in unchanged light and a pixel with a past."""
    frame, background, score, top_score = (image.astype(float) for image in coarse)
    new, old, gain = frame[..., 0], background[..., 0], sensitivity
    ratio = (new + features.DARK) / (old + features.DARK)
    hue, old_hue = frame[..., 1:] - 128, background[..., 1:] - 128
    luma, chroma = abs(new - old), abs(hue - old_hue).sum(axis=-1)
    spread = past[..., history.LUMA_SPREAD] + features.LEAST_SPREAD
    colour_spread = past[..., history.COLOUR_SPREAD] + features.LEAST_SPREAD

    def sides(image):
        return [(moved(image, y, x), moved(image, -y, -x)) for y, x in ((0, 1), (1, 0))]

    def unlike(image, other, reach):
        return distance(image, around(other, reach)).min(axis=0)

    slopes = [np.array([a - b for a, b in sides(image)]) for image in (new, old)]
    near = around(background, 1)
    parts, old_parts = (quarters(image.astype(float))[..., 0] for image in fine[:2])
    old_mean = old_parts.mean(axis=0)
    light, fine_ratio = old / old_mean, np.minimum(new / (old_mean + 1), 2)
    logarithms = {
        "size of luma difference": luma * gain,
        "tint": 2 * gain * abs(hue - ratio[..., None] * old_hue).sum(axis=-1),
        "chroma difference": 2 * gain * chroma,
        "saturation": abs(old_hue).sum(axis=-1),
        "luma in spreads": gain * abs(new - past[..., history.RECENT_LUMA]) / spread,
        "chroma in spreads": gain * chroma / colour_spread,
        "spread": 2 * spread,
        "texture difference": gain * abs(slopes[0] - np.minimum(ratio, 2) * slopes[1]).sum(axis=0),
        "frame's edge": sum(distance(*pair) for pair in sides(frame)) / 2,
        "background's edge": sum(distance(*pair) for pair in sides(background)) / 2,
        "beyond neighbours": gain * distance(frame, frame.clip(near.min(0), near.max(0))),
        "unlike near background": gain * unlike(frame, background, features.NEAR),
        "unlike far background": gain * unlike(frame, background, features.FAR),
        "background unlike frame": gain * unlike(background, frame, features.NEAR),
        "change": 2 * abs(new - past[..., history.LUMA]),
        "recent change": 2 * past[..., history.RECENT_CHANGE],
        "usual change": 2 * past[..., history.USUAL_CHANGE],
        "alarms": 64 * past[..., history.ALARMS],
        "unlike standing background": gain * abs(frame - past[..., history.STANDING :]).sum(-1),
        "credit": np.minimum(past[..., history.CREDIT], history.LONG) / 8,
        "frame's detail": gain * abs(parts - new).sum(axis=0),
        "background's detail": gain * light * abs(old_parts - old_mean).sum(axis=0),
        "detail difference": gain * abs(parts - new - fine_ratio * (old_parts - old_mean)).sum(0),
        "largest luma difference": gain * abs(parts - light * old_parts).max(axis=0),
    }
    return {name: octaves(value) for name, value in logarithms.items()} | {
        "score": score[..., 0] // 2,
        "top score": top_score[..., 0] // 2,
        "luma difference": 64 + np.sign(new - old) * octaves(luma * gain) // 2,
        "luma ratio": np.minimum(64 * ratio, 127) // 1,
        "held": 64 * past[..., history.HELD] // 1,
        "presence": 64 * past[..., history.PRESENCE] // 1,
        "halvings": 24,
        "shaking": 0,
    }
