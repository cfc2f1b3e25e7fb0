"""The mathematics of `skda`: climb a sum of Gaussians, and give a peak one Gaussian of its own.

Everything is written for three channels. Grey is the first of them; the other two have mean 0
and variance 1, and so change no distance and no determinant. Densities leave out their common
factor, a power of 2 pi.
"""

from typing import NamedTuple

from stillscene.compute import View, helper
from stillscene.compute.functions import exp, log
from stillscene.compute.lanes import Lanes, any_lane, f32, maximum, minimum, sqrt, where
from stillscene.models.skda.algebra import (
    Matrix,
    Vector,
    add_outer,
    add_scaled,
    adjugate,
    diagonal,
    dot,
    either,
    either_matrix,
    inverse,
    minus,
    plus,
    plus_diagonal,
    scaled,
    squared_distance,
    times,
    transform,
)

_MOST_STEPS, _MOST_PAIR_STEPS = 100, 5
_LIGHT = 0.05  # the height of a kernel, relative to a mode's, up to which one step is enough
_SETTLED = 1e-3**2
"""The squared step, in bandwidths, below which a climb has ended."""
SAME_PEAK = 0.1**2
"""The squared distance, in bandwidths, within which two climbs have met."""
_CREEPING = 0.01**2  # a last step this long, in the same unit, shows one flat peak
_TINY = 1e-30


class Component(NamedTuple):
    """A weighted Gaussian. Its precision is the inverse of its covariance."""

    weight: Lanes
    mean: Vector
    precision: Matrix


@helper
def colour(frame: View) -> Vector:
    if len(frame) == 1:
        return f32(frame[0]), f32(0), f32(0)
    return f32(frame[0]), f32(frame[1]), f32(frame[2])


@helper
def sample_colour(samples: View, index: int) -> Vector:
    if samples.shape[1] == 1:
        return f32(samples[index, 0]), f32(0), f32(0)
    return f32(samples[index, 0]), f32(samples[index, 1]), f32(samples[index, 2])


@helper
def embedded(matrix: Matrix, channels: int) -> Matrix:
    """Give the channels that grey lacks their fixed variance."""
    return (matrix[0], f32(0), f32(0), f32(1), f32(0), f32(1)) if channels == 1 else matrix


@helper
def either_mode(condition: Lanes, a: Component, b: Component) -> Component:
    """Like `where`, for modes."""
    return Component(
        where(condition, a.weight, b.weight),
        either(condition, a.mean, b.mean),
        either_matrix(condition, a.precision, b.precision),
    )


@helper
def height(mode: Component) -> Lanes:
    """Return a mode's density at its mean."""
    return mode.weight * sqrt(adjugate(mode.precision)[1])


@helper
def mahalanobis(mode: Component, point: Vector) -> Lanes:
    """Return the squared distance from a mode, in its standard deviations."""
    offset = minus(point, mode.mean)
    return dot(offset, transform(mode.precision, offset))


@helper
def _trace(matrix: Matrix, channels: int) -> Lanes:
    return matrix[0] if channels == 1 else matrix[0] + matrix[3] + matrix[5]


@helper
def fit_peak(curvature: Matrix, density: Lanes, moment: Matrix, channels: int) -> Matrix:
    """Return the precision of the unit Gaussian that has a peak's Hessian.

    The Hessian is -`density` * `curvature`, for a group of weight 1. The group's second `moment`
    about the peak takes over where the peak is so flat that the fit would be far wider.
    """
    curvature = embedded(curvature, channels)
    cofactors, determinant = adjugate(curvature)
    is_peak = (curvature[0] > 0) & (cofactors[5] > 0) & (determinant > 0)
    factor = exp(log(density * density / maximum(determinant, _TINY)) * (1 / (channels + 2)))
    widest = 2 * _trace(moment, channels)
    fits = is_peak & (_trace(cofactors, channels) <= widest * factor * determinant)
    precision = scaled(factor, curvature)
    if any_lane(~fits):
        precision = either_matrix(fits, precision, inverse(embedded(moment, channels)))
    return embedded(precision, channels)


@helper
def absorb(
    mode: Component, value: Vector, weight: float, variance: float, channels: int
) -> tuple[Lanes, Component]:
    """Merge a light kernel that lies under a mode, and tell whether it was such a kernel.

    This is `merge` with one Newton step for the climb, and the Hessian taken before that step.
    The error is of second order in the kernel's weight.
    """
    offset, determinant = minus(value, mode.mean), adjugate(mode.precision)[1]
    odds = weight * variance ** (-channels / 2) / (mode.weight * sqrt(determinant))
    is_under = odds <= minimum(exp(-0.5 * mahalanobis(mode, value)), _LIGHT)

    pull = odds * exp(dot(offset, offset) * (-0.5 / variance)) * (1 / variance)
    curvature = add_outer(plus_diagonal(mode.precision, pull), pull * (-1 / variance), offset)
    cofactors, new_determinant = adjugate(embedded(curvature, channels))
    reciprocal, total = 1 / new_determinant, mode.weight + weight
    peak = plus(mode.mean, times(pull * reciprocal, transform(cofactors, offset)))

    kept, power = mode.weight / total, 1 / (channels + 2)
    excess = kept * kept * determinant * reciprocal - 1
    series = power + excess * (power * (power - 1) / 2) * (1 + excess * ((power - 2) / 3))
    precision = scaled(1 + excess * series, curvature)  # (1 + excess) ** power, as in `fit_peak`
    return is_under & (abs(excess) <= 0.2), Component(total, peak, embedded(precision, channels))


