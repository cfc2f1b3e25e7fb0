"""Objects: where they go, and their shadows and reflections."""

from dataclasses import dataclass

import cv2
import numpy as np

from training.scenes import figures, textures
from training.scenes.canvas import Canvas, Setting
from training.scenes.chance import Chance


@dataclass
class Mover:
    """A figure, and for each frame the place of its foot, its scale and its phase."""

    number: int
    kind: str
    sprites: list[np.ndarray]
    feet: np.ndarray
    scales: np.ndarray
    phases: np.ndarray
    tilts: np.ndarray
    first: int = 0
    is_hidden: bool = False
    """Only its shadow is in view."""

    def pose(
        self, frame: int, shear: float = 0, squash: float = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the sprite, and the matrix that stands it on its foot."""
        sprite = self.sprites[int(self.phases[frame]) % len(self.sprites)]
        tilt = self.tilts[frame]
        linear = self.scales[frame] * np.array([[1, shear + tilt / 2], [-tilt, squash]])
        foot = np.array([sprite.shape[1] / 2, sprite.shape[0]])
        return sprite, np.column_stack([linear, self.feet[frame] - linear @ foot])


class Crowd:
    """All the objects of a scene, under one sun."""

    def __init__(self, chance: Chance, setting: Setting, contrast: float | None) -> None:
        """With a `contrast`, the objects are plain and differ from the ground by about that."""
        self._chance, self._setting, self._contrast = chance, setting, contrast
        self._kind = chance.pick(walker=4.5, vehicle=4, blob=1.5) if contrast is None else "blob"
        self._size = setting.zoom * chance.scale(14, 180 if self._kind == "walker" else 100)
        self._perspective = chance.uniform(0, 1.2) * chance.happens(0.6)
        self._slant = chance.normal(0, 0.3) * (self._kind == "vehicle")
        self._heading = chance.uniform(0, 2 * np.pi)
        self._speed = chance.scale(0.012, 0.07 if self._kind == "walker" else 0.25)  # sizes a frame
        room = setting.height * setting.width / self._size**2
        count = np.clip(chance.scale(0.03, 0.4) * room, 1.5, 8)
        self._is_translucent = contrast is not None and chance.happens(0.5)
        self._lanes = chance.uniform(0.15, 0.85, (chance.integers(1, 4), 2))
        self._gap = chance.scale(0.2, 4) * setting.width * setting.pace**0.5
        if chance.happens(0.5 if self._kind == "vehicle" else 0.12):  # a busy road or pavement
            count, self._gap = np.clip(chance.uniform(0.15, 0.5) * room, 2, 13), 0
            self._speed *= chance.scale(1, 4)
        self._tiny_share = 0.7 if chance.happens(0.08) else 0.05
        self.movers = [self._new_mover(number + 1) for number in range(int(count))]
        if chance.happens(0.05):
            self.movers = []
        elif chance.happens(0.35):  # The scene starts empty.
            for mover in self.movers:
                mover.first = max(mover.first, int(chance.uniform(0.02, 0.3) * setting.frames))

        is_sunny = chance.happens(0.7 if self._kind == "vehicle" else 0.45)
        self._depth = chance.uniform(0.3, 0.8) if is_sunny else chance.uniform(0.05, 0.4)
        self._depth *= chance.happens(0.9) and contrast is None
        for mover in self.movers:
            mover.is_hidden = chance.happens(0.12) and self._depth > 0
        self._softness = chance.scale(0.004, 0.03) if is_sunny else chance.scale(0.03, 0.15)
        self._shear, self._squash = chance.normal(0, 1.3), chance.sign() * chance.scale(0.15, 0.8)
        self._on_wall = chance.normal(0, 0.25, 2) if chance.happens(0.2) else None
        self._tint = (1 + chance.normal(0, 0.035) * np.array([1, 0, -1])).astype(np.float32)
        self._gloss = chance.uniform(0.05, 0.4) * chance.happens(0.25 * (contrast is None))
        self._underside = chance.uniform(0.55, 0.9) * (self._depth > 0), chance.uniform(0, 0.22)
        self._glow = chance.normal(-0.08, 0.12) * chance.happens(0.35 * (contrast is None))
        self._exposure = chance.uniform(0.1, 0.8) * chance.happens(0.4) / setting.pace

    def _new_mover(self, number: int) -> Mover:
        chance, setting = self._chance, self._setting
        kind = self._kind if chance.happens(0.8) else chance.pick(walker=1, vehicle=0.5, blob=2)
        size = self._size * np.exp(chance.normal(0, 0.2 if kind == self._kind else 0.6))
        is_tiny, is_huge = chance.happens(self._tiny_share), number == 1 and chance.happens(0.1)
        if is_tiny:
            kind, size = "blob", chance.scale(1.8, 6)
        elif is_huge:
            size = setting.height * chance.uniform(0.6, 1.5 if kind == "walker" else 0.9)
        size = min(size, 1.5 * setting.height)
        middle = chance.uniform(0.05, 0.95, 2) * (setting.width, setting.height)
        speed = setting.pace * self._speed * self._size * np.exp(chance.normal(0, 0.3))
        speed = chance.scale(0.3, 3) if is_tiny else max(speed, 0.2)
        heading, lane = chance.uniform(0, 2 * np.pi), chance.integers(len(self._lanes))
        if self._kind == "vehicle" and not is_tiny:
            heading = self._heading + np.pi * lane
            middle = self._lanes[lane] * (setting.width, setting.height) + chance.normal(
                0, size / 8, 2
            )
            middle = middle.clip(0, (setting.width - 1, setting.height - 1))
        travel, first = self._travel(speed, size)
        direction = np.array([np.cos(heading), np.sin(heading) * 0.7])
        feet = middle + travel[:, None] * direction + (0, size / 2)
        fidget = chance.scale(0.003, 0.04) * chance.happens(0.7 if kind == "walker" else 0.2)
        sway = fidget * chance.wander(setting.frames, max(chance.scale(5, 40) / setting.pace, 1), 3)
        scales = np.exp(
            self._perspective * ((feet[:, 1] - size / 2) / setting.height - 0.6).clip(-1, 0.5)
        )
        if is_huge and chance.happens(0.4):  # It comes towards the camera.
            start, frames = chance.uniform(0, setting.frames / 2), chance.scale(8, 150)
            scales = np.interp(np.arange(setting.frames), [start, start + frames], [0.15, 1])
            feet, first = middle + np.outer(scales, (0, size / 2)), int(start)
        sprites = getattr(figures, kind)(chance, size, self._cloth(middle, is_tiny))
        phases = travel / size * figures.PHASES / 0.8 + chance.uniform(0, figures.PHASES)
        feet = feet + size * sway[:, :2] * (0.5, 0.2)
        return Mover(number, kind, sprites, feet, scales, phases, sway[:, 2] + self._slant, first)

    def _travel(self, speed: float, size: float) -> tuple[np.ndarray, int]:
        """Return the distance from the path's middle in each frame, and the frame of appearing."""
        chance, frames = self._chance, self._setting.frames
        time, arrives = np.arange(frames), chance.uniform(0.05, 0.8) * frames
        habit = chance.pick(
            passes=12 if self._kind == "vehicle" else 5,
            pauses=1.5,
            stays=1.5,
            leaves=1.8,
            starts=0.5,
        )
        leaves = {
            "passes": arrives,
            "pauses": arrives + chance.scale(10, frames),
            "stays": frames,
            "leaves": chance.scale(3, 0.8 * frames),
            "starts": 0,
        }[habit]
        arrives = 0 if habit in ("leaves", "starts") else arrives
        travel = speed * (np.minimum(time - arrives, 0) + np.maximum(time - leaves, 0))
        if habit == "passes":  # again and again
            way = 1.3 * self._setting.width + chance.uniform(1, 3) * size + self._gap
            return (travel + way / 2) % way - way / 2, 0
        # Some come out of a door, or are put down.
        appears = arrives - chance.uniform(0, 2) * size / speed if chance.happens(0.4) else 0
        return travel, max(int(appears), 0)

    def _cloth(self, middle: np.ndarray, is_tiny: bool) -> figures.Cloth:
        chance, setting = self._chance, self._setting
        x, y = middle.astype(int)
        under = setting.ground[max(y - 8, 0) : y + 8, max(x - 8, 0) : x + 8].mean(axis=(0, 1))
        is_uniform, own = chance.happens(0.25), textures.colour(chance, 0.35)
        under = under * (not self._is_translucent)
        faint = self._contrast and self._contrast * chance.sign() * chance.scale(0.8, 2)

        def cloth(height: int, width: int) -> np.ndarray:
            if faint or is_tiny:
                level = (
                    under + faint if faint else np.where(under.mean() < 128, 255 - own / 3, own / 3)
                )
                return np.broadcast_to(level, (height, width, 3)).astype(np.float32)
            base = own if is_uniform else textures.colour(chance, max(setting.vividness, 0.2))
            look = chance.pick(any=6, dark=2, like_ground=1, like_shadow=0.3)
            if look == "dark":
                base = textures.colour(chance, 0.1, chance.uniform(10, 60))
            elif look != "any":
                depth = (
                    chance.uniform(0.8, 1.25) if look == "like_ground" else chance.uniform(0.4, 0.8)
                )
                base = under * depth * np.exp(chance.normal(0, 0.03, 3))
            return textures.surface(chance, height, width, base, setting.vividness, setting.zoom)

        return cloth

    def draw(self, canvas: Canvas, frame: int) -> None:
        """Draw the shadows and reflections, and then the objects from far to near."""
        centre = np.array(canvas.shade.shape[::-1]) / 2
        present = [
            mover
            for mover in sorted(self.movers, key=lambda mover: mover.feet[frame, 1])
            if frame >= mover.first
            and (
                abs(mover.feet[frame] - centre)
                < centre + 2 * mover.scales[frame] * len(mover.sprites[0]) + 4
            ).all()
        ]
        for mover in present:
            self._draw_surroundings(canvas, mover, frame)
        if self._depth and present:
            canvas.picture *= 1 - cv2.merge([canvas.shade * share for share in self._tint])
        for mover in (each for each in present if not each.is_hidden):
            smear = self._exposure * abs(mover.feet[frame] - mover.feet[max(frame - 1, 0)])
            smear = np.minimum(smear, 8).astype(int) | 1
            if placed := canvas.place(*mover.pose(frame), rim=2 + smear.max()):
                sprite = cv2.blur(placed[0], tuple(smear))
                canvas.cover(sprite, placed[1], mover.number, self._is_translucent)

    def _draw_surroundings(self, canvas: Canvas, mover: Mover, frame: int) -> None:
        size = len(mover.sprites[0]) * mover.scales[frame]

        def blurred(pose, softness):
            side = int(2 * softness * size) * 2 + 1
            placed = canvas.place(*pose, rim=side + 1)
            return placed and (cv2.blur(cv2.blur(placed[0], (side, side)), (side, side)), placed[1])

        def outline(pose):
            return cv2.extractChannel(pose[0], 3), pose[1]

        def shade(pose, softness, depth):
            if cast := blurred(pose, softness):
                canvas.shade[cast[1]] = np.maximum(canvas.shade[cast[1]], depth * cast[0])

        if self._depth and size > 7:
            sprite, matrix = outline(mover.pose(frame, self._shear, self._squash))
            if self._on_wall is not None:
                matrix = mover.pose(frame, self._shear / 6, 0.9)[1]
                matrix[:, 2] += size * self._on_wall
            elif mover.kind != "walker":  # It stands on an area, and not on a line.
                matrix[1, 2] -= size * 0.3 * (self._squash < 0)
            shade((sprite, matrix), self._softness, self._depth)
            if mover.kind == "vehicle":
                matrix = mover.pose(frame, 0, 0.6)[1]
                matrix[:, 2] += size * self._underside[1] * np.array([-self._shear / 2, 1])
                shade((sprite, matrix), max(self._softness, 0.02), self._underside[0])
        if mover.is_hidden:
            return
        if self._gloss and (mirrored := blurred(mover.pose(frame, 0, -0.9), 0.02)):
            canvas.cover(self._gloss * mirrored[0], mirrored[1])
            canvas.restless[mirrored[1]] |= mirrored[0][..., 3] > 0.05
        if self._glow and (around := blurred(outline(mover.pose(frame)), 0.12)):
            canvas.multiply(1 + 2 * self._glow * around[0], around[1])
            canvas.restless[around[1]] |= around[0] > 0.05
