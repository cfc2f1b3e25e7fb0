"""The CUDA path, as far as it can be checked without a GPU."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numba
import pytest
from cuda_cases import CASES, clip

from stillscene import Subtractor
from stillscene.compute import Grid
from stillscene.compute.cpu import Cpu
from stillscene.compute.kernels import Variant
from stillscene.compute.layout import Group
from stillscene.models.base import copy_fields

pytestmark = pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the extra cuda")


@pytest.fixture(scope="module")
def compiled():
    return set()


@pytest.mark.parametrize("case", CASES)
def test_every_kernel_compiles_to_ptx(case, compiled, monkeypatch):
    from numba import cuda

    from stillscene.compute.cuda import write_driver

    variants, compile_for_cpu = set(), Cpu.compile
    monkeypatch.setattr(Cpu, "compile", lambda cpu, v: variants.add(v) or compile_for_cpu(cpu, v))
    options, convert = CASES[case]
    subtractor = Subtractor(**options)
    for frame in clip(150):
        subtractor.apply(convert(frame))
    subtractor.background()

    h100 = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: h100)
    assert variants
    for variant in variants - compiled:
        ptx, _ = cuda.compile_ptx(write_driver(variant), (numba.int64[::1], numba.int64), cc=(9, 0))
        assert ".entry" in ptx
        assert "st." in ptx or "atom." in ptx or "red." in ptx, f"{variant} writes nothing"
    compiled |= variants


def test_a_kernel_for_the_gpu_is_kept_on_disk_and_compiled_again_if_damaged(tmp_path, monkeypatch):
    from stillscene.compute import cuda as backend

    h100 = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("numba.cuda.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: h100)
    context = SimpleNamespace(device=h100)
    monkeypatch.setattr("numba.cuda.cudadrv.devices.get_context", lambda: context)
    # Binding would load the code onto the card.
    monkeypatch.setattr("numba.cuda.dispatcher._Kernel.bind", lambda kernel: None)
    kind = Grid(1, 1).image("uint8").kind

    def cache_hits():
        entry = backend._compile.__wrapped__(Variant(copy_fields, Group(None, (kind, kind))))
        driver, _ = backend._DRIVERS[entry]
        driver.compile((numba.int64[::1], numba.int64))
        return driver.stats.cache_hits.total()

    assert [cache_hits(), cache_hits()] == [0, 1]
    (file,) = tmp_path.rglob("*.kernel")
    file.write_bytes(file.read_bytes()[:-9])
    assert [cache_hits(), cache_hits()] == [0, 1]


def test_the_simulator_gives_the_masks_of_the_cpu():
    script = Path(__file__).parents[1] / "cuda_cases.py"
    environment = {**os.environ, "NUMBA_ENABLE_CUDASIM": "1"}
    run = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout) == dict.fromkeys(CASES, "same")
