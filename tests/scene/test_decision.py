"""The kernels of the trained decision, against plain versions."""

import numpy as np
import pytest
from reference import decision as reference
from reference.scene import gain_field
from stage_bench import Bench, ground, painted, plane, put

from stillscene.compute import Grid
from stillscene.models._shared.staged import HOLD, LEARN, REPLACE
from stillscene.scene import frame_stats
from stillscene.scene.decision import classes, features, history, network, reduction, stage
from stillscene.scene.settings import SceneSettings
from stillscene.scene.verdicts import FAINT
from stillscene.scene.weighting import ScoreWeighting

SIZES = [(1, 1), (5, 3), (37, 131), (64, 66)]


def decision_on(bench, sensitivity=1.0, **switches):
    weighting = ScoreWeighting(bench.grid, sensitivity, None)
    return stage.Decision(bench.grid, bench, SceneSettings(**switches), weighting)


def random_bench(size, seed=0):
    rng = np.random.default_rng(seed)
    bench = Bench(*rng.integers(60, 190, (2, *size, 3), np.uint8))
    put(bench.score, rng.integers(0, 256, size))
    return bench, rng


def pictures(evidence):
    return [image.get()[0] for image in evidence]


@pytest.mark.parametrize(
    ("size", "halvings"), [((120, 160), 1), ((240, 320), 2), ((720, 1280), 2), ((1080, 1920), 3)]
)
def test_larger_frames_are_halved_more_often(size, halvings):
    assert reduction.count_halvings(*size) == halvings


