"""The usage of the commands that carry a request elsewhere, or sweep it."""

from __future__ import annotations

from mlc.cli.parse.usage import USAGE, Usage
from mlc.experiment import sweep
from mlc.targets.docker import keys as docker
from mlc.targets.slurm import options as slurm
from mlc.targets.ssh import options as ssh

DOCKER = docker.DOCKER.usage
APPTAINER = {"--apptainer_KEY=VALUE": "An input of the community library's Apptainer scripts"}
SWEEP = sweep.AXIS | sweep.SWEEP.usage
SLURM = slurm.SLURM.usage
REMOTE = ssh.REMOTE.usage | ssh.COPY_BACK.usage
FAMILIES = {"Docker": DOCKER, "Sweep": SWEEP, "Slurm": SLURM, "Remote": REMOTE}

_ELSEWHERE = {
    "docker": ("Run a script in a Docker container", DOCKER),
    "apptainer": ("Run a community script in an Apptainer container", APPTAINER),
    "experiment": ("Run a script over every combination of some flags' values", SWEEP),
    "slurm-run": ("Run a script as a Slurm job", SLURM),
    "slurm-docker": ("Run a script in Docker, as a Slurm job", SLURM | DOCKER),
    "slurm-apptainer": ("Run a script in Apptainer, as a Slurm job", SLURM | APPTAINER),
    "slurm-experiment": ("Run a sweep as a Slurm job array", SLURM | SWEEP),
    "remote-run": ("Run a script on another machine, over SSH", REMOTE),
    "remote-docker": ("Run a script in Docker on another machine", REMOTE | DOCKER),
    "remote-experiment": ("Run a sweep on another machine", REMOTE | SWEEP),
    "remote-slurm": ("Submit a Slurm job on another machine", REMOTE | SLURM),
    "remote-slurm-experiment": ("Submit a sweep on another machine", REMOTE | SLURM | SWEEP),
}

EVERY_USAGE = {
    **USAGE,
    **{(action, "script"): Usage("TAGS", *row, runs=True) for action, row in _ELSEWHERE.items()},
}
