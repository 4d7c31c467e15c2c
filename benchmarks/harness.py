"""Measures the harness against plain loops on the same model and samples.

    python benchmarks/harness.py [llm] [generators] [bert] [frameworks] [null] [memory] [--rounds=N]

The harness's figure is LoadGen's own for an Offline performance run that issues each sample once.
That run logs every answer, so both sides are scored and must agree. The peers are in
harness_peers.py. Models and a Python environment come from `mlc`, into $MLC_REPOS; the data is the
trial's unless given.

In a round the harness and its peer each run once, and they take turns to go first. The harness
starts anew each time, while the peer stays loaded and warm. The ratio is the median of the rounds'
ratios. A few seconds of a shared machine vary by a tenth, so the comparisons that are close get
three rounds, and up to seven while the rounds disagree about the target. A bare loop's best batch
size is found beforehand, in runs that do not count: the best of several noisy figures would beat a
single one even with equal code on both sides.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import median

from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from mlc_mlperf import trial_data
from mlc_mlperf.harness.job import Workload, write_job
from tests.mlc_mlperf.harness.bench import Bench, Run, synthetic
from tests.mlc_mlperf.plugins.built_in import trial_revision

PEERS = Path(__file__).with_name("harness_peers.py")
GENERATORS = Path(__file__).with_name("generators.py")
MODELS = {
    "gptj": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "squad": "distilbert/distilbert-base-cased-distilled-squad",
    "imagenet": "microsoft/resnet-50",
}
SETS = "pytorch,text,image,onnxruntime,openvino,export"
BATCH_SIZES = (1, 4, 16)
# Enough that a core which idles during the last sample costs about 1%.
WINDOWS, IMAGES = 42, 48
CLOSE_ROUNDS, MOST_ROUNDS = 3, 7


def exports(*request):
    command = [sys.executable, "-m", "mlc", "run", "script", *request, "-j"]
    return json.loads(subprocess.check_output(command))["new_env"]


class Race:
    """The harness against one peer. `our_runs` and `their_run` hold the answers."""

    def __init__(self, bench, workload, conf, peer):
        self.bench, self.workload, self.conf = bench, workload, conf
        self.batch_size, self.our_runs = 1, []
        job, folder = bench.test_job(workload, conf=conf)
        write_job(job, folder / "job.json")
        self.their_run = Run(None, [], folder)
        self._command = [bench.python, PEERS, peer, folder / "job.json"]

    def run(self, target, rounds, sizes=()):
        """The medians of our rate, of theirs and of the ratio; and each round's ratio, as text."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        ours, theirs, ratios = [], [], []
        with subprocess.Popen(self._command, env=self.bench.env, text=True, **pipes) as self._peer:
            if sizes:
                self.batch_size = max(sizes, key=self._their_rate)
            while len(ratios) < rounds or (len(ratios) < MOST_ROUNDS and undecided(ratios, target)):
                # The peer leads off, so that it has loaded before the harness is timed.
                sides = [(theirs, self._their_rate), (ours, self._our_rate)]
                for rates, measure in sides[:: -1 if len(ratios) % 2 else 1]:
                    rates.append(measure())
                ratios.append(ours[-1] / theirs[-1])
        return *map(median, (ours, theirs, ratios)), " ".join(f"{each:.2f}" for each in ratios)

    def _our_rate(self):
        self.our_runs.append(self.bench.measure(self.workload, conf=self.conf))
        return self.our_runs[-1].detail["result_samples_per_second"]

    def _their_rate(self, size=None):
        print(size or self.batch_size, file=self._peer.stdin, flush=True)
        said = []
        for line in self._peer.stdout:
            if line.startswith("RATE "):
                return float(line.split()[1])
            said.append(line)
        sys.exit("".join(said))


