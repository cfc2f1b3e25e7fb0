import numpy as np
import pytest
from model_driver import Driver, eventful_clip, greys, pixel
from reference import kde as reference

from stillscene.models.kde.model import KdeSettings

FIVE_SAMPLES = [100, 102, 101, 105, 103]


def trained(frames, **options):
    driver = Driver("kde", **options)
    assert not driver.foreground(frames).any()
    assert driver.model.ready
    return driver


def swaying_clip(seed, channels):
    """Return eventful frames, of which some are a pixel out of place."""
    frames = eventful_clip(seed, 104, channels, height=4)
    frames[60::9, :, :20] = np.roll(frames[60::9], 1, axis=2)[:, :, :20]
    return frames


@pytest.mark.parametrize(
    ("channels", "options"),
    [
        (3, {}),
        (3, {"min_change": 1, "long_interval": 3, "displaced_share": 0.5, "max_fg_age": 4}),
        (3, {"bandwidth": 3.3, "threshold": 1e-12, "long_interval": None}),
        (3, {"bandwidth": 80, "displaced_share": None}),
        (3, {"chromaticity": True, "threshold": 1e-5}),
        (1, {"threshold": 1e-3, "displaced_share": 1}),
    ],
)
def test_matches_the_reference(channels, options):
    frames, driver = swaying_clip(len(options), channels), Driver("kde", **options)
    expected = reference.masks(frames, **{"min_change": driver.settings.min_change, **options})
    assert 40 < expected.sum() < expected.size / 2
    np.testing.assert_array_equal(driver.foreground(frames), expected)


def test_the_bandwidth_comes_from_the_median_change_within_pairs():
    pairs = [100, 102, 102, 101, 101, 105, 105, 103] * 6 + [100, 102]
    model = trained(greys(*pairs), min_change=1).model
    peak = model.table.get()[0, model.rows.get().item()].max()
    assert 1 / (peak * np.sqrt(2 * np.pi)) == pytest.approx(2.0797, abs=1e-4)


@pytest.mark.parametrize(("level", "density"), [(102, 0.14443), (115, 3.684e-7), (120, 1.942e-13)])
def test_the_density_of_five_samples(level, density):
    for threshold in (density * 0.999, density * 1.001, 1e-7):
        options = {"threshold": threshold, "bandwidth": 2 / (0.68 * np.sqrt(2))}
        driver = trained(greys(*FIVE_SAMPLES * 10), **options)
        assert (driver.apply(pixel(level)).item() == 255) == (density < threshold)


@pytest.mark.parametrize(("share", "edge_is_kept"), [(None, True), (0.9, False)])
def test_a_shifted_edge_is_suppressed_and_a_new_colour_is_not(share, edge_is_kept):
    scene = np.full((8, 40, 3), 60, np.uint8)
    scene[:, 32:] = 180
    frame, expected = scene.copy(), np.zeros((8, 40), bool)
    frame[:, 31], expected[:, 31] = 180, edge_is_kept
    frame[2:5, 4:7], expected[2:5, 4:7] = (20, 200, 90), True
    driver = trained([scene] * 50, displaced_share=share)
    np.testing.assert_array_equal(driver.apply(frame) == 255, expected)


def test_chromaticity_takes_a_light_shadow_for_background():
    driver = trained([pixel(200, 100, 50)] * 50, chromaticity=True)
    frames = [pixel(160, 80, 40), pixel(80, 40, 20), pixel(100, 200, 50)]
    assert driver.foreground(frames, learn=False).ravel().tolist() == [False, True, True]
    np.testing.assert_allclose(driver.background().ravel(), (200, 100, 50), atol=2)


@pytest.mark.parametrize(("interval", "lasts"), [(20, 10), (None, 32)])
def test_a_lasting_change_is_learnt_by_the_long_term_model_or_by_age(interval, lasts):
    driver = trained(greys(*[100] * 50), long_interval=interval, max_fg_age=30)
    labels = driver.foreground(greys(*[200] * 40)).ravel().tolist()
    assert labels == [True] * lasts + [False] * (40 - lasts)


def test_an_odd_number_of_samples_is_refused():
    with pytest.raises(ValueError, match="samples must be even"):
        KdeSettings(samples=25)
