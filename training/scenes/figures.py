"""What objects look like: one picture for each phase of their gait, with alpha multiplied in."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from training.scenes.chance import Chance
from training.scenes.textures import dead_leaves

PHASES = 10
_OVERSAMPLING = 2

Cloth = Callable[[int, int], np.ndarray]
"""Draws the surface of one part of a figure, given the figure's height and width."""


def _dress(outlines: list[np.ndarray], cloth: Cloth, size: tuple[int, int]) -> list[np.ndarray]:
    """Fill numbered parts with surfaces, and reduce the pictures to `size`."""
    height, width = outlines[0].shape
    parts = range(1, max(outline.max() for outline in outlines) + 1)
    opaque = np.ones((height, width, 1), np.float32)
    surfaces = [np.dstack([cv2.resize(cloth(*size[::-1]), (width, height)), opaque]) for _ in parts]
    pictures = []
    for outline in outlines:
        picture = np.zeros((height, width, 4), np.float32)
        for part, material in zip(parts, surfaces, strict=True):
            cv2.copyTo(material, (outline == part).view(np.uint8), picture)
        pictures.append(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))
    return pictures


def _canvas(width: float, height: float) -> tuple[tuple[int, int], np.ndarray]:
    size = max(round(width), 1), max(round(height), 1)
    factor = _OVERSAMPLING if height < 60 else 1
    return size, np.zeros((size[1] * factor, size[0] * factor), np.uint8)


def walker(chance: Chance, height: float, cloth: Cloth) -> list[np.ndarray]:
    """Draw a person with swinging limbs."""
    size, empty = _canvas(0.7 * height, height)
    unit, girth, stride = len(empty), chance.uniform(0.8, 1.5), chance.uniform(0.05, 0.45)
    hem, has_bag = chance.uniform(0.48, 0.66), chance.happens(0.25)
    shoulder, shoes = chance.uniform(0, 0.09), 4 if chance.happens(0.5) else 1

    def limb(outline, start, angles, lengths, thickness, parts):
        for angle, length, part in zip(angles, lengths, parts, strict=True):
            end = start[0] + length * math.sin(angle), start[1] + length * math.cos(angle)
            ends = [(round(x * unit), round(y * unit)) for x, y in (start, end)]
            cv2.line(outline, *ends, part, max(round(thickness * girth * unit), 1))
            start = end

    outlines = []
    for phase in range(PHASES):
        outline, swing = empty.copy(), stride * math.sin(2 * math.pi * phase / PHASES)
        for side in (-1, 1):
            angles = side * swing, side * swing - 0.5 * abs(swing), 1.2
            hip = 0.35 + side * shoulder / 2, 0.52
            limb(outline, hip, angles, (0.22, 0.21, 0.03), 0.075, (1, 1, shoes))
        limb(outline, (0.35, 0.25), [0], [hem - 0.31], 0.15 + shoulder / 2, [2])
        for side in (-1, 1):
            angles = [-side * swing + side * shoulder * 2, -side * swing + 0.3, 0]
            arm = 0.35 + side * shoulder, 0.21
            limb(outline, arm, angles, (0.16, 0.13, 0.03), 0.05, (2, 2, 3))
        limb(outline, (0.35, 0.07), [0], [0.04], 0.11 / girth, [3])
        limb(outline, (0.34, 0.055), [0], [0.001], 0.11 / girth, [4])
        if has_bag:
            limb(outline, (0.22, hem - 0.15), [0], [0.1], 0.12, [5])
        outlines.append(outline)
    return _dress(outlines, cloth, size)


def vehicle(chance: Chance, height: float, cloth: Cloth) -> list[np.ndarray]:
    """Draw a car or a truck from any side: a body with windows, lamps and wheels."""
    size, outline = _canvas(height * chance.scale(0.8, 2.8), height)
    extent = outline.shape[::-1]

    def polygon(part, *corners):
        points = (np.array(corners) + chance.normal(0, 0.015, (len(corners), 2))) * extent
        cv2.fillPoly(outline, [points.astype(np.int32)], part)

    (left, right), waist = chance.uniform(0.02, 0.3, 2), chance.uniform(0.3, 0.55)
    roof = chance.uniform(0.05, 0.25)
    for x in (0.1, 0.72):
        polygon(3, (x, 0.7), (x + 0.18, 0.7), (x + 0.16, 0.98), (x + 0.02, 0.98))
    near_side = (0.02, 0.89), (0, waist + 0.1), (left / 3, waist), (left, 0.02)
    polygon(
        1, *near_side, (1 - right, 0.02), (1 - right / 3, waist), (1, waist + 0.1), (0.98, 0.89)
    )
    polygon(2, (left + 0.03, roof), (0.97 - right, roof), (0.9, waist + 0.05), (0.1, waist + 0.05))
    for x in (0.05, 0.8):
        polygon(4, (x, 0.66), (x + 0.14, 0.66), (x + 0.14, 0.74), (x, 0.74))
    (picture,) = _dress([outline], cloth, size)
    dimming = np.array([1, 1, chance.uniform(0.2, 1), chance.uniform(0.05, 0.3), 1], np.float32)
    picture[..., :3] *= cv2.resize(dimming[outline], size, interpolation=cv2.INTER_AREA)[..., None]
    # Grilles, plates, mirrors and glints.
    colours, count = picture[..., :3].copy(), int(chance.scale(2, 40))
    sizes = max(height / 40, 0.5), max(height / 8, 1)
    dead_leaves(chance, colours, count, sizes, lambda: np.full(3, 255 * chance.beta(0.5, 0.7)))
    colours = cv2.GaussianBlur(colours, (3, 3), 0.6) * picture[..., 3:]
    picture[..., :3] += chance.uniform(0.3, 1) * (colours - picture[..., :3])
    return [picture]


def blob(chance: Chance, height: float, cloth: Cloth) -> list[np.ndarray]:
    """Draw an animal, a box or a bag: an ellipse or a rectangle, perhaps with other parts."""
    size, empty = _canvas(height * chance.scale(0.5, 2.2), height)
    extent = np.array(empty.shape[::-1], float)
    is_box, extras = chance.happens(0.4), chance.integers(0, 5) * chance.happens(0.5)
    limbs = chance.uniform(0.2, 0.8, (extras, 2)), chance.uniform(0.08, 0.5, (extras, 2))
    parts, angles = chance.integers(1, 3, extras).tolist(), chance.uniform(0, 180, extras)
    body = 0.7 if extras else 1
    outlines = []
    for phase in range(PHASES if extras and chance.happens(0.5) else 1):
        outline, swing = empty.copy(), 25 * math.sin(2 * math.pi * phase / PHASES)
        box = tuple((extent - 1) / 2), tuple(body * extent), 0
        if is_box:
            cv2.fillConvexPoly(outline, cv2.boxPoints(box).round().astype(np.int32), 1)
        else:
            cv2.ellipse(outline, box, 1, -1)
        for centre, sides, part, angle in zip(*limbs, parts, angles, strict=True):
            limb = tuple(centre * extent), tuple(sides * extent), angle + swing
            cv2.ellipse(outline, limb, part, -1)
        outlines.append(outline)
    return _dress(outlines, cloth, size)
