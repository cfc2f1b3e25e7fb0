"""MOTA and IDF1, beside motmetrics; and files of boxes as people save them."""

import motmetrics
import numpy as np
import pytest

from stillscene.evaluation.identities import read_boxes, score_tracks


def crowd(seed):
    """Return true boxes, and ours: shaken, with some missing, and with identities that change."""
    rng = np.random.default_rng(seed)
    places = rng.uniform(0, 60, (6, 2)) + rng.normal(0, 2, (50, 6, 2)).cumsum(axis=0)
    frames, ids = np.mgrid[1:51, 1:7]
    truth = np.dstack([frames, ids, places, np.full((50, 6, 2), 20)]).reshape(-1, 6)
    found = truth + np.pad(rng.normal(0, 2.5, (300, 4)), [(0, 0), (2, 0)])
    found[:, 1] += 10 * (found[:, 0] > rng.integers(10, 80, 7)[ids.ravel()])
    return truth[rng.random(300) < 0.9], found[rng.random(300) < 0.85]


@pytest.mark.parametrize("seed", range(8))
def test_scores_are_those_of_motmetrics(seed):
    truth, found = crowd(seed)
    accumulator = motmetrics.MOTAccumulator()
    for frame in range(1, 51):
        true, ours = truth[truth[:, 0] == frame], found[found[:, 0] == frame]
        distances = 1 - motmetrics.distances.boxiou(true[:, None, 2:], ours[None, :, 2:])
        distances[distances > 0.5] = np.nan
        accumulator.update(true[:, 1], ours[:, 1], distances, frame)
    names = ["mota", "idf1", "recall", "precision", "num_switches"]
    expected = motmetrics.metrics.create().compute(accumulator, metrics=names).iloc[0].tolist()
    assert list(vars(score_tracks(truth, found)).values())[:5] == pytest.approx(expected)


def test_nothing_found_scores_nothing():
    scores = score_tracks(crowd(0)[0], np.zeros((0, 6)))
    assert (scores.mota, scores.idf1, scores.identities, scores.true_identities) == (0, 0, 0, 6)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("1,4,10.5,20,5,6,0,-1,-1,-1\n2,4,11,20,5,6,1,-1,-1,-1", "utf-8"),
        (
            "frame,id,left,top,width,height\r\n1,4,10.5,20,5,6\r\n\r\n2, 4, 11, 20, 5, 6\r\n",
            "utf-8-sig",
        ),
        ("1\t4\t10.5\t20\t5\t6\n2\t4\t11\t20\t5\t6\n", "utf-16"),
        ('"1";"4";"10.5";"20";"5";"6"\n2;4;11;20;5;6\n;;;;;\n', "utf-8"),
    ],
)
def test_a_file_of_boxes_may_be_saved_in_any_usual_way(tmp_path, text, encoding):
    (tmp_path / "gt.txt").write_bytes(text.encode(encoding))
    assert read_boxes(tmp_path / "gt.txt").tolist() == [
        [1, 4, 10.5, 20, 5, 6],
        [2, 4, 11, 20, 5, 6],
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,4,10,20,5\n", "line 1"),
        ("1,4,10,20,5,6\n0,4,10,20,5,6\n", "line 2.*counted from 1"),
        ("1;4;10,5;20;5;6\n", "decimal points"),
        ("1\t4\t10,5\t20\t5\t6\n", "decimal points"),
        ("1,-1,10,20,5,6\n1,-1,30,20,5,6\n", "frame 1 has the identity -1 more than once"),
    ],
)
def test_a_file_that_is_not_one_of_boxes_is_refused(tmp_path, text, cause):
    (tmp_path / "gt.txt").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_boxes(tmp_path / "gt.txt")
