import os
import re
from pathlib import Path
from unittest import mock

import pytest

from mlc.run.requests import prepare_request
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.nvidia import batch, config, data, releases
from mlc_mlperf.runner.hardware import parse_devices
from tests.nvidia_smi import B300, GH200, H200, L4, plug_in, unplug
from tests.site import ROOT

HARNESS_KEY = "MLC_MLPERF_NVIDIA_HARNESS_GPU_BATCH_SIZE"
REQUEST = [
    "--tags=run-mlperf,inference,_performance-only,_short",
    *("--division=closed", "--category=datacenter", "--device=cuda", "--model=gptj-99"),
    *("--implementation=nvidia", "--backend=tensorrt", "--scenario=Offline"),
    *("--execution_mode=test", "--power=no", "--adr.python.version_min=3.8", "--clean"),
    *("--compliance=no", "--quiet", "--time"),
]


def plan(site, *flags, **options):
    done = site.run(*REQUEST, *flags, "--dry_run", command="cm", **options)
    return done.stdout + done.stderr


def add_the_documented_gpu(site):
    page = (ROOT / "docs/reference/nvidia.md").read_text()
    text = re.search(r"```yaml file=\$MLC_REPOS/local/extends/my-gpu.yaml\n(.*?)```", page, re.S)[1]
    (site.home / "local/extends").mkdir(parents=True, exist_ok=True)
    (site.home / "local/extends/my-gpu.yaml").write_text(text)


def batch_size(text):
    return re.search(r"batch size:? +(\w+)", text)[1]


def test_a_gh200_starts_from_the_80_values_in_the_arm_image(site):
    plug_in(site, GH200)
    shown = plan(site)
    assert batch_size(shown) == "80"
    assert "starts from the 80 values" in shown
    assert "mlpinf-v5.0-cuda12.8-pytorch25.01-ubuntu24.04-aarch64-Grace-release" in shown
    assert batch_size(plan(site, "--batch_size=5")) == "5"


def test_a_gpu_that_is_not_there_is_refused_before_the_build(site):
    plug_in(site, H200, H200)
    no_engine = {"DOCKER_HOST": f"unix://{site.root}/absent.sock"}
    said = site.run(*REQUEST, "--devices=1,2", env=no_engine, code=2).stderr
    assert "choose among 0,1" in said


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--devices=first", "not a list of GPUs"),
        ("--devices=0,1 --num_gpus=1", "contradicts"),
        ("--use_deque_limit", "has no effect"),
        ("--extra_run_options='", "cannot split"),
    ],
)
def test_a_flag_that_cannot_work_is_bad_usage(site, flags, words):
    plug_in(site, H200, H200)
    assert words in plan(site, *flags.split(), code=2)


def test_an_h200_takes_the_nearest_tier_below_and_says_which(site):
    plug_in(site, H200)
    shown = plan(site)
    assert batch_size(shown) == "80"
    assert re.search(r"gpu_memory\.144.*gpu_memory\.96", shown)


def test_a_file_adds_a_gpu_on_the_next_run_beside_an_old_repo(site):
    plug_in(site, B300)
    assert batch_size(plan(site)) == "80"
    add_the_documented_gpu(site)
    old = site.root / "old"
    (old / "script/hello").mkdir(parents=True)
    (old / "cmr.yaml").write_text("alias: old\nuid: 0123456789abcdef\n")
    (old / "script/hello/_cm.yaml").write_text(
        "alias: hello\nuid: 1123456789abcdef\nautomation_alias: script\n"
        "automation_uid: 5b4e0237da074764\ntags: [hello]\n"
    )
    site.mlc("add", "repo", old, command="cm")
    assert batch_size(plan(site)) == "192"


def test_without_a_gpu_only_a_plan_can_be_made(site):
    unplug(site)
    assert batch_size(plan(site, "--gpu_memory=44.4")) == "14"
    err = site.run(*REQUEST, command="cm", code=1).stderr
    assert "needs an NVIDIA GPU" in err
    assert not list(site.home.glob("local/cache/*"))


def test_the_users_scratch_folder_follows_the_run_into_the_container(site):
    plug_in(site, H200)
    scratch = site.root / "scratch"
    shown = plan(site, env={"MLPERF_SCRATCH_PATH": str(scratch)})
    assert f"--env MLPERF_SCRATCH_PATH={scratch}" in shown
    assert f"source={scratch},target={scratch}" in shown


def test_the_file_also_reaches_a_script_that_keeps_the_size_elsewhere(site):
    variations = {
        "gptj_": {},
        "gptj-99": {"base": ["gptj_"]},
        "offline": {},
        "v5.0+": {},
        "gpu_memory.#": {},
        "gpu_memory.80,gptj_,offline": {"env": {HARNESS_KEY: "gptj:80"}},
    }
    alias = "app-mlperf-inference-nvidia"
    site.script(alias, run=f'echo "${HARNESS_KEY}" >> "$TRACE"', variations=variations)
    add_the_documented_gpu(site)
    for tier in (144, 272):
        site.run(f"t,{alias},_gptj-99,_offline,_v5.0+,_gpu_memory.{tier}")
    assert site.trace() == ["gptj:80", "gptj:192"]


