"""The decision's network in PyTorch, with its weights rounded as the kernels have them."""

import numpy as np
import torch
from torch.nn import functional

from stillscene.scene.decision import classes, network
from stillscene.scene.decision.network import LAYERS, LEVELS
from training import examples

_WEIGHT, _ACTIVATION = 1 << network.WEIGHT_BITS, 1 << network.ACTIVATION_BITS  # steps to the unit
_LARGEST = network.LARGEST / _ACTIVATION
_USUAL_FEATURE = 2.0  # taken from the features, so that they are centred
_LEAK = 0.2  # the gradient that reaches a result beyond its range


def _enlarged(images: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(images, scale_factor=2, mode="bilinear")


def _active_levels(alarms: torch.Tensor) -> list[torch.Tensor]:
    active = [alarms]
    for _ in range(1, LEVELS):
        active.append(functional.max_pool2d(active[-1], 2))
    for level in reversed(range(network.ACTIVE_LEVEL)):
        active[level] = _enlarged(active[level + 1]).ceil()
    return active


class Model(torch.nn.Module):
    """Each layer's weights are a matrix of outputs by (side, side, inputs)."""

    def __init__(self) -> None:
        super().__init__()
        shapes = [(layer.outputs, layer.side**2 * layer.inputs) for layer in LAYERS]
        self.weights = torch.nn.ParameterList(
            torch.randn(shape) / shape[1] ** 0.5 for shape in shapes
        )
        self.biases = torch.nn.ParameterList(torch.full(shape[:1], 0.2) for shape in shapes)
        self.biases[-1].data[:] = torch.tensor([3.0, 1.0, 3.0, 3.0])
        self.weights[-1].data *= 0.2

    def _rounded(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        weights, biases = self.weights[index], self.biases[index]
        weights.data.clamp_(-127 / _WEIGHT, 127 / _WEIGHT)
        weights = weights + ((weights * _WEIGHT).round() / _WEIGHT - weights).detach()
        if index == 0:
            biases = biases - _USUAL_FEATURE * weights.sum(dim=1)
        _, side, inputs, outputs = LAYERS[index]
        return weights.view(outputs, side, side, inputs), biases

    def answers(self, features: torch.Tensor, alarms: torch.Tensor) -> torch.Tensor:
        """Return what the kernels' last layer does, but not rounded."""
        active, encoded, last = _active_levels(alarms), {}, features * (1 / _ACTIVATION)
        for index, (level, side, _, _) in enumerate(LAYERS):
            if index and level < LAYERS[index - 1].level:
                last = encoded[level] + functional.interpolate(last, scale_factor=2)
            if side == 3:
                last = functional.pad(last, (1, 1, 1, 1), mode="replicate")
            weights, biases = self._rounded(index)
            sums = functional.conv2d(last, weights.permute(0, 3, 1, 2), biases, 1 + (side == 2))
            last = functional.hardtanh(sums, 0, _LARGEST)
            if index == len(LAYERS) - 1:
                last = last + _LEAK * ((sums - last) - (sums - last).detach())
            last = last * active[level]
            encoded.setdefault(level, last)
        return last * _ACTIVATION

    def loss(self, batch: examples.Examples) -> torch.Tensor:
        """Return cross-entropies for the three classes, plus Dice's loss for objects."""
        answers = self.answers(batch.features.float(), batch.alarms.float()).contiguous()
        level, slope = _enlarged(answers[:, : classes.SLOPE + 1]).split(1, dim=1)
        steeper = slope * ((batch.contrast.float() - classes.PIVOT) / (1 << classes.SLOPE_BITS))
        odds = (level - classes.EVEN + steeper) / classes.STEPS
        is_object, is_small = _has(batch.truth, examples.OBJECT), _has(batch.truth, examples.SMALL)
        weight = 1 - 0.3 * _has(batch.truth, examples.RIM) + 2 * is_small
        weight = weight + 1.5 * _has(batch.truth, examples.SHADOW) * (1 - is_object)
        weight = weight * (1 - _has(batch.truth, examples.UNSEEN))
        total = functional.binary_cross_entropy_with_logits(odds, is_object, weight)

        found, each = odds.sigmoid() * weight, (1, 2, 3)
        sizes = found.sum(each) + (is_object * weight).sum(each)
        dice = (sizes - 2 * (found * is_object).sum(each)) / (sizes + 16)

        truth = batch.truth[..., ::2, ::2]
        others = (answers[:, classes.SHADE : classes.GHOST + 1] - classes.EVEN) / classes.STEPS
        wanted = torch.cat([_has(truth, examples.SHADOW), _has(truth, examples.GHOST)], dim=1)
        unsure = _has(truth, examples.FAINT_SHADOW | examples.OBJECT), _has(truth, examples.UNSEEN)
        weight = 1 - torch.cat(unsure, dim=1)
        others = functional.binary_cross_entropy_with_logits(others, wanted, weight)
        return total + 0.25 * dice.mean() + 0.6 * others

    @torch.no_grad()
    def export(self) -> network.Weights:
        """Return the weights as `network.shipped_weights` does."""
        arrays = {}
        for index in range(len(LAYERS)):
            weights, biases = self._rounded(index)
            biases = (biases * _ACTIVATION + 0.5) * _WEIGHT  # The half makes a shift round.
            arrays[f"weights {index}"] = (weights * _WEIGHT).round().numpy().astype(np.int8)
            arrays[f"biases {index}"] = biases.round().clamp(-32768, 32767).numpy().astype(np.int16)
        return arrays

    @torch.no_grad()
    def load(self, arrays: network.Weights) -> None:
        """Undo `export`."""
        for index, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            weights[:] = torch.from_numpy(arrays[f"weights {index}"]).flatten(1) / _WEIGHT
            biases[:] = (torch.from_numpy(arrays[f"biases {index}"]) / _WEIGHT - 0.5) / _ACTIVATION
        self.biases[0].add_(_USUAL_FEATURE * self.weights[0].sum(dim=1))


def _has(truth: torch.Tensor, bits: int) -> torch.Tensor:
    return (truth & bits).clamp(max=1).float()
