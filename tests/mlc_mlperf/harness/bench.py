"""Runs the harness as a script does: a job file in, events and an outcome out."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import mlc_mlperf
from mlc_mlperf.harness import job as jobs

LOADGEN_MODELS = {"squad": "bert", "gptj": "gptj", "llama": "llama3_1-8b"}
SHORT_TEST = {"min_duration": 0, "min_query_count": 16, "sample_concatenate_permutation": 0}


def synthetic(workers=1, batch_size=0, **options):
    return jobs.Workload(
        "synthetic", "synthetic", workers=workers, batch_size=batch_size, options=options
    )


@dataclass
class Run:
    outcome: jobs.Outcome
    events: list
    folder: Path

    @property
    def detail(self):
        lines = (self.folder / "mlperf_log_detail.txt").read_text().splitlines()
        entries = [json.loads(line.removeprefix(":::MLLOG ")) for line in lines]
        assert not [entry for entry in entries if entry["metadata"]["is_error"]]
        return {entry["key"]: entry["value"] for entry in entries}

    @property
    def accuracy_log(self):
        return json.loads((self.folder / "mlperf_log_accuracy.json").read_text())

    @property
    def responses(self):
        return {entry["qsl_idx"]: bytes.fromhex(entry["data"]) for entry in self.accuracy_log}


class Bench:
    def __init__(self, root, python=sys.executable, path=()):
        self.root = root
        self.python = python
        package = str(Path(mlc_mlperf.__file__).parent.parent)
        self.env = {**os.environ, "PYTHONPATH": os.pathsep.join([package, *filter(None, path)])}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # or every run compiles its framework anew
        self._numbers = count()

    def folder(self):
        folder = self.root / f"job{next(self._numbers)}"
        folder.mkdir()
        return folder

    def start(self, job, folder):
        jobs.write_job(job, folder / "job.json")
        command = [self.python, "-m", jobs.MODULE, folder / "job.json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=self.root, env=self.env, text=True, **pipes)

    def finish(self, process, folder, fails=False):
        with process:
            output = process.stdout.read()
        outcome = jobs.read_outcome(folder / "job.json")
        assert (process.returncode, bool(outcome and outcome.error)) == (int(fails), fails), output
        return Run(outcome, list(filter(None, map(jobs.parse_event, output.splitlines()))), folder)

    def run(self, job, folder=None, fails=False):
        folder = folder or self.folder()
        return self.finish(self.start(job, folder), folder, fails)

    def test_job(self, workload, scenario="Offline", mode="performance", conf=None, **fields):
        folder = self.folder()
        lines = [f"*.*.{key} = {value}\n" for key, value in {**SHORT_TEST, **(conf or {})}.items()]
        (folder / "user.conf").write_text("".join(lines))
        model = LOADGEN_MODELS.get(workload.task, "resnet50")
        job = jobs.Measure(workload, scenario, mode, model, str(folder / "user.conf"), str(folder))
        return replace(job, **fields), folder

    def measure(self, *arguments, fails=False, **fields):
        return self.run(*self.test_job(*arguments, **fields), fails=fails)

    def score(self, workload, run):
        files = (str(run.folder / name) for name in ("mlperf_log_accuracy.json", "accuracy.txt"))
        return self.run(jobs.Score(workload, *files)).outcome.scores

    def convert(self, workload):
        if not jobs.needs_conversion(workload.framework, workload.model):
            return workload
        path = self.run(jobs.Convert(workload, str(self.folder() / "converted"))).outcome.path
        return replace(workload, model=path, tokenizer=workload.tokenizer or workload.model)

    def python_program(self, program, *arguments):
        """Run a helper in the benchmark's Python, and return what it printed."""
        command = [self.python, *map(str, (program, *arguments))]
        done = subprocess.run(command, env=self.env, cwd=self.root, text=True, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
