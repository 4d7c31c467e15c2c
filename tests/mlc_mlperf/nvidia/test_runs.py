"""The exact commands, against a stand-in for NVIDIA's Makefile."""

import json

import pytest

from tests.nvidia_smi import H100, plug_in

GPTJ = ("--model=gptj-99", "--category=datacenter", "--target_qps=2.5")
BERT = ("--model=bert-99", "--target_qps=100")
CONFS = (
    "--user_conf_path=TREE/build/mlc-run/user.conf "
    "--mlperf_conf_path=TREE/build/mlc-run/mlperf.conf --no_audit_verify"
)
FP8 = "SCRATCH/models/GPTJ-6B/fp8-quantized-ammo/GPTJ-FP8-quantized.unfinished"
QUANTIZE = (
    f"quantize --model_dir=SCRATCH/models/GPTJ-6B/checkpoint-final --output_dir={FP8} "
    "--dtype=float16 --qformat=fp8 --kv_cache_dtype=fp8"
)


def test_gptj_from_nothing_and_what_each_change_repeats(nvidia):
    nvidia.publish("r5.0")
    nvidia.run("_performance-only", *GPTJ)
    run_args = (
        "--benchmarks=gptj --scenarios=offline --gpu_batch_size=gptj:80 --use_fp8 --precision=fp8"
    )
    calibration = "SCRATCH/preprocessed_data/gptj/mlperf_gptj_openorca_calibration_1k"
    assert nvidia.commands == [
        "pip install git+https://github.com/NVIDIA/mitten.git@98bb85d",
        "build",
        "get_system_id",
        "add_custom_system",
        "get_system_id",
        "download_data gptj",
        "preprocess_data gptj",
        f"{QUANTIZE} --calib_dataset={calibration} --calib_size=1024",
        f"generate_engines {run_args}",
        f"run_harness {run_args} --test_mode=PerformanceOnly --offline_expected_qps=2.5 {CONFS}",
    ]
    assert nvidia.calls[1]["BUILD_TRTLLM"] == "1"
    assert {call["PIP_CONSTRAINT"] for call in nvidia.calls[:2]} == {"/dev/null"}
    system = "box-nvidia_original-gpu-tensorrt-vdefault-default_config"
    run = (
        nvidia.site.home
        / f"local/results/v5.0/test_results/{system}/gptj-99/offline/performance/run_1"
    )
    kept = {"mlperf_log_summary.txt", "mlperf_log_detail.txt", "console.out", "user.conf"}
    assert kept <= {path.name for path in run.iterdir()}
    assert json.loads((run / "measurements.json").read_text())["weight_data_types"] == "fp8"

    nvidia.run("_performance-only", *GPTJ)
    assert nvidia.actions == []
    note = f'--note=$(touch {nvidia.site.cwd}/ran) a;b #"\\'
    nvidia.run("_performance-only", *GPTJ, "--use_graphs", f"--extra_run_options='{note}'")
    assert nvidia.actions == ["generate_engines", "run_harness"]
    assert {"--use_graphs", note} <= set(nvidia.calls[1]["words"])
    assert not (nvidia.site.cwd / "ran").exists()
    # That engine took the first one's file name.
    nvidia.run("_performance-only", *GPTJ, "--rerun")
    assert nvidia.actions == ["generate_engines", "run_harness"]


def test_v4_code_on_a_listed_system(nvidia):
    nvidia.publish("r5.0-dev")
    flags = ("--model=gptj-99.9", "--scenario=SingleStream", "--target_latency=1.5", "--devices=0")
    nvidia.run("_performance-only,_r5.0-dev", *flags, env={"LISTED_AS": "DGX-H100_H100-SXM-80GBx1"})
    run_args = (
        "--benchmarks=gptj --scenarios=singlestream --config_ver=high_accuracy --gpu_batch_size=1 "
        "--use_fp8 --num_sort_segments=2 --skip_postprocess"
    )
    assert "add_custom_system" not in nvidia.actions
    assert nvidia.commands[-4:] == [
        QUANTIZE,
        f"onnx_tune --fp8-scalers-path={FP8}/rank0.safetensors --scaler=1.005 --index=15",
        f"generate_engines {run_args}",
        f"run_harness {run_args} --test_mode=PerformanceOnly "
        f"--single_stream_expected_latency_ns=1500000 {CONFS} --devices=0",
    ]


