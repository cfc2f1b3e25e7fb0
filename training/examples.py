"""Run the real detector over drawn scenes, and cut out what its network sees, with the truth."""

import collections
from typing import NamedTuple
from unittest import mock

import cv2
import numpy as np

from stillscene import Subtractor
from stillscene.compute import View, kernel
from stillscene.compute.lanes import u8
from stillscene.imaging.labels import THRESHOLD
from stillscene.models._shared.staged import ALIGN, UNIT, Context
from stillscene.scene.decision import classes, network, reduction, stage
from stillscene.scene.detector import SceneDetector
from training.scenes.canvas import Canvas
from training.scenes.chance import Chance
from training.scenes.scene import Scene
from training.scenes.street import Street

HEIGHT, WIDTH = 32, 48  # of an example, in pixels of the reduced picture
OBJECT, SHADOW, GHOST, RIM, SMALL, UNSEEN, FAINT_SHADOW = (1 << bit for bit in range(7))
"""Bits of the truth. The last four mark an outline, a small object, an object that no pixel gives
away, and a shadow too faint to count as one or as none."""

_SMALL_AREA = 60  # pixels
_GHOST_SCORE = 40  # the model follows smaller changes by itself
_FRAMES_PER_EXAMPLE = 3
_STREETS = 0.2  # of the scenes
_LEANING = 1.8 * classes.STEPS
_RESTING_FRAMES = 12
_OTHER_METHODS = "running-average", "gaussian", "mog"
_SQUARE = np.ones((3, 3), np.uint8)


class Examples(NamedTuple):
    """Arrays of (examples, height, width, channels). The last two have twice the others' sides."""

    features: np.ndarray
    alarms: np.ndarray
    contrast: np.ndarray
    truth: np.ndarray


def collect(seed: tuple[int, ...], scenes: int, weights: network.Weights | None) -> Examples:
    """Return examples of the states that the detector gets into with these weights.

    Without any, it takes every score above the threshold for an object.
    """
    cv2.setNumThreads(1)
    found = [each for index in range(scenes) for each in _watch(Chance(*seed, index), weights)]
    return Examples(*map(np.stack, zip(*found, strict=True)))


def _blank_weights() -> network.Weights:
    blank = {}
    for index, (_, side, inputs, outputs) in enumerate(network.LAYERS):
        blank[f"weights {index}"] = np.zeros((outputs, side, side, inputs), np.int8)
        blank[f"biases {index}"] = np.zeros(outputs, np.int16)
    return blank


def _watch(chance: Chance, weights: network.Weights | None) -> list[tuple[np.ndarray, ...]]:
    scene, found, canvas = (Street if chance.happens(_STREETS) else Scene)(chance), [], None
    options = {"threads": 1, "cleanup": weights is not None, "ghosts": chance.happens(0.9)}
    options["min_area"] = 8 if chance.happens(0.7) else 2
    options["hold"] = 1.5 if chance.happens(0.1) else 120
    if scene.camera.codec == "deep":
        options["value_range"] = (0, 65535)
    elif not scene.camera.is_grey and chance.happens(0.05):
        options |= {"method": str(chance.choice(_OTHER_METHODS)), "refine": True}
    subtractor, learn = Subtractor(**options), SceneDetector.learn
    # A detector that leans either way makes more mistakes, from which it must learn to recover.
    leaning = round(chance.normal(0, _LEANING)) * chance.happens(0.4)
    earlier = collections.deque(maxlen=_RESTING_FRAMES)

    def look_and_learn(detector: SceneDetector, *arguments) -> None:
        share = 0.7 if detector.frames < 6 else 1 / _FRAMES_PER_EXAMPLE
        if canvas is not None and chance.happens(share):
            found.extend(
                _cut_example(chance, scene, _truth(scene, canvas, earlier[0], detector), detector)
            )
        learn(detector, *arguments)

    with (
        mock.patch.object(SceneDetector, "learn", look_and_learn),
        mock.patch.object(stage, "leaning_of", lambda _: leaning),
        mock.patch.object(reduction, "count_halvings", lambda *_: scene.halvings),
        mock.patch.object(network, "shipped_weights", lambda: weights or _blank_weights()),
    ):
        pairs = iter(scene)
        if chance.happens(0.15):
            pairs = list(pairs)
            subtractor.prime(frame for frame, _ in pairs[:: chance.integers(2, 9)])
        for frame, canvas in pairs:
            earlier.append(canvas.objects)
            subtractor.apply(frame)
    return found


