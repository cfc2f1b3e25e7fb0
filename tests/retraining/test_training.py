"""What `make train` rests on: repeatable scenes, true labels, and a model equal to the kernels."""

import itertools

import numpy as np
import pytest

from stillscene.compute import Grid
from stillscene.scene.decision import classes, network
from training import examples
from training.scenes.chance import Chance
from training.scenes.scene import Scene


def opening(seed):
    return [frame for frame, _ in itertools.islice(Scene(Chance(seed)), 3)]


@pytest.mark.parametrize("seed", range(8))
def test_a_scene_follows_from_its_seed(seed):
    np.testing.assert_array_equal(opening(seed), opening(seed))
    assert not np.array_equal(opening(seed), opening(seed + 1))


@pytest.fixture(scope="module")
def collected():
    return examples.collect((0,), 2, network.shipped_weights())


def test_objects_in_examples_have_more_contrast_than_their_background(collected):
    is_object = collected.truth & examples.OBJECT > 0
    assert collected.contrast[is_object].mean() > collected.contrast[~is_object].mean() + 16


def test_the_model_that_is_trained_answers_as_the_kernels_do(collected):
    torch = pytest.importorskip("torch", reason="needs the extra `train`")
    from training.model import Model

    model = Model()
    model.load(network.shipped_weights())
    np.testing.assert_equal(model.export(), dict(network.shipped_weights()))
    seen = [torch.from_numpy(array).permute(0, 3, 1, 2).float() for array in collected[:2]]
    expected = model.answers(*seen).detach().permute(0, 2, 3, 1).numpy()

    net = network.Network(Grid(examples.HEIGHT, examples.WIDTH, cameras=len(expected)))
    net.inputs.set(collected.features.view(np.uint16))
    net.alarms.set(collected.alarms)
    net.find_active()
    errors = abs(net.run().get().view(np.uint8)[..., : classes.ANSWERS] - expected)
    assert errors.mean() < classes.STEPS / 8
    assert np.quantile(errors, 0.999) < classes.STEPS
