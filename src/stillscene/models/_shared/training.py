"""What the models share that are fitted to their first frames."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Buffer, Grid, View, kernel
from stillscene.compute.lanes import u8, u32
from stillscene.models.base import Model, saves

_NEGLIGIBLE_VARIANCE = 1e-10  # of the largest


class TrainedModel(Model):
    """A model that gathers `settings.training_frames` frames, and reports nothing until then.

    Attributes
    ----------
    samples
        Those frames, as (training frames, channels) for each pixel.
    """

    saved_state = saves("samples")

    def __init__(self, grid: Grid, channels: int, settings: Any) -> None:
        super().__init__(grid, channels, settings)
        self.samples = grid.state(np.uint8, settings.training_frames, channels)

    @property
    def ready(self) -> bool:
        return bool(self.frames >= self.settings.training_frames)

    def score(self, frame: Buffer, score: Buffer) -> None:
        if self.ready:
            self.compare(frame, score)
        else:
            self.grid.run(fill_scores, 0, score)

    def learn(self, frame: Buffer, mask: Buffer, seconds: float) -> None:
        if self.ready:
            self.adapt(frame, mask)
            return
        self.grid.run(keep_sample, frame, self.samples, self.frames)
        if self.frames + 1 == self.settings.training_frames:
            self.train()

    def background(self, out: Buffer) -> None:
        if self.ready:
            self.draw(out)
        else:
            self.grid.run(average_samples, self.samples, max(self.frames, 1), out)

    @abstractmethod
    def train(self) -> None:
        """Fit the model to `samples`."""

    @abstractmethod
    def compare(self, frame: Buffer, score: Buffer) -> None:
        """Do the work of `score`, once trained."""

    def adapt(self, frame: Buffer, mask: Buffer) -> None:
        """Do the work of `learn`, once trained."""

    def draw(self, out: Buffer) -> None:
        """Do the work of `background`, once trained."""
        self.grid.run(average_samples, self.samples, self.settings.training_frames, out)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep linear algebra on one thread, so that its rounding does not depend on the cores.

    It is also much faster here: NumPy and SciPy each have a pool, and the two fight for cores.
    """
    import scipy.linalg  # noqa: F401  (only libraries that are loaded can be limited)
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, user_api="blas"):
        yield


def principal_directions(rows: NDArray[Any], count: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the `count` largest squared singular values of a wide matrix, and their directions.

    The directions are unit rows. Where the rank is less than `count`, both end in zeros. Only
    the small matrix of products between rows is decomposed.
    """
    from scipy.linalg import eigh

    found = min(count, len(rows))
    largest = (len(rows) - found, len(rows) - 1)
    values, vectors = eigh(rows @ rows.T, subset_by_index=largest, driver="evx", check_finite=False)
    kept = int(np.sum(values > _NEGLIGIBLE_VARIANCE * max(values[-1], 0)))
    energies, mixtures = np.zeros(count), np.zeros((count, len(rows)))
    energies[:kept] = values[::-1][:kept]
    mixtures[:kept] = vectors.T[::-1][:kept] / np.sqrt(energies[:kept, None])
    return energies, mixtures @ rows


@kernel
def fill_scores(value: int, score: View) -> None:
    score[0] = value


@kernel
def keep_sample(frame: View, samples: View, index: int) -> None:
    for c in range(len(frame)):
        samples[index, c] = frame[c]


@kernel
def average_samples(samples: View, count: int, out: View) -> None:
    for c in range(len(out)):
        total = u32(count // 2)
        for index in range(count):
            total += u32(samples[index, c])
        out[c] = u8(total // count)
