"""Which values of a deep frame stand for levels 0 and 255, and when that must be chosen again.

Each function takes one camera's frame, as (height, width, channels).
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillscene.imaging.labels import is_no_data

_STRAYS = 3  # pixels of a frame that is otherwise blank
_FAR = 8  # interquartile ranges of the distinct values
_SAMPLES_A_SIDE = 32
_NEARLY_ALL, _PART = 0.9, 0.1  # of the frame
_HUGE = 1e30
_NARROWING = 4
_HEADROOM = 1 / 8  # of the range


class ValueRange(NamedTuple):
    """One camera's range, and what the frame was like that it was chosen for.

    Attributes
    ----------
    low, high
        The values that stand for levels 0 and 255.
    step
        The levels between neighbouring values; 0 if the frame was blank.
    spread, clipped
        The frame's interquartile range, and the share of it that lay at the ends or beyond.
    """

    low: float = 0.0
    high: float = 255.0
    step: float = 1.0
    spread: float = math.nan
    clipped: float = 0.0

    def plainly_fits(self, frame: NDArray[Any]) -> bool:
        """Tell quickly that most of a frame is well inside the range, and as varied as it was."""
        lowest, highest = _quantiles(_sample(frame)[::2, ::2], _PART / 2, 1 - _PART / 2)
        low, high = self._inner_ends(frame.dtype)
        is_inside = low <= lowest and highest <= high
        return self.spread > 0 and _NARROWING * (highest - lowest) >= self.spread and is_inside

    def hides(self, frame: NDArray[Any]) -> bool:
        """Tell whether nearly all of a frame is clipped, or lies in far fewer levels than it could.

        A flat frame, as of a closed shutter, has nothing to hide.
        """
        sample = valid_values(_sample(frame))
        lowest, lower, upper, highest = _quantiles(sample, 0.05, 0.25, 0.75, 0.95)
        has_narrowed = self.spread == 0 or _NARROWING * (highest - lowest) < self.spread
        return upper > lower and (has_narrowed or self.clips(frame, share=_NEARLY_ALL))

    def is_blanked(self, frame: NDArray[Any]) -> bool:
        """Tell whether a frame is blank, although the one that the range is for was not flat."""
        return self.spread != 0 and is_blank(frame)

    def clips(
        self, frame: NDArray[Any], background: NDArray[Any] | None = None, share: float = _PART
    ) -> bool:
        """Tell whether a share of a frame has left the range; with a background, where that has.

        An object that is clipped is still seen, until the background is clipped there too.
        """
        sample = _sample(frame)
        valid = _is_valid(sample)
        clipped = valid & self._is_at_ends(sample)
        if background is not None:
            clipped &= self.is_at_limit(_sample(background))
        allowed = (self.clipped + share * (1 - self.clipped)) * np.count_nonzero(valid)
        return bool(np.count_nonzero(clipped) > allowed)

    def is_at_limit(self, background: NDArray[Any]) -> NDArray[np.bool_]:
        """Tell which of a background's values, which the range has rounded, may be clipped."""
        return self._is_at_ends(background, max(self.step, 1) * (self.high - self.low) / 255)

    def _is_at_ends(self, values: NDArray[Any], slack: float = 0) -> NDArray[np.bool_]:
        low, high = self._inner_ends(values.dtype)
        return (values < low + slack) | (values > high - slack)

    def _inner_ends(self, dtype: np.dtype[Any]) -> tuple[float, float]:
        """An end that we chose counts from further in: near it, objects have no room to differ."""
        room, natural = _HEADROOM * (self.high - self.low), (0, *_type_range(dtype))
        below, above = (0 if end in natural else room for end in (self.low, self.high))
        return self.low + below, self.high - above


