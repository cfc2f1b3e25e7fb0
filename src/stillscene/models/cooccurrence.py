"""Co-occurrence of image variations: a block is predicted from the state of its neighbours."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Buffer, Grid
from stillscene.imaging.labels import THRESHOLD
from stillscene.models._shared.training import TrainedModel, one_blas_thread, principal_directions
from stillscene.models.base import saves
from stillscene.parameters import Parameters, parameter

Array = NDArray[Any]

_OFFSETS = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]
_RIDGE, _LEAST_RIDGE = 1e-3, 1e-9


@dataclass(frozen=True, kw_only=True)
class CooccurrenceSettings(Parameters):
    threshold: float = parameter(
        0.01,
        "A block is foreground when its probability is below this. Raising it finds more.",
        low=1e-30,
        high=0.99,
    )
    block_size: int = parameter(8, "The side of a block.", unit="pixels", low=1, high=64)
    eigenvectors: int = parameter(4, "The directions that describe a block.", low=1, high=32)
    nearest: int = parameter(
        5, "The training frames that a prediction is interpolated from.", low=1, high=32
    )
    min_variance: float = parameter(
        25.0,
        "The least squared error that is expected of a prediction. It allows for the changes that "
        "the training frames did not show.",
        unit="square levels",
        low=0.01,
    )
    training_frames: int = parameter(
        100, "The frames that the model is made from.", unit="frames", low=2, high=1000
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.nearest >= self.training_frames:
            raise ValueError(f"training_frames must be more than nearest, which is {self.nearest}")


class Cooccurrence(TrainedModel):
    """Neighbouring blocks vary together, so each tells what the others should look like.

    A block's variation about its mean is reduced to a few principal directions. Each of its eight
    neighbours finds the training frames most like its own present state, and the block's states in
    those frames are interpolated in the same way. A block that is near none of the predictions is
    foreground, even if it has looked like that before under another light.

    Masks are blocky, objects in the training frames are learnt as background, and the model never
    changes: make a new one to adapt. The last training frame takes seconds on large frames.

    Notes
    -----
    The idea is published. The steps are our reading of the abstract and of accounts of the paper,
    and are unchecked. We chose the defaults, the regularised interpolation, to measure errors among
    pixels, to scale them by their leave-one-out mean over the training frames or by `min_variance`
    if that is more, and to average the neighbours' probabilities.

    References
    ----------
    .. [1] M. Seki, T. Wada, H. Fujiwara and K. Sumi, "Background subtraction based on cooccurrence
       of image variations", CVPR 2003, vol. 2, pp. 65-72.
    """

    Settings = CooccurrenceSettings
    devices = ("cpu",)
    saved_state = saves("mean", "directions", "states", "half_squares", "scales")

    def __init__(self, grid: Grid, channels: int, settings: CooccurrenceSettings) -> None:
        super().__init__(grid, channels, settings)
        side, count = settings.block_size, settings.eigenvectors
        self._layout = (grid.cameras, -(-grid.height // side), -(-grid.width // side))
        blocks, self._length = int(np.prod(self._layout)), side * side * channels
        self.mean = np.zeros((blocks, self._length), np.float32)
        self.directions = np.zeros((blocks, count, self._length), np.float32)
        self.states = np.zeros((blocks, settings.training_frames, count), np.float32)
        self.half_squares = np.zeros(self.states.shape[:2], np.float32)
        self.scales = np.zeros((blocks, len(_OFFSETS)), np.float32)

    @one_blas_thread()
    def train(self) -> None:
        frames = np.stack([self._cut(frame) for frame in np.moveaxis(self.samples.peek(), 3, 0)])
        for block, rows in enumerate(frames.swapaxes(0, 1)):
            variations = rows - (mean := rows.mean(axis=0))
            _, directions = principal_directions(variations, self.settings.eigenvectors)
            self.mean[block], self.directions[block] = mean, directions
            self.states[block] = variations @ directions.T
        self.half_squares[:] = np.square(self.states).sum(axis=2) / 2
        errors = sum(self._errors(blocks, leave_out=time) for time, blocks in enumerate(frames))
        self.scales[:] = np.maximum(errors / len(frames), self.settings.min_variance)

    def compare(self, frame: Buffer, score: Buffer) -> None:
        chances = np.exp(-0.5 * self._errors(self._cut(frame.peek())) / self.scales)
        chance = np.clip(np.einsum("bu,bu->b", chances, self._neighbours[1]), 1e-37, 1)
        deviation = np.sqrt(np.log(chance) / np.log(self.settings.threshold))
        levels = np.minimum(np.ceil(deviation * THRESHOLD), 255).astype(np.uint8)
        side, (height, width) = self.settings.block_size, score.shape[1:3]
        pixels = levels.reshape(self._layout).repeat(side, axis=2).repeat(side, axis=1)
        score.set(pixels[:, :height, :width, None])

    def _cut(self, frames: Array) -> Array:
        """Return one row for each block of (cameras, height, width, channels)."""
        side, (cameras, rows, columns) = self.settings.block_size, self._layout
        planes = np.moveaxis(frames, 3, 1)
        padding = [(0, 0), (0, 0), *((0, -size % side) for size in planes.shape[2:])]
        planes = np.ascontiguousarray(np.pad(planes, padding, mode="edge"))
        lines = planes.view(f"V{side}").reshape(cameras, -1, rows, side, columns)  # moved whole
        blocks = np.ascontiguousarray(lines.transpose(0, 2, 4, 1, 3))
        return blocks.view(np.uint8).reshape(-1, self._length)

    @cached_property
    def _neighbours(self) -> tuple[Array, Array]:
        """Each block's neighbour at each offset, and its weight in the mean over neighbours.

        Beyond the frame the block stands in itself, which counts only if it is the only block.
        """
        own = np.arange(len(self.mean)).reshape(self._layout)
        padded = np.pad(own, [(0, 0), (1, 1), (1, 1)], constant_values=-1)
        _, rows, columns = self._layout
        shifted = [padded[:, 1 + dy :, 1 + dx :][:, :rows, :columns] for dy, dx in _OFFSETS]
        found = np.stack(shifted, axis=-1).reshape(own.size, -1)
        counts = (found >= 0) | (rows * columns == 1)
        return np.where(found < 0, own.reshape(-1, 1), found), counts / counts.sum(1, keepdims=True)

    def _errors(self, blocks: Array, leave_out: int | None = None) -> Array:
        """Return the mean squared error of each block's prediction by each neighbour."""
        variations = blocks - self.mean
        state = np.matmul(self.directions, variations[..., None])[..., 0]
        # Half the squared distance to each stored state, less what is common to them all.
        distances = self.half_squares - np.matmul(self.states, state[..., None])[..., 0]
        if leave_out is not None:
            distances[:, leave_out] = np.inf
        times = _smallest(distances, self.settings.nearest)
        misses = predict(self.states, state, times, self._neighbours[0]) - state[:, None]
        # The directions are orthonormal, so what lies outside them adds to every error alike.
        outside = np.vecdot(variations, variations) - np.einsum("bk,bk->b", state, state)
        errors: Array = outside[:, None] + np.einsum("buk,buk->bu", misses, misses)
        return errors / self._length


