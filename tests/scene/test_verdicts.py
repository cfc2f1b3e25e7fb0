"""What becomes of candidates: their verdicts, and holding."""

import numpy as np
import pytest
from reference import scene as reference
from scipy import ndimage
from stage_bench import Bench, ground, painted, plane, put

from stillscene.models._shared.staged import HOLD, LEARN, REPLACE
from stillscene.scene import frame_stats, outlines, verdicts
from stillscene.scene.ghosts import Ghosts
from stillscene.scene.holding import MARGIN, Holding

GROUND = ground()
BOX, SPOT = np.s_[20:44, 24:50], np.s_[30:33, 30:34]


def only(where, value=255):
    return painted(np.zeros(GROUND.shape[:2], np.uint8), where, value)


@pytest.mark.parametrize(
    ("where", "previous", "cleanup", "expected"),
    [
        (BOX, 0, True, verdicts.OBJECT),
        (SPOT, 0, True, verdicts.SPECK),
        (SPOT, 0, False, verdicts.OBJECT),
        (SPOT, only(np.s_[25, 36]), True, verdicts.OBJECT),
        (np.s_[30, 30:33], 255, True, verdicts.TOO_SMALL),
    ],
)
def test_verdicts(where, previous, cleanup, expected):
    bench = Bench(GROUND, painted(GROUND, where))
    put(bench.candidates, only(where))
    put(bench.previous_candidates, previous)
    verdicts.judge(bench.grid, bench, bench.frame, 4, cleanup)
    np.testing.assert_array_equal(plane(bench.verdicts), only(where, expected))
    np.testing.assert_array_equal(
        plane(bench.mask), only(where, 255 * (expected == verdicts.OBJECT))
    )


@pytest.mark.parametrize(("sure_rows", "expected"), [(4, verdicts.FAINT), (5, verdicts.OBJECT)])
def test_a_fifth_of_an_object_must_be_sure(sure_rows, expected):
    bench = Bench(GROUND, painted(GROUND, BOX))
    put(bench.candidates, only(BOX))
    put(bench.verdicts, painted(only(BOX, verdicts.FAINT), np.s_[20 : 20 + sure_rows], LEARN))
    verdicts.judge(bench.grid, bench, bench.frame, 4, True)
    np.testing.assert_array_equal(plane(bench.verdicts), only(BOX, expected))


@pytest.mark.parametrize(
    ("hole", "cleanup", "filled"),
    [(SPOT, True, True), (SPOT, False, False), (np.s_[23:33, 27:37], True, False)],
)
def test_only_small_holes_are_filled(hole, cleanup, filled):
    bench, ring = Bench(GROUND, painted(GROUND, BOX)), painted(only(BOX), hole, 0)
    put(bench.candidates, ring)
    verdicts.judge(bench.grid, bench, bench.frame, 4, cleanup)
    np.testing.assert_array_equal(plane(bench.mask), only(BOX) if filled else ring)


@pytest.mark.parametrize("seed", range(3))
def test_each_blobs_outline_is_the_sum_over_its_pixels(seed):
    mask = 255 * (ground(seed=seed + 20)[..., 0] > 115).astype(np.uint8)
    background, frame = (ground(*mask.shape, seed + k, blur=1, spread=30) for k in (0, 9))
    bench = Bench(background, frame)
    put(bench.candidates, mask)
    verdicts.judge(bench.grid, bench, bench.frame, 1, True)
    tallies = bench.runs.table.get()[0][:, [outlines.OUTLINE, outlines.NEW_EDGE, outlines.OLD_EDGE]]
    expected = reference.outline(frame, background, mask == 255)
    np.testing.assert_array_equal(tallies.sum(axis=0), [each.sum() for each in expected])


@pytest.mark.parametrize(
    ("seen", "known", "expected"),
    [
        (np.s_[:0], np.s_[:0], verdicts.SOFT),
        (np.s_[20:24, 24:50], np.s_[26:44, 24:50], verdicts.DOUBTFUL),
    ],
)
def test_a_blob_needs_an_outline_of_its_own_to_be_shown_and_held(seen, known, expected):
    bench = Bench(painted(GROUND, known), painted(GROUND, seen))
    put(bench.candidates, only(BOX))
    verdicts.judge(bench.grid, bench, bench.frame, 4, True)
    np.testing.assert_array_equal(plane(bench.verdicts), only(BOX, expected))


@pytest.mark.parametrize("has_left", [True, False])
def test_a_ghost_is_at_rest_and_has_its_outline_in_the_background(has_left):
    pictures = GROUND, painted(GROUND, BOX)
    bench = Bench(*pictures[:: -1 if has_left else 1])
    put(bench.candidates, only(BOX))
    ghosts = Ghosts(bench.grid, bench)
    for has_rested in False, True:
        ghosts.mark(bench.frame)
        expected = only(BOX, REPLACE * (has_left and has_rested))
        np.testing.assert_array_equal(plane(bench.verdicts), expected)


def test_the_cover_is_counted():
    bench = Bench(GROUND)
    put(bench.verdicts, painted(only(np.s_[:8, :50], REPLACE), np.s_[8:12, 90:], HOLD))
    frame_stats.measure_cover(
        bench.grid, bench.image(only(np.s_[:4])), bench.verdicts, bench.frame_stats
    )
    stats = frame_stats.FrameStats(*bench.frame_stats.get()[0])
    assert (stats.unmatched, stats.replaced, stats.covered) == (400, 400, 640)


def test_objects_and_shadows_are_held_for_the_time_given_and_ghosts_are_replaced():
    bench, ghost, shadow = Bench(GROUND), np.s_[5:12, 70:80], np.s_[50:60, 60:90]
    found = painted(only(BOX, verdicts.OBJECT), ghost, REPLACE)
    put(bench.verdicts, painted(found, np.s_[:8, :8], verdicts.SPECK))
    put(bench.shadows, only(shadow, 127))
    holding = Holding(bench.grid, bench, hold=4.0)
    held, replaced = (ndimage.maximum_filter(only(at), 2 * MARGIN + 1) > 0 for at in (BOX, ghost))
    for frame in range(120):
        holding.write_update_mask(bench.frame, frame, 0.04)
        if frame in (0, 80, 119):
            update = HOLD if frame < 100 else LEARN
            expected = np.where(held | (only(shadow) > 0), update, REPLACE * replaced)
            np.testing.assert_array_equal(plane(bench.update_mask), expected)