def undecided(ratios, target):
    """Whether the rounds disagree, and neither verdict leads by three."""
    met = sum(ratio >= target for ratio in ratios)
    return 0 < met < len(ratios) and abs(2 * met - len(ratios)) < 3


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
        if framework == "openvino":  # by way of ONNX, as a conversion goes in any case
            return self.bench().convert(
                replace(self.model(task, "onnxruntime"), framework=framework)
            )
        if self.options.models:
            path = str(self.options.models / MODELS[task].partition("/")[2])
        else:
            flags = (f"--source={MODELS[task]}", f"--revision={trial_revision(MODELS[task])}")
            path = exports("get,ml-model", *flags)["MLC_ML_MODEL_PATH"]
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

    def compare(self, title, workload, peer, target, sizes=(), rounds=1):
        bench, samples = self.bench(), workload.sample_limit
        conf = {
            "min_query_count": samples,
            "sample_concatenate_permutation": 1,
            "accuracy_log_sampling_target": 1000 * samples,
        }
        race = Race(bench, workload, conf, peer)
        figures = race.run(target, self.options.rounds or rounds, sizes)
        title += f" (best at batch {race.batch_size})" if sizes else ""
        if workload.task == "imagenet":
            agree = all(run.responses == race.their_run.responses for run in race.our_runs)
        else:
            theirs = bench.score(workload, race.their_run)
            agree = all(bench.score(workload, run) == theirs for run in race.our_runs)
        return title, *figures, f">= {target}", agree, figures[2] >= target

    def llm(self):
        articles = self.options.articles or trial_data.ARTICLES
        workload = self.workload("gptj", "pytorch", articles, self.options.article_count)
        yield self.compare("SmolLM2: generate, one at a time", workload, "generate_loop", 2.5)

    def generators(self):
        """Tokens for each CPU-second, of our generator and of the two that transformers has."""
        articles = self.options.articles or trial_data.ARTICLES
        given = (self.model("gptj", "pytorch").model, articles, self.options.article_count)
        rates, answers = {}, []
        for way in ("ours", "batched", "continuous"):
            said = self.bench().python_program(GENERATORS, way, *given)
            run = json.loads(said.splitlines()[-1])
            rates[way] = sum(map(len, run["answers"])) / run["seconds"]
            answers.append(run["answers"])
        for way in ("batched", "continuous"):
            ratio, agree = rates["ours"] / rates[way], answers.count(answers[0]) == len(answers)
            title = f"SmolLM2, tokens a CPU-second: transformers, {way}"
            yield title, rates["ours"], rates[way], ratio, None, ">= 1.1", agree, ratio >= 1.1

    def bert(self):
        workload = self.workload("squad", "pytorch", self.options.questions, 32)
        yield self.compare("DistilBERT: padded to 384", workload, "padded_loop", 1.6)

    def frameworks(self):
        tasks = (
            ("squad", self.options.questions, WINDOWS),
            ("imagenet", self.images(IMAGES), IMAGES),
        )
        for task, dataset, samples in tasks:
            for framework in self.options.frameworks.split(","):
                workload = self.workload(task, framework, dataset, samples)
                title = f"{task}, {framework}: bare loop"
                yield self.compare(title, workload, "batch_loop", 0.97, BATCH_SIZES, CLOSE_ROUNDS)

    def null(self):
        race = Race(self.plain, synthetic(), {"min_query_count": 500_000}, "bare_callback")
        figures = race.run(0.5, self.options.rounds or 1)
        yield "no model: bare callback", *figures, ">= 0.5", None, figures[2] >= 0.5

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
        yield (
            "peak MB: 16 times the images",
            large,
            small,
            ratio,
            None,
            "<= 1.1",
            None,
            ratio <= 1.1,
        )


MEAN_PIXEL_MODEL = """
import sys, onnx.parser
onnx.save(onnx.parser.parse_model('''<ir_version: 8, opset_import: ["" : 13]>
mean (float[N, 3, 224, 224] pixels) => (float[N, 3, 1, 1] logits) {
    logits = GlobalAveragePool(pixels)
}'''), sys.argv[1])
"""


def main():
    parts = ["llm", "generators", "bert", "frameworks", "null", "memory"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(parts), default=parts)
    parser.add_argument("--rounds", type=int, help="the least number of rounds of each comparison")
    parser.add_argument("--frameworks", default="pytorch,onnxruntime,openvino")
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
    rows, started = [], time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        comparisons = Comparisons(options, Path(folder))
        for part in options.parts:
            for row in getattr(comparisons, part)():
                print(
                    f"{time.monotonic() - started:4.0f} s  {row[0]}: {row[3]:.2f}", file=sys.stderr
                )
                rows.append(row)
    headers = ["against", "harness", "peer", "ratio", "rounds", "target", "same scores", "met"]
    print(tabulate(rows, headers, floatfmt=".2f", missingval="-"))
    return 0 if all(met and agree is not False for *_, agree, met in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
