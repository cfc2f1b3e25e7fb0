"""Read each frame's news, and decide what each camera needs: steadying, haste or a new start."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stillscene.compute import Grid
from stillscene.imaging.cells import CELL
from stillscene.models._shared.staged import HURRY, ORDERS, RESTART, SETTLE, SHAKING, STEADY, SURVEY
from stillscene.models.base import Stateful
from stillscene.scene import news

_SUDDEN_LIGHT = 0.15  # change of gain from one frame to the next
_SUDDEN_COVER = 0.25  # share of the frame that stops matching from one frame to the next
_TOTAL_COVER, _TOTAL_UNMATCHED = 0.9, 0.5  # closing alone can spread snow over a whole frame
_WIDESPREAD = 0.3  # share of the cells in another light, for a gradual change to be reported
_HURRIED = 0.2  # share of the cells in another light, for samples to be taken faster
_LEAST_VIEW = 0.4  # share of the frame; in less, one object or its shadow can seem widespread
_STEADYING_FRAMES = 100
_WARY_FRAMES = 250
_SETTLING_FRAMES = 12


class Memory(NamedTuple):
    """What is remembered of a camera's last frame. The last four count frames still to go."""

    unmatched: int
    relit: int
    hurried: int
    misled: int
    """By a faint hint of shake, as drifting water gives."""
    steadying: int
    shaking: int
    settling: int


class Changes(Stateful):
    """Compares a frame's news with that of the last frame learnt, camera by camera.

    Attributes
    ----------
    memory
        A `Memory` for each camera, as a row.
    orders
        The table through which rules hear of the decisions.
    """

    def __init__(self, grid: Grid) -> None:
        self._cameras, self._pixels = range(grid.cameras), grid.height * grid.width
        self._cells = -(-grid.height // CELL) * -(-grid.width // CELL)
        self._colourful = news.COLOURFUL_SHARE * news.SAMPLED_ROWS * grid.width
        self.memory = np.zeros((grid.cameras, len(Memory._fields)), np.int64)
        self.orders = grid.table(np.int32, ORDERS, keep=False)
        self._sent: list[list[int]] = []
        self._latest: list[list[int]] = []
        self.surveying = False
        self.watched = 1.0  # the share of the frame that is looked at
        self.begin()

    def begin(self) -> None:
        """Start on a new frame."""
        self._shaken: set[int] = set()
        self._restarted: set[int] = set()

    def send_orders(self, restart: Sequence[int] = ()) -> bool:
        """Bring `orders` up to date, and tell whether any camera is being steadied."""
        orders = [[0] * ORDERS for _ in self._cameras]
        for camera, (order, last) in enumerate(zip(orders, self._recall(), strict=True)):
            order[RESTART], order[HURRY] = camera in restart, last.hurried
            order[SURVEY] = self.surveying
            order[STEADY] = last.steadying > 0 or camera in self._shaken
            order[SHAKING], order[SETTLE] = last.shaking > 0, last.settling > 0
        if orders != self._sent:
            self.orders.set(orders)
            self._sent = orders
        return any(order[STEADY] for order in orders)

    def read(self, latest: list[list[int]]) -> bool:
        """Take the news, and tell whether a camera that was not being steadied may have moved."""
        self._latest = latest
        needed = [1 + (last.misled > 0) for last in self._recall()]
        moved = {c for c in self._cameras if latest[c][news.HINTED] >= needed[c]}
        self._shaken |= moved
        return bool(moved)

    def in_doubt(self) -> list[tuple[int, bool]]:
        """Return the cameras whose model may no longer fit, each with whether that is certain."""
        doubted = []
        for camera, (latest, last) in enumerate(zip(self._latest, self._recall(), strict=True)):
            fewer, more = sorted((latest[news.COLOUR_SEEN], latest[news.COLOUR_KNOWN]))
            switched = more > 10 * self._colourful and fewer < self._colourful
            pixels = self.watched * self._pixels
            is_covered = latest[news.COVERED] > _TOTAL_COVER * pixels
            certain = switched or (
                is_covered and latest[news.UNMATCHED] > _TOTAL_UNMATCHED * pixels
            )
            newly = latest[news.UNMATCHED] - last.unmatched
            if (certain or newly > _SUDDEN_COVER * pixels) and not self._restarted:
                doubted.append((camera, certain))
        return doubted

    def note_restart(self, cameras: Sequence[int]) -> None:
        """Record that these cameras' models have started again on this frame."""
        self._restarted.update(cameras)

    def greys(self) -> list[bool]:
        """Tell for each camera whether the frame has no colour to speak of."""
        return [latest[news.COLOUR_SEEN] < self._colourful for latest in self._latest]

    def scene_changes(self) -> list[bool]:
        """Tell where the model restarted, the light jumped, or much of the light came to differ."""
        return [
            camera in self._restarted
            or abs(latest[news.STEP] / news.STEP_UNIT - 1) > _SUDDEN_LIGHT
            or (self._is_relit(latest, _WIDESPREAD) and not last.relit)
            for camera, (latest, last) in enumerate(zip(self._latest, self._recall(), strict=True))
        ]

    def learn(self) -> None:
        """Make this frame the one that the next is compared with."""
        for camera, (latest, last) in enumerate(zip(self._latest, self._recall(), strict=True)):
            shaken = latest[news.SHAKEN]
            self.memory[camera] = Memory(
                unmatched=latest[news.UNMATCHED],
                relit=self._is_relit(latest, _WIDESPREAD / (4 if last.relit else 1)),
                hurried=self._is_relit(latest, _HURRIED),
                misled=_count_down(
                    last.misled, camera in self._shaken and not shaken, _WARY_FRAMES
                ),
                steadying=_count_down(last.steadying, shaken, _STEADYING_FRAMES),
                shaking=_count_down(last.shaking, shaken, _STEADYING_FRAMES // 4),
                settling=_count_down(last.settling, camera in self._restarted, _SETTLING_FRAMES),
            )

    def _recall(self) -> list[Memory]:
        return list(map(Memory._make, self.memory.tolist()))

    def _is_relit(self, latest: list[int], share: float) -> bool:
        return latest[news.RELIT_CELLS] > share * max(self.watched, _LEAST_VIEW) * self._cells


def _count_down(left: int, again: int, start: int) -> int:
    return start if again else max(left - 1, 0)
