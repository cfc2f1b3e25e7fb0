"""Scoring masks that some program has already saved."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from stillscene.evaluation import labels
from stillscene.evaluation.datasets import LabelledSequence, numbered_images, read_mask
from stillscene.evaluation.metrics import Counts
from stillscene.io import InputError
from stillscene.io.finding import list_folder
from stillscene.io.paths import check_input


def find_masks(root: Path, sequence: LabelledSequence, alone: bool) -> dict[int, Path]:
    """Return the mask of each scored frame.

    They lie in ``category/name`` or ``name`` under `root` or its ``results``, or in `root` itself
    if the sequence is `alone` in its dataset; in each case perhaps within ``masks``.
    """
    check_input(root)
    homes = [
        base / place
        for base in (root, root / "results")
        for place in (str(sequence), sequence.name)
    ]
    if alone:
        homes.append(root)
    places = [place for home in homes for place in (home / "masks", home)]
    folder = next((each for each in places if each.is_dir() and list_folder(each).images), None)
    if folder is None:
        raise InputError(f"{root} has no masks for {sequence}; expected them in {homes[0]}")

    masks = numbered_images(folder)
    from_detect = folder.name == "masks" and (folder.parent / "run.json").exists()
    if from_detect or (0 in masks and 0 not in sequence.numbers):
        # These are named by their place in the input, counting from 0.
        masks = {number: masks[at] for at, number in enumerate(sequence.numbers) if at in masks}
    if lost := set(sequence.scored) - masks.keys():
        raise InputError(
            f"{folder} has no mask for frame {min(lost)}; "
            f"{len(lost)} of the {len(sequence.scored)} scored frames lack one"
        )
    return {number: masks[number] for number in sorted(sequence.scored)}


def score_masks(masks: dict[int, Path], sequence: LabelledSequence) -> Iterator[Counts]:
    """Give the counts of each mask in turn."""
    brightest = 0
    for number, path in masks.items():
        truth = sequence.truth(number)
        mask = read_mask(path, truth)
        if path.suffix.lower() in (".jpg", ".jpeg") and np.any((mask > 200) & (mask < 255)):
            raise InputError(f"{path}: JPEG has blurred this mask, and only 255 counts; use PNG")
        brightest = max(brightest, int(mask.max()))
        yield Counts.of(mask, truth)
    if brightest == 1:
        raise InputError(
            f"{path.parent}: the masks hold 0 and 1, but foreground must be {labels.FOREGROUND}"
        )
