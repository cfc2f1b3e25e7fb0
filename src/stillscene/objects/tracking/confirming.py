"""Whether a track's history shows it to be an object: it persists, and it travels or arrives.

What streaks by does not persist. What flickers or sways does not travel, and is too unsteady to
have arrived. More is asked of a track among clutter, or that is tiny for its place.
"""

import math

from stillscene.compute import helper
from stillscene.objects.tracking.clutter import is_cluttered
from stillscene.objects.tracking.motion import SWAY
from stillscene.objects.tracking.sizes import usual_size
from stillscene.objects.tracking.tables import (
    Record,
    box_of,
    first_box,
    touches_edge,
)

RECENT_SECONDS = 0.4  # over which straightness and flicker are means
# The change of area from frame to frame, as a share: of what is steady, and the most that may be.
STEADY_FLICKER, FLICKER, FAR_FLICKER = 0.08, 0.25, 0.6
STRICTNESS = 3.0  # times as long and as far, where more is asked
TINY, USUAL_SHARE = 0.3, 0.75  # of the usual size

ARRIVAL_SECONDS = 3.0
SAME_AREA = 0.2  # as a logarithm
LOOMING, LOOMING_SECONDS = 0.1, 1.5  # sizes by which both sides of a box must move in or out

TRAVEL_SIZES, TRAVEL_PIXELS = 0.5, 4.0
FAR = 3.0  # times as far as that, or as things sway
ONWARD_SECONDS = 2.0
BRIEF_SECONDS, BRIEF_SIGHTINGS = 0.2, 4  # What travels must last for these, or for the next.
LASTING_SECONDS, LASTING_SIGHTINGS = 0.6, 3
STRAIGHTNESS = 0.75  # the distance travelled, as a share of the path

# What is small and fast, or leaps its own size in each frame, may be an insect or a flake.
DARTING_SIZE, DARTING_SPEED = 0.1, 7.0  # a share of the picture's width; sizes a second
DARTING_STRAIGHTNESS = 0.97
DARTING_SECONDS, ENTERING_SECONDS = 1.0, 0.45  # the latter if it has come by the picture's edge,
CROSSING = 0.6  # and has crossed this share of the picture


@helper
def note_sighting(track: Record, x: float, y: float, scene: Record) -> None:
    """Add a sighting with its centre at (x, y) to the evidence, before the track is corrected."""
    track.sightings += 1
    rate = max(scene.step / RECENT_SECONDS, 1 / (track.sightings - 1))
    across, down = x - track.last_x, y - track.last_y
    track.drift_x += rate * (across - track.drift_x)
    track.drift_y += rate * (down - track.drift_y)
    track.path += rate * (math.hypot(across, down) - track.path)
    change = abs(math.log((track.seen_area + 8) / (track.last_area + 8)))
    change *= 0.25 if touches_edge(box_of(track), scene) else 1.0  # as it comes into view, it grows
    track.flicker += rate * (min(change + track.unseen / scene.step, 1.0) - track.flicker)
    track.steady = track.steady + scene.step if track.flicker < STEADY_FLICKER else 0.0
    track.onward = track.onward + scene.step if _straightness(track) >= STRAIGHTNESS else 0.0
    track.kept += scene.step
    if abs(math.log((track.seen_area + 8) / (track.kept_area + 8))) > SAME_AREA:
        track.kept_area, track.kept = track.seen_area, 0.0
    track.last_x, track.last_y, track.last_area = x, y, track.seen_area


@helper
def _straightness(track: Record) -> float:
    """A part of a pixel in each frame is taken off the path, since boxes move by whole pixels."""
    return math.hypot(track.drift_x, track.drift_y) / max(float(track.path) - 0.3, 1e-9)


@helper
def _shift(first_low: float, first_high: float, low: float, high: float, limit: float) -> float:
    """Return how far both ends of a span have moved: one way, or if negative, opposite ways.

    What sways or flaps is held at one end. The picture's edge holds an end too, but excuses it.
    """
    lows, highs = low - first_low, high - first_high
    if min(first_low, low) < 1:
        return abs(highs)
    if max(first_high, high) > limit - 1:
        return abs(lows)
    return math.copysign(min(abs(lows), abs(highs)), lows * highs)


