"""The usage of the commands that carry a request elsewhere, or repeat it."""

from __future__ import annotations

from mlc.cli.usage import USAGE, Usage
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
_EXPERIMENTS = {"--tags=TAGS": "The same as the bare word: tags, labels, a name or a uid"}

EVERY_USAGE = {
    **USAGE,
    **{(action, "script"): Usage("TAGS", *row, runs=True) for action, row in _ELSEWHERE.items()},
    ("list", "experiment"): Usage("[TAGS]", "List experiments", _EXPERIMENTS),
    ("find", "experiment"): Usage("TAGS", "Print the paths of experiments", _EXPERIMENTS),
    ("show", "experiment"): Usage(
        "TAGS",
        "Show an experiment's rows",
        {**_EXPERIMENTS, "--csv=PATH, --html=PATH": "Export the rows"},
    ),
    ("rm", "experiment"): Usage(
        "[TAGS]",
        "Delete experiments",
        {**_EXPERIMENTS, "--force, -f": "Do not ask", "--all": "Every experiment, as with no tags"},
    ),
    ("export", "cache"): Usage(
        "FILE [TAGS]",
        "Write a request's downloads to one file, for a machine with no network",
        {
            "--from_lock=FILE": "Take the request from a lock or a run's id",
            "--force, -f": "Replace FILE",
        },
        runs=True,
    ),
    ("import", "cache"): Usage("FILE", "Take an exported file's downloads into this home"),
    ("replay", ""): Usage(
        "FILE|ID",
        "Repeat a run from its lock, and name what differs",
        {"--strict": "Fail if anything differs"},
        runs=True,
    ),
}
