"""Regions, the switches of the stages, and the stages around a published method."""

import numpy as np
import pytest
from small_scene import BOX, HEIGHT, WIDTH, frames, masks_of, with_object
from stage_bench import ground

import stillscene
from stillscene import Subtractor
from stillscene.evaluation.synthetic import Foliage, Scene

PIPELINES = {
    "default": {},
    "plain": {"method": "running-average"},
    "refined": {"method": "running-average", "refine": True},
}
REGION = np.zeros((HEIGHT, WIDTH), bool)
REGION[10:38, :22] = True


def trained(count=40, **options):
    subtractor = Subtractor(**options)
    masks_of(subtractor, frames(count))
    return subtractor


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_only_the_region_is_reported_and_the_background_covers_the_frame(pipeline):
    subtractor = trained(region=REGION, **PIPELINES[pipeline])
    clip = with_object(frames(3, 1))
    clip[:, :, 60:] = 255
    result = [subtractor.process(frame) for frame in clip][-1]
    assert not result.mask[~REGION].any()
    assert not result.score[~REGION].any()
    assert (result.mask[BOX][REGION[BOX]] == 255).mean() > 0.95
    error = abs(subtractor.background() - frames(1)[0].astype(int))
    assert error[:, 32:].max() <= 3


@pytest.mark.parametrize("pipeline", ["default", "refined"])
@pytest.mark.parametrize("gain", [0.6, 1.5])
def test_a_change_of_light_is_followed_inside_a_small_region(pipeline, gain):
    subtractor = trained(region=REGION, **PIPELINES[pipeline])
    results = [subtractor.process(frame) for frame in frames(20, 1, gain)]
    assert [result.scene_change for result in results] == [True] + [False] * 19
    assert not any(result.mask.any() for result in results)


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("cut", [41, 44])
def test_a_model_with_a_region_goes_on_alike_after_loading(pipeline, cut, tmp_path):
    busy = with_object(frames(30, 1, gain=1.3), speed=1)
    busy[2:] = [np.roll(frame, 2 * (-1) ** i, (0, 1)) for i, frame in enumerate(busy[2:])]
    clip = np.concatenate([frames(40), busy])
    subtractor = Subtractor(region=REGION, **PIPELINES[pipeline])
    masks_of(subtractor, clip[:cut])
    subtractor.save(tmp_path / "model.npz")
    loaded = stillscene.load(tmp_path / "model.npz")
    for frame in clip[cut:]:
        expected, found = subtractor.process(frame), loaded.process(frame)
        np.testing.assert_array_equal(found.mask, expected.mask)
        np.testing.assert_array_equal(found.score, expected.score)
    np.testing.assert_array_equal(loaded.background(), subtractor.background())


def test_an_empty_region_finds_nothing():
    assert not masks_of(trained(region=REGION & False), with_object(frames(3, 1))).any()


@pytest.mark.parametrize("sensitivity", [0.3, 0.5, 1])
def test_the_stages_give_a_published_method_holding_and_a_sense_of_light(sensitivity):
    subtractor = trained(sensitivity=sensitivity, **PIPELINES["refined"])
    masks = masks_of(subtractor, with_object(np.concatenate([frames(60, 1), frames(5, 2, 1.4)])))
    assert (masks[:, *BOX] == 255).mean(axis=(1, 2)).min() > 0.95
    masks[:, *BOX] = 0
    assert (masks == 255).mean(axis=(1, 2)).max() < 0.01


def test_the_stages_clear_a_published_methods_ghost():
    clip = np.concatenate([with_object(frames(10)), frames(12, 1)])
    plain, refined = (Subtractor(**PIPELINES[name]) for name in ("plain", "refined"))
    assert masks_of(plain, clip)[-1][BOX].all()
    assert not masks_of(refined, clip)[-1].any()
    assert abs(refined.background() - frames(1)[0].astype(int)).mean(axis=-1).max() < 10


