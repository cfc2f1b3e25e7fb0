"""No mistake is permanent: what passes costs nothing, and what stays is reported once."""

import numpy as np
import pytest
from PIL import Image
from test_behaviour import BLUE, DARK, FOREVER, RED, crossing, found, stray, street, visitor

from stillscene import Subtractor
from stillscene.evaluation.synthetic import Light, Scene


def black(frame):
    return np.zeros_like(frame)


def flash(frame):
    return np.clip(frame.astype(int) * 2 + 120, 0, 255).astype(np.uint8)


def garbage(frame):
    return np.random.default_rng(0).integers(0, 256, frame.shape, np.uint8)


def hand(frame):
    return np.full_like(frame, (70, 25, 20))


@pytest.mark.parametrize(
    ("fault", "frames"),
    [(black, 1), (flash, 2), (garbage, 1), (hand, 20), (hand, 250), (black, 250)],
)
def test_a_resting_object_is_still_found_once_a_fault_has_passed(fault, frames):
    scene = street(10 + frames / 25, visitor(5, FOREVER, 30, (18, 26), colour=RED), seed=frames)
    subtractor, over = Subtractor(), 175 + frames
    for index, (frame, truth) in enumerate(scene):
        mask = subtractor.apply(fault(frame) if 175 <= index < over else frame)
        if index > over:
            assert found(mask, truth) >= 0.8, f"lost {index - over} frames afterwards"
            assert stray(mask, truth) <= 12, f"stray pixels {index - over} frames afterwards"


def turned(frame):
    wider = np.pad(frame, [(40, 40), (40, 40), (0, 0)], "reflect")
    return np.asarray(Image.fromarray(wider).rotate(1, translate=(33, 0)))[40:-40, 40:-40]


def test_a_camera_that_is_knocked_aside_is_reported_once_and_finds_objects_again():
    backdrop = np.random.default_rng(0).uniform(60, 200, (12, 16, 3)).repeat(8, 0).repeat(8, 1)
    scene = street(10, backdrop=backdrop)
    subtractor, reports = Subtractor(), []
    for index, (frame, _) in enumerate(scene):
        frame, truth = (
            turned(frame).copy() if index >= 100 else frame,
            np.zeros((96, 128), np.uint8),
        )
        if index >= 160:
            frame[40:66, index - 150 : index - 134] = (230, 30, 200)
            truth[40:66, index - 150 : index - 134] = 255
        result = subtractor.process(frame)
        reports += [index] * result.scene_change
        assert stray(result.mask, truth) <= 12 or 100 <= index < 150, f"frame {index}"
        assert index < 163 or found(result.mask, truth) >= 0.8, f"frame {index}"
    assert reports == [100]


@pytest.mark.parametrize(
    ("noise", "sign", "bleaching"), [(1, -1, 0), (3, -1, 0), (1.5, 1, 0.05), (1.5, -1, 0.3)]
)
def test_an_object_seven_noise_deviations_from_clean_ground_is_found(noise, sign, bleaching):
    level = 150 + 7 * sign * noise
    spot = crossing(6, 25, (14, 14), shape="ellipse", colour=(level,) * 3, texture=0)
    subtractor, shares = Subtractor(), []
    for index, (frame, truth) in enumerate(street(10, spot, backdrop=150, grey=True, noise=noise)):
        mask = subtractor.apply(np.rint(frame * (1 - bleaching * index / 250)).astype(np.uint8))
        if index < 150 or not bleaching:  # While the ground drifts, a faint object has a wide rim.
            assert stray(mask, truth) <= 12, f"stray pixels in frame {index}"
        shares += [found(mask, truth)] if index >= 153 else []
    assert np.mean(np.array(shares) >= 0.5) >= 0.95


@pytest.mark.parametrize("size", [(128, 96), (320, 240)])
def test_objects_three_pixels_apart_stay_two(size):
    pair = [crossing(4, 24, (14, 14), y, colour=each) for y, each in ((50, BLUE), (67, DARK))]
    subtractor, scene = Subtractor(), Scene(*size, frames=200, layers=pair)
    counts = [len(subtractor.process(frame).blobs) for frame, _ in scene]
    assert np.mean(np.array(counts[103:]) == 2) >= 0.95


def test_a_target_of_two_by_two_pixels_is_found_at_1080p():
    rng = np.random.default_rng(0)
    ground = np.asarray(
        Image.fromarray(rng.integers(60, 140, (27, 48), np.uint8)).resize((1920, 1080))
    )
    noise, subtractor, hits = rng.integers(0, 5, (1180, 1920), np.uint8), Subtractor(min_area=3), []
    for index in range(90):
        frame, target = (
            ground + noise[index : index + 1080],
            np.s_[501:503, 3 * index : 3 * index + 2],
        )
        frame[target] = 240 if index >= 50 else frame[target]
        mask = subtractor.apply(frame)
        hits += [np.mean(mask[target] == 255) >= 0.5] if index >= 53 else []
        assert np.count_nonzero(mask == 255) <= 16
    assert np.mean(hits) >= 0.95


def test_a_plain_object_that_crosses_clutter_leaves_the_background_clean():
    clutter = np.random.default_rng(1).uniform(20, 235, (24, 32, 1)).repeat(4, 0).repeat(4, 1)
    box = crossing(4, 20, (50, 50), y=48, colour=DARK, texture=0)
    subtractor = Subtractor()
    for frame, _ in street(13, box, backdrop=clutter):
        mask = subtractor.apply(frame)
    assert not mask.any()
    assert abs(subtractor.background() - clutter).max() < 15


def test_changes_in_quick_succession_are_reported_once():
    subtractor, scene = Subtractor(), street(12, Light(4, 1.4), Light(4.5, 0.5), Light(10, 1.6))
    reports = [i for i, (frame, _) in enumerate(scene) if subtractor.process(frame).scene_change]
    assert reports == [100, 250]
