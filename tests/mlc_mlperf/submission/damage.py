"""Ways to break one rule each in a sound tree."""

# ruff: noqa: E501  (a table reads best with one row to a line)

import codecs
import os
import re
import shutil
from dataclasses import dataclass, replace

from mlc_mlperf.submission.tree import Place
from tests.mlc_mlperf.submission.samples import (
    ACCURACY_LOG,
    DETAIL,
    RUN_LOG,
    RUN_SUMMARY,
    SUMMARY,
    edit_json,
    edit_log,
    record,
    responses,
    write,
)

ALL = ("v4.1", "v5.0", "v5.1", "v6.0", "v6.1")
OLD, NEW = ALL[:3], ALL[3:]


@dataclass
class Targets:
    """Results in a closed datacenter tree."""

    offline: Place  # has TEST01
    server: Place  # has a latency bound and, in v4.1, TEST04 and TEST05
    llm: Place  # a Server run with TEST06
    powered: Place

    @property
    def base(self):
        return self.offline.base

    def at(self, root):
        return Targets(*(replace(place, root=root) for place in vars(self).values()))


@dataclass
class Damage:
    name: str
    rule: str
    apply: object
    rounds: tuple = ALL
    lenient: tuple = ()  # the rounds whose official checker lets it pass


def substitute(path, pattern, text):
    changed, count = re.subn(pattern, text, path.read_text())
    assert count, f"{path} has no {pattern}"
    path.write_text(changed)


def append(path, text):
    path.write_text(path.read_text() + text)


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])


def add_mark(path):
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes())


def sparse(path):
    os.truncate(write(path, ""), (50 << 20) + 1)


def remove(*paths):
    for path in paths:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def rename(place, **names):
    for old, new in zip(place.folders, replace(place, **names).folders, strict=True):
        old.rename(new)


def measurements(place):
    return place.measurements / place.round.layout.measurements_files[0].format(system=place.system)


def describe(**fields):
    return lambda t: edit_json(t.offline.description, **fields)


def log(target, **values):
    return lambda t: edit_log(getattr(t, target).results / RUN_LOG, **values)


def scores(target, pattern, text):
    return lambda t: substitute(getattr(t, target).results / "accuracy/accuracy.txt", pattern, text)


def session(side, **fields):
    return lambda t: edit_json(t.powered.results / f"performance/power/{side}.json", **fields)


def differing_responses(t):
    folder = t.offline.compliance / "TEST01"
    write(folder / "verify_accuracy.txt", "TEST FAIL\n")
    baseline = (t.offline.results / "accuracy/accuracy.txt").read_text()
    write(folder / "accuracy/baseline_accuracy.txt", baseline)
    return write(folder / "accuracy/compliance_accuracy.txt", baseline)


def no_fallback(t):
    remove(differing_responses(t))


def worse_fallback(t):
    substitute(differing_responses(t), r"\d+\.\d+", "0.5")


def unused_system(t):
    shutil.copy(t.offline.description, t.base / "systems/idle.json")


def run_error(t):
    edit_log(t.offline.results / RUN_LOG, num_errors=1)
    append(t.offline.results / RUN_LOG, record("error", "lost", True))


def swapped_scenario(t):
    shutil.copy(replace(t.server, scenario="Offline").results / RUN_LOG, t.server.results / RUN_LOG)


FIRST_TOKEN = "result_first_token_99__00_percentile_latency_ns"
PER_TOKEN = "result_time_per_output_token_99__00_percentile_ns"
WITH_SERVER = ("v4.1", "v5.0")
POWERED = ("v4.1", "v5.0", "v5.1", "v6.1")  # the v6.0 reference data has broken checksums

