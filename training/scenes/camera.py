"""From a drawn picture to the frame that a user has: shake, lens, noise and compression."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
import cv2
import numpy as np

from training.scenes.canvas import Canvas, Setting
from training.scenes.chance import Chance

_NOISE_RIM = 64  # pixels


class Camera:
    """One camera's faults.

    Attributes
    ----------
    noise
        The deviation of its noise, in 8-bit levels.
    codec
        "none", "jpeg" or "h264"; or "deep", for 16-bit frames.
    """

    def __init__(self, chance: Chance, setting: Setting, is_clean: bool) -> None:
        self._chance, frames, zoom = chance, setting.frames, setting.zoom
        self.is_grey = chance.happens(0.5 if is_clean else 0.17)
        self.codec = chance.pick(none=2, jpeg=3.5, h264=4 * zoom)
        self.noise = chance.scale(0.4, 4) if chance.happens(0.9) else chance.scale(4, 14)
        if is_clean:
            self.codec = chance.pick(none=5, h264=1, deep=4)
            self.noise = chance.scale(0.012, 1) if self.codec == "deep" else chance.scale(0.5, 4)
        self._quality = chance.uniform(0, 0.3) if is_clean else chance.random()
        self._blur = zoom * chance.scale(0.3, 1.1) if chance.happens(0.8) else 0
        self._sharpening = chance.uniform(0.3, 1.3) * chance.happens(0.3)
        self._grains = self._new_grains(setting, is_clean)

        self._shifts = np.zeros((frames, 3))
        if not is_clean and chance.happens(0.17):
            shifts = chance.wander(frames, chance.scale(1, 5), 3) * zoom * chance.scale(0.1, 7)
            bouts = np.exp(chance.uniform(0, 1) * chance.wander(frames, 40, 1).clip(-3, 1))
            bouts[: chance.integers(frames) * chance.happens(0.3)] = 0
            self._shifts += (
                shifts * bouts * (chance.uniform(0.3, 1), 1, chance.uniform(0, 0.1) / zoom)
            )
        if not is_clean and chance.happens(0.04):  # It is bumped.
            self._shifts[chance.integers(frames) :] += chance.normal(
                0, zoom * chance.scale(2, 20), 3
            ) * (1, 1, 0.1)
        self.shakes = bool(self._shifts.any())
        self._smears = abs(np.diff(self._shifts[:, :2], axis=0, prepend=0)) * chance.uniform(0, 0.9)

    def _new_grains(self, setting: Setting, is_clean: bool) -> list[np.ndarray]:
        chance, size = self._chance, (setting.height + _NOISE_RIM, setting.width + _NOISE_RIM)
        grain = 1 if is_clean or chance.happens(0.4) else setting.zoom * chance.scale(1, 2.2)
        blots, colourful = grain * chance.scale(1, 4), chance.scale(0.15, 1.3)
        grains = []
        for _ in range(3):
            tints = np.dstack([chance.field(*size, blots) for _ in range(3)])
            grains.append(
                self.noise
                * (chance.field(*size, grain)[..., None] + colourful * tints * (not self.is_grey))
            )
        return grains

    def expose(self, canvas: Canvas, frame: int) -> np.ndarray:
        """Return the frame before compression, and move the canvas's truth with the camera."""
        chance, picture, (height, width) = self._chance, canvas.picture, canvas.shade.shape
        if self._shifts[frame].any():
            matrix = cv2.getRotationMatrix2D((width / 2, height / 2), self._shifts[frame, 2], 1)
            matrix[:, 2] += self._shifts[frame, :2]

            def moved(image: np.ndarray, flags: int = cv2.INTER_NEAREST) -> np.ndarray:
                return cv2.warpAffine(
                    image, matrix, (width, height), None, flags, cv2.BORDER_REFLECT
                )

            picture, canvas.shade = moved(picture, cv2.INTER_LINEAR), moved(canvas.shade)
            picture = cv2.blur(picture, tuple(self._smears[frame].astype(int) | 1))
            canvas.objects, canvas.restless = moved(canvas.objects), moved(canvas.restless)
        if self._blur:
            picture = cv2.GaussianBlur(picture, (int(2.5 * self._blur) * 2 + 3,) * 2, self._blur)
        if self._sharpening:
            soft = cv2.blur(picture, (int(self._blur) * 2 + 3,) * 2)
            picture = cv2.addWeighted(picture, 1 + self._sharpening, soft, -self._sharpening, 0)
        top, left = chance.integers(_NOISE_RIM, size=2)
        picture = (
            picture
            + chance.sign() * self._grains[frame % 3][top : top + height, left : left + width]
        )
        if self.is_grey:
            picture = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        if self.codec == "deep":
            return (picture * 257).clip(0, 65535).astype(np.uint16)
        return cv2.convertScaleAbs(np.maximum(picture, 0))

    def record(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Compress frames, and decode them again."""
        if self.codec == "h264":
            yield from self._through_h264(frames)
        elif self.codec == "jpeg":
            options = cv2.IMWRITE_JPEG_QUALITY, int(96 - 60 * self._quality**2)
            for frame in frames:
                yield cv2.imdecode(cv2.imencode(".jpg", frame, options)[1], cv2.IMREAD_UNCHANGED)
        else:
            yield from frames

    def _through_h264(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        encoder, decoder = (
            av.CodecContext.create("libx264", "w"),
            av.CodecContext.create("h264", "r"),
        )
        encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, 25)
        encoder.thread_count = decoder.thread_count = 1
        encoder.gop_size = int(self._chance.scale(10, 150))
        crf = str(int(18 + 19 * self._quality))
        encoder.options = {"crf": crf, "preset": "superfast", "tune": "zerolatency"}
        for index, frame in enumerate(frames):
            if not index:
                encoder.height, encoder.width = frame.shape[:2]
            colours = cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB) if self.is_grey else frame
            planes = av.VideoFrame.from_ndarray(
                cv2.cvtColor(colours, cv2.COLOR_RGB2YUV_I420), "yuv420p"
            )
            planes.pts = index
            (packet,) = encoder.encode(planes)
            (decoded,) = decoder.decode(packet)
            colours = cv2.cvtColor(decoded.to_ndarray(), cv2.COLOR_YUV2RGB_I420)
            yield cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY) if self.is_grey else colours
