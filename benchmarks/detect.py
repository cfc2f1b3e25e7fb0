"""`stillscene detect` as a whole process: speed beside its peers, memory, and one mouse's identity.

    python benchmarks/detect.py VIDEO [--loops 8] [--dvr-scan PROGRAM] [--mouse mouse-640.mp4]

VIDEO is enlarged to 1080p, encoded as H.264 and looped; without it a synthetic scene is used.
Install DVR-Scan in an environment of its own, since it brings its own OpenCV.
"""

import argparse
import collections
import csv
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import loky
import numpy as np
import psutil

import stillscene

FPS, WIDTH, HEIGHT = 25, 1920, 1080
PARTS = ("speed", "memory", "mouse")
# The arena's floor, and a quarter of the animal's usual area.
MOUSE_OPTIONS = ["--two-pass", "--min-area", "2000", "--include", "20,58 612,66 602,455 20,460"]

OPENCV_SCRIPT = """
import sys, cv2
capture = cv2.VideoCapture(sys.argv[1])
subtractor = cv2.createBackgroundSubtractorMOG2()
square = cv2.getStructuringElement(cv2.MORPH_RECT, (3, 3))
with open(sys.argv[2], "w") as table:
    index = 0
    while (frame := capture.read()[1]) is not None:
        _, mask = cv2.threshold(subtractor.apply(frame), 200, 255, cv2.THRESH_BINARY)
        mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, square)
        _, _, boxes, _ = cv2.connectedComponentsWithStats(mask)
        for box in boxes[1:][boxes[1:, 4] >= 50].tolist():
            print(index, *box, sep=",", file=table)
        index += 1
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float
    late_mib: float


def measure(command: list[object]) -> Cost:
    """Run a command. `late_mib` is its usual resident memory in the last third of the run."""
    before, began = psutil.Process().cpu_times(), time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen([str(word) for word in command], stdout=log, stderr=log)
        resident = []
        while process.poll() is None:
            resident.append(process.memory_info().rss / 2**20)
            time.sleep(0.02)
        seconds, after = time.perf_counter() - began, psutil.Process().cpu_times()
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command[0]} failed:\n{log.read().decode(errors='replace')}")
    cpu = sum(after[2:4]) - sum(before[2:4])
    late = statistics.median(resident[2 * len(resident) // 3 :])
    return Cost(seconds, cpu, max(resident), late)


def detect(video: Path, out: Path, *options: object) -> Cost:
    command = [sys.executable, "-m", "stillscene", "detect", video, "-o", out, "--overwrite"]
    return measure([*command, "--save", "objects,events", *options])


def source_frames(video: Path | None) -> Iterator[av.VideoFrame]:
    if video is None:
        from stillscene.evaluation.synthetic import named_scene

        pictures = (picture for picture, _ in named_scene("demo", 640, 360))
    else:
        pictures = (frame.pixels for frame in stillscene.read(video))
    for picture in pictures:
        yield av.VideoFrame.from_ndarray(picture, "rgb24" if picture.ndim == 3 else "gray")


def enlarge(video: Path | None, path: Path) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "g": "50"})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        for index, frame in enumerate(source_frames(video)):
            frame = frame.reformat(WIDTH, HEIGHT, "yuv420p", interpolation="BICUBIC")
            frame.pts, frame.time_base = index, Fraction(1, FPS)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def loop(video: Path, times: int, path: Path) -> int:
    """Write the video several times over without re-encoding; return the number of frames."""
    with av.open(str(path), "w") as container:
        for turn in range(times):
            with av.open(str(video)) as source:
                stream = source.streams.video[0]
                if turn == 0:
                    copy = container.add_stream_from_template(stream)
                length, frames = round(stream.frames / FPS / stream.time_base), stream.frames
                for packet in source.demux(stream):
                    if packet.size:
                        packet.pts, packet.dts = (
                            packet.pts + turn * length,
                            packet.dts + turn * length,
                        )
                        packet.stream = copy
                        container.mux(packet)
    return times * frames


def speed(once: Path, loops: int, rounds: int, dvr_scan: str | None, work: Path) -> None:
    """The programs take turns, as other work on the machine moves single times by a tenth."""
    video = work / "looped.mp4"
    frames = loop(once, loops, video)
    script = [sys.executable, "-c", OPENCV_SCRIPT, video, work / "boxes.csv"]
    programs = {
        "stillscene detect --save objects,events": lambda: detect(video, work / "out"),
        "OpenCV script": lambda: measure(script),
    }
    if dvr_scan:
        scan = [dvr_scan, "-i", video, "--scan-only", "--quiet", "--downscale-factor", "1"]
        programs["DVR-Scan, full size"] = lambda: measure(scan)
    costs = np.array([[run() for run in programs.values()] for _ in range(rounds)])
    ratios = costs[..., 0] / costs[:, :1, 0]
    print(f"\n1080p H.264, {frames:,} frames, {loky.cpu_count()} cores; medians of {rounds}\n")
    print("| Program | Seconds | Frames a second | CPU seconds | Peak MiB | Time against ours |")
    print("|---|---|---|---|---|---|")
    for name, medians, against in zip(programs, np.median(costs, axis=0), ratios.T, strict=True):
        cost = Cost(*medians)
        print(
            f"| {name} | {cost.seconds:.1f} | {frames / cost.seconds:.0f} | {cost.cpu_seconds:.1f} "
            f"| {cost.peak_mib:.0f} | {np.median(against):.2f}x "
            f"({against.min():.2f} to {against.max():.2f}) |"
        )


def memory(once: Path, work: Path) -> None:
    print("\n| Frames | Peak MiB | MiB late in the run |\n|---|---|---|")
    for times in (1, 10):
        frames = loop(once, times, work / "looped.mp4")
        cost = detect(work / "looped.mp4", work / "out")
        print(f"| {frames:,} | {cost.peak_mib:.0f} | {cost.late_mib:.0f} |")


def mouse(video: Path, work: Path) -> None:
    out = work / "mouse"
    detect(video, out, *MOUSE_OPTIONS)
    frames = json.loads((out / "run.json").read_text())["frames"]
    identities = collections.defaultdict(list)
    with (out / "objects.csv").open(newline="") as table:
        for row in csv.DictReader(table):
            identities[row["frame"]].append(row["id"])
    alone = collections.Counter(ids[0] for ids in identities.values() if len(ids) == 1)
    print(f"\n{video.name} with {subprocess.list2cmdline(MOUSE_OPTIONS)}\n")
    print("| Frames | With exactly one object | And the same identity |\n|---|---|---|")
    same = max(alone.values(), default=0)
    print(f"| {frames:,} | {alone.total() / frames:.2%} | {same / frames:.2%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("video", type=Path, nargs="?")
    parser.add_argument("--loops", type=int, default=1, help="times that the video is repeated")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--dvr-scan", metavar="PROGRAM", help="the path of dvr-scan")
    parser.add_argument("--mouse", type=Path, help="DeepLabCut's open-field example, at 640x480")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--enlarged", type=Path, help="keep the 1080p copy here, and reuse it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        once = arguments.enlarged or work / "once.mp4"
        if {"speed", "memory"} & set(arguments.only):
            if not once.exists():
                enlarge(arguments.video, once)
            detect(once, work / "out", "--end", 1)  # fills the cache of compiled kernels
        if "speed" in arguments.only:
            speed(once, arguments.loops, arguments.rounds, arguments.dvr_scan, work)
        if "memory" in arguments.only:
            memory(once, work)
        if "mouse" in arguments.only and arguments.mouse:
            mouse(arguments.mouse, work)


if __name__ == "__main__":
    main()
