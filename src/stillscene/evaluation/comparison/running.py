"""`compare`: run every trial that is not already done, one at a time, and write the results."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from stillscene.evaluation.comparison.entries import PUBLISHED, REFINED, Entry, choose_entries
from stillscene.evaluation.comparison.folder import OwnFiles, adopt_older_files
from stillscene.evaluation.comparison.results import Results, Row
from stillscene.evaluation.comparison.sheets import sheets
from stillscene.evaluation.comparison.trials import FACTORS, Measurement, Trial, run_trial
from stillscene.evaluation.datasets import SYNTHETIC, Dataset, open_dataset
from stillscene.evaluation.scoring import Progress, Subset
from stillscene.parameters import declarations, parameter, unknown_name
from stillscene.worker import Worker, WorkerError

_REPORT = "report.html"


@dataclass(frozen=True, kw_only=True)
class ComparisonOptions(Subset):
    """What to compare, and how."""

    methods: tuple[str, ...] = parameter(
        ("all",),
        "Built-in methods, all, opencv, opencv:MOG2, bgslibrary, bgslibrary:PAWCS or module:Class. "
        "Options go in brackets, as in meanshift(bandwidth=4).",
    )
    variants: tuple[Literal["published", "refined"], ...] = parameter(
        (PUBLISHED, REFINED), "Run each method as published, with the scene stages, or both."
    )
    sweep: Literal["scores", "reruns", "none"] = parameter(
        "scores",
        "How to try other thresholds: rerun at the one that the score maps favour, rerun at every "
        "one, or not at all.",
    )
    save_masks: bool = parameter(False, "Write each method's masks as CDnet's results tree.")
    fps: float = parameter(25.0, "The frame rate of the sequences.", low=1e-6, high=1e6)
    threads: int = parameter(1, "Threads for each method, linear algebra included.", low=1)


@dataclass(frozen=True)
class Comparison:
    """What `compare` found.

    Attributes
    ----------
    rows
        One for each method and variant, with `.entry.label`, `.variant`, `.scores` (None unless it
        ran on every sequence), `.nanoseconds` and `.state_bytes` a pixel.
    failures
        One line for each trial that failed.
    status
        "complete"; "partial" if some trials failed; "failed" if all did.
    """

    rows: list[Row]
    failures: list[str]
    status: str


def compare(
    dataset: Dataset = SYNTHETIC,
    output: str | os.PathLike[str] = "comparison",
    *,
    progress: Progress | None = None,
    on_failure: Callable[[str], None] | None = None,
    **options: Any,
) -> Comparison:
    """Run many methods under the same rules, and write tables and a report.

    Trials run one at a time in a child process, on frames that are already decoded. Each is kept
    under ``output/trials`` as it finishes, and is not run again unless its data, code or settings
    change. After an interrupt the tables hold what was finished.

    Parameters
    ----------
    dataset
        A folder in CDnet's layout, or "synthetic"; see `open_dataset`.
    output
        The folder for ``scores.csv``, ``curves.csv``, the tables and ``report.html``.
    progress
        Called with the number of trials done, and the number known so far.
    on_failure
        Called with a line for each trial that fails. The rest go on.
    **options
        As declared in `ComparisonOptions`.

    Raises
    ------
    FileExistsError
        Before any trial, if a file would be replaced that is not as a comparison wrote it.
    """
    for name in options.keys() - declarations(ComparisonOptions).keys():
        raise TypeError(unknown_name("option", name, declarations(ComparisonOptions)))
    settings = ComparisonOptions(**options)
    entries = choose_entries(settings.methods, settings.variants)
    if not entries:
        raise ValueError("There is nothing to compare: name at least one method and one variant")
    results = Results(entries, open_dataset(dataset, settings.sequences), settings.sweep)
    runner = _Runner(results, settings, Path(output).absolute(), progress, on_failure)
    runner.claim_folder()
    try:
        with contextlib.closing(runner.worker):
            runner.run([(entry, 1.0) for entry in entries])
            runner.run([(entry, at) for entry in entries for at in results.other_factors(entry)])
    finally:
        runner.write_results()
    status = "failed" if not results.outcomes else "partial" if runner.failures else "complete"
    return Comparison(results.rows(), runner.failures, status)


@dataclass
class _Runner:
    """Runs the trials of one comparison, and keeps their outcomes in `results` and in `folder`."""

    results: Results
    settings: ComparisonOptions
    folder: Path
    progress: Progress | None
    on_failure: Callable[[str], None] | None

    def __post_init__(self) -> None:
        self.worker = Worker(self.settings.threads)
        self.failures: list[str] = []
        adopt_older_files(self.folder)
        self.files = OwnFiles(self.folder)

    def claim_folder(self) -> None:
        """Refuse the folder if anything that may be written would replace a file of the user's."""
        for name in (*sheets(self.results), _REPORT):
            self.files.require(Path(name))
        for entry in self.results.entries:
            for trial in self._trials([(entry, factor) for factor in FACTORS]):
                self.files.require(trial.file)
                if (folder := self._masks(trial)) and not self._kept(trial):
                    masks = OwnFiles(folder)
                    for number in trial.sequence.numbers:
                        masks.require(trial.mask_file(number))
        self.folder.mkdir(parents=True, exist_ok=True)

    def run(self, wanted: list[tuple[Entry, float]]) -> None:
        """Run each entry at a threshold factor on every sequence, unless that has been done."""
        results, pending = self.results, []
        for trial in self._trials(wanted):
            if kept := self._kept(trial):
                results.outcomes[trial.key] = kept
            else:
                pending.append(trial)
        total = len(results.outcomes) + len(results.errors) + len(pending)
        for trial in pending:
            self._run_one(trial)
            if self.progress:
                self.progress(len(results.outcomes) + len(results.errors), total)

    def write_results(self) -> None:
        """Write the tables and the report."""
        # Imported here, since the child process has no use for Matplotlib.
        from stillscene.evaluation.comparison.report import render_report

        for name, text in sheets(self.results).items():
            self.files.write(Path(name), text.encode(errors="replace"))
        page = render_report(self.results, self.failures, self.settings.threads)
        self.files.write(Path(_REPORT), page.encode(errors="replace"))

    def _trials(self, wanted: list[tuple[Entry, float]]) -> list[Trial]:
        """Go sequence by sequence, so that each is decoded once."""
        return [
            Trial(entry, factor, sequence, self.settings.fps, self.settings.threads)
            for sequence in self.results.sequences
            for entry, factor in wanted
        ]

    def _kept(self, trial: Trial) -> Measurement | None:
        kept, masks = trial.load(self.folder), self._masks(trial)
        if kept and masks:
            has_masks = kept.saved_masks and (masks / trial.mask_file(0)).parent.is_dir()
            return kept if has_masks else None
        return kept

    def _run_one(self, trial: Trial) -> None:
        try:
            outcome = self.worker.call(run_trial, trial, self._masks(trial))
        except WorkerError as error:
            self.results.errors[trial.key] = str(error)
            self.failures.append(f"{trial}: {error}")
            if self.on_failure:
                self.on_failure(self.failures[-1])
        else:
            trial.keep(self.files, outcome)
            self.results.outcomes[trial.key] = outcome

    def _masks(self, trial: Trial) -> Path | None:
        if not self.settings.save_masks or trial.factor != 1:
            return None
        return self.folder / "masks" / trial.entry.slug
