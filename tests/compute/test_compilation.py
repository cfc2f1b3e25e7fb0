"""What the compiler makes of a kernel."""

import re

import numpy as np
import pytest
from numba.core.errors import TypingError

from stillscene.compute import Grid, cpu, kernel
from stillscene.compute.kernels import Variant
from stillscene.compute.lanes import add_saturated
from stillscene.compute.layout import Group


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))


@kernel
def accumulate(image, total):
    total[0] = add_saturated(total[0], image[0])


def test_a_kernel_is_compiled_to_vector_instructions():
    kind = Grid(1, 1).image(np.uint8).kind
    assembly = cpu.compile_driver(Variant(accumulate, Group(None, (kind, kind))))._library
    assert re.search(r"paddusb|uqadd\S*\s+[vz]\d", assembly.get_asm_str())


def test_mixing_types_is_refused_rather_than_guessed_at():
    grid = Grid(1, 1)
    with pytest.raises(TypingError, match="convert one of"):
        grid.run(accumulate, grid.image(np.uint8), grid.image(np.uint16))
