"""Read each frame's statistics, and decide what a camera needs: alignment, haste or a restart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Grid
from stillscene.imaging.cells import CELL
from stillscene.models._shared.staged import ALIGN, FLAGS, HURRY, PRIMING, RESTART, SETTLE, SHAKING
from stillscene.models.base import Stateful, saves
from stillscene.scene.buffers import Buffers
from stillscene.scene.frame_stats import COLOURFUL_SHARE, SAMPLED_ROWS, STEP_UNIT, FrameStats

_SUDDEN_LIGHT = 0.15  # change of gain from one frame to the next
_SUDDEN_COVER = 0.25  # share of the frame that stops matching from one frame to the next
_TOTAL_COVER, _TOTAL_UNMATCHED = 0.9, 0.5  # closing alone can spread snow over a whole frame
_WIDESPREAD = 0.3  # share of the cells in another light, for a gradual change to be reported
_HURRIED = 0.2  # share of the cells in another light, for samples to be taken faster
_LEAST_VIEW = 0.4  # share of the frame; in less, one object or its shadow can seem widespread
_ALIGNING_FRAMES = 100
_WARY_FRAMES = 250
_SETTLING_FRAMES = 12


class CameraHistory(NamedTuple):
    """What is remembered of a camera's last frame. The last four count frames still to go."""

    unmatched: int = 0
    relit: int = 0
    hurried: int = 0
    misled: int = 0
    """By a faint hint of shake, as drifting water gives."""
    aligning: int = 0
    shaking: int = 0
    settling: int = 0


class SceneChanges(Stateful):
    """Compares a frame's statistics with those of the last frame learnt, camera by camera.

    Attributes
    ----------
    priming
        Whether frames come from all over a recording, before its first is examined.
    """

    saved_state = saves("history")

    def __init__(self, grid: Grid, buffers: Buffers, watched_share: float) -> None:
        self._buffers, self._pixels = buffers, watched_share * (grid.height * grid.width)
        self._view = max(watched_share, _LEAST_VIEW)
        self._cells = -(-grid.height // CELL) * -(-grid.width // CELL)
        self._colourful = COLOURFUL_SHARE * SAMPLED_ROWS * grid.width
        self._last = [CameraHistory()] * grid.cameras
        self._sent: list[list[int]] = []
        self._stats: list[FrameStats] = []
        self.priming = False
        self.begin_frame()

    @property
    def history(self) -> NDArray[np.int64]:
        """A `CameraHistory` for each camera, as a row."""
        return np.array(self._last, np.int64)

    @history.setter
    def history(self, rows: NDArray[np.int64]) -> None:
        self._last = list(map(CameraHistory._make, rows.tolist()))

    def begin_frame(self) -> None:
        """Forget what was decided about the frame before."""
        self._suspected: set[int] = set()
        self._restarted: set[int] = set()

    def send_flags(self, restart: Sequence[int] = ()) -> bool:
        """Bring `camera_flags` up to date, and tell whether any camera is to be aligned."""
        table = [[0] * FLAGS for _ in self._last]
        for camera, (flags, last) in enumerate(zip(table, self._last, strict=True)):
            flags[RESTART], flags[HURRY] = camera in restart, last.hurried
            flags[PRIMING] = self.priming
            flags[ALIGN] = last.aligning > 0 or camera in self._suspected
            flags[SHAKING], flags[SETTLE] = last.shaking > 0, last.settling > 0
        if table != self._sent:
            self._buffers.camera_flags.set(table)
            self._sent = table
        return any(flags[ALIGN] for flags in table)

    def read_stats(self) -> None:
        """Wait for the queued kernels, and take the statistics that they have gathered."""
        self._stats = list(map(FrameStats._make, self._buffers.frame_stats.peek().tolist()))

    def suspect_shake(self) -> bool:
        """Tell whether a camera that was not being aligned may have moved; if so, it now is."""
        hinted = {
            camera
            for camera, stats in enumerate(self._stats)
            if stats.hinted >= (2 if self._last[camera].misled else 1)
        }
        self._suspected |= hinted
        return bool(hinted)

    def in_doubt(self) -> dict[int, bool]:
        """Return the cameras whose model may no longer fit, each with whether that is certain."""
        doubted, pixels = {}, self._pixels
        for camera, (stats, last) in enumerate(zip(self._stats, self._last, strict=True)):
            fewer, more = sorted((stats.colour_seen, stats.colour_known))
            certain = (more > 10 * self._colourful and fewer < self._colourful) or (
                stats.covered > _TOTAL_COVER * pixels
                and stats.unmatched > _TOTAL_UNMATCHED * pixels
            )
            if certain or stats.unmatched - last.unmatched > _SUDDEN_COVER * pixels:
                doubted[camera] = certain
        return doubted

    def note_restart(self, cameras: Sequence[int]) -> None:
        """Record that these cameras' models have started again on this frame."""
        self._restarted.update(cameras)

    def greys(self) -> list[bool]:
        """Tell for each camera whether the frame has no colour to speak of."""
        return [stats.colour_seen < self._colourful for stats in self._stats]

    def scene_changes(self) -> list[bool]:
        """Tell where the model restarted, the light jumped, or much of the light came to differ."""
        return [
            camera in self._restarted
            or abs(stats.step / STEP_UNIT - 1) > _SUDDEN_LIGHT
            or (self._is_relit(stats, _WIDESPREAD) and not self._last[camera].relit)
            for camera, stats in enumerate(self._stats)
        ]

    def learn(self) -> None:
        """Make this frame the one that the next is compared with."""
        for camera, (stats, last) in enumerate(zip(self._stats, self._last, strict=True)):
            shaken = bool(stats.shaken)
            was_misled = camera in self._suspected and not shaken
            self._last[camera] = CameraHistory(
                unmatched=stats.unmatched,
                relit=self._is_relit(stats, _WIDESPREAD / (4 if last.relit else 1)),
                hurried=self._is_relit(stats, _HURRIED),
                misled=_count_down(last.misled, was_misled, _WARY_FRAMES),
                aligning=_count_down(last.aligning, shaken, _ALIGNING_FRAMES),
                shaking=_count_down(last.shaking, shaken, _ALIGNING_FRAMES // 4),
                settling=_count_down(last.settling, camera in self._restarted, _SETTLING_FRAMES),
            )

    def _is_relit(self, stats: FrameStats, share: float) -> bool:
        return stats.relit_cells > share * self._view * self._cells


def _count_down(left: int, again: bool, start: int) -> int:
    return start if again else max(left - 1, 0)
