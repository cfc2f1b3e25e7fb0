"""Sakbot's way from candidate pixels to moving objects and their shadows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stillscene.compute import Buffer, Grid, View, helper, kernel, row_kernel
from stillscene.compute.lanes import (
    Lanes,
    any_lane,
    clip,
    f32,
    i16,
    i32,
    lane_sum,
    maximum,
    minimum,
    sqrt,
    u8,
    where,
)
from stillscene.imaging.components import (
    AREA,
    ROOT,
    TALLIES,
    Runs,
    extent,
    foreground_runs,
    label,
    new_runs,
    paint,
)
from stillscene.imaging.labels import BACKGROUND, FOREGROUND, SHADOW, THRESHOLD
from stillscene.models._shared.pictures import largest_difference
from stillscene.parameters import Parameters, parameter

_SEED, _FLOW = range(2)  # a pixel's evidence: whether it is a seed for its blob, and its speed
_SUM, _CHANGE = range(2)  # of the grey levels of this frame and the last
_FLOW_STEPS = 64  # to a pixel. Whole numbers add up alike in any order.
_FLOW_RADIUS = 2
_FLOW_DAMPING = 1000  # square levels; keeps noise on a plain surface from looking like motion
_LEAST_SATURATION = 0.1  # below this, hue is noise


@dataclass(frozen=True, kw_only=True)
class BlobSettings(Parameters):
    high_threshold: float = parameter(
        60.0, "An object has a pixel that differs by more.", unit="levels", low=0, high=255
    )
    blob_area: int = parameter(20, "An object is larger than this.", unit="square pixels", low=0)
    ghost_flow: float = parameter(
        0.15,
        "A blob with less optical flow, on average, is a ghost. At 0 there are none.",
        unit="pixels a frame",
        low=0,
        high=2,
    )
    shadow_darkest: float = parameter(
        0.4, "A shadow keeps at least this share of the background's value.", low=0, high=1
    )
    shadow_lightest: float = parameter(
        0.95, "A shadow keeps at most this share of it. At 0 there are none.", low=0, high=1
    )
    shadow_saturation: float = parameter(
        0.16, "A shadow adds at most this much saturation.", low=0, high=1
    )
    shadow_hue: float = parameter(
        60.0, "A shadow turns the hue by at most this.", unit="degrees", low=0, high=180
    )


class ShadowLimits(NamedTuple):
    darkest: float
    lightest: float
    saturation: float
    hue: float


class BlobSorter:
    """Labels moving objects and the shadows that touch them. It keeps nothing between frames."""

    def __init__(self, grid: Grid, settings: BlobSettings) -> None:
        self._grid, self._settings = grid, settings
        self._eroded, self._objects, self._shadows = (
            grid.image(np.uint8, keep=False) for _ in range(3)
        )
        self._greys = grid.image(np.int16, 2, keep=False)
        self._evidence = grid.image(np.uint8, 2, keep=False)
        self._runs = new_runs(grid, tallies=2)
        self._limits = ShadowLimits(
            settings.shadow_darkest,
            settings.shadow_lightest,
            settings.shadow_saturation,
            settings.shadow_hue,
        )

    def sort(
        self, frame: Buffer, previous: Buffer, picture: Buffer, score: Buffer, mask: Buffer
    ) -> None:
        """Write the mask, given the last frame, the background and the frame's scores."""
        run, settings, evidence = self._grid.run, self._settings, self._evidence
        run(prepare, frame, previous, score, self._eroded, self._greys, mask)
        run(split, frame, picture, self._eroded, self._limits, self._objects, self._shadows)
        run(weigh, frame, picture, self._objects, self._greys, settings.high_threshold, evidence)
        self._admit(self._objects, settings.blob_area, settings.ghost_flow, FOREGROUND, mask)
        run(seed_beside_objects, mask, evidence)
        self._admit(self._shadows, 0, 0.0, SHADOW, mask)

    def _admit(self, pixels: Buffer, area: int, flow: float, value: int, mask: Buffer) -> None:
        label(self._grid, pixels, self._runs)
        self._grid.run(sum_evidence, self._evidence, self._runs)
        self._grid.run(paint_seeded, self._runs, area, flow * _FLOW_STEPS, value, mask)


@kernel
def prepare(
    frame: View, previous: View, score: View, eroded: View, greys: View, mask: View
) -> None:
    """Erode the candidates, add up the channels for the flow, and clear the mask."""
    eroded[0] = u8(_neighbourhood(score)[0] > THRESHOLD)
    now = before = i16(0)
    for c in range(len(frame)):
        now += i16(frame[c])
        before += i16(previous[c])
    greys[_SUM], greys[_CHANGE] = now + before, now - before
    mask[0] = BACKGROUND


