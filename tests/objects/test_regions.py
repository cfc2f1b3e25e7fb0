"""Shapes as users write them, their pixels, and the change of scale."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from matplotlib.path import Path as Outline

from stillscene.objects.found import Object
from stillscene.objects.regions import Regions, RegionSettings
from stillscene.objects.scaling import Scaling

SAME = Scaling(40, 30, 40, 30)
TRIANGLE = ((0.0, 0.0), (20.0, 0.0), (20.0, 10.5))


def regions(scaling=SAME, image=None, **settings):
    return Regions(RegionSettings(**settings), scaling, lambda path: image)


@pytest.mark.parametrize(
    "written",
    [
        "0,0 20,0 20,10.5",
        "(0, 0), (20, 0), (20, 10.5)",
        "0,0;20,0;20,10.5",
        ["0 0 20 0 20 10.5"],
        [[0, 0], [20, 0], [20, 10.5]],
        [TRIANGLE],
        np.array(TRIANGLE),
    ],
)
def test_a_polygon_may_be_written_in_many_ways(written):
    assert RegionSettings(include=written).include == (TRIANGLE,)


def test_zones_may_be_a_table_or_text_and_survive_a_second_reading():
    settings = RegionSettings(zone={"=a": TRIANGLE, "b": Path("b.png")})
    assert settings == RegionSettings(zone=["=a=0,0 20,0 20,10.5", "b=b.png"])
    assert settings == RegionSettings(zone=settings.zone)
    assert settings.images == ["b.png"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"include": "0,0 20,0 20"}, "two or more x,y corners"),
        ({"include": "circle 5,5"}, "must be like"),
        ({"include": "circle 5,5 -2"}, "must be like"),
        ({"include": "50,50 90,90"}, "covers no pixel of the 40x30"),
        ({"exclude": "0,0 40,30"}, "no pixel to look at"),
        ({"zone": "0,0 9,9"}, "needs a name"),
        ({"zone": ["a=0,0 9,9", "a=5,5 9,9"]}, "Two zones"),
        ({"zone": "a=0,0 9,9", "exclude": "0,0 9,9"}, "wholly outside"),
        ({"include": "mask.png", "image": np.ones((20, 20))}, "20x20, but the frames are 40x30"),
    ],
)
def test_a_shape_that_cannot_be_meant_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        regions(**settings)


@pytest.mark.parametrize("seed", range(5))
def test_a_polygon_holds_the_pixels_whose_centres_are_inside(seed):
    corners = np.random.default_rng(seed).uniform(-10, 50, (7, 2))
    centres = np.mgrid[:40, :30].T.reshape(-1, 2) + 0.5
    expected = Outline(corners).contains_points(centres).reshape(30, 40)
    assert np.array_equal(regions(include=corners).watched, expected)


@pytest.mark.parametrize("white", [1, 255])
def test_exclusion_wins_and_shapes_are_in_source_pixels(white):
    image = np.zeros((30, 40), np.uint8)
    image[:, :10] = white
    found = regions(Scaling(20, 15, 40, 30), image, include="4,6 20,16", exclude="walls.png")
    expected = np.zeros((15, 20), bool)
    expected[3:8, 5:10] = True
    assert np.array_equal(found.watched, expected)


def test_areas_count_the_source_pixels_within_each_zone():
    runs = np.array([[0, 2, 3, 9], [1, 3, 0, 4]], np.int32)
    half = Scaling(20, 15, 40, 30)
    assert regions(half).areas(runs, [6, 4]).tolist() == [[24, 16]]
    zones = {"left": "0,0 10,30", "right": "10,0 40,30", "low": "0,20 40,30"}
    assert regions(half, zone=zones).areas(runs, [6, 4]).tolist() == [[8, 16], [16, 0], [0, 0]]


@pytest.mark.parametrize("seed", range(5))
def test_areas_are_those_of_the_zones_masks(seed):
    rng = np.random.default_rng(seed)
    image, foreground = rng.random((2, 30, 40)) < 0.6
    zones = {f"{n}": rng.uniform(-10, 50, (5, 2)) for n in range(4)} | {"image": "zone.png"}
    y, x = np.nonzero(np.diff(foreground, prepend=False, append=False))
    runs = rng.permutation(np.column_stack([y[::2] * 0, y[::2], x[::2], x[1::2]]).astype(np.int32))
    found = regions(image=image, zone=zones, exclude="5,5 9,9")
    masks = {n: regions(image=image, include=zones[n], exclude="5,5 9,9").watched for n in zones}
    assert found.areas(runs, [foreground.sum()]).tolist() == [
        [(masks[name] & foreground).sum()] for name in zones
    ]
    assert not found.areas(runs[:0], [0]).any()


def test_small_zones_take_little_memory():
    wells = {
        f"{x} {y}": f"{x},{y} {x + 99},{y + 99}"
        for x, y in 130 * np.mgrid[:12, :8].T.reshape(-1, 2)
    }
    tracemalloc.start()
    found = regions(Scaling(1920, 1080, 1920, 1080), zone=wells)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(found.zones) == 96
    assert kept < 500_000 and peak < 4_000_000


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"zone": "gate=30,0 70,30"}, "Zone 'gate' 30,0 70,30 lies 75% outside the 40x30 picture"),
        ({"include": "-30,0 10,20"}, "include -30,0 10,20 lies 75% outside"),
        ({"exclude": "30,20 90,80 90,20 30,80"}, "exclude 30,20 90,80 90,20 30,80 lies 9"),
        ({"zone": "far=0,0 1000000000000,9"}, "100% outside"),
        ({"zone": ["all=0,0 40,30", "edge=-5,-5 30,35", "tiny=2,2 3.1,3.1"]}, ""),
    ],
)
def test_a_shape_that_is_mostly_outside_the_picture_gets_a_warning(settings, warning):
    warnings = regions(Scaling(20, 15, 40, 30), **settings).warnings
    assert [warning in each for each in warnings] == ([True] if warning else [])


def test_a_scaled_box_is_that_of_the_enlarged_mask():
    scaling = Scaling(13, 11, 40, 30)
    mask = np.zeros((11, 13), bool)
    mask[2:7, 4:13] = True
    found = scaling.to_source(Object(1, 4, 2, 9, 5, 45, 8.0, 4.0, 2.0, True))
    y, x = np.nonzero(scaling.enlarge(mask))
    assert found[1:5] == (x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1)
    assert (found.x, found.y) == pytest.approx((x.mean(), y.mean()), abs=0.5)
    assert found.area == pytest.approx(len(x), rel=0.1)


@pytest.mark.parametrize(
    "circle", ["circle 20,12 9", "Circle: 20, 12, 9", "circle(20,12,9)", "circle 0.5,.4 0.225"]
)
def test_a_circle_holds_the_pixels_within_its_radius(circle):
    y, x = np.mgrid[:30, :40] + 0.5
    assert np.array_equal(regions(include=circle).watched, np.hypot(x - 20, y - 12) < 9)


def test_a_file_may_be_called_circle():
    assert RegionSettings(include=["circle.png", "circle 1.png"]).images == [
        *("circle.png", "circle 1.png")
    ]


@pytest.mark.parametrize("scaling", [Scaling(40, 30, 40, 30), Scaling(20, 15, 40, 30)])
def test_fractions_are_of_the_picture(scaling):
    found, expected = (regions(scaling, include=shape) for shape in ("0.25,0 1,0.6", "10,0 40,18"))
    assert np.array_equal(found.watched, expected.watched)
