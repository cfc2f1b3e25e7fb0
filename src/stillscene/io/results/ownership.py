"""Which files in a folder of results are as an earlier run wrote them, and so may be deleted.

A run notes each file in a journal before the file appears, and at its end moves the notes into
run.json. A note has the file's checksum; that of a file which was still growing has none.
"""

import contextlib
import itertools
import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from stillscene.io.results.record import RECORD

FILES = {
    "objects": ("objects.csv", "tracks.csv", "tracks"),
    "events": ("events.csv",),
    "clips": ("clips", "thumbnails"),
    "page": ("index.html", "thumbnails", "previews"),
    "masks": ("masks",),
    "mask-stack": ("masks.tif",),
    "overlay": ("overlay.mp4",),
    "background": ("background.png", "background.tif"),
    "heatmap": ("heatmap.png", "heatmap.npy"),
    "mot": ("mot.txt",),
    "coco": ("coco.json",),
    "model": ("model.npz",),
    "crossings": ("crossings.csv",),
    "blobs": ("blobs.csv",),
}
"""The files and subfolders that each choice of `save` may write; it always writes the first."""

NUMBERED = {
    "clips": r"(\d{4}|[1-9]\d{4,})\.(mp4|webm|mkv|avi)",
    "previews": r"(\d{4}|[1-9]\d{4,})\.mp4",
    "thumbnails": r"(\d{4}|[1-9]\d{4,})\.jpg",
    "tracks": r"(\d{4}|[1-9]\d{4,})\.jpg",
    "masks": r"(\d{6}|[1-9]\d{6,})\.png",
}
"""The names of the files in each subfolder, by event, object or frame."""

RESERVE = ".reserve"
JOURNAL, JOURNAL_HEADER = ".journal", "Files written by stillscene\n"

_SIGNATURES = {
    JOURNAL: JOURNAL_HEADER.encode(),
    RESERVE: b"\xff" * 16,
    "objects.csv": b"frame,time,id,left,top,",
    "tracks.csv": b"id,first_frame,last_frame,start,end,entry,",
    "crossings.csv": b"line,direction,id,time",
    "blobs.csv": b"frame,time,left,top,",
    "events.csv": b"event,kind,zone,start,end,",
    "index.html": b"stillscene</title>",
    "masks": b"IDATx\x01",  # the fastest compression
    "thumbnails": b"JFIF",
    "background.png": b"IHDR",
    "heatmap.png": b"IHDR",
    "masks.tif": b'{"frame": ',
    "overlay.mp4": b"iso6",  # a brand of fragmented MP4
    "background.tif": b"tifffile.py",
    "mot.txt": b",-1,-1,-1\n",
    "coco.json": b"found by stillscene",
    "model.npz": b"stillscene.npy",
}
"""What the start of a file must hold if its checksum is not known."""
_COPYING = 5  # seconds by which copying a folder, or a coarse clock, may put its files out of order
_START_BYTES = 1 << 14
_STUBS = (b"", b"II*\0" + bytes(4))  # killed before their first frame


def checksum(path: Path) -> str:
    """Return a file's CRC-32."""
    total = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            total = zlib.crc32(block, total)
    return f"{total:08x}"


def read_journal(folder: Path) -> dict[str, str]:
    """Return the checksums in a folder's journal by name; empty if it has none of ours."""
    lines = _own_text(folder, JOURNAL).splitlines()[1:]
    return dict(line.partition(" ")[::2] for line in lines)


def noted_files(folder: Path, record: Mapping[str, Any]) -> dict[str, str]:
    """Return the checksums, by name, of the files that the run of `record` wrote.

    The notes may have come from anywhere, so they can name only what a run might write.
    """
    notes: dict[str, str] = {}
    with contextlib.suppress(KeyError, TypeError, ValueError):  # no record, or a damaged one
        if "files" in record:
            notes = dict(record["files"])
        else:
            inferred = _inferred_files(folder, record)
            if record["finished"]:
                inferred = (name for name in inferred if not _is_edited(folder, name))
            notes = dict.fromkeys(inferred, "")
    notes |= read_journal(folder) | {JOURNAL: ""}
    return {name: noted for name, noted in notes.items() if _is_result(name)}


