"""The median of a few frames, as a first guess at the background."""

from stillscene.compute import Buffer, Grid, View, kernel
from stillscene.compute.lanes import maximum, minimum


class Median:
    """Keeps the larger half of each pixel's values: in the end, the least is the median."""

    MOST_FRAMES = 15

    def __init__(self, grid: Grid, frame: Buffer, count: int) -> None:
        """Get ready for an odd `count` of frames."""
        self._grid, self._ranks = grid, count // 2 + 1
        room = self.MOST_FRAMES // 2 + 1  # whatever the count, as each shape is compiled apart
        self._largest = grid.state(frame.dtype, room, frame.shape[-1], keep=False)

    def add(self, frame: Buffer) -> None:
        """Take one frame."""
        self._grid.run(keep_largest, frame, self._ranks, self._largest)

    def draw(self, out: Buffer) -> None:
        """Write the median."""
        self._grid.run(take_rank, self._largest, self._ranks - 1, out)


@kernel
def keep_largest(frame: View, ranks: int, largest: View) -> None:
    for c in range(len(frame)):
        value = frame[c]
        for rank in range(ranks):
            kept = largest[rank, c]
            largest[rank, c], value = maximum(kept, value), minimum(kept, value)


@kernel
def take_rank(largest: View, rank: int, out: View) -> None:
    for c in range(len(out)):
        out[c] = largest[rank, c]