@kernel
def split(
    frame: View, picture: View, eroded: View, limits: ShadowLimits, objects: View, shadows: View
) -> None:
    """Finish the opening, and tell shadow from object."""
    candidate = _neighbourhood(eroded)[1] != 0
    shadow = u8(0) != 0
    if len(frame) == 3 and any_lane(candidate):
        shadow = candidate & _is_shadow(frame, picture, limits)
    objects[0] = where(candidate & ~shadow, u8(FOREGROUND), BACKGROUND)
    shadows[0] = where(shadow, u8(FOREGROUND), BACKGROUND)


@kernel
def weigh(
    frame: View, picture: View, objects: View, greys: View, high_threshold: float, evidence: View
) -> None:
    if any_lane(objects[0] != BACKGROUND):
        evidence[_SEED] = u8(f32(largest_difference(frame, picture)) > high_threshold)
        evidence[_FLOW] = u8(clip(_flow(greys, len(frame)) * _FLOW_STEPS + 0.5, 0, 255))


@kernel
def seed_beside_objects(mask: View, evidence: View) -> None:
    evidence[_SEED] = u8(_neighbourhood(mask)[1] == FOREGROUND)


@row_kernel
def sum_evidence(evidence: View, runs: Runs) -> None:
    for run in foreground_runs(runs):
        start, stop = extent(runs, run)
        for field in range(len(evidence)):
            total = 0
            for x in range(start, stop, evidence.step):
                here = evidence.near(0, x)
                total += lane_sum(where(here.x < stop, i32(here[field]), 0))
            runs.table.add((runs.table[run, ROOT], TALLIES + field), total)


@row_kernel
def paint_seeded(runs: Runs, area: int, flow: float, value: int, mask: View) -> None:
    """Paint the blobs that hold a seed, if they are larger and at least as fast."""
    table = runs.table
    for run in foreground_runs(runs):
        root = table[run, ROOT]
        moves = table[root, TALLIES + _FLOW] >= flow * table[root, AREA]
        if moves and table[root, AREA] > area and table[root, TALLIES + _SEED] > 0:
            start, stop = extent(runs, run)
            paint(mask, start, stop, value)


@helper
def _neighbourhood(image: View) -> tuple[Lanes, Lanes]:
    """Return the least and the greatest value within one pixel."""
    least = greatest = image[0]
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            value = image.near(dy, dx)[0]
            least, greatest = minimum(least, value), maximum(greatest, value)
    return least, greatest


@helper
def _is_shadow(frame: View, picture: View, limits: ShadowLimits) -> Lanes:
    hue, saturation, value = _hsv(frame)
    old_hue, old_saturation, old_value = _hsv(picture)
    ratio, turn = value / maximum(old_value, 1), abs(hue - old_hue)
    darker = (limits.darkest <= ratio) & (ratio <= limits.lightest) & (old_value > 0)
    colourless = minimum(saturation, old_saturation) < _LEAST_SATURATION
    same_hue = colourless | (minimum(turn, 360 - turn) <= limits.hue)
    return darker & same_hue & (saturation - old_saturation <= limits.saturation)


@helper
def _hsv(colour: View) -> tuple[Lanes, Lanes, Lanes]:
    """Return hue in degrees, saturation and value. BGR mirrors the hues, which keeps their gaps."""
    red, green, blue = f32(colour[0]), f32(colour[1]), f32(colour[2])
    value = maximum(maximum(red, green), blue)
    chroma = value - minimum(minimum(red, green), blue)
    not_red = where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    hue = 60 * where(value == red, green - blue, not_red) / maximum(chroma, 1)
    return hue, chroma / maximum(value, 1), value


@helper
def _flow(greys: View, channels: int) -> Lanes:
    """Return the speed in pixels a frame, by one damped step of Lucas and Kanade."""
    xx = yy = f32(_FLOW_DAMPING * (4 * channels) ** 2)  # slopes below are 4 * channels too large
    xy = xt = yt = f32(0)
    for dy in range(-_FLOW_RADIUS, _FLOW_RADIUS + 1):
        for dx in range(-_FLOW_RADIUS, _FLOW_RADIUS + 1):
            x = f32(greys.near(dy, dx + 1)[_SUM] - greys.near(dy, dx - 1)[_SUM])
            y = f32(greys.near(dy + 1, dx)[_SUM] - greys.near(dy - 1, dx)[_SUM])
            t = f32(4 * greys.near(dy, dx)[_CHANGE])
            xx, xy, yy, xt, yt = xx + x * x, xy + x * y, yy + y * y, xt + x * t, yt + y * t
    determinant = xx * yy - xy * xy
    u, v = (yy * xt - xy * yt) / determinant, (xx * yt - xy * xt) / determinant
    return sqrt(u * u + v * v)
