"""What the histogram and the local basins each save in finding modes, as a Markdown table.

    python benchmarks/mode_finding.py [FOOTAGE ...] [--bandwidth 8]

FOOTAGE is videos or folders of images; without any, the synthetic street is used. The model runs
at its defaults until its windows hold what they do in the steady state. All three algorithms,
compiled and vectorised alike, then refit the same windows on one thread, and must agree bit for
bit. Each time is a whole refit, from samples to weighted modes.
"""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np

import stillscene
from stillscene.compute import Grid
from stillscene.compute.cpu import Cpu
from stillscene.evaluation.synthetic import named_scene
from stillscene.evaluation.tables import markdown
from stillscene.models.meanshift.model import MeanShift
from stillscene.models.meanshift.settings import MeanShiftSettings

FRAMES = 550
ROWS = 24
TURNS = 5
TARGET = 20


def steady_windows(frames):
    """Return the windows of a few evenly spread rows, as (1, rows, width, channels, samples)."""
    subtractor = stillscene.Subtractor("meanshift", threads=1)
    for frame in itertools.islice(frames, FRAMES):
        subtractor.apply(frame)
    windows = subtractor._pipeline.detector.model.samples.get()
    return windows[:, np.linspace(0, windows.shape[1] - 1, ROWS).astype(int)]


def time_algorithms(windows, bandwidth):
    """Return the least CPU time of each algorithm, in nanoseconds a histogram."""
    _, height, width, channels, samples = windows.shape
    models, least = {}, {}
    for algorithm in ("standard", "histogram", "basins"):
        settings = MeanShiftSettings(algorithm=algorithm, bandwidth=bandwidth)
        models[algorithm] = MeanShift(Grid(height, width, device=Cpu(1)), channels, settings)
        models[algorithm].samples.set(windows)
    for _, (algorithm, model) in itertools.product(range(TURNS), models.items()):
        model.refit(samples)
        start = time.thread_time_ns()
        model.grid.flush()
        spent = (time.thread_time_ns() - start) / (height * width * channels)
        least[algorithm] = min(spent, least.get(algorithm, spent))
    for model in models.values():
        np.testing.assert_array_equal(model.bells.get(), models["standard"].bells.get())
    return least.values()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("footage", nargs="*", type=Path, metavar="FOOTAGE")
    parser.add_argument("--bandwidth", type=float, default=MeanShiftSettings().bandwidth)
    settings = parser.parse_args()
    clips = [
        ((path.resolve().parent if path.name == "input" else path).stem, stillscene.read(path))
        for path in settings.footage
    ] or [("synthetic", (frame for frame, _ in named_scene("demo", 320, 240)))]

    rows = [["Clip", "Occupied bins", "Standard, ns", "Histogram, ns", "Basins, ns"]]
    rows[0] += ["Histogram gives", "Basins give", "Together", "Target"]
    for name, frames in clips:
        windows = steady_windows(frames)
        bins = 1 + np.count_nonzero(np.diff(np.sort(windows)), axis=-1).mean()
        times = standard, histogram, basins = time_algorithms(windows, settings.bandwidth)
        gains = standard / histogram, histogram / basins, standard / basins
        cells = [f"{spent:,.0f}" for spent in times] + [f"{gain:.1f}x" for gain in gains]
        rows.append([name, f"{bins:.1f}", *cells, f"{TARGET}x"])
    print(f"## Mode finding, for one channel's window, h = {settings.bandwidth:g}\n")
    print(markdown(rows))


if __name__ == "__main__":
    main()
