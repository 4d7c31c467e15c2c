"""Model-written results in LoadGen's formats. Nothing here was measured."""

import hashlib
import json
from dataclasses import replace

from mlc_mlperf.rounds import load_round
from mlc_mlperf.submission.checker import check_tree
from mlc_mlperf.submission.generator import generate
from mlc_mlperf.submission.options import parse_options
from mlc_mlperf.submission.request import SubmissionRequest
from mlc_mlperf.submission.system_identity import SystemOverrides

DETAIL = "mlperf_log_detail.txt"
SUMMARY = "mlperf_log_summary.txt"
RUN_SUMMARY = f"performance/run_1/{SUMMARY}"
RUN_LOG = f"performance/run_1/{DETAIL}"
ACCURACY_LOG = "accuracy/mlperf_log_accuracy.json"
SCORES = {
    "resnet": "accuracy=76.078%, good=38039, total=50000",
    "bert": '{"exact_match": 83.6, "f1": 90.85}',
    "3d-unet": "Accuracy: mean = 0.86170, kidney = 0.9347, tumor = 0.7887",
    "llama2": "{'rouge1': 44.5, 'rouge2': 22.1, 'rougeL': 28.7, 'tokens_per_sample': 290.0}",
    "gpt-oss": "{'exact_match': 83.1, 'tokens_per_sample': 5000.0}",
    "dlrm-v3": "metric/lifetime_ne/rating: 0.87\nmetric/lifetime_accuracy/rating: 0.7\n"
    "metric/lifetime_gauc/rating: 0.79",
    "stable": "Accuracy Results: {'FID_SCORE': 23.5, 'CLIP_SCORE': 31.7}",
}
TOKEN_VERDICT = (
    "First token check pass: True\nEOS check pass: True\nSample length check pass: True\n"
)
VERDICT_FILES = {
    "TEST07": "verify_accuracy.txt",
    "TEST08": "verify_accuracy.txt",
    "TEST09": "verify_output_len.txt",
}
MEASUREMENTS = {
    "input_data_types": "int8",
    "retraining": "no",
    "starting_weights_filename": "weights.onnx",
    "weight_data_types": "int8",
    "weight_transformations": "quantisation",
}
NOON = 1767268800  # 2026-01-01 12:00 UTC, when every sample run begins


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def record(key, value, error=False):
    metadata = {"is_error": error, "is_warning": False}
    return f":::MLLOG {json.dumps({'key': key, 'value': value, 'metadata': metadata})}\n"


def edit_log(path, **values):
    """Set keys of a detail log; `__` stands for a dot, and None removes the key."""
    values = {key.replace("__", "."): value for key, value in values.items()}
    lines = path.read_text().splitlines(keepends=True)
    kept = [line for line in lines if not any(f'"key": "{key}"' in line for key in values)]
    kept += [record(key, value) for key, value in values.items() if value is not None]
    path.write_text("".join(kept))


def edit_json(path, drop=None, **values):
    data = {**json.loads(path.read_text()), **values}
    write(path, {key: value for key, value in data.items() if key != drop})


def responses(count):
    rows = (f'{{ "seq_id" : {n}, "qsl_idx" : {n}, "data" : "{n:08X}" }}' for n in range(count))
    return "[\n" + ",\n".join(rows) + "\n]\n"


def write_logs(folder, benchmark, scenario, seeds):
    values = {
        "sut_name": "sample",
        "qsl_reported_total_count": benchmark.dataset_size,
        "requested_use_token_latencies": benchmark.token_latencies,
        "effective_scenario": "Server" if scenario == "Interactive" else scenario,
        "effective_samples_per_query": {"Offline": 600000, "MultiStream": 8}.get(scenario, 1),
        "effective_target_latency_ns": benchmark.latency_ns.get(scenario, 0),
        "effective_min_duration_ms": 600000,
        "effective_min_query_count": 1,
        "effective_performance_sample_count": benchmark.performance_samples,
        "effective_sample_concatenate_permutation": True,
        **{f"effective_{name}": seed for name, seed in seeds.items()},
        "power_begin": "01-01-2026 12:00:00.000",
        "power_end": "01-01-2026 12:10:00.000",
        "result_validity": "VALID",
        "early_stopping_met": True,
        "early_stopping_latency_ss": 2_000_000,
        "early_stopping_latency_ms": 2_500_000 if scenario == "SingleStream" else 10_000_000,
        "result_query_count": 300000,
        "result_samples_per_second": 1000.0,
        "result_completed_samples_per_sec": 800.0,
        "result_tokens_per_second": 30000.0,
        "result_completed_tokens_per_second": 24000.0,
        "result_qps_without_loadgen_overhead": 510.5,
        "result_mean_query_latency_ns": 8_000_000,
        "result_first_token_99.00_percentile_latency_ns": 400_000_000,
        "result_time_per_output_token_99.00_percentile_ns": 30_000_000,
    }
    write(folder / DETAIL, "".join(record(*pair) for pair in values.items()))
    summary = f"Scenario : {scenario}\nResult is : VALID\n\nNo errors encountered during test.\n"
    write(folder / SUMMARY, summary)


