"""A frame's way through the scene stages: `detect` makes its mask, and `learn` updates the model.

Each stage is a file beside this one. `buffers` says what every buffer holds, and `interface` what
the callers pass. Most stages only queue kernels, which run when the host next reads a buffer: that
is once for each scoring, after which `changes` and `relearning` decide on the host.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Buffer, Grid
from stillscene.models._shared.staged import HOLD, LEARN, StagedModel
from stillscene.models.base import saves
from stillscene.scene import frame_stats, relearning, verdicts
from stillscene.scene.buffers import Buffers
from stillscene.scene.changes import PROOF_FRAMES, SceneChanges
from stillscene.scene.decision.stage import Decision
from stillscene.scene.ghosts import Ghosts
from stillscene.scene.holding import Holding
from stillscene.scene.interface import Detection, Detector
from stillscene.scene.known_scenes import KnownScenes
from stillscene.scene.light import LightCompensation
from stillscene.scene.noise_scale import NoiseScale
from stillscene.scene.settings import SceneSettings
from stillscene.scene.shake import Stabiliser
from stillscene.scene.weighting import ScoreWeighting

_GHOST_PERIOD = 4  # frames


class SceneDetector(Detector):
    """A background model with the scene stages around it, for all the cameras of a grid.

    Parameters
    ----------
    grid, model, settings
        Where kernels run, the model that scores pixels, and which stages are on.
    weighting
        Applies the sensitivity and the region to scores.
    min_area
        Smaller blobs are hidden and learnt.
    watched
        With a region, its pixels and those near it; kernels skip the others.
    """

    saved_state = saves(
        "frames",
        "model",
        "buffers",
        "changes",
        "noise",
        "light",
        "known",
        "decision",
        "ghosts",
        "holding",
    )
    luma_and_chroma = True

    def __init__(
        self,
        grid: Grid,
        model: StagedModel,
        settings: SceneSettings,
        weighting: ScoreWeighting,
        min_area: int,
        watched: NDArray[np.bool_] | None,
    ) -> None:
        self._grid, self.model, self._settings = grid, model, settings
        self._weighting, self._min_area = weighting, min_area
        self.dtype, self.frames = model.background.dtype, 0  # frames learnt
        buffers = self.buffers = Buffers(grid, model.background)
        watched_share = 1.0
        if watched is not None:  # Nothing is measured on pixels that are held.
            buffers.update_mask.set(np.where(watched, LEARN, HOLD)[..., None])
            watched_share = float(watched.mean())
        self.changes = SceneChanges(grid, buffers, watched_share)
        self.noise = NoiseScale(buffers)
        self.stabiliser = Stabiliser(grid, buffers)
        self.light = LightCompensation(grid, buffers, watched_share)
        self.known = KnownScenes(grid, buffers)
        decides = settings.cleanup or settings.shadows or settings.ghosts
        self.decision = Decision(grid, buffers, settings, weighting) if decides else None
        self.ghosts = Ghosts(grid, buffers)
        self.holding = Holding(grid, buffers, settings.hold)

    def detect(self, frame: Buffer, may_learn: bool) -> Detection:
        """Find a frame's mask. It is scored again if the first scoring shows a reason to."""
        self.changes.begin_frame()
        mask, score = self._segment(frame)
        if self.changes.suspect_shake():  # A camera that was still is now searched for its shift.
            mask, score = self._segment(frame)
        if may_learn and self._restart_changed_scenes(frame):  # as at a switch to infrared
            mask, score = self._segment(frame)
            if self.changes.suspect_shake():  # The new background can give a hint of its own.
                mask, score = self._segment(frame)
        return Detection(mask, score, self.changes.scene_changes())

    def _segment(self, frame: Buffer) -> tuple[Buffer, Buffer]:
        """Run the stages once: align, light, score, decide. Return the frame's mask and score."""
        grid, buffers, settings = self._grid, self.buffers, self._settings
        frame_stats.clear(grid, buffers.frame_stats)
        aligning = self.changes.send_flags()
        if settings.shake:
            self.stabiliser.measure(frame, searching=aligning)
        aligned = self.stabiliser.align(frame) if aligning else frame
        if settings.light:
            self.light.measure(aligned)
        else:
            self.light.assume_unchanged()
        frame_stats.measure_colour(grid, aligned, buffers.background, buffers.frame_stats)

        score = buffers.model_score
        self.model.score(aligned, buffers.context, score)
        if aligning:
            score = self.stabiliser.excuse_jitter(aligned, score)
        score = self._weighting.apply(score, out=buffers.weighted_score)
        if self.decision:
            self.decision.decide(aligned, score)
        else:
            verdicts.take_threshold(grid, buffers, score)
        verdicts.judge(grid, buffers, aligned, self._min_area, settings.cleanup)
        frame_stats.measure_cover(grid, score, buffers.verdicts, buffers.frame_stats)

        self._aligned = aligned  # for `learn`
        found = self.stabiliser.undo(buffers.mask, score) if aligning else (buffers.mask, score)
        self.changes.read_stats()
        return found

    def learn(self, mask: Buffer, seconds: float) -> None:
        """Update every stage from the frame just detected, `seconds` after the last.

        Its verdicts decide what is learnt, and not the final `mask`.
        """
        aligned = self._aligned
        if remembers := self._settings.light and self.frames % PROOF_FRAMES == 0:
            self.known.remember()
        self.changes.learn(seconds, remembers)
        rescaled = self.noise.learn(self.frames, aligned, self.changes.greys())
        if self._settings.ghosts and (self.changes.priming or self.frames % _GHOST_PERIOD == 0):
            self.ghosts.mark(aligned)
        self.holding.write_update_mask(aligned, self.frames, seconds)
        self.model.learn(aligned, self.buffers.context, seconds)
        if self.decision:
            self.decision.learn()
        self.light.learn()
        self.buffers.keep_candidates()
        self.frames += 1
        if rescaled:  # These cameras are far less noisy than their models were started for.
            self._restart(self.buffers.background, rescaled)

    @property
    def ready(self) -> bool:
        return self.frames > 0 and self.model.ready

    def start(self, frame: Buffer, steps: Sequence[float], from_black: Sequence[bool]) -> None:
        """Begin with a frame, given how finely it is quantised and whether its 0 is black."""
        self.noise.start(steps, from_black)
        self._restart(frame, range(self._grid.cameras))

    def draw_background(self, out: Buffer) -> None:
        self.light.relight_background(out)

    def _restart_changed_scenes(self, frame: Buffer) -> bool:
        """Restart the cameras whose model no longer fits their scene. Tell if there were any."""
        if not (self._settings.light and self.model.ready):
            return False
        doubted, background = self.changes.in_doubt(self.frames), self.model.background
        pictures = relearning.new_backgrounds(frame, self._aligned, background, self.known, doubted)
        if pictures:
            image = self._grid.image(self.dtype, background.shape[-1], keep=False)
            old = enumerate(background.peek())
            image.set([pictures.get(camera, picture) for camera, picture in old])
            self._restart(image, list(pictures))
            self.changes.note_restart(list(pictures))
            self._grid.release()  # which lets the image go
        return bool(pictures)

    def _restart(self, picture: Buffer, cameras: Sequence[int]) -> None:
        """Have these cameras forget their scene, and take the picture for its background."""
        self.changes.send_flags(restart=cameras)
        self.light.restart()
        self.model.start(picture, self.buffers.context)
