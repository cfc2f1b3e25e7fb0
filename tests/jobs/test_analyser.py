"""Events at any frame rate, and frames that a model cannot yet judge."""

import crossing
import footage
import numpy as np
import pytest
from crossing import EXACT, FirstFrame, boxes, table
from PIL import Image

import stillscene


class SlowStarter(FirstFrame):
    """Priming gives up on it after 1,000 rounds of one picture, 30 frames too soon."""

    @property
    def ready(self):
        return self.frames >= 1030


def spans(report):
    return [(event.first_frame, event.last_frame) for event in report.events]


def fast_crossings(count, starts):
    """Return frames in which the square takes 60 to cross, from each of `starts`."""
    frames = crossing.frames(count, ())
    for start in starts:
        for step in range(60):
            frames[start + step, 14:24, step * 9 // 10 :][:, :10] = (250, 240, 200)
    return frames


def test_a_pause_in_the_timestamps_parts_events_and_identities(tmp_path):
    frames = crossing.frames(120, [range(10, 30), range(60, 70), range(100, 110)])
    times = np.arange(120) / 20 + np.where(np.arange(120) < 20, 0, 3600)
    video, out = footage.encode(tmp_path / "paused.mp4", frames, times=times), tmp_path / "out"
    report = stillscene.detect(video, out, **EXACT)
    assert spans(report) == [(10, 19), (20, 29), (60, 69), (100, 109)]
    assert report.objects == 4
    assert all((out / event["clip"]).exists() for event in table(out / "events.csv"))


@pytest.mark.parametrize("options", [{}, {"ignore_still": True}, {"two_pass": True}])
@pytest.mark.parametrize(("count", "starts"), [(60, [0]), (400, [30, 250])])
def test_each_crossing_at_1000_frames_a_second_is_an_event(tmp_path, count, starts, options):
    stack = crossing.stack(tmp_path / "fast.npy", fast_crossings(count, starts))
    report = stillscene.detect(stack, tmp_path / "out", fps=1000, save="events", **options)
    assert spans(report) == [(start, start + 59) for start in starts]
    assert report.objects == len(starts)


def test_frames_before_the_model_is_ready_are_a_gap_and_not_a_quiet_scene(tmp_path):
    Image.fromarray(crossing.frames()[0]).save(tmp_path / "empty.png")
    options = {"method": SlowStarter, "background": tmp_path / "empty.png", "fps": 20}
    report = stillscene.detect(crossing.stack(tmp_path / "yard.npy"), tmp_path / "out", **options)
    assert [str(gap) for gap in report.gaps] == [
        "frames 0-29 (0.00-1.50 s): the model was still starting"
    ]
    assert (report.status, report.seconds, spans(report)) == ("partial", 1.5, [(30, 44)])
    assert min(boxes(tmp_path / "out")) == 30


def test_a_zone_that_lies_mostly_outside_the_picture_is_remarked_on(tmp_path):
    yard = crossing.stack(tmp_path / "yard.npy")
    report = stillscene.detect(yard, tmp_path / "out", zone="gate=32,0 640,48", fps=20, **EXACT)
    assert "outside the 64x48 picture" in report.assumed[0]


def test_a_pause_is_not_counted_as_footage(tmp_path):
    times = [index / 25 + (3600 if index >= 30 else 0) for index in range(50)]
    video = footage.encode(tmp_path / "paused.mp4", np.full((50, 48, 64, 3), 90, "u1"), times=times)
    report = stillscene.detect(video, tmp_path / "out", save="events")
    assert (report.status, report.seconds, report.paused) == ("complete", 2, 3600)