def test_the_file_chooses_the_variation_by_which_such_a_script_caches_its_engines(site):
    variations = {
        **{name: {} for name in ("gptj_", "offline", "v5.0+", "run_harness", "gpu_memory.80")},
        "batch_size.#": {"group": "batch-size", "env": {"MLC_MODEL_BATCH_SIZE": "#"}},
        "gpu_memory.80,gptj_": {"default_variations": {"batch-size": "batch_size.gptj:80"}},
    }
    alias = "app-mlperf-inference-nvidia"
    site.script(alias, run='echo "$MLC_MODEL_BATCH_SIZE" >> "$TRACE"', variations=variations)
    add_the_documented_gpu(site)
    for more in ("_gpu_memory.144", "_gpu_memory.280", "_gpu_memory.280,_batch_size.5"):
        site.run(f"t,{alias},_gptj_,_offline,_v5.0+,_run_harness,{more}")
    assert site.trace() == ["gptj:80", "gptj:192", "5"]


def test_outside_nvidias_image_a_run_goes_to_docker(site):
    plug_in(site, H200)
    assert "no Docker daemon" in site.run(*REQUEST, code=1).stderr


@pytest.mark.parametrize(
    ("variations", "size"),
    [
        ("_gptj,_gpu_memory.80", "32"),
        ("_gptj,_gpu_memory.8", "left"),
        ("_resnet50,_gpu_memory.8", "32"),
        ("_bert,_server,_gpu_memory.24", "16"),
    ],
)
def test_rows_for_older_code_and_presets(site, variations, size):
    plug_in(site, L4)
    done = site.run(f"app,mlperf,inference,nvidia,{variations}", "--round=v4.1", "--dry_run")
    assert re.search(rf"batch size[ \w]*:? +{size}\b", done.stdout + done.stderr)


@pytest.mark.outside
@pytest.mark.skipif("MLC_TEST_AUTOMATIONS" not in os.environ, reason="set MLC_TEST_AUTOMATIONS")
def test_the_community_script_takes_any_tier_and_the_same_file(site):
    site.mlc("add", "repo", Path(os.environ["MLC_TEST_AUTOMATIONS"]))
    add_the_documented_gpu(site)
    tags = "reproduce,mlperf,inference,nvidia,_gptj-99,_offline,_v5.0,_gpu_memory."
    assert "gptj:80" in site.run(f"{tags}144", "--dry_run").stdout
    shown = site.run(f"{tags}272", "--dry_run").stdout
    assert re.search(r"_build_engine .*_batch_size.gptj:192", shown)
    assert not re.search(r"_batch_size\S*gptj:80", shown)
    for tier, size in ((144, '"gptj:80"'), (272, "gptj:192")):
        with mock.patch.dict(os.environ, site.env):
            env = prepare_request({"tags": f"{tags}{tier}"}).env
        assert env[HARNESS_KEY] == size


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("NVIDIA GeForce RTX 4090", 1),
        ("rtx_4090", 1),
        ("NVIDIA A100-SXM4-80GB", 2),
        ("NVIDIA L40S", 9),
    ],
)
def test_presets_match_whole_words_of_the_name(name, size):
    rows = batch.BatchSizeRows(size="9", presets="rtx_4090=1 a100=2 l4=3")
    assert batch.choose(None, rows, scenario="Offline", code="v5.0", gpu_name=name).size == size


def test_the_default_round_is_the_newest_that_has_the_model():
    assert [releases.default_round(family) for family in releases.FAMILIES] == [
        "v5.0",
        "v6.0",
        "v6.0",
    ]
    assert releases.release_for("r6.0-dev", "gptj").code.version == "v5.0"


def test_new_code_spells_high_accuracy_its_own_way():
    assert (
        "--accuracy_target=0.999"
        in config.HarnessConfig("v6.0", "bert", True, "Offline").arguments()
    )


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: releases.release_for("r5.1", "gptj"), "has no `gptj`"),
        (lambda: config.tuning_from({"use_deque_limit": True}, "bert", "v5.0"), "no effect"),
        (lambda: config.tuning_from({"use_graphs": False}, "bert", "v5.0"), "switch"),
        (lambda: parse_devices("0;1", None), "not a list"),
        (lambda: config.extra_from("--a='b"), "no closing quotation"),
        (
            lambda: batch.choose(
                None, batch.BatchSizeRows("big"), scenario="", code="v5.0", gpu_name=""
            ),
            "`big`",
        ),
    ],
)
def test_what_cannot_take_effect_is_refused(call, said):
    with pytest.raises(MlperfError, match=said):
        call()


def test_linking_never_replaces_a_users_files(tmp_path):
    (tmp_path / data.GPTJ).mkdir(parents=True)
    with pytest.raises(MlperfError, match="already there"):
        data.link(tmp_path, data.GPTJ, tmp_path / "other")
