import inspect
from importlib.metadata import distribution

import pytest

from mlc.cli.parse.command_table import SHORT_COMMANDS
from mlc.errors import UsageError
from mlc.experiment.sweep import SWEEP
from mlc.target_table import LAYERS
from mlc.targets.docker.keys import DOCKER
from mlc.targets.interface import load_target
from mlc.targets.slurm.options import SLURM
from mlc.targets.ssh.options import COPY_BACK, REMOTE
from tests.site import ROOT
from tests.sweeps import shell_script


@pytest.mark.parametrize(
    ("family", "page"),
    [
        (DOCKER, "docker.md"),
        (SWEEP, "experiments.md"),
        (SLURM, "clusters.md"),
        (REMOTE, "clusters.md"),
        (COPY_BACK, "clusters.md"),
    ],
)
def test_the_manual_has_every_flag(family, page):
    manual = (ROOT / "docs/reference" / page).read_text(encoding="utf-8")
    starts = (f"--{family.prefix}", "`" if family is DOCKER else "`_")
    assert [n for n in family.meanings if not any(start + n in manual for start in starts)] == []


@pytest.mark.parametrize("name", ["A B", "1A", "A=B"])
def test_a_variable_needs_a_name_that_a_shell_takes(name):
    with pytest.raises(UsageError, match="--remote_env"):
        REMOTE.take({"remote_env": {name: "1"}}).variables("env")


def test_none_from_the_api_is_a_flag_that_was_not_given():
    flags = REMOTE.take({"remote_user": None, "remote_port": None})
    assert (flags.text("user"), flags.count("port")) == ("", 0)


@pytest.mark.parametrize(
    ("command", "flag", "instead"),
    [
        ("mlcsr", "--remote_host=box", "`mlc remote-slurm script`"),
        ("mlcrr", "--slurm_gpus=1", "`mlc remote-slurm script`"),
        ("mlcre", "--slurm_gpus=1", "`mlc remote-slurm-experiment script`"),
        ("mlcsd", "--remote_host=box", "`mlc remote-slurm-docker script`"),
    ],
)
def test_a_flag_for_another_place_is_refused(site, command, flag, instead):
    shell_script(site, "a", "true")
    assert instead in site.mlc("t,a", flag, "--dry_run", command=command, code=2).stderr


def test_every_short_command_is_installed():
    installed = {point.name for point in distribution("mlcrun").entry_points}
    assert installed == {*SHORT_COMMANDS, "mlc", "mlcflow", "cm"}


@pytest.mark.parametrize("layer", [layer for layer in LAYERS if layer.module], ids=lambda x: x.name)
def test_every_target_has_the_interface(layer):
    assert list(inspect.signature(load_target(layer).run).parameters) == ["handoff"]


def test_a_target_hands_on_the_layers_inside_it(site):
    shell_script(site, "a", "true")
    shown = site.mlc("t,a", "--docker_shm_size=1g", "--slurm_gpus=1", "--dry_run", command="mlcsd")
    inner = shown.stdout.partition("which runs: ")[2]
    assert inner.startswith("mlc docker script") and "--docker_shm_size=1g" in inner
    assert "--slurm" not in inner
