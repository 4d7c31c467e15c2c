"""Measures the harness against plain loops on the same model and samples.

    python benchmarks/harness.py [llm] [bert] [frameworks] [null] [memory] [--rounds=N]

The harness's figure is LoadGen's own for an Offline performance run that issues each sample once.
That run logs every answer, so both sides are scored and must agree. The peers are in
harness_peers.py. With several rounds the sides alternate and each keeps its best. Models and a
Python environment come from `mlc`, into $MLC_REPOS; the data is the trial's unless given.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from mlc_mlperf import trial_data
from mlc_mlperf.harness.job import Workload, write_job
from tests.mlc_mlperf.harness.bench import Bench, Run, synthetic

PEERS = Path(__file__).with_name("harness_peers.py")
MODELS = {
    "gptj": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "squad": "distilbert/distilbert-base-cased-distilled-squad",
    "imagenet": "microsoft/resnet-50",
}
SETS = "pytorch,text,image,onnxruntime,openvino,export"
BATCH_SIZES = (1, 4, 16)


def exports(*request):
    command = [sys.executable, "-m", "mlc", "run", "script", *request, "-j"]
    return json.loads(subprocess.check_output(command))["new_env"]


class Comparisons:
    def __init__(self, options, folder):
        self.options, self.folder = options, folder
        self.plain = Bench(folder)

    @cache  # noqa: B019
    def bench(self):
        (root := self.folder / "models").mkdir()
        if self.options.python:
            return Bench(root, self.options.python)
        python = exports("get,python-env", f"--sets={SETS}")["MLC_PYTHON_BIN_WITH_PATH"]
        loadgen = exports("get,loadgen", "--version=6.0.17")["MLC_MLPERF_LOADGEN_PYTHONPATH"]
        return Bench(root, python, [loadgen])

    @cache  # noqa: B019
    def model(self, task, framework):
        if self.options.models:
            path = str(self.options.models / MODELS[task].partition("/")[2])
        else:
            path = exports("get,ml-model", f"--source={MODELS[task]}")["MLC_ML_MODEL_PATH"]
        return self.bench().convert(Workload(task, framework, path))

    def workload(self, task, framework, dataset, samples):
        return replace(self.model(task, framework), dataset=str(dataset), sample_limit=samples)

    def images(self, count):
        """Noise costs a model as much as a photograph does."""
        from PIL import Image

        folder = self.plain.folder()
        for number in range(8):
            Image.effect_noise((320, 256), 10 + 20 * number).save(folder / f"{number}.jpg")
        (folder / "val_map.txt").write_text("".join(f"{n % 8}.jpg 0\n" for n in range(count)))
        return folder

    def compare(self, title, workload, peer, target, sizes=()):
        bench, samples = self.bench(), workload.sample_limit
        conf = {
            "min_query_count": samples,
            "sample_concatenate_permutation": 1,
            "accuracy_log_sampling_target": 1000 * samples,
        }
        ours, (theirs, size), runs = self.race(bench, workload, conf, peer, sizes)
        if workload.task == "imagenet":
            agree = runs[0].responses == runs[1].responses
        else:
            first, second = (bench.score(workload, run) for run in runs)
            agree = first == second
        title += f" (best at batch {size})" if sizes else ""
        return title, ours, theirs, ours / theirs, f">= {target}", agree, ours / theirs >= target

    def race(self, bench, workload, conf, peer, sizes=()):
        ours, theirs = [], []
        for _ in range(self.options.rounds):
            run = bench.measure(workload, conf=conf)
            ours.append(run.detail["result_samples_per_second"])
            job, folder = bench.test_job(workload, conf=conf)
            write_job(job, folder / "job.json")
            printed = bench.python_program(PEERS, peer, folder / "job.json", *sizes)
            theirs += [(rate, size) for size, rate in json.loads(printed.splitlines()[-1]).items()]
        return max(ours), max(theirs), (run, Run(None, [], folder))

    def llm(self):
        articles = self.options.articles or trial_data.ARTICLES
        workload = self.workload("gptj", "pytorch", articles, self.options.article_count)
        yield self.compare("SmolLM2: generate, one at a time", workload, "generate_loop", 2.5)

    def bert(self):
        workload = self.workload("squad", "pytorch", self.options.questions, 32)
        yield self.compare("DistilBERT: padded to 384", workload, "padded_loop", 1.6)

    def frameworks(self):
        for task, dataset in (("squad", self.options.questions), ("imagenet", self.images(16))):
            for framework in ("pytorch", "onnxruntime", "openvino"):
                workload = self.workload(task, framework, dataset, 16)
                title = f"{task}, {framework}: bare loop"
                yield self.compare(title, workload, "batch_loop", 0.97, BATCH_SIZES)

    def null(self):
        conf = {"min_query_count": 500_000}
        ours, (theirs, _), _ = self.race(self.plain, synthetic(), conf, "bare_callback")
        ratio = ours / theirs
        yield "no model: bare callback", ours, theirs, ratio, ">= 0.5", None, ratio >= 0.5

    def memory(self):
        """Peak MB of an accuracy run over 2,048 images and over 128, with 64 loaded at a time."""
        bench = self.bench()
        model = bench.folder() / "mean.onnx"
        bench.python_program("-c", MEAN_PIXEL_MODEL, model)
        conf = {"performance_sample_count_override": 64}
        large, small = (
            bench.measure(
                Workload("imagenet", "onnxruntime", str(model), str(self.images(count))),
                mode="accuracy",
                conf=conf,
            ).outcome.peak_memory_bytes
            / 1e6
            for count in (2048, 128)
        )
        ratio = large / small
        yield "peak MB: 16 times the images", large, small, ratio, "<= 1.1", None, ratio <= 1.1


MEAN_PIXEL_MODEL = """
import sys, onnx.parser
onnx.save(onnx.parser.parse_model('''<ir_version: 8, opset_import: ["" : 13]>
mean (float[N, 3, 224, 224] pixels) => (float[N, 3, 1, 1] logits) {
    logits = GlobalAveragePool(pixels)
}'''), sys.argv[1])
"""


def main():
    parts = ["llm", "bert", "frameworks", "null", "memory"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(parts), default=parts)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--articles", type=Path, help="a cnn_eval.json")
    parser.add_argument("--article_count", type=int, default=8)
    parser.add_argument("--questions", type=Path, default=trial_data.QUESTIONS)
    parser.add_argument("--python", help="an environment with the frameworks and LoadGen")
    parser.add_argument("--models", type=Path, help="a folder that holds each model by its name")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in ("articles", "questions", "models"):
        if path := getattr(options, name):
            setattr(options, name, path.resolve())
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        comparisons = Comparisons(options, Path(folder))
        for part in options.parts:
            print(f"measuring {part}", file=sys.stderr)
            rows += getattr(comparisons, part)()
    headers = ["against", "harness", "peer", "ratio", "target", "same scores", "met"]
    print(tabulate(rows, headers, floatfmt=".2f", missingval="-"))
    return 0 if all(met and agree is not False for *_, agree, met in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
