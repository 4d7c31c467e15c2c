"""Device plug-ins, rows of batch sizes, and the list of all plug-ins."""

import json

import pytest

from tests.mlc_mlperf.runner.vendors import RUN, add_device, add_implementation, measure


def plan_of(site, *request, code=0):
    done = site.run(*request, "--dry_run", code=code)
    return " ".join((done.stderr + done.stdout).replace(":", "").split()) + " "


def add_row(site, script, row, **env):
    path = site.home / "local/extends/my-gpu.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"extends": script, "variations": {row: {"env": env}}}))


def test_an_outside_device_s_cards_decide_the_batch_size(site):
    add_device(site, backends={"onnxruntime": "cpu"})
    assert "Offline batch size 256 " in plan_of(site, f"{RUN},_x1")
    refusal = plan_of(site, f"{RUN},_x1,_pytorch", code=2)
    assert "`pytorch` cannot use the device `x1`" in refusal and "x1/meta.yaml" in refusal
    add_device(site, build="acme")
    assert "x1/meta.yaml `facts.build` must be one of" in plan_of(site, f"{RUN},_x1", code=1)


@pytest.mark.parametrize(
    ("cards", "flags", "words"),
    [
        ("[]", [], "needs a card for `--device=x1`, and there is none"),
        ('[{"name": "X1", "memory_gib": 8}]', ["--num_gpus=2"], "more than there are"),
        ('[{"memory": 8}]', [], "script/x1` did not list its cards"),
        ('[{"name": "X1", "memory_gib": "8"}]', [], "script/x1` did not list its cards"),
        ("2", [], "script/x1` did not list its cards"),
    ],
)
def test_cards_that_cannot_serve_stop_the_run(site, cards, flags, words):
    add_implementation(site)
    add_device(site, cards=cards)
    assert words in measure(site, "--device=x1", *flags, code=1)["said"]
    assert site.trace() == []


def test_the_design_s_spelling_is_the_same_request(site):
    spelt = plan_of(site, f"{RUN},_cuda,_gptj-99,_gpu_memory.96")
    assert "reference, pytorch, cuda" in spelt and "Offline batch size 12 " in spelt


@pytest.mark.parametrize("key", ["MLC_MLPERF_BATCH_SIZE", "MLC_MLPERF_LOADGEN_MAX_BATCHSIZE"])
@pytest.mark.parametrize(
    ("script", "flags"),
    [
        ("run-mlperf-inference", []),
        ("run-mlperf-inference", ["--implementation=nvidia"]),
        ("app-mlperf-inference-reference", []),
        ("app-mlperf-inference-nvidia", ["--implementation=nvidia"]),
    ],
)
def test_a_user_s_row_sets_the_batch_size_of_its_card_and_model(site, script, flags, key):
    add_row(site, script, "gpu_memory.96,cuda,gptj-99", **{key: 777})
    text = plan_of(site, f"{RUN},_cuda,_gptj-99,_gpu_memory.96", *flags)
    assert "batch size 777 " in text and "warning" not in text
    assert "777" not in plan_of(site, f"{RUN},_cuda,_gptj-99,_gpu_memory.80", *flags)
    site.mlc("lint", "--repo=local")


def test_the_flag_beats_a_row_and_a_row_beats_a_preset(site):
    add_row(site, "run-mlperf-inference", "gpu_memory.40,bert-99", MLC_MLPERF_BATCH_SIZE=777)
    request = (f"{RUN},_cuda,_bert-99", "--gpu_memory=40", "--gpu_name=A100")
    assert "batch size 777 " in plan_of(site, *request, "--implementation=nvidia")
    assert "batch size 3 " in plan_of(site, *request, "--batch_size=3")


def test_a_row_reaches_an_outside_implementation(site):
    add_implementation(site)
    add_device(site)
    add_row(site, "run-mlperf-inference", "gpu_memory.32,x1,acme", MLC_MLPERF_BATCH_SIZE=7)
    measure(site, "--device=x1", variations=",_performance-only")
    assert site.trace() == ["performance --batch=7"]


@pytest.mark.parametrize(
    "script",
    ["run-mlperf-inference", "app-mlperf-inference-reference", "app-mlperf-inference-nvidia"],
)
def test_a_row_s_unread_key_is_reported(site, script):
    add_row(site, script, "gpu_memory.96,cuda,gptj-99", MLC_MLPERF_BATCHSIZE=777)
    flags = ["--implementation=nvidia"] if "nvidia" in script else []
    assert "MLC_MLPERF_BATCHSIZE" in plan_of(site, f"{RUN},_cuda,_gptj-99,_gpu_memory.96", *flags)
    assert "MLC_MLPERF_BATCHSIZE" in site.mlc("lint", "--repo=local", code=1).stdout


def test_one_command_lists_what_goes_together_and_names_what_is_broken(site):
    add_implementation(site)
    add_device(site, backends={"openvino": "cpu"})
    add_device(site, name="x2", has_cards="many")
    done = site.run("list-mlperf")
    rows = {line.split()[0]: line for line in done.stdout.splitlines() if line}
    assert "onnxruntime" in rows["resnet50"] and "onnxruntime" not in rows["gptj-99"]
    assert "x1" in rows["openvino"] and "cuda" not in rows["openvino"]
    assert "rgat" in rows["acme"] and "test-repo" in rows["x1"]
    assert "x2/meta.yaml: `facts.has_cards` must be true or false" in done.stderr


def test_a_device_name_that_matches_nothing_is_blamed_on_the_file_that_has_it(site):
    facts = {"abilities": ["network"], "devices": ["x2"]}
    code = {"backend.py": "def version(): ...\ndef load_network(workload): ...\n"}
    site.script("rt", tags=["mlperf-backend"], sealed=True, offers=True, facts=facts, files=code)
    assert "`facts.devices` lists x2, which no plug-in" in plan_of(site, f"{RUN},_rt", code=1)
    add_device(site, backends={"rt": "x3"})
    assert "`facts.backends.rt` is `x3`, which is not" in plan_of(site, f"{RUN},_rt,_x1", code=1)