def predict(stored: Array, state: Array, times: Array, neighbours: Array) -> Array:
    """Return each block's state as each of its neighbours predicts it.

    `stored` is (blocks, frames, axes) and `state` is (blocks, axes). Each block's row of `times`
    names the frames that its own state is interpolated from.
    """
    from scipy.sparse import csr_array

    blocks, frames, axes = stored.shape
    rows, first = stored.reshape(-1, axes), np.arange(0, blocks * frames, frames)[:, None]
    shares = _interpolate(rows.take(first + times, axis=0) - state[:, None])
    picks = (first[..., None] + times.take(neighbours, axis=0)).ravel()
    starts = np.arange(0, picks.size + 1, times.shape[1])
    mixture = (shares.take(neighbours, axis=0).ravel(), picks, starts)
    predictions: Array = csr_array(mixture, shape=(neighbours.size, len(rows))) @ rows
    return predictions.reshape(*neighbours.shape, axes)


def _smallest(values: Array, count: int) -> Array:
    """Return the columns of each row's smallest values, the earlier on a tie; spoil `values`."""
    rows, columns = np.arange(len(values)), np.empty((len(values), count), np.intp)
    for rank in range(count):
        columns[:, rank] = values.argmin(axis=1)
        values[rows, columns[:, rank]] = np.inf
    return columns


def _interpolate(offsets: Array) -> Array:
    """Return the shares, summing to 1, that best cancel each block's (samples, axes) of offsets."""
    offsets = offsets.T.astype(np.float64, order="C")
    gram = np.einsum("kib,kjb->ijb", offsets, offsets)
    count = len(gram)
    gram[range(count), range(count)] += _RIDGE * np.trace(gram) + _LEAST_RIDGE

    # Solve gram @ shares = 1 for all blocks at once; LAPACK would take them one at a time.
    shares = np.ones(gram.shape[1:])
    for i in range(count):
        factors = gram[i + 1 :, i] / gram[i, i]
        gram[i + 1 :, i + 1 :] -= factors[:, None] * gram[i, i + 1 :]
        shares[i + 1 :] -= factors * shares[i]
    for i in reversed(range(count)):
        shares[i] = (shares[i] - (gram[i, i + 1 :] * shares[i + 1 :]).sum(axis=0)) / gram[i, i]
    shares /= shares.sum(axis=0)
    return shares.T.astype(np.float32, order="C")
