"""Defaults within a container's limits."""

import loky
import numpy as np
import psutil
import pytest

from stillscene import Subtractor
from stillscene.compute import cpu, open_device


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    (tmp_path / "memory").mkdir()
    monkeypatch.setattr(cpu, "_CGROUPS", tmp_path)
    return tmp_path


@pytest.mark.parametrize(("cores", "threads"), [(1, 1), (3, 3), (64, 8)])
def test_default_threads_follow_the_usable_cores(monkeypatch, cores, threads):
    monkeypatch.setattr(loky, "cpu_count", lambda: cores)
    assert open_device("cpu").threads == threads


@pytest.mark.parametrize("file", ["memory.max", "memory.high", "memory/memory.limit_in_bytes"])
def test_a_model_larger_than_the_container_is_refused(cgroups, file):
    (cgroups / file).write_text(f"{2**27}\n")
    with pytest.raises(ValueError, match=r"has 0\.1 GiB"):
        Subtractor().apply(np.zeros((2160, 3840, 3), np.uint8))


def test_without_a_limit_the_machines_memory_counts(cgroups):
    (cgroups / "memory.max").write_text("max\n")
    (cgroups / "memory/memory.limit_in_bytes").write_text("9223372036854771712\n")
    assert cpu.memory_limit() == psutil.virtual_memory().total
