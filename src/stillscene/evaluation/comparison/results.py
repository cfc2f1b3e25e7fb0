"""From the trials' outcomes to rows, curves, and thresholds chosen on the other sequences."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from stillscene.evaluation.comparison.entries import REFINED, Entry
from stillscene.evaluation.comparison.trials import FACTORS, Key, Measurement
from stillscene.evaluation.datasets import LabelledSequence
from stillscene.evaluation.metrics import Counts, Metrics, Scores, mean

NOT_RUN = "not run"


@dataclass(frozen=True)
class Cell:
    """A row's result on one sequence: the threshold factor used, and an outcome or an error."""

    factor: float | None
    outcome: Measurement | None
    error: str


@dataclass(frozen=True)
class Row:
    """A method's variant on every sequence: one line of a comparison's tables.

    Attributes
    ----------
    entry
        The method and its variant.
    tuned
        Whether each sequence ran at the threshold that is best on the others.
    cells
        The result on each sequence.
    """

    entry: Entry
    tuned: bool
    cells: dict[LabelledSequence, Cell]

    @property
    def variant(self) -> str:
        """The variant's name in tables."""
        return f"{self.entry.variant}-tuned" if self.tuned else self.entry.variant

    @property
    def scores(self) -> Scores | None:
        """The scores, if every sequence has one: a mean over fewer would not be comparable."""
        counts = {key.key: cell.outcome.counts for key, cell in self.cells.items() if cell.outcome}
        return Scores(counts) if len(counts) == len(self.cells) else None

    @property
    def nanoseconds(self) -> float:
        """The time for each pixel, over all the frames that ran."""
        return 1e9 * sum(o.seconds for o in self._outcomes) / sum(o.pixels for o in self._outcomes)

    @property
    def state_bytes(self) -> float | None:
        """The state for each pixel on the median sequence, if the method tells it."""
        sizes = sorted(each.state_bytes for each in self._outcomes if each.state_bytes is not None)
        return sizes[len(sizes) // 2] if sizes else None

    @property
    def _outcomes(self) -> list[Measurement]:
        return [cell.outcome for cell in self.cells.values() if cell.outcome]


@dataclass(frozen=True)
class Curve:
    """Mean metrics by threshold factor, from real `runs` or from cuts through the `scores`."""

    entry: Entry
    source: Literal["runs", "scores"]
    points: dict[float, Metrics]


@dataclass
class Results:
    """Everything that a comparison has found so far."""

    entries: list[Entry]
    sequences: list[LabelledSequence]
    sweep: str
    outcomes: dict[Key, Measurement] = field(default_factory=dict)
    errors: dict[Key, str] = field(default_factory=dict)

    def other_factors(self, entry: Entry) -> list[float]:
        """Return the thresholds to run besides the default, once that has run everywhere."""
        if not self._finished(entry, 1.0):
            return []
        factors = {factor for each in self.sequences for factor in self._candidates(entry, each)}
        return sorted(factors - {1.0})

    def rows(self) -> list[Row]:
        """Return each entry's row, followed by its tuned row if it can have one."""
        rows = []
        for entry in self.entries:
            cells = {each: self._cell(entry, 1.0, each) for each in self.sequences}
            rows.append(Row(entry, False, cells))
            if self._sweeps(entry) and len(self.sequences) > 1:
                cells = {each: self._tuned_cell(entry, each) for each in self.sequences}
                rows.append(Row(entry, True, cells))
        return rows

    def curves(self) -> list[Curve]:
        """Return the precision-recall curves of the entries that ran on every sequence."""
        curves = []
        for entry in self.entries:
            if self._finished(entry, 1.0) != self.sequences:
                continue
            runs = {
                factor: self._mean(entry, factor, self.sequences)
                for factor in FACTORS
                if self._finished(entry, factor) == self.sequences
            }
            curves.append(Curve(entry, "runs", runs))
            if self._reads_scores(entry) and (cuts := self._cuts(entry, self.sequences)):
                curves.append(Curve(entry, "scores", cuts))
        return curves

    def _sweeps(self, entry: Entry) -> bool:
        return entry.tunable and self.sweep != "none"

    def _reads_scores(self, entry: Entry) -> bool:
        return entry.ours and self.sweep != "reruns"

    def _finished(self, entry: Entry, factor: float) -> list[LabelledSequence]:
        return [each for each in self.sequences if (entry, factor, each) in self.outcomes]

    def _mean(self, entry: Entry, factor: float, sequences: list[LabelledSequence]) -> Metrics:
        return mean(self.outcomes[entry, factor, each].counts.metrics() for each in sequences)

    def _others(self, entry: Entry, held_out: LabelledSequence) -> list[LabelledSequence]:
        return [each for each in self._finished(entry, 1.0) if each is not held_out]

    def _cuts(self, entry: Entry, sequences: list[LabelledSequence]) -> dict[float, Metrics]:
        maps = [self.outcomes[entry, 1.0, each].from_scores for each in sequences]
        maps = [cuts for cuts in maps if cuts[0] != Counts()]
        return {
            factor: mean(counts.metrics() for counts in column)
            for factor, column in zip(FACTORS, zip(*maps, strict=True), strict=False)
        }

    def _candidates(self, entry: Entry, held_out: LabelledSequence) -> list[float]:
        """Return the thresholds to choose among for a sequence, the default first.

        A score map shows neither clean-up nor how a threshold changes what is learnt, so it only
        puts a candidate forward, and real runs decide. The scene stages remove most of the noise
        that a higher cut would, so with them it is trusted for just one step.
        """
        if not self._sweeps(entry):
            return [1.0]
        if not self._reads_scores(entry):
            return _default_first(FACTORS)
        cuts = self._cuts(entry, self._others(entry, held_out))
        eligible = _default_first(cuts)[: 3 if entry.variant == REFINED else None]
        return [1.0, max(eligible, key=lambda at: cuts[at]["f_measure"], default=1.0)]

    def _tuned_cell(self, entry: Entry, held_out: LabelledSequence) -> Cell:
        others, merit = self._others(entry, held_out), {}
        for factor in self._candidates(entry, held_out):
            cells = [self._cell(entry, factor, each) for each in others]
            if not others or any(cell.error == NOT_RUN for cell in cells):
                return Cell(None, None, self.errors.get((entry, 1.0, held_out), NOT_RUN))
            if not any(cell.error for cell in cells):
                merit[factor] = self._mean(entry, factor, others)["f_measure"]
        return self._cell(entry, max(merit, key=merit.__getitem__), held_out)

    def _cell(self, entry: Entry, factor: float, sequence: LabelledSequence) -> Cell:
        outcome = self.outcomes.get(key := (entry, factor, sequence))
        return Cell(factor, outcome, "" if outcome else self.errors.get(key, NOT_RUN))


def _default_first(factors: Iterable[float]) -> list[float]:
    """Order thresholds so that, of two that tie, the one nearer the default wins."""
    return sorted(factors, key=lambda factor: max(factor, 1 / factor))
