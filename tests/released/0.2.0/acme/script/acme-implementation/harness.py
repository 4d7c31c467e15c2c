"""One LoadGen test of ResNet-50. It imports nothing of mlcrun's: replace it with your own."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import mlperf_loadgen as loadgen
import numpy as np
import onnxruntime
from PIL import Image, ImageOps

parser = argparse.ArgumentParser()
for name in ("scenario", "mode", "user_conf", "loadgen_key", "model", "dataset", "optimize"):
    parser.add_argument(f"--{name}", required=True)
parser.add_argument("--samples", type=int)
parser.add_argument("--batch_size", type=int, default=1)
args = parser.parse_args()

options = onnxruntime.SessionOptions()
if args.optimize == "no":
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
session = onnxruntime.InferenceSession(args.model, options)
input_name = session.get_inputs()[0].name
lines = Path(args.dataset, "val_map.txt").read_text(encoding="utf-8-sig").splitlines()
images = [Path(args.dataset, line.rsplit(None, 1)[0]) for line in lines if line][: args.samples]
loaded: dict[int, Any] = {}


def load(indices: list[int]) -> None:
    for index in indices:
        image = Image.open(images[index]).convert("RGB")
        square = ImageOps.fit(image, (256, 256), Image.Resampling.BILINEAR)
        pixels = np.asarray(square)[16:240, 16:240] - np.array([123.68, 116.78, 103.94])
        if not input_name.startswith("input_tensor"):  # MLPerf's own file takes them unscaled
            pixels /= [58.395, 57.12, 57.375]
        loaded[index] = pixels.transpose(2, 0, 1).astype(np.float32)


def answer(samples: list[Any]) -> None:
    for start in range(0, len(samples), args.batch_size):
        batch = samples[start : start + args.batch_size]
        scores = session.run(None, {input_name: np.stack([loaded[s.index] for s in batch])})[-1]
        classes = scores[:, -1000:].argmax(axis=1).astype(np.float32)  # less any background class
        loadgen.QuerySamplesComplete(
            [
                loadgen.QuerySampleResponse(sample.id, classes[row:].ctypes.data, classes.itemsize)
                for row, sample in enumerate(batch)
            ]
        )


settings = loadgen.TestSettings()
settings.scenario = getattr(loadgen.TestScenario, args.scenario)
settings.mode = getattr(loadgen.TestMode, f"{args.mode.title()}Only")
settings.FromConfig(args.user_conf, args.loadgen_key, args.scenario)
system = loadgen.ConstructSUT(answer, lambda: None)
library = loadgen.ConstructQSL(len(images), min(len(images), 1024), load, lambda _: loaded.clear())
loadgen.StartTest(system, library, settings)  # it obeys an audit.config in the working folder
loadgen.DestroyQSL(library)
loadgen.DestroySUT(system)
