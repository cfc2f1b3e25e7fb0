"""Keep each pixel's window of samples, its noise, and what is fitted to them."""

from stillscene.compute import View, helper, kernel
from stillscene.compute.lanes import (
    Lanes,
    any_lane,
    f32,
    like,
    maximum,
    minimum,
    where,
)
from stillscene.imaging.cells import interpolate
from stillscene.imaging.colour import brightest, gradients, relit, steepness
from stillscene.models._shared.staged import HALVINGS, HOLD, PRIMING, UNIT, Context, is_replaced
from stillscene.models.base import every_lane
from stillscene.models.joint_meanshift.modes import LEAST_WEIGHT, reach, shift_modes
from stillscene.models.joint_meanshift.schedule import SWEEPS, is_due
from stillscene.models.joint_meanshift.scoring import (
    BRIGHTER,
    COLOUR,
    LUMA,
    TEXTURE,
    Fit,
    as_features,
    is_outside_core,
    luma_tolerance,
    match,
    stored_mode,
)

CORE_SHARE = 0.5  # of the luma tolerance
COLOUR_CORE, CORE_NOISES = 4.5, 3.0  # levels, plus this many times the noise
FIRST_NOISE, FIRST_EDGE = 1.0, 0.3  # the first guess: levels, plus a share of the gradient
NOISE_RISE, NOISE_FALL = 0.08, 0.1  # rates for each sample
NOISE_CAP, NOISE_CAP_FLOOR = 4, 20  # one sample counts for at most this multiple, plus levels
LAZY_SWEEPS = 4


@helper
def feature(frame: View, index: int) -> Lanes:
    """Return one of the frame's features, as it is stored."""
    if index < len(frame):
        return frame[index]
    across, down = gradients(frame)
    return across if index == len(frame) else down


@helper
def publish(chosen: Lanes, fit: Fit, scale: View) -> None:
    """Copy out what the quick test of `score_modes` reads."""
    for c in range(len(fit.background)):
        fit.background[c] = fit.modes[0, c]
    mode, example = as_features(stored_mode(fit.modes, 0), False), fit.core[0]
    tolerance = luma_tolerance(mode, f32(BRIGHTER), fit, scale)
    luma = like(minimum(CORE_SHARE * tolerance, brightest(example)), example)
    colour = reach(COLOUR_CORE, CORE_NOISES, fit.noise[COLOUR], scale, example)
    fit.core[0], fit.core[1] = where(chosen, luma, fit.core[0]), where(chosen, colour, fit.core[1])


@kernel
def replace_pixels(
    frame: View, starting: bool, schedule: View, samples: View, fit: Fit, context: Context
) -> None:
    """Fill the window with the frame, and guess the noise from the frame's texture.

    Under a ghost the old background stays as a minor mode for one turn of the window, so that
    no harm is done if the ghost was an object after all.
    """
    chosen = is_replaced(context, starting)
    if not any_lane(chosen):
        return
    kept = 0 if starting or context.camera_flags[PRIMING] or len(fit.modes) == 1 else LEAST_WEIGHT
    last = len(fit.modes) - 1
    for f in range(samples.shape[1]):
        old, new = fit.modes[0, f], feature(frame, f)
        fit.modes[last, f] = where(chosen, old, fit.modes[last, f])
        fit.modes[0, f] = where(chosen, new, old)
        for turn in range(len(samples)):
            i = (schedule[SWEEPS] + turn) % len(samples)
            samples[i, f] = where(chosen, new if turn < len(samples) - kept else old, samples[i, f])
    for k in range(len(fit.weights)):
        weight = len(samples) - kept if k == 0 else kept if k == last else 0
        fit.weights[k] = where(chosen, weight, fit.weights[k])
    share = FIRST_EDGE / (1 << int(context.noise_scale[HALVINGS]))
    guess = FIRST_NOISE * context.noise_scale[UNIT] + share * steepness(frame)
    for kind in range(len(fit.noise)):
        fit.noise[kind] = where(chosen, guess * (0.5 if kind == COLOUR else 1), fit.noise[kind])
    publish(chosen, fit, context.noise_scale)


@helper
def follow(
    noise: View, kind: int, distance: Lanes, learnt: Lanes, haste: float, unit: float
) -> None:
    old = noise[kind]
    step = minimum(distance, NOISE_CAP * old + NOISE_CAP_FLOOR * unit) - old
    rate = where(step > 0, f32(max(NOISE_RISE, haste)), max(NOISE_FALL, haste))
    noise[kind] = maximum(old + where(learnt, rate * step, 0), 0.01)


@helper
def measure_noise(frame: View, learnt: Lanes, haste: float, fit: Fit, context: Context) -> None:
    """Move the noise towards the distance from the nearest mode, before the frame joins it."""
    _, luma, texture, colour = match(frame, fit, context)
    follow(fit.noise, LUMA, luma, learnt, haste, context.noise_scale[UNIT])
    follow(fit.noise, TEXTURE, texture, learnt, haste, context.noise_scale[UNIT])
    follow(fit.noise, COLOUR, colour, learnt, haste, context.noise_scale[UNIT])


@helper
def add_sample(
    frame: View, slot: int, haste: float, samples: View, fit: Fit, context: Context
) -> None:
    """Overwrite the oldest sample. A held pixel takes its background, in the present light."""
    held = context.update_mask[0] == HOLD
    measure_noise(frame, ~held, haste, fit, context)
    gain = f32(1)
    if any_lane(held):
        gain = interpolate(context.gains)
    for f in range(samples.shape[1]):
        value = feature(frame, f)
        if any_lane(held):
            value = where(held, relit(fit.modes[0, f], f, gain), value)
        samples[slot, f] = value


@kernel
def refit(
    frame: View, schedule: View, samples: View, fit: Fit, context: Context, free: View
) -> None:
    """Take a sample and follow the modes, on the rows whose turn it is."""
    if is_due(schedule):
        sweeps = schedule[SWEEPS]
        slot = sweeps % len(samples)
        # A sample close to the heaviest mode hardly moves anything, so the step can wait.
        is_young = sweeps < len(samples) and not context.camera_flags[PRIMING]
        is_turn = is_young or (sweeps + frame.y) % LAZY_SWEEPS == 0
        due = is_outside_core(frame, fit) | is_turn
        if any_lane(due):
            samples.prefetch(0)
        add_sample(frame, slot, 1 / (sweeps + 2), samples, fit, context)
        if any_lane(due):
            shift_modes(samples, slot, due, fit, context.noise_scale, free)
        publish(every_lane(), fit, context.noise_scale)
