"""One method, at one threshold, on one sequence: running it, and keeping what it gave."""

import base64
import contextlib
import dataclasses
import hashlib
import io
import json
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stillscene.evaluation import labels
from stillscene.evaluation.comparison.entries import Entry
from stillscene.evaluation.comparison.folder import OwnFiles
from stillscene.evaluation.comparison.peers import Peer
from stillscene.evaluation.datasets import LabelledSequence
from stillscene.evaluation.metrics import Counts
from stillscene.evaluation.scoring import check_scored
from stillscene.io.frames import Pixels
from stillscene.subtractor import Subtractor

Key = tuple[Entry, float, LabelledSequence]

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
    """One entry on one sequence, at `factor` times its own threshold."""

    entry: Entry
    factor: float
    sequence: LabelledSequence
    fps: float
    threads: int

    def __str__(self) -> str:
        threshold = "" if self.factor == 1 else f", threshold x{self.factor:g}"
        return f"{self.entry.label} ({self.entry.variant}{threshold}) on {self.sequence}"

    @property
    def key(self) -> Key:
        """What tells it from the comparison's other trials."""
        return self.entry, self.factor, self.sequence

    @property
    def file(self) -> Path:
        """Where its outcome is kept, within the comparison's folder."""
        category, name = self.sequence.key
        return Path("trials", self.entry.slug, category, f"{name}-x{self.factor:g}.json")

    def mask_file(self, number: int) -> Path:
        """Return where CDnet's results tree has a frame's mask."""
        return Path("results", *self.sequence.key, f"bin{number:06d}.png")

    def load(self, folder: Path) -> Measurement | None:
        """Return the outcome that was kept, unless the data, the code or a setting has changed."""
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
            kept = json.loads((folder / self.file).read_bytes())
            if kept.pop("identity") == self._identity():
                kept["counts"] = Counts(**kept["counts"])
                kept["from_scores"] = [Counts(**counts) for counts in kept["from_scores"]]
                return Measurement(**kept)
        return None

    def keep(self, files: OwnFiles, outcome: Measurement) -> None:
        """Write the outcome where `load` finds it."""
        kept = {"identity": self._identity(), **dataclasses.asdict(outcome)}
        files.write(self.file, json.dumps(kept).encode())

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
        pixels = first.shape[0] * first.shape[1]
        size = first.nbytes * len(sequence.numbers) + pixels * len(sequence.scored)
        if size <= _MOST_BYTES_HELD:
            self.frame = {n: sequence.frame(n) for n in sequence.numbers}.__getitem__
            self.truth = {n: sequence.truth(n) for n in sequence.scored}.__getitem__
        self.example = example_number(sequence)


_latest: list[_Decoded] = []
_warmed: set[tuple[Any, ...]] = set()


def run_trial(trial: Trial, masks: Path | None) -> Measurement:
    """Run a trial, timing the detector alone. Write every mask under `masks`, if it is given."""
    sequence = trial.sequence
    if not _latest or _latest[0].identity != (sequence.key, sequence.fingerprint):
        _latest.clear()
        _latest.append(_Decoded(sequence))
    decoded = _latest[0]
    files = OwnFiles(masks) if masks else None
    detector: Subtractor | Peer
    if trial.entry.ours:
        _warm_up(trial, decoded)
        detector = _subtractor(trial)
    else:
        detector = Peer(trial.entry.method, trial.entry.options, trial.factor, trial.threads)

    score_maps: set[int] = set()
    counts, from_scores = Counts(), []
    if trial.entry.ours and trial.factor == 1:
        score_maps = set(sorted(sequence.scored)[::_SCORE_MAP_EVERY])
        from_scores = [Counts()] * len(FACTORS)
    seconds, example = 0.0, b""
    for number in sequence.numbers:
        mask, score, taken = _detect(detector, decoded.frame(number), number in score_maps)
        seconds += taken
        if number in sequence.scored:
            counts += Counts.of(mask, decoded.truth(number))
        if score is not None:
            cuts = _cut(score, decoded.truth(number))
            from_scores = [total + cut for total, cut in zip(from_scores, cuts, strict=True)]
        if number == decoded.example:
            example = zlib.compress(np.packbits(mask == labels.FOREGROUND).tobytes())
        if files:
            files.write(trial.mask_file(number), _png(mask == labels.FOREGROUND))
    return Measurement(
        check_scored(counts, sequence),
        seconds,
        frames=len(sequence.numbers),
        pixels=len(sequence.numbers) * mask.size,
        state_bytes=detector.nbytes / mask.size if isinstance(detector, Subtractor) else None,
        from_scores=from_scores,
        example=base64.b64encode(example).decode(),
        saved_masks=masks is not None,
    )


def _subtractor(trial: Trial) -> Subtractor:
    options = {"fps": trial.fps, "threads": trial.threads, **trial.entry.options}
    options["sensitivity"] = options.get("sensitivity", 1) / trial.factor
    return Subtractor(trial.entry.method, **options)


def _detect(
    detector: Subtractor | Peer, frame: Pixels, with_score: bool
) -> tuple[Pixels, NDArray[np.float32] | None, float]:
    """Return a frame's mask, its score map if wanted, and the seconds spent in the detector."""
    if isinstance(detector, Peer):
        frame = detector.prepare(frame)
    started = time.perf_counter()
    result = detector.process(frame) if isinstance(detector, Subtractor) and with_score else None
    mask = result.mask if result else detector.apply(frame)
    seconds = time.perf_counter() - started
    return mask, result.score if result else None, seconds


def _warm_up(trial: Trial, decoded: _Decoded) -> None:
    """Let a spare detector compile or load its kernels, which is no part of a method's speed."""
    first = decoded.frame(trial.sequence.numbers[0])
    kind = trial.entry, first.ndim, first.dtype
    if kind not in _warmed:
        spare = _subtractor(trial)
        for number in trial.sequence.numbers[:_WARM_UP_FRAMES]:
            spare.apply(decoded.frame(number)[:64, :64])
        _warmed.add(kind)


def _png(foreground: NDArray[np.bool_]) -> bytes:
    Image.fromarray(foreground * np.uint8(255)).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def _cut(score: NDArray[np.float32], truth: NDArray[np.uint8]) -> list[Counts]:
    return [Counts.of((score > factor) * np.uint8(255), truth) for factor in FACTORS]