def own_files(folder: Path, record: Mapping[str, Any]) -> list[str]:
    """Return those of the `noted_files` that nobody has changed since."""
    notes = noted_files(folder, record)
    return [name for name, noted in notes.items() if _is_unchanged(folder, name, noted)]


def _is_result(name: object) -> bool:
    subfolder, _, rest = str(name).partition("/")
    if subfolder in NUMBERED:
        return bool(re.fullmatch(NUMBERED[subfolder], rest))
    return name in (JOURNAL, RESERVE) or any(name in names for names in FILES.values())


def _is_unchanged(folder: Path, name: str, noted: str = "") -> bool:
    path, top = folder / name, name.partition("/")[0]
    if path.is_symlink() or (folder / top).is_symlink() or not path.is_file():
        return False
    if noted:
        return checksum(path) == noted
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    return _SIGNATURES.get(top, b"") in start or start in _STUBS


def _is_edited(folder: Path, name: str) -> bool:
    """Tell an edit by its date, where there is no checksum: a run writes its record last."""
    path = folder / name
    return path.exists() and path.stat().st_mtime > (folder / RECORD).stat().st_mtime + _COPYING


def _own_text(folder: Path, name: str) -> str:
    is_ours = _is_unchanged(folder, name)
    return (folder / name).read_text("utf-8", errors="replace") if is_ours else ""


def _inferred_files(folder: Path, record: Mapping[str, Any]) -> Iterator[str]:
    """Work out the files of a run whose run.json, as those of version 0.1 do, lists none."""
    if record["width"] is None:  # The input could not be opened.
        return
    save = record["settings"]["save"]
    for kind in save:
        if not (kind == "background" and record["error"]):
            yield from FILES[kind]
    if not record["finished"]:
        yield RESERVE
    if "masks" in save:
        yield from _inferred_masks(folder, record)
    if "clips" in save or "page" in save:
        yield from _inferred_event_files(folder, record)


def _inferred_masks(folder: Path, record: Mapping[str, Any]) -> Iterator[str]:
    every, last = record["settings"]["every"], record["last_frame"]
    names = {path.name for path in folder.glob("masks/*")}
    earlier = sorted(int(name[:-4]) for name in names if re.fullmatch(NUMBERED["masks"], name))
    if last is None:
        following = round((record["settings"]["start"] or 0) * record["fps"])
    else:
        following = last + every
        earlier = [index for index in earlier if index <= last and (last - index) % every == 0]
        yield from (f"masks/{index:06d}.png" for index in earlier[-record["frames"] :])
    # The record of a run that was killed is a few seconds behind its files.
    while record["error"] and f"{following:06d}.png" in names:
        yield f"masks/{following:06d}.png"
        following += every


def _inferred_event_files(folder: Path, record: Mapping[str, Any]) -> Iterator[str]:
    table = _own_text(folder, "events.csv")
    text = table + _own_text(folder, "index.html")
    if listed := re.findall(r"(?:clips|previews|thumbnails)/\d+\.\w+", text):
        yield from listed
        return
    numbers = map(int, re.findall(r"(?m)^(\d+),", table)) if table else itertools.count(1)
    for number in itertools.islice(numbers, record["events"] if record["finished"] else None):
        if not (folder / (thumbnail := f"thumbnails/{number:04d}.jpg")).exists():
            return
        yield thumbnail
        if "clips" in record["settings"]["save"]:
            clips = (f"clips/{number:04d}.{suffix}" for suffix in ("mp4", "webm", "mkv", "avi"))
            yield from [clip for clip in clips if (folder / clip).exists()][:1]
            yield f"previews/{number:04d}.mp4"
