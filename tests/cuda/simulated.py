"""Checks for Numba's simulator, which must be chosen before Numba is imported: run as a script."""

import contextlib
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from cuda_cases import clip

from stillscene import Subtractor
from stillscene.compute import Grid, open_device
from stillscene.compute import cuda as backend
from stillscene.models.base import copy_fields
from stillscene.scene import shake


def moved_to_cuda(subtractor):
    rebuild, (header, *rest) = subtractor.__reduce__()
    return rebuild(header | {"settings": header["settings"] | {"device": "cuda"}}, *rest)


NARROW_SEARCH = [turn._replace(steps=int(i < 3)) for i, turn in enumerate(shake._ROUNDS)]


@mock.patch.object(shake, "_ROUNDS", NARROW_SEARCH)  # the whole search is slow here
def check_a_shaken_frame_wider_than_a_tile():
    frames = clip(60, height=4, width=35, busy=0)
    shaken = np.roll(frames[-1], 1, axis=1)
    shaken[:, 29:34] = (250, 200, 40)
    cpu = Subtractor(cleanup=False)
    for frame in frames[:-1]:
        cpu.apply(frame)
    gpu = moved_to_cuda(cpu)
    expected, found = cpu.process(shaken), gpu.process(shaken)
    for side in cpu, gpu:
        assert side._pipeline.detector.stabiliser.shift.get()[0, :2].tolist() == [0, 1]
    assert expected.mask[:, 30:34].all()
    np.testing.assert_array_equal(found.mask, expected.mask)
    np.testing.assert_array_equal(found.score, expected.score)
    np.testing.assert_array_equal(gpu.background(), cpu.background())


def check_frames_and_downloads_do_not_share_memory():
    grid = Grid(1, 2, device=open_device("cuda"))
    images = [grid.image(np.uint8, keep=False) for _ in range(2)]
    for values in (1, 2), (3, 4):
        for value, image in zip(values, images, strict=True):
            grid.run(copy_fields, grid.frame(np.full(image.shape, value, np.uint8)), image)
        views = [image.peek() for image in images]
        assert tuple(view.max() for view in views) == values


def check_a_model_too_large_for_the_card():
    subtractor = Subtractor(device="cuda")
    size = (subtractor.memory_needed((2160, 3840, 3)) + 2 * 2160 * 3840 * 3) / 2**30
    card = mock.Mock(**{"get_memory_info.return_value.free": 2**29})
    with (
        mock.patch.object(backend.cuda, "current_context", return_value=card),
        pytest.raises(ValueError, match=rf"needs {size:.1f} GiB .* cuda has 0.5 GiB"),
    ):
        subtractor.apply(np.zeros((2160, 3840, 3), np.uint8))


class OnGpu:
    """Stands for a CuPy array. The simulator's device memory is the host's."""

    def __init__(self, array, gpu=0):
        self.array, self.gpu = array, gpu

    def __dlpack_device__(self):
        return 2, self.gpu

    def __getitem__(self, index):
        return OnGpu(self.array[index])

    def __array_function__(self, function, _, arguments, options):
        assert function is np.zeros_like
        return OnGpu(function(self.array, *arguments[1:], **options))


def check_frames_on_the_device_give_masks_there():
    frames, region = clip(1, height=16, width=4, busy=1)[:, ::-1], np.arange(16 * 4) >= 48
    options = {"method": "frame-difference", "region": region.reshape(16, 4), "track": True}
    options["fps"] = 1  # so slow that one frame makes an object
    cpu, gpu = Subtractor(**options), Subtractor(**options, device="cuda")
    view = backend.view_in_place

    def copy(span, owner):
        data = np.asarray(SimpleNamespace(__array_interface__=span)).copy()
        return SimpleNamespace(copy_to_host=lambda: data)

    with (
        mock.patch.object(backend, "view_in_place", lambda frame, _: view(frame.array, -1)),
        mock.patch.object(backend.cuda, "from_cuda_array_interface", copy, create=True),
    ):
        np.testing.assert_array_equal(backend.copy_to_host(OnGpu(frames)), frames)
        cpu.prime(frames[:1])
        gpu.prime([OnGpu(frames[0])])
        expected = cpu.process(frames[1], learn=False)
        assert gpu.process(OnGpu(frames[1]), learn=False).objects == expected.objects != []
        np.testing.assert_array_equal(gpu.apply(OnGpu(frames[1])).array, expected.mask)

        before = pickle.dumps(gpu)
        with pytest.raises(ValueError, match="on GPU 1, but the model is on GPU 0"):
            gpu.apply(OnGpu(frames[1], gpu=1))
        assert pickle.dumps(gpu) == before


class TwoGpus(threading.local):
    """Stands for `cuda.gpus`. As in CUDA, every thread starts on the first GPU."""

    current = SimpleNamespace(id=0)

    @contextlib.contextmanager
    def __getitem__(self, number):
        before, self.current = self.current, SimpleNamespace(id=number)
        yield
        self.current = before


def check_a_model_keeps_its_gpu_in_another_thread():
    gpus, used, frames = TwoGpus(), set(), clip(2, busy=0)

    def spy_on(owner, name):
        function = getattr(owner, name)

        def spy(*arguments, **options):
            used.add((name, gpus.current.id))
            return function(*arguments, **options)

        return mock.patch.object(owner, name, spy)

    def work():
        subtractor.prime(frames[:1])
        subtractor.apply(frames[1])
        return gpus.current.id

    array = type(backend.cuda.device_array(1))
    calls = dict.fromkeys(["to_device", "device_array", "pinned_array"], backend.cuda)
    calls |= dict.fromkeys(["current_context", "synchronize"], backend.cuda)
    calls |= {"copy_to_device": array, "copy_to_host": array, "_launcher": backend}
    with mock.patch.object(backend.cuda, "gpus", gpus), contextlib.ExitStack() as stack:
        with gpus[1]:
            subtractor = Subtractor("frame-difference", device="cuda")
        for name, owner in calls.items():
            stack.enter_context(spy_on(owner, name))
        assert stack.enter_context(ThreadPoolExecutor(1)).submit(work).result() == 0
    assert used == {(name, 1) for name in calls}


if __name__ == "__main__":
    check_a_shaken_frame_wider_than_a_tile()
    check_frames_and_downloads_do_not_share_memory()
    check_a_model_too_large_for_the_card()
    check_frames_on_the_device_give_masks_there()
    check_a_model_keeps_its_gpu_in_another_thread()
