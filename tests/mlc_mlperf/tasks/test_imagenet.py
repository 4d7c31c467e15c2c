import numpy as np
import pytest
from PIL import Image

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.frameworks import synthetic
from mlc_mlperf.frameworks.base import Input
from mlc_mlperf.harness.job import Workload
from mlc_mlperf.tasks.imagenet import open_task


class Brightness:
    """Takes batches of four only, and answers with the red of a pixel, from 0 to 255."""

    def __init__(self):
        self.inputs = {"pixels": Input((4, 224, 224, 3), "float32")}

    def run(self, feeds):
        assert feeds["pixels"].shape == self.inputs["pixels"].shape
        red = (feeds["pixels"][:, 0, 0, 0] * 0.229 + 0.485) * 255
        return {"logits": -abs(red[:, None] - np.arange(1000))}


@pytest.fixture
def task(tmp_path, monkeypatch):
    Image.new("L", (90, 700), 10).save(tmp_path / "0.png")
    Image.new("RGBA", (300, 300), (20, 0, 0, 255)).save(tmp_path / "1.png")
    Image.new("RGB", (640, 225), (30, 5, 5)).save(tmp_path / "2.png")
    (tmp_path / "3.png").write_text("not a picture")
    (tmp_path / "val_map.txt").write_text("".join(f"{number}.png 0\n" for number in range(4)))
    monkeypatch.setattr(synthetic, "load_network", lambda workload: Brightness())
    return open_task(Workload("imagenet", "synthetic", dataset=str(tmp_path)))


def test_images_of_any_mode_and_shape_fill_a_fixed_batch(task):
    task.load([0, 2])
    assert task.predict([2, 0, 2]) == [np.float32(red).tobytes() for red in (30, 10, 30)]
    task.load([1])
    assert task.predict([1]) == [np.float32(20).tobytes()]
    with pytest.raises(KeyError):
        task.predict([0])


def test_a_broken_image_is_named(task):
    with pytest.raises(MlperfError, match=r"cannot read the image `.*3\.png`"):
        task.load([0, 3])
