"""Starts and ends of events, told frame by frame."""

import itertools
import json

import numpy as np
import pytest

from stillscene.objects.events import Activity, Cause, EventFinder, EventSettings
from stillscene.objects.questions import TrackQuestions


def motion(areas, snapshot=None):
    return {Cause("motion", z): Activity(a, snapshot=snapshot) for z, a in areas.items() if a}


def notices(activity, fps=10, times=None, **settings):
    """Return (frame at which it was told, change, event); `activity` has a digit for each frame."""
    finder = EventFinder(EventSettings(**settings), 1 / fps)
    told = []
    for frame, area in enumerate(activity):
        time = frame / fps if times is None else times[frame]
        new = finder.update(frame, time, motion({"": int(area)}, f"picture {frame}"))
        told += [(frame, *notice) for notice in new]
    return told + [(None, *notice) for notice in finder.finish()]


def spans(*arguments, **options):
    told = notices(*arguments, **options)
    return [(event.first_frame, event.last_frame) for _, change, event in told if change == "end"]


def test_an_event_is_told_as_soon_as_it_is_certain():
    started, ended = notices("0013521000000", min_length=0.3, quiet_time=0.4)
    assert started[:2] == (4, "start")
    assert (started[2].start, started[2].end) == (0.2, 0.4)
    assert ended[:2] == (11, "end")
    event = ended[2]
    assert (event.number, event.kind, event.start, event.end) == (1, "motion", 0.2, 0.6)
    assert (event.peak_area, event.peak_time, event.peak) == (5, 0.4, "picture 4")


def test_specks_make_no_event_however_far_apart():
    assert spans("010000000100", min_length=0.3) == []


def test_a_short_pause_joins_and_a_long_one_splits():
    assert spans("111000111000000111", quiet_time=0.5) == [(0, 8), (15, 17)]


def test_time_lapse_frames_join_and_one_frame_is_long_enough():
    assert spans("0111000100", fps=1 / 60) == [(1, 3), (7, 7)]


def test_a_jump_in_time_splits_an_event():
    assert spans("111111", times=[0, 0.1, 0.2, 900, 900.1, 900.2]) == [(0, 2), (3, 5)]


def test_length_is_measured_in_time_when_the_rate_drops():
    assert spans("0110", fps=25, times=[0, 0.5, 1, 1.5], min_length=0.9) == [(1, 2)]


@pytest.mark.parametrize("fps", [1 / 600, 10, 1e5])
@pytest.mark.parametrize(
    ("activity", "steps", "expected"),
    [
        pytest.param("1" * 6, [0.1, 0.1, 900, 0.1, 0.1], [(0, 2), (3, 5)], id="pause"),
        pytest.param("1" * 4, [900, 0.1, 0.1], [(1, 3)], id="pause after one frame"),
        pytest.param("1" * 4, [0.1, 0.1, 900], [(0, 2)], id="pause before the last"),
        pytest.param("1" * 7, [0.1, 0.1, 900, 900, 0.1, 0.1], [(0, 2), (4, 6)], id="two pauses"),
        pytest.param("1" * 6, [1, 900, 1, 900, 1], [(0, 1), (2, 3), (4, 5)], id="bursts"),
        pytest.param("1" * 6, [0.1, 0.1, 60, 60, 60], [(0, 5)], id="rate drops"),
        pytest.param("000100", [0.1, 0.1, 60, 60, 60], [(3, 3)], id="first slow frame"),
        pytest.param("111000011", [60, 60, *[0.3] * 6], [(0, 2), (7, 8)], id="rate rises"),
        pytest.param("110110011", [60] * 8, [(0, 4), (7, 8)], id="time-lapse"),
        pytest.param("1" * 5, [60, 60, 120, 60], [(0, 4)], id="a time-lapse frame is lost"),
        pytest.param("1000", [0.1] * 3, [], id="a speck at the start"),
    ],
)
def test_only_the_frames_own_times_count(activity, steps, expected, fps):
    assert spans(activity, fps=fps, times=np.cumsum([0, *steps])) == expected


def test_no_quiet_time_bridges_a_pause_in_the_footage():
    times = [0, 0.1, 0.2, 900, 900.1, 900.2]
    assert spans("111111", times=times, quiet_time=float("inf")) == [(0, 2), (3, 5)]


def test_default_lengths_are_in_frames_on_a_fast_camera_and_given_ones_in_seconds():
    activity = "1" * 12 + "0" * 59 + "1" + "0" * 60 + "1" * 11 + "0" * 60 + "1" * 60
    assert spans(activity, fps=1000) == [(0, 71), (203, 262)]
    assert spans(activity, fps=1000, min_length=0.2) == []
    assert spans(activity, fps=1000, quiet_time=1) == [(0, 262)]


