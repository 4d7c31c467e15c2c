"""Other makers' cards, and the build of a framework that fits a card."""

import importlib.util
import json
import os
import shutil
from types import SimpleNamespace

import pytest

import mlc
from mlc.gpus import Gpu
from tests.package_index import PackageIndex
from tests.site import ROOT


def script(alias):
    spec = importlib.util.spec_from_file_location(alias, ROOT / "script" / alias / "customize.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def put(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def build_for(framework, driver, capability, python=None):
    cards = json.dumps([Gpu(0, "", "Card", 16, driver, capability)._asdict()])
    inputs = {"device": "cuda", "frameworks": [framework], "cards": cards, "python": python}
    return script("choose-framework-build").run(SimpleNamespace(inputs=inputs))[
        "MLC_FRAMEWORK_BUILD"
    ]


@pytest.mark.parametrize(
    ("framework", "driver", "capability", "build"),
    [
        ("pytorch", "535.183.01", "7.0", "cuda12"),
        ("pytorch", "580.65.06", "7.0", "cuda12"),
        ("onnxruntime", "570.86.15", "9.0", "cuda12"),
        ("pytorch", "580.65.06", "12.0", "cuda"),
        ("pytorch", "", "", "cuda"),
        ("tf", "580.65.06", "9.0", "cuda12"),
        ("text", "470.57.02", "3.7", "cuda"),
    ],
)
def test_the_build_fits_the_driver_and_the_card(framework, driver, capability, build):
    assert build_for(framework, driver, capability) == build


@pytest.mark.parametrize(
    "machine",
    [("pytorch", "470.57", "8.0"), ("pytorch", "570.86", "12.0"), ("vllm", "535.183", "7.0")],
)
def test_without_one_only_the_user_s_python_goes_on(machine):
    with pytest.raises(mlc.Error, match=f"no build of {machine[0]} .* driver {machine[1]}"):
        build_for(*machine)
    assert build_for(*machine, python="/opt/env/bin/python") == "cuda"


def test_other_builds_come_from_pytorch_s_index_without_cuda_13_s_pins(site, server, index):
    index.add("transformers")
    index.add("cuda-toolkit", "12.6.3")
    index.add("nvidia-cudnn-cu12", "9.10.2.21")
    index.add("onnxruntime-gpu", "1.26.0")
    index.add("onnxruntime-gpu", "1.32.0")
    PackageIndex(server, "/whl/cu126").add(
        "torch", "2.13.0+cu126", requires=["cuda-toolkit==12.6.3"]
    )
    site.env["MLC_PYTORCH_CPU_INDEX"] = f"{server.url}/whl/cpu"
    exports = site.exports("get,python-env", "--sets=pytorch,onnxruntime", "--device=cuda12")
    packages = json.loads(exports["MLC_PYTHON_ENV_PACKAGES"])
    assert (packages["torch"], packages["onnxruntime-gpu"]) == ("2.13.0+cu126", "1.26.0")
    refusal = site.run("get,python-env", "--sets=pytorch", "--device=rocm", code=1).stderr
    assert "cannot find torch==2.13.0+rocm7.2" in refusal


def test_amd_s_cards_come_from_the_kernel_s_nodes(tmp_path, monkeypatch):
    nodes = "sys/class/kfd/kfd/topology/nodes"
    put(tmp_path, {f"{nodes}/0/properties": "simd_count 0\ndrm_render_minor 0\n"})
    for n in (1, 2, 3, 10):
        facts = (
            f"simd_count 1216\ndrm_render_minor {127 + n}\nunique_id {n}\ngfx_target_version 90010"
        )
        bank = f"size_in_bytes {64 << 30}"
        put(
            tmp_path,
            {f"{nodes}/{n}/properties": facts, f"{nodes}/{n}/mem_banks/0/properties": bank},
        )
    put(tmp_path, {f"dev/dri/renderD{minor}": "" for minor in (128, 130, 137)})
    monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "1,2")
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "1")
    [gpu] = script("mlperf-device-rocm").survey(tmp_path).gpus
    assert (gpu.uuid, gpu.name, gpu.memory_gib) == ("GPU-000000000000000a", "AMD GPU gfx90a", 64)


def test_intel_s_gpu_and_npu_come_from_the_kernel(tmp_path):
    for address, kind, name in (("02.0", "drm", "renderD128"), ("0b.0", "accel", "accel0")):
        device = tmp_path / f"sys/devices/0000:00:{address}"
        put(device, {"vendor": "0x8086\n", "device": "0x7d1d\n"})
        (folder := tmp_path / "sys/class" / kind / name).mkdir(parents=True)
        (folder / "device").symlink_to(device)
    (device / "driver").symlink_to(tmp_path / "sys/bus/pci/drivers/intel_vpu")
    [gpu] = script("mlperf-device-xpu").from_kernel(tmp_path)
    [npu] = script("mlperf-device-npu").survey(tmp_path).gpus
    assert gpu.unified and npu.name == "Intel NPU 0x7d1d" and npu.memory_gib == gpu.memory_gib > 1


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--device=rocm --model=gptj-99", "Needs: download 6."),
        ("--device=rocm", "onnxruntime, rocm, float32"),
        ("--device=cuda --framework=tf --execution_mode=fast", "tf for CUDA 12"),
        ("--device=xpu --framework=openvino", "openvino, xpu, float32"),
        ("--device=npu --framework=openvino", "openvino, npu, float16"),
        ("--device=mps --model=gptj-99 --framework=transformers-serve", "transformers, to install"),
        (
            "--device=cuda --framework=tf --execution_mode=fast",
            "tensorflow and what it needs (3.6 GB)",
        ),
    ],
)
def test_each_device_has_a_plan(site, flags, words):
    done = site.run("run-mlperf,inference", *flags.split(), "--gpu_memory=32", "--dry_run")
    assert words in done.stdout


def test_a_card_without_nvidia_smi_is_described_by_flags(site):
    folders = site.env["PATH"].split(os.pathsep)
    site.env["PATH"] = os.pathsep.join(f for f in folders if not shutil.which("nvidia-smi", path=f))
    request = ("detect,gpu", "--required", "--gpu_memory=32")
    assert "both --gpu_name and --gpu_memory" in site.run(*request, code=1).stderr
    assert site.exports(*request, "--gpu_name=Jetson AGX Xavier")["MLC_GPU_MEMORY_TIER"] == "32"
