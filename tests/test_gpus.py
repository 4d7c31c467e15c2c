import json
import shutil
import subprocess

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc import gpus
from tests import nvidia_smi
from tests.nvidia_smi import GH200, H100, H200, L4, card, plug_in, unplug, uuid

SPLIT = card(
    "NVIDIA H200",
    "[Insufficient Permissions]",
    instances=[("2g.35gb", "MIG-b05c"), ("1c.3g.71gb", "MIG-be04")],
)


@pytest.fixture
def survey(tmp_path, monkeypatch):
    def look(*cards, visible=None, **options):
        monkeypatch.setenv("PATH", nvidia_smi.install(tmp_path, *cards, **options)["PATH"])
        return gpus.survey({} if visible is None else {"CUDA_VISIBLE_DEVICES": visible})

    return look


@pytest.mark.parametrize(
    ("gib", "tier"),
    [(22.0, 24), (79.1, 80), (80, 80), (95, 96), (139.8, 144), (268.6, 272), (4, 8)],
)
def test_memory_rounds_to_its_tier(gib, tier):
    assert gpus.memory_tier(gib) == tier


@pytest.mark.parametrize(
    ("selection", "indices"),
    [
        (None, [0, 1, 2]),
        ("2,0", [2, 0]),
        (" 1, 2", [1, 2]),
        ("0,2,-1,1", [0, 2]),
        ("1,7,0", [1]),
        (f"{uuid(2)},{uuid(0)[:10]}", [2, 0]),
        ("GPU-", []),
        ("", []),
        ("-1", []),
        ("NoDevFiles", []),
        ("0,0", []),
    ],
)
def test_cuda_visible_devices_selects_as_cuda_does(survey, selection, indices):
    found, problem, _ = survey(H100, H100, L4, visible=selection)
    assert [gpu.card for gpu in found] == indices
    assert ("CUDA_VISIBLE_DEVICES" in problem) == (not indices)


@pytest.mark.parametrize(("selection", "gib"), [(None, 35), ("1", 35), ("MIG-be04", 71), ("0", 79)])
def test_a_mig_instance_counts_with_its_own_memory(survey, selection, gib):
    [gpu] = survey(H100, SPLIT, visible=selection).gpus
    assert int(gpu.memory_gib) == gib


def test_mig_without_instances_is_no_gpu(survey):
    assert "no MIG instance" in survey(card("NVIDIA A100", 40960, instances=[])).problem


def test_unified_memory_is_the_hosts(survey):
    [gpu] = survey(card("NVIDIA GB10", "[N/A]", "12.1")).gpus
    assert gpu.memory_gib == pytest.approx(psutil.virtual_memory().total / 2**30, rel=0.01)
    assert "shared with the host" in str(gpu)


def test_an_old_driver_is_asked_only_what_it_knows(survey):
    [gpu] = survey(L4, lacks=["compute_cap", "mig.mode.current"]).gpus
    assert (gpu.name, gpu.capability) == ("NVIDIA L4", "")


def test_a_failing_tool_is_quoted(survey):
    said = "Failed to initialize NVML: Driver/library version mismatch"
    assert said in survey(fails=said).problem


def test_a_corrupted_inforom_hides_no_card(survey):
    assert len(survey(L4, L4, corrupted=True).gpus) == 2


def test_warnings_between_rows_are_skipped():
    text = "WARNING: infoROM is corrupted\n0, GPU-1, 1024, 550.1, [N/A], 7.5, A, B\r\n"
    assert [(gpu.name, gpu.memory_gib) for gpu in gpus.parse_cards(text)] == [("A, B", 1.0)]


@given(st.text("0123456789, \nGPU-MI[N/A]gb:()"), st.text("0123,- GPU"))
def test_any_output_and_selection_parse_to_listed_cards(text, selection):
    cards = gpus.parse_cards(text + "\n0, GPU-0, 1024, 550.1, Disabled, 7.5, T4")
    assert set(gpus.visible(cards, gpus.parse_instances(text, cards), selection)) <= set(cards)


CELLS = ["0", "1", "-1", "", "²", "[N/A]", "[Unknown Error]", "Enabled", "1024 MiB", "GPU-0", "8.9"]


@given(st.lists(st.lists(st.sampled_from(CELLS), min_size=6, max_size=8), max_size=4))
def test_any_cells_give_cards_that_can_be_described(rows):
    cards = gpus.parse_cards("\n".join(map(", ".join, rows)))
    assert len(cards) == sum(len(row) >= 7 and row[0] in ("0", "1") for row in rows)
    assert all(gpu.memory_gib in (None, 0, 1 / 1024, 1) and gpu.name in str(gpu) for gpu in cards)


def test_the_script_prints_and_exports_the_tier(site):
    plug_in(site, GH200)
    assert "NVIDIA GH200 480GB, 95.6 GiB; memory tier 96" in site.run("detect,gpu").stdout
    exports = site.exports("detect,gpu")
    assert [card["uuid"] for card in json.loads(exports.pop("MLC_GPU_CARDS"))] == [uuid(0)]
    assert exports == {
        "MLC_GPU_COUNT": "1",
        "MLC_GPU_NAME": "NVIDIA GH200 480GB",
        "MLC_GPU_MEMORY_GIB": "95.6",
        "MLC_GPU_MEMORY_TIER": "96",
        "MLC_GPU_DRIVER": "570.86.15",
        "MLC_GPU_COMPUTE_CAPABILITY": "9.0",
    }


def test_the_smallest_of_mixed_cards_decides(site):
    plug_in(site, H200, L4, H200)
    assert "memory tier 24 (the smallest card's)" in site.run("detect,gpu").stdout
    assert site.exports("detect,gpu", "--num_gpus=1")["MLC_GPU_MEMORY_TIER"] == "144"


def test_flags_describe_a_machine_that_is_not_this_one(site):
    unplug(site)
    assert site.exports("detect,gpu") == {"MLC_GPU_COUNT": "0"}
    flags = ("--gpu_memory=139.8", "--gpu_name=H200", "--num_gpus=8")
    exports = site.exports("detect,gpu", *flags)
    assert [exports[f"MLC_GPU_{key}"] for key in ("COUNT", "NAME", "MEMORY_TIER")] == [
        "8",
        "H200",
        "144",
    ]
    assert "No devices were found" in site.run("detect,gpu", "--required", *flags, code=1).stderr


def test_a_real_run_cannot_use_more_gpus_than_there_are(site):
    plug_in(site, L4)
    assert "1 x NVIDIA L4" in site.run("detect,gpu", "--required", "--num_gpus=2", code=1).stderr


@pytest.mark.gpu
@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")
def test_the_real_tool_agrees_with_its_own_listing():
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    found, problem, _ = gpus.survey({})
    assert found, problem
    assert all(gpu.uuid in listing and gpu.name in listing and gpu.memory_gib > 1 for gpu in found)
