"""The speed of stillscene beside OpenCV's MOG2, as Markdown tables.

    python benchmarks/speed.py [FOOTAGE ...] [--parts main,methods] [--methods mog,kde]

FOOTAGE is videos, folders of images, or folders that hold these. Without any, the synthetic street
is used. Parts:

    main      the default and meanshift, at three sizes, on one thread and on two
    methods   every other method at 768x576 on one thread, with OpenCV's twins
    sizes     the cost of a pixel in small, odd, 4K, grey, 16-bit and crowded frames
    startup   seconds to the first mask, and to --help
    gpu       1080p on CUDA, for one camera and for sixteen

Contenders take turns on the same decoded frames, a few at a time, so that a change in the machine's
speed falls on all alike. Times are totals after the warm-up, so they include every refit.
"""

import os

# Linear algebra reads these once, as it loads. No two-thread cell uses it.
os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

import argparse
import platform
from pathlib import Path

import cv2
import loky
from llvmlite.binding import get_host_cpu_name
from timing import gpu, ratios, sizes, startup

import stillscene

PARTS = {
    "main": ratios.main_cells,
    "methods": ratios.other_methods,
    "sizes": sizes.cost_of_a_pixel,
    "startup": startup.first_mask,
    "gpu": gpu.on_cuda,
}


def names_from(known):
    def parse(text):
        names = list(known) if text == "all" else text.split(",")
        if unknown := set(names) - set(known):
            raise argparse.ArgumentTypeError(f"{min(unknown)} is not one of {', '.join(known)}")
        return names

    return parse


def frame_sizes(text):
    return [tuple(map(int, size.split("x"))) for size in text.split(",")]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("footage", nargs="*", type=Path, metavar="FOOTAGE")
    add("--parts", type=names_from(PARTS), default="all")
    add("--methods", type=names_from(stillscene.methods()), help="in place of each part's own")
    add("--sizes", type=frame_sizes, default="320x240,768x576,1920x1080", help="for main")
    add("--threads", type=int, nargs="+", default=[1, 2], help="for main")
    add("--warm-up", type=int, default=500, metavar="FRAMES", help="default: 500")
    add("--frames", type=int, default=320, help="how many are timed; default: 320")
    add("--cpu-time", action="store_true", help="for a busy machine; right for one thread only")
    settings = parser.parse_args()
    for path in settings.footage:
        if not path.exists():
            parser.error(f"{path} does not exist")

    processor = os.environ.get("NUMBA_CPU_NAME") or get_host_cpu_name()
    print(
        f"stillscene {stillscene.__version__}, OpenCV {cv2.__version__}, "
        f"Python {platform.python_version()}, {loky.cpu_count()} cores, compiled for {processor}. "
        f"{'CPU' if settings.cpu_time else 'Wall-clock'} time."
    )
    for part in settings.parts:
        PARTS[part](settings)


if __name__ == "__main__":
    main()