@pytest.mark.parametrize("size", [*SIZES, (201, 259)])
def test_the_evidence_is_averaged_and_its_background_relit(size):
    bench, rng = random_bench(size)
    bench.gains.set(rng.uniform(0.8, 1.2, bench.gains.shape))
    small = decision_on(bench).reduction
    small.reduce_evidence(bench.frame, bench.gains, bench.score)
    *means, top = pictures([bench.frame, bench.background, bench.score, bench.score])
    for _ in small.grids:
        means = [reference.quarters(image).mean(axis=0) for image in means]
        top = reference.quarters(top).max(axis=0)
    side, (height, width) = 1 << len(small.grids), top.shape[:2]
    gain = gain_field(bench.gains.get()[0], side * height, side * width)[side // 2 :: side]
    black = np.array([0, 128, 128])
    means[1] = (means[1] - black) * gain[:, side // 2 :: side, None] + black
    *found, found_top = pictures(small.evidence)
    np.testing.assert_array_equal(found_top, top)
    for image, mean in zip(found, means, strict=True):  # Each halving may round up by 1.
        np.testing.assert_allclose(image, mean + len(small.grids) / 2, atol=len(small.grids) + 0.4)


@pytest.mark.parametrize("size", SIZES)
def test_enlarging_is_bilinear_and_rounds_up(size):
    grid = Grid(*size)
    coarse, fine = grid.halved().image(np.uint8), grid.image(np.uint8)
    coarse.set(np.random.default_rng(0).integers(0, 256, coarse.shape))
    grid.run(reduction.enlarge, coarse, fine)
    excess = fine.get()[0] - reference.bilinear(coarse.get()[0], size)
    assert ((excess > -1e-9) & (excess <= 1.5)).all()


@pytest.mark.parametrize("sensitivity", [1.0, 0.7])
@pytest.mark.parametrize("size", SIZES)
def test_the_features_follow_their_equations(size, sensitivity):
    bench, rng = random_bench(size)
    decision = decision_on(bench, sensitivity)
    past = rng.uniform(1, 200, decision.history.shape[1:]).astype(np.float32)
    past[..., [history.ALARMS, history.HELD, history.PRESENCE]] /= 200
    decision.history.set(past)
    decision.reduction.reduce_evidence(bench.frame, bench.gains, bench.score)
    decision.network.alarms.set(1)
    decision.describe()
    found = decision.network.inputs.get()[0].view(np.uint8)
    sizes = pictures(decision.reduction.detail), pictures(decision.reduction.evidence)
    expected = reference.describe(*sizes, past, sensitivity)
    assert set(expected) == set(features.NAMES)
    for index, name in enumerate(features.NAMES):
        np.testing.assert_allclose(found[..., index], expected[name], atol=1, err_msg=name)


@pytest.mark.parametrize(("size", "share"), [((1, 1), 1), ((9, 70), 0.02), ((45, 131), 0.002)])
def test_the_network_is_exact_and_gives_nothing_far_from_alarms(size, share, monkeypatch):
    rng, weights = np.random.default_rng(1), {}
    for index, (_, side, inputs, outputs) in enumerate(network.LAYERS):
        drawn = rng.normal(0, 55 / side / inputs**0.5, (outputs, side, side, inputs))
        weights[f"weights {index}"] = drawn.round().astype(np.int8)
        weights[f"biases {index}"] = rng.integers(0, 1000, outputs, np.int16)
    monkeypatch.setattr(network, "shipped_weights", lambda: weights)
    net = network.Network(Grid(*size))
    inputs = rng.integers(0, 50, (*size, len(features.NAMES)), np.uint8)
    alarms = (rng.random((*size, 1)) < share).astype(np.uint8)
    net.inputs.set(inputs.view(np.uint16))
    net.alarms.set(alarms)
    net.find_active()
    expected = reference.run_network(weights, inputs, alarms)
    assert expected.any()
    np.testing.assert_array_equal(
        net.run().get()[0].view(np.uint8)[..., : classes.ANSWERS], expected
    )


def test_the_shipped_weights_fit_the_layers():
    weights = network.shipped_weights()
    for index, (_, side, inputs, outputs) in enumerate(network.LAYERS):
        assert weights[f"weights {index}"].shape == (outputs, side, side, inputs)
        assert (weights[f"weights {index}"].dtype, weights[f"biases {index}"].dtype) == ("i1", "i2")


def learn(bench, decision, frames, update=LEARN):
    put(bench.update_mask, update)
    for frame in frames:
        put(bench.frame, frame)
        decision.reduction.reduce_evidence(bench.frame, bench.gains, bench.score)
        decision.learn()
    return decision.history.get()[0, 0, 0]


def plain(luma):
    return np.full((2, 2, 3), (luma, 128, 128), np.uint8)


def test_the_history_holds_running_means_and_its_spread_ignores_objects():
    bench = Bench(plain(100))
    decision, lumas = decision_on(bench), 100 + np.random.default_rng(0).integers(-5, 6, 200)
    past = learn(bench, decision, map(plain, lumas))
    spread, recent, usual, mean = history.FIRST_SPREAD, 0, 0, 100
    for count, (before, luma) in enumerate(zip([lumas[0], *lumas], lumas, strict=False)):
        rate = 1 / (min(count, history.LONG) + history.FIRST_WEIGHT)
        nearest = min(abs(luma - mean), abs(luma - 100), 2 * spread + history.SPREAD_CAP_FLOOR)
        spread += 2 * rate * (nearest - spread)
        mean += (luma - mean) / history.SHORT
        recent += (abs(luma - before) - recent) / history.SHORT
        usual += rate * (abs(luma - before) - usual)
    fields = [history.LUMA_SPREAD, history.RECENT_CHANGE, history.USUAL_CHANGE, history.LUMA]
    np.testing.assert_allclose(past[fields], [spread, recent, usual, lumas[-1]], rtol=1e-3)

    put(bench.candidates, 255)
    covered = learn(bench, decision, [plain(200)] * 10, HOLD)
    assert covered[history.LUMA_SPREAD] == past[history.LUMA_SPREAD]
    presence = 1 - (1 - 1 / history.MEDIUM) ** 10
    np.testing.assert_allclose(covered[[history.HELD, history.PRESENCE]], [1, presence], rtol=1e-2)


def test_a_new_background_stands_once_it_has_lasted_as_long_as_the_old():
    bench = Bench(plain(100))
    decision = decision_on(bench)
    learn(bench, decision, [plain(100)] * 20)
    put(bench.background, plain(160))
    assert learn(bench, decision, [plain(160)] * 20)[history.STANDING] == 100
    assert learn(bench, decision, [plain(160)])[history.STANDING] == 160


@pytest.mark.parametrize(("noise", "alarmed"), [(0, True), (6, False)])
def test_an_alarm_is_a_difference_that_is_large_for_the_footage(noise, alarmed):
    bench = Bench(plain(100))
    decision = decision_on(bench)
    learn(bench, decision, [plain(100 - noise), plain(100 + noise)] * 20)
    put(bench.frame, plain(107))
    decision.reduction.reduce_evidence(bench.frame, bench.gains, bench.score)
    decision.find_alarms()
    assert decision.network.alarms.get().item() == alarmed


NO, YES, EVEN = 0, 100, classes.EVEN - classes.LENIENCE
STARK = ground() + np.uint8([20, 0, 0])


def classified(answers, frame=STARK, score=65, **switches):
    """Return the candidates, shadows and verdicts, if the network gave these answers everywhere."""
    bench = Bench(ground(), frame)
    frame_stats.measure_colour(bench.grid, bench.frame, bench.background, bench.frame_stats)
    image = bench.grid.halved().image(np.uint8, classes.NEAR + 1)
    image.set([*answers, 1])
    seen = bench.frame, bench.background, bench.context, bench.frame_stats, bench.image(score)
    chosen = classes.Switches(True, True, True, 0)._replace(**switches)
    written = classes.Classes(bench.objects, bench.shadows, bench.verdicts)
    bench.grid.run(classes.classify, *seen, image, chosen, written)
    return [255 * (plane(bench.objects) > 0), plane(bench.shadows), plane(bench.verdicts)]


@pytest.mark.parametrize(
    ("answers", "switches", "expected"),
    [
        ((NO, 0, NO, NO), {}, (0, 0, LEARN)),
        ((YES, 0, YES, YES), {}, (255, 0, LEARN)),
        ((EVEN - 1, 0, NO, NO), {}, (0, 0, LEARN)),
        ((EVEN - 1, 0, NO, NO), {"leaning": 2}, (255, 0, FAINT)),
        ((EVEN - 1, 0, NO, NO), {"score": 255}, (255, 0, LEARN)),
        ((EVEN - 1, 0, YES, NO), {"score": 255}, (0, 127, HOLD)),
        ((EVEN + 1, 0, NO, NO), {"score": 0}, (0, 0, LEARN)),
        ((NO, 0, YES, NO), {}, (0, 127, HOLD)),
        ((NO, 0, YES, NO), {"shadows": False}, (255, 0, HOLD)),
        ((NO, 0, NO, YES), {}, (0, 0, REPLACE)),
        ((NO, 0, NO, classes.EVEN + 1), {}, (0, 0, LEARN)),
        ((NO, 0, NO, YES), {"ghosts": False}, (255, 0, LEARN)),
        ((NO, 0, NO, NO), {"cleanup": False}, (255, 0, LEARN)),
        ((NO, 0, YES, NO), {"cleanup": False}, (0, 127, HOLD)),
    ],
)
def test_answers_become_classes_as_the_switches_say(answers, switches, expected):
    assert tuple(np.unique(image).item() for image in classified(answers, **switches)) == expected


def test_an_outline_follows_the_frames_own_contrast():
    frame = painted(ground(), np.s_[21:40, 33:50])
    frame[5:15] += np.random.default_rng(0).integers(0, 6, (10, 100, 3), np.uint8)
    contrast = reference.octaves(reference.distance(frame.astype(int), ground()))
    odds = 60 - classes.EVEN + 40 * (contrast - classes.PIVOT) // (1 << classes.SLOPE_BITS)
    expected = odds + np.minimum(contrast - classes.PLAIN, classes.LENIENCE) > 0
    np.testing.assert_array_equal(classified((60, 40, NO, NO), frame)[0] == 255, expected)


@pytest.mark.parametrize(("rim", "kept"), [(60, np.s_[12:28, 42:68]), (61, np.s_[10:30, 40:70])])
def test_a_rim_of_far_less_contrast_is_trimmed(rim, kept):
    bench, objects = Bench(ground()), np.zeros((64, 100), np.uint8)
    objects[12:28, 40:70] = objects[10:30, 42:68] = rim
    objects[12:28, 42:68] = 100
    bench.grid.run(classes.trim_halos, bench.image(objects), True, bench.candidates)
    expected = painted(0 * objects, kept, 255) * (objects > 0)
    np.testing.assert_array_equal(plane(bench.candidates), expected)


@pytest.mark.parametrize(
    ("before", "luma", "shadow", "ghost"),
    [(60, 60, True, True), (150, 150, False, True), (100, 60, True, False)],
)
def test_a_shadow_must_be_darker_and_a_sure_ghost_at_rest(before, luma, shadow, ghost):
    bench = Bench(plain(100))
    decision = decision_on(bench)
    learn(bench, decision, [plain(before)], HOLD)
    put(bench.frame, plain(luma))
    decision.reduction.reduce_evidence(bench.frame, bench.gains, bench.score)
    small, pairs = decision.reduction.grids[-1], decision.network.inputs
    answers = small.image(np.uint8, classes.NEAR + 1)
    pairs.set(257 * YES)
    seen = decision.reduction.evidence, decision.history, bench.context, 0
    small.run(classes.unpack_answers, pairs, *seen, answers)
    assert (answers.get().ravel()[:4] == YES).tolist() == [True, True, shadow, ghost]
