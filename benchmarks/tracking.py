"""The accuracy and the cost of tracking, as Markdown tables.

    python benchmarks/tracking.py [--video VIDEO --truth MOT_FILE] [--parts real,cost]

Parts:

    real        VIDEO as it is, mirrored, backwards, at other sizes, and without a look ahead
    generated   crowds and roads with exact truth
    nuisances   a walker beside insects, snow, lights, shadows or a flag; a road behind a tree
    cost        the time of tracking beside that of detection on VIDEO, and with many objects
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from timing.race import heading, row

import stillscene
from stillscene.evaluation.identities import read_boxes, score_tracks
from stillscene.evaluation.synthetic.crowds import true_boxes, vehicles, walkers
from stillscene.io import Frame
from stillscene.jobs.analyser import Analyser
from stillscene.jobs.settings import Settings
from stillscene.objects.tracking import Hindsight, Tracker

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import busy_scenes

SEEDS, ROUNDS = range(300, 306), 5
COLUMNS = "MOTA", "IDF1", "Switches", "Identities", "True identities"
FROM_ONE = np.array([1, 0, 1, 1, 0, 0])  # what MOT files add to frames and pixels


def detect(frames, fps):
    """Return the report of `detect`, and its boxes."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "frames.npy"), np.stack(frames))
        report = stillscene.detect(
            Path(folder, "frames.npy"), Path(folder, "out"), fps=fps, save="mot"
        )
        return report, read_boxes(report.out / "mot.txt") - FROM_ONE


def as_a_camera(frames, fps):
    """Return the boxes of a subtractor that is given nothing beforehand, and cannot look ahead."""
    subtractor = stillscene.Subtractor(track=True, fps=fps)
    found = enumerate(subtractor.locate(frame).objects for frame in frames)
    return np.array([(index, *each[:5]) for index, objects in found for each in objects], float)


def figures(scores):
    mota, idf1 = (np.mean([getattr(each, name) for each in scores]) for name in ("mota", "idf1"))
    counted = "switches", "identities", "true_identities"
    return (
        f"{mota:.3f}",
        f"{idf1:.3f}",
        *(sum(getattr(s, name) for s in scores) for name in counted),
    )


def real(settings):
    recording, truth = stillscene.read(settings.video), read_boxes(settings.truth) - FROM_ONE
    frames, fps = [frame.pixels for frame in recording], recording.fps
    mirrored, backwards = truth.copy(), truth.copy()
    mirrored[:, 2] = recording.width - truth[:, 2] - truth[:, 4]
    backwards[:, 0] = len(frames) - 1 - truth[:, 0]

    def score(name, changed, true):
        row(name, *figures([score_tracks(true, detect(changed, fps)[1])]))

    heading(settings.video.name, "Case", *COLUMNS)
    score("As it is", frames, truth)
    score("Mirrored", [frame[:, ::-1] for frame in frames], mirrored)
    score("Backwards", frames[::-1], backwards)
    for scale in (0.5, 0.75, 1.5):
        how = {
            "fx": scale,
            "fy": scale,
            "interpolation": cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC,
        }
        resized = [cv2.resize(frame, None, **how) for frame in frames]
        score(f"At {scale} times the size", resized, truth * [1, 1, *[scale] * 4])
    row("Without a look ahead", *figures([score_tracks(truth, as_a_camera(frames, fps))]))


def generated(settings):
    heading(f"Generated scenes, {len(SEEDS)} of each", "Case", *COLUMNS)
    for make in (walkers, vehicles):
        with_look_ahead, without = [], []
        for scene in map(make, SEEDS):
            frames, truth = [frame for frame, _ in scene], true_boxes(scene)
            with_look_ahead.append(score_tracks(truth, detect(frames, scene.fps)[1]))
            without.append(score_tracks(truth, as_a_camera(frames, scene.fps)))
        row(make.__name__, *figures(with_look_ahead))
        row(f"{make.__name__}, without a look ahead", *figures(without))


