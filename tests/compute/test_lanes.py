"""Operations on lanes, compiled and as the simulator runs them, against NumPy."""

import os
import subprocess
import sys

import numpy as np
import pytest

from stillscene.compute import Grid, functions, kernel, lanes, row_kernel
from stillscene.compute.lanes import (
    absdiff,
    add_products,
    add_saturated,
    any_lane,
    average,
    clip,
    count_lanes,
    f32,
    i16,
    i32,
    lane_sum,
    leading_lanes,
    like,
    maximum,
    minimum,
    reinterpret,
    sqrt,
    subtract_saturated,
    u8,
    u16,
    where,
)


@kernel
def whole(pair, out):
    a, b = pair[0], pair[1]
    out[0], out[1], out[2], out[3] = a + b, a - b, a * b, 7 - a
    out[4], out[5], out[6], out[7], out[8], out[9] = a & b, a | b, a ^ b, ~a, a << 3, a >> 3
    out[10], out[11], out[12], out[13] = minimum(a, b), maximum(a, b), clip(a, 5, 100), abs(a)
    out[14], out[15] = where(a < b, a, 9), like(a >= b, a) + (like(a == b, a) << 1)
    out[16], out[17] = like(u8(a), a), like(f32(a) * 0.25, a)


@kernel
def unsigned(pair, out):
    a, b = pair[0], pair[1]
    out[0], out[1], out[2] = absdiff(a, b), add_saturated(a, b), subtract_saturated(a, b)
    out[3], out[4] = average(a, b), a // maximum(b, 1)


@kernel
def real(pair, out):
    a, b = pair[0], pair[1]
    out[0], out[1], out[2], out[3], out[4] = a + b, a - b, a * b, a / b, sqrt(abs(a))
    out[5], out[6], out[7], out[8] = minimum(a, b), maximum(a, b), clip(a, -1, 2), absdiff(a, b)
    out[9], out[10], out[11] = f32(a != b), f32(a <= b), reinterpret(reinterpret(a) >> 1 << 1)


@kernel
def transcendental(pair, out):
    out[0], out[1] = functions.log(pair[0]), functions.exp(pair[1])


@kernel
def products(pair, out):
    total, both = i16(pair[0]), pair[1]
    out[0], out[1] = (
        u16(add_products(total, both, 0x03FE03FE)),
        u16(add_products(total, both, 0x7F7F7F7F)),
    )
    out[2] = u16(add_products(total, both, -0x7F7F7F80))


@kernel
def in_octaves(pair, out):
    out[0] = f32(functions.octaves(pair[0]))


@row_kernel
def reduce_tile(image, out):
    value = image[0]
    out[image.y, 0], out[image.y, 1] = any_lane(value > 250), count_lanes(value > 20)
    out[image.y, 2], out[image.y, 3] = leading_lanes(value > 20), lane_sum(i32(value) - 200)


def compiled(function, a, b, results):
    grid = Grid(1, len(a))
    pair, out = grid.state(a.dtype, 2), grid.state(a.dtype, results)
    pair.set(np.column_stack([a, b]))
    grid.run(function, pair, out)
    return out.get()[0, 0].T


def interpreted(function, a, b, results):
    out = np.zeros((len(a), results), a.dtype)
    with np.errstate(all="ignore"):
        for pair, row in zip(zip(a, b, strict=True), out, strict=True):
            function(pair, row)
    return out.T


both_ways = pytest.mark.parametrize("run", [compiled, interpreted])


