"""Tracks, and the questions about them, from frames to tables."""

import json
from datetime import datetime
from pathlib import Path

import busy_scenes
import crossing
import numpy as np
import pytest
from crossing import EXACT, record, table
from PIL import Image

import stillscene
from stillscene.cli import main
from stillscene.evaluation.synthetic import Mover, Scene
from stillscene.evaluation.synthetic.crowds import true_boxes, vehicles, walkers


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def detect(scene, **options):
    frames = crossing.stack("scene.npy", np.array([frame for frame, _ in scene]))
    return stillscene.detect(frames, "out", fps=scene.fps, **options)


def person(*path, **options):
    return Mover(path, (14, 36), shape="person", **options)


def yard(*movers, seconds=20):
    return Scene(160, 120, frames=10 * seconds, fps=10, layers=movers, backdrop=150)


def test_a_track_sums_up_its_object():
    box = Mover([(6, -10, 60), (9, 80, 60), (13, 80, 60), (16, 80, -30)], (16, 16))
    zones = {"west": "0,0 40,120", "north": "circle 0.5,0.1 0.1", "south": "0,100 160,120"}
    ground = "0,0=0,0 1,0=16,0 1,1=16,12 0,1=0,12"
    report = detect(yard(box), zone=zones, ground=ground, start_time="2026-03-01", **EXACT)
    (track,) = table(Path("out/tracks.csv"))
    named = {"id": "1", "entry": "left", "exit": "top", "zones": "west;north"}
    assert track.items() >= (named | {"start_time": "2026-03-01T00:00:06.100"}).items()
    expected = {"start": 6.1, "end": 15.2, "distance": 139, "speed": 30, "longest_rest": 4}
    expected |= {"ground_speed": 3, "width": 15.5, "height": 15.5}
    assert {name: float(track[name]) for name in expected} == pytest.approx(expected, rel=0.04)
    red, _, blue = np.asarray(Image.open(Path("out", track["thumbnail"]))).T
    assert 200 < (red.astype(int) - blue > 80).sum() < 300
    assert [(event.zone, event.objects) for event in report.events] == [
        ("west", [1]),
        ("north", [1]),
    ]
    resting = next(row for row in table(Path("out/objects.csv")) if row["frame"] == "110")
    assert (resting["ground_x"], resting["ground_y"], resting["moving"]) == ("8.000", "6.800", "0")


def test_a_parked_object_does_not_hide_the_next():
    car = Mover([(6, -20, 30), (8, 60, 30), (99, 60, 30)], (36, 18), shape="car")
    report = detect(yard(car, person((14, -8, 85), (18, 168, 85))))
    assert [(round(e.start), round(e.end), e.objects) for e in report.events] == [
        (6, 9, [1]),
        (14, 18, [2]),
    ]
    assert [row["objects"] for row in table(Path("out/events.csv"))] == ["1", "2"]


def test_crossings_are_listed_and_totalled(capsys):
    dithering = [(6, -8, 30), (8, 84, 30), (9, 76, 30), (10, 85, 30), (11, 75, 30), (13, 168, 30)]
    scene = yard(person(*dithering), person((8, 168, 85), (12, -8, 85)))
    crossing.stack("scene.npy", np.array([frame for frame, _ in scene]))
    Path("yard.toml").write_text(
        'fps = 10\n[line]\n"=Tür" = "0.5,0 0.5,1"\nlow = [[0, 115], [160, 115]]'
    )
    assert main(["detect", "scene.npy", "-o", "out", "--config", "yard.toml"]) == 0
    rows = [[*row.values()] for row in table(Path("out/crossings.csv"))]
    assert [(*row[:3], round(float(row[3]))) for row in rows] == [
        ("'=Tür", "left", "2", 10),
        ("'=Tür", "right", "1", 11),
    ]
    assert capsys.readouterr().err.endswith("Line =Tür: 1 left, 1 right\nLine low: 0 up, 0 down\n")
    assert record(Path("out"))["crossings"]["=Tür"] == {"left": 1, "right": 1}


@pytest.mark.parametrize("length", [27, 33, 37])
def test_a_crossing_between_a_cameras_files_counts_once(length):
    Path("camera").mkdir()
    for number, start in enumerate(range(0, 60, length)):
        crossing.stack(f"camera/{number}.npy", crossing.frames()[start : start + length])
    report = stillscene.detect(
        "camera", "out", continuous=True, line="a=28,0 28,48", jobs=1, fps=20, **EXACT
    )
    assert report.crossings == {"a": {"left": 0, "right": 1}}


def test_only_the_object_that_lingers_in_a_zone_dwells():
    lingers = person((6, -8, 30), (8, 80, 30), (13, 84, 30), (15, 168, 30))
    report = detect(
        yard(lingers, person((7, 168, 85), (11, -8, 85))), zone="door=60,0 100,120", dwell=4
    )
    (event,) = [event for event in report.events if event.kind == "dwell"]
    assert (event.zone, event.objects) == ("door", [1])
    assert (event.start, event.end) == pytest.approx((7.4, 13.5), abs=0.2)
    assert "Dwelling: door" in Path("out/index.html").read_text("utf-8")


