import re

import pytest

from mlc.cli import target_usage
from mlc.experiment import sweep
from mlc.targets.slurm import options as slurm
from mlc.targets.ssh import options as ssh
from tests.site import ROOT

FAMILIES = {
    "Sweep": ({f"exp_{name}" for name in sweep.FLAGS}, "experiments.md"),
    "Slurm": ({f"slurm_{name}" for name in slurm.FLAGS}, "clusters.md"),
    "Remote": ({*(f"remote_{name}" for name in ssh.FLAGS), *ssh.PLAIN_FLAGS}, "clusters.md"),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_help_and_the_manual_have_the_flags_that_are_taken(family):
    taken, page = FAMILIES[family]
    in_help = re.findall(r"--(\w+)", " ".join(target_usage.FAMILIES[family]))
    assert set(in_help) - {"exp"} == taken
    manual = (ROOT / "docs" / page).read_text(encoding="utf-8")
    assert {name for name in taken if f"_{name.partition('_')[2]}" not in manual} == set()
