"""How a stored picture must be turned and mirrored to be upright."""

from typing import NamedTuple

from stillscene.io.frames import Pixels

ORIENTATION_TAG = 274


class Orientation(NamedTuple):
    """What makes a stored picture upright: swap rows and columns, then flip."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def from_exif(cls, value: object) -> "Orientation":
        """Interpret the orientation tag of EXIF and TIFF."""
        return cls(value in (5, 6, 7, 8), value in (2, 3, 6, 7), value in (3, 4, 7, 8))

    def apply(self, pixels: Pixels) -> Pixels:
        """Return an upright view."""
        pixels = pixels.swapaxes(0, 1) if self.transpose else pixels
        return pixels[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]