def test_a_bag_that_is_put_down_is_left_and_a_person_who_stands_is_not():
    owner = person((6, -8, 80), (9, 70, 80), (10, 70, 80), (13, 168, 80))
    bag = Mover([(6, -16, 92), (9, 62, 92), (99, 62, 92)], (9, 9), colour=(30, 90, 30))
    stands = person((7, 168, 30), (10, 90, 30), (99, 90, 30), colour=(40, 40, 160))
    steps_in = person((6, 168, 100), (6.5, 150, 100), (99, 150, 100), colour=(20, 20, 20))
    passes = person((15, -8, 84), (19, 168, 84), colour=(200, 200, 40))
    report = detect(yard(bag, owner, stands, steps_in, passes, seconds=25), left_for=5)
    (event,) = [event for event in report.events if event.kind == "left-object"]
    assert (event.start, event.end) == pytest.approx((10.3, 24.9), abs=0.4)
    (track,) = [row for row in table(Path("out/tracks.csv")) if int(row["id"]) in event.objects]
    assert (float(track["exit_x"]), float(track["exit_y"])) == pytest.approx((62, 92), abs=1.5)


def test_a_camera_answers_the_same_questions():
    options = {"line": "gate=28,0 28,48", "dwell": 0.5, "ground": "0,0=0,0 1,0=8,0 1,1=8,6 0,1=0,6"}
    lines, _ = crossing.watch_frames(crossing.frames(), **options, **EXACT)
    assert [
        (line["type"], line.get("kind"), line.get("objects", line.get("id"))) for line in lines
    ] == [
        ("event-start", "motion", [1]),
        ("event-start", "dwell", [1]),
        ("crossing", None, 1),
        ("track", None, 1),
        ("event-end", "motion", [1]),
        ("event-end", "dwell", [1]),
    ]
    times = [datetime.fromisoformat(line["time"]).timestamp() - 500 for line in lines[:3]]
    assert times == pytest.approx([1.25, 1.25, 1.725], abs=0.002)
    assert (lines[2]["direction"], lines[3]["ground_speed"]) == ("right", 5)


def test_objects_are_held_for_as_long_as_a_question_needs():
    assert detect(yard(seconds=1), left_for=300).settings["hold"] == 600
    with pytest.raises(ValueError, match="hold must be longer"):
        detect(yard(seconds=1), dwell=300, hold=60)


@pytest.mark.parametrize(
    ("options", "remark"),
    [
        ({"zone": "z=0,0.3 160,90"}, "taken as pixels"),
        ({"ground": "400,460=0,0 900,460=7,0 820,220=7,30 630,220=0,30"}, "lie outside"),
        ({"dwell": 5, **EXACT}, "may absorb"),
    ],
)
def test_a_setting_that_may_not_do_what_was_meant_is_remarked_on(options, remark):
    assert remark in detect(yard(seconds=3), **options).assumed[0]


def test_blobs_are_there_for_those_who_want_them():
    frames = crossing.frames(visits=[range(30, 32)])
    report = stillscene.detect(
        crossing.stack("a.npy", frames), "out", save="objects,blobs", **EXACT
    )
    assert (report.objects, report.events) == (0, [])
    assert [(row["frame"], row["area"]) for row in table(Path("out/blobs.csv"))] == [
        ("30", "100"),
        ("31", "100"),
    ]


@pytest.mark.parametrize("scene", [walkers(10, count=8, seconds=30), vehicles(10, seconds=16)])
def test_identities_in_a_generated_crowd(scene, capsys):
    crossing.stack("scene.npy", np.array([frame for frame, _ in scene]))
    np.savetxt("truth.txt", true_boxes(scene) + np.array([1, 0, 1, 1, 0, 0]), "%g", ",")
    words = ["evaluate", "scene.npy", "--truth", "truth.txt", "--format", "json"]
    assert main([*words, "--fps", str(scene.fps)]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert min(scores["mota"], scores["idf1"]) > 0.8
    assert stillscene.evaluate_tracks("truth.txt", "truth.txt").idf1 == 1


def test_only_the_chosen_frames_are_scored_and_truth_past_the_end_is_refused():
    crossing.stack("a.npy")
    rows = [(26 + step, 1, *np.add(crossing.box(step), (1, 1, 0, 0))) for step in range(20)]
    np.savetxt("truth.txt", rows, "%g", ",")
    assert stillscene.evaluate_tracks("a.npy", "truth.txt", every=2, end=1.6, **EXACT).mota == 1
    np.savetxt("truth.txt", [*rows, (61, 1, 1, 1, 5, 5)], "%g", ",")
    with pytest.raises(ValueError, match="frame 61, past the end"):
        stillscene.evaluate_tracks("a.npy", "truth.txt", **EXACT)


@pytest.mark.parametrize("nuisance", busy_scenes.NUISANCES)
def test_beside_a_nuisance_only_the_walker_makes_an_event(nuisance):
    scene = busy_scenes.walker_and(nuisance, seed=1)
    active = busy_scenes.motion_in(detect(scene, save="events"), scene)
    walk = slice(*(round(time * scene.fps) for time in busy_scenes.WALK))
    assert active[walk].mean() > 0.95
    assert active.sum() - active[walk].sum() <= scene.fps


def test_traffic_behind_a_tree_in_gusts_makes_events_and_the_tree_none():
    scene = busy_scenes.road_behind_tree()
    active = busy_scenes.motion_in(detect(scene, save="events"), scene)
    traffic = busy_scenes.traffic_in(scene)
    assert active[traffic].mean() > 0.9 and active[~traffic].mean() < 0.05
