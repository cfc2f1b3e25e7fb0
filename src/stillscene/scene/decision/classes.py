"""From the network's answers to a class for each of the frame's pixels."""

from typing import Any, NamedTuple

from stillscene.compute import View, helper, kernel
from stillscene.compute.functions import octaves
from stillscene.compute.lanes import (
    Lanes,
    absdiff,
    any_lane,
    f32,
    i16,
    maximum,
    minimum,
    subtract_saturated,
    u8,
    u16,
    where,
)
from stillscene.imaging.cells import differs_from_one, interpolate
from stillscene.imaging.colour import brightest, colour_distance, relit
from stillscene.imaging.labels import FOREGROUND, SHADOW, THRESHOLD
from stillscene.models._shared.staged import HOLD, LEARN, PRIMING, REPLACE, UNIT, Context
from stillscene.scene.decision import history
from stillscene.scene.decision.reduction import Evidence, enlarged
from stillscene.scene.frame_stats import has_colour
from stillscene.scene.verdicts import FAINT

LEVEL, SLOPE, SHADE, GHOST, ANSWERS = range(5)
"""The network's results. Less `EVEN`, `SHADE` and `GHOST` are log odds, in `STEPS` to the unit. So
is `LEVEL`, for an object whose pixel has the contrast `PIVOT`; `SLOPE` is what contrast adds."""
NEAR = ANSWERS
"""One more channel of the answers: 0 where the frame can be nothing but background."""
EVEN, STEPS = 64, 8
PIVOT, SLOPE_BITS = 48, 5

MODEL_FOR, MODEL_AGAINST = 10, 6
"""The odds that the model's own score adds for each threshold above the first, and takes away at 0.
The network has seen only drawn scenes, and real ones can mislead it."""
STARK, KNOWN = 72, 2  # each step of contrast above the first takes away the second too
SURE, LENIENCE = 12, 12
"""The odds that some of an object's pixels need, and how far below even the rest may be. A pixel
with less contrast than `PLAIN` gets less of that, so that gaps between objects stay open."""
PLAIN = 44
SURE_GHOST = 8  # At lower odds, changed background is only learnt in the usual way.
RESTING, RESTING_SPREADS = 8, 3  # the change from frame to frame: levels, plus spreads
HEADROOM = 24  # the contrast that a pixel may have beyond the mean of those around it
HALO, HALO_WIDTH = 40, 4  # so much less contrast than lies so many pixels inside the outline


class Switches(NamedTuple):
    """What `classify` needs of the settings."""

    cleanup: bool
    shadows: bool
    ghosts: bool
    leaning: int
    """Added to the odds of an object."""


class Classes(NamedTuple):
    """What `classify` writes: buffers on the host, views in a kernel."""

    objects: Any
    """1 more than the pixel's contrast in an object, and 0 elsewhere."""
    shadows: Any
    verdicts: Any