@pytest.mark.parametrize("choice", ["--num_gpus=1", "--devices=1"])
def test_the_description_counts_only_the_gpus_that_ran(nvidia, choice):
    plug_in(nvidia.site, H100, H100)
    nvidia.publish("r5.0")
    nvidia.run("_performance-only", *GPTJ, choice)
    (path,) = nvidia.site.home.glob("local/results/v5.0/test_results/*/system_meta.json")
    assert path.parent.name.endswith("num_gpus_1")
    assert json.loads(path.read_text())["accelerators_per_node"] == "1"


def test_v6_code_with_accuracy(nvidia):
    nvidia.publish("r6.0")
    commit = nvidia.commit("mlcommons/inference.git", "main", {"loadgen/mlperf.conf": ""})
    cmake = nvidia.site.root / "bin" / "cmake"
    cmake.write_text('#!/bin/sh\nexec python3 code/main.py cmake "$1"\n')
    cmake.chmod(0o755)
    pin = f"--adr.inference-source.sha={commit}"
    done = nvidia.run("_full", *BERT, pin, "--nvidia_system_name=Lab-1", "--num_gpus=1")
    assert nvidia.commands[1:6] == [
        "pip install TREE/3rdparty/mlc-inference/loadgen",
        "cmake -S",
        "cmake --build",
        "link_dirs",
        "build_harness",
    ]
    performance, accuracy = nvidia.calls[-2:]
    assert performance["SYSTEM_NAME"] == "Lab-1"
    expected = {
        "--gpu_batch_size=bert:1024",
        "--gpu_indices=0",
        "--min_duration=0",
        "--min_query_count=10",
    }
    assert expected <= set(performance["words"])
    assert "--test_mode=AccuracyOnly" in accuracy["words"]
    assert "90.5" in done.stdout


def test_compliance_uses_the_audit_targets_and_links_imagenet(nvidia):
    nvidia.publish("r5.1")
    images = nvidia.site.cwd / "imagenet"
    images.mkdir()
    (images / "ILSVRC2012_val_00000001.JPEG").touch()
    flags = (
        "--model=resnet50",
        "--imagenet_path=imagenet",
        "--division=closed",
        "--compliance=yes",
    )
    assert "1 of ImageNet's 50,000" in nvidia.run("_r5.1", *flags, code=1).stderr
    for number in range(2, 50_001):
        (images / f"ILSVRC2012_val_{number:08}.JPEG").touch()
    nvidia.run("_r5.1", *flags, "--target_qps=100", "--scratch_path=scratch")
    assert nvidia.actions[-2:] == ["run_audit_test01_once", "run_audit_test04_once"]
    assert "download_data" not in nvidia.actions
    assert (nvidia.site.cwd / "scratch/data/imagenet").resolve() == images
    assert list(
        nvidia.site.home.glob("local/results/**/TEST04/performance/run_1/mlperf_log_detail.txt")
    )


def test_a_default_batch_is_halved_until_it_fits_and_a_given_one_is_not(nvidia):
    nvidia.publish("r5.0")
    fits = {"FITS_BUILDING": "600", "FITS_RUNNING": "300"}
    err = nvidia.run("_performance-only,_r5.0", *BERT, env=fits).stderr
    assert "batch size 1024 ran out of GPU memory; trying 512" in err
    assert "batch size 512 ran out of GPU memory; trying 256" in err
    assert "--gpu_batch_size=bert:256" in nvidia.calls[-1]["words"]
    err = nvidia.run("_performance-only,_r5.0", *BERT, "--batch_size=700", env=fits, code=1).stderr
    assert nvidia.actions == ["generate_engines"]
    assert "the GPU ran out of memory" in err


def test_a_failed_step_is_repeated_alone(nvidia):
    nvidia.publish("r5.0")
    err = nvidia.run(
        "_performance-only,_r5.0", *BERT, env={"FAILS_AT": "download_model"}, code=1
    ).stderr
    assert "disk is full" in err
    err = nvidia.run("_performance-only,_r5.0", *BERT, env={"UNKNOWN": "1"}, code=1).stderr
    assert nvidia.actions == ["download_model", "preprocess_data", "generate_engines"]
    assert "no entry or no config for this machine" in err
