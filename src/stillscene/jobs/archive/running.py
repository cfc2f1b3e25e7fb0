"""The user's side of a run: hand out the tasks, and keep the progress and files.csv up to date."""

import contextlib
import os
import queue
import time
from concurrent.futures import Future
from dataclasses import replace

from stillscene.jobs.archive.outcomes import ArchiveReport, Outcome
from stillscene.jobs.archive.planning import Job, Plan
from stillscene.jobs.archive.pools import Pool, open_pool
from stillscene.jobs.archive.run_directory import RunDirectory, open_run_directory
from stillscene.jobs.archive.working import Task, failure
from stillscene.jobs.recording.detect import Progress

_GLANCE_SECONDS = 0.25
_TABLE_SECONDS = 5.0


def run_archive(plan: Plan, progress: Progress | None) -> ArchiveReport:
    """Do what is left of a plan. Ctrl-C is raised once the jobs have closed their files."""
    dispatcher, began = _Dispatcher(plan, progress), time.monotonic()
    groups = dispatcher.left_to_do()
    with (
        open_pool(len(groups), plan.settings, plan.archive) as pool,
        open_run_directory(plan.out) as directory,
    ):
        try:
            dispatcher.write_table()
            dispatcher.do(groups, pool, directory)
        finally:
            dispatcher.write_table()
    dispatcher.report.elapsed = time.monotonic() - began
    return dispatcher.report


class _Dispatcher:
    def __init__(self, plan: Plan, progress: Progress | None) -> None:
        self.plan, self.progress = plan, progress
        pending = [Outcome(job.input, job.out) for job in plan.jobs]
        self.report = ArchiveReport(plan.out, pending, excluded=plan.excluded)
        self._running: dict[int, tuple[Task, Future[list[Outcome]]]] = {}
        self._ended: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._died: list[Task] = []
        self._glance_due = self._table_due = 0.0
        for job in plan.jobs:
            earlier = job.finished(plan.settings.output.save) if plan.archive.resume else None
            self._note(job, earlier or Outcome(job.input, job.out))

    def left_to_do(self) -> list[list[Job]]:
        """Group the jobs into tasks, the largest first, so that none is left to run alone."""
        jobs = [job for job in self.plan.jobs if not self.report.files[job.number].skipped]
        if jobs and self.plan.archive.continuous:
            for job in self.plan.jobs:  # Its worker will say how far back it had to go.
                self._note(job, Outcome(job.input, job.out))
            return [self.plan.jobs]
        return [[job] for job in sorted(jobs, key=_size, reverse=True)]

    def write_table(self) -> None:
        self._table_due = time.monotonic() + _TABLE_SECONDS
        if not self.plan.alone:
            self.report.write_table()

    def do(self, groups: list[list[Job]], pool: Pool, directory: RunDirectory) -> None:
        settings = self.plan.settings
        settings = replace(settings, detector={**settings.detector, "threads": pool.threads})
        try:
            for jobs in groups:
                self._start(Task(jobs, settings, directory, self.plan.archive.resume), pool)
            self._wait(pool, directory, self.progress)
            # A process may have died for want of memory, or of another task. Alone, it may not.
            for task in list(self._died):
                self._start(task, pool)
                self._wait(pool, directory, self.progress)
        except BaseException:
            directory.stop()
            self._wait(pool, directory, None)
            raise
        if self.progress:
            self.progress(len(self.plan.jobs), len(self.plan.jobs))

    def _start(self, task: Task, pool: Pool) -> None:
        future = pool.submit(task)
        future.add_done_callback(lambda _: self._ended.put(task.number))
        self._running[task.number] = task, future

    def _wait(self, pool: Pool, directory: RunDirectory, progress: Progress | None) -> None:
        while self._running:
            try:
                ended = [self._ended.get(timeout=_GLANCE_SECONDS)]
            except queue.Empty:  # Ctrl-C may have come between a task's end and its collection.
                ended = [number for number, (_, future) in self._running.items() if future.done()]
            for number in self._running.keys() & ended:
                self._collect(*self._running[number], pool)
                del self._running[number]
            if time.monotonic() >= self._glance_due:
                self._glance_due = time.monotonic() + _GLANCE_SECONDS
                self._glance(directory, progress)

    def _collect(self, task: Task, future: Future[list[Outcome]], pool: Pool) -> None:
        task.directory.remove_progress(task.number)
        try:
            outcomes = future.result()
        except Exception as error:
            save = task.settings.output.save
            if not task.directory.wanted:
                outcomes = [job.outcome() or Outcome(job.input, job.out) for job in task.jobs]
            else:
                several = len(task.jobs) > 1
                outcomes = [
                    (several and job.finished(save)) or failure(job, error) for job in task.jobs
                ]
                if isinstance(error, pool.deaths):
                    self._died.append(task)
        for job, outcome in zip(task.jobs, outcomes, strict=False):
            self._note(job, outcome)

    def _glance(self, directory: RunDirectory, progress: Progress | None) -> None:
        """Look at the tasks that are under way."""
        files, begun = self.report.files, 0.0
        for number, done in directory.read_progress().items():
            if number in self._running:
                begun += done % 1
                for job in self._running[number][0].jobs[: int(done)]:
                    if files[job.number].status == "pending" and (outcome := job.outcome()):
                        self._note(job, outcome)
        if progress:
            progress(sum(each.status != "pending" for each in files) + begun, len(files))
        if time.monotonic() >= self._table_due:
            with contextlib.suppress(OSError):  # It is written again at the end.
                self.write_table()

    def _note(self, job: Job, outcome: Outcome) -> None:
        """Record an outcome, with its paths as the user gave them."""
        out = self.plan.out if self.plan.alone else self.plan.out / job.out.name
        self.report.files[job.number] = replace(outcome, input=self.plan.named[job.number], out=out)


def _size(job: Job) -> int:
    return job.input.stat().st_size if os.path.isfile(job.input) else 0  # noqa: PTH113
