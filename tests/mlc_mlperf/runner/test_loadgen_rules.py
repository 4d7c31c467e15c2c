"""What a round's LoadGen applies, given mlcrun's user.conf, is what the round's rules ask for."""

import json
import subprocess
import sys

import pytest

from mlc_mlperf import rounds
from mlc_mlperf.plugins import Plugin
from mlc_mlperf.runner import conf
from mlc_mlperf.runner.plan import RunPlan
from tests.mlc_mlperf.plugins.built_in import plugins

# LoadGen reads its built-in rules once in a process, so each case gets a process of its own.
READ_SETTINGS = """
import json, os, sys, mlperf_loadgen as loadgen
for arguments in json.load(sys.stdin):
    if os.fork():
        os.wait()
        continue
    read = loadgen.TestSettings()
    read.FromConfig(*arguments)
    bounds = {"target_latency": read.server_target_latency_ns}
    if read.use_token_latencies:
        bounds = {"ttft_latency": read.ttft_latency, "tpot_latency": read.tpot_latency}
    found = {
        "bounds": {name: ns / 1e6 for name, ns in bounds.items()},
        "tokens": read.use_token_latencies,
        "whole passes": getattr(read, "sample_concatenate_permutation", True),  # not always exposed
        "loaded": read.performance_sample_count_override,
        "queries": read.min_query_count,
    }
    print(json.dumps(found), flush=True)
    os._exit(0)
"""
# MLCommons' checker allows 60 s here, and mlcrun leaves LoadGen's own bound as it is.
STRICTER = {"dlrm-v3 Server": {"target_latency": 80}}


def valid_runs(round):
    """Yield each benchmark's plan in Offline, and in each kind of Server that any round has."""
    variant = Plugin("mine", facts={"checker_name": "resnet50"})  # under a key of its own
    for plugin in (*plugins("benchmark").values(), variant):
        plan = RunPlan({"benchmark": plugin}, round.name, "", execution_mode="valid")
        for scenario in ("Offline", *rounds.SERVERS) if plan.is_in_round else ():
            if scenario == "Offline" or plan.rules_of_server(scenario).latency_bounds_ms(scenario):
                yield plan, scenario


def check_round(round, folder, python=sys.executable, env=None):
    runs = {f"{plan.benchmark.name} {name}": (plan, name) for plan, name in valid_runs(round)}
    calls = []
    for case, (plan, scenario) in runs.items():
        key = rounds.loadgen_key(plan.benchmark.loadgen_name, scenario)
        kind = rounds.loadgen_scenario(scenario)
        settings = conf.missing_rules(plan, scenario) | conf.performance_settings(plan, scenario, 1)
        (folder / case).write_text(conf.conf_text(key, kind, settings))
        calls.append((str(folder / case), key, kind))
    lines = subprocess.check_output(
        [python, "-c", READ_SETTINGS], input=json.dumps(calls), env=env, text=True
    ).splitlines()
    applied = dict(zip(runs, map(json.loads, lines), strict=True))
    for case, (plan, scenario) in runs.items():
        found, rules = applied[case], plan.rules
        assert found["tokens"] >= rules.token_latencies, case
        assert found["whole passes"] >= rules.equal_issue, case
        if plan.benchmark.ability:  # another harness may bring its own number
            assert found["loaded"] >= plan.loaded_samples(scenario), case
        if scenario == "Offline":
            assert found["queries"] >= rules.offline_samples, case
        else:
            bounds = plan.rules_of_server(scenario).latency_bounds_ms(scenario)
            assert found["bounds"] == STRICTER.get(case, bounds), case
    return applied


def test_the_installed_loadgen_applies_the_newest_rounds_rules(tmp_path):
    found = check_round(rounds.newest_round(), tmp_path)["qwen3-vl-235b-a22b Interactive"]
    assert (found["bounds"], found["loaded"]) == ({"target_latency": 1500}, 8000)
    assert found["whole passes"]


@pytest.mark.model
@pytest.mark.parametrize("round", rounds.all_rounds(), ids=lambda round: round.name)
def test_each_rounds_loadgen_applies_its_rules(model_site, tmp_path, round):
    exports = model_site.exports("--tags=get,loadgen", f"--version={round.loadgen}")
    python = model_site.exports("--tags=get,python3")["MLC_PYTHON_BIN_WITH_PATH"]
    env = {"PYTHONPATH": exports["MLC_MLPERF_LOADGEN_PYTHONPATH"]}
    assert "llama2-70b-99 Interactive" in check_round(round, tmp_path, python, env)
