"""Train the decision in closed loop: `python -m training --help`.

In each round one process runs the detector, with the weights of the round before, over new scenes.
Meanwhile the other trains on the examples so far. So the result does not depend on timing.
"""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch

from stillscene.scene.decision import features, network
from training.examples import Examples, collect
from training.model import Model

BATCH = 24
KEPT_ROUNDS = 24  # older examples come from weights too unlike the present ones
RATE, WARMING = 5e-3, 100
_ERRORS = [1 if name in ("luma difference", "luma ratio") else 4 for name in features.NAMES]
_OWN_DECISION = slice(features.NAMES.index("held"), features.NAMES.index("presence") + 1)


def draw_batch(rng: np.random.Generator, rounds: list[Examples]) -> Examples:
    """Draw examples and mirror them. Some are not told the last decision, lest it be copied."""
    chosen = []
    for part in rng.integers(len(rounds), size=BATCH):
        index = rng.integers(len(rounds[part].truth))
        chosen.append([torch.from_numpy(array[index]) for array in rounds[part]])
    batch = Examples(*(torch.stack(images) for images in zip(*chosen, strict=True)))
    # Real footage relates the features a little otherwise, so none may be relied on exactly.
    errors = torch.from_numpy(rng.normal(0, _ERRORS, (BATCH, 1, 1, len(_ERRORS)))).float()
    batch = batch._replace(features=batch.features + errors)
    batch.features[: BATCH // 4, ..., _OWN_DECISION] = 0
    if rng.random() < 0.5:
        batch = Examples(*(images.flip(2) for images in batch))
    return Examples(*(images.permute(0, 3, 1, 2) for images in batch))


def train(
    seed: int, rounds: int, scenes: int, steps: int, output: Path, start: Path | None
) -> None:
    """Write the weights to `output` after each round."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    rng, model, began = np.random.default_rng(seed), Model(), time.monotonic()
    weights = dict(np.load(start)) if start else None
    if weights:
        model.load(weights)
    optimisers = (
        torch.optim.Muon(model.weights, RATE, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(model.biases, RATE),
    )

    def rate(step: int) -> float:
        return min((step + 1) / WARMING, 1.02 - step / (rounds * steps))

    schedules = [torch.optim.lr_scheduler.LambdaLR(each, rate) for each in optimisers]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        coming = pool.submit(collect, (seed, 0), scenes, weights)
        kept = [collect((seed, rounds + 1), scenes, weights)]
        for number in range(1, rounds + 1):
            kept = [*kept, coming.result()][-min(KEPT_ROUNDS, 2 + number * 2 // 3) :]
            if number < rounds:
                coming = pool.submit(collect, (seed, number), scenes, weights)
            total = 0.0
            for _ in range(steps):
                model.zero_grad()
                loss = model.loss(draw_batch(rng, kept))
                loss.backward()
                torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                for each in (*optimisers, *schedules):
                    each.step()
                total += loss.item()
            weights = model.export()
            np.savez_compressed(output, **weights)
            minutes = (time.monotonic() - began) / 60
            print(
                f"round {number} of {rounds}: loss {total / steps:.4f}, {minutes:.1f} min",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        prog="python -m training", description=__doc__.partition(":")[0]
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=36)
    parser.add_argument("--scenes", type=int, default=56, help="new ones in each round")
    parser.add_argument("--steps", type=int, default=1300, help="of training in each round")
    parser.add_argument("--start", type=Path, help="weights to go on from, for a quick trial")
    shipped = Path(network.__file__).with_name("weights.npz")
    parser.add_argument("--output", type=Path, default=shipped, help="default: the package's own")
    train(**vars(parser.parse_args()))
