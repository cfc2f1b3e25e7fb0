"""What a kernel can do with pixel values.

A kernel is written for one pixel, but on the CPU it runs for 32 neighbours in lockstep, each in a
lane of a vector register. Values therefore behave like NumPy arrays:

- They keep their type, and integers wrap. Two values must have one type; a plain number takes
  the type of the value beside it, and has to fit in it.
- Arithmetic, comparisons, shifts, `&`, `|`, `^`, `~` and `abs` work. `/` is for `f32`, and `//`
  for unsigned integers.
- `where` takes the place of `if`. Loops and branches may depend only on plain numbers.

The bodies below define each operation, and are what Numba's CUDA simulator runs.
`lowering.operations` emits the same operations for the CPU and the GPU.
"""

from typing import Any, TypeAlias

import numpy as np

Lanes: TypeAlias = Any
"""One value for each pixel in flight."""

TILE = 32
"""Pixels that the CPU takes at once, and threads in a CUDA warp."""


def _convert(value: Lanes, dtype: Any) -> Lanes:
    return np.asarray(value).astype(dtype)[()]


def u8(value: Lanes) -> Lanes:
    """Convert to uint8. In every conversion integers wrap; floats are truncated and must fit."""
    return _convert(value, np.uint8)


def u16(value: Lanes) -> Lanes:
    """Convert to uint16."""
    return _convert(value, np.uint16)


def i16(value: Lanes) -> Lanes:
    """Convert to int16."""
    return _convert(value, np.int16)


def u32(value: Lanes) -> Lanes:
    """Convert to uint32."""
    return _convert(value, np.uint32)


def i32(value: Lanes) -> Lanes:
    """Convert to int32."""
    return _convert(value, np.int32)


def f32(value: Lanes) -> Lanes:
    """Convert to float32."""
    return _convert(value, np.float32)


def like(value: Lanes, example: Lanes) -> Lanes:
    """Convert to the type of `example`."""
    return _convert(value, example.dtype)


def widen(value: Lanes) -> Lanes:
    """Convert 8- or 16-bit integers to the signed type of twice their size."""
    return _convert(value, f"int{16 * value.dtype.itemsize}")


def reinterpret(value: Lanes) -> Lanes:
    """Return the bits of a float32 as an int32, or the other way round."""
    return value.view(np.int32 if value.dtype == np.float32 else np.float32)


def _alike(result: Lanes, *operands: Lanes) -> Lanes:
    """Keep a result plain if its operands were, so that it still adapts to other values."""
    if any(isinstance(operand, np.generic) for operand in operands):
        return _convert(result, np.result_type(*operands))
    return np.asarray(result).item()


def where(condition: Lanes, if_true: Lanes, if_false: Lanes) -> Lanes:
    """Choose for each pixel. Unless the condition is plain, one choice must have a type."""
    return _alike(if_true if condition else if_false, if_true, if_false)


def minimum(a: Lanes, b: Lanes) -> Lanes:
    """Return the smaller value; `b` if either is NaN."""
    return where(a < b, a, b)


def maximum(a: Lanes, b: Lanes) -> Lanes:
    """Return the larger value; `b` if either is NaN."""
    return where(a > b, a, b)


def clip(value: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """Limit a value to a range; NaN becomes `low`."""
    return minimum(maximum(value, low), high)


def absdiff(a: Lanes, b: Lanes) -> Lanes:
    """Return |a - b| without wrapping."""
    return maximum(a, b) - minimum(a, b)


def add_saturated(a: Lanes, b: Lanes) -> Lanes:
    """Add unsigned integers, stopping at the largest value of their type."""
    return _alike(min(int(a) + int(b), np.iinfo(np.result_type(a, b)).max), a, b)


def subtract_saturated(a: Lanes, b: Lanes) -> Lanes:
    """Subtract unsigned integers, stopping at zero."""
    return maximum(a, b) - b


def average(a: Lanes, b: Lanes) -> Lanes:
    """Return the mean of two unsigned integers, rounded up."""
    return _alike((int(a) + int(b) + 1) >> 1, a, b)


def add_products(total: Lanes, pair: Lanes, weights: int) -> Lanes:
    """Add to an int16 the two bytes of a uint16, each times its weight.

    `weights` holds two signed bytes, and then the same two again. The sum of the products stops
    at the ends of the range of int16, and so does the result.
    """
    low, high = ((((weights >> shift) & 255) ^ 128) - 128 for shift in (0, 8))
    products = min(max((int(pair) & 255) * low + (int(pair) >> 8) * high, -32768), 32767)
    return i16(min(max(int(total) + products, -32768), 32767))


def sqrt(value: Lanes) -> Lanes:
    """Return the square root of a float32."""
    return np.sqrt(value)


def any_lane(condition: Lanes) -> bool:
    """Tell whether a condition holds for any pixel in flight.

    Use it to skip work or to end a loop. Which pixels are in flight together differs between
    devices, so the work skipped must be such as would have changed nothing.
    """
    return bool(condition)


def lane_sum(value: Lanes) -> int:
    """Return the sum of an int32 over the pixels in flight, for `View.add`."""
    return int(value)


def count_lanes(condition: Lanes) -> int:
    """Count the pixels in flight for which a condition holds, for `View.add`."""
    return int(condition)


def leading_lanes(condition: Lanes) -> int:
    """Count the pixels in flight, from the left, up to the first that fails a condition."""
    return int(condition)
