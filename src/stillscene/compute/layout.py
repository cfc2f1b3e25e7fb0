"""How buffers lie in memory, and how a launch is written down for a device.

A launch is a record of int64 words: a header, then six words for each buffer (its address, its
camera, row and field strides in elements, and its grid's height and width) and one for each number.
"""

from typing import Literal, NamedTuple, TypeAlias

from stillscene.compute.lanes import TILE

MARGIN = TILE
"""Copies of the edge pixel on either side of an image row, so that vector loads need no test."""

CACHE_LINE = 64  # bytes

Storage: TypeAlias = Literal["state", "image", "frame", "table", "scratch"]


class Kind(NamedTuple):
    """What is known of a buffer when a kernel is compiled.

    | storage | order in memory                                                   |
    |---------|-------------------------------------------------------------------|
    | state   | camera, row, tile, field, lane                                    |
    | image   | camera, row, field, column (with margins)                         |
    | frame   | the caller's: any strides, with `pixel_stride` between columns    |
    | table   | camera, then up to three axes whose lengths are known at run time |
    | scratch | field, lane; on the stack                                         |
    """

    storage: Storage
    dtype: str
    shape: tuple[int, ...]
    pixel_stride: int = 1


class Group(NamedTuple):
    """The arguments of a kernel, or a named tuple among them."""

    named: type | None
    members: tuple["Argument", ...]


Argument: TypeAlias = Kind | Group | Literal["bool", "int", "float"]

WORDS_PER_BUFFER = 6


class Header(NamedTuple):
    """The words that start a record."""

    length: int
    entry: int
    cameras: int
    first_row: int
    row_step: int
    rows: int
    height: int
    width: int
    skipped_tiles: int
    effort: int


HEADER_LENGTH = len(Header._fields)
AT = Header(*range(HEADER_LENGTH))
"""The position of each of those words."""


def tiles_across(width: int) -> int:
    """Return the number of tiles in a row."""
    return -(-width // TILE)
