"""The stages together: shared memory, coordinates under shake, and holding in time-lapse."""

import numpy as np
import pytest
from small_scene import BOX, frames, with_object

from stillscene import Subtractor
from stillscene.evaluation.synthetic import Foliage, Infrared, Light, Mover, Scene, Shake
from stillscene.scene import buffers


def busy_frames():
    walker = Mover([(1, 0, 40), (6, 128, 60)], (16, 30), shadow=0.4)
    leaver = Mover([(0, 90, 70), (1, 90, 70), (2, 150, 70)], (14, 14), colour=(50, 80, 170))
    layers = [walker, leaver, Foliage((100, 20), 16), Light(2, 0.7), Infrared(5), Shake(2, start=3)]
    return [frame for frame, _ in Scene(128, 96, frames=150, layers=layers)]


@pytest.mark.parametrize("options", [{}, {"sensitivity": 1.2, "region": np.tri(96, 128, 40)}])
def test_masks_and_scores_are_the_same_without_shared_memory(options, monkeypatch):
    def run():
        subtractor = Subtractor(**options)
        results = [subtractor.process(frame) for frame in busy_frames()]
        return np.array([(result.mask, result.score) for result in results]), subtractor.nbytes

    shared, shared_bytes = run()
    alone = [(name,) for names in buffers.SHARED_MEMORY for name in names]
    monkeypatch.setattr(buffers, "SHARED_MEMORY", alone)
    apart, apart_bytes = run()
    assert apart_bytes > shared_bytes
    assert {127, 255} < set(np.unique(shared[:, 0]))
    np.testing.assert_array_equal(apart, shared)


@pytest.mark.parametrize("options", [{}, {"method": "running-average", "refine": True}])
@pytest.mark.parametrize(("interval", "hold"), [(1, 20), (10, 120), (60, 120), (3600, 120)])
def test_in_time_lapse_an_object_is_held_for_so_many_seconds(interval, hold, options):
    subtractor = Subtractor(hold=hold, fps=1 / interval, **options)
    clip = np.concatenate([frames(40), with_object(frames(50, 1))])
    shares = np.array([np.mean(subtractor.apply(frame)[BOX] == 255) for frame in clip])[40:]
    shown = np.ceil(hold / interval).astype(int) + 1  # up to the first frame after the hold
    assert shares[:shown].min() > 0.9
    assert not shares[shown + 1 :].any()


@pytest.mark.parametrize("hold", [120, np.inf])
def test_in_time_lapse_things_that_pass_are_not_taken_for_one_that_rests(hold):
    subtractor, clip = Subtractor(hold=hold, fps=1 / 600), frames(70)
    for index, frame in enumerate(clip[40:60]):
        frame[BOX] = (40, 190, 240) if index % 2 else (90, 10, 20)
    shares = np.array([np.mean(subtractor.apply(frame)[BOX] == 255) for frame in clip])
    assert shares[40:60].min() > 0.9
    assert not shares[60:].any()


@pytest.mark.parametrize("interval", [10, 60, 3600])
def test_in_time_lapse_a_plain_object_that_creeps_stays_whole_and_leaves_no_trail(interval):
    subtractor, clip = Subtractor(fps=1 / interval), frames(120)
    truth = np.zeros(clip.shape[:3], bool)
    for index in range(60):
        truth[40 + index, 20:32, 10 + index : 22 + index] = True
    clip[truth] = (40, 190, 240)
    masks = np.array([subtractor.apply(frame) == 255 for frame in clip])
    assert masks[truth].all()
    assert masks.sum() < 1.1 * truth.sum()


def test_a_pause_in_the_footage_does_not_end_the_hold_of_an_object_that_comes_after_it():
    subtractor = Subtractor()
    for frame in frames(40):
        subtractor.apply(frame)
    for index, frame in enumerate(with_object(frames(200, 1))):
        assert (subtractor.apply(frame, time=3600 + index / 25)[BOX] == 255).all()
