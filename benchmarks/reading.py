"""Frames a second from file to RGB or BGR array: stillscene.read, plain PyAV and OpenCV.

Usage: python benchmarks/reading.py [VIDEO ...]

Without a video, it makes a 1080p H.264 clip of a synthetic scene.
"""

import sys
import tempfile
import time
from pathlib import Path

import av
import cv2

import stillscene
from stillscene.evaluation.synthetic import named_scene


def with_stillscene(path, **options):
    return sum(1 for _ in stillscene.read(path, **options))


def with_pyav(path):
    with av.open(str(path)) as container:
        container.streams.video[0].thread_type = "AUTO"
        return sum(frame.to_ndarray(format="rgb24").size > 0 for frame in container.decode(video=0))


def with_opencv(path):
    capture = cv2.VideoCapture(str(path))
    return sum(iter(lambda: capture.read()[0], False))


READERS = {
    "stillscene.read": with_stillscene,
    "stillscene.read, threads=1": lambda path: with_stillscene(path, threads=1),
    "PyAV, to_ndarray": with_pyav,
    "OpenCV, VideoCapture": with_opencv,
}


def make_clip(path):
    scene = named_scene("demo", 640, 360)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = 1920, 1080
        for index in range(100, 300):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene.render(index)[0])))
        container.mux(stream.encode())
    return path


def measure(reader, path):
    """Return the wall and CPU milliseconds a frame."""
    wall, cpu = time.perf_counter(), time.process_time()
    frames = reader(path)
    return 1e3 * (time.perf_counter() - wall) / frames, 1e3 * (time.process_time() - cpu) / frames


def main():
    with tempfile.TemporaryDirectory() as folder:
        paths = list(map(Path, sys.argv[1:])) or [make_clip(Path(folder) / "synthetic-1080p.mp4")]
        print("| Video | Reader | Frames a second | CPU ms a frame |\n|---|---|---|---|")
        for path in paths:
            for name, reader in READERS.items():
                wall, cpu = min(measure(reader, path) for _ in range(2))
                print(f"| {path.name} | {name} | {1e3 / wall:.0f} | {cpu:.2f} |", flush=True)


if __name__ == "__main__":
    main()
