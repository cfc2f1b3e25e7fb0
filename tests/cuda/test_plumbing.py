"""Starting CUDA, its memory and its launches, as far as that needs no GPU."""

import os
import pkgutil
import subprocess
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from small_scene import frames, masks_of

from stillscene import Subtractor
from stillscene.cli import main
from stillscene.compute import DeviceError
from stillscene.compute.cpu import Cpu
from stillscene.models import DEFAULT_METHOD

needs_extra = pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the extra cuda")


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.fixture
def command(tmp_path):
    np.save(tmp_path / "yard.npy", frames(3))
    return ["detect", str(tmp_path / "yard.npy"), "-o", str(tmp_path / "out"), "--device", "cuda"]


@needs_extra
def test_without_a_gpu_the_command_fails_in_one_line(command):
    run = python("-m", "stillscene", *command, CUDA_VISIBLE_DEVICES="")
    assert run.returncode == 1
    (line,) = run.stderr.splitlines()
    assert "no NVIDIA GPU" in line


def test_without_the_extra_the_command_fails_in_one_line(command, monkeypatch, capsys):
    monkeypatch.setattr("stillscene.compute.device.find_spec", lambda name: None)
    assert main(command) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "pip install 'stillscene[cuda]'" in line


@pytest.fixture
def gpu(monkeypatch):
    """Give numba-cuda, made to find a GPU with a current driver. Nothing can run on it."""
    from numba import cuda

    monkeypatch.setattr(cuda, "is_available", lambda: True)
    monkeypatch.setattr(cuda.driver, "get_version", cuda.runtime.get_version)
    monkeypatch.setattr(cuda, "gpus", mock.MagicMock())
    card = mock.Mock(**{"get_memory_info.return_value.free": 2**30})
    monkeypatch.setattr(cuda, "current_context", lambda: card)
    return cuda


@needs_extra
@pytest.mark.parametrize("call", ["current_context", "to_device"])
@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        ("numba.cuda.cudadrv.driver:CudaAPIError", (2, "out of\nmemory")),
        ("numba.cuda.cudadrv.error:NvvmError", ("out of", "memory")),
        ("cuda.core._utils.cuda_utils:CUDAError", ("out of\nmemory",)),
    ],
)
def test_an_error_of_cuda_takes_one_line(gpu, command, monkeypatch, capsys, call, kind, arguments):
    monkeypatch.setattr(gpu, call, mock.Mock(side_effect=pkgutil.resolve_name(kind)(*arguments)))
    with pytest.raises(DeviceError, match=r"^CUDA failed: .*out of memory$"):
        Subtractor(device="cuda").apply(frames(1)[0])
    assert main(command) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "out of memory" in line


@needs_extra
def test_a_driver_older_than_the_packages_is_named(gpu, monkeypatch):
    monkeypatch.setattr(gpu.driver, "get_version", lambda: (12, 8))
    monkeypatch.setattr(gpu.runtime, "get_version", lambda: (13, 0))
    with pytest.raises(DeviceError, match=r"driver is older .* 'stillscene\[cuda12\]'"):
        Subtractor(device="cuda")


@needs_extra
@pytest.mark.parametrize("method", [DEFAULT_METHOD, "frame-difference"])
def test_no_more_frames_wait_for_a_launch_than_the_size_check_counts(method, monkeypatch):
    from stillscene.compute.cuda import Cuda

    calls, borrow, execute = [], Cpu.borrow, Cpu.execute
    monkeypatch.setattr(Cpu, "borrow", lambda *given: calls.append("x") or borrow(*given))
    monkeypatch.setattr(Cpu, "execute", lambda *given: calls.append(" ") or execute(*given))
    subtractor = Subtractor(method)
    subtractor.prime(frames(5))
    masks_of(subtractor, frames(3))
    assert 1 <= max(map(len, "".join(calls).split())) <= Cuda.staged_frames


def test_running_on_the_cpu_never_imports_cuda():
    run = python(
        "-c",
        "import sys, numpy, stillscene\n"
        "stillscene.Subtractor().process(numpy.zeros((4, 4, 3), 'u1')).objects\n"
        "print([m for m in sys.modules if m.startswith(('numba.cuda', 'cuda.core', 'cuda.bind'))])",
    )
    assert run.stdout.strip() == "[]", run.stderr


def test_the_cpu_says_what_to_do_with_a_frame_on_a_gpu():
    with pytest.raises(TypeError, match='use device="cuda"'):
        Subtractor().apply(SimpleNamespace(__cuda_array_interface__={}))


@needs_extra
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize(
    "index", [np.s_[...], np.s_[3:9, ::2], np.s_[::-1, :, ::-1], np.s_[..., 1]]
)
def test_an_array_is_viewed_in_place_through_dlpack(dtype, index):
    from stillscene.compute.cuda import view_in_place

    array = frames(1)[0].astype(dtype)[index]
    view = view_in_place(array, stream=-1)
    assert (view.address, view.dtype) == (array.ctypes.data, array.dtype)
    assert (view.shape, view.strides) == (array.shape, array.strides)


@needs_extra
def test_a_small_launch_covers_its_rows_and_gives_no_warning(monkeypatch):
    from stillscene.compute import cuda as backend

    monkeypatch.setattr("numba.cuda.cudadrv.driver._to_core_stream", lambda stream: stream)
    driver = backend.cuda.jit(lambda records, start: None)
    monkeypatch.setattr(backend, "_DRIVERS", {-1: (driver, True), -2: (driver, False)})
    with warnings.catch_warnings(action="error"):
        by_row, by_pixel = (backend._launcher(entry, 2, 33, 129) for entry in (-1, -2))
        by_row_alone = backend._launcher(-1, 1, 1, 129)
    assert (by_row.griddim, by_row.blockdim) == ((2, 1, 2), (32, 1, 1))
    assert (by_pixel.griddim, by_pixel.blockdim) == ((2, 33, 2), (128, 1, 1))
    assert by_row_alone.griddim == by_row_alone.blockdim == (1, 1, 1)


@needs_extra
def test_shake_memory_and_frames_on_the_device_in_the_simulator():
    here, path = Path(__file__).parent, os.pathsep.join(sys.path)
    run = python(here / "simulated.py", NUMBA_ENABLE_CUDASIM="1", PYTHONPATH=path)
    assert run.returncode == 0, run.stderr
