"""One method, at one threshold, on one sequence: running it, and keeping what it gave."""

import base64
import contextlib
import dataclasses
import hashlib
import json
import math
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stillscene.atomic import atomic
from stillscene.evaluation import labels
from stillscene.evaluation.comparison.entries import Entry
from stillscene.evaluation.comparison.peers import Peer
from stillscene.evaluation.datasets import LabelledSequence
from stillscene.evaluation.metrics import Counts
from stillscene.evaluation.scoring import check_scored
from stillscene.io.frames import Pixels
from stillscene.io.results.files import write_text

FACTORS = (0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 2.8)
"""The thresholds that are tried, as multiples of a method's own."""

_SCORE_MAP_EVERY = 5  # scored frames
_WARM_UP_FRAMES = 120
_MOST_BYTES_HELD = 2**31
_EXAMPLE_CANDIDATES = 16


@dataclass(frozen=True)
class Measurement:
    """What a trial gave.

    Attributes
    ----------
    seconds, frames, pixels
        The time spent in the detector, and the frames and pixels that it went through.
    state_bytes
        The size of its state for each pixel of the frame, if it tells.
    from_scores
        For each of `FACTORS`, the counts that cutting the score map there gives; or nothing.
    example
        The foreground of the sequence's `example_number`, as packed bits in text.
    saved_masks
        Whether the masks were written.
    """

    counts: Counts
    seconds: float
    frames: int
    pixels: int
    state_bytes: float | None
    from_scores: list[Counts]
    example: str
    saved_masks: bool

    def example_mask(self, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        """Unpack `example`."""
        packed = np.frombuffer(zlib.decompress(base64.b64decode(self.example)), np.uint8)
        return np.unpackbits(packed, count=shape[0] * shape[1]).reshape(shape).astype(bool)


@dataclass(frozen=True)
class Trial:
    """A cell of the comparison. `factor` multiplies the method's threshold."""

    entry: Entry
    factor: float
    sequence: LabelledSequence
    fps: float
    threads: int

    def __str__(self) -> str:
        threshold = "" if self.factor == 1 else f", threshold x{self.factor:g}"
        return f"{self.entry.label} ({self.entry.variant}{threshold}) on {self.sequence}"

    def load(self, folder: Path) -> Measurement | None:
        """Return the outcome that was kept, unless the data, the code or a setting has changed."""
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
            kept = json.loads(self._file(folder).read_bytes())
            if kept.pop("identity") == self._identity():
                kept["counts"] = Counts(**kept["counts"])
                kept["from_scores"] = [Counts(**counts) for counts in kept["from_scores"]]
                return Measurement(**kept)
        return None

    def keep(self, folder: Path, outcome: Measurement) -> None:
        """Write the outcome where `load` finds it."""
        self._file(folder).parent.mkdir(parents=True, exist_ok=True)
        kept = {"identity": self._identity(), **dataclasses.asdict(outcome)}
        write_text(self._file(folder), json.dumps(kept))

    def _file(self, folder: Path) -> Path:
        return folder / self.entry.slug / f"{self.sequence}-x{self.factor:g}.json"

    def _identity(self) -> str:
        facts = (self.entry, self.factor, self.sequence.fingerprint, self.fps, self.threads)
        return hashlib.sha256(ascii((facts, FACTORS)).encode()).hexdigest()


def example_number(sequence: LabelledSequence) -> int:
    """Choose the frame to show, from the labels alone: one of those with the most foreground."""
    scored = sorted(sequence.scored)
    candidates = scored[:: max(1, len(scored) // _EXAMPLE_CANDIDATES)]
    return max(candidates, key=lambda n: np.count_nonzero(sequence.truth(n) == labels.FOREGROUND))


class _Decoded:
    """A sequence in memory, as far as it fits, so that the methods share one decoding of it."""

    def __init__(self, sequence: LabelledSequence) -> None:
        self.identity = sequence.key, sequence.fingerprint
        self.frame: Callable[[int], Pixels] = sequence.frame
        self.truth: Callable[[int], NDArray[np.uint8]] = sequence.truth
        first = sequence.frame(sequence.numbers[0])
        size = first.nbytes * len(sequence.numbers) + math.prod(first.shape[:2]) * len(
            sequence.scored
        )
        if size <= _MOST_BYTES_HELD:
            self.frame = {n: sequence.frame(n) for n in sequence.numbers}.__getitem__
            self.truth = {n: sequence.truth(n) for n in sequence.scored}.__getitem__
        self.example = example_number(sequence)


class _Ours:
    """A `Subtractor` behind the methods of a `Peer`."""

    def __init__(self, trial: Trial) -> None:
        from stillscene.subtractor import Subtractor

        options = {"fps": trial.fps, "threads": trial.threads, **trial.entry.options}
        options["sensitivity"] = options.get("sensitivity", 1) / trial.factor
        self.subtractor = Subtractor(trial.entry.method, **options)

    def prepare(self, frame: Pixels) -> Pixels:
        return frame

    def apply(self, frame: Pixels) -> Pixels:
        return self.subtractor.apply(frame)


_latest: list[_Decoded] = []
_warmed: set[tuple[Any, ...]] = set()


def run_trial(trial: Trial, masks: Path | None) -> Measurement:
    """Run a trial, timing the detector alone. Write every mask into `masks`, if it is given."""
    sequence = trial.sequence
    if not _latest or _latest[0].identity != (sequence.key, sequence.fingerprint):
        _latest.clear()
        _latest.append(_Decoded(sequence))
    decoded = _latest[0]
    _warm_up(trial, decoded)
    if masks:
        masks.mkdir(parents=True, exist_ok=True)

    detector = _detector(trial)
    reads_scores = isinstance(detector, _Ours) and trial.factor == 1
    score_maps = set(sorted(sequence.scored)[::_SCORE_MAP_EVERY]) if reads_scores else set()
    counts, from_scores = Counts(), [Counts()] * len(FACTORS) * reads_scores
    seconds, example = 0.0, b""
    for number in sequence.numbers:
        frame = detector.prepare(decoded.frame(number))
        result, started = None, time.perf_counter()
        if isinstance(detector, _Ours) and number in score_maps:
            result = detector.subtractor.process(frame)
        mask = result.mask if result else detector.apply(frame)
        seconds += time.perf_counter() - started
        if number in sequence.scored:
            counts += Counts.of(mask, decoded.truth(number))
        if result:
            cuts = _cut(result.score, decoded.truth(number))
            from_scores = [total + cut for total, cut in zip(from_scores, cuts, strict=True)]
        if number == decoded.example:
            example = zlib.compress(np.packbits(mask == labels.FOREGROUND).tobytes())
        if masks:
            with atomic(masks / f"bin{number:06d}.png") as partial:
                binary = (mask == labels.FOREGROUND) * np.uint8(255)
                Image.fromarray(binary).save(partial, "PNG", compress_level=1)
    return Measurement(
        check_scored(counts, sequence),
        seconds,
        frames=len(sequence.numbers),
        pixels=len(sequence.numbers) * mask.size,
        state_bytes=detector.subtractor.nbytes / mask.size if isinstance(detector, _Ours) else None,
        from_scores=from_scores,
        example=base64.b64encode(example).decode(),
        saved_masks=masks is not None,
    )


def _detector(trial: Trial) -> _Ours | Peer:
    entry = trial.entry
    if entry.ours:
        return _Ours(trial)
    return Peer(entry.method, entry.options, trial.factor, trial.threads)


def _warm_up(trial: Trial, decoded: _Decoded) -> None:
    """Let a spare detector compile or load its kernels, which is no part of a method's speed."""
    first = decoded.frame(trial.sequence.numbers[0])
    kind = trial.entry, first.ndim, first.dtype
    if trial.entry.ours and kind not in _warmed:
        spare = _Ours(trial)
        for number in trial.sequence.numbers[:_WARM_UP_FRAMES]:
            spare.apply(decoded.frame(number)[:64, :64])
        _warmed.add(kind)


def _cut(score: NDArray[np.float32], truth: NDArray[np.uint8]) -> list[Counts]:
    return [Counts.of((score > factor) * np.uint8(255), truth) for factor in FACTORS]
