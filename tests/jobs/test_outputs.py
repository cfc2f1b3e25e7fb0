"""Each kind of result, read back by the tools that users would read it with."""

import contextlib
import errno
import html.parser
import json

import av
import crossing
import numpy as np
import pytest
import tifffile
from crossing import EXACT, FPS, box, table
from PIL import Image

import stillscene
from stillscene.io.results import masks
from stillscene.io.results.drawing import Display
from stillscene.io.results.tables import _run_lengths


def truth():
    return np.where(crossing.frames()[..., 0] == 250, 255, 0)


@pytest.fixture(scope="module", params=[1, 0.5])
def out(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("everything")
    source = crossing.stack(folder / "yard.npy")
    stillscene.detect(source, folder / "out", **EXACT, fps=FPS, save="all", scale=request.param)
    return folder / "out"


def test_masks_are_exact_as_png_and_as_a_stack(out):
    files = sorted((out / "masks").iterdir())
    assert [file.name for file in files] == [f"{index:06d}.png" for index in range(60)]
    assert np.array_equal([np.asarray(Image.open(file)) for file in files], truth())
    assert np.array_equal(tifffile.imread(out / "masks.tif"), truth())


def test_the_stack_has_a_form_that_imagej_reads(out):
    with tifffile.TiffFile(out / "masks.tif") as stack:
        assert not stack.is_bigtiff
        forms = {(page.bitspersample, page.compression.name, page.is_tiled) for page in stack.pages}
    assert forms == {(8, "ADOBE_DEFLATE", False)}


@pytest.mark.parametrize("disk_is_full", [False, True])
def test_a_stack_that_outgrows_classic_tiff_loses_nothing(tmp_path, monkeypatch, disk_is_full):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(masks, "_CLASSIC_BYTES", 15_000)
    monkeypatch.setitem(masks._PAGE_FORMAT, "rowsperstrip", 20)
    source, out = crossing.stack(tmp_path / "yard.npy"), tmp_path / "out"
    with monkeypatch.context() as patch, contextlib.suppress(OSError):
        if disk_is_full:
            patch.setattr(tifffile.FileHandle, "read_segments", full)
        stillscene.detect(source, out, **EXACT, save="mask-stack")
    count = crossing.record(out)["frames"]
    assert 25 < count < 60 if disk_is_full else count == 60
    with tifffile.TiffFile(out / "masks.tif") as stack:
        assert stack.is_bigtiff != disk_is_full
        assert np.array_equal(stack.asarray(), truth()[:count])
        assert [json.loads(page.description)["frame"] for page in stack.pages] == [*range(count)]


def test_the_heat_map_is_the_share_of_frames(out):
    assert np.load(out / "heatmap.npy") == pytest.approx(truth().mean(axis=0) / 255)
    picture = np.asarray(Image.open(out / "heatmap.png"))
    assert picture[18, 30, 0] > 200 > 2 * picture[40, 30, 0]


def test_the_background_and_the_model_are_saved(out):
    background = np.asarray(Image.open(out / "background.png"), float)
    assert abs(background - crossing.frames()[0]).mean() < 3
    assert stillscene.load(out / "model.npz", method=crossing.FirstFrame).settings["track"]


def test_the_overlay_tints_the_object(out):
    with av.open(str(out / "overlay.mp4")) as container:
        frames = [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode()]
    assert [time for time, _ in frames] == pytest.approx(np.arange(60) / FPS)
    assert abs(frames[0][1].astype(int) - crossing.frames()[0]).mean() < 5
    left, top, _, _ = box(10)
    assert frames[35][1][top + 5, left + 5].tolist() == pytest.approx([252, 144, 148], abs=25)


def test_pandas_reads_the_tables(out):
    pandas = pytest.importorskip("pandas")
    objects = pandas.read_csv(out / "objects.csv")
    assert objects.groupby("id").x.agg(["min", "max"]).to_numpy().tolist() == [[8.5, 46.5]]
    assert pandas.read_csv(out / "events.csv").end.tolist() == [2.2]


@pytest.mark.filterwarnings("ignore:Operation with tuple")
def test_motmetrics_reads_the_tracks(out):
    motmetrics = pytest.importorskip("motmetrics")
    tracks = motmetrics.io.loadtxt(out / "mot.txt", fmt="mot15-2D")
    assert tracks.index.tolist() == [(frame, 1) for frame in range(26, 46)]
    found = tracks[["X", "Y", "Width", "Height"]].to_numpy()
    assert np.array_equal(found, [box(step) for step in range(20)])


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_pycocotools_reads_the_masks(out):
    coco = pytest.importorskip("pycocotools.coco").COCO(out / "coco.json")
    assert coco.getImgIds() == list(range(60))
    assert len(coco.anns) == 20
    expected = truth()
    for annotation in coco.anns.values():
        assert np.array_equal(coco.annToMask(annotation) * 255, expected[annotation["image_id"]])
        assert annotation["bbox"] == list(box(annotation["image_id"] - 25))


@pytest.mark.parametrize("seed", range(20))
def test_run_lengths_give_the_mask_back(seed):
    rng = np.random.default_rng(seed)
    left, top = rng.integers(2, size=2)
    mask = np.zeros((4, 5), bool)
    mask[top:, left:] = rng.random((4 - top, 5 - left)) < 0.7
    lengths = _run_lengths(mask[top:, left:], (left, top), 4, 5)
    assert np.array_equal(np.repeat(np.arange(len(lengths)) % 2, lengths), mask.T.ravel())
    assert all(lengths[1:])


@pytest.mark.parametrize(
    ("dtype", "offset", "exact"), [("uint16", 7000, "png"), ("float32", -3, "tif")]
)
def test_deep_frames_of_odd_size_keep_their_depth_and_stay_visible(tmp_path, dtype, offset, exact):
    pictures = crossing.frames()[:, :47, :63, 0].astype(dtype) + np.array(offset, dtype)
    source = crossing.stack(tmp_path / "thermal.npy", pictures)
    stillscene.detect(source, tmp_path / "out", **EXACT, save="background,overlay,clips")
    background = np.asarray(Image.open(tmp_path / f"out/background.{exact}"))
    assert background.dtype == dtype
    assert abs(background.astype(float) - pictures[0]).mean() < 3
    assert np.asarray(Image.open(tmp_path / "out/thumbnails/0001.jpg")).std() > 20
    assert len(list(stillscene.read(tmp_path / "out/overlay.mp4"))) == 60


@pytest.mark.parametrize("fill", [-9999, np.finfo(np.float32).min, np.finfo(np.float64).min])
def test_pixels_without_data_do_not_wash_a_picture_out(fill):
    frame = np.random.default_rng(0).normal(300, 5, (48, 64))
    frame[:2] = fill
    picture = Display()(frame)
    assert picture[:2].max() == 0
    assert picture[2:].std() > 20


def test_names_stay_text(tmp_path):
    class Page(html.parser.HTMLParser):
        text, tags = "", ()

        def handle_starttag(self, tag, attributes):
            self.tags += (tag,)

        def handle_data(self, data):
            self.text += data

    names = ['=SUM(A1),"x"', "<blink>門 & {{ gate }}"]
    source = crossing.stack(tmp_path / "a&amp;b's.npy")
    stillscene.detect(source, tmp_path / "out", **EXACT, zone=dict.fromkeys(names, "0,0 64,48"))
    zones = [row["zone"] for row in table(tmp_path / "out/events.csv")]
    assert zones == ["'" + names[0], names[1]]
    page = Page()
    page.feed((tmp_path / "out/index.html").read_text("utf-8"))
    assert "blink" not in page.tags
    assert all(name in page.text for name in (*names, source.name))
