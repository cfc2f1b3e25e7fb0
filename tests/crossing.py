"""A square that crosses a scene, and a model that finds it exactly, for the tests of jobs."""

import csv
import json

import av
import numpy as np

from stillscene.jobs.live import Camera
from stillscene.jobs.live.analysis import Analysis
from stillscene.jobs.live.reporting import Reporter
from stillscene.models.base import Model

WIDTH, HEIGHT, SIDE, FPS = 64, 48, 10, 20
EXACT = {"method": "crossing:FirstFrame"}


class FirstFrame(Model):
    """Foreground is whatever differs much from the first frame."""

    def __init__(self, grid, channels, settings):
        super().__init__(grid, channels, settings)
        self.picture = grid.image(np.uint8, channels)

    def start(self, frame):
        self.picture.set(frame.get())

    def score(self, frame, score):
        distance = abs(frame.get().astype(int) - self.picture.get()).max(axis=-1, keepdims=True)
        score.set(distance.astype(np.uint8))

    def learn(self, frame, mask, seconds):
        pass

    def background(self, out):
        out.set(self.picture.get())


def box(step):
    """Return (left, top, width, height) of the square, `step` frames after it appears."""
    return 4 + 2 * step, 14, SIDE, SIDE


def frames(count=60, visits=(range(25, 45),)):
    """Return RGB frames; the square crosses from the left during each of `visits`."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    scene = (60 + 15 * np.sin(x / 3) + y / 2)[..., None] + (0, 10, 20)
    pictures = scene + np.random.default_rng(3).normal(0, 1.5, (count, HEIGHT, WIDTH, 3))
    for visit in visits:
        for step, index in enumerate(visit):
            left, top, width, height = box(step)
            pictures[index, top : top + height, left : left + width] = (250, 240, 200)
    return pictures.round().astype(np.uint8)


def stack(path, pictures=None):
    np.save(path, frames() if pictures is None else pictures)
    return path


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def boxes(out):
    """Return objects.csv as {frame: box}."""
    sides = ("left", "top", "width", "height")
    rows = table(out / "objects.csv")
    return {int(row["frame"]): tuple(int(row[side]) for side in sides) for row in rows}


def record(out):
    """Return run.json, which must be strict JSON."""

    def refuse(constant):
        raise ValueError(constant)

    return json.loads((out / "run.json").read_text(), parse_constant=refuse)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def watch_frames(frames, **options):
    """Return the lines and the notes of a camera that gives these frames from 500 s on."""
    lines, notes = [], []
    reporter = Reporter(Camera("rtsp://127.0.0.1/x", "yard", **options), lines.append, notes.append)
    reporter.clock = float
    analysis = Analysis(reporter, threads=1)
    for index, pixels in enumerate(frames):
        analysis.examine(av.VideoFrame.from_ndarray(pixels), 500 + index / 20, 1 / 20)
    analysis.interrupt("stopped")
    analysis.save()
    return lines, notes
