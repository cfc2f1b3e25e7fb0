"""What each pixel of the reduced picture has done lately, and its long-standing background.

Time is counted in frames. Distances are in the frames' own counts.
"""

from stillscene.compute import View, helper, kernel
from stillscene.compute.lanes import Lanes, absdiff, f32, maximum, minimum, where
from stillscene.imaging.labels import THRESHOLD
from stillscene.models._shared.staged import LEARN, UNIT
from stillscene.scene.decision.reduction import Evidence, Treatment

FRAMES, LUMA, RECENT_CHANGE, USUAL_CHANGE = range(4)
"""Fields of the history: the frames learnt, up to `LONG`; the last one's luma; and its mean change
from frame to frame, over `SHORT` frames and over `LONG`."""
RECENT_LUMA, LUMA_SPREAD, COLOUR_SPREAD, ALARMS = range(4, 8)
"""Means over the frames in which the pixel was learnt: of its luma, which follows a drift sooner
than the model does; of its distance from that, and from the background's chroma; and of whether
its score was above the threshold."""
HELD, PRESENCE, CREDIT, STANDING = range(8, 12)
"""The last frame's `Treatment.held`, and its mean over `MEDIUM` frames. The frames for which the
model has agreed with the long-standing background, less those for which it has not. Last, that
background's channels."""
FIELDS = STANDING + 3

SHORT, MEDIUM, LONG = 8, 32, 128  # frames
MOST_CREDIT = 1500  # frames
FIRST_SPREAD, FIRST_WEIGHT = 2.0, 6  # a guess in levels, and the frames that it counts for
SPREAD_CAP, SPREAD_CAP_FLOOR = 2, 1
"""One frame counts for at most this multiple of a spread, plus levels. Otherwise objects that were
missed on a busy road would raise it, and hide the next."""
AGREEMENT, AGREEMENT_SPREADS = 8, 3  # levels, plus this many times the spread


@helper
def recent_luma(evidence: Evidence, history: View) -> Lanes:
    return where(history[FRAMES] > 0, history[RECENT_LUMA], f32(evidence.background[0]))


@helper
def luma_distance(evidence: Evidence, history: View) -> Lanes:
    return abs(f32(evidence.frame[0]) - recent_luma(evidence, history))


@helper
def chroma_distance(evidence: Evidence) -> Lanes:
    total = f32(0)
    for c in range(1, len(evidence.frame)):
        total += f32(absdiff(evidence.frame[c], evidence.background[c]))
    return total


@helper
def spread(history: View, field: int, unit: float) -> Lanes:
    """Return a spread, or a guess at it before the first frame."""
    return where(history[FRAMES] > 0, history[field], FIRST_SPREAD * unit)


@helper
def change(frame: View, history: View) -> Lanes:
    """Return the luma's distance from that of the last frame learnt."""
    return where(history[FRAMES] > 0, abs(f32(frame[0]) - history[LUMA]), 0)


@helper
def distance_from_standing(image: View, history: View) -> Lanes:
    total = f32(0)
    for c in range(len(image)):
        total += abs(f32(image[c]) - history[STANDING + c])
    return total


@helper
def follow(history: View, field: int, value: Lanes, rate: Lanes) -> None:
    # Without the floor, a mean that decays would reach the denormal numbers, which are slow.
    history[field] = maximum(history[field] + rate * (value - history[field]), 1e-4)


@helper
def follow_spread(history: View, field: int, distance: Lanes, rate: Lanes, unit: float) -> None:
    history[field] = old = spread(history, field, unit)
    follow(history, field, minimum(distance, SPREAD_CAP * old + SPREAD_CAP_FLOOR * unit), rate)


@helper
def follow_standing(background: View, history: View, unit: float) -> None:
    """A new background takes the old one's place once it has lasted as long as that had."""
    allowed = AGREEMENT * unit + AGREEMENT_SPREADS * history[LUMA_SPREAD]
    agrees = (distance_from_standing(background, history) <= allowed) | (history[CREDIT] <= 0)
    history[CREDIT] = minimum(history[CREDIT] + where(agrees, f32(1), -1), MOST_CREDIT)
    for c in range(len(background)):
        history[STANDING + c] = where(agrees, f32(background[c]), history[STANDING + c])


@kernel
def update_history(evidence: Evidence, treatment: Treatment, scale: View, history: View) -> None:
    unit, rate = scale[UNIT], 1 / (history[FRAMES] + FIRST_WEIGHT)
    moved, held = change(evidence.frame, history), f32(treatment.held[0]) * (1 / 255)
    follow(history, RECENT_CHANGE, moved, f32(1 / SHORT))
    follow(history, USUAL_CHANGE, moved, rate)
    follow(history, PRESENCE, held, f32(1 / MEDIUM))
    is_learnt = treatment.unlearnt[0] == LEARN
    rate = where(is_learnt, rate, 0)
    follow(history, ALARMS, f32(evidence.top_score[0] > THRESHOLD), rate)
    from_model = f32(absdiff(evidence.frame[0], evidence.background[0]))
    nearest = minimum(luma_distance(evidence, history), from_model)
    follow_spread(history, LUMA_SPREAD, nearest, 2 * rate, unit)
    follow_spread(history, COLOUR_SPREAD, chroma_distance(evidence), 2 * rate, unit)
    # Under an object, the model's background is the best guess at what the pixel will show again.
    history[RECENT_LUMA] = recent_luma(evidence, history)
    luma = where(is_learnt, evidence.frame[0], evidence.background[0])
    follow(history, RECENT_LUMA, f32(luma), where(is_learnt, f32(1 / SHORT), 1 / MEDIUM))
    follow_standing(evidence.background, history, unit)
    history[LUMA], history[HELD] = f32(evidence.frame[0]), held
    history[FRAMES] = minimum(history[FRAMES] + 1, LONG)
