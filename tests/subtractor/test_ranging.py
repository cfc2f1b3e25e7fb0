"""Deep frames whose first one says little of the rest, and those with values for "no data"."""

import pickle

import numpy as np
import pytest
from small_scene import BOX, HEIGHT, WIDTH, frames, masks_of, with_object

import stillscene
from stillscene import Subtractor

METHODS = ["joint-meanshift", "running-average", "gaussian"]
CLIP = np.concatenate([frames(60), with_object(frames(3, 1), colour=220)])[..., 1]
FORMS = {
    "counts": lambda clip: clip.astype(np.uint16) * 3 + 7000,
    "signed": lambda clip: clip.astype(np.int16) - 50,
    "degrees": lambda clip: clip.astype(np.float32) / 10 + 15,
    "faint": lambda clip: clip.astype(np.float32) * 1e-5,
}


def assert_only_the_object(masks, share=0.95):
    assert not masks[-23:-3].any()
    assert np.mean(masks[-3][BOX] == 255) > share
    assert np.count_nonzero(masks[-3]) < 1.2 * masks[-3][BOX].size


def subtractor_for(method, **options):
    return Subtractor(method, **options | ({"min_area": 30} if method == "gaussian" else {}))


def opening(kind, like, count):
    rng, shape = np.random.default_rng(0), (count, *like.shape[1:])
    top = np.iinfo(like.dtype).max if like.dtype.kind != "f" else 1000
    unit = np.ptp(like) / 100
    values = {
        "black": np.zeros(shape),
        "white": np.full(shape, top),
        "level with the scene": np.full(shape, np.median(like)),
        "dark noise": like.min() - 20 * unit + unit * rng.integers(0, 4, shape),
        "snow": rng.uniform(0, top, shape),
    }[kind]
    return values.astype(like.dtype)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["black", "white", "level with the scene", "dark noise", "snow"])
@pytest.mark.parametrize("count", [1, 45])
def test_an_object_is_found_after_an_opening_that_shows_nothing(method, form, kind, count):
    clip = FORMS[form](CLIP)
    subtractor = subtractor_for(method)
    results = [subtractor.process(each) for each in [*opening(kind, clip, count), *clip]]
    assert_only_the_object(np.array([result.mask for result in results]))
    assert any(result.scene_change for result in results[count : count + 12])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["black", "dark noise", "snow"])
def test_priming_takes_the_range_from_a_frame_that_shows_the_scene(method, kind):
    clip = FORMS["counts"](CLIP)
    subtractor = subtractor_for(method)
    subtractor.prime([*opening(kind, clip, 2), *clip[:50]])
    clean = subtractor_for(method)
    clean.prime(clip[:50])
    assert subtractor._pipeline.intake.ranges == clean._pipeline.intake.ranges


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("form", "fill"),
    [
        ("degrees", -9999),
        ("degrees", -3.4e38),
        ("degrees", 1e20),
        ("signed", -32768),
        ("counts", 0),
    ],
)
@pytest.mark.parametrize("where", [np.s_[:1], np.s_[:, 40:]])
def test_fill_values_hide_nothing(method, form, fill, where):
    clip = FORMS[form](CLIP)
    clip[:, *np.index_exp[where]] = fill
    assert_only_the_object(masks_of(subtractor_for(method), clip))


@pytest.mark.parametrize("method", METHODS[:2])
@pytest.mark.parametrize("form", ["degrees", "signed"])
def test_no_data_that_comes_and_moves_is_no_motion(method, form):
    clip = FORMS[form](CLIP)
    for index, frame in enumerate(clip[10:]):
        frame[36:46, index : index + 10] = -9999
    assert_only_the_object(masks_of(Subtractor(method), clip))


@pytest.mark.parametrize("method", METHODS[:2])
@pytest.mark.parametrize("degrees", [3, 7, 13])
def test_a_scene_that_drifts_out_of_its_range_is_followed(method, degrees):
    drift = np.minimum(np.arange(1500, dtype=np.float32) / 100, degrees)[:, None, None]
    clip = np.concatenate([frames(1497), with_object(frames(3, 1), colour=250)])[..., 1]
    assert_only_the_object(masks_of(Subtractor(method), FORMS["degrees"](clip) + drift), share=0.9)


@pytest.mark.parametrize("method", METHODS)
def test_a_flash_a_closed_shutter_or_a_large_hot_object_leaves_the_range(method):
    clip = FORMS["counts"](frames(80)[..., 1])
    clip[10:13] *= 4
    clip[20:40] = 0
    clip[60:, :, :8] += 9000
    subtractor = subtractor_for(method)
    subtractor.apply(clip[0])
    first = subtractor._pipeline.intake.ranges
    masks_of(subtractor, clip[1:])
    assert subtractor._pipeline.intake.ranges == first


