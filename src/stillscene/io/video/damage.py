"""Damage that shows in a file's bytes, and that decoders miss or misplace."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import BinaryIO

from stillscene.io.video.packets import DAMAGED, Coded

_CELL, _SYNC = 188, 0x47
# Camcorders put four bytes of time before each cell.
_FIRST_CELL = re.compile(rb"(?s)(?P<time>.{4})??\x47[\x40-\x5f\xc0-\xdf].")
_MOST_BYTES = 1 << 24

# Real pictures in these codecs never hold a long run of zeros.
_DENSE_CODECS = ("h264", "hevc", "vp9")
_HOLE = bytes(256)
_END_OF_HOLE = re.compile(rb"\x00{256}[^\x00\x01]")  # a one would end padding and begin a unit
_END_OF_GIF_FRAME = re.compile(rb"\x00(;|\Z)")


def mark_incomplete(packets: Iterable[Coded], codec: str) -> Iterator[Coded]:
    """Set `fault` on packets with a hole or no end, as bad sectors and broken downloads leave."""
    dense = codec in _DENSE_CODECS
    for coded, following in pairwise(chain(packets, [None])):
        assert coded is not None
        data = memoryview(coded.packet)
        # Some encoders pad with zeros, so at the end of a packet they need a second witness.
        if following is not None and data[-2:] == bytes(2):
            runs_on = dense and memoryview(following.packet)[:8] == bytes(8)
            if runs_on or following.suspect:
                coded.fault = DAMAGED
        if dense and _HOLE in (copy := bytes(data)) and _END_OF_HOLE.search(copy):
            coded.fault = DAMAGED
        if codec == "gif" and following is None and _END_OF_GIF_FRAME.search(data[-16:]) is None:
            coded.fault = DAMAGED  # its decoder would show the part that there is
        yield coded


def place_damage(packets: Iterable[Coded], path: Path) -> Iterator[Coded]:
    """Correct `fault` and `suspect` on the packets of an MPEG transport stream.

    FFmpeg flags a packet near a break, not the one that the break spoils. The stream's cells are
    numbered in turn (ISO/IEC 13818-1, 2.4.3), so a look at the file around a flag tells exactly.
    """
    was_flagged, last_step = False, 0
    with path.open("rb") as file:
        for coded, following in pairwise(chain(packets, [None])):
            assert coded is not None
            flagged = bool(coded.fault)
            step = _step(coded, following)
            # The counter is four bits long, so one break in sixteen shows only in the times.
            if flagged or was_flagged or following is None or step > last_step + 1:
                _examine(coded, following, file)
            was_flagged, last_step = flagged, step
            yield coded


def _step(coded: Coded, following: Coded | None) -> int:
    if following is None or following.packet.dts is None or coded.packet.dts is None:
        return 0
    return following.packet.dts - coded.packet.dts


def _examine(coded: Coded, following: Coded | None, file: BinaryIO) -> None:
    start = coded.packet.pos
    stop = file.seek(0, 2) if following is None else following.packet.pos
    if start is None or stop is None or stop <= start:
        return
    length = min(stop - start, _MOST_BYTES)
    file.seek(start)
    data = file.read(length + 2 * _CELL)
    first = _FIRST_CELL.match(data)
    if first is None:
        return
    prefix, pid = len(first["time"] or b""), _pid(data[first.end() - 3 :])

    whole, broken, padded, counter = True, False, False, None
    for place in range(0, length if following is None else length + 1, _CELL + prefix):
        cell = data[place + prefix : place + prefix + _CELL]
        if len(cell) < _CELL or cell[0] != _SYNC or cell[1] & 0x80:
            broken = True
        elif _pid(cell) == pid and cell[3] & 0x10:
            broken |= counter is not None and (cell[3] - counter) % 16 > 1
            counter = cell[3] % 16
            if place < length:
                whole, padded = not broken, _is_padded(cell)
    # Only a packet's last cell is padded, so a break after such a cell takes nothing from it.
    coded.fault = "" if whole and (padded or not broken) else DAMAGED
    if following is not None:
        following.suspect = broken


def _pid(cell: bytes) -> int:
    return int.from_bytes(cell[1:3]) & 0x1FFF


def _is_padded(cell: bytes) -> bool:
    length = cell[4]
    if not cell[3] & 0x20 or length > _CELL - 5:
        return False
    return length == 0 or cell[5] == 0 or cell[4 + length] == 0xFF
