"""The latency bounds that a round's LoadGen applies, given mlcrun's user.conf, are the rules'."""

import json
import subprocess
import sys

import pytest

from mlc_mlperf import rounds
from mlc_mlperf.runner import conf
from mlc_mlperf.runner.plan import RunPlan
from tests.mlc_mlperf.plugins.built_in import plugins

# LoadGen reads its built-in rules once in a process, so each case gets a process of its own.
READ_BOUNDS = """
import json, os, sys, mlperf_loadgen as loadgen
for path, key in json.load(sys.stdin):
    if os.fork():
        os.wait()
        continue
    read = loadgen.TestSettings()
    read.FromConfig(path, key, "Server")
    bounds = {"target_latency": read.server_target_latency_ns}
    if read.use_token_latencies:
        bounds = {"ttft_latency": read.ttft_latency, "tpot_latency": read.tpot_latency}
    print(json.dumps({name: ns / 1e6 for name, ns in bounds.items()}), flush=True)
    os._exit(0)
"""
# MLCommons' checker allows 60 s here, and mlcrun leaves LoadGen's own bound as it is.
STRICTER = {"dlrm-v3 Server": {"target_latency": 80}}


def check_bounds(round, folder, python=sys.executable, env=None):
    wanted, cases = {}, []
    for name, plugin in plugins("benchmark").items():
        plan = RunPlan({"benchmark": plugin}, round.name, "")
        for scenario in rounds.SERVERS if plan.is_in_round else ():
            if bounds := plan.rules_of_server(scenario).latency_bounds_ms(scenario):
                case = f"{name} {scenario}"
                key = rounds.loadgen_key(plan.benchmark.loadgen_name, scenario)
                text = conf.conf_text(key, "Server", conf.missing_rules(plan, scenario))
                (folder / case).write_text(text)
                wanted[case] = STRICTER.get(case, bounds)
                cases.append((str(folder / case), key))
    lines = subprocess.check_output(
        [python, "-c", READ_BOUNDS], input=json.dumps(cases), env=env, text=True
    ).splitlines()
    assert dict(zip(wanted, map(json.loads, lines), strict=True)) == wanted
    return wanted


def test_the_installed_loadgen_applies_the_newest_rounds_bounds(tmp_path):
    checked = check_bounds(rounds.newest_round(), tmp_path)
    assert checked["qwen3-vl-235b-a22b Interactive"] == {"target_latency": 1500}


@pytest.mark.model
@pytest.mark.parametrize("round", rounds.all_rounds(), ids=lambda round: round.name)
def test_each_rounds_loadgen_applies_its_bounds(model_site, tmp_path, round):
    exports = model_site.exports("--tags=get,loadgen", f"--version={round.loadgen}")
    python = model_site.exports("--tags=get,python3")["MLC_PYTHON_BIN_WITH_PATH"]
    env = {"PYTHONPATH": exports["MLC_MLPERF_LOADGEN_PYTHONPATH"]}
    assert "llama2-70b-99 Interactive" in check_bounds(round, tmp_path, python, env)