def nuisances(settings):
    def motion_in(scene):
        return busy_scenes.motion_in(detect([frame for frame, _ in scene], scene.fps)[0], scene)

    heading(
        f"Nuisances, {len(SEEDS)} scenes of each", "Beside", "Least of the walk", "Other motion, s"
    )
    for name in busy_scenes.NUISANCES:
        walks, others = [], []
        for scene in (busy_scenes.walker_and(name, seed) for seed in SEEDS):
            active = motion_in(scene)
            walk = slice(*(round(time * scene.fps) for time in busy_scenes.WALK))
            walks.append(active[walk].mean())
            others.append(f"{(active.sum() - active[walk].sum()) / scene.fps:.1f}")
        row(name, f"{min(walks):.0%}", ", ".join(others))
    scenes = [busy_scenes.road_behind_tree(seed) for seed in SEEDS]
    active = np.concatenate([motion_in(scene) for scene in scenes])
    traffic = np.concatenate([busy_scenes.traffic_in(scene) for scene in scenes])
    print(
        f"\nBehind a tree, events hold {active[traffic].mean():.1%} of the traffic's time, "
        f"and {active[~traffic].mean():.1%} of the rest."
    )


def split_time(frames, fps, skipped, **options):
    """Return the milliseconds a frame of detection, tracking and the rest, after some frames."""
    settings, size = Settings.from_options(**options), frames[0].shape[1::-1]
    analyser = Analyser(settings, frames[0].shape, size, fps, look_ahead=True)
    spent = Counter()

    def timed(owner, name):
        method = getattr(owner, name)

        def call(*arguments):
            started = time.perf_counter()
            result = method(*arguments)
            spent[name] += time.perf_counter() - started
            return result

        return mock.patch.object(owner, name, call)

    with (
        timed(Analyser, "examine"),
        timed(Tracker, "update"),
        timed(Analyser, "take"),
        timed(Hindsight, "add"),
    ):
        for index, pixels in enumerate(frames):
            if index == skipped:
                spent.clear()
            analyser.step(Frame(index, index / fps, pixels))
    parts = (
        spent["examine"] - spent["update"],
        spent["update"] + spent["add"],
        spent["take"] - spent["add"],
    )
    return 1000 * np.array(parts) / (len(frames) - skipped)


def cost(settings):
    if settings.video:
        heading(
            f"{settings.video.name}: ms a frame, and shares of detection; medians of {ROUNDS}",
            *("Threads", "Detection", "Tracker and look ahead", "Events and tracks' rows"),
        )
        recording = stillscene.read(settings.video)
        frames = [frame.pixels for frame in recording]
        for threads in (1, 2):
            rounds = [
                split_time(frames, recording.fps, 150, threads=threads) for _ in range(ROUNDS)
            ]
            detection, *others = np.median(rounds, axis=0)
            row(threads, f"{detection:.2f}", *(f"{ms:.2f} ({ms / detection:.1%})" for ms in others))

    heading("Many objects", "Objects", "Milliseconds a frame", "Microseconds an object")
    for side in (10, 32, 55):
        first = np.zeros((24 * side, 24 * side + 200), np.uint8)
        first[:, :-200] = np.tile(np.pad(np.full((8, 8), 200, np.uint8), 8), (side, side))
        frames = [0 * first] * 2 + [np.roll(first, step, axis=1) for step in range(150)]
        tracking = split_time(frames, 10, 110, method="mean", threshold=100, window=200)[1:].sum()
        row(f"{side**2:,}", f"{tracking:.2f}", f"{1000 * tracking / side**2:.1f}")


PARTS = {part.__name__: part for part in (real, generated, nuisances, cost)}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--video", type=Path)
    parser.add_argument("--truth", type=Path)
    parser.add_argument("--parts", type=lambda text: text.split(","), default=list(PARTS))
    settings = parser.parse_args()
    if unknown := set(settings.parts) - set(PARTS):
        parser.error(f"{min(unknown)} is not one of {', '.join(PARTS)}")
    for part in settings.parts:
        if part != "real" or (settings.video and settings.truth):
            PARTS[part](settings)


if __name__ == "__main__":
    main()
