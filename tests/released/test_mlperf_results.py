"""Results and targets that 0.1.0 stored are found again: same folders, equal settings."""

import json
import shutil
from pathlib import Path

import pytest

from mlc_mlperf.runner import layout
from tests.mlc_mlperf.runner.rigs import plan_for

RESULTS = Path(__file__).parent / "0.1.0/home/local/results/v5.0"
RUN = "run-mlperf,inference"


@pytest.mark.model
def test_a_finished_run_is_shown_again_and_its_target_is_used(model_site):
    results = Path(shutil.copytree(RESULTS, model_site.root / "results"))
    flags = ["--model=gptj-99", "--hw_name=sample", f"--results_dir={results}"]
    records = {path: path.read_text() for path in results.rglob("mlcrun-phase.json")}
    done = model_site.run(RUN, *flags, "--test_query_count=2")
    assert "performance, accuracy: finished earlier" in done.stderr
    assert {path: path.read_text() for path in results.rglob("mlcrun-phase.json")} == records

    model_site.run(f"{RUN},_performance-only", *flags, "--test_query_count=1")
    (target,) = RESULTS.glob("targets/*/*/offline.json")
    (record,) = results.glob("test_results/*/*/offline/performance/mlcrun-phase.json")
    assert json.loads(record.read_text())["target"] == json.loads(target.read_text())["target"]


@pytest.mark.parametrize(
    ("variations", "flags", "parts", "folder"),
    [
        ("official", {}, [], "box-mlcrun-cpu-onnxruntime-v1.2-default_config/resnet50"),
        ("short", {"framework": "tf"}, [], "box-mlcrun-cpu-tf-v1.2-default_config/resnet50-short"),
        (
            "",
            {"model": "gptj-99", "precision": "bfloat16", "beam_size": 2, "threads": 3}
            | {"num_workers": 4, "batch_size": 5},
            ["stand-in"],
            "box-mlcrun-cpu-pytorch-v1.2-batch_size_5_threads_3_num_workers_4_beam_size_2_"
            "precision_bfloat16/gptj-99-trial",
        ),
        (
            "official",
            {"model": "bert-99", "device": "cuda", "num_gpus": 2, "checkpoint": "org/model"},
            ["unofficial"],
            "box-mlcrun-gpu-pytorch-v1.2-num_gpus_2/bert-99-unofficial-79b901",
        ),
        (
            "",
            {"implementation": "nvidia", "devices": "0,2,3", "use_graphs": True},
            [],
            "box-nvidia_original-gpu-tensorrt-v1.2-num_gpus_3/resnet50",
        ),
    ],
)
def test_folders_keep_their_names(tmp_path, variations, flags, parts, folder):
    plan = plan_for(variations, results_dir=str(tmp_path), **flags)
    assert (
        layout.model_folder(plan, tmp_path, "1.2+cpu", parts) == tmp_path / "test_results" / folder
    )


@pytest.mark.parametrize(
    ("flags", "sizes"),
    [
        ("--model=resnet50", {"Offline": 1, "SingleStream": 1, "MultiStream": 1}),
        ("--model=resnet50 --category=datacenter --framework=pytorch", {"Server": 8}),
        ("--model=resnet50 --framework=openvino", {"Offline": 8, "MultiStream": 8}),
        ("--model=bert-99 --framework=openvino", {"Offline": 1}),
        ("--model=gptj-99", {"Offline": 16, "SingleStream": 1}),
        ("--model=gptj-99 --beam_size=4", {"Offline": 4}),
        ("--model=llama3_1-8b", {"Offline": 16, "Server": 16}),
        ("--model=gptj-99 --device=cuda --gpu_memory=40", {"Offline": 5, "SingleStream": 1}),
        ("--model=llama3_1-8b --device=cuda --gpu_memory=140", {"Offline": 48}),
    ],
)
def test_default_batch_sizes_are_kept_since_they_are_among_the_settings(site, flags, sizes):
    text = site.run(f"{RUN},_all-scenarios", *flags.split(), "--dry_run").stdout
    text = " ".join(text.replace(":", "").split()) + " "
    for scenario, size in sizes.items():
        assert f"{scenario} batch size {size} " in text
