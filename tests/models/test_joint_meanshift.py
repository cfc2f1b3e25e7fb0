"""The default model's score, its step of mean shift, its updates and its schedule."""

import numpy as np
import pytest
from reference import joint_meanshift as reference
from scipy import ndimage
from stage_bench import Bench, ground, lit, painted, plane, put

from stillscene.models._shared.staged import HOLD, REPLACE, RESTART
from stillscene.models.base import THRESHOLD
from stillscene.models.joint_meanshift import JointMeanShift
from stillscene.models.joint_meanshift.schedule import FIRST_ROW, LEAST_PERIOD, PAUSE, SWEEPS

SIZE = (5, 37)


def started(picture, **options):
    bench = Bench(picture)
    model = JointMeanShift(bench.grid, 3, np.dtype(np.uint8), JointMeanShift.Settings(**options))
    bench.flag(RESTART)
    model.start(bench.frame, bench.context)
    bench.flag()
    return bench, model


def flickering(seed):
    """Yield noisy pictures in which each pixel jumps among four colours, with its own odds."""
    rng = np.random.default_rng(seed)
    colours = rng.uniform((0, 90, 90), (255, 170, 170), (4, *SIZE, 3))
    noise, loyalty = rng.choice([0.5, 2, 5], (*SIZE, 1)), rng.choice([0.2, 0.7, 1], (*SIZE, 1))
    colours[:, :, :12] = rng.normal(colours[0, 0, 0], 6, (4, 1, 1, 3))  # a plain patch
    while True:
        choice = rng.integers(0, 4, loyalty.shape) * (rng.random(loyalty.shape) > loyalty)
        yield np.clip(rng.normal(np.choose(choice, colours), noise), 0, 255).astype(np.uint8)


def trained(pictures, count=6):
    bench, model = started(next(pictures))
    for _ in range(count):
        put(bench.frame, next(pictures))
        model.learn(bench.frame, bench.context, 0.04)
    return bench, model


def fitted(model):
    """Return the modes, weights, noise and core of every pixel."""
    buffers = (model.modes, model.weights, model.noise, model.core)
    return [buffer.get()[0].astype(float) for buffer in buffers]


def test_the_first_frame_fills_the_window_with_its_colour_and_its_sobel_gradients():
    picture = ground(*SIZE, blur=0.6, spread=35)
    _, model = started(picture)
    expected = reference.features(picture)
    assert (model.samples.get()[0] == expected[:, :, None]).all()
    assert (model.weights.get() == [16, 0, 0]).all()
    np.testing.assert_array_equal(model.background.get()[0], picture)
    for feature, axis in (3, 1), (4, 0):
        sobel = ndimage.sobel(picture[..., 0].astype(float), axis, mode="nearest") / 8
        np.testing.assert_allclose(expected[..., feature] - 128, sobel, atol=1)


@pytest.mark.parametrize(("seed", "gain"), [(0, 1), (1, 1), (2, 0.6), (3, 1.4)])
def test_scores_follow_the_equations(seed, gain):
    pictures = flickering(seed)
    bench, model = trained(pictures)
    picture = lit(next(pictures) + np.random.default_rng(seed).normal(0, 18, (*SIZE, 3)), gain)
    put(bench.frame, picture)
    bench.gains.set(gain)
    model.score(bench.frame, bench.context, bench.score)

    *state, cores = reference.features(picture), *fitted(model)
    scores = [reference.match(*(s[at] for s in state), gain)[0] for at in np.ndindex(SIZE)]
    expected = np.minimum(np.reshape(scores, SIZE) * THRESHOLD, 255)
    expected[reference.is_quiet(picture, state[1][:, :, 0, :3], cores)] = 0
    assert (expected > 0).mean() > 0.2
    np.testing.assert_allclose(plane(bench.score), expected - 0.5, atol=0.51)


