"""How a method's accuracy holds up, as Markdown tables of mean F-measure.

    python benchmarks/robustness.py [DATASET] [--method NAME] [--parts footage,stages]

DATASET is a folder in CDnet's layout; without one, the synthetic scenes are used. Parts:

    footage     the dataset mirrored, rescaled, darkened, grey, recompressed and at half the rate
    hd          the dataset enlarged to 1080 rows, and put through H.264
    stages      each scene stage switched off in turn
"""

import argparse
import functools
import io

import av
import numpy as np
from PIL import Image

from stillscene.evaluation.datasets import SYNTHETIC, LabelledSequence, open_dataset
from stillscene.evaluation.metrics import Scores
from stillscene.evaluation.scoring import evaluate
from stillscene.evaluation.tables import markdown
from stillscene.io.images import with_channels
from stillscene.models import DEFAULT_METHOD
from stillscene.parameters import declarations
from stillscene.scene.settings import SceneSettings


def same(pixels):
    return pixels


class Altered(LabelledSequence):
    """A sequence with its frames and labels changed, or with frames left out."""

    fingerprint = ""

    def __init__(self, source, frames=same, labels=same, every=1):
        self.category, self.name = source.key
        # Keep the frames that fall in step with the first scored one, which may be the only one.
        self.numbers = source.numbers[source.numbers.index(min(source.scored)) % every :: every]
        self.scored = set(source.scored) & set(self.numbers)
        self._source, self._frames, self._labels = source, frames, labels

    def frame(self, number):
        return self._frames(self._source.frame(number))

    def truth(self, number):
        return self._labels(self._source.truth(number))


class InHighDefinition(Altered):
    """A sequence at 1080 rows, compressed by x264 at CRF 23. Its frames must be read in order."""

    def __init__(self, source):
        height, width = source.frame(source.numbers[0]).shape[:2]
        self._size = 2 * round(540 * width / height), 1080
        super().__init__(source, labels=self._enlarge_labels)
        self._decoded = zip(self.numbers, self._recode(), strict=True)
        self._last = None, None

    def frame(self, number):
        while self._last[0] != number:
            self._last = next(self._decoded)
        return self._last[1]

    def _enlarge_labels(self, labels):
        return np.asarray(Image.fromarray(labels).resize(self._size, Image.Resampling.NEAREST))

    def _recode(self):
        encoder = av.CodecContext.create("libx264", "w")
        decoder = av.CodecContext.create("h264", "r")
        (encoder.width, encoder.height), encoder.pix_fmt = self._size, "yuv420p"
        encoder.options, encoder.framerate = {"crf": "23", "preset": "superfast"}, 25

        def packets():
            for index, number in enumerate(self.numbers):
                frame = av.VideoFrame.from_ndarray(with_channels(self._source.frame(number), 3))
                frame = frame.reformat(*self._size, "yuv420p", interpolation="BICUBIC")
                frame.pts = index
                yield from encoder.encode(frame)
            yield from (*encoder.encode(), None)

        for packet in packets():
            for frame in decoder.decode(packet):
                yield frame.to_ndarray(format="rgb24")


def mirror(pixels):
    return np.ascontiguousarray(pixels[:, ::-1])


def rescaled(factor):
    def resize(pixels, resampling):
        size = round(factor * pixels.shape[1]), round(factor * pixels.shape[0])
        return np.asarray(Image.fromarray(pixels).resize(size, resampling))

    return {
        "frames": functools.partial(resize, resampling=Image.Resampling.BILINEAR),
        "labels": functools.partial(resize, resampling=Image.Resampling.NEAREST),
    }


def recompress(frame):
    Image.fromarray(frame).save(file := io.BytesIO(), "JPEG", quality=40)
    return np.asarray(Image.open(file))


ALTERATIONS = {
    "Mirrored": {"frames": mirror, "labels": mirror},
    "Rescaled to 0.5": rescaled(0.5),
    "Rescaled to 1.5": rescaled(1.5),
    "Darkened to a half": {"frames": lambda frame: frame // 2},
    "In grey": {"frames": lambda frame: with_channels(frame, 1)},
    "Recompressed, JPEG quality 40": {"frames": recompress},
    "At half the frame rate": {"every": 2},
}


def footage(settings):
    """Give each row's name, its alteration of the footage, and its options."""
    yield "As it is", {}, {}
    for name, alteration in ALTERATIONS.items():
        yield name, alteration, {"fps": settings.fps / alteration.get("every", 1)}


def hd(settings):
    yield "As it is", {}, {}
    yield "At 1080 rows, through H.264", {"kind": InHighDefinition}, {}


def stages(settings):
    yield "Every stage", {}, {"refine": True}
    for name, declared in declarations(SceneSettings).items():
        if declared.default is True:
            yield f"{name}=False", {}, {"refine": True, name: False}
    yield "hold=0", {}, {"refine": True, "hold": 0}
    yield "No stage", {}, {"refine": False}


PARTS = {"footage": footage, "hd": hd, "stages": stages}


def alter(sequence, kind=Altered, **alteration):
    return kind(sequence, **alteration)


def score(sequences, rows, options):
    """Return each row's scores. A sequence is decoded once, and held while its rows run."""
    counts = {name: {} for name, *_ in rows}
    for sequence in sequences:
        held = Altered(sequence)
        held.frame, held.truth = functools.cache(sequence.frame), functools.cache(sequence.truth)
        for name, alteration, own in rows:
            counts[name] |= evaluate([alter(held, **alteration)], **options | own).counts
    return {name: Scores(each) for name, each in counts.items()}


def table(scores):
    lines, first = [], next(iter(scores.values()))
    for name, each in scores.items():
        by_name = {key[1]: metrics["f_measure"] for key, metrics in each.sequences.items()}
        changes = {
            key[1]: metrics["f_measure"] - first.sequences[key]["f_measure"]
            for key, metrics in each.sequences.items()
        }
        worst, hurt = min(by_name, key=by_name.get), min(changes, key=changes.get)
        mean = each.mean["f_measure"]
        lines.append(
            [
                name,
                f"{mean:.3f}",
                f"{mean - first.mean['f_measure']:+.3f}",
                f"{worst} {by_name[worst]:.3f}",
                f"{hurt} {changes[hurt]:+.3f}" if changes[hurt] < 0 else "",
            ]
        )
    return markdown([["", "Mean F", "Change", "Lowest", "Largest loss"], *lines])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dataset", nargs="?", default=SYNTHETIC, metavar="DATASET")
    parser.add_argument("--method", default=DEFAULT_METHOD)
    parser.add_argument("--parts", default="footage,stages")
    parser.add_argument("--sequences", default="", help="only these, separated by commas")
    parser.add_argument("--fps", type=float, default=25)
    parser.add_argument("--two-pass", action="store_true")
    settings = parser.parse_args()
    parts = settings.parts.split(",")
    if not set(parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")

    sequences = open_dataset(settings.dataset, settings.sequences.replace(",", " ").split())
    options = {"method": settings.method, "fps": settings.fps, "two_pass": settings.two_pass}
    for part in parts:
        print(
            f"## {part.capitalize()}: {settings.method}, {len(sequences)} sequences\n", flush=True
        )
        print(table(score(sequences, list(PARTS[part](settings)), options)), flush=True)


if __name__ == "__main__":
    main()
