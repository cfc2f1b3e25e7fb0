"""A worker's side: one recording, or all the consecutive files of one camera."""

import contextlib
import math
import time
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from stillscene import __version__
from stillscene.io import InputError, read
from stillscene.jobs.archive.checkpoint import load_checkpoint, save_checkpoint
from stillscene.jobs.archive.outcomes import Outcome
from stillscene.jobs.archive.planning import Job
from stillscene.jobs.archive.run_directory import RunDirectory
from stillscene.jobs.recording.continuity import Continuity
from stillscene.jobs.recording.detect import detect_one
from stillscene.jobs.recording.priming import OPENING_FRAMES
from stillscene.jobs.settings import Settings

_POSTING_SECONDS = 0.25
_CHECKPOINT_SECONDS = 30.0


@dataclass(frozen=True)
class Task:
    """Jobs that one worker does in order. Several are one camera's files."""

    jobs: list[Job]
    settings: Settings
    directory: RunDirectory
    resume: bool
    version: str = __version__

    @property
    def number(self) -> int:
        """That of its first job."""
        return self.jobs[0].number


def work(task: Task) -> list[Outcome]:
    """Do a task, and return an outcome for each job that was begun before the run was stopped."""
    if task.version != __version__:
        raise RuntimeError(f"A worker has stillscene {__version__}, not {task.version}.")
    if not task.directory.path.is_dir():
        raise RuntimeError(
            f"A worker cannot see {task.directory.path.parents[1]}. Inputs and results must be on "
            "storage that every machine has under the same path."
        )
    worker = _Worker(task)
    if len(task.jobs) > 1:
        return worker.follow_camera()
    return [worker.do(task.jobs[0], task.settings, Continuity())] if task.directory.wanted else []


class _Worker:
    def __init__(self, task: Task) -> None:
        self.task, self.directory, self.compiling = task, task.directory, task.directory.compiling()
        self._due = time.monotonic() + _POSTING_SECONDS

    def do(self, job: Job, settings: Settings, continuity: Continuity) -> Outcome:
        """Detect in one recording. Whatever goes wrong is in the outcome."""

        def progress(done: float, total: int | None) -> None:
            if time.monotonic() >= self._due:
                self._due = time.monotonic() + _POSTING_SECONDS
                self.compiling.give_way()
                if not self.directory.wanted:
                    raise KeyboardInterrupt
                share = min(done / (total or math.inf), 0.99)
                files_done = job.number - self.task.number + share
                self.directory.write_progress(self.task.number, files_done)

        try:
            with self.directory.claim(job.out), self.compiling.joined():
                report = detect_one(
                    job.input,
                    job.out,
                    settings,
                    continuity=continuity,
                    progress=progress,
                    planned=job.fingerprint,
                )
        except KeyboardInterrupt:
            return job.outcome() or Outcome(job.input, job.out)
        except Exception as error:  # The method may be anybody's code.
            return failure(job, error)
        return Outcome.from_record(job.input, job.out, report.record())

    def follow_camera(self) -> list[Outcome]:
        """Take one model through all the files, and now and then save it between two of them."""
        jobs, out = self.task.jobs, self.task.jobs[0].out.parent
        outcomes, continuity = self._resumed(out) if self.task.resume else ([], Continuity())
        checkpoint_due = time.monotonic() + _CHECKPOINT_SECONDS
        for job in jobs[len(outcomes) :]:
            if not self.directory.wanted:
                break
            later = jobs[job.number + 1 : job.number + 1 + OPENING_FRAMES]  # enough to learn from
            continuity.following = [str(each.input) for each in later]
            # The last file is done again when more footage has come, as its events were ended.
            if outcomes and (not later or time.monotonic() >= checkpoint_due):
                with contextlib.suppress(OSError):  # Results have more right to the disk.
                    save_checkpoint(out, jobs[job.number - 1].fingerprint, continuity)
                checkpoint_due = time.monotonic() + _CHECKPOINT_SECONDS
            outcomes.append(self.do(job, self._timed(job, outcomes, continuity), continuity))
            if outcomes[-1].error and continuity.finder:
                continuity.finder.finish()  # No event goes on across footage that was not read.
        return outcomes

    def _resumed(self, out: Path) -> tuple[list[Outcome], Continuity]:
        """Return the outcomes up to the checkpoint, and its contents."""
        outcomes, settings = [], self.task.settings
        for job in self.task.jobs:
            outcome = job.finished(settings.output.save) or job.outcome()
            if not outcome or not (outcome.skipped or _is_unreadable(outcome)):
                break
            outcomes.append(outcome)
            if continuity := load_checkpoint(out, job.fingerprint, settings):
                return outcomes, continuity
        return [], Continuity()

    def _timed(self, job: Job, before: list[Outcome], continuity: Continuity) -> Settings:
        """Put a file on the camera's clock, and return its settings."""
        settings, clock = self.task.settings, self.task.settings.clock
        continuity.remarks = []
        if clock.time_pattern:
            first, start = (clock.start_of(each.input) for each in (self.task.jobs[0], job))
            assert first and start
            pause = (start - first).total_seconds() - continuity.clock
            if pause > _precision(clock.time_pattern):
                continuity.advance(pause)
                continuity.remarks.append(
                    f"No footage was read for {pause:.0f} s before this file."
                )
        elif clock.start_time:
            start = datetime.fromisoformat(clock.start_time) + timedelta(seconds=continuity.clock)
            known = not any(outcome.error for outcome in before)
            if not known:
                continuity.remarks.append("An earlier file failed, so the time of day is unknown.")
            return replace(
                settings, clock=replace(clock, start_time=start.isoformat() if known else None)
            )
        return settings


def failure(job: Job, error: BaseException) -> Outcome:
    """Return the outcome of a job that an error ended, with as much as its run.json knows."""
    message = " ".join(str(error).removeprefix(f"{job.input}: ").split()) or type(error).__name__
    return replace(job.outcome() or Outcome(job.input, job.out), status="failed", error=message)


def _is_unreadable(outcome: Outcome) -> bool:
    """Tell whether a file failed and still cannot be opened, so the model has missed nothing."""
    if outcome.status != "failed" or outcome.frames:
        return False
    try:
        read(outcome.input)
    except InputError:
        return True
    return False


def _precision(time_pattern: str) -> float:
    """Return by how many seconds the times in two names may be out."""
    return 1.0 if "%S" in time_pattern else 60.0 if "%M" in time_pattern else 3600.0
