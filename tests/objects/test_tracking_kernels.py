"""The tracker's arithmetic, beside plain versions written from the equations."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from stillscene.objects.tracking import motion, sizes
from stillscene.objects.tracking.assignment import auction, overlapping
from stillscene.objects.tracking.reporting import share_pixels
from stillscene.objects.tracking.tables import MERGED, ROW, SCENE, TRACK


@pytest.mark.parametrize("seed", range(10))
def test_the_grid_finds_the_pairs_that_trying_all_finds(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(-50, 300, (40, 2)), rng.uniform(0, 250, (rng.integers(60), 2))
    a, b = (np.hstack([low, low + rng.exponential(25, low.shape)]) for low in corners)
    meets = (a[:, None, :2] < b[:, 2:]).all(axis=2) & (a[:, None, 2:] > b[:, :2]).all(axis=2)
    pairs = overlapping(a, b)
    assert sorted(pairs.tolist()) == np.argwhere(meets).tolist()
    assert (np.diff(pairs[:, 0]) >= 0).all()


@pytest.mark.parametrize("seed", range(20))
def test_the_auction_finds_the_cheapest_pairing(seed):
    rng = np.random.default_rng(seed)
    tracks, blobs = rng.integers(1, 12, 2)
    table = np.where(rng.random((tracks, blobs)) < 0.5, rng.uniform(0, 12, (tracks, blobs)), 1e6)
    limits, pairs = rng.uniform(5, 11, tracks), np.ascontiguousarray(np.argwhere(table < 1e6))
    paired = auction(pairs, table[tuple(pairs.T)], limits, blobs)
    whole = np.hstack([table, np.where(np.eye(tracks), limits, 1e6)])
    total = sum(limits[t] if blob < 0 else table[t, blob] for t, blob in enumerate(paired))
    assert total == pytest.approx(whole[linear_sum_assignment(whole)].sum(), abs=0.01 * tracks)
    assert len(set(paired[paired >= 0])) == (paired >= 0).sum()


def test_the_filter_is_kalmans():
    rng, step, track = np.random.default_rng(0), 0.1, np.rec.array(np.zeros(1, TRACK))[0]
    track.width, track.height, track.position_variance, track.speed_variance = 20, 45, 4, 900
    state, covariance = np.zeros((2, 2)), np.diag([4.0, 900])
    forward = np.array([[1, step], [0, 1]])
    for measured in rng.normal(2, 1, (30, 2)).cumsum(axis=0):
        density = (0.6 * 30 + 0.4 * np.hypot(*state[1])) ** 2
        noise = density * np.array([[step**3 / 3, step**2 / 2], [step**2 / 2, step]])
        state, covariance = forward @ state, forward @ covariance @ forward.T + noise
        gain = covariance[:, 0] / (covariance[0, 0] + (0.06 * 30 + 0.5) ** 2)
        state, covariance = (
            state + np.outer(gain, measured - state[0]),
            covariance - np.outer(gain, covariance[0]),
        )
        motion.predict(track, step)
        motion.correct(track, *measured, 1.0)
        np.testing.assert_allclose([[track.x, track.y], [track.speed_x, track.speed_y]], state)


def test_the_usual_size_follows_the_perspective_and_not_the_odd_lorry():
    rng, scene = np.random.default_rng(0), np.rec.array(np.zeros(1, SCENE))[0]
    scene.width, scene.height = 640, 480
    assert sizes.usual_size(scene, 100, 1) == 0
    for y in rng.uniform(0, 480, 2000):
        sizes.learn_size(scene, y, ((20 + 0.1 * y) * (2 if rng.random() < 0.15 else 1)) ** 2, 10.0)
    found = [sizes.usual_size(scene, y, 1) for y in (0, 100, 480)]
    assert found == pytest.approx([20, 30, 68], rel=0.06)
    assert sizes.usual_size(scene, 100, 100**2) == 0


def test_among_specks_and_large_things_no_size_is_usual():
    scene = np.rec.array(np.zeros(1, SCENE))[0]
    scene.width, scene.height = 640, 480
    for area in [50] * 30 + [8000] * 200:
        sizes.learn_size(scene, 200, area, 5.0)
    assert sizes.usual_size(scene, 200, 50) == 0


@pytest.mark.parametrize("seed", range(5))
def test_each_pixel_of_a_shared_blob_goes_to_the_nearest_box(seed):
    rng, rows = np.random.default_rng(seed), np.zeros(3, ROW)
    rows["left"], rows["top"] = rng.integers(0, 20, (2, 3))
    rows["width"], rows["height"] = rng.integers(5, 16, (2, 3))
    rows["seen"], rows["next_sharer"] = MERGED, [1, 2, 0]
    found = np.full((30, 30), -1)
    for owner, y, start, stop in share_pixels(rows, np.int32([(0, y, 0, 30) for y in range(30)])):
        found[y, start:stop] = owner
    y, x = np.mgrid[:30, :30, :1][:2]
    across, down = (x - rows["left"]) / rows["width"], (y - rows["top"]) / rows["height"]
    assert np.array_equal(found, np.argmin((across - 0.5) ** 2 + (down - 0.5) ** 2, axis=2))
