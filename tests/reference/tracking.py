"""Identities by the plainest means, with every pair of object and blob considered."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass
class Track:
    id: int
    place: np.ndarray
    size: int
    area: int
    seen: float
    velocity: np.ndarray
    missed: int = 0


def cost(track, place, area, time):
    step = track.velocity * (time - track.seen)
    distance, near = math.dist(track.place + step, place), track.size + 16
    if distance > near + math.hypot(*step):
        return math.inf
    return distance / near + abs(math.log(area / track.area)) / 2 + (track.missed > 0) / 4


def identities(frames, fps):
    """Yield the identities of each frame's solid boxes, given as (left, top, width, height)."""
    tracks, count = [], 0
    for index, boxes in enumerate(frames):
        time = index / fps
        tracks = [each for each in tracks if each.missed < 3 or time - each.seen <= 1]
        found = [
            Track(
                0, np.array([x + (w - 1) / 2, y + (h - 1) / 2]), max(w, h), w * h, time, np.zeros(2)
            )
            for x, y, w, h in boxes
        ]
        pairs = [
            (cost(old, new.place, new.area, time), old, new) for old in tracks for new in found
        ]
        for price, old, new in sorted(pairs, key=lambda pair: pair[0]):
            if price < math.inf and old.id and not new.id:
                new.velocity = (old.velocity + (new.place - old.place) / (time - old.seen)) / 2
                new.id, old.id = old.id, 0
        for new in found:
            if not new.id:
                new.id = count = count + 1
        for old in tracks:
            old.missed += 1
        tracks = found + [old for old in tracks if old.id]
        yield [new.id for new in found]
