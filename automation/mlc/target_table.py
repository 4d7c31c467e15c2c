"""The ways to run a request other than here and once, and how they nest.

The commands, their short forms, their help and the hints about their flags all follow from
`LEVELS`. The modules that a row names are imported only when they are needed.
"""

from __future__ import annotations

from itertools import product


class Layer:
    """A target, or the sweep. It takes the flags that start with `prefix`."""

    __slots__ = ("module", "name", "phrase", "prefix", "usage")

    def __init__(self, name: str, prefix: str, phrase: str, usage: str, module: str = "") -> None:
        self.name = name
        self.prefix = prefix
        self.phrase = phrase  # follows "Run a script" in help
        self.usage = usage  # the module whose USAGE describes its flags
        self.module = module  # the module that is its `mlc.targets.interface.Target`


REMOTE = Layer("remote", "remote_", "over SSH", "mlc.targets.ssh.options", "mlc.targets.ssh.target")
SLURM = Layer(
    "slurm", "slurm_", "through Slurm", "mlc.targets.slurm.options", "mlc.targets.slurm.target"
)
DOCKER = Layer(
    "docker", "docker_", "in Docker", "mlc.targets.docker.keys", "mlc.targets.docker.target"
)
APPTAINER = Layer(
    "apptainer", "apptainer_", "in Apptainer", "mlc.targets.apptainer", "mlc.targets.apptainer"
)
SWEEP = Layer("experiment", "exp_", "for each point of a sweep", "mlc.experiment.sweep")

# From the outside in. A command takes at most one layer from each level.
LEVELS = ((REMOTE,), (SLURM,), (DOCKER, APPTAINER, SWEEP))
LAYERS = [layer for level in LEVELS for layer in level]
TARGET_PREFIXES = tuple(layer.prefix for layer in LAYERS if layer.module)

Nesting = tuple[Layer, ...]  # outermost first; empty for a plain run


def action_of(nesting: Nesting) -> str:
    """Return the action that users type, such as `run`, `slurm-run` or `remote-slurm`."""
    names = [layer.name for layer in nesting]
    if len(nesting) < 2 and not set(nesting) & set(LEVELS[-1]):
        names.append("run")
    return "-".join(names)


def short_command(nesting: Nesting) -> str:
    """Return `mlc` and the initials of the action, such as `mlcsr`."""
    return "mlc" + "".join(word[0] for word in action_of(nesting).split("-"))


def summary_of(nesting: Nesting) -> str:
    return "Run a script " + ", ".join(layer.phrase for layer in reversed(nesting))


def with_layer(nesting: Nesting, added: Layer) -> Nesting:
    return tuple(layer for layer in LAYERS if layer is added or layer in nesting)


def command_for_flag(flag: str) -> str:
    """Return the short command that takes flags with this one's prefix, or nothing."""
    prefix = flag.partition("_")[0] + "_"
    return next((short_command((layer,)) for layer in LAYERS if layer.prefix == prefix), "")


_CHOICES = product(*((None, *level) for level in LEVELS))
NESTINGS = {
    action_of(nesting): nesting
    for choice in _CHOICES
    if (nesting := tuple(layer for layer in choice if layer))
}