@pytest.mark.parametrize(("seed", "count"), [(0, 1), (1, 3), (2, 5), (3, 6)])
def test_a_sample_updates_the_noise_and_gives_each_mode_a_step_of_mean_shift(seed, count):
    pictures = flickering(seed)
    bench, model = trained(pictures, count)
    window, before, picture = model.samples.get()[0].astype(int), fitted(model), next(pictures)
    put(bench.frame, picture)
    model.learn(bench.frame, bench.context, 0.04)

    seen = window[:, :, count] = reference.features(picture)
    np.testing.assert_array_equal(model.samples.get()[0], window)
    newest_first = window[:, :, (count - np.arange(16)) % 16]
    modes, weights, noise, core = fitted(model)
    assert (weights[..., 1] > 0).any()
    np.testing.assert_array_equal(model.background.get()[0], modes[:, :, 0, :3])
    for at in np.ndindex(SIZE):
        old = [state[at] for state in before[:3]]
        np.testing.assert_allclose(noise[at], reference.next_noise(seen[at], *old, count), 1e-4)
        expected = reference.shift(newest_first[at], *old[:2], noise[at])
        assert weights[at][0] == max(weight for weight, _ in expected)
        assert np.count_nonzero(weights[at]) == len(expected)
        for weight, centre in expected:
            assert ((weights[at] == weight) & (abs(modes[at] - centre) <= 0.5).all(axis=1)).any()
        assert abs(core[at] + 0.5 - reference.core(modes[at][0], noise[at])).max() < 0.501


def test_a_held_pixel_learns_only_the_light():
    picture = ground(*SIZE)
    bench, model = started(picture)
    noise = model.noise.get()
    put(bench.frame, painted(picture, ...))
    put(bench.update_mask, HOLD)
    bench.gains.set(0.8)
    model.learn(bench.frame, bench.context, 0.04)
    np.testing.assert_array_equal(model.samples.get()[0, :, :, 0, :3], lit(picture, 0.8))
    np.testing.assert_array_equal(model.noise.get(), noise)


def test_a_replaced_pixel_takes_the_frame_and_keeps_its_old_background_as_a_minor_mode():
    picture, ghost = ground(*SIZE), np.s_[1:4, 20:35]
    bench, model = started(painted(picture, ghost))
    put(bench.frame, picture)
    put(bench.update_mask, painted(np.zeros(SIZE), ghost, REPLACE))
    model.learn(bench.frame, bench.context, 0.04)
    np.testing.assert_array_equal(model.background.get()[0], picture)
    put(bench.frame, painted(picture, ghost))
    model.score(bench.frame, bench.context, bench.score)
    assert plane(bench.score).max() < THRESHOLD


@pytest.mark.parametrize(("interval", "period"), [(0, LEAST_PERIOD), (1.0, 25)])
def test_once_settled_each_row_is_sampled_once_an_interval_and_no_frame_takes_many(
    interval, period
):
    bench, model = started(ground(50, 3), interval=interval)
    while model.schedule.peek()[0, SWEEPS] < 48:
        model.learn(bench.frame, bench.context, 0.04)
    due = []
    for _ in range(2 * period):
        due.append(model.schedule.get()[0, FIRST_ROW:])
        model.learn(bench.frame, bench.context, 0.04)
    assert (np.sum(due, axis=0) == 2).all()
    assert np.sum(due, axis=1).max() == -(-50 // period)


@pytest.mark.parametrize(("surveyed", "samples"), [(1, [17.25, 6.9]), (5, [1, 13.5])])
def test_eager_sampling_waits_for_the_frames_that_a_survey_has_covered(surveyed, samples):
    bench, model = started(ground(50, 3))
    for _ in range(surveyed):
        model.learn(bench.frame, bench.context, 0.0)
    model.end_priming()
    due = []
    for _ in range(2 * PAUSE):
        due.append(model.schedule.get()[0, FIRST_ROW:])
        model.learn(bench.frame, bench.context, 0.04)
    assert np.reshape(due, (2, PAUSE, 50)).sum(axis=1).mean(axis=1) == pytest.approx(
        samples, abs=0.1
    )
