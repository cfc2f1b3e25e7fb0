"""Eigenbackgrounds: the background is a frame's projection on a few whole-frame directions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Buffer, Grid, View, kernel
from stillscene.compute.lanes import f32, i32, lane_sum, where
from stillscene.models._shared.pictures import round_picture, score_difference
from stillscene.models._shared.training import TrainedModel, one_blas_thread, principal_directions
from stillscene.models.base import saves
from stillscene.models.selectivity import Selectivity, SelectivitySettings
from stillscene.parameters import parameter

_STEPS = np.iinfo(np.int16).max


@dataclass(frozen=True, kw_only=True)
class EigenbackgroundSettings(SelectivitySettings):
    threshold: float = parameter(
        15.0,
        "A larger difference from the projection, in any channel, is foreground.",
        unit="levels",
        low=0,
        high=255,
    )
    training_frames: int = parameter(
        20, "The frames that the directions are found in.", unit="frames", low=1, high=1000
    )
    eigenvectors: int = parameter(10, "The most directions that are kept.", low=1, high=100)
    incremental: bool = parameter(
        False, "Go on learning after the training frames. It is many times slower."
    )
    learning_rate: float = parameter(
        0.02, "The weight of each frame in incremental learning.", low=0, high=1
    )
    selective: bool = parameter(
        True, "In incremental learning, replace foreground pixels by their projection."
    )


class Subspace(NamedTuple):
    """The mean and the directions. These are 16-bit, as reading them is most of the cost."""

    mean: Any
    directions: Any
    units: Any
    """The value of one step of each direction."""
    origin: Any
    """The product of each direction, in steps, with the mean."""


class Eigenbackground(TrainedModel):
    """The background is the frame's projection on the principal directions of training frames.

    Changes that the training frames showed, such as the light's, are reproduced and so ignored,
    while small moving objects are not. An object in the training frames can be missed in the same
    place later, and a large object disturbs the projection everywhere. Unless `incremental=True`
    the model never changes, so train it on frames that cover the scene's variation, as
    `detect --two-pass` with `training_frames=64` does.

    Notes
    -----
    The projection and the test are published. Removing the mean, stacking the channels and the
    defaults follow public implementations. The incremental update, which keeps the leading
    directions of a running covariance, is our choice.

    References
    ----------
    .. [1] N. M. Oliver, B. Rosario and A. P. Pentland, "A Bayesian computer vision system for
       modeling human interactions", IEEE TPAMI 22(8), 2000, pp. 831-843.
    """

    Settings = EigenbackgroundSettings
    saved_state = saves("mean", "directions", "units", "origin", "eigenvalues", "selectivity")

    def __init__(self, grid: Grid, channels: int, settings: EigenbackgroundSettings) -> None:
        super().__init__(grid, channels, settings)
        count = settings.eigenvectors
        self.mean = grid.state(np.float32, channels)
        self.directions = grid.state(np.int16, count, channels)
        self.units, self.origin = grid.table(np.float64, count), grid.table(np.float64, count)
        self.eigenvalues = np.zeros((grid.cameras, count))
        self.selectivity = Selectivity(
            grid, settings.max_fg_age, settings.incremental and settings.selective
        )
        self._subspace = Subspace(self.mean, self.directions, self.units, self.origin)
        self._products = grid.table(np.int64, count, keep=False)
        self._projection = grid.state(np.float32, channels, keep=False)

    @one_blas_thread()
    def train(self) -> None:
        fits = []
        for samples in self.samples.peek():
            rows = _as_rows(samples)
            mean = rows.mean(axis=0)
            rows -= mean
            rows /= np.sqrt(len(rows))
            fits.append((mean, *principal_directions(rows, self.settings.eigenvectors)))
        self._adopt(fits)

    def compare(self, frame: Buffer, score: Buffer) -> None:
        self._products.set(0)
        self.grid.run(project, frame, self.directions, self._products)
        self.grid.run(reconstruct, self._subspace, self._products, self._projection)
        self.grid.run(score_difference, frame, self._projection, self.settings.threshold, score)

    def adapt(self, frame: Buffer, mask: Buffer) -> None:
        if self.settings.incremental:
            withheld = self.selectivity.withhold(mask).peek()
            self._update(np.where(withheld, self._projection.peek(), frame.peek()))

    def draw(self, out: Buffer) -> None:
        self.grid.run(round_picture, self.mean, out)

    @one_blas_thread()
    def _update(self, frames: NDArray[Any]) -> None:
        """Add a frame to the running mean and covariance, and keep the leading directions."""
        rate, means, steps = self.settings.learning_rate, self.mean.peek(), self.directions.peek()
        lengths = self.units.peek() * np.sqrt((1 - rate) * self.eigenvalues)
        fits = []
        for camera, change in enumerate(frames - means):
            old = _as_rows(steps[camera]) * lengths[camera, :, None]
            rows = np.vstack([old, np.sqrt(rate * (1 - rate)) * change.ravel()])
            fits.append((means[camera] + rate * change, *principal_directions(rows, len(old))))
        self._adopt(fits)

    def _adopt(self, fits: Sequence[tuple[NDArray[Any], ...]]) -> None:
        """Store each camera's mean, eigenvalues and directions."""
        means, self.eigenvalues, directions = map(np.stack, zip(*fits, strict=True))
        units = np.abs(directions).max(axis=2) / _STEPS
        directions /= np.where(units > 0, units, 1)[..., None]
        steps = np.rint(directions, out=directions)
        means = means.clip(0, 255)  # a projection that was learnt may lie outside
        self.units.set(units)
        self.origin.set(np.einsum("cmd,cd->cm", steps, means.reshape(len(means), -1)))
        self.mean.set(means.reshape(self.mean.shape))
        pictures = steps.astype(np.int16).reshape(*units.shape, *self.mean.shape[1:])
        self.directions.set(np.moveaxis(pictures, 1, 3))


def _as_rows(pictures: NDArray[Any]) -> NDArray[np.float64]:
    """Turn (height, width, pictures, channels) into one row for each picture."""
    return np.moveaxis(pictures, 2, 0).astype(np.float64, order="C").reshape(pictures.shape[2], -1)


@kernel
def project(frame: View, directions: View, products: View) -> None:
    """Add up the frame's product with each direction, in whole numbers and so in any order."""
    for m in range(len(directions)):
        product = i32(0)
        for c in range(len(frame)):
            product += i32(directions[m, c]) * i32(where(frame.x < frame.width, frame[c], 0))
        products.add(m, lane_sum(product))


@kernel
def reconstruct(subspace: Subspace, products: View, projection: View) -> None:
    for c in range(len(projection)):
        value = subspace.mean[c]
        for m in range(len(subspace.directions)):
            amount = (products[m] - subspace.origin[m]) * subspace.units[m] * subspace.units[m]
            value += f32(subspace.directions[m, c]) * amount
        projection[c] = value
