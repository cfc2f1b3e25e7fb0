"""CDnet's seven metrics, from pixel counts summed over a sequence.

References
----------
Wang, Jodoin, Porikli, Konrad, Benezeth and Ishwar, "CDnet 2014: an expanded change detection
benchmark dataset", CVPR Workshops 2014.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stillscene.evaluation import labels

Metrics = dict[str, float]

METRICS = {
    "recall": "Recall",
    "specificity": "Specificity",
    "false_positive_rate": "FPR",
    "false_negative_rate": "FNR",
    "percent_wrong": "PWC",
    "precision": "Precision",
    "f_measure": "F",
}
"""The name of each metric, and its heading in tables."""


@dataclass(frozen=True)
class Counts:
    """Pixels by how a mask compares with the ground truth. Counts add up with ``+``.

    Attributes
    ----------
    tp, fp
        Detected pixels that are foreground, and that are not.
    fn, tn
        Undetected pixels that are foreground, and that are not.
    """

    tp: int = 0
    fp: int = 0
    fn: int = 0
    tn: int = 0

    @classmethod
    def of(cls, mask: NDArray[Any], truth: NDArray[np.uint8]) -> Self:
        """Compare one mask, in which only 255 is foreground, with its CDnet labels."""
        if mask.shape != truth.shape:
            raise ValueError(f"A mask has shape {mask.shape}, but its ground truth {truth.shape}")
        detected = mask == labels.FOREGROUND
        positive, negative = truth == labels.FOREGROUND, truth <= labels.SHADOW
        tp, fp, positives, negatives = (
            int(np.count_nonzero(pixels))
            for pixels in (detected & positive, detected & negative, positive, negative)
        )
        return cls(tp, fp, positives - tp, negatives - fp)

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.tp + other.tp, self.fp + other.fp, self.fn + other.fn, self.tn + other.tn
        )

    def metrics(self) -> Metrics:
        """Return the seven `METRICS`.

        With no detections, precision and F are 0, unless there was nothing to find: then they are
        1. With nothing to find recall is 1, and with no background specificity is 1.
        """
        tp, fp, fn, tn = self.tp, self.fp, self.fn, self.tn
        if not tp + fp + fn + tn:
            raise ValueError("The ground truth leaves no pixel to score")
        missed = fn / (tp + fn) if fn else 0.0
        false_alarms = fp / (fp + tn) if fp else 0.0
        undetected_precision = 0.0 if fn else 1.0
        return {
            "recall": 1 - missed,
            "specificity": 1 - false_alarms,
            "false_positive_rate": false_alarms,
            "false_negative_rate": missed,
            "percent_wrong": 100 * (fp + fn) / (tp + fp + fn + tn),
            "precision": tp / (tp + fp) if tp + fp else undetected_precision,
            "f_measure": 2 * tp / (2 * tp + fp + fn) if fp + fn else 1.0,
        }


def mean(rows: Iterable[Metrics]) -> Metrics:
    """Average each metric on its own, so that a mean F is not that of the mean precision."""
    rows = list(rows)
    return {name: fmean(row[name] for row in rows) for name in METRICS}


@dataclass(frozen=True)
class Scores:
    """One method's results on a dataset.

    Attributes
    ----------
    counts
        The pixels of each sequence, by (category, name).
    """

    counts: Mapping[tuple[str, str], Counts]

    @property
    def sequences(self) -> dict[tuple[str, str], Metrics]:
        """The metrics of each sequence."""
        return {key: counts.metrics() for key, counts in self.counts.items()}

    @property
    def categories(self) -> dict[str, Metrics]:
        """The mean over the sequences of each category."""
        members = defaultdict(list)
        for (category, _), metrics in self.sequences.items():
            members[category].append(metrics)
        return {category: mean(rows) for category, rows in members.items()}

    @property
    def mean(self) -> Metrics:
        """The plain mean, in which every sequence weighs the same."""
        return mean(self.sequences.values())

    @property
    def cdnet_mean(self) -> Metrics:
        """CDnet's overall figure, in which every category weighs the same."""
        return mean(self.categories.values())
