"""The user's say in the scores: the sensitivity, and the region."""

from typing import NamedTuple

from stillscene.compute import Buffer, Grid, View, kernel
from stillscene.compute.lanes import clip, f32, u8, where


class ScoreWeighting(NamedTuple):
    """A factor on every score, and an image that is 0 where not to look."""

    grid: Grid
    sensitivity: float
    region: Buffer | None

    def apply(self, score: Buffer, out: Buffer) -> Buffer:
        """Return the weighted scores: `out`, or `score` itself if there is nothing to do."""
        if self.sensitivity != 1:
            self.grid.run(scale_scores, score, self.sensitivity, out)
            score = out
        if self.region is not None:
            self.grid.run(keep_within, score, self.region, out)
            score = out
        return score


@kernel
def scale_scores(score: View, factor: float, out: View) -> None:
    """Multiply the scores. One that is off the scale stays there: it may be any size."""
    out[0] = where(score[0] == 255, 255, u8(clip(f32(score[0]) * factor + 0.5, 0, 255)))


@kernel
def keep_within(image: View, region: View, out: View) -> None:
    out[0] = image[0] & region[0]
