"""Colours and surfaces. Ground and objects draw on the same ones, so texture tells nothing."""

import cv2
import numpy as np

from training.scenes.chance import Chance


def colour(chance: Chance, vividness: float, luma: float | None = None) -> np.ndarray:
    """Draw a colour. As in real places, most are nearly grey."""
    if luma is None:
        luma = 8 + 240 * chance.beta(1.3, 1.6)
    tint = chance.normal(0, vividness * chance.exponential(), 3)
    return np.clip(luma * np.exp(tint - tint.mean()), 0, 255).astype(np.float32)


def dead_leaves(chance: Chance, picture: np.ndarray, count: int, sizes: tuple, paint) -> None:
    """Scatter overlapping shapes whose sizes follow a power law, in colours from `paint()`."""
    height, width = picture.shape[:2]
    low, high = sizes
    radii = (low**-1.3 + chance.random(count) * (high**-1.3 - low**-1.3)) ** (-1 / 1.3)
    is_built = chance.happens(0.5)
    for radius in np.sort(radii)[::-1] if chance.happens(0.7) else radii:
        centre, shade = chance.random(2) * (width, height), paint().tolist()
        sides = radius * np.exp(chance.normal(0, 0.6, 2))
        angle = chance.normal(0, 3) if is_built else chance.uniform(0, 180)
        box = (tuple(centre), tuple(2 * sides), angle)
        if is_built or chance.happens(0.4):
            cv2.fillConvexPoly(picture, cv2.boxPoints(box).astype(np.int32), shade)
        else:
            cv2.ellipse(picture, box, shade, -1)


def surface(
    chance: Chance, height: int, width: int, base: np.ndarray, vividness: float, zoom: float = 1
) -> np.ndarray:
    """Draw one material: plain, grainy, striped, checked or cluttered."""
    picture = np.empty((height, width, 3), np.float32)
    picture[:] = base
    kind = chance.pick(plain=4, grainy=3, striped=0.7, checked=0.7, cluttered=2)
    if kind == "cluttered":
        mixture = chance.uniform(0.15, 1)
        count = min(int(height * width / (zoom**2 * chance.scale(40, 1500))) + 2, 500)
        sizes = 1.5 * zoom, max(height, width, 8 * zoom) / 3
        dead_leaves(
            chance,
            picture,
            count,
            sizes,
            lambda: base + mixture * (colour(chance, vividness) - base),
        )
    elif kind in ("striped", "checked"):
        y, x = np.ogrid[:height, :width]
        angle, period = chance.uniform(0, np.pi), zoom * chance.scale(3, 30)
        other = chance.uniform(0.1, 0.8) * (colour(chance, vividness) - base)
        for turn in (0, np.pi / 2)[: 1 + (kind == "checked")]:
            phase = (x * np.cos(angle + turn) + y * np.sin(angle + turn)) / period % 1
            picture += (phase < chance.uniform(0.1, 0.5))[..., None] * other * 0.7
    roughness = chance.scale(0.03, 0.25) if kind == "grainy" else chance.scale(0.002, 0.05)
    grain = chance.field(height, width, zoom * chance.scale(1, 5), chance.scale(0.5, 3))
    folds = chance.field(height, width, max(height, width, 8) * chance.scale(0.08, 0.7))
    picture *= np.exp(roughness * grain + chance.scale(0.01, 0.25) * folds)[..., None]
    return picture.clip(0, 255)


def ground(chance: Chance, height: int, width: int, vividness: float, zoom: float) -> np.ndarray:
    """Draw a place: a few large surfaces, with lines, things and fixed shadows on them."""

    def material() -> np.ndarray:
        base = colour(chance, vividness * 0.7, 35 + 205 * chance.beta(2.2, 2))
        return surface(chance, height, width, base, vividness, zoom)

    picture = material()
    if chance.happens(0.1):  # an arena, a wall or a lawn
        return picture
    for _ in range(chance.integers(1, 5)):
        part = np.zeros((height, width), np.uint8)
        corners = chance.uniform(-0.4, 1.4, (5, 2)) * (width, height)
        cv2.fillConvexPoly(part, cv2.convexHull(corners.astype(np.int32)), 1)
        cv2.copyTo(material(), part, picture)
    for _ in range(int(chance.scale(1, 16)) - 1):
        ends = (chance.uniform(-0.2, 1.2, (2, 2)) * (width, height)).astype(int).tolist()
        thickness = round(zoom * chance.scale(1, 6))
        cv2.line(picture, *ends, colour(chance, vividness).tolist(), thickness)
    count, sizes = int(chance.scale(2, 400)), (1.5 * zoom, 50 * zoom)
    dead_leaves(chance, picture, count, sizes, lambda: colour(chance, vividness))
    if chance.happens(0.3):
        shade = chance.field(height, width, zoom * chance.scale(6, 80), 2) * chance.scale(2, 12) - 2
        picture *= 1 - chance.uniform(0.2, 0.7) * shade.clip(0, 1)[..., None]
    return picture
