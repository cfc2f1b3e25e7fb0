"""`evaluate`: score one method, or one set of saved masks, on a dataset."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stillscene.evaluation.datasets import Dataset, LabelledSequence, open_dataset
from stillscene.evaluation.metrics import Counts, Scores
from stillscene.evaluation.saved_masks import find_masks, score_masks
from stillscene.io import InputError, prefetch, read_image
from stillscene.io.images import with_channels
from stillscene.parameters import Parameters, declarations, parameter
from stillscene.subtractor import Subtractor

Progress = Callable[[int, int], None]

_FIRST_PASS_FRAMES = 128


@dataclass(frozen=True, kw_only=True)
class Subset(Parameters):
    """Which part of the dataset to use."""

    sequences: tuple[str, ...] = parameter((), "Use only these sequences or categories.")


@dataclass(frozen=True, kw_only=True)
class Evaluation(Subset):
    """What to score."""

    masks: str | None = parameter(
        None, "Score the masks in this folder instead of running a method.", unit="path"
    )
    two_pass: bool = parameter(False, "First learn from the whole sequence, then detect.")
    background: str | None = parameter(
        None, "Start from this picture of the empty scene; for one sequence only.", unit="path"
    )


def evaluate(
    dataset: Dataset, method: str | None = None, *, progress: Progress | None = None, **options: Any
) -> Scores:
    """Score a method, or saved masks, by CDnet's rules.

    Each sequence gets a new `Subtractor`. It sees every frame in order through `apply`, and nothing
    else unless `two_pass` or `background` is given.

    Parameters
    ----------
    dataset
        A folder in CDnet's layout, or "synthetic"; see `open_dataset`.
    method
        As for `Subtractor`, whose default it shares.
    progress
        Called with the number of frames done, and the total.
    **options
        `sequences`, `masks`, `two_pass` and `background` as declared in `Evaluation`, and any
        option of `Subtractor`.

    Raises
    ------
    InputError
        If a frame, a label or a mask is missing or damaged. No score comes from part of the data.

    Examples
    --------
    >>> scores = evaluate("synthetic", "mog", sequences=["camera-shake"])
    >>> list(scores.sequences)
    [('synthetic', 'camera-shake')]
    """
    settings = Evaluation.pick(options)
    detector = {name: options[name] for name in options if name not in declarations(Evaluation)}
    if method is not None:
        detector["method"] = method
    sequences = open_dataset(dataset, settings.sequences)

    if settings.masks is not None:
        if detector or settings.two_pass or settings.background:
            raise ValueError("Saved masks are scored as they are, with no method or its options")
        found = [find_masks(Path(settings.masks), each, len(sequences) == 1) for each in sequences]
        runs = list(map(score_masks, found, sequences))
        total = sum(map(len, found))
    else:
        if settings.background and len(sequences) > 1:
            raise ValueError(
                f"A background picture suits one sequence, not {len(sequences)}; choose one"
            )
        runs = [_score_method(sequence, settings, detector) for sequence in sequences]
        total = sum(len(sequence.numbers) for sequence in sequences)

    counts, done = {}, 0
    for sequence, run in zip(sequences, runs, strict=True):
        summed = Counts()
        for frame_counts in run:
            summed, done = summed + frame_counts, done + 1
            if progress:
                progress(done, total)
        counts[sequence.key] = check_scored(summed, sequence)
    return Scores(counts)


def check_scored(counts: Counts, sequence: LabelledSequence) -> Counts:
    """Return a sequence's counts, unless its labels left nothing to count."""
    if counts == Counts():
        raise InputError(f"{sequence}: every pixel is unknown or outside the region of interest")
    return counts


def _score_method(
    sequence: LabelledSequence, settings: Evaluation, detector: dict[str, Any]
) -> Iterator[Counts]:
    background = None
    if settings.background:
        channels = 1 if sequence.frame(sequence.numbers[0]).ndim == 2 else 3
        background = with_channels(read_image(settings.background), channels)
    subtractor = Subtractor(background=background, **detector)
    if settings.two_pass:
        step = max(1, len(sequence.numbers) // _FIRST_PASS_FRAMES)
        subtractor.prime(map(sequence.frame, sequence.numbers[::step]))

    pairs = (
        (sequence.frame(number), sequence.truth(number) if number in sequence.scored else None)
        for number in sequence.numbers
    )
    for frame, truth in prefetch(pairs):
        mask = subtractor.apply(frame)
        yield Counts() if truth is None else Counts.of(mask, truth)
