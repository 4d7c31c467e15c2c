"""Systems for the runner's tests: one that works out its logs, and the real synthetic harness."""

import json
import os
import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np

from mlc_mlperf import logs, rounds
from mlc_mlperf.harness.job import Workload
from mlc_mlperf.runner import layout
from mlc_mlperf.runner.harness_process import HarnessProcess
from mlc_mlperf.runner.planner import make_plan
from mlc_mlperf.runner.reference import ReferenceHarness
from mlc_mlperf.runner.request import RunRequest
from mlc_mlperf.runner.scenario import run_scenario
from mlc_mlperf.runner.system_under_test import ResultMetadata, SpeedEstimate, SystemUnderTest
from tests.mlc_mlperf.plugins.built_in import built_in_offers
from tests.site import ROOT


def request_for(variations="", **flags):
    return RunRequest(flags, variations.split(), built_in_offers)


def plan_for(variations="", **flags):
    return make_plan(request_for(variations, **{"hw_name": "box", **flags}))


class Step:
    """As much of a script's step as the runner uses."""

    def __init__(self, root):
        self.root = root
        self.work_dir = root / "step"
        self.work_dir.mkdir(exist_ok=True)
        self.said = []
        self.note = self.warn = self.said.append

    def heard(self, text):
        return sum(text in line for line in self.said)

    def stage(self, package):
        return ROOT / "automation"

    def progress(self, label, total, unit):
        return nullcontext(SimpleNamespace(update=lambda done, total: None))

    def run(self, argv, *, env, cwd, on_line):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        env = {key: value for key, value in {**os.environ, **env}.items() if value is not None}
        done = subprocess.run(argv, env=env, cwd=cwd, **options)
        for line in done.stdout.splitlines():
            on_line(line)
        if done.returncode:
            raise RuntimeError(done.stdout)

    def measure(self, plan, system, parts=()):
        """Run the plan's first scenario, and return its folder."""
        scenario = plan.scenarios[0]
        folder = layout.model_folder(plan, self.root, "1", parts) / scenario.lower()
        run_scenario(plan, scenario, system, folder, self, ResultMetadata(list(parts)))
        return folder

    def harness(self, plan, batch_size=1, **options):
        workload = Workload("synthetic", "synthetic", batch_size=batch_size, options=options)
        return ReferenceHarness(
            plan, workload, HarnessProcess(self, sys.executable), {"options": options}
        )


def read_conf(path):
    lines = [line.split(" = ") for line in path.read_text().splitlines() if line[0] != "#"]
    return {key.rpartition(".")[2]: float(value) for key, value in lines}


class Formula(SystemUnderTest):
    """Answers `rate` samples a second, and keeps Server's bound up to `limit` queries a second."""

    def __init__(self, rate=100.0, limit=60.0, fails_at=None, estimates=True, name="a"):
        self.rate, self.limit, self.fails_at, self.estimates = rate, limit, fails_at, estimates
        self.settings = {"model": name}
        self.tests = []
        self.answer = lambda test, index: "00"
        self.audited_rate = rate

    @property
    def names(self):
        return [test.name for test in self.tests]

    def estimate(self, scenario):
        return SpeedEstimate(self.rate, 1 / self.rate, 1 / self.rate) if self.estimates else None

    def run(self, test):
        (test.output_dir / logs.SUMMARY).write_text("begun\n")
        if self.fails_at in (test.name, len(self.tests)):
            raise RuntimeError("the system broke")
        self.tests.append(test)
        records = [{"key": key, "value": value} for key, value in self._values(test).items()]
        lines = [f"{logs.MARKER} {json.dumps(record)}\n" for record in records]
        (test.output_dir / logs.DETAIL).write_text("".join(lines))
        entries = [json.dumps({"qsl_idx": n, "data": self.answer(test, n)}) for n in range(4)]
        (test.output_dir / logs.ACCURACY).write_text("[\n" + ",\n".join(entries) + "\n]\n")
        if test.mode == "accuracy":
            (test.output_dir / "accuracy.txt").write_text("accuracy=75.000%, good=3, total=4\n")

    def keeps_bound(self, rate, seconds):
        return rate <= self.limit

    def _values(self, test):
        rate = self.audited_rate if test.audit_config else self.rate
        duration = read_conf(test.user_conf).get("min_duration", 600_000)
        long_enough = {
            "Offline": test.target * 1.1 >= rate,
            "SingleStream": test.target <= 2 * 1000 / rate,
        }.get(test.scenario, True) or not duration
        on_time = test.scenario not in rounds.SERVERS or self.keeps_bound(
            test.target, duration / 1000
        )
        return {
            "effective_scenario": rounds.loadgen_scenario(test.scenario),
            "effective_min_duration_ms": duration,
            "effective_performance_sample_count": 1024,
            "effective_target_qps": test.target,
            "effective_target_latency_ns": 15e6,
            "result_validity": "VALID" if long_enough and on_time else "INVALID",
            "result_min_duration_met": long_enough,
            "result_perf_constraints_met": on_time,
            "result_samples_per_second": rate,
            "result_completed_samples_per_sec": min(rate, test.target),
            "result_mean_latency_ns": 1e9 / rate,
            "early_stopping_latency_ss": 1e9 / rate,
            "result_99.00_percentile_latency_ns": 10e6 if on_time else 40e6,
        }


class FixedDelay(Formula):
    """One server that takes `delay` seconds a query, simulated on LoadGen's own arrivals.

    A run of a few hundred queries is VALID only if none is late.
    """

    def __init__(self, plan, delay):
        super().__init__(rate=1 / delay)
        self.delay, self.bound = delay, plan.rules_of_server("Server").latency_ns["Server"] / 1e9
        self.seed = rounds.load_round(plan.round).seeds["schedule_rng_seed"]

    def arrivals(self, rate, seconds):
        """LoadGen draws each gap from two words of a Mersenne twister, as C++'s library does."""
        twister, times = np.random.RandomState(self.seed % 2**32), [0]
        while len(times) < 460 or times[-1] < seconds:
            low, high = map(int, twister.randint(2**32, size=2, dtype=np.uint32))
            times.append(times[-1] - np.log(1 - (low + high * 2**32) / 2**64) / rate)
        return times

    def keeps_bound(self, rate, seconds):
        free = 0
        for arrival in self.arrivals(rate, seconds):
            free = max(free, arrival) + self.delay
            if free - arrival > self.bound:
                return False
        return True
