"""Objects as CSV, as MOTChallenge text and as COCO JSON."""

import contextlib
import json
import shutil
import tempfile

import numpy as np
from numpy.typing import NDArray

from stillscene.io.results.base import Destination, Findings, Writer
from stillscene.io.results.files import LineFile
from stillscene.objects.tracking import Object


class ObjectTable(Writer):
    """objects.csv: one row for each object in each frame."""

    name = "objects.csv"
    header = "frame,time,id,left,top,width,height,area,x,y,score,moving\n"

    def __init__(self, destination: Destination) -> None:
        self._scaling = destination.scaling
        self._file = LineFile(destination.folder.growing(self.name), self.header)

    def write(self, findings: Findings) -> None:
        objects = map(self._scaling.to_source, findings.objects)
        self._file.append("".join(self._row(findings, found) for found in objects))

    def close(self) -> None:
        self._file.close()

    def _row(self, findings: Findings, found: Object) -> str:
        return (
            f"{findings.index},{round(findings.time, 6)},{found.id},"
            f"{found.left},{found.top},{found.width},{found.height},{found.area},"
            f"{found.x:.2f},{found.y:.2f},{found.score:.3f},{found.moving:d}\n"
        )


class MotTable(ObjectTable):
    """mot.txt: the MOTChallenge format, which counts both frames and pixels from 1."""

    name = "mot.txt"
    header = ""

    def _row(self, findings: Findings, found: Object) -> str:
        return (
            f"{findings.index + 1},{found.id},{found.left + 1},{found.top + 1},"
            f"{found.width},{found.height},{found.score:.3f},-1,-1,-1\n"
        )


class CocoFile(Writer):
    """coco.json: an image for each frame, and an annotation with a mask for each object.

    JSON is valid only when whole, so the file appears on closing, or not at all.
    """

    _OPENING = (
        b'{"info":{"description":"Moving objects found by stillscene"},"licenses":[],\n'
        b'"categories":[{"id":1,"name":"object"}],\n"annotations":['
    )

    def __init__(self, destination: Destination) -> None:
        self._scaling = destination.scaling
        self._annotation_count = self._image_count = 0
        self._whole = True
        self._files = contextlib.ExitStack()
        partial = self._files.enter_context(destination.folder.adding("coco.json"))
        self._file = self._files.enter_context(partial.open("wb"))
        spool = tempfile.TemporaryFile(dir=destination.folder.path)  # noqa: SIM115
        self._images = self._files.enter_context(spool)
        self._file.write(self._OPENING)

    def write(self, findings: Findings) -> None:
        self._whole = False
        image = {
            "id": findings.index,
            "file_name": f"{findings.index:06d}.png",
            "width": self._scaling.source_width,
            "height": self._scaling.source_height,
            "time": round(findings.time, 6),
        }
        self._images.write(_list_item(image, self._image_count))
        self._image_count += 1
        runs = findings.runs[np.argsort(findings.runs[:, 0], kind="stable")]
        runs_of = np.split(runs, np.flatnonzero(np.diff(runs[:, 0])) + 1)
        for found, own_runs in zip(findings.objects, runs_of, strict=False):
            annotation = {"id": self._annotation_count + 1, "image_id": findings.index}
            item = annotation | self._describe(found, own_runs)
            self._file.write(_list_item(item, self._annotation_count))
            self._annotation_count += 1
        self._whole = True

    def close(self) -> None:
        with self._files:
            if not self._whole:
                raise OSError("coco.json could not be completed, and was removed.")
            self._file.write(b'],\n"images":[')
            self._images.seek(0)
            shutil.copyfileobj(self._images, self._file)
            self._file.write(b"]}\n")

    def _describe(self, found: Object, runs: NDArray[np.int32]) -> dict[str, object]:
        scaling = self._scaling
        box = scaling.to_source(found)
        rows = scaling.rows[box.top : box.top + box.height] - found.top
        columns = scaling.columns[box.left : box.left + box.width] - found.left
        inside = _paint(found, runs)[np.ix_(rows, columns)]
        size = scaling.source_height, scaling.source_width
        return {
            "category_id": 1,
            "iscrowd": 0,
            "track_id": found.id,
            "bbox": [box.left, box.top, box.width, box.height],
            "area": int(inside.sum()),
            "score": round(found.score, 3),
            "moving": found.moving,
            "segmentation": {"size": size, "counts": _run_lengths(inside, box, *size)},
        }


def _list_item(item: object, position: int) -> bytes:
    return (b",\n" if position else b"\n") + json.dumps(item, separators=(",", ":")).encode()


def _paint(found: Object, runs: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Return an object's pixels within its box."""
    _, y, start, stop = runs.T
    edges = np.zeros((found.height, found.width + 1), bool)
    edges[y - found.top, start - found.left] = edges[y - found.top, stop - found.left] = True
    return np.logical_xor.accumulate(edges, axis=1)[:, :-1]


def _run_lengths(inside: NDArray[np.bool_], box: Object, height: int, width: int) -> list[int]:
    """Return COCO's uncompressed code: lengths of runs down the columns, background first."""
    x, y = np.nonzero(np.diff(inside.T, axis=1, prepend=False, append=False))
    edges, repeats = np.unique((x + box.left) * height + y + box.top, return_counts=True)
    # An edge that occurs twice is a run that carries on from the foot of one column to the next.
    lengths: list[int] = np.diff(edges[repeats == 1], prepend=0, append=height * width).tolist()
    return lengths if lengths[-1] else lengths[:-1]
