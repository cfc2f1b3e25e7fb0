"""Model files: what they keep, how they are written, and which are refused."""

import errno
import json
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import saved_models
from small_scene import frames, masks_of, with_object

import stillscene
from stillscene import Subtractor
from stillscene.compute import Buffer
from stillscene.models.base import Stateful
from stillscene.models.frame_difference import FrameDifference
from stillscene.subtractor import state, storage
from stillscene.subtractor.state import FORMAT_VERSION

SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def path(tmp_path):
    """A small model file."""
    subtractor = Subtractor("frame-difference")
    subtractor.apply(frames(1)[0, :4, :5])
    subtractor.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["stillscene"].item())
    change(header, arrays)
    np.savez(path, **arrays | {"stillscene": json.dumps(header)})


def test_masks_identities_times_and_settings_carry_on(tmp_path):
    clip = np.concatenate([frames(20), with_object(frames(5), 3), frames(40, 1)])
    clip = np.concatenate([clip, with_object(frames(16, 2), 3)])
    subtractor = Subtractor(track=True, hold=np.inf, fps=10)
    masks_of(subtractor, clip[:-8])
    subtractor.save(tmp_path / "yard model")
    assert [file.name for file in tmp_path.iterdir()] == ["yard model"]
    loaded = stillscene.load(str(tmp_path / "yard model"))
    assert loaded.settings == subtractor.settings
    for frame in clip[-8:]:
        expected, found = subtractor.process(frame), loaded.process(frame)
        np.testing.assert_array_equal(found.mask, expected.mask)
        assert (found.time, found.objects) == (expected.time, expected.objects)
        assert [each.id for each in found.objects] == [2]


VERSIONS = range(1, FORMAT_VERSION + 1)


def stored(version, name, folder):
    """Return a file that tools/write_model_fixture.py wrote, for a release with that format."""
    with zipfile.ZipFile(SAVED / f"format-{version}.zip") as files:
        return Path(files.extract(name, folder))


def assert_continues(version, case, subtractor):
    with np.load(SAVED / f"format-{version}.sequels.npz") as expected:
        assert (expected[f"{case}: masks"] == 255).any()
        for name, found in saved_models.sequel(case, subtractor).items():
            np.testing.assert_array_equal(found, expected[name], err_msg=name)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("case", saved_models.CASES)
def test_a_file_of_each_format_loads_whole_and_continues(version, case, tmp_path):
    path = stored(version, f"{case}.npz", tmp_path)
    subtractor = saved_models.load(case, path)
    subtractor.save(tmp_path / "again.npz")
    expected = state.migrate(storage.read(path)[1], version)
    again = storage.read(tmp_path / "again.npz")[1]
    for key in again.keys() - expected:  # what an earlier tracker did not know
        assert key.startswith("tracker") and version < 4 and not again.pop(key).any()
    np.testing.assert_equal(again, expected)
    assert_continues(version, case, subtractor)


@pytest.mark.parametrize("version", VERSIONS)
def test_an_object_in_a_file_of_each_format_keeps_its_identity(version, tmp_path):
    case = "tracked, in a region"
    subtractor = saved_models.load(case, stored(version, f"{case}.npz", tmp_path))
    found = [subtractor.process(frame).objects for frame in saved_models.clip()[-8:]]
    assert [each.id for each in found[-1]] == [1]
    assert version == 4 or all(len(objects) == 1 for objects in found)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("case", saved_models.PICKLED)
def test_a_pickle_of_each_format_continues(version, case, tmp_path):
    subtractor = pickle.loads(stored(version, f"{case}.pickle", tmp_path).read_bytes())
    assert_continues(version, case, subtractor)


@pytest.mark.parametrize("case", saved_models.CASES)
def test_any_array_of_the_wrong_shape_is_refused(case, tmp_path):
    path = stored(FORMAT_VERSION, f"{case}.npz", tmp_path)
    header, arrays = storage.read(path)
    for key, array in arrays.items():
        if case.startswith("own") and key.endswith(("brightness", "threshold", "turn")):
            continue  # These start as placeholders, which a user's model may replace by anything.
        wrong = array[None] if array.size < 3 else np.delete(array, 0, np.argmax(array.shape))
        storage.write(path, header, arrays | {key: wrong})
        with pytest.raises(ValueError, match="cannot be loaded"):
            saved_models.load(case, path)


def components(owner):
    yield owner
    for value in vars(owner).values():
        yield from components(value) if isinstance(value, Stateful) else ()


