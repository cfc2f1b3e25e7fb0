"""Buffers, edges, borrowed frames and the queue of launches."""

import ctypes
import mmap
import sys

import numpy as np
import pytest

from stillscene.compute import Grid, kernel, open_device
from stillscene.models.base import copy_fields
from stillscene.subtractor.intake import unpack_bytes

WIDTHS = [1, 2, 31, 32, 33, 63, 97]


@kernel
def look(image, dy, dx, out):
    out[0] = image.near(dy, dx)[0]


@kernel
def add(amount, image):
    image[0] += amount


@kernel
def look_finer(image, dy, dx, out):
    out[0] = image.finer().near(dy, dx)[0]


@kernel
def look_coarser(image, dy, dx, out):
    out[0] = image.coarser().near(dy, dx)[0]


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("width", WIDTHS)
def test_buffers_start_at_zero_and_give_back_what_was_set(width):
    grid = Grid(3, width, cameras=2)
    for buffer in (
        grid.state(np.float32, 2, 3),
        grid.image(np.uint16, 3),
        grid.table(np.int64, 5, 2),
    ):
        assert not buffer.get().any()
        buffer.set(noise(*buffer.shape))
        np.testing.assert_array_equal(buffer.get(), noise(*buffer.shape))


@pytest.mark.parametrize("width", WIDTHS)
def test_beyond_the_frame_lies_its_nearest_pixel(width):
    grid, values = Grid(5, width, cameras=2), noise(2, 5, width, 1)
    given, written, out = (grid.image(np.uint8) for _ in range(3))
    given.set(values)
    grid.run(look, given, 0, 0, written)
    for dy, dx in (0, 1), (0, -1), (-2, 7), (9, -32), (-9, 32):
        rows = np.clip(np.arange(5) + dy, 0, 4)
        columns = np.clip(np.arange(width) + dx, 0, width - 1)
        for image in given, written:
            grid.run(look, image, dy, dx, out)
            np.testing.assert_array_equal(out.get(), values[:, rows][:, :, columns])


def fenced(values, at_end):
    """Return a copy of an array that touches a page which cannot be read."""
    page = mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, 3 * page), np.uint8)
    for start in 0, 2 * page:
        fence = ctypes.c_void_p(memory.ctypes.data + start)
        assert ctypes.CDLL(None).mprotect(fence, ctypes.c_size_t(page), 0) == 0
    start = 2 * page - values.size if at_end else page
    copy = memory[start : start + values.size].reshape(values.shape)
    copy[...] = values
    return copy


VIEWS = {
    "whole": lambda frames: frames,
    "upside down": lambda frames: frames[::-1, ::-1],
    "mirrored": lambda frames: frames[:, :, ::-1],
    "channels reversed": lambda frames: frames[..., ::-1],
    "every other row": lambda frames: frames[:, ::2],
    "every other column": lambda frames: frames[:, :, ::2],
    "cropped": lambda frames: frames[:, 1:, frames.shape[2] // 2 :],
    "transposed": lambda frames: frames.swapaxes(1, 2),
    "broadcast": lambda frames: np.broadcast_to(frames[-1:, -1:], frames.shape),
}


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("view", VIEWS)
def test_frames_are_read_in_any_layout_and_never_past_their_buffer(view, channels):
    for width in WIDTHS:
        for at_end in True, False:
            frames = VIEWS[view](fenced(noise(2, 3, width, channels), at_end))
            grid = Grid(*frames.shape[1:3], cameras=2)
            planes = grid.image(np.uint8, min(channels, 3))
            grid.run(unpack_bytes, grid.frame(frames), False, planes)
            np.testing.assert_array_equal(planes.get(), frames[..., :3])


def test_a_kernel_runs_only_on_the_rows_asked_for():
    grid = Grid(7, 40, cameras=2)
    image = grid.image(np.uint8)
    for amount, rows in (1, range(1, 7, 3)), (2, range(2)), (4, range(0)):
        grid.run(add, amount, image, rows=rows)
    assert (image.get() == np.array([2, 3, 0, 0, 1, 0, 0])[:, None, None]).all()


def test_tiles_outside_a_region_are_skipped_until_that_is_undone():
    grid, region = Grid(2, 70), np.zeros((2, 70), bool)
    region[0, 33] = region[1, 69] = True
    image = grid.image(np.uint8)
    for amount, wanted in (1, region), (2, None):
        grid.restrict(wanted)
        grid.run(add, amount, image)
    expected = np.full((2, 70), 2)
    expected[0, 32:64] = expected[1, 64:] = 3
    np.testing.assert_array_equal(image.get()[0, ..., 0], expected)


@pytest.mark.parametrize("threads", [2, 5])
def test_each_launch_sees_all_of_the_one_before(threads):
    grid, values = Grid(300, 200, device=open_device("cpu", threads)), noise(1, 300, 200, 1)
    first, second = grid.image(np.uint8), grid.image(np.uint8)
    first.set(values)
    for _ in range(20):
        grid.run(look, first, 3, 0, second)
        grid.run(add, 1, second)
        grid.run(copy_fields, second, first)
    np.testing.assert_array_equal(first.get(), values[:, np.minimum(np.arange(300) + 60, 299)] + 20)


def test_size_is_known_before_memory_is_taken_and_release_lets_go_of_buffers():
    grid = Grid(4, 32)
    huge = grid.state(np.float32, 2**40)
    assert grid.nbytes == huge.nbytes == 4 * 32 * 4 * 2**40
    del huge
    grid.run(add, 1, grid.image(np.uint8))
    assert grid.nbytes > 0
    grid.release()
    assert grid.nbytes == 0


def test_mistakes_in_a_launch_are_named():
    grid = Grid(1, 1)
    with pytest.raises(TypeError, match="cannot take str"):
        grid.run(add, "1", grid.image(np.uint8))
    with pytest.raises(TypeError, match="not declared as a kernel"):
        grid.run(lambda image: None, grid.image(np.uint8))


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize(("dy", "dx"), [(0, 0), (1, 1), (-1, -1)])
def test_a_grid_and_its_half_see_each_others_images(width, dy, dx):
    def expected(image, rows, columns):
        rows = np.clip(rows + dy, 0, image.shape[1] - 1)
        return image[:, rows][:, :, np.clip(columns + dx, 0, image.shape[2] - 1)]

    grid = Grid(5, width, cameras=2)
    half = grid.halved()
    fine, coarse, values = grid.image(np.uint8), half.image(np.uint8), noise(2, 5, width, 1)
    fine.set(values)
    half.run(look_finer, fine, dy, dx, coarse)
    grid.run(look_coarser, coarse, dy, dx, fine)
    halved = expected(values, np.arange(0, 5, 2), np.arange(0, width, 2))
    np.testing.assert_array_equal(coarse.get(), halved)
    np.testing.assert_array_equal(
        fine.get(), expected(halved, np.arange(5) // 2, np.arange(width) // 2)
    )
    assert grid.nbytes == fine.nbytes + coarse.nbytes
