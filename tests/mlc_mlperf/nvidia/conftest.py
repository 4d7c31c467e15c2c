import json
import subprocess
from pathlib import Path

import pytest

from mlc_mlperf.nvidia.releases import IMAGE_VARIABLES, RELEASES
from tests.nvidia_smi import H100, plug_in

MAKEFILE = """\
SHELL := /bin/bash
MITTEN_PUBLIC_HASH := 98bb85d
build link_dirs build_harness:
\t@python3 code/main.py $@
download_data download_model preprocess_data:
\t@python3 code/main.py $@ $(BENCHMARKS)
generate_engines run_audit_test01_once run_audit_test04_once:
\t@python3 code/main.py $@ $(RUN_ARGS)
run_harness:
\t@echo "$(RUN_ARGS)" > /dev/null
\t@set -o pipefail && python3 code/main.py $@ $(RUN_ARGS) 2>&1 | tee $(LOG_DIR)/stdout.txt
.PHONY: build
"""
PROGRAMS = (
    "code/main.py",
    "code/gptj/tensorrt/onnx_tune.py",
    "scripts/get_system_id.py",
    "scripts/custom_systems/add_custom_system.py",
    "pip.py",
)


class Nvidia:
    """A site inside NVIDIA's image, where git finds stand-ins at the public addresses."""

    def __init__(self, site):
        self.site = site
        plug_in(site, H100)
        site.env.update(
            NVIDIA_PRODUCT_NAME="PyTorch",
            GIT_CONFIG_COUNT="1",
            GIT_CONFIG_KEY_0=f"url.file://{site.root}/github/.insteadOf",
            GIT_CONFIG_VALUE_0="https://github.com/",
        )

    def publish(self, round_tag):
        code, branch = RELEASES[round_tag]
        program = Path(__file__).with_name("stand_in.py").read_text()
        files = {"Makefile": MAKEFILE, "VERSION": code.version, **dict.fromkeys(PROGRAMS, program)}
        name = code.repository.removeprefix("https://github.com/")
        self.commit(name, branch, {f"closed/NVIDIA/{path}": text for path, text in files.items()})

    def commit(self, name, branch, files):
        folder = self.site.root / "github" / name
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for words in (["init", "-qb", branch], ["add", "."], ["commit", "-qm", "Stand in"]):
            subprocess.run([*git, *words], check=True)
        return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()

    def run(self, tags, *flags, **options):
        common = ("--implementation=nvidia", "--hw_name=box", "--test_query_count=10")
        if any(flag.startswith("--model=gptj") for flag in flags):
            common += self._in_place_of_the_download()
        done = self.site.run(f"run-mlperf,inference,{tags}", *common, *flags, **options)
        self.calls = [json.loads(line) for line in self.site.trace()]
        self.commands = [call["command"] for call in self.calls]
        self.actions = [command.split()[0] for command in self.commands]
        return done

    def _in_place_of_the_download(self):
        folder = self.site.root / "gptj"
        if not folder.exists():
            folder.mkdir()
            (folder / "config.json").write_text("{}")
        return (f"--adr.nvidia-model.checkpoint={folder}", "--adr.nvidia-model.derived=yes")


@pytest.fixture(autouse=True)
def outside_any_image(site):
    for name in (*IMAGE_VARIABLES, "MLPERF_SCRATCH_PATH"):
        site.env.pop(name, None)
    site.env["DOCKER_HOST"] = f"unix://{site.root}/docker.sock"


@pytest.fixture
def nvidia(site, outside_any_image):
    return Nvidia(site)
