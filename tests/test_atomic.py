import os

import pytest

from stillscene.atomic import atomic


def test_a_failure_leaves_the_old_file_and_names_it(tmp_path):
    (path := tmp_path / "model").write_text("old")
    with pytest.raises(OSError) as raised, atomic(path) as partial:
        partial.write_text("half")
        raise OSError(28, "No space left on device", str(partial))
    assert raised.value.filename == str(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_two_writers_of_one_long_name_do_not_mix(tmp_path):
    path = tmp_path / ("n" * 250)
    with atomic(path) as first:
        first.write_text("first")
        with atomic(path) as second:
            second.write_text("second")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["first"]


def test_a_synced_file_is_on_disk_before_it_appears_with_usual_permissions(tmp_path, monkeypatch):
    path, synced = tmp_path / "model", []
    monkeypatch.setattr(os, "fsync", lambda n: synced.append((os.fstat(n).st_size, path.exists())))
    with atomic(path, sync=True) as partial:
        partial.write_text("whole")
    (tmp_path / "plain").write_text("")
    assert synced == [(5, False)]
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode
