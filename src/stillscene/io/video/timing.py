"""A video's typical frame rate, length and count of frames, from a sample of its timestamps.

Headers give only a mean rate, which one pause makes meaningless, and some give a wrong one.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from stillscene.io.video.packets import Coded, Demuxer

_MOST_FRAMES, _FEWEST_FRAMES, _MOST_BYTES = 2000, 32, 1 << 25
_SHORTEST_PAUSE = 0.5  # seconds
_LONGEST_BURST = 16  # frames


class Timeline(NamedTuple):
    """Some frames' times from 0 and their numbers, the last included, and the typical rate."""

    times: NDArray[np.float64]
    numbers: NDArray[np.float64]
    fps: float | None


def sample_timeline(
    path: Path, demuxer: Demuxer, packets: Iterable[Coded], interlaced: bool
) -> Timeline:
    """Sample the whole index if there is one; otherwise read the opening and estimate the rest."""
    container, stream = demuxer.container, demuxer.stream
    assert stream.time_base
    entries, tick = stream.index_entries, float(stream.time_base)
    if container.format.name.startswith(("mov", "avi")) and len(entries) > _MOST_FRAMES:
        places = np.linspace(0, len(entries) - 3, _MOST_FRAMES).round().astype(int).tolist()
        runs = [entries[place : place + 3] for place in places if not entries[place].is_discard]
        ticks = np.array([[entry.timestamp for entry in run] for run in runs]).reshape(-1, 3)
        if len(runs) > 1:
            times = tick * np.sort([*ticks[:-1, 0], ticks[-1, -1]])
            numbers = np.linspace(0, len(entries) * len(runs) / len(places) - 1, len(times))
            fps = _typical_rate(tick * np.diff(ticks).ravel(), stream, interlaced)
            return Timeline(times - times[0], numbers, fps)

    found, size, share = [], 0, 1.0
    for coded in packets:
        if not coded.packet.is_discard:
            found.append(coded.time)
        size += coded.packet.size
        if len(found) > _MOST_FRAMES or (size > _MOST_BYTES and len(found) > _FEWEST_FRAMES):
            share = (coded.packet.pos or size) / path.stat().st_size
            break
    times, numbers = np.sort(found) - min(found), np.arange(len(found), dtype=float)
    fps = _typical_rate(np.diff(times), stream, interlaced)
    if fps and 0 < share < 1:
        by_size = len(found) * (1 / share - 1)
        seconds = (container.duration or 0) / av.time_base - times[-1] - 1 / fps
        # Pauses make the duration promise too many frames, and joins too few.
        rest = seconds * fps if by_size / 5 < seconds * fps < 5 * by_size else by_size
        times = np.append(times, times[-1] + max(seconds, rest / fps))
        numbers = np.append(numbers, numbers[-1] + rest)
    return Timeline(times, numbers, fps)


def _typical_rate(
    steps: NDArray[np.float64], stream: av.VideoStream, interlaced: bool
) -> float | None:
    """Return the rate of the median step between frames, free of the timestamps' rounding."""
    rates = (stream.guessed_rate, stream.average_rate, stream.codec_context.framerate)
    stated = [float(rate) for rate in rates if rate]
    steps = steps[steps >= 0]
    if not steps.any():
        return next(iter(stated), None)
    median = np.sort(steps)[len(steps) // 2]
    typical = steps[(steps >= 0.6 * median) & (steps <= 1.6 * median)].mean()
    # Frames that were stamped as they came over a network come a few at a time.
    unpaused = steps[steps <= _SHORTEST_PAUSE]
    burst_ends = (unpaused[:-1] <= 2 * typical) & (unpaused[1:] > 5 * typical)
    if burst_ends.sum() > len(steps) / _LONGEST_BURST:
        typical = unpaused.mean()
    typical = typical or steps.mean()
    # An interlaced frame may be stored as two fields.
    for step in (2 * typical, typical) if interlaced else (typical,):
        for rate in stated:
            if abs(rate * step - 1) < 0.01:
                return rate
    return round(float(1 / typical), 9)
