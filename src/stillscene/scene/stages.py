"""The scene stages in their order, around a model."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Buffer, Grid, View, kernel
from stillscene.compute.lanes import where
from stillscene.imaging.cells import interpolate
from stillscene.imaging.colour import relit
from stillscene.imaging.components import TALLIES, label, new_runs
from stillscene.imaging.labels import FOREGROUND
from stillscene.models._shared.staged import HOLD, LEARN, Scene, StagedModel
from stillscene.models.base import Stateful, copy_fields, threshold_scores
from stillscene.scene import news, shake, verdicts
from stillscene.scene.changes import Changes
from stillscene.scene.cleanup import clean_up
from stillscene.scene.evidence import COLUMNS, Evidence
from stillscene.scene.ghosts import Ghosts
from stillscene.scene.halos import measure_contrast
from stillscene.scene.holding import Holding
from stillscene.scene.light import Light
from stillscene.scene.relearning import guess_background
from stillscene.scene.settings import SceneSettings
from stillscene.scene.shadows import find_shade, label_shadows
from stillscene.scene.units import Units
from stillscene.scene.unrest import Unrest
from stillscene.scene.verdicts import SHOWN

_GHOST_PERIOD = 4  # frames


class Stages(Stateful):
    """Shake, light, the model's score, shadows, clean-up and verdicts; then ghosts and holding.

    A frame is steadied onto the background, and everything is judged there; mask and score are
    moved back at the end.
    """

    def __init__(
        self, grid: Grid, model: StagedModel, settings: SceneSettings, min_area: int
    ) -> None:
        self._grid, self._settings, self._min_area = grid, settings, min_area
        self.model, self.frames = model, 0
        channels, dtype = model.still.shape[-1], model.still.dtype
        self._in_colour = channels > 1
        self._news = grid.table(np.int32, news.ENTRIES, keep=False)
        self.units, self.changes = Units(grid, dtype), Changes(grid)
        self.light, self._shake = Light(grid, self._news), shake.Shake(grid, self._news)
        self.ghosts, self.holding = Ghosts(grid, dtype), Holding(grid, settings.hold)
        self._runs = new_runs(grid, COLUMNS - TALLIES)
        self.lessons, self.previous, self._candidates = (grid.image(np.uint8) for _ in range(3))
        # Steps that follow one another share the spare image, which then stays in the cache.
        self.claims, self._spare, self._shadows = (
            grid.image(np.uint8, keep=False) for _ in range(3)
        )
        self._contrast = grid.image(dtype, keep=False)
        self._steadied = grid.image(dtype, channels, keep=False)
        self.unrest = Unrest(grid)
        self._scene = Scene(self.light.gains, self.units.table, self.lessons, self.changes.orders)
        self._frame = self._steadied  # the frame as it lies on the background

    def restrict(self, watched: NDArray[np.bool_]) -> None:
        """Hold the pixels that the grid skips, so that nothing is measured on them."""
        self.lessons.set(np.where(watched, LEARN, HOLD)[..., None])
        self.light.watched = self.changes.watched = float(watched.mean())

    def start(
        self, frame: Buffer, steps: NDArray[np.float64], from_black: NDArray[np.bool_]
    ) -> None:
        """Take a frame for the background; the other arguments are as in `Units`."""
        self.units.start(steps, from_black)
        self._restart(frame, range(self._grid.cameras))
        self.frames = 0

    def score(self, frame: Buffer, score: Buffer) -> None:
        """Queue the steps up to the model's score."""
        run, settings, still = self._grid.run, self._settings, self.model.still
        run(news.clear_news, self._news, rows=range(1))
        self._frame = frame
        steadying = self.changes.send_orders()
        if settings.shake:
            self._shake.measure(frame, still, self._scene, steadying)
        if steadying:
            run(shake.steady_frame, frame, still, self._shake.shift, self._steadied)
            self._frame = self._steadied
        if settings.light:
            self.light.measure(self._frame, still, self.lessons, self.units.table)
        else:
            self.light.assume_unchanged()
        if self._in_colour:
            run(news.count_colour, frame, still, self._news, rows=range(news.SAMPLED_ROWS))
        self.model.score(self._frame, self._scene, score)
        if steadying:
            run(shake.excuse_jitter, self._frame, still, self._scene, self._news, score)

    def decide(self, score: Buffer, mask: Buffer) -> None:
        """Queue the steps from the score to the mask."""
        run, settings, runs, spare = self._grid.run, self._settings, self._runs, self._spare
        with_shadows = settings.shadows and self._in_colour
        seen = (self._frame, self.model.still, self._scene, self._news)
        run(compare_colours, *seen, score, with_shadows, self._contrast, spare)
        if with_shadows:
            run(label_shadows, spare, score, self._shadows)
        if settings.cleanup:
            work = spare, mask
            clean_up(self._grid, score, self._contrast, self.lessons, work, self._candidates)
        else:
            run(threshold_scores, score, self._candidates)
        label(self._grid, self._candidates, runs)
        run(verdicts.gather_evidence, self._evidence(), score, self.previous, runs, self._news)
        run(verdicts.paint_verdicts, runs, settings.cleanup, self._min_area, self.claims)
        if self._frame is not self._steadied:
            run(compose_mask, self.claims, self._shadows, mask)
            return
        shift = self._shake.shift
        run(compose_mask, self.claims, self._shadows, spare)
        run(shake.shift_back, spare, shift, mask)
        run(copy_fields, score, spare)
        run(shake.shift_back, spare, shift, score)

    def reconsider(self, may_learn: bool) -> bool:
        """Read the frame's news. Return True if it must be scored and decided again."""
        again = self.changes.read(self._news.peek().tolist())
        if again or not (may_learn and self._settings.light and self.model.ready):
            return again
        doubted = self.changes.in_doubt()
        if not doubted:
            return False
        pictures, stills, restarted = self._frame.get(), self.model.still.get(), []
        for camera, beyond_doubt in doubted:
            guess = guess_background(pictures[camera], stills[camera])
            if guess is not None:
                pictures[camera] = guess
            if guess is not None or beyond_doubt:
                restarted.append(camera)
        if restarted:
            self._steadied.set(pictures)
            self._restart(self._steadied, restarted)
            self.changes.note_restart(restarted)
        return bool(restarted)

    def learn(self, score: Buffer, seconds: float) -> None:
        """Queue learning from the frame just decided."""
        self.changes.learn()
        finer = self.units.learn(self.frames, self._frame, self.model.still, self.changes.greys())
        if self._settings.ghosts and (self.changes.surveying or not self.frames % _GHOST_PERIOD):
            self.ghosts.claim(self._evidence(), self._runs, self._spare, self.claims)
        self.holding.teach(self.frames, seconds, self.claims, self._shadows, self.lessons)
        self.model.learn(self._frame, self._scene, seconds)
        if self._settings.unrest and self.frames % 2:
            self.unrest.learn(self._evidence(), score)
        self.light.learn()
        self.previous, self._candidates = self._candidates, self.previous
        self.frames += 1
        if finer:  # the first guess at each pixel's noise was far too high
            self._restart(self.model.still, finer)

    def background(self, out: Buffer) -> None:
        """Write the background, in the light of the last frame learnt."""
        self._grid.run(relight, self.model.still, self.light.previous, out)

    def _evidence(self) -> Evidence:
        return Evidence(
            self._frame, self.model.still, self._candidates, self.unrest.calm, self._scene
        )

    def _restart(self, picture: Buffer, cameras: Sequence[int]) -> None:
        self.changes.send_orders(restart=cameras)
        self.light.restart(self.changes.orders)
        self.unrest.restart(self.changes.orders)
        self.model.start(picture, self._scene)


@kernel
def compare_colours(
    frame: View,
    still: View,
    scene: Scene,
    news: View,
    score: View,
    with_shadows: bool,
    contrast: View,
    shade: View,
) -> None:
    """Two rules in one pass, as both read the frame and background where there is a score."""
    measure_contrast(frame, still, score, contrast)
    if len(frame) > 1 and with_shadows:
        find_shade(frame, still, scene, news, score, shade)


@kernel
def compose_mask(claims: View, shadows: View, mask: View) -> None:
    mask[0] = where(claims[0] >= SHOWN, FOREGROUND, shadows[0])


@kernel
def relight(still: View, gains: View, out: View) -> None:
    gain = interpolate(gains)
    for c in range(len(still)):
        out[c] = relit(still[c], c, gain)