def pairs(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    random = np.random.default_rng(0).integers(low, high, 9)
    values = np.array([low, low + 1, 0, 1, high // 2, high // 2 + 1, high, *random], dtype)
    return np.repeat(values, len(values)), np.tile(values, len(values))


@both_ways
@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
def test_integers_wrap_as_in_numpy(run, dtype):
    a, b = pairs(dtype)
    expected = [a + b, a - b, a * b, 7 - a, a & b, a | b, a ^ b, ~a, a << 3, a >> 3]
    expected += [np.minimum(a, b), np.maximum(a, b), a.clip(5, 100), abs(a), np.where(a < b, a, 9)]
    expected += [(a >= b) + 2 * (a == b), a.astype(np.uint8), np.trunc(a / 4)]
    np.testing.assert_array_equal(run(whole, a, b, len(expected)), expected)


@both_ways
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_unsigned_operations_never_wrap(run, dtype):
    narrow = pairs(dtype)
    a, b = (values.astype(int) for values in narrow)
    expected = [abs(a - b), np.minimum(a + b, np.iinfo(dtype).max), np.maximum(a - b, 0)]
    expected += [np.ceil((a + b) / 2), a // np.maximum(b, 1)]
    np.testing.assert_array_equal(run(unsigned, *narrow, len(expected)), expected)


@both_ways
def test_products_of_bytes_saturate_and_so_does_their_sum(run):
    total, both = pairs(np.uint16)
    weights = np.array([(-2, 3), (127, 127), (-128, -128)])
    sums = (weights @ both.view(np.uint8).reshape(-1, 2).T).clip(-32768, 32767)
    expected = (total.view(np.int16) + sums).clip(-32768, 32767)
    np.testing.assert_array_equal(run(products, total, both, 3).astype(np.int16), expected)


def test_products_are_the_same_on_a_processor_without_avx2():
    test = f"{__file__}::test_products_of_bytes_saturate_and_so_does_their_sum"
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, "-m", "pytest", "-q", test], env=plain, check=True)


@both_ways
def test_octaves_are_exact_at_powers_of_two_and_linear_between(run):
    values = np.array([0, 0.5, 1, 3, 5, 63, 255, 1e9], np.float32)
    assert run(in_octaves, values, values, 1).tolist() == [[0, 8, 16, 32, 40, 96, 127, 127]]


@both_ways
def test_floats_are_exact_and_nan_goes_where_promised(run):
    values = np.array([np.nan, -1e9, -2.7, -0.3, 0, 0.1, 1 / 3, 1, 255.5], np.float32)
    a, b = np.repeat(values, len(values)), np.tile(values, len(values))
    with np.errstate(all="ignore"):
        expected = [a + b, a - b, a * b, a / b, np.sqrt(abs(a))]
    expected += [np.where(a < b, a, b), np.where(a > b, a, b), np.nan_to_num(a, nan=-1).clip(-1, 2)]
    found = run(real, a, b, 12)
    np.testing.assert_array_equal(found[:8], expected)
    np.testing.assert_array_equal(found[8, ~np.isnan(a)], abs(a - b)[~np.isnan(a)])
    last_bit_cleared = (a.view(np.int32) & -2).view(np.float32)
    np.testing.assert_array_equal(found[9:], [a != b, a <= b, last_bit_cleared])


def test_logarithm_and_exponential_are_as_close_as_stated():
    a, b = np.geomspace(1e-20, 1e20, 999, dtype="f"), np.linspace(-80, 80, 999, dtype="f")
    logarithm, exponential = compiled(transcendental, a, b, 2)
    np.testing.assert_allclose(logarithm, np.log(a.astype(float)), atol=1e-5, rtol=0)
    np.testing.assert_allclose(exponential, np.exp(b.astype(float)), rtol=2e-5)


def test_reductions_cover_the_pixels_in_flight():
    values = np.random.default_rng(1).integers(0, 256, (40, lanes.TILE))
    values[0], values[1] = 255, 0
    grid = Grid(*values.shape)
    image, out = grid.image(np.uint8), grid.table(np.int32, len(values), 4)
    image.set(values[..., None])
    grid.run(reduce_tile, image, out)
    bright = values > 20
    expected = [(values > 250).any(1), bright.sum(1), bright.cumprod(1).sum(1)]
    np.testing.assert_array_equal(out.get()[0].T, [*expected, (values - 200).sum(1)])