def _truth(
    scene: Scene, canvas: Canvas, earlier: np.ndarray, detector: SceneDetector
) -> np.ndarray:
    """Return the truth's bits for each pixel of the background, onto which frames are shifted."""
    buffers = detector.buffers
    objects, shade, restless = canvas.objects, canvas.shade, canvas.restless
    areas = np.bincount(objects.ravel(), minlength=256)
    rests = np.bincount(objects[earlier > 0], minlength=256) > 0.8 * areas
    if buffers.camera_flags.peek()[0, ALIGN]:
        down, across = detector.stabiliser.shift.peek()[0, :2].tolist()
        matrix = np.float32([[1, 0, -across], [0, 1, -down]])
        objects, shade, restless = (
            cv2.warpAffine(image, matrix, image.shape[::-1], flags=cv2.INTER_NEAREST)
            for image in (objects, shade, restless)
        )
    evidence = detector.decision.reduction.evidence
    frame, background = (image.peek()[0].astype(np.float32) for image in evidence[:2])
    level = 256 if scene.camera.codec == "deep" else 1
    unit = buffers.noise_scale.peek()[0, UNIT] / level
    noticeable = 2.5 * scene.camera.noise + unit * (
        7 if scene.camera.codec in ("jpeg", "h264") else 3
    )
    differs = (abs(frame - background).sum(axis=-1) > noticeable * level).view(np.uint8)
    solid = differs & (evidence.score.peek()[0, ..., 0] > _GHOST_SCORE)
    if scene.camera.shakes:
        solid = cv2.morphologyEx(solid, cv2.MORPH_OPEN, _SQUARE)
    differs, solid = (
        cv2.resize(image, objects.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
        for image in (differs, solid)
    )
    grown, shrunk = cv2.dilate(objects, _SQUARE) > 0, cv2.erode(objects, _SQUARE) > 0
    differs |= buffers.model_score.peek()[0, ..., 0] > THRESHOLD
    seen = np.bincount(objects[differs], minlength=256) / np.maximum(areas, 1)
    # What rests, and is mostly in the model already, has become background.
    is_object = (objects > 0) & ~(rests & (seen < 0.3))[objects]
    return (
        OBJECT * is_object
        + SHADOW * (shade > 0.12)
        + GHOST * (solid & ~grown & (shade < 0.04) & (restless == 0))
        + RIM * (grown & ~shrunk)
        + SMALL * (is_object & (areas < _SMALL_AREA)[objects])
        + UNSEEN * (is_object & (seen < 0.1)[objects])
        + FAINT_SHADOW * ((shade > 0.04) & (shade <= 0.12))
    ).astype(np.uint8)


@kernel
def write_contrast(frame: View, background: View, context: Context, out: View) -> None:
    out[0] = u8(classes.contrast(frame, background, context))


def _contrast(detector: SceneDetector) -> np.ndarray:
    buffers, spare = detector.buffers, detector.buffers.objects
    detector._grid.run(
        write_contrast, detector._aligned, buffers.background, buffers.context, spare
    )
    return spare.get()[0, ..., 0]


def _cut_example(
    chance: Chance, scene: Scene, truth: np.ndarray, detector: SceneDetector
) -> list[tuple[np.ndarray, ...]]:
    """Return an example around a mistake, an object or an alarm; or none, if nothing is active."""
    decision = detector.decision
    decision.find_alarms()
    alarms = decision.network.alarms.get()[0]
    if alarms.sum() < chance.scale(1, 8):
        return []
    decision.describe()
    values = decision.network.inputs.get()[0].view(np.uint8)
    values *= decision.network.active.peek()[0] > 0
    contrast = _contrast(detector)
    is_wrong = (detector.buffers.candidates.peek()[0, ..., 0] > 0) != (truth & OBJECT > 0)
    places = np.argwhere(is_wrong & (truth & (RIM | UNSEEN) == 0)) >> scene.halvings
    if not (len(places) or (truth & OBJECT).any() or chance.happens(0.6)):
        return []
    if not len(places) or chance.happens(0.5):
        places = np.argwhere(truth & OBJECT) >> scene.halvings
    if not len(places) or chance.happens(0.2):
        places = np.argwhere(alarms[..., 0])
    corner = places[chance.integers(len(places))] - chance.uniform(0.2, 0.8, 2) * (HEIGHT, WIDTH)
    # A crop keeps to the cells that are active or not together.
    top, left = np.clip(corner, 0, np.subtract(alarms.shape[:2], (HEIGHT, WIDTH))).astype(int) & ~1
    contrast, truth = _thin_out(chance, 1 << scene.halvings - 1, contrast, truth)
    small = np.s_[top : top + HEIGHT, left : left + WIDTH]
    large = np.s_[2 * top : 2 * (top + HEIGHT), 2 * left : 2 * (left + WIDTH), None]
    return [
        (values[small].copy(), alarms[small].copy(), contrast[large].copy(), truth[large].copy())
    ]


def _thin_out(chance: Chance, side: int, contrast: np.ndarray, truth: np.ndarray) -> tuple:
    """Keep one pixel of each square: any, or the one of most contrast, so tiny objects stay."""
    if side == 1:
        return contrast, truth
    height, width = contrast.shape[0] // side, contrast.shape[1] // side
    contrast, truth = (
        image.reshape(height, side, width, side).swapaxes(1, 2).reshape(height, width, -1)
        for image in (contrast, truth)
    )
    any_pixel = chance.integers(side * side, size=(height, width, 1))
    chosen = contrast.argmax(axis=2)[..., None] if chance.happens(0.4) else any_pixel
    return tuple(np.take_along_axis(image, chosen, 2)[..., 0] for image in (contrast, truth))
