"""From scores to lessons: shadows, clean-up, evidence, verdicts, ghosts and holding."""

import numpy as np
import pytest
from reference import scene as reference
from reference.blobs import components, random_mask
from scipy import ndimage
from stage_bench import Bench, ground, lit, painted, plane, put

from stillscene.imaging.components import ROOT, label
from stillscene.models._shared.staged import HOLD, LEARN, REPLACE, SETTLE
from stillscene.scene import evidence, news, shadows, verdicts
from stillscene.scene.cleanup import clean_up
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
    rng, still = np.random.default_rng(seed), ground(*size)
    frame = np.clip(still + 10 * rng.standard_cauchy(still.shape), 0, 255).astype(np.uint8)
    score = np.clip(rng.normal(np.where(random_mask(seed, *size) == 255, 100, 25), 45), 0, 255)
    score, lessons = score.astype(np.uint8), random_mask(seed + 9, *size) % 3
    bench = Bench(still, frame)
    put(bench.lessons, lessons)
    given, contrast, work = bench.image(score), bench.image(0), (bench.image(0), bench.image(0))
    bench.grid.run(measure_contrast, bench.frame, bench.still, given, contrast)
    clean_up(bench.grid, given, contrast, bench.lessons, work, bench.candidates)
    expected = reference.candidates(score, lessons, frame, still)
    np.testing.assert_array_equal(plane(bench.candidates), 255 * expected)


def find_shadows(frame, score):
    bench = Bench(GROUND, frame)
    run, seen, shade = bench.grid.run, (bench.frame, bench.still), bench.image(0)
    put(bench.score, score)
    run(news.count_colour, *seen, bench.news, rows=range(news.SAMPLED_ROWS))
    run(shadows.find_shade, *seen, bench.scene, bench.news, bench.score, shade)
    run(shadows.label_shadows, shade, bench.score, bench.out)
    return plane(bench.out), plane(bench.score)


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


def judged(frame, score, candidates, previous=0, still=GROUND, judge=True, min_area=4):
    bench = Bench(still, frame)
    put(bench.candidates, candidates)
    label(bench.grid, bench.candidates, bench.runs)
    images = bench.image(score), bench.image(previous)
    bench.grid.run(verdicts.gather_evidence, bench.evidence, *images, bench.runs, bench.news)
    bench.grid.run(verdicts.paint_verdicts, bench.runs, judge, min_area, bench.out)
    return bench


@pytest.mark.parametrize("seed", range(5))
def test_each_blobs_evidence_is_the_sum_over_its_pixels(seed):
    mask = np.where(random_mask(seed, 64, 100) == 255, 255, 0)
    still, frame = ground(seed=seed, blur=1), ground(seed=seed + 1, blur=1, spread=25)
    score = np.random.default_rng(seed).integers(0, 256, mask.shape)
    bench, labels = judged(frame, score, mask, still=still), components(mask)

    table = bench.runs.table.get()[0]
    roots = [
        run
        for y, count in enumerate(bench.runs.counts.get()[0])
        for run in range(y * 102 + 1, y * 102 + count, 2)
        if table[run, ROOT] == run
    ]
    is_small = np.bincount(labels.ravel())[labels] <= verdicts.SPECK_AREA
    looked_at = is_small | (np.arange(64) % verdicts.NOVELTY_ROWS == 0)[:, None]
    crossings, new_edges, old_edges = reference.outline(frame, still, mask > 0)
    novel = reference.novel(frame, still, verdicts.STIR, verdicts.NOVEL_LUMA)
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
    assert bench.news.get()[0, news.COVERED] == np.count_nonzero(mask)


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
    np.testing.assert_array_equal(plane(bench.out), only(where, expected))


@pytest.mark.parametrize(
    ("hole", "judge", "filled"),
    [(SPOT, True, True), (SPOT, False, False), (np.s_[23:41, 27:47], True, False)],
)
def test_only_small_holes_are_filled(hole, judge, filled):
    ring = painted(only(BOX), hole, 0)
    bench = judged(painted(GROUND, ring > 0), 255, ring, judge=judge)
    expected = only(BOX) if filled else ring
    np.testing.assert_array_equal(plane(bench.out) == verdicts.OBJECT, expected > 0)


@pytest.mark.parametrize(
    ("has_left", "orders", "is_ghost"),
    [(True, [], True), (False, [], False), (False, [SETTLE], True)],
)
def test_a_ghost_is_at_rest_and_has_its_outline_in_the_background(has_left, orders, is_ghost):
    pictures = GROUND, painted(GROUND, BOX)
    bench = Bench(*pictures[:: -1 if has_left else 1])
    bench.order(*orders)
    put(bench.candidates, only(BOX))
    ghosts = Ghosts(bench.grid, np.dtype(np.uint8))
    for has_rested in False, True:
        ghosts.claim(bench.evidence, bench.runs, bench.image(0), bench.out)
        expected = only(BOX, REPLACE * (is_ghost and has_rested))
        np.testing.assert_array_equal(plane(bench.out), expected)


def test_objects_and_shadows_are_held_for_the_time_given_and_ghosts_are_replaced():
    bench, ghost, shadow = Bench(GROUND), np.s_[5:12, 70:80], np.s_[50:60, 60:90]
    claims = painted(only(BOX, verdicts.OBJECT), ghost, REPLACE)
    claims = painted(claims, np.s_[:8, :8], verdicts.DOUBTFUL)
    images = bench.image(claims), bench.image(only(shadow, 127))
    holding = Holding(bench.grid, hold=4.0)
    held, replaced = (ndimage.maximum_filter(only(at), 2 * MARGIN + 1) > 0 for at in (BOX, ghost))
    for frame in range(120):
        holding.teach(frame, 0.04, *images, bench.lessons)
        if frame in (0, 80, 119):
            lesson = HOLD if frame < 100 else LEARN
            expected = np.where(held | (only(shadow) > 0), lesson, REPLACE * replaced)
            np.testing.assert_array_equal(plane(bench.lessons), expected)
