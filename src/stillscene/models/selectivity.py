"""Selective updating: keep foreground out of a model, though not for ever."""

from dataclasses import dataclass

import numpy as np

from stillscene.compute import Buffer, Grid, View, kernel
from stillscene.compute.lanes import add_saturated, u8, where
from stillscene.imaging.labels import BACKGROUND
from stillscene.models.base import Stateful, saves
from stillscene.parameters import Parameters, parameter


@dataclass(frozen=True, kw_only=True)
class SelectivitySettings(Parameters):
    max_fg_age: int | None = parameter(
        500,
        "A selective update learns a pixel after all once it has been foreground for this long, "
        "so that a wrong label cannot last for ever. None sets no limit.",
        unit="frames",
        low=1,
        high=np.iinfo(np.uint16).max,
    )


class Selectivity(Stateful):
    """Tells which pixels a model must not learn: foreground and shadow, up to `max_fg_age`."""

    saved_state = saves("age")

    def __init__(self, grid: Grid, max_fg_age: int | None, enabled: bool = True) -> None:
        self._grid, self._max_age, self._enabled = grid, max_fg_age, enabled
        self._withheld = grid.image(np.uint8, keep=False)
        self.age = grid.state(np.uint16) if enabled and max_fg_age else None

    def withhold(self, mask: Buffer) -> Buffer:
        """Count one more frame, and return an image that is 0 where it is to be learnt."""
        if self.age is not None:
            self._grid.run(age_foreground, mask, self.age, self._max_age, self._withheld)
        elif self._enabled:
            return mask
        return self._withheld


@kernel
def age_foreground(mask: View, age: View, max_age: int, withheld: View) -> None:
    covered = mask[0] != BACKGROUND
    withheld[0] = u8(covered & (age[0] < max_age))
    age[0] = where(covered, add_saturated(age[0], 1), 0)
