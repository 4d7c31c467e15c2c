"""Writes yolo.pt and retinanet.onnx, whose boxes are known, into the working folder."""

import logging
import sys
from types import ModuleType

import onnx
import onnx.parser
import torch
from torch import nn

THEIRS = sys.modules["ultralytics.layers"] = ModuleType("ultralytics.layers")
sys.modules["ultralytics"] = ModuleType("ultralytics")
RETINANET = """
<ir_version: 8, opset_import: ["": 17]>
retinanet (float[1, 3, 800, 800] images) => (float[2, 4] boxes, int64[2] labels, float[2] scores) {
    boxes = Constant <value = float[2, 4] {100, 200, 400, 800, 0, 0, 8, 8}> ()
    labels = Constant <value = int64[2] {7, 8}> ()
    means = ReduceMean <axes = [0, 2, 3], keepdims = 0> (images)
    red_and_green = Constant <value = int64[2] {0, 1}> ()
    scores = Gather (means, red_and_green)
}
"""


class RunsCode:
    def __reduce__(self):
        return logging.FileHandler, ("was-run",)


def block(name, **parts):
    """A layer that is pickled under one of Ultralytics' names."""
    setattr(THEIRS, name, type(name, (nn.Module,), {"__module__": THEIRS.__name__}))
    layer = getattr(THEIRS, name)()
    for key, part in parts.items():
        setattr(layer, key, part)
    return layer


def constant(values):
    layer = nn.Conv2d(3, len(values), 1).requires_grad_(False)
    layer.weight.zero_()
    layer.bias.copy_(torch.tensor(values))
    return layer


mean = nn.Conv2d(2, 1, 1, bias=False).requires_grad_(False)
mean.weight.copy_(torch.arange(2).reshape(1, 2, 1, 1))
head = block(
    "Detect",
    f=[-1],
    stride=torch.tensor([320.0]),
    cv2=nn.ModuleList([constant([-20, 20] * 4)]),  # each side is one cell from the centre
    cv3=nn.ModuleList([constant([0 if number == 11 else -20 for number in range(80)])]),
    dfl=block("DFL", c1=2, conv=mean),
)
pool = block("Conv", f=-1, conv=nn.AvgPool2d(320), act=nn.SiLU())
model = block("DetectionModel", model=nn.Sequential(pool, head), save=[])
torch.save({"model": model.half(), "train_args": RunsCode()}, "yolo.pt")
onnx.save(onnx.parser.parse_model(RETINANET), "retinanet.onnx")
