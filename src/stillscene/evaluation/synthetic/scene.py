"""A synthetic scene: a backdrop, layers drawn over it, and a noisy sensor."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import IntEnum
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from stillscene.evaluation.synthetic.backdrop import Picture, street

Pixels = NDArray[np.uint8]

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Each frame's noise is a window into one long draw, which is far cheaper than drawing it afresh.
# The count is prime and the stride coprime to it, so a pixel's noise repeats only after that many.
_NOISE_WINDOWS = 262_139
_NOISE_STRIDE = 100_003


@dataclass
class Canvas:
    """One instant while it is being drawn.

    Attributes
    ----------
    time
        In seconds.
    picture, truth
        RGB in 8-bit levels, and its labels. A painter changes or replaces them.
    """

    time: float
    picture: Picture
    truth: Pixels


Painter = Callable[[Canvas], None]


class Depth(IntEnum):
    """The order in which layers are drawn, whatever order they are given in."""

    SCENERY = 0
    OBJECTS = 1
    LIGHT = 2
    CAMERA = 3


class Layer(ABC):
    """Something that happens in a scene. Subclass it to add an effect."""

    depth: ClassVar[Depth] = Depth.OBJECTS

    @abstractmethod
    def painter(self, rng: np.random.Generator, height: int, width: int) -> Painter:
        """Return a function that draws into a `Canvas`, and depends on nothing but that canvas."""


@dataclass(frozen=True, eq=False)
class Scene:
    """A clip whose frames can be rendered in any order, each with its ground truth.

    Iterating gives ``(frame, truth)`` for every frame.

    Parameters
    ----------
    width, height
        The frame size in pixels.
    frames
        The length of the clip. `render` also accepts later indices.
    layers
        What happens: `Mover`, `Foliage`, `Light`, `Cloud`, `Infrared`, `Shake`.
    fps
        Frame ``i`` shows the time ``i / fps``.
    noise
        The standard deviation of the sensor's Gaussian noise, in 8-bit levels.
    grey
        Render HxW frames instead of RGB.
    backdrop
        A level, a colour, or an HxWx3 picture to use in place of the street.
    seed
        The same seed gives the same frames.
    """

    width: int = 320
    height: int = 240
    _: KW_ONLY
    frames: int = 250
    layers: Sequence[Layer] = ()
    fps: float = 25.0
    noise: float = 2.0
    grey: bool = False
    backdrop: float | Sequence[float] | NDArray[Any] | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("width", "height", "frames", "fps"):
            if not getattr(self, name) > 0:
                raise ValueError(f"{name} must be above 0, not {getattr(self, name)!r}")

    def __len__(self) -> int:
        return self.frames

    def __iter__(self) -> Iterator[tuple[Pixels, Pixels]]:
        return map(self.render, range(self.frames))

    def render(self, index: int) -> tuple[Pixels, Pixels]:
        """Return a uint8 frame and its labels: 255 object, 50 shadow, 170 unknown, else 0."""
        levels, truth = self.levels(index)
        levels += 0.5
        return np.clip(levels, 0, 255, out=levels).astype(np.uint8), truth

    def levels(self, index: int) -> tuple[Picture, Pixels]:
        """As `render`, but in float32 before rounding and clipping, for making deeper frames."""
        canvas = Canvas(index / self.fps, self._backdrop.copy(), np.zeros(self._shape, np.uint8))
        for paint in self._painters:
            paint(canvas)
        picture = canvas.picture @ LUMA if self.grey else canvas.picture
        if self.noise:
            start = index * _NOISE_STRIDE % _NOISE_WINDOWS
            picture += self._noise[start : start + picture.size].reshape(picture.shape)
        return picture, canvas.truth

    @property
    def _shape(self) -> tuple[int, int]:
        return self.height, self.width

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])

    @functools.cached_property
    def _backdrop(self) -> Picture:
        if self.backdrop is None:
            return street(self._rng(1), *self._shape)
        return np.full((*self._shape, 3), self.backdrop, np.float32)

    @functools.cached_property
    def _noise(self) -> Picture:
        count = self._backdrop.size + _NOISE_WINDOWS
        return self._rng(2).standard_normal(count, np.float32) * np.float32(self.noise)

    @functools.cached_property
    def _painters(self) -> list[Painter]:
        numbered = sorted(enumerate(self.layers), key=lambda item: item[1].depth)
        return [layer.painter(self._rng(3, n), *self._shape) for n, layer in numbered]
