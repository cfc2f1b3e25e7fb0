"""The evidence at the size that the network works at: a half, a quarter or an eighth."""

from typing import Any, NamedTuple

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, kernel
from stillscene.compute.lanes import (
    Lanes,
    any_lane,
    average,
    like,
    maximum,
    u8,
    where,
)
from stillscene.imaging.cells import interpolate_reduced
from stillscene.imaging.colour import relit
from stillscene.models._shared.staged import LEARN

_HALVED_AGAIN = 48_000, 1_000_000  # pixels in a frame


class Evidence(NamedTuple):
    """A frame beside its background at one size: buffers on the host, views in a kernel."""

    frame: Any
    background: Any
    score: Any
    top_score: Any
    """The highest score among the frame's pixels that a pixel covers."""


class Treatment(NamedTuple):
    """What became of a frame, at one size."""

    held: Any
    """The share of the pixels that were objects and were kept out of the model."""
    unlearnt: Any
    """Not 0 if any pixel was held or replaced."""


def count_halvings(height: int, width: int) -> int:
    """Return how often a frame is halved: once at 160x120, twice at 320x240, thrice at 1080p."""
    return 1 + sum(height * width >= pixels for pixels in _HALVED_AGAIN)


class Reduction:
    """Halves the evidence and the treatment of each frame.

    Attributes
    ----------
    grids
        One for each halving, the smallest last.
    evidence, treatment
        At the smallest size, where the background is in the present light.
    detail
        The evidence at twice that size, with the background in the model's light.
    """

    def __init__(self, grid: Grid, background: Buffer, region: Buffer | None) -> None:
        self._background, self._region = background, region
        self.grids = [grid.halved()]
        while len(self.grids) < count_halvings(grid.height, grid.width):
            self.grids.append(self.grids[-1].halved())
        self._evidence, self._treatments = [], []
        for each in self.grids:
            pictures = [
                each.image(background.dtype, background.shape[-1], keep=False) for _ in range(2)
            ]
            maps = [each.image(np.uint8, keep=False) for _ in range(4)]
            self._evidence.append(Evidence(*pictures, *maps[:2]))
            self._treatments.append(Treatment(*maps[2:]))
        self.evidence, self.treatment = self._evidence[-1], self._treatments[-1]

    def reduce_evidence(self, frame: Buffer, gains: Buffer, score: Buffer) -> None:
        """Write `evidence` and `detail`."""
        fine = Evidence(frame, self._background, score, score)
        for grid, coarse in zip(self.grids, self._evidence, strict=True):
            grid.run(halve_evidence, fine, coarse, effort=2)
            if self._region is not None and grid is self.grids[0]:
                grid.run(blank_outside, self._region, coarse)
            self.detail, fine = fine, coarse
        self.grids[-1].run(relight, gains, len(self.grids), fine.background, effort=4)

    def reduce_treatment(self, candidates: Buffer, update_mask: Buffer) -> None:
        """Write `treatment`."""
        fine = Treatment(candidates, update_mask)
        for grid, coarse in zip(self.grids, self._treatments, strict=True):
            grid.run(halve_treatment, fine, coarse)
            fine = coarse


@kernel
def relight(gains: View, halvings: int, background: View) -> None:
    gain = interpolate_reduced(gains, halvings)
    for c in range(len(background)):
        background[c] = relit(background[c], c, gain)


@helper
def four_under(image: View, c: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Return the pixels of a finer image that this one covers."""
    top, bottom = image.finer(), image.finer().near(1, 0)
    return top[c], top.near(0, 1)[c], bottom[c], bottom.near(0, 1)[c]


@helper
def mean_under(image: View, c: int) -> Lanes:
    """The mean rounds up, so it is 0 only if all four are."""
    pixels = four_under(image, c)
    return average(average(pixels[0], pixels[2]), average(pixels[1], pixels[3]))


@helper
def largest_under(image: View) -> Lanes:
    pixels = four_under(image, 0)
    return maximum(maximum(pixels[0], pixels[2]), maximum(pixels[1], pixels[3]))


@kernel
def halve_evidence(fine: Evidence, coarse: Evidence) -> None:
    for c in range(len(coarse.frame)):
        coarse.frame[c] = mean_under(fine.frame, c)
        coarse.background[c] = mean_under(fine.background, c)
    coarse.score[0], coarse.top_score[0] = mean_under(fine.score, 0), largest_under(fine.top_score)


@kernel
def blank_outside(region: View, evidence: Evidence) -> None:
    """Kernels on the frame skip what is far outside a region, so its images hold anything there."""
    outside = largest_under(region) == 0
    if any_lane(outside):
        for image in (evidence.frame, evidence.background):
            for c in range(len(image)):
                image[c] = where(outside, like(0, image[c]), image[c])
        for values in (evidence.score, evidence.top_score):
            values[0] = where(outside, 0, values[0])


@kernel
def halve_treatment(fine: Treatment, coarse: Treatment) -> None:
    unlearnt = largest_under(fine.unlearnt)
    coarse.held[0] = where(unlearnt != LEARN, mean_under(fine.held, 0), 0)
    coarse.unlearnt[0] = unlearnt


@helper
def interpolate_across(row: View, c: int, is_right: Lanes) -> Lanes:
    beside = where(is_right, row.near(0, 1)[c], row.near(0, -1)[c])
    return average(average(beside, row[c]), row[c])


@helper
def enlarged(image: View, c: int) -> Lanes:
    """Interpolate a coarser image bilinearly. It rounds up, like `mean_under`."""
    is_right, row = (u8(image.x) & 1) == 1, image.coarser()
    near = interpolate_across(row, c, is_right)
    far = interpolate_across(row.near(2 * (image.y & 1) - 1, 0), c, is_right)
    return average(average(far, near), near)


@kernel
def enlarge(coarse: View, fine: View) -> None:
    for c in range(len(fine)):
        fine[c] = enlarged(coarse, c)
