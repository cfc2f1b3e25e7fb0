"""From scores to updates: shadows, clean-up, evidence, verdicts, ghosts and holding."""

import numpy as np
import pytest
from reference import scene as reference
from reference.blobs import components, random_mask
from scipy import ndimage
from stage_bench import Bench, ground, lit, painted, plane, put

from stillscene.imaging.components import ROOT
from stillscene.models._shared.staged import HOLD, LEARN, REPLACE, SETTLE
from stillscene.scene import evidence, frame_stats, shadows, verdicts
from stillscene.scene.cleanup import find_candidates
from stillscene.scene.ghosts import Ghosts
from stillscene.scene.halos import measure_contrast
from stillscene.scene.holding import MARGIN, Holding

SIZES = [(1, 1), (7, 33), (40, 70)]
GROUND, BOX = ground(), np.s_[20:44, 24:50]


def only(where, value=255):
    return painted(np.zeros(GROUND.shape[:2], np.uint8), where, value)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("seed", range(4))
def test_cleanup_is_a_vote_a_closing_and_a_majority_less_halos(size, seed):
    rng, background = np.random.default_rng(seed), ground(*size)
    frame = np.clip(background + 10 * rng.standard_cauchy(background.shape), 0, 255).astype(
        np.uint8
    )
    score = np.clip(rng.normal(np.where(random_mask(seed, *size) == 255, 100, 25), 45), 0, 255)
    score, update_mask = score.astype(np.uint8), random_mask(seed + 9, *size) % 3
    bench = Bench(background, frame)
    put(bench.update_mask, update_mask)
    put(bench.score, score)
    bench.grid.run(measure_contrast, bench.frame, bench.background, bench.score, bench.contrast)
    find_candidates(bench.grid, bench, bench.score, enabled=True)
    expected = reference.candidates(score, update_mask, frame, background)
    np.testing.assert_array_equal(plane(bench.candidates), 255 * expected)


def find_shadows(frame, score):
    bench = Bench(GROUND, frame)
    put(bench.score, score)
    frame_stats.measure_colour(bench.grid, bench.frame, bench.background, bench.frame_stats)
    remaining = shadows.separate(bench.grid, bench, bench.frame, bench.score, enabled=True)
    return plane(bench.shadows), plane(remaining)


@pytest.mark.parametrize("seed", range(3))
def test_shadows_follow_the_equations_and_lose_their_score(seed):
    rng = np.random.default_rng(seed)
    frame = rng.normal(lit(GROUND, np.linspace(0.2, 1.2, 100)[None]), 2.5).astype(np.uint8)
    score = rng.integers(0, 256, frame.shape[:2])
    expected = reference.shadow(frame, GROUND, score)
    assert 0.1 < expected.mean() < 0.7
    labels, remaining = find_shadows(frame, score)
    assert (labels != 127 * expected).sum() <= 2  # ties, in float32
    np.testing.assert_array_equal(remaining, np.where(labels, 0, score))


def test_a_dark_object_of_another_colour_is_no_shadow():
    assert not find_shadows(painted(GROUND, BOX, (70, 110, 140)), 255)[0].any()


def judged(frame, score, candidates, previous=0, background=GROUND, judge=True, min_area=4):
    bench = Bench(background, frame)
    put(bench.candidates, candidates)
    put(bench.previous_candidates, previous)
    verdicts.judge(bench.grid, bench, bench.frame, bench.image(score), min_area, by_evidence=judge)
    return bench