@kernel
def unpack_answers(
    pairs: View, evidence: Evidence, past: View, context: Context, leaning: int, answers: View
) -> None:
    """Only what is darker can be a shadow, and only what rests can be a sure ghost."""
    for c in range(ANSWERS):
        answers[c] = u8(pairs[c // 2] >> (c % 2 * 8))
    is_darker = evidence.frame[0] < evidence.background[0]
    answers[SHADE] = where(is_darker, answers[SHADE], minimum(answers[SHADE], EVEN - STEPS))
    if any_lane(answers[GHOST] > EVEN):
        allowed = RESTING * context.noise_scale[UNIT] + RESTING_SPREADS * past[history.LUMA_SPREAD]
        is_moving = history.change(evidence.frame, past) > allowed
        answers[GHOST] = where(is_moving, minimum(answers[GHOST], EVEN + 1), answers[GHOST])
    mean = f32(colour_distance(evidence.frame, evidence.background))
    most = i16(octaves(mean * (1 / context.noise_scale[UNIT]))) + HEADROOM
    most = maximum(most, i16(evidence.top_score[0] >> 1))
    odds = odds_at(most, answers[LEVEL], answers[SLOPE]) + leaning + LENIENCE
    odds += i16(u16(evidence.top_score[0]) * MODEL_FOR // THRESHOLD)
    answers[NEAR] = u8((odds > 0) | (maximum(answers[SHADE], answers[GHOST]) > EVEN))


@helper
def contrast(frame: View, background: View, context: Context) -> Lanes:
    """Return a pixel's distance from the background in the present light, in 16ths of an octave."""
    distance = f32(colour_distance(frame, background))
    if differs_from_one(context.gains):
        gain, distance = interpolate(context.gains), f32(0)
        for c in range(len(frame)):
            distance += f32(absdiff(frame[c], relit(background[c], c, gain)))
        distance = minimum(distance, brightest(frame[0]))
    return i16(octaves(distance * (1 / context.noise_scale[UNIT])))


@helper
def odds_at(contrast: Lanes, level: Lanes, slope: Lanes) -> Lanes:
    """The network sees no outline finer than its own pixels; the frame's contrast supplies that."""
    return i16(level) - EVEN + ((i16(slope) * (contrast - PIVOT)) >> SLOPE_BITS)


@helper
def model_odds(score: View, contrast: Lanes, is_explained: Lanes) -> Lanes:
    """A high score is no news under a shadow or a ghost.

    A low one says little of a faint pixel, but a stark one must have matched another mode.
    """
    excess = where(is_explained, 0, subtract_saturated(score[0], THRESHOLD))
    shortfall = u16(THRESHOLD - minimum(score[0], THRESHOLD))
    against = u16(MODEL_AGAINST + KNOWN * maximum(contrast - STARK, 0))
    return i16(u16(excess) * MODEL_FOR // THRESHOLD) - i16(shortfall * against // THRESHOLD)


@kernel
def classify(
    frame: View,
    background: View,
    context: Context,
    stats: View,
    score: View,
    answers: View,
    switches: Switches,
    classes: Classes,
) -> None:
    """With its switch off, a shadow or a ghost that scores above the threshold is an object.

    So is a shadow in grey video, which cannot be told from a dark animal.
    """
    unmatched = score[0] > THRESHOLD
    is_near = (answers.coarser()[NEAR] != 0) | (unmatched & (not switches.cleanup))
    if not any_lane(is_near):
        classes.objects[0] = classes.shadows[0] = classes.verdicts[0] = 0
        return
    distance = contrast(frame, background, context)
    is_shade, ghost_odds = enlarged(answers, SHADE) > EVEN, enlarged(answers, GHOST)
    odds = odds_at(distance, enlarged(answers, LEVEL), enlarged(answers, SLOPE)) + switches.leaning
    odds += model_odds(score, distance, is_shade | (ghost_odds > EVEN))
    is_object = is_near & (odds + minimum(distance - PLAIN, LENIENCE) > 0)
    is_shadow = is_near & ~is_object & is_shade
    is_ghost = is_near & ~is_object & ~is_shadow & (ghost_odds > EVEN)
    is_faint = is_object & (odds <= SURE) & switches.cleanup
    labels_shadows = switches.shadows and has_colour(stats, context.noise_scale)
    shows_shadow = is_shadow & labels_shadows
    if not switches.cleanup:
        is_object = unmatched & ~shows_shadow
    if not labels_shadows:
        is_object |= unmatched & is_shadow
    # Priming's frames are far apart, so rest cannot be judged: ghosts are left to their outlines.
    replaces = bool(switches.ghosts and not context.camera_flags[PRIMING])
    if not replaces:
        is_object |= unmatched & is_ghost
    sure_ghost = SURE_GHOST if switches.cleanup else 1  # or the unsure part would stay an object
    is_replaced = is_ghost & (ghost_odds > EVEN + sure_ghost) & replaces
    classes.objects[0] = where(is_object & ~is_replaced, u8(distance + 1), 0)
    classes.shadows[0] = where(shows_shadow, u8(SHADOW), 0)
    update = where(is_replaced, u8(REPLACE), where(is_shadow, u8(HOLD), LEARN))
    classes.verdicts[0] = where(is_faint, u8(FAINT), update)


@kernel
def trim_halos(objects: View, cleanup: bool, candidates: View) -> None:
    """Blur and shared chroma spread some of an object's contrast around it.

    So its last two pixels go if they have far less than its inside. Both are compared with the
    same pixel, so that no sliver is left outside a cut.
    """
    inside = u8(0)
    if cleanup and any_lane(objects[0] != 0):
        for dy, dx in ((-1, 0), (1, 0), (0, -1), (0, 1)):
            for depth in (1, 2):
                further = objects.near((depth - HALO_WIDTH) * dy, (depth - HALO_WIDTH) * dx)[0]
                is_last = objects.near(depth * dy, depth * dx)[0] == 0
                inside = maximum(inside, where(is_last, further, 0))
    candidates[0] = where(objects[0] > subtract_saturated(inside, HALO), u8(FOREGROUND), 0)