# fmt: off
DAMAGES = [
    Damage("root-file", "tree/root-files", lambda t: write(t.offline.root / "notes.txt", "x"), lenient=NEW),
    Damage("division-file", "tree/division-files", lambda t: write(t.base.parent / "a.md", "x"), lenient=NEW),
    Damage("dot-file", "tree/dot-file", lambda t: write(t.base / ".DS_Store", "x"), lenient=NEW),
    Damage("space", "tree/space", lambda t: write(t.base / "read me.md", "x"), lenient=NEW),
    Damage("pycache", "tree/pycache", lambda t: write(t.llm.source / "__pycache__/a", "x"), lenient=NEW),
    Damage("empty-folder", "tree/empty-folder", lambda t: (t.base / "empty").mkdir(), lenient=NEW),
    Damage("broken-link", "tree/link", lambda t: (t.base / "link").symlink_to("gone"), lenient=NEW),
    Damage("large-file", "tree/size", lambda t: sparse(t.base / "large"), lenient=NEW),
    Damage("no-calibration", "tree/calibration", lambda t: remove(t.base / "calibration.md"), ALL[2:], NEW),
    Damage("unused-system", "tree/unused-system", unused_system, ALL[2:], NEW),
    Damage("no-description", "system/file", lambda t: remove(t.offline.description)),
    Damage("cut-description", "system/file", lambda t: cut(t.offline.description)),
    Damage("marked-description", "system/encoding", lambda t: add_mark(t.offline.description)),
    Damage("no-field", "system/field", describe(drop="host_processor_caches")),
    Damage("empty-field", "system/empty-field", describe(cooling="")),
    Damage("zero-accelerators", "system/empty-field", describe(accelerators_per_node=0)),
    Damage("number-for-text", "system/type", describe(framework=2.5), lenient=NEW),
    Damage("status", "system/status", describe(status="soon")),
    Damage("system-type", "system/system_type", describe(system_type="cloud")),
    Damage("division", "system/division", describe(division="open")),
    Damage("submitter", "system/submitter", describe(submitter="Another")),
    Damage("networked", "system/is_network", describe(is_network="True")),
    Damage("no-user-conf", "measurements/file", lambda t: remove(t.offline.measurements / "user.conf")),
    Damage("empty-readme", "measurements/empty-file", lambda t: write(t.offline.measurements / "README.md", "")),
    Damage("no-measurements", "measurements/file", lambda t: remove(measurements(t.offline))),
    Damage("empty-retraining", "measurements/empty-field", lambda t: edit_json(measurements(t.offline), retraining="")),
    Damage("no-source", "measurements/source", lambda t: remove(t.offline.source.parent)),
    Damage("trial", "measurements/unofficial", lambda t: write(t.offline.measurements / "mlcrun-result.json", {"format": 1, "official": False}), lenient=ALL),
    Damage("unknown-model", "coverage/model", lambda t: rename(replace(t.offline, scenario=""), model="alexnet")),
    Damage("wrong-category", "coverage/category", describe(system_type="edge")),
    Damage("no-server", "coverage/missing", lambda t: remove(*t.llm.folders)),
    Damage("unlisted-scenario", "coverage/scenario", lambda t: rename(t.llm, scenario="MultiStream")),
    Damage("low-accuracy", "accuracy/target", scores("offline", r"\d+\.\d+", "0.1")),
    Damage("long-answers", "accuracy/upper-limit", scores("llm", r"(tokens_per_sample': )[\d.]+", r"\g<1>999.0")),
    Damage("no-metric", "accuracy/metric", scores("llm", "rouge2", "bleu")),
    Damage("no-hash", "accuracy/hash", scores("offline", "hash=", "sum=")),
    Damage("whole-log", "accuracy/truncated", lambda t: write(t.offline.results / ACCURACY_LOG, responses(400))),
    Damage("empty-log", "accuracy/files", lambda t: write(t.offline.results / ACCURACY_LOG, ""), lenient=ALL),
    Damage("cut-accuracy-log", "accuracy/log", lambda t: cut(t.offline.results / ACCURACY_LOG), lenient=ALL),
    Damage("extra-accuracy-file", "accuracy/files", lambda t: write(t.offline.results / "accuracy/out", "x"), lenient=NEW),
    Damage("accuracy-error", "accuracy/loadgen-errors", lambda t: append(t.offline.results / "accuracy" / DETAIL, record("error", "lost", True))),
    Damage("part-of-dataset", "accuracy/dataset", lambda t: edit_log(t.offline.results / "accuracy" / DETAIL, qsl_reported_total_count=5, effective_accuracy_sample_count=5), NEW),
    Damage("invalid", "performance/valid", log("offline", result_validity="INVALID"), lenient=NEW),
    Damage("invalid-llm", "performance/valid", log("llm", result_validity="INVALID"), lenient=("v4.1", *NEW)),
    Damage("run-error", "performance/loadgen-errors", run_error, lenient=NEW),
    Damage("error-count", "performance/loadgen-errors", log("offline", num_errors=2), ("v5.1",)),
    Damage("nan", "performance/log", lambda t: append(t.offline.results / RUN_LOG, record("rate", 7).replace("7", "-nan"))),
    Damage("seed-off-by-one", "performance/seed", lambda t: log("offline", effective_qsl_rng_seed=t.offline.round.seeds["qsl_rng_seed"] + 1)(t)),
    Damage("schedule-seed", "performance/seed", log("offline", effective_schedule_rng_seed=0)),
    Damage("few-samples", "performance/samples", log("offline", effective_performance_sample_count=1)),
    Damage("short-duration", "performance/duration", log("offline", effective_min_duration_ms=599999)),
    Damage("small-query", "performance/offline-samples", log("offline", effective_samples_per_query=42)),
    Damage("latency-bound", "performance/latency", log("server", effective_target_latency_ns=10**11)),
    Damage("early-stopping", "performance/early-stopping", log("server", early_stopping_met=False), lenient=OLD),
    Damage("first-token", "performance/ttft", log("llm", **{FIRST_TOKEN: 2_000_000_000})),
    Damage("per-token", "performance/tpot", log("llm", **{PER_TOKEN: 200_000_000})),
    Damage("no-token-latencies", "performance/tokens", log("llm", requested_use_token_latencies=False)),
    Damage("unequal-issue", "performance/equal-issue", log("llm", effective_sample_concatenate_permutation=False), ALL[1:], NEW),
    Damage("other-scenario", "performance/scenario", swapped_scenario, WITH_SERVER, WITH_SERVER),
    Damage("extra-run-file", "performance/files", lambda t: write(t.offline.results / "performance/run_1/out", "x"), lenient=NEW),
    Damage("no-run-log", "performance/files", lambda t: remove(t.offline.results / RUN_LOG)),
    Damage("cut-run-log", "performance/log", lambda t: cut(t.offline.results / RUN_LOG)),
    Damage("cut-summary", "performance/log", lambda t: cut(t.offline.results / RUN_SUMMARY), lenient=ALL),
    Damage("cut-accuracy-summary", "accuracy/log", lambda t: cut(t.offline.results / "accuracy" / SUMMARY), lenient=ALL),
    Damage("cut-test01-summary", "compliance/log", lambda t: cut(t.offline.compliance / "TEST01" / RUN_SUMMARY), lenient=ALL),
    Damage("no-test01", "compliance/missing", lambda t: remove(t.offline.compliance / "TEST01")),
    Damage("no-test04", "compliance/missing", lambda t: remove(t.server.compliance / "TEST04"), ("v4.1",)),
    Damage("test05-seed", "compliance/seed", lambda t: edit_log(t.server.compliance / "TEST05" / RUN_LOG, effective_qsl_rng_seed=t.server.round.seeds["qsl_rng_seed"]), ("v4.1",)),
    Damage("test01-slow", "compliance/verdict", lambda t: write(t.offline.compliance / "TEST01/verify_performance.txt", "TEST FAIL\n")),
    Damage("test01-short", "compliance/duration", lambda t: edit_log(t.offline.compliance / "TEST01" / RUN_LOG, effective_min_duration_ms=1)),
    Damage("test01-no-fallback", "compliance/files", no_fallback),
    Damage("test01-fallback", "compliance/accuracy", worse_fallback),
    Damage("test06", "compliance/verdict", lambda t: substitute(t.llm.compliance / "TEST06/verify_accuracy.txt", "EOS check pass: True", "EOS check pass: False")),
    Damage("no-server-log", "power/files", lambda t: remove(t.powered.results / "performance/power/server.log")),
    Damage("no-readings", "power/readings", lambda t: write(t.powered.results / "performance/run_1/spl.txt", "none\n")),
    Damage("edited-readings", "power/checksum", lambda t: append(t.powered.results / "performance/run_1/spl.txt", "\n"), POWERED),
    Damage("other-session", "power/session", session("client", session_name="another"), POWERED),
    Damage("debug-server", "power/session", session("server", debug=True), POWERED),
    Damage("clocks", "power/clock", session("server", phases=dict.fromkeys(("ranging", "testing"), [[0, 0]] * 4)), POWERED),
    Damage("no-analyser", "measurements/power-files", lambda t: remove(t.powered.measurements / "analyzer_table.md"), lenient=NEW),
]

HARMLESS = {
    "unknown-field": describe(colour="blue"),
    "submitter-case": lambda t: describe(submitter=t.offline.submitter.upper())(t),
    "trace-file": lambda t: write(t.offline.results / "performance/run_1/mlperf_log_trace.json", "{}"),
    "root-readme": lambda t: write(t.offline.root / "README.md", "x"),
    "crlf": lambda t: [substitute(p, "\n", "\r\n") for p in (t.offline.description, t.offline.results / RUN_LOG, t.offline.results / "accuracy/accuracy.txt")],
    "lower-case-scenario": lambda t: rename(t.offline, scenario="offline"),
    "test01-fallback": differing_responses,
}
# fmt: on
