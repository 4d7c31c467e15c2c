import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from mlc_mlperf import rounds
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.rounds import SCENARIOS, all_rounds, load_round, newest_round
from tests.mlc_mlperf.submission.samples import Desk

READ_SEEDS = """
import json, mlperf_loadgen as loadgen
settings = loadgen.TestSettings()
settings.FromConfig("/dev/null", "bert", "Offline")
print(json.dumps({key: getattr(settings, key) for key in dir(settings) if key.endswith("seed")}))
"""


@pytest.mark.parametrize("text", ["v5.0", "5.0", "r5.0", "r5.0-dev", "_r5.0-dev", "V5.0"])
def test_a_round_has_several_spellings(text):
    assert load_round(text).name == "v5.0"


@pytest.mark.parametrize("text", ["v4.0", "../v5.0", ""])
def test_an_unknown_round_lists_the_known(text):
    with pytest.raises(MlperfError) as refusal:
        load_round(text)
    assert "v4.1, v5.0, v5.1, v6.0, v6.1" in refusal.value.hint


def test_models_are_found_by_the_names_that_commands_use():
    assert (newest_round("gptj-99").name, newest_round("resnet50").name) == ("v5.0", "v6.1")
    names = [load_round("v5.1").benchmark(m).name for m in ("resnet50", "sdxl", "llama3_1-8b")]
    assert names == ["resnet", "stable-diffusion-xl", "llama3.1-8b"]
    with pytest.raises(MlperfError) as refusal:
        load_round("v5.1").benchmark("gptj-99")
    assert refusal.value.hint == "it is in v4.1, v5.0"


def test_the_category_decides_the_scenarios():
    gptj = load_round("v5.0").benchmark("gptj-99")
    assert gptj.required_scenarios("edge") == ["Offline", "SingleStream"]
    assert gptj.required_scenarios("edge,datacenter") == ["Offline", "Server", "SingleStream"]
    assert load_round("v5.1").benchmark("resnet").required_scenarios("datacenter") == []


@pytest.mark.parametrize("round", all_rounds(), ids=lambda round: round.name)
def test_a_rounds_file_refers_only_to_what_it_defines(round):
    assert set(round.model_names.values()) <= set(round.benchmarks)
    for benchmark in round.benchmarks.values():
        assert {name for names in benchmark.required.values() for name in names} <= set(SCENARIOS)
        assert set(benchmark.accuracy_max) <= set(benchmark.accuracy_min) | {"TOKENS_PER_SAMPLE"}
        assert all(
            re.compile(round.accuracy_patterns[m]).groups == 1 for m in benchmark.accuracy_min
        )
        assert ("TEST01" in benchmark.compliance) == bool(benchmark.test01_tolerance_percent)


def test_a_new_round_needs_only_a_file(tmp_path, monkeypatch):
    folder = Path(shutil.copytree(rounds.FOLDER, tmp_path / "rounds"))
    data = json.loads((folder / "v6.1.json").read_text())
    data["seeds"]["qsl_rng_seed"] = 7
    (folder / "v10.0.json").write_text(json.dumps({**data, "name": "v10.0"}))
    monkeypatch.setattr(rounds, "FOLDER", str(folder))
    desk = Desk(tmp_path, "v10.0")
    desk.system()
    desk.generate()
    assert (len(desk.scores()), newest_round().name) == (2, "v10.0")
    (folder / "v9.0.json").write_text(json.dumps({**data, "format": 2}))
    with pytest.raises(MlperfError, match="newer format"):
        load_round("v9.0")


@pytest.mark.model
@pytest.mark.parametrize("round", all_rounds(), ids=lambda round: round.name)
def test_each_rounds_loadgen_has_its_seeds(model_site, round):
    exports = model_site.exports("--tags=get,loadgen", f"--version={round.loadgen}")
    python = model_site.exports("--tags=get,python3")["MLC_PYTHON_BIN_WITH_PATH"]
    env = {"PYTHONPATH": exports["MLC_MLPERF_LOADGEN_PYTHONPATH"]}
    seeds = json.loads(subprocess.check_output([python, "-c", READ_SEEDS], env=env))
    assert {name: seeds[name] for name in round.seeds} == round.seeds
    assert {name: seeds[f"test05_{name}"] for name in round.test05_seeds} == round.test05_seeds


@pytest.mark.outside
@pytest.mark.skipif(
    "MLC_TEST_INFERENCE_REPO" not in os.environ, reason="set MLC_TEST_INFERENCE_REPO"
)
def test_loadgen_keys_are_those_of_mlperf_conf():
    conf = Path(os.environ["MLC_TEST_INFERENCE_REPO"], "loadgen/mlperf.conf").read_text()
    keys = {rules.loadgen_key for round in all_rounds() for rules in round.benchmarks.values()}
    without_settings = {key for key in keys if f"\n{key}." not in conf}
    assert without_settings == {"e2e-rag-db", "e2e-rag-qna", "qwen3.6-27b"}
