"""Labelling and measurement of blobs, against SciPy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from reference.blobs import areas, components, holes, random_mask
from scipy import ndimage

from stillscene.compute import Grid, open_device
from stillscene.imaging.components import AREA, OUTSIDE, ROOT, START, label, new_runs
from stillscene.models.base import THRESHOLD
from stillscene.objects.blobs import find_blobs

SIZES = [(1, 1), (1, 70), (50, 1), (2, 2), (9, 31), (17, 32), (23, 33), (40, 97)]


def awkward_masks(height, width):
    y, x = np.mgrid[:height, :width]
    rings = np.maximum(abs(y - height // 2), abs(x - width // 2)) % 2
    comb = (x % 2 == 0) | (y == height - 1)
    patterns = [x < 0, x >= 0, (x + y) % 2, (x + y + 1) % 2, x % 2, rings, comb, comb[::-1]]
    return [np.uint8(255) * pattern.astype(np.uint8) for pattern in patterns]


def check_labelling(masks, threads):
    height, width = masks[0].shape
    grid = Grid(height, width, len(masks), open_device("cpu", threads))
    image, runs = grid.image(np.uint8), new_runs(grid)
    for shown in masks[::-1], masks:  # the first pass leaves stale runs in the table
        image.set(np.array(shown)[..., None])
        label(grid, image, runs)
    for mask, table, counts in zip(masks, runs.table.get(), runs.counts.get(), strict=True):
        rows = zip(table.reshape(height, width + 2, -1), counts, strict=True)
        roots = np.array([np.repeat(r[:n, ROOT], np.diff(r[: n + 1, START])) for r, n in rows])
        blobs, gaps = components(mask == 255), holes(mask == 255)
        expected = np.where(gaps, -gaps, blobs)
        np.testing.assert_array_equal(roots == OUTSIDE, expected == 0)
        pairs = np.unique(roots.astype(np.int64) * 2**32 + expected)
        assert len(pairs) == len(np.unique(roots)) == len(np.unique(expected))
        np.testing.assert_array_equal(table[roots, AREA], areas(blobs) + areas(gaps))


@pytest.mark.parametrize("size", SIZES)
def test_runs_give_the_components_the_holes_and_their_areas(size):
    check_labelling(awkward_masks(*size) + [random_mask(seed, *size) for seed in range(12)], 1)


@pytest.mark.parametrize("threads", [2, 4])
def test_threads_that_join_runs_together_find_the_same(threads):
    masks = awkward_masks(260, 250)[-3:] + [random_mask(seed, 260, 250) for seed in range(4)]
    for mask in masks:
        check_labelling([mask], threads)


def check_measurements(mask):
    score = np.random.default_rng(0).integers(0, 256, mask.shape, np.uint8)
    blobs, labels = find_blobs(mask, score), components(mask == 255)
    numbers = np.arange(1, labels.max() + 1)
    assert len(blobs) == len(numbers)
    boxes = [
        (x.start, y.start, x.stop - x.start, y.stop - y.start)
        for y, x in ndimage.find_objects(labels)
    ]
    assert list(zip(blobs.left, blobs.top, blobs.width, blobs.height, strict=True)) == boxes
    np.testing.assert_array_equal(blobs.area, np.bincount(labels.ravel())[1:])
    y, x = np.indices(mask.shape)
    for found, values in (blobs.x, x), (blobs.y, y), (blobs.score, score / THRESHOLD):
        np.testing.assert_allclose(found, ndimage.mean(values, labels, numbers))
    painted = np.zeros_like(labels)
    for blob, row, start, stop in blobs.runs:
        painted[row, start:stop] += blob + 1
    np.testing.assert_array_equal(painted, labels)


@pytest.mark.filterwarnings("ignore:invalid value encountered:RuntimeWarning:scipy")
@pytest.mark.parametrize("size", SIZES)
def test_measurements(size):
    for mask in awkward_masks(*size) + [random_mask(seed, *size) for seed in range(6)]:
        check_measurements(mask)


def test_threads_measure_at_once_and_views_are_measured_as_they_look():
    masks = [random_mask(seed, 60 + seed % 2, 90)[::-1, ::2] for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check_measurements, masks))