@pytest.mark.parametrize("seed", range(5))
def test_each_blobs_evidence_is_the_sum_over_its_pixels(seed):
    mask = np.where(random_mask(seed, 64, 100) == 255, 255, 0)
    background, frame = ground(seed=seed, blur=1), ground(seed=seed + 1, blur=1, spread=25)
    score = np.random.default_rng(seed).integers(0, 256, mask.shape)
    bench, labels = judged(frame, score, mask, background=background), components(mask)

    table = bench.runs.table.get()[0]
    roots = [
        run
        for y, count in enumerate(bench.runs.counts.get()[0])
        for run in range(y * 102 + 1, y * 102 + count, 2)
        if table[run, ROOT] == run
    ]
    is_small = np.bincount(labels.ravel())[labels] <= verdicts.SPECK_AREA
    looked_at = is_small | (np.arange(64) % verdicts.NOVELTY_ROWS == 0)[:, None]
    crossings, new_edges, old_edges = reference.outline(frame, background, mask > 0)
    novel = reference.novel(frame, background, verdicts.STIR, verdicts.NOVEL_LUMA)
    for column, counted in {
        evidence.OUTLINE: crossings,
        evidence.NEW_EDGE: new_edges,
        evidence.OLD_EDGE: old_edges,
        evidence.STRONG: score > verdicts.STRONG_SCORE,
        evidence.LOOKED_AT: looked_at,
        evidence.NOVEL: looked_at & novel,
    }.items():
        expected = np.bincount(labels.ravel(), counted.ravel())[1:]
        np.testing.assert_array_equal(table[roots, column], expected)
    assert bench.frame_stats.get()[0, frame_stats.COVERED] == np.count_nonzero(mask)


SPOT = np.s_[30:33, 30:34]


@pytest.mark.parametrize(
    ("where", "is_painted", "score", "previous", "expected"),
    [
        (BOX, True, 255, 0, verdicts.OBJECT),
        (BOX, False, 255, 0, verdicts.SOFT),
        (BOX, False, 80, 0, verdicts.FAINT),
        (SPOT, True, 255, 0, verdicts.SPECK),
        (SPOT, True, 255, only(np.s_[25, 36]), verdicts.OBJECT),
        (np.s_[30, 30:33], True, 255, 255, verdicts.TOO_SMALL),
    ],
)
def test_verdicts(where, is_painted, score, previous, expected):
    bench = judged(painted(GROUND, where) if is_painted else GROUND, score, only(where), previous)
    np.testing.assert_array_equal(plane(bench.verdicts), only(where, expected))


@pytest.mark.parametrize(
    ("hole", "judge", "filled"),
    [(SPOT, True, True), (SPOT, False, False), (np.s_[23:41, 27:47], True, False)],
)
def test_only_small_holes_are_filled(hole, judge, filled):
    ring = painted(only(BOX), hole, 0)
    bench = judged(painted(GROUND, ring > 0), 255, ring, judge=judge)
    expected = only(BOX) if filled else ring
    np.testing.assert_array_equal(plane(bench.verdicts) == verdicts.OBJECT, expected > 0)


@pytest.mark.parametrize(
    ("has_left", "flags", "is_ghost"),
    [(True, [], True), (False, [], False), (False, [SETTLE], True)],
)
def test_a_ghost_is_at_rest_and_has_its_outline_in_the_background(has_left, flags, is_ghost):
    pictures = GROUND, painted(GROUND, BOX)
    bench = Bench(*pictures[:: -1 if has_left else 1])
    bench.flag(*flags)
    put(bench.candidates, only(BOX))
    ghosts = Ghosts(bench.grid, bench)
    for has_rested in False, True:
        ghosts.mark(bench.frame)
        expected = only(BOX, REPLACE * (is_ghost and has_rested))
        np.testing.assert_array_equal(plane(bench.verdicts), expected)


def test_objects_and_shadows_are_held_for_the_time_given_and_ghosts_are_replaced():
    bench, ghost, shadow = Bench(GROUND), np.s_[5:12, 70:80], np.s_[50:60, 60:90]
    found = painted(only(BOX, verdicts.OBJECT), ghost, REPLACE)
    put(bench.verdicts, painted(found, np.s_[:8, :8], verdicts.DOUBTFUL))
    put(bench.shadows, only(shadow, 127))
    holding = Holding(bench.grid, bench, hold=4.0)
    held, replaced = (ndimage.maximum_filter(only(at), 2 * MARGIN + 1) > 0 for at in (BOX, ghost))
    for frame in range(120):
        holding.write_update_mask(bench.frame, frame, 0.04)
        if frame in (0, 80, 119):
            update = HOLD if frame < 100 else LEARN
            expected = np.where(held | (only(shadow) > 0), update, REPLACE * replaced)
            np.testing.assert_array_equal(plane(bench.update_mask), expected)
