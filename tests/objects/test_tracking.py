"""What the tracker takes for objects, and how their identities last, on masks that are drawn."""

import numpy as np
import pytest

from stillscene.objects.blobs import find_blobs
from stillscene.objects.found import describe, identified
from stillscene.objects.tracking import Hindsight, Tracker

SIZE = (120, 320)
RED, BLUE, GREY = (200, 40, 40), (40, 40, 200), (120, 120, 120)


def draw(boxes, size=SIZE, posts=()):
    """Each box is (left, top, width, height), and perhaps a colour. Later ones are in front."""
    mask, pixels = np.zeros(size, np.uint8), np.zeros((*size, 3), np.uint8)
    for left, top, width, height, *colour in boxes:
        left, top = round(left), round(top)
        window = np.s_[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
        mask[window], pixels[window] = 255, colour[0] if colour else GREY
    for left, right in posts:
        mask[:, left:right] = 0
    return find_blobs(mask), pixels


def follow(frames, fps=25, look_ahead=True, max_area=np.inf, **drawing):
    """Return each frame's objects."""
    tracker, hindsight, past = Tracker(), Hindsight(1 / fps if look_ahead else None, max_area), []
    for index, boxes in enumerate(frames):
        tracked = tracker.update(*draw(boxes, **drawing), index / fps, 1 / fps)
        past += hindsight.add(tracked, index / fps, None)
    return [identified(frame.rows.tolist()) for frame in past + hindsight.drain({})]


def ids(*arguments, **options):
    return [[found.id for found in objects] for objects in follow(*arguments, **options)]


def from_left(objects):
    return [found.id for found in sorted(objects, key=lambda found: found.x)]


def passers(width=14, height=40):
    """Return frames that teach the usual size, and take the identity 1."""
    return [[(4 * step - width, 40, width, height)] for step in range(90)] + [[]] * 15


def test_describe_gives_plain_values_and_no_identity():
    (found,) = describe(draw([(4, 6, 3, 5)])[0])
    assert found[:8] == (None, 4, 6, 3, 5, 15, 5.0, 8.0) and found[9:] == (None, None)
    assert type(found.left) is int


@pytest.mark.parametrize(("side", "speed"), [(2, 8), (2, 0.3), (20, 1), (30, 9)])
def test_what_moves_steadily_is_one_object_from_its_first_frame_and_through_a_dead_stop(
    side, speed
):
    boxes = [
        (round(5 + speed * min(step, 30 + 60 * (speed < 1))), 10, side, side) for step in range(100)
    ]
    found = follow([[box] for box in boxes])
    assert [[(each.id, *each[1:5]) for each in objects] for objects in found] == [
        [(1, *box)] for box in boxes
    ]


def test_without_a_look_ahead_an_object_is_reported_once_it_has_proved_itself():
    found = ids([[(5 + 2 * step, 10, 12, 12)] for step in range(12)], look_ahead=False)
    assert found == [[]] * 8 + [[1]] * 4


NO_OBJECTS = {
    "streak": [[(40 + 25 * step, 20, 30, 4)] for step in range(6)],
    "blink": ([[(50, 50, 12, 12)]] * 25 + [[]] * 25) * 5,
    "flicker": [[(50, 50, 8 + 9 * (step % 2), 12)] for step in range(250)],
    "sway": [[(50 + 4 * np.sin(step / 4), 50, 14, 14)] for step in range(250)],
    "leaf": [[(50 + 7 * np.sin(step / 10), 50, 3, 3)] for step in range(250)],
    "flap": [[(50, 50, round(30 + 20 * np.sin(step / 12)), 20)] for step in range(250)],
    "insect": [[(160 + 40 * np.sin(n / 4), 60 + 40 * np.cos(n / 3), 5, 5)] for n in range(50)],
}


@pytest.mark.parametrize("name", NO_OBJECTS)
def test_what_goes_nowhere_or_does_not_last_is_no_object(name):
    assert not any(ids([[]] * 5 + NO_OBJECTS[name]))


def test_what_arrives_and_stays_is_an_object_and_moves_for_a_second():
    found = follow([[]] * 5 + [[(50, 50, 12, 12)]] * 100)[5:]
    assert [each.moving for (each,) in found] == [True] * 25 + [False] * 75


def test_someone_who_appears_and_shifts_about_is_an_object():
    frames = [[(150 + 10 * np.sin(step / 8), 20, 30, 80)] for step in range(150)]
    assert ids([[]] * 5 + frames)[5:] == [[1]] * 150


def test_someone_who_steps_in_and_goes_back_is_an_object():
    frames = [[(min(step, 20, 60 - step) - 14, 40, 14, 36)] for step in range(1, 60)]
    assert ids([[]] * 5 + frames, size=(120, 400))[5:] == [[1]] * 59


@pytest.mark.parametrize(
    ("fps", "side", "step"), [(2.5, 22, 64), (5, 22, 40), (25, 8, 13), (25, 24, 25)]
)
def test_what_crosses_in_leaps_is_one_object(fps, side, step):
    frames = [[(x, 40, side, side)] for x in range(5, 320 - side, step)]
    assert ids([[]] * 5 + frames, fps)[5:] == [[1]] * len(frames)


def test_an_object_that_is_absorbed_into_the_background_does_not_move():
    frames = [[(2 * min(step, 30), 40, 60 - max(step - 200, 0), 30)] for step in range(1, 255)]
    assert not any(each.moving for objects in follow(frames, 10)[45:] for each in objects)


def test_two_that_have_rested_together_for_long_are_moving_when_they_leave_together():
    def pair(step):
        x = 20 + 2 * min(step, 30) + 2 * max(step - 200, 0)
        return [(x, 30, 14, 40, RED), (x + max(134 - 4 * step, 14), 30, 14, 40, BLUE)]

    found = follow(map(pair, range(230)), 10)
    assert [(each.merged, each.moving) for each in found[190] + found[210]] == [
        *[(True, False)] * 2,
        *[(True, True)] * 2,
    ]


def test_what_rests_from_the_first_frame_never_moves():
    assert not any(each.moving for (each,) in follow([[(50, 50, 12, 12)]] * 100))


def test_what_comes_straight_at_the_camera_is_moving():
    sides = [2 * round(10 * 1.01**step) for step in range(100)]
    found = follow([[(160 - side // 2, 60 - side // 2, side, side)] for side in sides])
    assert all(each.id == 1 and each.moving for (each,) in found)


def test_in_time_lapse_one_frame_makes_an_object():
    assert ids([[], [(50, 50, 12, 12)], [], []], fps=0.1) == [[], [1], [], []]


@pytest.mark.parametrize("look_ahead", [True, False])
def test_what_creeps_is_moving(look_ahead):
    found = follow([[(20 + step / 10, 30, 40, 40)] for step in range(300)], 10, look_ahead)
    assert all(each.moving for (each,) in found[0 if look_ahead else 60 :])


def test_an_object_is_still_after_resting_and_moving_when_it_leaves():
    places = [*range(0, 50, 5), *[50, 51] * 20, 60]
    moving = [each.moving for (each,) in follow([[(x + 5, 5, 15, 15)] for x in places])]
    assert all(moving[:34]) and not any(moving[37:50]) and moving[50]


@pytest.mark.parametrize("look_ahead", [True, False])
def test_objects_that_pass_each_other_keep_their_boxes_and_identities(look_ahead):
    frames = [[(20 + 2 * n, 30, 14, 40, RED), (180 - 2 * n, 38, 14, 40, BLUE)] for n in range(80)]
    found = follow(frames, look_ahead=look_ahead)
    for boxes, objects in zip(frames[10:], found[10:], strict=True):
        assert [each.id for each in objects] == [1, 2]
        np.testing.assert_allclose([each[1:5] for each in objects], [b[:4] for b in boxes], atol=3)
    assert [each.merged for n in (20, 40, 60) for each in found[n]] == [0, 0, 1, 1, 0, 0]


def test_objects_that_meet_and_turn_back_are_told_apart_by_their_looks():
    reach = [2 * min(n, 40, 95 - n) for n in range(95)]
    frames = [[(20 + x, 30, 14, 40, RED), (182 - x, 30, 14, 40, BLUE)] for x in reach]
    assert from_left(follow(frames)[-1]) == [1, 2]


@pytest.mark.parametrize("post", [(100, 104), (100, 112), (100, 150)])
def test_an_object_behind_a_post_stays_one_with_its_whole_box(post):
    found = follow([[(20 + 2 * step, 30, 24, 40)] for step in range(100)], posts=[post])
    assert [[each.id for each in objects] for objects in found] == [[1]] * 100
    centres = [each.left + each.width / 2 for (each,) in found]
    np.testing.assert_allclose(centres, 32 + 2 * np.arange(100), atol=(post[1] - post[0]) / 3 + 1)


def test_a_lorry_among_cars_is_not_cut_in_two_by_a_post():
    lorry = [[(3 * step - 70, 35, 70, 45)] for step in range(120)]
    found = ids(passers(24, 20) + lorry, posts=[(150, 154)])
    assert {id for each in found for id in each} == {1, 2}


@pytest.mark.parametrize(("absence", "fps", "after"), [(50, 25, 1), (100, 25, 2), (150, 1000, 1)])
def test_identity_outlasts_a_short_absence_only(absence, fps, after):
    there = [[(20 + min(step, 20), 10, 12, 12)] for step in range(200)]
    assert ids(there + [[]] * absence + there[-1:] * 200, fps)[-1] == [after]


def test_objects_that_come_together_are_two_from_the_start_once_they_part():
    apart = [max(step - 50, 0) / 2 for step in range(100)]
    pair = [
        [(20 + 2 * n, 40, 14, 40, RED), (34 + 2 * n + x, 40, 14, 40)] for n, x in enumerate(apart)
    ]
    found = follow(passers() + pair)[-100:]
    assert len({tuple(from_left(objects)) for objects in found}) == 1
    assert [(each.left, each.merged) for each in sorted(found[20], key=lambda each: each.x)] == [
        (pytest.approx(60, abs=3), True),
        (pytest.approx(74, abs=3), True),
    ]


def test_a_pair_that_holds_hands_is_two_objects():
    pair = [[(x, 40, 14, 40), (x + 14, 58, 8, 3), (x + 22, 40, 14, 40)] for x in range(10, 250, 2)]
    assert all(len(each) == 2 for each in ids(passers() + pair)[-120:])


def test_an_animal_with_a_waist_is_not_divided_into_the_specks_that_came_before():
    speck = [[(3 * step, 100, 5, 5)] for step in range(80)]
    animal = [[(x, 30, 40, 40), (x + 40, 48, 15, 4), (x + 55, 40, 20, 20)] for x in range(5, 230)]
    assert {(each.id, each.width) for (each,) in follow(speck + animal)[-225:]} == {(2, 75)}


def test_an_object_that_comes_in_pieces_is_one():
    frames = [
        [(x, 40, 14, 18), (x, 58 + 4 * (x < 60), 14, 22 - 4 * (x < 60))] for x in range(10, 250, 2)
    ]
    found = follow(passers() + frames)[-120:]
    assert len({each.id for objects in found for each in objects}) == 1
    assert {(each.top, each.height) for (each,) in found} == {(40, 40)}


def test_a_large_thing_that_comes_over_a_speck_gets_a_track_of_its_own():
    frames = [[(100 + min(n, 20), 60, 4, 4)] for n in range(40)]
    frames += [[(120, 60, 4, 4), (90 + n, 20, 70, 70)] for n in range(80)]
    assert [each[3:5] for each in follow(frames)[-1] if each.area > 100] == [(70, 70)]


def test_what_is_mostly_too_large_is_no_object_even_as_it_enters():
    frames = [[(4 * step - 60, 30, 60, 40), (5 + 2 * step, 5, 9, 9)] for step in range(70)]
    assert {each.area for objects in follow(frames, max_area=1000) for each in objects} == {81}


def test_thousands_of_particles_keep_their_identities():
    grid = [(x, y) for x in range(2, 1470, 25) for y in range(2, 1250, 25)]
    found = ids([[(x + 2 * n, y, 8, 8) for x, y in grid] for n in range(10)], 4, size=(1250, 1500))
    assert found == [list(range(1, len(grid) + 1))] * 10


def random_frames(seed, count=60):
    rng = np.random.default_rng(seed)
    places = rng.uniform(-10, (300, 110), (14, 2)) + np.arange(count)[:, None, None] * rng.normal(
        0, 2, (14, 2)
    )
    sizes = rng.integers(1, 40, (14, 2)) + rng.integers(0, 3, (count, 14, 2))
    return [
        [
            (*place, *size)
            for place, size in zip(*frame, strict=True)
            if rng.random() < 0.95 - seed % 4 / 8
        ]
        for frame in zip(places, sizes, strict=True)
    ]


@pytest.mark.parametrize("fps", [0.5, 10, 100])
@pytest.mark.parametrize("seed", [*range(8), 141])
def test_every_pixel_belongs_to_one_row_and_boxes_lie_in_the_picture(seed, fps):
    tracker, hindsight, past = Tracker(), Hindsight(1 / fps), []
    for index, boxes in enumerate(random_frames(seed)):
        blobs, pixels = draw(boxes)
        past += hindsight.add(
            tracker.update(blobs, pixels, index / fps, 1 / fps), index / fps, blobs
        )
    for frame in past + hindsight.drain(tracker.conclude()):
        rows, (owners, _, start, stop) = frame.rows, frame.runs.T
        assert np.bincount(owners, stop - start, len(rows)).tolist() == rows["area"].tolist()
        assert rows["area"].sum() == frame.payload.area.sum()
        found = identified(rows.tolist())
        assert len({each.id for each in found}) == len(found)
        for each in found:
            assert 0 <= each.left < each.left + each.width <= SIZE[1]
            assert 0 <= each.top < each.top + each.height <= SIZE[0]
            assert each.left - 1 <= each.x <= each.left + each.width


def test_a_restored_tracker_continues_identically():
    original, copy = Tracker(), Tracker()
    for index, boxes in enumerate(random_frames(0)):
        if index == 30:
            copy.restore(original.state())
        found = original.update(*draw(boxes), index / 10, 0.1).rows.tolist()
        if index >= 30:
            assert copy.update(*draw(boxes), index / 10, 0.1).rows.tolist() == found


@pytest.mark.parametrize(
    "wrong",
    [
        {"tracks.x": np.zeros(3)},
        {"tracks.id": np.zeros(0, np.int32)},
        {"scene.sizes": np.zeros(4)},
        {"scene.next_id": np.array([0])},
    ],
)
def test_a_state_of_the_wrong_shape_or_type_is_refused(wrong):
    with pytest.raises(ValueError, match="The tracker's"):
        Tracker().restore(Tracker().state() | wrong)
