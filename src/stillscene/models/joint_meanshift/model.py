"""The default model's buffers, and its schedule of samples."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from stillscene.compute import Buffer, Grid
from stillscene.models._shared.staged import Context, StagedModel
from stillscene.models.base import saves
from stillscene.models.joint_meanshift.fitting import refit, replace_pixels
from stillscene.models.joint_meanshift.schedule import (
    FIRST_ROW,
    LEAST_PERIOD,
    advance_schedule,
    pause_schedule,
    restart_schedule,
)
from stillscene.models.joint_meanshift.scoring import Fit, score_modes
from stillscene.parameters import Parameters, parameter


@dataclass(frozen=True, kw_only=True)
class JointMeanShiftSettings(Parameters):
    samples: int = parameter(16, "The length of each pixel's window.", low=4, high=100)
    modes: int = parameter(3, "The most backgrounds that a pixel can have.", low=1, high=8)
    interval: float = parameter(
        0.64,
        "The time between a pixel's samples, which are never less than 16 frames apart once "
        "the model has settled.",
        unit="seconds",
        low=0,
        high=86400,
    )


class JointMeanShift(StagedModel):
    """Mean shift over a window of samples, jointly in colour and gradient.

    Each pixel keeps a first-in, first-out window. With every new sample its few modes take one step
    of mean shift; a mode of two samples or more is background. The score is the distance to the
    nearest mode in luma, chroma and gradient, each measured against the pixel's own noise. It
    leaves changes of light, shake, shadows and objects that stop to the scene stages;
    docs/detector.md describes those, and where the whole fails.

    Notes
    -----
    The method is stillscene's own. Only the idea of a window summarised by its modes is published.

    References
    ----------
    .. [1] M. Piccardi and T. Jan, "Mean-shift background image modelling", ICIP 2004.
    """

    Settings = JointMeanShiftSettings
    cleanup_defaults: ClassVar = {"min_area": 8}
    priming_interval = 0.2
    saved_state = saves("samples", "modes", "weights", "noise", "core", "schedule")

    def __init__(
        self, grid: Grid, channels: int, dtype: np.dtype[Any], settings: JointMeanShiftSettings
    ) -> None:
        self._grid, self._settings = grid, settings
        self.samples = grid.state(dtype, settings.samples, channels + 2)
        self.modes = grid.state(dtype, settings.modes, channels + 2)
        self.weights = grid.state(np.uint8, settings.modes)
        self.noise = grid.state(np.float32, 3)
        self.background = grid.image(dtype, channels)
        self.core = grid.state(dtype, 2)
        self._fit = Fit(self.modes, self.weights, self.noise, self.background, self.core)
        self._free = grid.scratch(np.uint8, settings.samples)
        self.schedule = grid.table(np.int64, FIRST_ROW + grid.height)

    def start(self, frame: Buffer, context: Context) -> None:
        self._grid.run(restart_schedule, context.camera_flags, self.schedule, rows=range(1))
        self._grid.run(replace_pixels, frame, True, self.schedule, self.samples, self._fit, context)

    def score(self, frame: Buffer, context: Context, score: Buffer) -> None:
        self._grid.run(score_modes, frame, self._fit, context, score)

    def learn(self, frame: Buffer, context: Context, seconds: float) -> None:
        run, window = self._grid.run, (self.schedule, self.samples, self._fit, context)
        run(replace_pixels, frame, False, *window)
        run(refit, frame, *window, self._free)
        period = max(LEAST_PERIOD, round(self._settings.interval / max(seconds, 1e-3)))
        run(advance_schedule, context.camera_flags, period, self.schedule, rows=range(1))

    def end_priming(self) -> None:
        self._grid.run(pause_schedule, self.schedule, rows=range(1))