@helper
def merge(
    a: Component, b: Component, wanted: Lanes, variance: float, channels: int
) -> tuple[Lanes, Component]:
    """Tell whether two modes make a single peak, and return the mode that would replace them."""
    apart = minus(b.mean, a.mean)
    gap, pull = add_scaled(b.precision, f32(-1), a.precision), transform(b.precision, apart)
    odds = height(a) / height(b)

    # Mean shift from a's mean, then from b's. Points are relative to a's mean.
    peak = point = (f32(0), f32(0), f32(0))
    creeping = wanted & ~wanted
    for near in (0.0, SAME_PEAK * variance):
        moving = wanted
        if near:
            peak, point = point, apart
        for _ in range(_MOST_PAIR_STEPS):
            slope = minus(times(f32(0.5), transform(gap, point)), pull)
            exponent = dot(point, slope) + 0.5 * dot(apart, pull)
            share = 1 / (1 + odds * exp(minimum(exponent, 50)))
            cofactors, determinant = adjugate(add_scaled(a.precision, share, gap))
            shifted = times(share / determinant, transform(cofactors, pull))
            step, point = squared_distance(shifted, point), either(moving, shifted, point)
            moving &= (step >= _SETTLED * variance) & (squared_distance(point, peak) >= near)
            if not any_lane(moving):
                break
        creeping |= moving & (step >= _CREEPING * variance)
    single = wanted & (creeping | (squared_distance(point, peak) < SAME_PEAK * variance))
    if not any_lane(single):
        return single, a

    weight, peak = a.weight + b.weight, plus(a.mean, peak)
    density, curvature, moment = f32(0), diagonal(f32(0)), diagonal(f32(0))
    for mode in (a, b):
        offset = minus(mode.mean, peak)
        slope = transform(mode.precision, offset)
        part = height(mode) * exp(-0.5 * dot(offset, slope))
        density += part
        curvature = add_outer(add_scaled(curvature, part, mode.precision), -part, slope)
        share = mode.weight / weight
        moment = add_outer(add_scaled(moment, share, inverse(mode.precision)), share, offset)
    precision = fit_peak(scaled(1 / density, curvature), density / weight, moment, channels)
    return single, Component(weight, peak, precision)


@helper
def climb_samples(samples: View, point: Vector, known_peak: Vector, variance: float) -> Vector:
    """Run mean shift on the samples; a climb that comes to `known_peak` ends there."""
    moving = f32(0) == 0
    for _ in range(_MOST_STEPS):
        total, shift = f32(0), (f32(0), f32(0), f32(0))
        for index in range(len(samples)):
            offset = minus(sample_colour(samples, index), point)
            part = exp(dot(offset, offset) * (-0.5 / variance))
            total += part
            shift = plus(shift, times(part, offset))
        shift = times(1 / total, shift)
        point = either(moving, plus(point, shift), point)
        arrived = moving & (squared_distance(point, known_peak) < SAME_PEAK * variance)
        point = either(arrived, known_peak, point)
        moving &= ~arrived & (dot(shift, shift) >= _SETTLED * variance)
        if not any_lane(moving):
            break
    return point


@helper
def fit_samples(samples: View, members: View, peak: Vector, variance: float) -> Component:
    """Return the mode that replaces the samples whose `members` entry is not zero."""
    channels = samples.shape[1]
    count, total, centre = f32(0), f32(0), peak
    scatter = moment = diagonal(f32(0))
    for index in range(len(samples)):
        sample, is_member = sample_colour(samples, index), members[index] != 0
        offset = minus(sample, peak)
        part = exp(dot(offset, offset) * (-0.5 / variance))
        total += part
        scatter = add_outer(scatter, part, offset)
        count += f32(members[index])
        moment = add_outer(moment, f32(members[index]), offset)
        centre = either(is_member, sample, centre)

    kernel = embedded(diagonal(f32(1 / variance)), channels)
    curvature = add_scaled(kernel, (-1 / variance**2) / total, scatter)
    share = 1 / maximum(count, 1)
    moment = add_scaled(diagonal(f32(variance)), share, moment)
    precision = fit_peak(curvature, total * share * variance ** (-channels / 2), moment, channels)
    weight = count / len(samples)
    return either_mode(
        count > 1, Component(weight, peak, precision), Component(weight, centre, kernel)
    )
