"""What a first run on NVIDIA's own stack depends on."""

import os
import subprocess
from pathlib import Path

import pytest

from mlc_mlperf import rounds
from mlc_mlperf.nvidia import build, data, releases

MAKEFILE = """\
export PATH := /usr/local/cuda/bin:$(PATH)
build:
\tsudo update-alternatives --set gcc {0}
\tsudo update-alternatives --set g++ {0}
\t@cd . && gcc && cc && g++ && c++
"""


def test_the_compiler_is_changed_without_sudo(tmp_path):
    source, compiler = tmp_path / "clone/closed/NVIDIA", tmp_path / "gcc-9"
    source.mkdir(parents=True)
    (source / "Makefile").write_text(MAKEFILE.format(compiler))
    compiler.write_text("#!/bin/sh\necho nine\n")
    compiler.chmod(0o755)
    build.copy_source(tmp_path / "clone", tmp_path / "tree")
    assert "sudo" not in (tmp_path / "tree/Makefile").read_text().replace(str(tmp_path), "")
    said = subprocess.check_output(["make", "-s"], cwd=tmp_path / "tree", text=True)
    assert said.split() == ["nine"] * 4


@pytest.mark.outside
@pytest.mark.parametrize("name", releases.LOADGEN_COMMITS)
def test_loadgen_is_built_with_the_round_s_seeds(name):
    if not (checkout := os.environ.get("MLC_TEST_INFERENCE_REPO")):
        pytest.skip("MLC_TEST_INFERENCE_REPO names no checkout of mlcommons/inference")
    file = f"{releases.LOADGEN_COMMITS[name]}:loadgen/mlperf.conf"
    conf = subprocess.check_output(["git", "-C", checkout, "show", file], text=True)
    for key, seed in rounds.load_round(name).seeds.items():
        assert f"*.*.{key} = {seed}\n" in conf


def test_gptj_is_planned_as_our_download_unless_the_scratch_folder_has_one(site):
    def plan():
        flags = ("--implementation=nvidia", "--model=gptj-99", "--gpu_memory=80", "--dry_run")
        scratch = f"--scratch_path={site.root / 'scratch'}"
        return site.run("run-mlperf,inference,_performance-only", *flags, scratch).stdout

    assert "gpt-j-model-checkpoint" in plan()
    (site.root / "scratch" / data.GPTJ).mkdir(parents=True)
    assert "gpt-j-model-checkpoint" not in plan()


def test_the_link_to_gptj_follows_the_download(tmp_path):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        data.link_fetched_gptj(tmp_path, tmp_path / name)
        assert Path(tmp_path, data.GPTJ).resolve() == tmp_path / name
