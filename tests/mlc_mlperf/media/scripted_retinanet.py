"""Scripts a detector that calls torchvision's `nms`, and prints the boxes that the task gets.

The argument `save` writes the file, and the argument FOLDER loads it with the
plug-in in FOLDER. They are two processes, since each defines the operator.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

from mlc_mlperf.api import digest, load_code
from mlc_mlperf.frameworks.pytorch.network import TorchNetwork


class Detector(torch.nn.Module):
    def forward(self, images):
        boxes = torch.tensor([[0, 0, 400, 400], [0, 0, 400, 440], [200, 200, 800, 800]]).float()
        scores = images.mean((0, 2, 3))
        kept = torch.ops.torchvision.nms(boxes, scores, 0.5)
        return [{"boxes": boxes[kept], "scores": scores[kept], "labels": kept + 7}]


if sys.argv[1] == "save":
    torch.library.define("torchvision::nms", "(Tensor a, Tensor b, float c) -> Tensor")
    torch.jit.script(Detector()).save("retinanet.pth")
else:
    model, task = (load_code(f"{sys.argv[1]}/{name}.py") for name in ("model", "task"))
    model.OFFICIAL_MD5 = digest(Path("retinanet.pth"), "md5")
    network = TorchNetwork(model.load_model(SimpleNamespace(model="retinanet.pth")))
    picture = np.ones((1, 3, 800, 800), np.float32) * np.float32([[[0.5]], [[0.75]], [[0.25]]])
    rows = task.RetinaNet().boxes(network.run({"images": picture}), (800, 800), (8, 8))
    print(json.dumps(rows.tolist()))
