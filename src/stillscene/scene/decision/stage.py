"""The decision as a scene stage: from scores to candidates, shadows and ghosts."""

import math

import numpy as np

from stillscene.compute import Buffer, Grid
from stillscene.models.base import Stateful, saves
from stillscene.scene.buffers import Buffers
from stillscene.scene.decision import features, history
from stillscene.scene.decision.classes import (
    NEAR,
    STEPS,
    Classes,
    Switches,
    classify,
    trim_halos,
    unpack_answers,
)
from stillscene.scene.decision.network import Network
from stillscene.scene.decision.reduction import Reduction, enlarge
from stillscene.scene.settings import SceneSettings
from stillscene.scene.weighting import ScoreWeighting


def leaning_of(sensitivity: float) -> int:
    """Return what a sensitivity adds to the odds of an object, besides scaling the features."""
    return round(STEPS * math.log2(sensitivity))


class Decision(Stateful):
    """Runs the network on each frame, and keeps the history that it is told of."""

    saved_state = saves("history")

    def __init__(
        self, grid: Grid, buffers: Buffers, settings: SceneSettings, weighting: ScoreWeighting
    ) -> None:
        self._grid, self._buffers = grid, buffers
        self.reduction = Reduction(grid, buffers.background, weighting.region)
        grids, sensitivity = self.reduction.grids, float(weighting.sensitivity)
        self._small, self.network = grids[-1], Network(grids[-1])
        self.history = self._small.state(np.float32, history.FIELDS)
        self._answers = [each.image(np.uint8, NEAR + 1, keep=False) for each in grids]
        self._options = features.Options(sensitivity, settings.unrest, len(grids))
        leaning = leaning_of(sensitivity)
        self._switches = Switches(settings.cleanup, settings.shadows, settings.ghosts, leaning)

    def find_alarms(self) -> None:
        """Write the network's `alarms`, from the evidence last reduced."""
        seen = self.reduction.evidence, self.history, self._buffers.noise_scale
        sensitivity = self._options.sensitivity
        self._small.run(features.find_alarms, *seen, sensitivity, self.network.alarms, effort=2)

    def describe(self) -> None:
        """Write the features around the alarms, into the network's `inputs`."""
        self.network.find_active()
        seen = self.reduction.detail, self.reduction.evidence, self.history, self._buffers.context
        self._small.run(
            features.describe,
            *seen,
            self._options,
            self.network.active,
            self.network.inputs,
            effort=8,
        )

    def decide(self, frame: Buffer, score: Buffer) -> None:
        """Write `candidates` and `shadows`, and the `verdicts` of all other pixels."""
        buffers, reduction, answers = self._buffers, self.reduction, self._answers
        reduction.reduce_evidence(frame, buffers.gains, score)
        self.find_alarms()
        self.describe()
        reduced = reduction.evidence, self.history, buffers.context, self._switches.leaning
        self._small.run(unpack_answers, self.network.run(), *reduced, answers[-1])
        for level in reversed(range(len(answers) - 1)):
            reduction.grids[level].run(enlarge, answers[level + 1], answers[level])
        seen = frame, buffers.background, buffers.context, buffers.frame_stats, score, answers[0]
        classes = Classes(buffers.objects, buffers.shadows, buffers.verdicts)
        self._grid.run(classify, *seen, self._switches, classes)
        self._grid.run(trim_halos, buffers.objects, self._switches.cleanup, buffers.candidates)

    def learn(self) -> None:
        """Add the frame to the history, once its update mask is written."""
        buffers, reduction = self._buffers, self.reduction
        reduction.reduce_treatment(buffers.candidates, buffers.update_mask)
        seen = reduction.evidence, reduction.treatment, buffers.noise_scale
        self._small.run(history.update_history, *seen, self.history, effort=4)