def test_sensitivity_multiplies_the_score():
    frame = frames(1, 1)[0] + np.uint8(np.arange(WIDTH) // 3)[:, None]
    usual, doubled = (
        trained(method="running-average", sensitivity=factor).process(frame) for factor in (1, 2)
    )
    np.testing.assert_allclose(doubled.score, np.minimum(2 * usual.score, 255 / 64))
    np.testing.assert_array_equal(doubled.mask == 255, doubled.score > 1)


def last_masks(switch, clip, **options):
    """Return the last mask with a stage, and without it."""
    return [masks_of(Subtractor(**options, **{switch: on}), clip)[-1] for on in (True, False)]


def test_the_light_switch():
    clip = np.concatenate([frames(40), frames(1, 1, gain=1.6)])
    on, off = last_masks("light", clip, cleanup=False)
    assert not on.any()
    assert (off == 255).mean() > 0.9


def test_the_shake_switch():
    patches = ground(HEIGHT, WIDTH, blur=3)[..., :1] > 110
    clip = frames(41) + np.uint8(90) * patches
    clip[-1] = np.roll(clip[-1], 2, axis=1)
    on, off = last_masks("shake", clip, cleanup=False, light=False)
    assert not on.any()
    assert (off > 0).mean() > 0.1


def test_the_shadows_switch():
    clip = frames(41)
    clip[-1, *BOX] = clip[-1, *BOX] * 0.5
    on, off = last_masks("shadows", clip)
    assert (on[BOX] == 127).mean() > 0.9
    assert (off[BOX] == 255).mean() > 0.8


def test_the_ghosts_switch():
    on, off = last_masks(
        "ghosts", np.concatenate([with_object(frames(60)), frames(10)]), cleanup=False
    )
    assert not on.any()
    assert (off[BOX] > 0).mean() > 0.9


def test_the_cleanup_switch():
    clip = np.concatenate([frames(40), with_object(frames(1, 1))])
    clip[-1, 22:27, 16:21] = clip[0, 22:27, 16:21]
    on, off = last_masks("cleanup", clip)
    assert (on[24, 18], off[24, 18]) == (255, 0)


def test_the_unrest_switch():
    def false_pixels(unrest):
        crown = Foliage((50, 24), 22, 4, start=0)
        clip = [frame for frame, _ in Scene(WIDTH, HEIGHT, frames=150, layers=[crown])]
        return np.count_nonzero(masks_of(Subtractor(unrest=unrest), clip)[50:] == 255)

    assert false_pixels(True) < false_pixels(False)


def test_without_refinement_the_default_model_thresholds_its_score():
    result = trained(refine=False, min_area=0).process(with_object(frames(1, 1))[0])
    assert result.mask[BOX].all()
    np.testing.assert_array_equal(result.mask, 255 * (result.score > 1))


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("track", [False, True])
def test_locate_gives_the_objects_that_process_gives(pipeline, track):
    lean, full = (trained(track=track, **PIPELINES[pipeline]) for _ in range(2))
    for index, frame in enumerate(with_object(frames(12, 1), speed=3)):
        sighting, result = (
            lean.locate(frame, learn=index != 4),
            full.process(frame, learn=index != 4),
        )
        assert sighting.objects == result.objects
        assert sighting.objects or (track and index < 11)
        np.testing.assert_array_equal(sighting.blobs.runs, result.blobs.runs)
        for name in ("ready", "scene_change", "time"):
            assert getattr(sighting, name) == getattr(result, name)


def test_priming_learns_nothing_from_missing_pixels_and_covers_the_frame():
    clip = frames(5).astype(np.float32) / 255
    clip[1:, :, 10:40] = clip[:, 5, 5] = np.nan
    subtractor = Subtractor(region=REGION)
    subtractor.prime(clip)
    assert np.abs(255 * subtractor.background() - frames(5).mean(axis=0)).max() < 12
    assert not subtractor.apply(frames(1, 1)[0].astype(np.float32) / 255).any()


def test_an_object_that_fills_a_small_region_is_found_there_and_is_no_new_scene():
    region = np.zeros((HEIGHT, WIDTH), bool)
    region[20:28, 50:56] = True
    subtractor = trained(region=region, min_area=10)
    clip = with_object(frames(70, 1), speed=1)
    for index, frame in enumerate(clip):
        result = subtractor.process(frame)
        covered = region & (frame == clip[0, BOX[0].start, BOX[1].start]).all(axis=2)
        np.testing.assert_array_equal(
            result.mask == 255, covered & (covered.sum() >= 10), str(index)
        )
        assert not result.scene_change


def test_frames_are_examined_while_the_spare_core_is_taken():
    clip = with_object(frames(3, 1), speed=20).repeat(6, axis=1).repeat(6, axis=2)
    subtractor = Subtractor(threads=2)
    with subtractor.spare_core:
        masks = masks_of(subtractor, clip[:, ::-1]), masks_of(subtractor, clip)
    alone = Subtractor(threads=1)
    np.testing.assert_array_equal(masks, (masks_of(alone, clip[:, ::-1]), masks_of(alone, clip)))
    assert masks[1].any()
