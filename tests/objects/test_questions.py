"""Lines and the ground plane."""

import json

import numpy as np
import pytest

from stillscene.objects.ground import Ground
from stillscene.objects.lines import LineCounter, rebased
from stillscene.objects.questions import TrackQuestions
from stillscene.objects.scaling import Scaling
from stillscene.objects.tracking.tables import ROW, TrackRow

SAME = Scaling(200, 100, 200, 100)
BLANK = TrackRow._make(np.zeros(1, ROW)[0].tolist())


def counter(line="gate=100,20 100,80", scaling=SAME):
    return LineCounter(TrackQuestions(line=line).line, scaling)


def at(x, y=50, id=7):
    return [BLANK._replace(id=id, serial=3, left=x - 10, top=y - 10, width=20, height=20)]


def crossings(places, **options):
    lines = counter(**options)
    found = [each for t, rows in enumerate(places) for each in lines.update(t, rows, [])]
    return [each[1:] for each in found + lines.update(len(places), [], [3])]


@pytest.mark.parametrize(
    ("xs", "expected"),
    [
        ([70, 90, 110, 130], [("right", 7, 1.5)]),
        ([130, 96, 70, 130], [("left", 7, pytest.approx(30 / 34)), ("right", 7, 2.5)]),
        ([70, 96, 106, 94, 108, 96, 104, 130], [("right", 7, 5.5)]),
        ([70, 96, 106, 94, 108, 70], []),
        ([70, 95, 105], [("right", 7, 1.5)]),
        ([101, 99, 70], []),
    ],
    ids=["over", "there and back", "dithers", "turns back", "ends astride", "starts on it"],
)
def test_a_crossing_counts_once(xs, expected):
    assert crossings([at(x) for x in xs]) == expected


def test_going_round_the_end_of_a_line_is_no_crossing():
    assert crossings([at(70), at(90, 90), at(110, 90), at(130), at(70)]) == [("left", 7, 3.5)]


@pytest.mark.parametrize("line", ["a=20,50 180,60", "a=180,60 20,50", "a=0.1,0.5 0.9,0.6"])
def test_a_level_line_is_crossed_up_and_down_whichever_end_comes_first(line):
    found = crossings([at(100, y) for y in (15, 85, 15)], line=line)
    assert [each[0] for each in found] == ["down", "up"]


def test_lines_are_in_source_pixels():
    found = crossings([at(20, 25), at(80, 25)], scaling=Scaling(100, 50, 200, 100))
    assert found == [("right", 7, 0.5)]


def test_a_crossing_waits_for_its_track_to_be_confirmed():
    assert crossings([at(80, id=0), at(120, id=0), at(140)]) == [("right", 7, 0.5)]
    assert crossings([at(80, id=0), at(120, id=0)]) == []


def test_a_crossing_goes_on_in_the_next_file():
    first, second = counter(), counter()
    first.update(8, at(80), [])
    first.update(9, at(105), [])
    second.restore(json.loads(json.dumps(rebased(first.state(), 10))))
    assert second.update(0, at(130), []) == [("gate", "right", 7, -1.2)]


POINTS = [[40, 460, 0, 0], [600, 460, 7, 0], [420, 120, 7, 30], [230, 120, 0, 30]]


@pytest.mark.parametrize(
    "ground",
    [
        "40,460=0,0 600,460=7,0 420,120=7,30 230,120=0,30",
        ["40,460=0,0", "600, 460 = 7, 0", "(420,120)=(7.0,30)", "230,120=0,30"],
        [[point[:2], point[2:]] for point in POINTS],
        np.array(POINTS),
    ],
)
def test_ground_points_may_be_given_in_any_form(ground):
    assert TrackQuestions(ground=ground).ground == tuple(map(tuple, POINTS))


@pytest.mark.parametrize("origin", [(0, 0), (512_000, 5_400_000)])
@pytest.mark.parametrize("seed", range(5))
def test_the_ground_is_the_inverse_of_a_pinhole_camera(seed, origin):
    rng = np.random.default_rng(seed)
    tilt, height = rng.uniform(0.2, 1), rng.uniform(3, 9)

    def seen(across, along):
        depth = along * np.cos(tilt) + height * np.sin(tilt)
        down = height * np.cos(tilt) - along * np.sin(tilt)
        return 320 + 500 * across / depth, 240 + 500 * down / depth

    corners = [(-3, 8), (4, 9), (5, 25), (-2, 20)]
    ground = Ground([[*seen(*place), *np.add(place, origin)] for place in corners], (640, 480))
    for place in rng.uniform((-9, 4), (9, 60), (10, 2)):
        assert ground.locate(*seen(*place)) == pytest.approx(place + origin, abs=1e-4, rel=0)
    assert ground.locate(320, 239 - 500 * np.tan(tilt)) is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"line": "0,0 9,9"}, "needs a name"),
        ({"line": "a=0,0 9,9 5,5"}, "two different ends"),
        ({"line": "a=5,5 5,5"}, "two different ends"),
        ({"line": "a=50%,0 50%,100%"}, "in fractions as in"),
        ({"line": "a=gate.png"}, "two different ends"),
        ({"line": ["a=0,0 9,9", "a=1,5 9,9"]}, "Two lines"),
        ({"ground": POINTS[:3]}, "four points"),
        ({"ground": "40,460=0,0 600,460=7,5,0 420,120=7,5,30 230,120=0,30"}, "four points"),
        ({"ground": [*POINTS[:3], [320, 460, 0, 30]]}, "one line"),
        ({"ground": [*POINTS[:2], [420, 120, 0, 30], [230, 120, 7, 30]]}, "paired with its own"),
        ({"dwell": -1}, "dwell must be"),
    ],
)
def test_a_question_that_cannot_be_meant_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        TrackQuestions(**options)


@pytest.mark.parametrize(
    ("line", "cause"),
    [("640,0 640,720", "outside the 200x100"), ("0.5,0 0.5,100", "mixes"), ("90,0 90,1", "mixes")],
)
def test_a_line_that_nothing_could_cross_is_refused(line, cause):
    with pytest.raises(ValueError, match=cause):
        counter(f"a={line}")
