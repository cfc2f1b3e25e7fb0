"""When compiled code is taken from disk, and when it is compiled again."""

import errno
import os
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from unittest import mock

import numpy as np
import pytest

from stillscene.compute import Grid, cpu, disk_cache

IMPORTS = """
import enum, typing, numba, numpy as np
from stillscene.compute import helper, host_loop, kernel, scalar_kernel
"""
USER = """
import constants
from constants import *

@helper
def read_from(module):
    return module._STEP

@scalar_kernel
def write(image, *arguments):
    image[0] = {expression}

@host_loop
def loop(*arguments):
    return {expression}
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    with mock.patch.dict(os.environ):
        os.environ.pop(disk_cache._TOLD, None)
        yield tmp_path / "cache"


@pytest.fixture
def load(monkeypatch):
    """Give a function that imports new modules, as a new process would."""

    def module(name, source):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
        exec(IMPORTS + source, vars(sys.modules[name]))
        return sys.modules[name]

    def load(constants="STEP = 1", expression="STEP"):
        module("constants", constants)
        return module("user", USER.format(expression=expression))

    return load


def run_kernel(user, *arguments):
    """Return what the kernel writes, and whether it came from disk."""
    grid = Grid(1, 1)
    image = grid.image(np.uint8)
    with mock.patch.object(cpu.Cpu, "compile", wraps=grid.device.compile) as compile:
        grid.run(user.write, image, *arguments)
    return image.get().item(), cpu.compile_driver(*compile.call_args.args).cache_hits > 0


def run_loop(user, *arguments):
    return user.loop(*arguments), user.loop.stats.cache_hits.total() > 0


# A name with an underscore is not imported by `*`, and is reached only through its module.
EDITS = {
    "global": ("STEP = {}", "STEP"),
    "module": ("_STEP = {}", "constants._STEP"),
    "module in a module": ("a = type(np)('a'); a.b = type(np)('b'); a.b.C = {}", "constants.a.b.C"),
    "module as an argument": ("_STEP = {}", "read_from(constants)"),
    "nested code": ("_STEP = {}", "(lambda: constants._STEP)()"),
    "helper": ("f = helper(lambda: {}); _g = helper(lambda: f())", "constants._g()"),
    "helper's operator": ("f = helper(eval('lambda x: x ' + ' *+'[{}] + ' 1'))", "f(1)"),
    "helper by Numba": ("f = numba.njit(lambda: {})", "f()"),
    "closure": ("f = (lambda step: helper(lambda: step))({})", "f()"),
    "default": ("f = helper(lambda step={}: step)", "f()"),
    "class attribute": ("class Step(enum.IntEnum):\n UP = {}", "Step.UP.value"),
    "named tuple": ("_P = typing.NamedTuple('Pair', [('a', int)])({})", "constants._P.a"),
    "long array in a tuple": ("T = (np.zeros(2000, int), 0); T[0][999] = {}", "T[0][999]"),
    "array's shape": ("A = np.zeros(2, int).reshape({}, -1)", "len(A)"),
}


@pytest.mark.parametrize("run", [run_kernel, run_loop])
@pytest.mark.parametrize("edit", EDITS)
def test_an_entry_is_used_until_something_that_it_reads_is_edited(load, run, edit):
    source, expression = EDITS[edit]
    found = [run(load(source.format(value), expression)) for value in (1, 1, 2)]
    assert found == [(1, False), (1, True), (2, False)]


@pytest.mark.parametrize("run", [run_kernel, run_loop])
def test_the_fields_of_an_argument_can_change_places(load, run):
    for fields, expected in ("a b", 1), ("b a", 2):
        source = f"import collections; Pair = collections.namedtuple('Pair', '{fields}')"
        user = load(source, "arguments[0].a")
        assert run(user, user.Pair(1, 2)) == (expected, False)


def test_a_constant_changed_after_compiling_does_not_spoil_the_next_process(load):
    source = "STEP = {}; f = helper(lambda: STEP)"
    user = load(source.format(1), "f()")
    run_kernel(user)
    user.constants.STEP = 2
    run_kernel(user, 0)  # a new variant, around the helper as it was compiled
    assert run_kernel(load(source.format(2), "f()"), 0) == (2, False)


def test_another_process_finds_every_kernel_of_the_default_detector():
    script = (
        "import numpy, stillscene\n"
        "from stillscene.compute.kernels import REGISTERED\n"
        "stillscene.Subtractor().process(numpy.zeros((4, 4, 3), 'u1')).objects\n"
        "print(sorted(REGISTERED))"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second and first.count(b",") > 10


def flip_object_code(data):
    at = len(data) // 4
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize("run", [run_kernel, run_loop])
@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-100], lambda data: b"garbage" * 99, flip_object_code],
    ids=["empty", "truncated", "garbage", "flipped"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(load, cache, run, damage):
    run(load())
    for file in cache.glob("*/*"):
        file.write_bytes(damage(file.read_bytes()))
    assert [run(load()), run(load())] == [(1, False), (1, True)]


def test_without_a_writable_folder_kernels_run_and_the_user_is_told_once(load, monkeypatch, caplog):
    monkeypatch.setattr("tempfile.TemporaryFile", mock.Mock(side_effect=PermissionError))
    assert [run(load()) for run in (run_kernel, run_loop, run_kernel)] == [(1, False)] * 3
    (message,) = caplog.messages
    assert "set NUMBA_CACHE_DIR" in message


def test_a_full_disk_is_no_failure(load, monkeypatch, caplog):
    def write_some(path, data):
        with path.open("wb") as file:
            file.write(data[:500])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_some)
    assert [run(load()) for run in (run_kernel, run_loop, run_kernel)] == [(1, False)] * 3
    (message,) = caplog.messages
    assert "No space left on device" in message