@helper
def is_object(track: Record, scene: Record, is_last_chance: bool) -> bool:
    """Tell whether a track that has just been seen has proved itself.

    When the footage ends, it need only be well on its way to that.
    """
    size, usual = math.sqrt(track.area), usual_size(scene, track.y, track.area)
    strictness = STRICTNESS if is_cluttered(track, scene) else 1.0
    if min(track.steady, track.calm) >= max(strictness * ARRIVAL_SECONDS, track.age / 2):
        return True  # It has arrived; this is no mere lull in a long swaying.
    is_solid = size >= SWAY * scene.width and track.flicker < STEADY_FLICKER
    if is_solid and track.kept >= max(strictness * ARRIVAL_SECONDS, 0.75 * track.age):
        return True  # It shifts about. What sways out of the background comes and goes instead.
    if is_last_chance and track.steady + scene.step + 1e-6 >= scene.age:
        return True  # It has been there throughout.
    if track.parent and size > USUAL_SHARE * usual > 0 and track.flicker < FLICKER:
        return bool(_lasted(track, scene) >= 2 * BRIEF_SECONDS)  # It has left a group.
    strictness = STRICTNESS if size < TINY * usual else strictness
    return _looms(track, scene, strictness) or _travels(track, scene, strictness, is_last_chance)


@helper
def is_trusted(track: Record, scene: Record) -> bool:
    """In time-lapse a track needs no proof; unless it is tiny, and could still give some."""
    is_tiny = math.sqrt(track.area) < TINY * usual_size(scene, track.y, track.area)
    return bool(scene.is_time_lapse and not (is_tiny and scene.seconds <= ONWARD_SECONDS))


@helper
def _lasted(track: Record, scene: Record) -> float:
    return float(track.age + scene.step + 1e-6)


@helper
def _looms(track: Record, scene: Record, strictness: float) -> bool:
    """Tell whether a track comes straight at the camera, or goes straight away."""
    across = _shift(track.first_left, track.first_right, track.left, track.right, scene.width)
    if track.steady < strictness * LOOMING_SECONDS or -across <= max(LOOMING * track.area**0.5, 2):
        return False
    wider = math.log((track.right - track.left) / (track.first_right - track.first_left))
    taller = math.log((track.bottom - track.top) / (track.first_bottom - track.first_top))
    return 0.5 < taller / wider < 2


@helper
def _travels(track: Record, scene: Record, strictness: float, is_last_chance: bool) -> bool:
    size, lasted = math.sqrt(track.area), _lasted(track, scene)
    across = _shift(track.first_left, track.first_right, track.left, track.right, scene.width)
    down = _shift(track.first_top, track.first_bottom, track.top, track.bottom, scene.height)
    distance, straightness = math.hypot(max(across, 0.0), max(down, 0.0)), _straightness(track)
    least = max(TRAVEL_SIZES * size, TRAVEL_PIXELS)
    if track.onward >= max(strictness * ONWARD_SECONDS, track.age / 2) and distance >= least:
        return bool(track.flicker < FAR_FLICKER)  # No sway lasts so long.
    came_by_edge = touches_edge(first_box(track, track.path), scene)
    is_usual = size > USUAL_SHARE * usual_size(scene, track.y, track.area) > 0 and strictness == 1
    has_entered = touches_edge(first_box(track, 0.0), scene) and not touches_edge(
        box_of(track), scene
    )
    is_free = is_usual or track.is_companion or (has_entered and size >= SWAY * scene.width)
    travel = distance / max(strictness * least, 0.0 if is_free else SWAY * scene.width)
    if lasted >= ARRIVAL_SECONDS:
        most_flicker = FAR_FLICKER if straightness >= STRAIGHTNESS else FLICKER
        return bool(travel >= FAR and track.flicker < most_flicker)
    if track.flicker >= FLICKER or track.sightings < LASTING_SIGHTINGS:
        return False

    if _darts(track, scene):
        crosses = came_by_edge and math.hypot(across / scene.width, down / scene.height) >= CROSSING
        seconds = ENTERING_SECONDS if crosses else DARTING_SECONDS
        persists = lasted >= max(strictness * ENTERING_SECONDS, seconds)
        if came_by_edge and size >= DARTING_SIZE * scene.width and track.path < 2 * size:
            persists |= track.sightings >= BRIEF_SIGHTINGS
        return bool(persists and straightness >= DARTING_STRAIGHTNESS and travel >= FAR)
    persists = lasted >= strictness * LASTING_SECONDS
    if strictness == 1 and is_last_chance:
        persists, travel = True, 2 * travel
    elif strictness == 1:
        persists |= track.sightings >= BRIEF_SIGHTINGS and lasted >= BRIEF_SECONDS
    return bool(persists and straightness >= STRAIGHTNESS and travel >= 1)


@helper
def _darts(track: Record, scene: Record) -> bool:
    """Speed is judged by size; or by breadth, so that a front that moves is not like a streak."""
    drift = max(math.hypot(track.drift_x, track.drift_y), 1e-9)
    length = (abs(track.drift_x) * track.width + abs(track.drift_y) * track.height) / drift
    size = max(
        math.sqrt(track.area), min(track.area / max(length, 1.0), max(track.width, track.height))
    )
    is_fast = track.path > DARTING_SPEED * size * scene.step and size < DARTING_SIZE * scene.width
    return bool(is_fast or track.path > size)
