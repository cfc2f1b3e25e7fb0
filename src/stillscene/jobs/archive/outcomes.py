"""How each recording went: what `detect` returns for many, and files.csv holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from stillscene.io import Gap
from stillscene.io.finding import Exclusion
from stillscene.io.results.files import csv_lines, write_text

TABLE = "files.csv"
COLUMNS = (
    *("file", "status", "seconds", "gaps", "gap_seconds", "frames", "events", "objects"),
    *("start_time", "folder", "error"),
)
_MOST_NAMED = 10


def describe_exclusions(excluded: Iterable[Exclusion]) -> list[str]:
    """Return a line for each reason, with the first few paths that it applies to."""
    paths: defaultdict[str, list[str]] = defaultdict(list)
    for path, reason in excluded:
        paths[reason].append(str(path))
    for names in paths.values():
        if len(names) > _MOST_NAMED:
            names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED:,} more"]
    return [f"Not examined: {', '.join(names)}: {reason}" for reason, names in paths.items()]


@dataclass(frozen=True)
class Outcome:
    """One recording's part in a run. The run.json in `out` says more.

    Attributes
    ----------
    input, out : Path
        The recording, and its folder of results.
    status : {"complete", "partial", "failed", "pending"}
        As in `Report`; pending if the run stopped before this recording's turn.
    error : str or None
        Why it was not read to its end.
    seconds, gaps
        The footage that was examined, and what could not be read.
    frames, events, objects : int
    start_time : str or None
        The wall-clock time of the first frame, in ISO 8601.
    assumed : list of str
        What the results rest on, beyond the input and the settings, in words.
    skipped : bool
        Whether `resume` found the work done.
    crossings : dict
        For each line, the number of crossings in each direction.
    """

    input: Path
    out: Path
    status: Literal["complete", "partial", "failed", "pending"] = "pending"
    error: str | None = None
    seconds: float = 0.0
    gaps: list[Gap] = field(default_factory=list)
    frames: int = 0
    events: int = 0
    objects: int = 0
    start_time: str | None = None
    assumed: list[str] = field(default_factory=list)
    skipped: bool = False
    crossings: dict[str, dict[str, int]] = field(default_factory=dict)

    @classmethod
    def from_record(cls, input: Path, out: Path, record: Mapping[str, Any]) -> Self:
        """Summarise the contents of a run.json."""
        same = "status error seconds frames events objects start_time assumed"
        gaps = [Gap(**gap) for gap in record["gaps"]]
        fields = {name: record[name] for name in same.split()}
        return cls(input, out, gaps=gaps, crossings=record.get("crossings", {}), **fields)

    @property
    def gap_seconds(self) -> float:
        """The seconds of footage in the gaps."""
        return round(sum(gap.end - gap.start for gap in self.gaps), 6)


@dataclass
class ArchiveReport:
    """The outcome of `detect` for many recordings.

    Attributes
    ----------
    out : Path
    files : list of Outcome
        One for each recording, in the order of the inputs.
    elapsed : float
        Seconds that the run took.
    excluded : list of (path, reason)
        What lies under the inputs and may be footage, but was not examined.
    """

    out: Path
    files: list[Outcome] = field(repr=False)
    elapsed: float = 0.0
    excluded: list[Exclusion] = field(default_factory=list, repr=False)

    @property
    def status(self) -> Literal["complete", "partial", "failed"]:
        """Complete or failed if every recording is; otherwise partial."""
        found = {outcome.status for outcome in self.files}
        return (
            "complete" if found == {"complete"} else "partial" if found - {"failed"} else "failed"
        )

    @property
    def crossings(self) -> dict[str, dict[str, int]]:
        """For each line, the number of crossings in each direction, over all recordings."""
        totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for outcome in self.files:
            for line, counts in outcome.crossings.items():
                totals[line].update(counts)
        return {line: dict(counts) for line, counts in totals.items()}

    def write_table(self) -> None:
        """Replace files.csv."""
        rows = [
            (
                *(str(each.input), each.status, each.seconds, len(each.gaps), each.gap_seconds),
                *(each.frames, each.events, each.objects, each.start_time, each.out.name),
                each.error,
            )
            for each in self.files
        ]
        blanks = [""] * (len(COLUMNS) - 3)
        excluded = [(str(path), "excluded", *blanks, reason) for path, reason in self.excluded]
        text = csv_lines([COLUMNS, *rows, *excluded])
        # Excel takes CSV for UTF-8 only after a byte-order mark.
        write_text(self.out / TABLE, text if text.isascii() else f"\ufeff{text}")
