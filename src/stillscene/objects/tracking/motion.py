"""How tracks move: a Kalman filter of constant velocity, and what counts as rest.

Noise is in proportion to an object's size and speed, so the picture's resolution does not matter.
"""

import math

from stillscene.compute import helper
from stillscene.objects.tracking.tables import Record, size_of

SHORTEST_STEP, LONGEST_STEP = 1 / 60, 0.3  # seconds
REACH_PIXELS = 16.0  # An object is looked for within its own size, plus this.
FIRST_SPEED = 5.0  # sizes a second, which on a slow camera take it farther than that
SIZE_NOISE, SPEED_NOISE = 0.6, 0.4  # the change of velocity in a second, in sizes and in speeds
PLACE_NOISE, PLACE_NOISE_PIXELS = 0.06, 0.5
COASTING_SECONDS = 1.0  # An unseen object's velocity is trusted for about this long.

STILL_SECONDS = 1.0  # without a step, after which an object is at rest
STEP_SHARE, STEP_PIXELS = 0.1, 2.0  # A step is this share of the object's size, or these pixels.
SLOWEST_STEP = 10.0  # seconds
ON_ITS_SPOT = 0.5  # sizes
SWAY = 0.05  # of the picture's width; even a tiny thing, such as a leaf, can sway this far


@helper
def time_step(seconds: float) -> float:
    """Return the tracker seconds between two frames.

    A fast camera is there to film what is fast, and a slow one shows few frames of anything. So
    beyond the usual rates, frames count rather than seconds.
    """
    return min(max(seconds, SHORTEST_STEP), LONGEST_STEP)


@helper
def speed_of(track: Record) -> float:
    """Return a track's speed in pixels a second."""
    return math.hypot(track.speed_x, track.speed_y)


@helper
def start(track: Record, x: float, y: float, scene: Record) -> None:
    """Put a new track at a place, with a velocity that is all but unknown."""
    track.x = track.rest_x = x
    track.y = track.rest_y = y
    track.rest_width, track.rest_height = track.width, track.height
    track.rest_time = track.moving_since = scene.time
    if scene.age == scene.step:  # In the first frame, nothing is known to have just come.
        track.rest_time, track.moving_since = scene.time - 2 * STILL_SECONDS, math.inf
    track.position_variance = (PLACE_NOISE * size_of(track) + PLACE_NOISE_PIXELS) ** 2
    within_reach = (size_of(track) + REACH_PIXELS) / (2 * scene.step)
    track.speed_variance = max(within_reach, FIRST_SPEED * size_of(track)) ** 2


@helper
def predict(track: Record, step: float) -> None:
    """Move a track on by `step` seconds."""
    if track.unseen > 0:
        kept = math.exp(-step / COASTING_SECONDS)
        track.speed_x, track.speed_y = kept * track.speed_x, kept * track.speed_y
    track.x += track.speed_x * step
    track.y += track.speed_y * step
    noise = (SIZE_NOISE * size_of(track) + SPEED_NOISE * speed_of(track)) ** 2 * step
    track.position_variance += step * (
        2 * track.covariance + step * (track.speed_variance + noise / 3)
    )
    track.covariance += step * (track.speed_variance + noise / 2)
    track.speed_variance += noise


@helper
def correct(track: Record, x: float, y: float, doubt: float) -> None:
    """Take in a measured centre, whose error is `doubt` times that of a whole object's."""
    noise = (doubt * (PLACE_NOISE * size_of(track) + PLACE_NOISE_PIXELS)) ** 2
    total = track.position_variance + noise
    gain, speed_gain = track.position_variance / total, track.covariance / total
    across, down = x - track.x, y - track.y
    track.x += gain * across
    track.y += gain * down
    track.speed_x += speed_gain * across
    track.speed_y += speed_gain * down
    track.speed_variance -= speed_gain * track.covariance
    track.covariance *= 1 - gain
    track.position_variance *= 1 - gain


@helper
def is_moving(track: Record, time: float) -> bool:
    """Tell whether a track has made a step lately. What creeps is given longer for its next."""
    return bool(time - track.rest_time < max(STILL_SECONDS, 2 * track.step_seconds))


@helper
def note_place(track: Record, x: float, y: float, doubt: float, scene: Record) -> None:
    """Count a step, if the track has strayed far enough from where it made the last."""
    across, down, time = x - track.rest_x, y - track.rest_y, scene.time
    least = max(STEP_SHARE * max(track.width, track.height), STEP_PIXELS)
    # It grows when it comes straight at the camera.
    growth = abs(size_of(track) - math.sqrt(track.rest_width * track.rest_height))
    if max(math.hypot(across, down), growth) <= doubt * least or _is_fading(track, time):
        return
    track.calm, track.rest_x, track.rest_y = 0.0, x, y
    track.rest_width, track.rest_height = track.width, track.height
    strayed = _strayed(track, x, y, scene)
    if strayed <= track.farthest < ON_ITS_SPOT:
        return  # It has never left its spot, and only sways about it.
    track.farthest = max(track.farthest, strayed)
    seconds = min(time - track.rest_time, time - track.first_time)
    is_onward = across * track.step_x + down * track.step_y >= 0
    creeps = is_onward and seconds <= SLOWEST_STEP
    if track.moving_since == math.inf and seconds < STILL_SECONDS:
        track.moving_since = track.first_time
    elif not (is_moving(track, time) and (is_onward or seconds < STILL_SECONDS)):
        track.moving_since = time
    elif track.step_seconds > STILL_SECONDS and seconds > STILL_SECONDS:
        # Two slow steps in one direction show that it was already moving during the first.
        track.moving_since = min(track.moving_since, track.rest_time - track.step_seconds)
    track.step_x, track.step_y, track.step_seconds = across, down, seconds if creeps else 0.0
    track.rest_time = time


@helper
def _is_fading(track: Record, time: float) -> bool:
    """What has rested for long is absorbed into the background bit by bit, within its own box."""
    across = max(track.right - track.rest_x, track.rest_x - track.left) - track.rest_width / 2
    down = max(track.bottom - track.rest_y, track.rest_y - track.top) - track.rest_height / 2
    slack = max(STEP_SHARE * max(track.rest_width, track.rest_height), STEP_PIXELS)
    return bool(time - track.rest_time > SLOWEST_STEP and max(across, down) <= slack)


@helper
def _strayed(track: Record, x: float, y: float, scene: Record) -> float:
    """Return how far a track is from its first box, in its sizes. Growth counts too."""
    width, height = track.first_right - track.first_left, track.first_bottom - track.first_top
    distance = math.hypot(x - track.first_left - width / 2, y - track.first_top - height / 2)
    first_size, size = math.sqrt(width * height), size_of(track)
    unit = max(size, first_size, SWAY * float(scene.width))
    return (distance + abs(size - first_size) / 2) / unit
