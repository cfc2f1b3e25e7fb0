"""The demo: render a synthetic street, find what moves in it, and score the result."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from stillscene.evaluation.datasets import SyntheticSequence
from stillscene.evaluation.metrics import Metrics
from stillscene.evaluation.scoring import evaluate
from stillscene.io import prefetch, read, read_image
from stillscene.io.frames import ASSUMED_FPS
from stillscene.io.results.folder import ResultFolder, in_the_way
from stillscene.io.results.ownership import checksum
from stillscene.io.results.record import read_record, write_record
from stillscene.io.results.video import VideoFile
from stillscene.jobs.recording.detect import Progress, detect_one
from stillscene.jobs.recording.report import Report
from stillscene.jobs.settings import Settings

_SCENE_FILE, _PICTURE_FILE = "synthetic-scene.mp4", "picture.png"
_SAVE = "objects,events,masks,overlay,background"
_PICTURED_FRAME = 245  # two walkers and a car are in view
_GUTTER = 6


class Demo(NamedTuple):
    """What the demo leaves to look at, and how its masks score against the exact ground truth."""

    scene: Path
    overlay: Path
    picture: Path
    metrics: Metrics


def demo(
    out: str | os.PathLike[str] = "demo",
    *,
    size: tuple[int, int] = (480, 360),
    progress: Progress | None = None,
) -> Demo:
    """Run `detect` on a synthetic video of an even width and height.

    `out` must be new, empty, or the folder of an earlier demo, whose results are replaced.
    """
    folder = Path(out)
    scene, overlay, picture = (folder / n for n in (_SCENE_FILE, "overlay.mp4", _PICTURE_FILE))
    _check(folder)
    settings = Settings.from_options(save=_SAVE, overwrite=True)
    results = ResultFolder(folder, settings.output.save, [scene], overwrite=True)
    results.clear()
    picture.unlink(missing_ok=True)
    # However early this run is stopped, the next one will know the folder for the demo's.
    results.write_record(Report(scene, folder, settings.resolved()).record())

    sequence = SyntheticSequence("demo", *size)
    with contextlib.closing(VideoFile(scene, *size, ASSUMED_FPS)) as video:
        for index, frame in enumerate(prefetch(map(sequence.frame, sequence.numbers))):
            video.write(frame, index / ASSUMED_FPS)
    detect_one(scene, folder, settings, progress=progress)
    _draw_picture(folder, overlay).save(picture)
    own = {path.name: checksum(path) for path in (scene, picture)}
    write_record(folder, read_record(folder) | {"demo": own})
    return Demo(scene, overlay, picture, evaluate([sequence], masks=folder).mean)


def _check(folder: Path) -> None:
    """Refuse a folder that is not the demo's, or whose scene or picture has been replaced."""
    record = read_record(folder)
    is_empty = all(path.name.startswith(".") for path in folder.glob("*"))
    if not is_empty and Path(record.get("input", "")).name != _SCENE_FILE:
        raise FileExistsError(f"{folder} holds files that are not the demo's; choose a new folder")
    for path in (folder / _SCENE_FILE, folder / _PICTURE_FILE):
        noted = record.get("demo", {}).get(path.name)
        if path.is_symlink() or (noted and path.exists() and noted != checksum(path)):
            raise in_the_way(path)


def _draw_picture(folder: Path, overlay: Path) -> Image.Image:
    """Put one frame's objects and mask beside the background that was learnt."""
    panels = {
        "Objects": next(iter(read(overlay, start=_PICTURED_FRAME / ASSUMED_FPS))).pixels,
        "Mask (shadows in grey)": read_image(folder / "masks" / f"{_PICTURED_FRAME:06d}.png"),
        "Learnt background": read_image(folder / "background.png"),
    }
    height, width = panels["Objects"].shape[:2]
    font, caption = ImageFont.load_default(max(height // 18, 8)), max(height // 10, 14)
    picture = Image.new("RGB", (3 * width + 2 * _GUTTER, height + caption), "white")
    for place, (title, pixels) in enumerate(panels.items()):
        left = place * (width + _GUTTER)
        picture.paste(Image.fromarray(pixels), (left, 0))
        middle = left + width / 2, height + caption / 2
        ImageDraw.Draw(picture).text(middle, title, fill="black", font=font, anchor="mm")
    return picture
