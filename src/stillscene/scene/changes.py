"""Read each frame's statistics, and decide what a camera needs: alignment, haste or a restart."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Grid
from stillscene.imaging.cells import CELL
from stillscene.models._shared.staged import ALIGN, FLAGS, HURRY, PRIMING, PROVED, RESTART, SHAKING
from stillscene.models.base import Stateful, saves
from stillscene.scene.buffers import Buffers
from stillscene.scene.frame_stats import COLOURFUL_SHARE, SAMPLED_ROWS, STEP_UNIT, FrameStats
from stillscene.scene.known_scenes import NEW_SCENE, SAME_SCENE

_SUDDEN_LIGHT = 0.15  # change of gain from one frame to the next
_SUDDEN_COVER = 0.25  # share of the frame that stops matching from one frame to the next
_TOTAL_COVER, _TOTAL_UNMATCHED = 0.9, 0.5  # closing alone can spread snow over a whole frame
_WIDESPREAD = 0.3  # share of the cells in another light, for a gradual change to be reported
_HURRIED = 0.2  # share of the cells in another light, for samples to be taken faster
_LEAST_VIEW = 0.4  # share of the frame; in less, one object or its shadow can seem widespread
_ALIGNING_FRAMES = 100
_WARY_FRAMES = 250
_UNSETTLED, _STIR = 0.2, 0.1  # shares of the frame: unmatched, and newly so
_STILL_CHANGING = 0.15  # share of the frame that is unmatched just after a restart
_LOOKING_PERIOD = 8  # frames between looks for a known scene, while much stays unmatched
_REPLACED, _REPLACED_KEPT = 0.3, 0.9  # share of the frame that makes a change; each frame's decay
_SETTLING_SECONDS, _LEAST_SETTLING = 2.0, 8  # changes this close together are reported as one
PROOF_FRAMES = 16  # of calm, after which a background is remembered


class Doubt(Enum):
    """How badly a model fits its scene."""

    SOME = auto()
    """Much of the frame is unmatched, so it may show another known scene."""
    SUDDEN = auto()
    """That came about at once, so the scene may also be relit."""
    CERTAIN = auto()


class CameraHistory(NamedTuple):
    """What is remembered of a camera's last frame. `misled` to `provisional` count frames to go."""

    unmatched: int = 0
    relit: int = 0
    hurried: int = 0
    misled: int = 0
    """By a faint hint of shake, as drifting water gives."""
    aligning: int = 0
    shaking: int = 0
    settling: int = 0
    """While a further change counts as part of the last."""
    unproved: int = 0
    """Until the background may be remembered."""
    provisional: int = 0
    """While a restart is so recent that any large change makes another."""
    changed: int = 0
    """Whether the scene has changed since it last was."""
    replaced: int = 0
    """Pixels, in the last few frames."""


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
        self._frame_pixels = grid.height * grid.width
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
            flags[SHAKING] = last.shaking > 0
            if not (last.unproved or camera in self._restarted):
                flags[PROVED] = NEW_SCENE if last.changed else SAME_SCENE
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

    def in_doubt(self, frames: int) -> dict[int, Doubt]:
        """Return the cameras whose model, after so many frames, may no longer fit."""
        doubted, pixels = {}, self._pixels
        for camera, (stats, last) in enumerate(zip(self._stats, self._last, strict=True)):
            fewer, more = sorted((stats.colour_seen, stats.colour_known))
            certain = (more > 10 * self._colourful and fewer < self._colourful) or (
                stats.covered > _TOTAL_COVER * pixels
                and stats.unmatched > _TOTAL_UNMATCHED * pixels
            )
            more = stats.unmatched - last.unmatched
            is_due = more > _STIR * pixels or frames % _LOOKING_PERIOD == 0
            if certain or (last.provisional and stats.unmatched > _STILL_CHANGING * pixels):
                doubted[camera] = Doubt.CERTAIN
            elif more > _SUDDEN_COVER * pixels:
                doubted[camera] = Doubt.SUDDEN
            elif is_due and stats.unmatched > _UNSETTLED * pixels:
                doubted[camera] = Doubt.SOME
        return doubted

    def note_restart(self, cameras: Sequence[int]) -> None:
        """Record that these cameras' models have started again on this frame."""
        self._restarted.update(cameras)

    def greys(self) -> list[bool]:
        """Tell for each camera whether the frame has no colour to speak of."""
        return [stats.colour_seen < self._colourful for stats in self._stats]

    def scene_changes(self) -> list[bool]:
        """Tell for each camera whether a change of its scene begins with this frame."""
        return [
            not last.settling and self._is_changing(camera)
            for camera, last in enumerate(self._last)
        ]

    def learn(self, seconds: float, remembered: bool) -> None:
        """Make this frame the one that the next is compared with.

        `remembered` tells that the backgrounds flagged `PROVED` have just been.
        """
        settling = max(round(_SETTLING_SECONDS / max(seconds, 1e-3)), _LEAST_SETTLING)
        for camera, (stats, last) in enumerate(zip(self._stats, self._last, strict=True)):
            shaken = bool(stats.shaken)
            was_misled = camera in self._suspected and not shaken
            is_changing = self._is_changing(camera)
            is_astir = is_changing or stats.covered > _UNSETTLED * self._pixels
            self._last[camera] = CameraHistory(
                unmatched=stats.unmatched,
                relit=self._is_relit(stats, _WIDESPREAD / (4 if last.relit else 1)),
                hurried=self._is_relit(stats, _HURRIED),
                misled=_count_down(last.misled, was_misled, _WARY_FRAMES),
                aligning=_count_down(last.aligning, shaken, _ALIGNING_FRAMES),
                shaking=_count_down(last.shaking, shaken, _ALIGNING_FRAMES // 4),
                settling=_count_down(last.settling, is_changing, settling),
                unproved=_count_down(last.unproved, is_astir, PROOF_FRAMES),
                provisional=_count_down(last.provisional, camera in self._restarted, settling // 4),
                changed=is_changing or (last.changed and (last.unproved > 0 or not remembered)),
                replaced=0 if is_changing else int(_REPLACED_KEPT * last.replaced) + stats.replaced,
            )

    def _is_changing(self, camera: int) -> bool:
        """Tell if the model restarted, the light jumped, or much came to be relit or replaced."""
        stats, last = self._stats[camera], self._last[camera]
        return (
            camera in self._restarted
            or abs(stats.step / STEP_UNIT - 1) > _SUDDEN_LIGHT
            or (self._is_relit(stats, _WIDESPREAD) and not last.relit)
            or last.replaced + stats.replaced > _REPLACED * self._view * self._frame_pixels
        )

    def _is_relit(self, stats: FrameStats, share: float) -> bool:
        return stats.relit_cells > share * self._view * self._cells


def _count_down(left: int, again: bool, start: int) -> int:
    return start if again else max(left - 1, 0)
