"""A frame's way through the tracker. Each step is a file beside this one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import helper, host_helper, host_loop
from stillscene.objects.blobs import Blobs
from stillscene.objects.tracking.lifecycle import (
    PATIENCE,
    begin_tracks,
    confirm_promising,
    confirm_tracks,
    find_neighbours,
    prune,
)
from stillscene.objects.tracking.matching import match
from stillscene.objects.tracking.measuring import measure, predict
from stillscene.objects.tracking.motion import STILL_SECONDS, time_step
from stillscene.objects.tracking.reporting import report
from stillscene.objects.tracking.tables import BLOB, NONE, ROW, SCENE, TRACK, Picture, Records

TIME_LAPSE = 0.3  # seconds between frames, from which an object may show in only one or two
PAUSE_STEPS = 20  # A step this many times as long as the last is a pause in the footage.


class Tracked(NamedTuple):
    """One frame's tracks, confirmed or not.

    Attributes
    ----------
    rows
        A `tables.ROW` for each track that was seen.
    runs
        Rows of (index into `rows`, y, first column, one past the last column).
    ended
        The serials of the tracks that have been given up, and will have no more rows.
    """

    rows: Records
    runs: NDArray[np.int32]
    ended: list[int]


NOTHING = Tracked(np.zeros(0, ROW), np.zeros((0, 4), np.int32), [])


class Tracker:
    """Follows the objects of one camera, without looking ahead.

    Call `update` with each frame in turn. `state` and `restore` take it through a saved model.
    """

    def __init__(self) -> None:
        self._tracks, self._scenes = np.zeros(0, TRACK), np.zeros(1, SCENE)
        self._scenes["next_id"] = self._scenes["next_serial"] = 1
        self._labels: NDArray[np.int32] = np.zeros((0, 0), np.int32)

    def update(
        self, blobs: Blobs, pixels: NDArray[np.uint8], time: float, seconds: float
    ) -> Tracked:
        """Take a frame's blobs and its levels, of (height, width, channels).

        The frame is at `time`, which is `seconds` after the last.
        """
        gone = self._leave_behind() if self._is_pause(seconds) else []
        if self._labels.shape != pixels.shape[:2]:
            self._labels = np.zeros(pixels.shape[:2], np.int32)
        measures = blobs.left, blobs.top, blobs.width, blobs.height, blobs.area, blobs.score
        self._tracks, rows, runs, ended = _follow(
            self._tracks, self._scenes, measures, blobs.runs, self._labels, pixels, time, seconds
        )
        return Tracked(rows, runs, gone + ended.tolist())

    def conclude(self) -> dict[int, int]:
        """Judge the tracks that are still on trial, as the footage ends. Return ids by serial."""
        if len(self._tracks):
            confirm_promising(self._tracks, self._scenes)
        return dict(self._tracks[["serial", "id"]].tolist())

    def copy(self) -> "Tracker":
        """Return a tracker that goes on from here, and leaves this one as it is."""
        other = Tracker()
        other._tracks, other._scenes = self._tracks.copy(), self._scenes.copy()
        return other

    def state(self) -> dict[str, NDArray[Any]]:
        """Return a copy of everything that the tracker remembers, as plain arrays."""
        tables = {"tracks": self._tracks, "scene": self._scenes}
        return {
            f"{name}.{field}": table[field].copy()
            for name, table in tables.items()
            for field in table.dtype.names or ()
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Continue from what `state` returned, or raise `ValueError`. Missing fields start at 0."""
        if not {"tracks.id", "scene.next_id"} <= state.keys():
            raise ValueError("The tracker's tables are missing.")
        tables = {"tracks": np.zeros(state["tracks.id"].size, TRACK), "scene": np.zeros(1, SCENE)}
        for name, table in tables.items():
            for field in table.dtype.names or ():
                stored = state.get(f"{name}.{field}", table[field])
                if (stored.shape, stored.dtype) != (table[field].shape, table[field].dtype):
                    raise ValueError(f"The tracker's {name}.{field} has the wrong shape or type.")
                table[field] = stored
        if tables["scene"]["next_id"][0] < 1:
            raise ValueError("The tracker's next identity must be at least 1.")
        self._tracks, self._scenes = tables.values()

    def _is_pause(self, seconds: float) -> bool:
        return bool(seconds > PATIENCE and seconds > PAUSE_STEPS * self._scenes["seconds"][0])

    def _leave_behind(self) -> list[int]:
        """Give up all but the objects that are at rest, and return their serials."""
        tracks = self._tracks
        stays = self._scenes["time"] - tracks["rest_time"] >= STILL_SECONDS
        self._tracks = tracks[stays]
        return list(tracks["serial"][~stays].tolist())


@host_loop
def _follow(
    tracks: Records,
    scenes: Records,
    measures: tuple[NDArray[Any], ...],
    runs: NDArray[np.int32],
    labels: NDArray[np.int32],
    pixels: NDArray[np.uint8],
    time: float,
    seconds: float,
) -> tuple[Records, Records, NDArray[np.int32], NDArray[np.int64]]:
    """Return the tracks after a frame, and what `Tracked` holds of it."""
    scene, blobs, picture = scenes[0], _as_records(*measures), Picture(labels, pixels)
    scene.is_time_lapse = seconds >= TIME_LAPSE and not 0 < scene.seconds < TIME_LAPSE
    scene.time, scene.seconds, scene.step = time, seconds, time_step(seconds)
    scene.height, scene.width = labels.shape
    scene.age += scene.step

    _paint(labels, runs, True)
    predict(tracks, scene)
    pairs = match(tracks, blobs, picture, scene)
    measure(tracks, blobs, picture, scene)
    neighbours = find_neighbours(tracks, blobs, pairs)
    tracks = begin_tracks(tracks, blobs, neighbours, picture, scene)
    confirm_tracks(tracks, neighbours, picture, scene)
    _paint(labels, runs, False)
    rows, shared_runs = report(tracks, blobs, runs, scene)
    tracks, ended = prune(tracks, scene)
    return tracks, rows, shared_runs, ended


@host_helper
def _as_records(left: Any, top: Any, width: Any, height: Any, area: Any, score: Any) -> Records:
    blobs = np.zeros(len(area), BLOB)
    for index, blob in enumerate(blobs):
        blob.left, blob.right = left[index], left[index] + width[index]
        blob.top, blob.bottom = top[index], top[index] + height[index]
        blob.area, blob.score = area[index], score[index]
        blob.track = blob.twin = NONE
    return blobs


@helper
def _paint(labels: NDArray[np.int32], runs: NDArray[np.int32], drawing: bool) -> None:
    """Write the runs' labels, or take them out again: that costs less than clearing all."""
    for run in range(len(runs)):
        y, label = np.uint32(runs[run, 1]), runs[run, 0] + 1 if drawing else 0
        for x in range(np.uint32(runs[run, 2]), np.uint32(runs[run, 3])):
            labels[y, x] = label
