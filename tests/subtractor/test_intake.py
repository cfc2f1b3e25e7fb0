"""Frames of every numeric type, their ranges, and missing values."""

import numpy as np
import pytest
from small_scene import BOX, frames, masks_of, with_object

from stillscene import Subtractor
from stillscene.subtractor.formats import FrameFormat
from stillscene.subtractor.priming import MOST_FOR_MEDIAN, take_median
from stillscene.subtractor.value_range import choose_range

CLIP = np.concatenate([frames(4), with_object(frames(3, 1), speed=5)])


def as_float(clip):
    return clip.astype(np.float32) / 255


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("u1", 0, 255),
        ("u2", 1000, 1255),
        (">u2", 0, 65535),
        ("i2", -510, 510),
        ("i8", -255, 0),
        ("f2", 0, 1),
        (">f4", -40, 60),
        ("f8", 0, 255e-9),
    ],
)
def test_with_its_range_any_type_gives_the_masks_and_the_background_of_bytes(dtype, low, high):
    grey = CLIP[..., 0].copy()
    clip = (grey * ((high - low) / 255) + low).astype(dtype)
    subtractor = Subtractor("frame-difference", value_range=(low, high))
    expected = masks_of(Subtractor("frame-difference"), grey)
    assert expected.any()
    np.testing.assert_array_equal(masks_of(subtractor, clip), expected)
    background = subtractor.background()
    assert background.dtype.name == clip.dtype.name
    np.testing.assert_allclose(background, clip[-1].astype(float), atol=(high - low) / 1000)


@pytest.mark.parametrize(
    ("dtype", "seen", "expected"),
    [
        ("float32", (0.2, 0.6), (0, 1)),
        ("float32", (100, 200), (50, 250)),
        ("float32", (-10, 10), (-20, 20)),
        ("uint16", (5000, 40000), (0, 65535)),
        ("uint16", (7000, 7400), (6800, 7600)),
        ("uint16", (100, 4000), (0, 5950)),
        ("uint16", (0, 0), (0, 32767.5)),
        ("int16", (-9000, 9000), (-32768, 32767)),
    ],
)
def test_the_range_comes_from_the_first_frame_without_its_stray_pixels(dtype, seen, expected):
    strays = [1e9, np.nan, np.inf] if dtype == "float32" else [np.iinfo(dtype).max]
    frame = np.array([*np.repeat(seen, 2000), *strays], dtype).reshape(1, -1, 1)
    assert choose_range(frame)[:2] == pytest.approx(expected)


def test_values_beyond_the_range_are_clipped_and_do_not_wrap():
    subtractor = Subtractor("frame-difference", value_range=(0, 1))
    subtractor.apply(np.array([[0, 0, 1, 1, 0, 1]], np.float32))
    mask = subtractor.apply(np.array([[-5, 256 / 255, 1e30, -np.inf, np.inf, 2]], np.float32))
    assert mask.tolist() == [[0, 255, 0, 255, 255, 0]]


def test_alpha_is_ignored_and_the_background_is_opaque():
    alpha = np.random.default_rng(0).integers(0, 256, (*CLIP.shape[:3], 1), np.uint8)
    subtractor = Subtractor()
    masks = masks_of(subtractor, np.concatenate([CLIP, alpha], axis=-1))
    np.testing.assert_array_equal(masks, masks_of(Subtractor(), CLIP))
    assert (subtractor.background()[..., 3] == 255).all()


@pytest.mark.parametrize("method", ["joint-meanshift", "running-average"])
@pytest.mark.parametrize("channels", [np.s_[:], 1])
def test_nan_is_neither_foreground_nor_learnt(method, channels):
    subtractor = Subtractor(method)
    masks_of(subtractor, as_float(frames(5)))
    gaps = as_float(frames(60, 1))
    gaps[:, *BOX, channels] = np.nan
    assert not masks_of(subtractor, gaps).any()
    assert abs(subtractor.background() - as_float(frames(1)[0])).max() < 0.05
    assert not masks_of(subtractor, as_float(frames(3, 2))).any()


def test_clean_up_does_not_fill_a_nan_inside_an_object():
    subtractor, clip = Subtractor(), as_float(CLIP)
    clip[-1, 24, 28] = np.nan
    mask = masks_of(subtractor, clip)[-1]
    assert mask[24, 26:31].tolist() == [255, 255, 0, 255, 255]


@pytest.mark.parametrize("method", ["joint-meanshift", "running-average"])
def test_small_gaps_in_the_first_frames_leave_no_ghost(method):
    clip = as_float(frames(12))
    clip[:3, 20:22] = clip[:3, ::5, 7::5] = np.nan
    assert not masks_of(Subtractor(method), clip).any()


def test_the_caller_may_reuse_its_frame_and_keep_its_masks():
    subtractor, buffer, masks = Subtractor(), np.empty_like(CLIP[0]), []
    for frame in CLIP:
        buffer[...] = frame
        masks.append(subtractor.apply(buffer))
        buffer[...] = 0
    np.testing.assert_array_equal(masks, masks_of(Subtractor(), CLIP))


@pytest.mark.parametrize("count", [1, 5, MOST_FOR_MEDIAN])
def test_the_median_that_priming_starts_from_equals_numpys(count):
    clip = np.random.default_rng(0).integers(0, 256, (count, 1, 3, 35, 1), np.uint8)
    pipeline = Subtractor()._build(FrameFormat((3, 35), "uint8"))
    take_median(pipeline, clip)
    np.testing.assert_array_equal(pipeline.intake.planes.get(), np.median(clip, axis=0))
