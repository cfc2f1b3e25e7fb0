"""Objects as CSV, as MOTChallenge text and as COCO JSON."""

import contextlib
import json
import shutil
import tempfile

import numpy as np
from numpy.typing import NDArray

from stillscene.io.results.base import Destination, Findings, Writer
from stillscene.io.results.files import LineFile
from stillscene.objects.found import Object, describe


class ObjectTable(Writer):
    """objects.csv: one row for each object in each frame."""

    name = "objects.csv"
    header = "frame,time,id,left,top,width,height,area,x,y,score,moving,merged"

    def __init__(self, destination: Destination) -> None:
        self._scaling, self._ground = destination.scaling, destination.ground
        self._file = LineFile(destination.folder.growing(self.name), self._first_line())

    def write(self, findings: Findings) -> None:
        objects = map(self._scaling.to_source, self._objects(findings))
        self._file.append("".join(self._row(findings, found) for found in objects))

    def close(self) -> None:
        self._file.close()

    def _first_line(self) -> str:
        return self.header + (",ground_x,ground_y\n" if self._ground else "\n")

    def _objects(self, findings: Findings) -> list[Object]:
        return findings.objects

    def _row(self, findings: Findings, found: Object) -> str:
        return (
            f"{findings.index},{round(findings.time, 6)},{found.id},{_measures(found)},"
            f"{found.moving:d},{found.merged:d}{self._on_ground(found)}\n"
        )

    def _on_ground(self, found: Object) -> str:
        if self._ground is None:
            return ""
        place = self._ground.under(found)
        return f",{place[0]:.3f},{place[1]:.3f}" if place else ",,"


class BlobTable(ObjectTable):
    """blobs.csv: one row for each connected piece of foreground in each frame."""

    name = "blobs.csv"
    header = "frame,time,left,top,width,height,area,x,y,score"

    def _objects(self, findings: Findings) -> list[Object]:
        return describe(findings.blobs) if findings.blobs else []

    def _row(self, findings: Findings, found: Object) -> str:
        time = round(findings.time, 6)
        return f"{findings.index},{time},{_measures(found)}{self._on_ground(found)}\n"


def _measures(found: Object) -> str:
    return (
        f"{found.left},{found.top},{found.width},{found.height},{found.area},"
        f"{found.x:.2f},{found.y:.2f},{found.score:.3f}"
    )


class MotTable(ObjectTable):
    """mot.txt: the MOTChallenge format, which counts both frames and pixels from 1."""

    name = "mot.txt"

    def _first_line(self) -> str:
        return ""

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
        spans = runs[:, 0].searchsorted(np.add.outer(findings.owners, [0, 1]))
        for found, (first, end) in zip(findings.objects, spans, strict=True):
            own_runs = runs[first:end]
            if not len(own_runs):  # It is hidden.
                continue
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
        left, top, pixels = _paint(runs)
        outline = scaling.box_in_source(left, top, *pixels.shape[::-1])
        rows = scaling.rows[outline[1] : outline[1] + outline[3]] - top
        columns = scaling.columns[outline[0] : outline[0] + outline[2]] - left
        inside = pixels[np.ix_(rows, columns)]
        size = scaling.source_height, scaling.source_width
        return {
            "category_id": 1,
            "iscrowd": 0,
            "track_id": found.id,
            "bbox": [box.left, box.top, box.width, box.height],
            "area": int(inside.sum()),
            "score": round(found.score, 3),
            "moving": found.moving,
            "merged": found.merged,
            "segmentation": {"size": size, "counts": _run_lengths(inside, outline[:2], *size)},
        }


def _list_item(item: object, position: int) -> bytes:
    return (b",\n" if position else b"\n") + json.dumps(item, separators=(",", ":")).encode()


def _paint(runs: NDArray[np.int32]) -> tuple[int, int, NDArray[np.bool_]]:
    """Return the left and the top of some runs, and their pixels from there."""
    _, y, start, stop = runs.T
    left, top = int(start.min()), int(y.min())
    edges = np.zeros((y.max() + 1 - top, stop.max() + 1 - left), bool)
    edges[y - top, start - left] = True
    edges[y - top, stop - left] ^= True
    return left, top, np.logical_xor.accumulate(edges, axis=1)[:, :-1]


def _run_lengths(
    inside: NDArray[np.bool_], corner: tuple[int, int], height: int, width: int
) -> list[int]:
    """Return COCO's uncompressed code: lengths of runs down the columns, background first."""
    x, y = np.nonzero(np.diff(inside.T, axis=1, prepend=False, append=False))
    edges, repeats = np.unique((x + corner[0]) * height + y + corner[1], return_counts=True)
    # An edge that occurs twice is a run that carries on from the foot of one column to the next.
    lengths: list[int] = np.diff(edges[repeats == 1], prepend=0, append=height * width).tolist()
    return lengths if lengths[-1] else lengths[:-1]
