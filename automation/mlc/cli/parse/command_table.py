"""Every command, its other spellings, and the function that carries it out."""

from __future__ import annotations

from mlc.target_table import NESTINGS, SLURM, SWEEP, Nesting, short_command

# A sweep here or on Slurm is run by this process. Any other nesting is handed to its outer target.
_SWEEPS: dict[Nesting, str] = {(SWEEP,): "sweep:here", (SLURM, SWEEP): "sweep:on_slurm"}


def _handler(nesting: Nesting) -> str:
    return _SWEEPS.get(nesting, "run:run_on_target")


# (action, target): "module:function" under mlc.cli.commands. The target may be empty.
COMMANDS = {
    ("run", "script"): "run:run_script",
    ("find", "script"): "find_script:find_script",
    ("list", "script"): "scripts:list_scripts",
    ("show", "script"): "scripts:show",
    ("add", "script"): "scripts:add",
    ("cp", "script"): "scripts:copy",
    ("mv", "script"): "scripts:move",
    ("rm", "script"): "scripts:remove",
    ("doc", "script"): "scripts:document",
    ("lint", "script"): "lint:lint",
    ("lint", ""): "lint:lint",
    ("help", "script"): "help:script_help",
    ("help", ""): "help:overview",
    **{(action, "script"): _handler(nesting) for action, nesting in NESTINGS.items()},
    ("list", "experiment"): "experiments:list_experiments",
    ("find", "experiment"): "experiments:find",
    ("show", "experiment"): "experiments:show",
    ("rm", "experiment"): "experiments:remove",
    ("add", "repo"): "repos:add",
    ("pull", "repo"): "repos:pull",
    ("list", "repo"): "repos:list_repos",
    ("find", "repo"): "repos:find",
    ("show", "repo"): "repos:show",
    ("rm", "repo"): "repos:remove",
    ("test", "script"): "testing:test_script",
    ("test", "core"): "testing:test_core",
    ("graph", "script"): "graph:graph",
    ("list", "cache"): "cache:list_entries",
    ("find", "cache"): "cache:find",
    ("show", "cache"): "cache:show",
    ("rm", "cache"): "cache:remove",
    ("mark-tmp", "cache"): "cache:mark_tmp",
    ("prune", "cache"): "prune:prune",
    ("list", "run"): "run_records:list_runs",
    ("show", "run"): "run_records:show",
    ("rm", "run"): "run_records:remove",
    ("completion", ""): "completion:completion",
    ("reindex", ""): "repos:reindex",
    ("replay", ""): "replay:replay",
    ("export", "cache"): "offline_bundle:export_cache",
    ("import", "cache"): "offline_bundle:import_cache",
    ("doctor", ""): "doctor:doctor",
}

_ACTION_SPELLINGS = {"search": "find", "docker-run": "docker", "apptainer-run": "apptainer"}
_TARGET_SPELLINGS = {
    "repos": "repo",
    "scripts": "script",
    "runs": "run",
    "experiments": "experiment",
}

SHORT_COMMANDS = {
    "mlcr": ("run", "script"),
    "cmr": ("run", "script"),
    "mlcp": ("pull", "repo"),
    "mlct": ("test", "script"),
    **{short_command(nesting): (action, "script") for action, nesting in NESTINGS.items()},
}
SHORT_COMMANDS["mlcres"] = SHORT_COMMANDS["mlcrse"]  # mlcflow has both


def action_named(word: str) -> str:
    word = word.replace("_", "-")
    return _ACTION_SPELLINGS.get(word, word)


def target_named(word: str) -> str:
    return _TARGET_SPELLINGS.get(word, word)
