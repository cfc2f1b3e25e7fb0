"""Opening, closing and the least area, against SciPy."""

import numpy as np
import pytest
from reference.blobs import cleaned, random_mask

from stillscene.compute import Grid
from stillscene.imaging.morphology import Morphology


def clean(masks, *settings):
    grid = Grid(*masks.shape[1:], cameras=len(masks))
    image = grid.image(np.uint8)
    image.set(masks[..., None])
    Morphology(grid, *settings).apply(image)
    return image.get()[..., 0]


@pytest.mark.parametrize("size", [(1, 1), (3, 70), (40, 33), (70, 130)])
@pytest.mark.parametrize(
    "settings",
    [(0, 0, 0), (1, 1, 1), (2, 0, 0), (3, 0, 0), (0, 2, 0), (0, 5, 0), (0, 0, 7), (3, 4, 30)],
)
def test_masks_equal_scipys(size, settings):
    masks = np.array([random_mask(seed, *size) for seed in range(6)])
    expected = [cleaned(mask, *settings) for mask in masks]
    np.testing.assert_array_equal(clean(masks, *settings), expected)


@pytest.mark.parametrize("side", [2, 3, 62, 63])
def test_a_square_of_the_side_stays_in_place_and_a_narrower_one_goes(side):
    masks = np.zeros((2, 70, 100), np.uint8)
    masks[0, 3 : 3 + side, 20 : 20 + side] = masks[1, 3 : 3 + side, 20 : 19 + side] = 255
    expected = np.array([masks[0], 0 * masks[1]])
    np.testing.assert_array_equal(clean(masks, side, 0, 0), expected)
    np.testing.assert_array_equal(clean(~masks, 0, side, 0), ~expected)
