"""Logarithm and exponential for kernels, in plain arithmetic so that they vectorise."""

import math

from stillscene.compute.kernels import helper
from stillscene.compute.lanes import Lanes, clip, f32, i32, minimum, reinterpret

_LN2 = math.log(2)
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
_BITS_OF_SQRT_HALF = 0x3F3504F3


@helper
def log(value: Lanes) -> Lanes:
    """Return the natural logarithm of a positive float32, within 1e-5; zero gives about -88."""
    bits = reinterpret(value)
    exponent = (bits - _BITS_OF_SQRT_HALF) >> _MANTISSA_BITS
    mantissa = reinterpret(bits - (exponent << _MANTISSA_BITS))  # from sqrt(1/2) to sqrt(2)
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    return f32(exponent) * _LN2 + ratio * (2 + square * (2 / 3 + square * (2 / 5)))


@helper
def exp(value: Lanes) -> Lanes:
    """Return e to the power of a float32, within 2e-5 of the result; zero below about -88."""
    power = clip(value * (1 / _LN2), -_EXPONENT_BIAS, _EXPONENT_BIAS)
    exponent = i32(power + (_EXPONENT_BIAS + 0.5))
    rest = (power - f32(exponent - _EXPONENT_BIAS)) * _LN2
    series = 1 + rest * (1 + rest * (1 / 2 + rest * (1 / 6 + rest * (1 / 24 + rest * (1 / 120)))))
    return series * reinterpret(exponent << _MANTISSA_BITS)


@helper
def octaves(value: Lanes) -> Lanes:
    """Return 16 log2(1 + value) of a float32 that is not negative, as an int32 up to 127.

    It is exact at powers of two and linear between them, and far cheaper than `log`.
    """
    steps = (reinterpret(value + 1) >> (_MANTISSA_BITS - 4)) - (_EXPONENT_BIAS << 4)
    return minimum(steps, 127)
