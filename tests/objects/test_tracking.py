"""Identities through motion, gaps, crossings and fragments."""

import numpy as np
import pytest
from reference import tracking as reference

from stillscene.objects.tracking import Tracker, describe


class Boxes:
    """Stands in for the blobs of solid boxes, each given as (left, top, width, height)."""

    def __init__(self, *boxes):
        self.left, self.top, self.width, self.height = np.array(boxes, int).reshape(-1, 4).T
        self.area = self.width * self.height
        self.x, self.y = self.left + (self.width - 1) / 2, self.top + (self.height - 1) / 2
        self.score = np.full(len(self), 2.0)

    def __len__(self):
        return len(self.left)


def identities(frames, fps=25):
    tracker = Tracker()
    return [
        [found.id for found in tracker.update(Boxes(*boxes), index / fps)]
        for index, boxes in enumerate(frames)
    ]


def test_describe_gives_plain_values_and_no_identity():
    (found,) = describe(Boxes((4, 6, 3, 5)))
    assert found == (None, 4, 6, 3, 5, 15, 5.0, 8.0, 2.0, None)
    assert type(found.left) is int
    assert describe(Boxes()) == []


@pytest.mark.parametrize(("side", "speed"), [(2, 10), (20, 1), (20, 30)])
def test_identity_lasts_through_motion_and_a_dead_stop(side, speed):
    frames = [[(speed * min(step, 15), 10, side, side)] for step in range(20)]
    assert identities(frames) == [[1]] * 20


def test_objects_that_pass_each_other_keep_their_identities():
    frames = [[(8 * step, 10, 10, 10), (164 - 8 * step, 13, 10, 10)] for step in range(20)]
    assert identities(frames) == [[1, 2]] * 20


@pytest.mark.parametrize(
    ("absence", "fps", "after"),
    [(10, 25, 1), (40, 25, 2), (2, 0.1, 1), (59, 1000, 1), (60, 1000, 2)],
)
def test_identity_outlasts_a_short_absence_only(absence, fps, after):
    there = [[(10, 10, 8, 8)]]
    assert identities(there * 3 + [[]] * absence + there, fps)[-1] == [after]


def test_a_body_keeps_its_identity_when_a_fragment_lies_nearer():
    frames = [[(10, 10, 40, 20)], [(28, 18, 3, 3), (32, 10, 36, 20)]]
    assert identities(frames)[-1] == [2, 1]


def test_an_object_is_still_after_resting_and_moving_when_it_leaves():
    tracker = Tracker()
    places = [*range(0, 50, 5), *[50, 51] * 20, 60]
    moving = [tracker.update(Boxes((x, 0, 9, 9)), i / 25)[0].moving for i, x in enumerate(places)]
    assert all(moving[:34]) and not any(moving[36:50]) and moving[50]


def test_thousands_of_particles_keep_their_identities():
    grid = [(x, y) for x in range(0, 1500, 25) for y in range(0, 1000, 25)]
    first, second = identities([[(x + step, y, 3, 3) for x, y in grid] for step in (0, 2)])
    assert first == second == list(range(1, len(grid) + 1))


@pytest.mark.parametrize("seed", range(10))
def test_a_crowd_gets_the_identities_that_trying_every_pair_gives(seed):
    rng = np.random.default_rng(seed)
    places = rng.uniform(0, 150, (12, 2)) + rng.normal(0, 6, (40, 12, 2)).cumsum(axis=0)
    boxes = np.dstack([places, rng.uniform(3, 25, (12, 2)) + rng.uniform(0, 4, (40, 12, 2))])
    frames = [frame[rng.random(12) < 0.6].astype(int).tolist() for frame in boxes]
    assert identities(frames, fps=4) == list(reference.identities(frames, fps=4))


def test_a_restored_tracker_continues_identically():
    rng = np.random.default_rng(0)
    frames = [Boxes(*rng.integers(1, 60, (rng.integers(5), 4))) for _ in range(30)]
    original, copy = Tracker(), Tracker()
    for index, blobs in enumerate(frames):
        if index == 15:
            copy.restore(original.state())
        found = original.update(blobs, index / 5)
        assert len({each.id for each in found}) == len(blobs)
        if index >= 15:
            assert copy.update(blobs, index / 5) == found


@pytest.mark.parametrize(
    "wrong",
    [
        {"tracks": np.zeros((3, 1))},
        {"tracks": np.zeros(12)},
        {"tracks": np.zeros((12, 1), np.int32)},
        {"tracks": None},
        {"next_id": np.array([1, 2])},
        {"next_id": np.array(1.5)},
        {"next_id": np.array(0)},
    ],
)
def test_a_state_of_the_wrong_shape_or_type_is_refused(wrong):
    with pytest.raises(ValueError, match="The tracker's"):
        Tracker().restore(Tracker().state() | wrong)
