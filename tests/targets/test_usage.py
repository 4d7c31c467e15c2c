import pytest

from mlc.errors import UsageError
from mlc.experiment.sweep import SWEEP
from mlc.targets.docker.keys import DOCKER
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
    manual = (ROOT / "docs" / page).read_text(encoding="utf-8")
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
        ("mlcsd", "--remote_host=box", "leave it out"),
    ],
)
def test_a_flag_for_another_place_is_refused(site, command, flag, instead):
    shell_script(site, "a", "true")
    assert instead in site.mlc("t,a", flag, "--dry_run", command=command, code=2).stderr
