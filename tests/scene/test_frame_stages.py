"""The stages that look at whole frames: light, shake and relearning."""

import numpy as np
import pytest
from reference import scene as reference
from stage_bench import Bench, ground, lit, painted, plane, put

from stillscene.models._shared.staged import ALIGN, HOLD, RESTART, SHAKING
from stillscene.scene import frame_stats, shake
from stillscene.scene.light import DEAD_ZONE, LightCompensation, relight
from stillscene.scene.relearning import guess_background

GROUND, BOX = ground(), np.s_[16:40, 30:66]


@pytest.mark.parametrize("size", [(1, 1), (17, 33), (40, 100)])
def test_gains_are_interpolated_between_the_centres_of_cells(size):
    bench = Bench(ground(*size))
    cells = np.random.default_rng(0).uniform(0.3, 2.5, bench.gains.shape[1:])
    bench.gains.set(cells)
    bench.grid.run(relight, bench.background, bench.gains, bench.frame)
    expected = lit(ground(*size), reference.gain_field(cells, *size))
    np.testing.assert_allclose(bench.frame.get()[0], expected.astype(int), atol=1)


def measured_light(frames, held=np.s_[:0]):
    bench = Bench(GROUND)
    light = LightCompensation(bench.grid, bench, watched_share=1.0)
    bench.flag(RESTART)
    light.restart()
    put(bench.update_mask, painted(plane(bench.update_mask), held, HOLD))
    for frame in frames:
        put(bench.frame, frame)
        light.measure(bench.frame)
        light.learn()
    field = reference.gain_field(bench.gains.get()[0], *GROUND.shape[:2])
    return field, bench.frame_stats.get()[0, frame_stats.STEP] / frame_stats.STEP_UNIT


@pytest.mark.parametrize("gain", [0.5, 0.8, 1, 1.5])
@pytest.mark.parametrize("held", [np.s_[:0], BOX])
def test_a_jump_of_the_light_is_measured_even_behind_an_object(gain, held):
    field, step = measured_light([painted(lit(GROUND, gain), BOX)], held)
    np.testing.assert_allclose([field.min(), field.max(), step], gain, atol=0.04)


def test_light_that_changes_slowly_is_followed_from_place_to_place():
    ramp = np.linspace(0, -0.4, 100)[None]
    field, step = measured_light(lit(GROUND, 1 + share * ramp) for share in np.linspace(0, 1, 12))
    assert abs(field - 1 - ramp).max() < DEAD_ZONE + 0.03
    assert step == pytest.approx(1, abs=0.04)


def test_colour_is_counted_in_the_frame_and_in_the_background():
    bench = Bench(GROUND, painted(GROUND, np.s_[:, 37:, 1:], 128))
    rows = range(frame_stats.SAMPLED_ROWS)
    bench.grid.run(
        frame_stats.count_colour, bench.frame, bench.background, bench.frame_stats, rows=rows
    )
    counts = bench.frame_stats.get()[0, [frame_stats.COLOUR_SEEN, frame_stats.COLOUR_KNOWN]]
    assert counts.tolist() == [37 * len(rows), 100 * len(rows)]


@pytest.mark.parametrize(("down", "across"), [(0, 0), (0, 1), (-2, 2), (5, -9), (-13, 16)])
def test_a_shift_of_the_camera_is_found_and_undone(down, across):
    wide = ground(160, 200, blur=3, spread=30)
    background, frame = wide[20:-20, 20:-20], np.roll(wide, (down, across), (0, 1))[20:-20, 20:-20]
    bench = Bench(background, frame)
    stage = shake.Stabiliser(bench.grid, bench)
    if max(abs(down), abs(across)) <= 2:
        stage.measure(bench.frame, searching=False)
        assert bool(bench.frame_stats.get()[0, frame_stats.HINTED]) == bool(down or across)
        assert not stage.shift.get()[0, :2].any()

    bench.flag(ALIGN)
    stage.measure(bench.frame, searching=True)
    assert stage.shift.get()[0, :2].tolist() == [down, across]
    assert bench.frame_stats.get()[0, frame_stats.SHAKEN] == bool(down or across)
    np.testing.assert_array_equal(stage.align(bench.frame).get()[0], background)

    bench.grid.run(shake.shift_back, bench.image(background[..., 0]), stage.shift, bench.out)
    expected = np.roll(np.pad(background[..., 0], 20), (down, across), (0, 1))[20:-20, 20:-20]
    np.testing.assert_array_equal(plane(bench.out), expected)


@pytest.mark.parametrize("noise", [0, 1.5])
@pytest.mark.parametrize("flags", [[], [ALIGN]])
def test_an_object_on_plain_ground_is_not_taken_for_a_shift(noise, flags):
    background = ground(120, 160, spread=0)
    frame = np.random.default_rng(0).normal(background, noise).round().astype(np.uint8)
    bench = Bench(background, painted(frame, np.s_[20:36, :12]))
    bench.flag(*flags)
    shake.Stabiliser(bench.grid, bench).measure(bench.frame, searching=True)
    assert not bench.frame_stats.get()[0, [frame_stats.HINTED, frame_stats.SHAKEN]].any()


@pytest.mark.parametrize("shaking", [False, True])
def test_while_the_camera_shakes_any_blend_of_the_nearest_background_is_excused(shaking):
    frame = np.random.default_rng(0).normal(GROUND, 5).astype(np.uint8)
    bench, near, slack = Bench(GROUND, frame), reference.around(GROUND, 1), shake.JITTER_SLACK
    bench.flag(*[SHAKING] * shaking)
    put(bench.score, 200)
    score = shake.Stabiliser(bench.grid, bench).excuse_jitter(bench.frame, bench.score)
    is_blend = ((near.min(0) - slack <= frame) & (frame <= near.max(0) + slack)).all(-1)
    np.testing.assert_array_equal(plane(score), np.where(is_blend & shaking, 0, 200))


def test_the_background_is_guessed_in_infrared_but_not_for_another_scene_or_the_same():
    lamp = 1 - 0.3 * np.linspace(-1, 1, 100) ** 2
    infrared = np.full_like(GROUND, 128)
    infrared[..., 0] = (250 - GROUND[..., 0]) * lamp
    guess = guess_background(painted(infrared, BOX, (20, 128, 128)), GROUND)
    np.testing.assert_allclose(guess, infrared.astype(int), atol=3)
    assert guess_background(ground(seed=1), GROUND) is None
    assert guess_background(painted(GROUND, BOX), GROUND) is None


def test_a_nearly_plain_frame_is_not_the_old_scene_relit():
    old = ground(spread=40)
    assert guess_background(old // 8 + np.uint8([190, 112, 112]), old) is None