@pytest.mark.parametrize("fps", [1, 25, 30, 60])
def test_up_to_60_frames_a_second_the_defaults_are_their_seconds(fps):
    rng = np.random.default_rng(fps)
    activity = np.repeat(np.arange(200) % 2, rng.integers(1, (fps + 9, 15), (100, 2)).ravel())
    expected = spans(activity, fps=fps, min_length=0.2, quiet_time=1)
    assert spans(activity, fps=fps) == expected and len(expected) > 5


def test_a_finder_goes_on_from_its_state_as_json():
    finder, copy = (EventFinder(EventSettings(min_length=0.4), 0.1) for _ in range(2))
    for frame in range(5):
        finder.update(frame, frame / 10, motion({"door": 5, "drive": max(frame - 2, 0)}))
    finder.rebase(0.5)
    copy.restore(json.loads(json.dumps(finder.state())))
    for frame in range(2):
        copy.update(frame, frame / 10, motion({"door": 3, "drive": 1}))
    found = [(event.number, event.start, event.end, event.peak_area) for event in copy.open]
    assert found == [(1, -0.5, 0.1, 3), (2, -0.2, 0.1, 1)]


def test_zones_and_scene_changes_have_events_of_their_own():
    finder = EventFinder(EventSettings(min_length=0.2), 0.1)
    finder.update(0, 0.0, motion({"door": 5, "drive": 0}))
    finder.update(
        1, 0.1, motion({"door": 5, "drive": 2}) | {Cause("scene-change", ""): Activity(0)}
    )
    finder.update(2, 0.2, motion({"door": 0, "drive": 3}))
    found = {(event.kind, event.zone): event.start for event in finder.open}
    assert found == {("motion", "door"): 0, ("motion", "drive"): 0.1, ("scene-change", ""): 0.1}
    assert len(finder.finish()) == 3
    assert finder.open == []


@pytest.mark.parametrize("seed", range(5))
def test_every_start_has_one_end_and_events_never_overlap(seed):
    activity = np.random.default_rng(seed).random(400) < 0.25
    told = notices(activity, quiet_time=0.3)
    assert [change for _, change, _ in told] == ["start", "end"] * (len(told) // 2)
    assert [event.number for _, _, event in told[::2]] == list(range(1, len(told) // 2 + 1))
    edges = np.ravel(spans(activity, quiet_time=0.3))
    assert len(edges) > 10 and (np.diff(edges) > 0).all() and activity[edges].all()


def test_at_1000_frames_a_second_the_frames_that_are_skipped_count_too():
    finder = EventFinder(EventSettings(), 0.01, every=10)
    found = [finder.update(10 * i, i / 100, motion({"": int(4 <= i < 10)})) for i in range(30)]
    ended = [event for change, event in itertools.chain(*found) if change == "end"]
    assert [(event.first_frame, event.last_frame) for event in ended] == [(40, 90)]


def test_irregular_time_lapse_has_no_pauses():
    finder, times = EventFinder(EventSettings(), 16), itertools.accumulate([2, 2, 30, 2, 3, 29] * 5)
    found = [finder.update(i, time, motion({"": 1})) for i, time in enumerate(times)] + [
        finder.finish()
    ]
    assert [change for change, _ in itertools.chain(*found)] == ["start", "end"]


def test_a_long_event_is_split_with_no_frame_left_out():
    assert spans("0" + "1" * 21 + "0" * 20, max_length=1) == [(1, 10), (11, 20), (21, 21)]


def test_an_event_lists_its_objects_once_each():
    finder = EventFinder(EventSettings(), 0.1)
    for frame, ids in enumerate([[4], [4, 2], [2], [2, 4, 9]]):
        finder.update(frame, frame / 10, {Cause("motion", ""): Activity(5, ids)})
    assert [event.objects for _, event in finder.finish()] == [[4, 2, 9]]


def test_an_event_begins_when_its_object_did_and_is_told_at_once():
    finder = EventFinder(EventSettings(), 0.1)
    for frame in range(10):
        finder.update(frame, frame / 10, {})
    ((change, event),) = finder.update(10, 1.0, {Cause("motion", ""): Activity(5, [1], 0.4)})
    assert (change, event.start, event.first_frame) == ("start", 0.6, 6)


def test_each_object_stays_by_its_own_clock():
    finder = EventFinder(EventSettings(), 0.5, questions=TrackQuestions(dwell=4))
    present = {1: range(0, 7), 2: range(5, 12), 3: [*range(2, 6), *range(9, 14)]}
    told = []
    for frame in range(30):
        here = {Cause("dwell", "", id): Activity(9, [id]) for id in present if frame in present[id]}
        told += finder.update(frame, frame / 2, here)
    assert [(change, e.objects, e.start, e.end) for change, e in told] == [
        ("start", [3], 1, 5),
        ("end", [3], 1, 6.5),
    ]