def test_an_object_that_is_clipped_stays_in_view():
    clip = FORMS["counts"](frames(120)[..., 1])
    clip[40:, 4:44, 10:70] += 9000
    assert (masks_of(Subtractor(), clip)[40:, 6:42, 12:68] == 255).all()


@pytest.mark.parametrize("method", ["joint-meanshift", "kde"])
@pytest.mark.parametrize("value", [np.uint16(300), np.float32(0.01)])
def test_an_object_that_enters_a_blank_scene_is_found_at_once(method, value):
    clip = np.zeros((62, HEIGHT, WIDTH), value.dtype)
    clip[60:, *BOX] = value
    subtractor = Subtractor(method)
    result = [subtractor.process(frame) for frame in clip][60]
    assert result.ready and not result.scene_change
    assert (result.mask[BOX] == 255).all()


@pytest.mark.parametrize("dtype", ["f2", ">f8", ">u2"])
def test_colour_with_alpha_in_any_type_may_open_blank(dtype):
    clip = np.concatenate([frames(60), with_object(frames(3, 1))])
    clip = np.concatenate([clip, 0 * clip[..., :1]], axis=-1).astype(dtype)
    clip[:5] = 0
    assert_only_the_object(masks_of(Subtractor(), clip))


def test_the_lowest_float64_as_a_fill_value_hides_nothing():
    clip = FORMS["degrees"](CLIP).astype(np.float64)
    clip[:, :2] = np.finfo(np.float64).min
    assert_only_the_object(masks_of(Subtractor(), clip))


@pytest.mark.parametrize("method", [*METHODS, "median"])
@pytest.mark.parametrize("kind", ["black", "white", "dark noise"])
@pytest.mark.parametrize("count", [2, 5, 9])
def test_a_primed_model_is_not_spoilt_by_the_opening(method, kind, count):
    clip = FORMS["counts"](CLIP)
    clip = np.concatenate([opening(kind, clip, count), clip])
    subtractor = subtractor_for(method)
    subtractor.prime(clip[:50])
    results = [subtractor.process(frame) for frame in clip]
    assert all(result.ready for result in results)
    assert results[0].scene_change
    assert_only_the_object(np.array([result.mask for result in results]))
    assert kind == "dark noise" or not any(result.mask.any() for result in results[:-3])


@pytest.mark.parametrize("scale", [1, 0.5])
@pytest.mark.parametrize("leader", [0, 140])
def test_detect_sees_and_shows_an_object_among_pixels_without_data(scale, leader, tmp_path):
    clip = np.concatenate([frames(60), with_object(frames(20, 1), speed=3, colour=220), frames(9)])
    clip = FORMS["degrees"](clip[..., 1])
    clip[:, np.random.default_rng(0).random(clip.shape[1:]) < 0.02] = -9999
    np.save(tmp_path / "in.npy", np.concatenate([np.full_like(clip, np.nan)[[0] * leader], clip]))
    report = stillscene.detect(tmp_path / "in.npy", tmp_path / "out", scale=scale)
    spans = [(e.first_frame, e.last_frame) for e in report.events if e.kind == "motion"]
    assert (report.status, spans) == ("complete", [(leader + 60, leader + 79)])
    last = list(stillscene.read(next((tmp_path / "out").glob(f"clips/*{len(report.events)}.*"))))[
        -1
    ]
    assert np.subtract(*np.percentile(last.pixels, [75, 25])) > 40


def test_one_of_several_cameras_may_open_blank():
    clip = FORMS["counts"](CLIP)
    both = np.stack([clip, clip], axis=1)
    both[:10, 1] = 0
    for masks in masks_of(Subtractor(cameras=2), both).swapaxes(0, 1):
        assert_only_the_object(masks)


def test_only_frames_that_are_learnt_change_the_range_and_a_copy_goes_on_alike():
    clip, subtractor = FORMS["counts"](CLIP), Subtractor()
    masks_of(subtractor, [*opening("dark noise", clip, 7), *clip[:3]])
    before = pickle.dumps(subtractor)
    for frame in clip:
        subtractor.apply(frame, learn=False)
    assert pickle.dumps(subtractor) == before
    np.testing.assert_array_equal(masks_of(pickle.loads(before), clip), masks_of(subtractor, clip))
