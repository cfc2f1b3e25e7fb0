"""Many recordings: what two jobs gain, what each clip costs beyond its frames, what Dask adds.

    python benchmarks/archives.py [VIDEO] [--parts jobs,clips,dask] [--size 640x360] [--clips 200]

VIDEO is resized, looped and cut into H.264 files; without it a synthetic scene is used. Every time
is that of a whole `stillscene detect` process, with a warm kernel cache. The cases take turns for
some rounds, because other work on the machine moves single times by more than the targets' margins.
"""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import psutil

import stillscene
from stillscene.evaluation.synthetic import named_scene
from stillscene.io.images import resize, with_channels
from stillscene.io.results.video import VideoFile

FPS = 25
ONE_THREAD = ("--jobs", "1", "--threads", "1")
Row = tuple[str, str, str]


class Bench:
    def __init__(self, folder: Path, arguments: argparse.Namespace) -> None:
        self.folder, self.arguments = folder, arguments
        self.size = tuple(map(int, arguments.size.split("x")))
        if arguments.video:
            frames = stillscene.read(arguments.video, end=16)
            self.frames = [resize(with_channels(f.pixels, 3), *self.size) for f in frames]
        else:
            self.frames = [frame for frame, _ in named_scene("demo", *self.size)]

    def encode(self, name: str, frames: Iterable) -> Path:
        with closing(VideoFile(self.folder / name, *self.size, FPS)) as video:
            for index, frame in enumerate(frames):
                video.write(frame, index / FPS)
        return self.folder / name

    def archive(self, name: str, sources: list[Path], count: int) -> Path:
        (self.folder / name).mkdir()
        for number, source in zip(range(count), itertools.cycle(sources)):
            os.link(source, self.folder / name / f"{number}.mp4")
        return self.folder / name

    def run(self, inputs: list[Path], *options: str) -> float:
        """Time one command for each input, all at once."""
        shutil.rmtree(out := self.folder / "out", ignore_errors=True)
        detect = [sys.executable, "-m", "stillscene", "detect", "-q"]
        clock = _children_cpu if self.arguments.cpu_time else time.perf_counter
        began = clock()
        commands = [[*detect, each, "-o", out / each.stem, *options] for each in inputs]
        processes = [subprocess.Popen(command) for command in commands]
        if {process.wait() for process in processes} != {0}:
            sys.exit("stillscene detect failed")
        return clock() - began

    def run_on_dask(self, files: Path) -> float:
        """Time the command on a new cluster, whose scheduler shares the workers' cores."""
        from distributed import LocalCluster

        loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
            return self.run([files], "--scheduler", cluster.scheduler_address)

    def in_turns(self, *cases: Callable[[], float]) -> np.ndarray:
        """Return each case's time in each round."""
        return np.array([[case() for case in cases] for _ in range(self.arguments.rounds)]).T

    def clips(self, minute: Path) -> Iterator[Row]:
        """The frames' cost is that of 50 seconds more of the same footage in one file."""
        count, seconds = self.arguments.clips, range(0, len(self.frames) - FPS + 1, FPS)
        cuts = [self.encode(f"cut{at}.mp4", self.frames[at : at + FPS]) for at in seconds]
        inputs = [self.archive("many", cuts, count + 2), self.archive("few", cuts, 2), minute]
        for name, save in (("objects and events", ("--save", "objects,events")), ("default", ())):
            cases = [partial(self.run, [each], *ONE_THREAD, *save) for each in inputs]
            many, few, whole, part = self.in_turns(*cases, partial(cases[-1], "--end", "10"))
            clip, second = 1000 * (many - few) / count, 1000 * (whole - part) / 50
            figure = _summary(clip - second, "{:.0f} ms", clip, second)
            yield f"A one-second clip beyond its frames, saving {name}", figure, "at most 50 ms"

    def long_files(self, minute: Path, parts: list[str]) -> Iterator[Row]:
        count = self.arguments.minutes
        files = self.archive("minutes", [minute], count)
        halves = [self.archive(f"half{i}", [minute], (count + i) // 2) for i in range(2)]
        cases = {"two": partial(self.run, [files], "--jobs", "2", "--threads", "1")}
        if "dask" in parts:
            cases["dask"] = partial(self.run_on_dask, files)
        if "jobs" in parts:
            cases["apart"] = partial(self.run, halves, *ONE_THREAD)
            cases["one"] = partial(self.run, [files], *ONE_THREAD)
        times = dict(zip(cases, self.in_turns(*cases.values()), strict=True))
        two = times["two"]
        if "jobs" in parts:
            one, apart = times["one"], times["apart"]
            figure = _summary(one / two, "{:.2f}x", one, two)
            yield "Two jobs against one single-threaded job", figure, "at least 1.8x"
            figure = _summary(one / apart, "{:.2f}x", one, apart)
            yield "Two separate commands with half the files each", figure, "the machine's limit"
        if "dask" in parts:
            figure = _summary(times["dask"] / two - 1, "{:+.1%}", times["dask"], two)
            yield "Two Dask workers against two local jobs", figure, "at most +10%"


def _summary(figures: np.ndarray, form: str, first: np.ndarray, second: np.ndarray) -> str:
    """Give the median and range of a figure, and the medians of the two times behind it."""
    low, median, high = map(form.format, np.percentile(figures, [0, 50, 100]))
    return f"{median} ({low} to {high}; {np.median(first):.1f} and {np.median(second):.1f})"


def _children_cpu() -> float:
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", nargs="?")
    parser.add_argument("--parts", default="jobs,clips,dask")
    parser.add_argument("--size", default="640x360")
    parser.add_argument("--clips", type=int, default=200, help="one-second clips")
    parser.add_argument("--minutes", type=int, default=8, help="minute-long files")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cpu-time", action="store_true", help="for clips, on a busy machine")
    arguments = parser.parse_args()
    parts = arguments.parts.split(",")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments)
        there_and_back = itertools.cycle(bench.frames + bench.frames[::-1])
        minute = bench.encode("minute.mp4", itertools.islice(there_and_back, 60 * FPS))
        bench.run([minute], "--end", "16")
        print(f"| At {arguments.size} | Median (range; times) | Target |\n|---|---|---|")
        rows = [bench.clips(minute)] if "clips" in parts else []
        rows += [bench.long_files(minute, parts)] if {"jobs", "dask"} & set(parts) else []
        for row in itertools.chain(*rows):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