def choose_range(frame: NDArray[Any], given: tuple[float, float] | None = None) -> ValueRange:
    """Return the range for a frame: the `given` one, or one that leaves out its fill values."""
    values = valid_values(frame).astype(np.float32)
    if not values.size:
        raise ValueError("The first frame has no valid pixel.")
    distinct, counts = np.unique(values, return_counts=True)
    step = float(np.percentile(np.diff(distinct), 5)) if len(distinct) > 1 else 0.0
    if given:
        return ValueRange(*given, step * 255 / (given[1] - given[0]))

    lower, upper = _quantiles(distinct, 0.25, 0.75)
    reach = _FAR * (upper - lower) or math.inf
    is_far = (distinct < lower - reach) | (distinct > upper + reach)
    is_fill = is_far & (counts > max(_STRAYS, counts[is_far].sum() / 10))
    low, high = natural_range(np.repeat(distinct[~is_fill], counts[~is_fill]), frame.dtype)
    sample = valid_values(_sample(frame))
    lower, upper = _quantiles(sample, 0.25, 0.75)
    clipped = np.count_nonzero(ValueRange(low, high)._is_at_ends(sample)) / max(sample.size, 1)
    step = 0.0 if is_blank(frame) else step * 255 / (high - low)
    return ValueRange(low, high, step, upper - lower, clipped)


def choose_among(frames: Sequence[NDArray[Any]], given: tuple[float, float] | None) -> ValueRange:
    """Return the range of the first frame that is not blank, and that suits the middle one too."""
    shown = [] if given else [frame for frame in frames if not is_blank(frame)]
    for frame in shown:
        chosen, middle = choose_range(frame), shown[len(shown) // 2]
        if not chosen.hides(middle):
            return chosen
    return choose_range(frames[0], given)


def natural_range(ordered: NDArray[np.float32], dtype: np.dtype[Any]) -> tuple[float, float]:
    """Return the values that stand for levels 0 and 255, given a frame's in ascending order.

    A frame that fills at least an eighth of its type's range (0 to 1 for floats) takes that
    range. Any other takes its own, widened by half on either side for objects and light to come.
    """
    bottom, top = _type_range(dtype)
    low, high = (float(value) for value in np.percentile(ordered, [0.1, 99.9]))
    if low == high and len(ordered) > 2 * _STRAYS:  # a tiny object on a flat ground
        low, high = float(ordered[_STRAYS]), float(ordered[-1 - _STRAYS])
    if bottom <= low and high <= top and high - low >= (top - bottom) / 8:
        return float(bottom), float(top)
    span = high - low or abs(high) or top - bottom
    return max(low - span / 2, 0.0 if low >= 0 else -np.inf), high + span / 2


def is_blank(frame: NDArray[Any]) -> bool:
    """Tell whether a frame has one value, apart from missing and a few stray pixels."""
    sample = _sample(frame)
    usual, other = _quantiles(valid_values(sample), 0.5, 0.75)
    if usual != other:
        return False
    strays = min(_STRAYS, frame.size // 100)
    return bool(np.count_nonzero((frame != usual) & _is_valid(frame)) <= strays)


def flat_value(frame: NDArray[Any]) -> float | None:
    """Return the value that at least half of a frame has, if there is one."""
    lower, upper = _quantiles(valid_values(_sample(frame)), 0.25, 0.75)
    return lower if lower == upper else None


def valid_values(frame: NDArray[Any]) -> NDArray[Any]:
    """Return those of a frame's values that are measurements."""
    return np.asarray(frame[_is_valid(frame)])


def _is_valid(frame: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(np.isfinite(frame) & ~is_no_data(frame) & (frame < _HUGE))


def _type_range(dtype: np.dtype[Any]) -> tuple[float, float]:
    return (0, 1) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _sample(frame: NDArray[Any]) -> NDArray[Any]:
    down, across = (max(1, side // _SAMPLES_A_SIDE) | 1 for side in frame.shape[:2])
    return frame[down // 2 :: down, across // 2 :: across]


def _quantiles(values: NDArray[Any], *shares: float) -> list[float]:
    """Return order statistics, far faster than `np.quantile` for few values; zeros for none."""
    ordered = np.sort(values, axis=None) if values.size else np.zeros(1)
    return [float(ordered[round(share * (len(ordered) - 1))]) for share in shares]