@pytest.mark.parametrize("case", [case for case in saved_models.CASES if "own" not in case])
def test_every_built_in_component_names_its_state_and_forgets_no_buffer(case, tmp_path):
    pipeline = saved_models.load(case, stored(FORMAT_VERSION, f"{case}.npz", tmp_path))._pipeline
    saved = {id(slot.value) for slot in state._slots(pipeline)}
    for each in components(pipeline):
        assert "saved_state" in vars(type(each))
        for name, value in vars(each).items():
            is_kept = isinstance(value, Buffer) and value.keep and name != "candidates"
            assert id(value) in saved or not is_kept, name


def test_a_new_attribute_or_option_does_not_change_the_format(tmp_path, monkeypatch):
    path, build = stored(1, "frame-difference.npz", tmp_path), FrameDifference.__init__

    def build_more(self, *arguments):
        build(self, *arguments)
        self.newcomer = np.zeros(3)

    monkeypatch.setattr(FrameDifference, "__init__", build_more)
    rewrite(path, lambda header, _: header["settings"].pop("sensitivity"))
    assert_continues(1, "frame-difference", stillscene.load(path))


def test_state_that_a_users_model_creates_after_init_is_restored(tmp_path):
    class Late(FrameDifference):
        def start(self, frame):
            self.first = frame.get()

        def background(self, out):
            out.set(self.first)

    subtractor = Subtractor(Late)
    masks_of(subtractor, frames(2))
    subtractor.save(tmp_path / "model.npz")
    loaded = stillscene.load(tmp_path / "model.npz", method=Late)
    np.testing.assert_array_equal(loaded.background(), frames(2)[0])


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "Disk full"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_earlier_file_and_nothing_else(path, failure, monkeypatch):
    def fail(_):
        raise failure

    before = path.read_bytes()
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(type(failure)):
        Subtractor().save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_missing_file_or_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.npz"):
        stillscene.load(tmp_path / "absent.npz")
    with pytest.raises(FileNotFoundError, match="absent"):
        Subtractor().save(tmp_path / "absent" / "model.npz")


def test_a_truncated_file_is_refused(path):
    whole = path.read_bytes()
    for length in [*range(0, len(whole), 97), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"model\.npz is damaged"):
            stillscene.load(path)


def test_a_flipped_bit_is_refused_or_harmless(path):
    def contents():
        subtractor = stillscene.load(path)
        return subtractor.settings, subtractor.background().tolist()

    whole, expected, refused = path.read_bytes(), contents(), 0
    for position in range(0, len(whole), 11):
        damaged = bytearray(whole)
        damaged[position] ^= 1 << position % 8
        path.write_bytes(damaged)
        try:
            assert contents() == expected
        except ValueError as error:
            assert str(path) in str(error)
            refused += 1
    assert refused > len(whole) / 11 / 2


def test_another_programs_archive_is_refused(path):
    np.savez(path, picture=np.zeros(3))
    with pytest.raises(ValueError, match="not a stillscene model"):
        stillscene.load(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda header, _: header.update(format=99, version="9.1"), r"newer stillscene \(9.1\)"),
        (lambda header, _: header["settings"].update(threshold=-1), "threshold must be"),
        (lambda header, _: header["frames"].update(shape=[9, 5, 3]), "wrong shape"),
        (lambda _, arrays: arrays.pop("model.previous"), r"model\.previous is missing"),
        (lambda _, arrays: arrays.update({"model.frames": 1.5}), "wrong shape or type"),
        (lambda _, arrays: arrays["intake.ranges"].fill(0), "range of values is empty"),
        (lambda header, _: header.update(time="noon"), "cannot be loaded"),
        (lambda _, arrays: arrays.update(extra=np.array([{}])), "damaged"),
    ],
)
def test_a_newer_or_inconsistent_file_is_refused(path, change, cause):
    rewrite(path, change)
    with pytest.raises(ValueError, match=cause):
        stillscene.load(path)


def test_a_file_never_imports_the_class_that_it_names(path, monkeypatch):
    (path.parent / "own_model.py").write_text("")
    monkeypatch.syspath_prepend(path.parent)
    rewrite(path, lambda header, _: header["settings"].update(method="own_model:Own"))
    with pytest.raises(ValueError, match=r"'own_model:Own': pass its class as method="):
        stillscene.load(path)

    class Own(FrameDifference):
        pass

    np.testing.assert_array_equal(
        stillscene.load(path, method=Own).background(), frames(1)[0, :4, :5]
    )
    assert "own_model" not in sys.modules
