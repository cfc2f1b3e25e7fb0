"""Small copies of a few frames, kept for thumbnails until it is known which are wanted."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from stillscene.objects.found import Object

_MOST_SIDE = 960  # pixels


@dataclass(eq=False)
class Snapshot:
    """Every `stride`th pixel of a frame, and the frame's objects once they are final."""

    index: int
    pixels: NDArray[Any]
    stride: int = 1
    objects: list[Object] = field(default_factory=list)

    def reduce(self) -> None:
        """Let go of the full frame."""
        if self.stride == 1:
            self.stride = math.ceil(max(self.pixels.shape[:2]) / _MOST_SIDE)
            self.pixels = self.pixels[:: self.stride, :: self.stride].copy()


Spell = dict[Hashable, Snapshot]
"""The best frame of a few that follow each other, for each of several purposes."""


class Snapshots:
    """Keeps, from each spell of so many `frames`, the one that ranks highest for each purpose."""

    def __init__(self, frames: int) -> None:
        self._frames, self._count = frames, 0
        self._spell: Spell = {}
        self._ranks: dict[Hashable, Any] = {}

    def offer(self, index: int, pixels: NDArray[Any], ranks: Mapping[Hashable, Any]) -> Spell:
        """Take a frame, and return its spell, which is complete only after the spell's last."""
        if self._count % self._frames == 0:
            for snapshot in set(self._spell.values()):
                snapshot.reduce()
            self._spell, self._ranks = {}, {}
        self._count += 1
        snapshot = Snapshot(index, pixels)
        for purpose, rank in ranks.items():
            if purpose not in self._ranks or rank > self._ranks[purpose]:
                self._spell[purpose], self._ranks[purpose] = snapshot, rank
        return self._spell
