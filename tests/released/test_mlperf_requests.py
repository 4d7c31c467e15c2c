"""`extends` files and MLPerf requests that were written for 0.1.0 mean what they meant there."""

import json

import pytest

RUN = "run-mlperf,inference"
FAMILIES = {"gptj": "gptj-99", "bert": "bert-99.9", "resnet50": "resnet50"}


def add_row(site, script, row, **env):
    path = site.home / "local/extends/my-gpu.yaml"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"extends": script, "variations": {row: {"env": env}}}))


def plan_on_gpu(site, *flags):
    done = site.run(RUN, "--device=cuda", *flags, "--dry_run")
    assert "nothing reads" not in done.stderr
    return " ".join(done.stdout.replace(":", "").split()) + " "


@pytest.mark.parametrize(
    ("row", "model", "memory"),
    [
        *[(f"gpu_memory.144,{family}", model, 150) for family, model in FAMILIES.items()],
        ("gpu_memory.144,llama3_1-8b,offline", "llama3_1-8b-edge", 144),
        ("gpu_memory.80,bert", "bert-99", 80),
        ("gpu_memory.80,bert,offline", "bert-99", 80),
    ],
)
def test_a_row_for_the_reference_implementation(site, row, model, memory):
    add_row(site, "app-mlperf-inference-reference", row, MLC_MLPERF_BATCH_SIZE=777)
    assert "batch size 777 " in plan_on_gpu(site, f"--model={model}", f"--gpu_memory={memory}")
    site.mlc("lint", "--repo=local")


@pytest.mark.parametrize(("family", "model"), FAMILIES.items())
def test_a_row_for_nvidia_s_implementation(site, family, model):
    row = f"gpu_memory.272,{family},offline"
    add_row(site, "app-mlperf-inference-nvidia", row, MLC_MLPERF_BATCH_SIZE=777)
    flags = ["--implementation=nvidia", f"--model={model}", "--gpu_memory=268.6"]
    assert "batch size 777 " in plan_on_gpu(site, *flags)
    site.mlc("lint", "--repo=local")


def test_a_row_leaves_smaller_cards_and_other_models_alone(site):
    add_row(site, "app-mlperf-inference-reference", "gpu_memory.48,bert", MLC_MLPERF_BATCH_SIZE=777)
    for model, memory, size in (("bert-99", 24, 64), ("bert-99", 80, 256), ("gptj-99", 48, 6)):
        text = plan_on_gpu(site, f"--model={model}", f"--gpu_memory={memory}")
        assert f"batch size {size} " in text


def test_a_preset_for_a_card_s_name(site):
    presets = {"MLC_MLPERF_BATCH_SIZE_PRESETS": "rtx_5090=12"}
    add_row(site, "app-mlperf-inference-nvidia", "gptj,offline", **presets)
    flags = ["--implementation=nvidia", "--model=gptj-99", "--gpu_name=RTX 5090", "--gpu_memory=32"]
    assert "batch size 12 " in plan_on_gpu(site, *flags)


@pytest.fixture
def with_community(site):
    """A repo with a script that answers to the same tags, as the community library has."""
    site.script(
        "run-mlperf-inference-app",
        tags=["run", "run-mlperf", "inference"],
        variations={"full": {}},
        run='echo theirs >> "$TRACE"',
    )
    return site


@pytest.mark.parametrize(
    "request_",
    [
        f"{RUN} --model=whisper",
        f"{RUN} --model=llama2-70b-99",
        f"{RUN},_full --model=retinanet --framework=onnxruntime",
        f"{RUN} --model=llama3_1-8b --framework=vllm",
        f"{RUN} --model=bert-99 --framework=deepsparse",
        f"{RUN} --model=resnet50 --implementation=nvidia",
        f"{RUN} --model=resnet50 --implementation=intel",
        f"{RUN} --model=resnet50 --device=rocm",
    ],
)
def test_what_went_to_the_community_library_still_goes_there(with_community, request_):
    assert "--repo=builtin" in with_community.run(*request_.split()).stderr
    assert with_community.trace() == ["theirs"]


@pytest.mark.parametrize(
    "request_",
    [
        f"{RUN} --model=gptj-99",
        f"{RUN},_full --model=bert-99 --framework=onnxruntime --device=cuda",
        f"{RUN} --model=resnet50 --implementation=nvidia --repo=builtin",
    ],
)
def test_what_the_built_in_script_took_still_goes_to_it(with_community, request_):
    assert "batch size" in with_community.run(*request_.split(), "--dry_run").stdout
