"""What a background model must do: score a frame, learn from one, and show its background."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from stillscene.compute import Buffer, Grid, View, helper, kernel
from stillscene.compute.lanes import Lanes, clip, f32, maximum, minimum, u8, where
from stillscene.imaging.labels import BACKGROUND, FOREGROUND, THRESHOLD
from stillscene.parameters import Parameters


class Stateful:
    """An object that is saved with the model.

    Attributes
    ----------
    saved_state
        What this class adds to the saved state, from `saves`. A class without it, as a user's model
        may be, saves all its buffers, arrays, numbers and `Stateful` objects, unless their names
        start with an underscore.
    """

    saved_state: ClassVar[dict[str, str]] = {}


def saves(*names: str, **renamed: str) -> dict[str, str]:
    """Return the attributes to save, by their keys in the file: names, or ``key="name"``.

    Each holds a buffer with `keep`, a NumPy array, a number, a `Stateful` object, or None.
    """
    return {name: name for name in names} | renamed


class Method(Stateful, ABC):
    """What a method says of itself."""

    Settings: ClassVar[type[Parameters]] = Parameters
    """The declarations of the model's parameters."""
    devices: ClassVar[tuple[str, ...]] = ("cpu", "cuda")
    cleanup_defaults: ClassVar[dict[str, int]] = {}
    """The model's own defaults for `opening`, `closing` and `min_area`."""
    priming_interval: ClassVar[float] = 0.0
    """Seconds between frames of a recording's opening, below which they teach it nothing more."""


class Model(Method):
    """A background model for the cameras of one `Grid`.

    For each frame the subtractor calls `score`, `decide` and `learn`, in that order; before the
    first it calls `start`. Only `start` and `learn` may change what is saved. With the scene
    stages (`refine=True`), they take the place of `decide`.

    A frame is a uint8 image buffer of 1 or 3 channels, in the caller's channel order. Scores and
    masks are uint8 image buffers of one channel. Kernels reach these through `self.grid.run`, and
    NumPy code through `get` and `set`.

    Attributes
    ----------
    frames
        How many frames have been learnt. It is 0 in `start` and in the first `learn`.
    """

    saved_state = saves("channels", "frames")

    def __init__(self, grid: Grid, channels: int, settings: Any) -> None:
        """Declare buffers. Fill them in `start`, so that a model too large is refused in time."""
        self.grid, self.channels, self.settings = grid, channels, settings
        self.frames = 0

    @property
    def ready(self) -> bool:
        """False while the model is still gathering what it needs to tell foreground."""
        return self.frames > 0

    def start(self, frame: Buffer) -> None:
        """Set the model up from the first frame, which is then scored and learnt like any other."""

    @abstractmethod
    def score(self, frame: Buffer, score: Buffer) -> None:
        """Write how far each pixel is from the background, on the scale of `THRESHOLD`."""

    def decide(self, frame: Buffer, score: Buffer, mask: Buffer) -> None:
        """Write the mask. Override this for a method's own post-processing."""
        self.grid.run(threshold_scores, score, mask)

    @abstractmethod
    def learn(self, frame: Buffer, mask: Buffer, seconds: float) -> None:
        """Update the model, given the frame's mask and the time since the last frame learnt."""

    @abstractmethod
    def background(self, out: Buffer) -> None:
        """Write the likeliest background into a buffer like the frame's."""


@helper
def every_lane() -> Lanes:
    """Return a condition that holds for all the pixels in flight."""
    return u8(0) == 0


@helper
def to_score(distance: Lanes, threshold: Lanes) -> Lanes:
    """Return the score of a distance: above `THRESHOLD` exactly when it is above `threshold`."""
    distance = f32(distance)
    score = u8(clip(distance * (THRESHOLD / maximum(threshold, 1e-20)), 0, 255))
    return where(distance > threshold, maximum(score, THRESHOLD + 1), minimum(score, THRESHOLD))


@kernel
def threshold_scores(score: View, mask: View) -> None:
    mask[0] = where(score[0] > THRESHOLD, u8(FOREGROUND), BACKGROUND)


@kernel
def copy_fields(source: View, target: View) -> None:
    """Copy between two buffers of one type, with one axis of fields."""
    for field in range(len(target)):
        target[field] = source[field]
