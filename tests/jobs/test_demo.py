import pytest
from PIL import Image

import stillscene
from stillscene.cli import main
from stillscene.jobs.demo import demo


def test_the_demo_leaves_an_overlay_and_a_picture_and_can_run_again(tmp_path):
    first, again = (demo(tmp_path / "demo", size=(128, 96)) for _ in range(2))
    assert first.metrics["f_measure"] > 0.7
    assert again.metrics == pytest.approx(first.metrics, abs=0.02)
    assert sum(1 for _ in stillscene.read(again.overlay)) == 400
    with Image.open(again.picture) as picture:
        assert picture.width > 3 * 128
    again.picture.write_text("mine")
    with pytest.raises(FileExistsError, match=r"picture\.png"):
        demo(tmp_path / "demo")
    assert again.picture.read_text() == "mine" and again.overlay.exists()


@pytest.mark.parametrize("name", ["objects.csv", "synthetic-scene.mp4"])
def test_the_demo_leaves_other_files_alone(tmp_path, capsys, name):
    (tmp_path / name).write_text("mine")
    assert main(["demo", "-o", str(tmp_path)]) == 1
    assert "not the demo's" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
