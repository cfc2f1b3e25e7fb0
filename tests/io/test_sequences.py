"""Single images, folders of them, and stacks."""

import struct
import tracemalloc
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from footage import difference, pictures, spans
from PIL import Image, ImageOps

from stillscene.io import InputError, find_recordings, is_recording, read, read_image
from stillscene.io.results.record import write_record

COLOUR = pictures(12, 24, 20)
DEEP = COLOUR[..., 0].astype(np.uint16) + 7700


def folder_of(folder, frames=COLOUR, name="{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / name.format(index))
    return folder


def all_pixels(recording):
    return np.array([frame.pixels for frame in recording])


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("mode", ["RGBA", "P", "LA", "1"])
def test_images_come_as_they_look(tmp_path, mode, suffix):
    image = Image.fromarray(COLOUR[0]).convert(mode)
    image.save(tmp_path / f"a{suffix}", compression="tiff_lzw")
    looks = image.convert("L" if mode in ("LA", "1") else "RGB")
    assert np.array_equal(read_image(tmp_path / f"a{suffix}"), looks)


@pytest.mark.parametrize("mode", ["1", "P"])
def test_a_black_and_white_bitmap_is_read_at_any_depth(tmp_path, mode):
    white = COLOUR[0, ..., 0] > 110
    image = Image.fromarray(white if mode == "1" else white.astype(np.uint8))
    if mode == "P":
        image.putpalette([0, 0, 0, 255, 255, 255])
    image.save(tmp_path / "a.bmp")
    assert np.array_equal(read_image(tmp_path / "a.bmp"), 255 * white)


@pytest.mark.parametrize("name", ["grey.png", "grey.pgm", "grey.tif", "colour.png"])
def test_deep_images_keep_their_depth(tmp_path, name):
    pixels = DEEP[0] if "grey" in name else np.dstack(DEEP[:3])
    if pixels.ndim == 2:
        Image.fromarray(pixels).save(tmp_path / name)
    else:
        (tmp_path / name).write_bytes(imagecodecs.png_encode(pixels))
    found = read_image(tmp_path / name)
    assert found.dtype == np.uint16
    assert np.array_equal(found, pixels)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(COLOUR[0]).save(tmp_path / "a.jpg", exif=exif)
    with Image.open(tmp_path / "a.jpg") as image:
        assert np.array_equal(read_image(tmp_path / "a.jpg"), ImageOps.exif_transpose(image))


@pytest.mark.parametrize("side", [9_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    data = bytearray(imagecodecs.png_encode(COLOUR[0]))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(InputError, match="too large; the limit is"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize(
    "names",
    [
        [f"shot{index + 5}.{('png', 'PNG', 'bmp')[index % 3]}" for index in range(12)],
        [f"{index / 4}.png" for index in range(12)],
        ["shot.png", *(f"shot ({index}).png" for index in range(2, 13))],
    ],
)
def test_a_folder_is_read_in_natural_order_without_its_litter(tmp_path, names):
    for name, frame in zip(names, COLOUR, strict=True):
        Image.fromarray(frame).save(tmp_path / name)
    Image.fromarray(COLOUR[5]).save(tmp_path / "background.png")
    for litter in ("._shot7.png", "Thumbs.db", "notes.txt"):
        (tmp_path / litter).write_bytes(b"\0\5")
    recording = read(tmp_path)
    assert np.array_equal(all_pixels(recording), COLOUR)
    assert (recording.gaps, recording.timing, recording.fps) == ([], "assumed", 25)


def test_bad_images_are_gaps_even_if_they_come_first(tmp_path):
    folder_of(tmp_path)
    Image.fromarray(COLOUR[0, :9]).save(tmp_path / "0.png")
    (tmp_path / "4.png").write_bytes((tmp_path / "4.png").read_bytes()[:300])
    (tmp_path / "5.png").write_bytes(b"")
    Image.fromarray(DEEP[11]).save(tmp_path / "11.png")
    recording = read(tmp_path, fps=2)
    assert [frame.time for frame in recording] == [0.5, 1, 1.5, 3, 3.5, 4, 4.5, 5]
    assert spans(recording) == [(0, 0), (4, 5), (11, 11)]
    assert recording.gaps[0].reason == "0.png is 24x9, not 24x20"
    assert "5.png: the file is empty" in recording.gaps[1].reason


def test_a_grey_image_among_colour_ones_is_kept(tmp_path):
    Image.fromarray(COLOUR[0, ..., 1]).save(folder_of(tmp_path) / "0.png")
    assert np.array_equal(all_pixels(read(tmp_path))[0], COLOUR[0][..., [1, 1, 1]])


def test_folders_that_are_no_recording_are_refused(tmp_path):
    with pytest.raises(InputError, match="no images"):
        read(tmp_path)
    (tmp_path / "a.mp4").write_bytes(b"x")
    with pytest.raises(InputError, match=r"recordings such as a\.mp4"):
        read(tmp_path)
    for name in ("1.png", "2.png"):
        (tmp_path / name).write_text("no picture")
    with pytest.raises(InputError, match=r"no frame can be read: 1\.png"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_a_single_image_is_no_recording(tmp_path, name):
    Image.fromarray(COLOUR[0]).save(tmp_path / name)
    with pytest.raises(InputError, match="single image"):
        read(tmp_path / name)


def test_recordings_are_told_from_folders_of_them(tmp_path):
    frames = folder_of(tmp_path / "frames", name="{}.tif")
    folder_of(tmp_path / "day", COLOUR[:2], "thumbnail{}.jpg")
    masks = folder_of(tmp_path / "out" / "masks", name="{:06d}.png")
    record = {"program": "stillscene", "input": "yard.mp4", "settings": {"save": ["masks"]}}
    files = {f"masks/{mask.name}": "" for mask in masks.iterdir()}
    write_record(masks.parent, record | {"files": files})
    (tmp_path / "stacks").mkdir()
    videos = [tmp_path / "day" / name for name in ("cam2.MP4", "cam10.mkv")]
    stacks = [tmp_path / "stacks" / name for name in ("a.tif", "b.tif")]
    for video, stack in zip(videos, stacks, strict=True):
        video.touch()
        tifffile.imwrite(stack, DEEP)
    assert find_recordings(tmp_path) == [*videos, frames, *stacks]
    assert all(map(is_recording, [frames, videos[0]]))
    assert not any(map(is_recording, [tmp_path, tmp_path / "day", tmp_path / "stacks"]))


def page_by_page(path, frames):
    for frame in frames:
        tifffile.imwrite(path, frame, append=True, metadata=None)


STACKS = {
    "plain.tif": (DEEP, tifffile.imwrite),
    "big.tiff": (DEEP, lambda *to: tifffile.imwrite(*to, bigtiff=True, byteorder=">")),
    "lzw.tif": (DEEP, lambda *to: tifffile.imwrite(*to, compression="lzw")),
    "imagej.tif": (DEEP, lambda *to: tifffile.imwrite(*to, imagej=True)),
    "one_header.tif": (
        DEEP,
        lambda *to: tifffile.imwrite(*to, imagej=True, truncate=True, byteorder=">"),
    ),
    "pages.tif": (DEEP, page_by_page),
    "a.ome.tif": (DEEP, tifffile.imwrite),
    "float.tif": (DEEP.astype(np.float32) / 9, tifffile.imwrite),
    "colour.tif": (COLOUR, tifffile.imwrite),
    "planar.tif": (
        COLOUR,
        lambda path, frames: tifffile.imwrite(path, np.moveaxis(frames, 3, 1), photometric="rgb"),
    ),
    "channels.tif": (
        COLOUR,
        lambda path, frames: tifffile.imwrite(
            path, np.moveaxis(frames, 3, 1), imagej=True, metadata={"axes": "TCYX"}
        ),
    ),
    "channels.ome.tif": (
        COLOUR,
        lambda path, frames: tifffile.imwrite(
            path, np.moveaxis(frames, 3, 1), photometric="minisblack", metadata={"axes": "TCYX"}
        ),
    ),
    "slices.tif": (DEEP, lambda *to: tifffile.imwrite(*to, imagej=True, metadata={"axes": "ZYX"})),
    "colour.npy": (COLOUR, np.save),
    "planar.npy": (COLOUR, lambda path, frames: np.save(path, np.moveaxis(frames, 3, 1).copy())),
    "fortran.npy": (DEEP, lambda path, frames: np.save(path, np.asfortranarray(frames, ">u2"))),
}


@pytest.mark.parametrize("name", STACKS)
def test_stacks_are_read_exactly(tmp_path, name):
    frames, write = STACKS[name]
    write(tmp_path / name, frames)
    recording = read(tmp_path / name)
    assert np.array_equal(all_pixels(recording), frames)
    assert (recording.dtype, recording.frame_count, recording.gaps) == (frames.dtype, 12, [])
    assert [frame.index for frame in recording.spread(4)] == [0, 3, 6, 9]
    part = read(tmp_path / name, fps=10, start=0.3, end=1, every=3)
    assert np.array_equal(all_pixels(part), frames[3:10:3])


@pytest.mark.parametrize(
    "name", ["plain.tif", "lzw.tif", "imagej.tif", "one_header.tif", "pages.tif", "colour.npy"]
)
def test_a_stack_cut_short_gives_what_is_there(tmp_path, name):
    frames, write = STACKS[name]
    path = tmp_path / name
    write(path, frames)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    recording = read(path)
    found = all_pixels(recording)
    assert len(found) >= 6
    assert np.array_equal(found, frames[: len(found)])
    [(first, last)] = spans(recording)
    assert first == len(found)
    assert last == 11 or name == "pages.tif"  # which does not say how many it should have


@pytest.mark.parametrize("name", ["plain.tif", "one_header.tif", "colour.npy"])
def test_a_stack_is_never_loaded_whole(tmp_path, name):
    STACKS[name][1](tmp_path / name, np.zeros((100, 200, 200), np.uint16))
    read(tmp_path / name)  # imports
    tracemalloc.start()
    assert sum(1 for _ in read(tmp_path / name)) == 100
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / name).stat().st_size / 8


@pytest.mark.parametrize(
    ("unit", "seconds"),
    [
        (None, 1),
        *((unit, 1) for unit in ("s", "sec", "Seconds")),
        *((unit, 1e-3) for unit in ("ms", "msec", "milliseconds")),
        *((unit, 1e-6) for unit in ("us", "usec", "\\u00B5s", "\\u03BCsec", "microsecond")),
        *((unit, 60) for unit in ("m", "min", "min.", "mins", "minutes")),
        *((unit, 3600) for unit in ("h", "hr", "hours")),
        ("ns", 1e-9),
        ("days", 86_400),
    ],
)
def test_imagej_supplies_its_interval(tmp_path, unit, seconds):
    metadata = {"finterval": 0.5} | ({"tunit": unit} if unit else {})
    tifffile.imwrite(tmp_path / "a.tif", DEEP, imagej=True, metadata=metadata)
    stated, given = read(tmp_path / "a.tif"), read(tmp_path / "a.tif", fps=7)
    assert (stated.fps, stated.timing) == (pytest.approx(2 / seconds), "header")
    assert (given.fps, given.timing) == (7, "given")


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_micro_sign_need_not_be_escaped(tmp_path, encoding):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, DEEP, imagej=True, metadata={"finterval": 50, "tunit": "###"})
    path.write_bytes(path.read_bytes().replace(b"=###", "=\xb5s".encode(encoding).ljust(4)))
    assert read(path).fps == pytest.approx(20_000)


def test_an_interval_in_no_unit_of_time_is_not_taken_for_seconds(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", DEEP, imagej=True, metadata={"finterval": 3, "tunit": "fr"}
    )
    assert read(tmp_path / "a.tif").timing == "assumed"


@pytest.mark.parametrize(
    ("metadata", "interval"),
    [
        ({"TimeIncrement": 4}, 4),
        ({"TimeIncrement": 4, "TimeIncrementUnit": "min"}, 240),
        ({"TimeIncrement": 4, "TimeIncrementUnit": "\xb5s"}, 4e-6),
        ({"Plane": {"DeltaT": [*range(7, 247, 20)], "DeltaTUnit": ["ms"] * 12}}, 0.02),
    ],
)
def test_ome_supplies_its_interval(tmp_path, metadata, interval):
    tifffile.imwrite(tmp_path / "a.ome.tif", DEEP, metadata={"axes": "TYX", **metadata})
    recording = read(tmp_path / "a.ome.tif")
    assert (recording.fps, recording.timing) == (pytest.approx(1 / interval), "header")


@pytest.mark.parametrize("frames", [COLOUR, DEEP, COLOUR / 255], ids=["uint8", "uint16", "float"])
def test_scale_averages_at_full_depth(tmp_path, frames):
    np.save(tmp_path / "a.npy", frames)
    found = all_pixels(read(tmp_path / "a.npy", scale=0.5))
    halved = frames.reshape(12, 10, 2, 12, 2, *frames.shape[3:]).mean(axis=(2, 4))
    assert found.dtype == frames.dtype
    assert difference(found, halved) < (1e-6 if frames.dtype == float else 0.6)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (COLOUR[0], "shaped"),
        (DEEP[0], "shaped"),
        (DEEP[:0], "shaped"),
        (DEEP.astype(complex), "of type complex"),
        (DEEP.astype(object), "of type object"),
        (np.zeros((2, 1, 20_000), np.uint8), "too large"),
    ],
)
def test_arrays_that_are_no_stack_are_refused(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("kind", "axes", "lengths"),
    [
        *((kind, "TZYX", (4, 3)) for kind in ("imagej", "ome", "shaped")),
        *((kind, "TCYX", (6, 2)) for kind in ("imagej", "ome", "shaped")),
        ("imagej", "TZCYX", (2, 2, 3)),
        ("ome", "CTYX", (4, 3)),
        ("ome", "ZTYX", (4, 3)),
        ("shaped", "QQYX", (4, 3)),
    ],
)
def test_a_hyperstack_is_mistaken_for_neither_colour_nor_time(tmp_path, kind, axes, lengths):
    path, pages = tmp_path / "a.tif", DEEP.reshape(*lengths, 20, 24)
    tifffile.imwrite(path, pages, photometric="minisblack", metadata={"axes": axes}, **{kind: True})
    with pytest.raises(InputError, match="several channels, slices or positions"):
        read(path)


def test_slices_that_were_stored_as_colours_are_refused(tmp_path):
    pages, layout = DEEP.reshape(4, 3, 20, 24), {"photometric": "rgb", "planarconfig": "separate"}
    tifffile.imwrite(tmp_path / "a.tif", pages, metadata={"axes": "TZYX"}, **layout)
    with pytest.raises(InputError, match="4 T x 3 Z"):
        read(tmp_path / "a.tif")


def test_the_positions_of_an_ome_file_are_not_joined(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        for position in DEEP[:6], DEEP[6:]:
            tiff.write(position, metadata={"axes": "TYX"})
    with pytest.raises(InputError, match="2 R x 6 T"):
        read(tmp_path / "a.ome.tif")


@pytest.mark.parametrize(
    ("kind", "count", "metadata"),
    [
        ("imagej", 12, {"axes": "ZYX", "spacing": 0.5}),
        ("ome", 12, {"axes": "ZYX", "PhysicalSizeZ": 0.5}),
        ("shaped", 12, {"axes": "ZYX"}),
        ("imagej", 2, {"axes": "CYX"}),
    ],
)
def test_a_volume_is_read_as_frames_only_at_a_given_rate(tmp_path, kind, count, metadata):
    tifffile.imwrite(tmp_path / "a.tif", DEEP[:count], metadata=metadata, **{kind: True})
    with pytest.raises(InputError, match="slices in depth or channels"):
        read(tmp_path / "a.tif")
    assert np.array_equal(all_pixels(read(tmp_path / "a.tif", fps=5)), DEEP[:count])


@pytest.mark.parametrize(("name", "kind"), [("a.tif", "TIFF"), ("a.npy", "NumPy")])
def test_a_file_of_another_kind_is_refused(tmp_path, name, kind):
    (tmp_path / name).write_text("something else altogether")
    with pytest.raises(InputError, match=f"not a {kind} file"):
        read(tmp_path / name)


def test_arrays_saved_one_after_another_are_refused(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        np.save(file, DEEP)
        np.save(file, DEEP)
    with pytest.raises(InputError, match="several arrays"):
        read(tmp_path / "a.npy")