def write_run(system, version, model, scenario, benchmark=None, power=False):
    round = load_round(version)
    benchmark = round.benchmark(benchmark or model)
    folder = system / model / scenario
    scenario = {"singlestream": "SingleStream", "offline": "Offline"}.get(scenario, scenario)
    write(folder / "user.conf", "*.*.target_qps = 1000\n")
    write(folder / "measurements.json", MEASUREMENTS)
    for name in ("performance/run_1", "accuracy"):
        write_logs(folder / name, benchmark, scenario, round.seeds)
    write(folder / ACCURACY_LOG, responses(400))
    scores = next(text for name, text in SCORES.items() if benchmark.name.startswith(name))
    write(folder / "accuracy/accuracy.txt", scores + "\n")
    for name, numbers in benchmark.accuracy_files.items():
        for number in numbers:
            write(folder / "accuracy" / name / f"{number}.png", "an image")
    for test in benchmark.compliance:
        if test == "TEST06":
            write(folder / test / "verify_accuracy.txt", TOKEN_VERDICT)
            continue
        if test in VERDICT_FILES:
            write(folder / test / VERDICT_FILES[test], "Verifying.\nTEST PASS\n")
            write(folder / test / ACCURACY_LOG, responses(300))
            continue
        seeds = round.test05_seeds if test == "TEST05" else round.seeds
        write_logs(folder / test / "performance/run_1", benchmark, scenario, seeds)
        write(folder / test / "verify_performance.txt", "Verifying performance.\nTEST PASS\n")
        if test == "TEST01":
            write(folder / test / "verify_accuracy.txt", "Verifying accuracy.\nTEST PASS\n")
            write(folder / test / ACCURACY_LOG, responses(300))
    if power:
        write_logs(folder / "performance/ranging", benchmark, scenario, round.seeds)
        write_power(folder / "performance")
    return folder


def write_power(folder, ranging_watts=200):
    """Only the 100 W and 300 W count: not the readings at the edges, nor the negative one."""

    def readings(*watts):
        times = ("12:00:00.000", "12:01:00.000", "12:02:00.000", "12:03:00.000", "12:10:00.000")
        rows = zip(times, watts, strict=True)
        return "".join(f"Time,01-01-2026 {at},Watts,{w},Volts,230,Amps,1,PF,1\n" for at, w in rows)

    write(folder / "run_1/spl.txt", readings(9000, 100, -1, 300, 9000))
    write(folder / "ranging/spl.txt", readings(*[ranging_watts] * 5))
    for name in ("client.log", "server.log", "ptd_logs.txt"):
        write(folder / "power" / name, "a log\n")
    files = [path for path in folder.rglob("*") if path.suffix in (".txt", ".log")]
    phases = [[NOON + offset, 0] for offset in (-20, -10, 610, 620)]
    session = {
        "uuid": {"client": "a", "server": "b"},
        "session_name": "sample",
        "messages": [{"cmd": "stop", "reply": "OK"}],
        "phases": {"ranging": phases, "testing": phases},
        "results": {
            str(p.relative_to(folder)): hashlib.sha1(p.read_bytes()).hexdigest() for p in files
        },
    }
    for side in ("client", "server"):
        write(folder / f"power/{side}.json", session)


def write_system(results, version, models, name="box", category="edge", **fields):
    """`models` maps a model's folder to its scenarios."""
    known = load_round(version).system_fields
    description = {
        **dict.fromkeys(known["present"], ""),
        **dict.fromkeys(known["filled"], "1"),
        "system_name": name,
        "system_type": category,
        "status": "available",
        "division": "closed",
        "submitter": "Example",
        **fields,
    }
    write(results / name / "system_meta.json", description)
    for model, scenarios in models.items():
        for scenario in scenarios:
            write_run(results / name, version, model, scenario)
    return results / name


def snapshot(folder):
    """Every file's content, and every folder."""
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


class Desk:
    """A results folder and a submission folder, driven through the library."""

    def __init__(self, folder, version="v5.1"):
        self.results = folder / "results"
        self.root = folder / "tree"
        self.version = version
        self.notes = []

    def system(self, models=None, **fields):
        models = {"bert-99": ["Offline", "SingleStream"]} if models is None else models
        return write_system(self.results, self.version, models, **fields)

    def generate(self, division="", overrides=None, **options):
        overrides = replace(overrides or SystemOverrides(), division=division)
        request = SubmissionRequest(
            self.results, self.root, load_round(self.version), overrides, **options
        )
        with generate(request, self.notes.append) as draft:
            draft.install()
        return draft.changes

    def check(self, options="", **more):
        return check_tree(self.root, load_round(self.version), parse_options(options, **more))

    def scores(self):
        """Those of a tree that must pass."""
        verdict = self.check()
        assert verdict.errors == []
        return {result.place.label: result.score for result in verdict.accepted_results}
