"""Keep a pixel's modes for `skda`: heaviest first, with weight 0 in free slots."""

from typing import Any, NamedTuple

from stillscene.compute import View, helper, kernel
from stillscene.compute.lanes import Lanes, any_lane, f32, i32, u8, where
from stillscene.models.skda.algebra import diagonal, either, squared_distance
from stillscene.models.skda.modes import (
    SAME_PEAK,
    Component,
    absorb,
    climb_samples,
    colour,
    either_mode,
    embedded,
    fit_samples,
    merge,
    sample_colour,
)

_FAR = 1e9  # marks a peak that is unknown, or dealt with


class ModeTable(NamedTuple):
    """The weight of each slot, and its mean followed by its precision.

    Most frames touch only the first slot, and memory is faster when that lies apart.
    """

    weights: Any
    heaviest: Any
    others: Any


@helper
def _read(v: View, k: int, weight: Lanes) -> Component:
    if v.shape[1] == 2:
        return Component(weight, (v[k, 0], f32(0), f32(0)), embedded(diagonal(v[k, 1]), 1))
    precision = (v[k, 3], v[k, 4], v[k, 5], v[k, 6], v[k, 7], v[k, 8])
    return Component(weight, (v[k, 0], v[k, 1], v[k, 2]), precision)


@helper
def _write(v: View, k: int, mode: Component) -> None:
    if v.shape[1] == 2:
        v[k, 0], v[k, 1] = mode.mean[0], mode.precision[0]
    else:
        v[k, 0], v[k, 1], v[k, 2] = mode.mean
        v[k, 3], v[k, 4], v[k, 5], v[k, 6], v[k, 7], v[k, 8] = mode.precision


@helper
def load(mixture: ModeTable, k: int) -> Component:
    if k == 0:
        return _read(mixture.heaviest, 0, mixture.weights[0])
    return _read(mixture.others, k - 1, mixture.weights[k])


@helper
def _store(mixture: ModeTable, k: int, mode: Component) -> None:
    mixture.weights[k] = mode.weight
    if k == 0:
        _write(mixture.heaviest, 0, mode)
    else:
        _write(mixture.others, k - 1, mode)


@helper
def _insert(mixture: ModeTable, mode: Component) -> None:
    """Put a mode in its place, pushing lighter ones down to the first free slot or off the end."""
    for k in range(len(mixture.weights)):
        heavier = mode.weight > mixture.weights[k]
        if any_lane(heavier):
            old = load(mixture, k)
            _store(mixture, k, either_mode(heavier, mode, old))
            mode = either_mode(heavier, old, mode)
            if not any_lane(mode.weight > 0):
                break


@helper
def _remove(mixture: ModeTable, slot: Lanes) -> None:
    """Free a slot, and move the later modes up. A slot past the end frees nothing."""
    last = len(mixture.weights) - 1
    for k in range(last):
        moves = (slot <= k) & (mixture.weights[k] > 0)
        if any_lane(moves):
            _store(mixture, k, either_mode(moves, load(mixture, k + 1), load(mixture, k)))
    mixture.weights[last] = where(slot <= last, f32(0), mixture.weights[last])


@helper
def _normalise(weights: View, least: float, used: int) -> None:
    """Drop the modes lighter than `least`, and make the rest sum to 1."""
    total = f32(0)
    for k in range(used):
        total += where(weights[k] >= least, weights[k], 0)
    factor = 1 / total
    for k in range(used):
        weights[k] = where(weights[k] >= least, weights[k] * factor, 0)


@helper
def _nearest(mixture: ModeTable, mode: Component, before: Lanes) -> tuple[Lanes, Component]:
    """Return the slot and contents of the nearest mode among the slots up to `before`."""
    slot, nearest = i32(0), load(mixture, 0)
    least = squared_distance(nearest.mean, mode.mean)
    for k in range(1, len(mixture.weights)):
        allowed = (before > k) & (mixture.weights[k] > 0)
        if not any_lane(allowed):
            break
        distance = squared_distance(load(mixture, k).mean, mode.mean)
        closer = allowed & (distance < least)
        if any_lane(closer):
            slot, least = where(closer, i32(k), slot), where(closer, distance, least)
            nearest = either_mode(closer, load(mixture, k), nearest)
    return slot, nearest


@helper
def _merge_upwards(
    mixture: ModeTable, mode: Component, variance: float, channels: int
) -> Component:
    """Merge a new mode with its nearest, then with ever heavier ones, and free their slots."""
    slots = len(mixture.weights)
    before, freed = where(mode.weight > 0, i32(slots), 0), i32(slots)
    while any_lane(before > 0):
        slot, partner = _nearest(mixture, mode, before)
        single, merged = merge(partner, mode, before > 0, variance, channels)
        if any_lane(single & (freed < slots)):
            _remove(mixture, where(single, freed, slots))
        mode = either_mode(single, merged, mode)
        before, freed = where(single, slot, 0), where(single, slot, freed)
    for k in range(slots):  # the last gap stays open, for `_insert` to fill
        mixture.weights[k] = where(freed == k, f32(0), mixture.weights[k])
    return mode


@kernel
def propagate_modes(frame: View, mixture: ModeTable, rate: float, variance: float) -> None:
    """Add a kernel at the pixel's value, and merge it into the modes that share its peak."""
    weights, channels, used = mixture.weights, len(frame), 0
    while used < len(weights) and any_lane(weights[used] > 0):
        weights[used] *= 1 - rate
        used += 1

    heaviest = load(mixture, 0)
    absorbed, merged = absorb(heaviest, colour(frame), rate, variance, channels)
    _store(mixture, 0, either_mode(absorbed, merged, heaviest))

    if any_lane(~absorbed):
        kernel = embedded(diagonal(f32(1 / variance)), channels)
        mode = Component(where(absorbed, f32(0), rate), colour(frame), kernel)
        _insert(mixture, _merge_upwards(mixture, mode, variance, channels))
        used = min(used + 1, len(weights))
    _normalise(weights, rate / 10, used)


@kernel
def detect_modes(
    samples: View, peaks: View, members: View, mixture: ModeTable, variance: float
) -> None:
    """Climb from every sample, and make one mode of those that reach the same peak."""
    peak = (f32(_FAR), f32(0), f32(0))
    for index in range(len(samples)):
        peak = climb_samples(samples, sample_colour(samples, index), peak, variance)
        peaks[index, 0], peaks[index, 1], peaks[index, 2] = peak

    for first in range(len(samples)):
        peak = sample_colour(peaks, first)
        is_new = peak[0] < _FAR
        if any_lane(is_new):
            for index in range(len(samples)):
                distance = squared_distance(sample_colour(peaks, index), peak)
                joins = is_new & (distance < SAME_PEAK * variance)
                members[index] = where(joins, u8(1), 0)
                peaks[index, 0] = where(joins, f32(_FAR), peaks[index, 0])
            # Where there is no new peak, any point will do at which the density is not zero.
            peak = either(is_new, peak, sample_colour(samples, first))
            _insert(mixture, fit_samples(samples, members, peak, variance))
    _normalise(mixture.weights, 0.0, len(mixture.weights))
