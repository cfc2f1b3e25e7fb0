"""A small U-Net in integers, which runs only around alarms.

An activation is a byte from 0 to 127, in 16ths, and a weight is a signed byte, in 64ths. Sums are
int16 and saturate. Each uint16 of an image holds two channels.
"""

import functools
from collections.abc import Mapping
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Buffer, Grid, View, helper, kernel
from stillscene.compute.lanes import Lanes, add_products, any_lane, clip, i16, u16, where
from stillscene.scene.decision import features
from stillscene.scene.decision.reduction import enlarge, largest_under

Weights = Mapping[str, NDArray[Any]]

WEIGHT_BITS, ACTIVATION_BITS, LARGEST = 6, 4, 127
GROUP = 4  # output channels that are summed together, in registers


class Convolution(NamedTuple):
    """A convolution, and a ReLU that also limits its result to `LARGEST`.

    `level` counts halvings of the reduced picture. A layer reads the result of the one before: with
    stride 2 if that is finer; or, if it is coarser, enlarged and added to its own level's first.
    """

    level: int
    side: int
    inputs: int
    outputs: int


LAYERS = (
    Convolution(0, 1, len(features.NAMES), 16),
    Convolution(1, 2, 16, 16),
    Convolution(2, 2, 16, 32),
    Convolution(3, 2, 32, 32),
    Convolution(3, 3, 32, 32),
    Convolution(2, 3, 32, 16),
    Convolution(1, 3, 16, 16),
    Convolution(0, 1, 16, 12),
    Convolution(0, 3, 12, 4),
)
LEVELS = 4
ACTIVE_LEVEL = 1
"""A pixel of this level is active if it covers an alarm. Finer levels add a rim to that."""
_PAIRS = max(layer.inputs for layer in LAYERS) // 2  # One shape is compiled only once.


@functools.cache
def shipped_weights() -> Weights:
    """Return each layer's `weights N`, of (outputs, side, side, inputs), and `biases N`."""
    with (resources.files(__package__) / "weights.npz").open("rb") as file:
        return dict(np.load(file))


def pack(weights: NDArray[np.int8], biases: NDArray[np.int16]) -> NDArray[np.int32]:
    """Lay a layer out as `convolve` reads it: for each group, its biases and then its weights."""
    pairs = np.ascontiguousarray(weights).reshape(len(biases) // GROUP, GROUP, -1, 2)
    words = np.concatenate([pairs, pairs], axis=-1).view(np.int32)[..., 0]
    rows = np.concatenate([biases.reshape(-1, GROUP, 1), words], axis=-1)
    return np.asarray(rows.swapaxes(1, 2).ravel(), np.int32)


class Network:
    """The images of every level, and the launches that fill them.

    Attributes
    ----------
    alarms, active
        The pixels that may be more than noise, and those for which features are wanted.
    inputs
        Where the features are to be written.
    """

    def __init__(self, grid: Grid) -> None:
        self._grids = [grid]
        while len(self._grids) < LEVELS:
            self._grids.append(self._grids[-1].halved())
        self._encoded, self._decoded = (
            [each.image(np.uint16, _PAIRS, keep=False) for each in self._grids] for _ in range(2)
        )
        self._active = [each.image(np.uint8, keep=False) for each in self._grids]
        self.alarms = self.active = self._active[0]
        self.inputs = self._decoded[0]
        self._gathered = grid.scratch(np.uint16, 3 * 3 * _PAIRS)
        self._tables, weights = [], shipped_weights()
        for index in range(len(LAYERS)):
            words = pack(weights[f"weights {index}"], weights[f"biases {index}"])
            self._tables.append(self._grids[0].table(np.int32, len(words), keep=False))
            self._tables[-1].set(words)

    def find_active(self) -> None:
        """Turn `alarms` into the active pixels of every level."""
        for level in range(1, LEVELS):
            self._grids[level].run(halve_alarms, *self._active[level - 1 : level + 1])
        for level in reversed(range(ACTIVE_LEVEL)):
            self._grids[level].run(enlarge, self._active[level + 1], self._active[level])

    def run(self) -> Buffer:
        """Return the last layer's result, 0 where nothing is active. The `inputs` are lost."""
        last, level = self.inputs, 0
        for layer, table in zip(LAYERS, self._tables, strict=True):
            grid, encoded = self._grids[layer.level], self._encoded[layer.level]
            if layer.level < level:
                grid.run(add_coarser, last, layer.inputs // 2, encoded, effort=2)
                last = encoded
            target = self._decoded[layer.level] if last is encoded else encoded
            products = layer.side**2 * layer.inputs * layer.outputs
            work = last, layer, table, self._active[layer.level], self._gathered, target
            grid.run(convolve, *work, effort=1 + products // 64)
            last, level = target, layer.level
        return last


@kernel
def halve_alarms(fine: View, coarse: View) -> None:
    coarse[0] = largest_under(fine)


@kernel
def add_coarser(coarse: View, pairs: int, fine: View) -> None:
    """Add both bytes at once: neither sum can carry."""
    for pair in range(pairs):
        fine[pair] += coarse.coarser()[pair]


@helper
def gather(source: View, layer: Convolution, inputs: View) -> int:
    """Copy what a pixel's sums are made of, and return how many pairs that is."""
    count, pairs = 0, layer.inputs // 2
    for dy in range(layer.side):
        for dx in range(layer.side):
            if layer.side == 2:
                under = source.finer().near(dy, dx)
                for pair in range(pairs):
                    inputs[count + pair] = under[pair]
            else:
                beside = source.near(dy - layer.side // 2, dx - layer.side // 2)
                for pair in range(pairs):
                    inputs[count + pair] = beside[pair]
            count += pairs
    return count


@helper
def activate(first: Lanes, second: Lanes, is_active: Lanes) -> Lanes:
    low, high = clip(first >> WEIGHT_BITS, 0, LARGEST), clip(second >> WEIGHT_BITS, 0, LARGEST)
    return where(is_active, u16(low | (high << 8)), 0)


@kernel
def convolve(
    source: View, layer: Convolution, table: View, active: View, inputs: View, target: View
) -> None:
    is_active = active[0] != 0
    if not any_lane(is_active):
        for pair in range(layer.outputs // 2):
            target[pair] = 0
        return
    count, at = gather(source, layer, inputs), 0
    for group in range(layer.outputs // GROUP):
        a, b, c, d = i16(table[at]), i16(table[at + 1]), i16(table[at + 2]), i16(table[at + 3])
        for index in range(count):
            pair, at = inputs[index], at + GROUP
            a, b = add_products(a, pair, table[at]), add_products(b, pair, table[at + 1])
            c, d = add_products(c, pair, table[at + 2]), add_products(d, pair, table[at + 3])
        at += GROUP
        target[2 * group] = activate(a, b, is_active)
        target[2 * group + 1] = activate(c, d, is_active)
