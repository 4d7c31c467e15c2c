"""Every command, and the function that carries it out. A module loads only when it is called."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.cli.parse.call import Call
    from mlc.resolve.values import Data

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
    ("docker", "script"): "docker:docker_script",
    ("apptainer", "script"): "apptainer:apptainer_script",
    ("experiment", "script"): "sweep:here",
    ("slurm-experiment", "script"): "sweep:on_slurm",
    ("slurm-run", "script"): "slurm:on_slurm",
    ("slurm-docker", "script"): "slurm:on_slurm",
    ("slurm-apptainer", "script"): "slurm:on_slurm",
    ("remote-run", "script"): "remote:over_ssh",
    ("remote-experiment", "script"): "remote:over_ssh",
    ("remote-docker", "script"): "remote:over_ssh",
    ("remote-slurm", "script"): "remote:over_ssh",
    ("remote-slurm-experiment", "script"): "remote:over_ssh",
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
    "cmr": ("run", "script"),
    "mlca": ("apptainer", "script"),
    "mlcd": ("docker", "script"),
    "mlce": ("experiment", "script"),
    "mlcp": ("pull", "repo"),
    "mlcr": ("run", "script"),
    "mlcrd": ("remote-docker", "script"),
    "mlcre": ("remote-experiment", "script"),
    "mlcres": ("remote-slurm-experiment", "script"),
    "mlcrr": ("remote-run", "script"),
    "mlcrs": ("remote-slurm", "script"),
    "mlcrse": ("remote-slurm-experiment", "script"),
    "mlcsa": ("slurm-apptainer", "script"),
    "mlcsd": ("slurm-docker", "script"),
    "mlcse": ("slurm-experiment", "script"),
    "mlcsr": ("slurm-run", "script"),
    "mlct": ("test", "script"),
}


def action_named(word: str) -> str:
    word = word.replace("_", "-")
    return _ACTION_SPELLINGS.get(word, word)


def target_named(word: str) -> str:
    return _TARGET_SPELLINGS.get(word, word)


def split_command(words: list[str]) -> tuple[str, str, list[str]]:
    """The action, the target, and the words after them."""
    action, target = action_named(words[0]), target_named(words[1]) if words[1:] else ""
    if target and (action, target) in COMMANDS:
        return action, target, words[2:]
    if (action, "") in COMMANDS:
        return action, "", words[1:]
    from mlc.cli.parse.mistakes import unknown_command

    raise unknown_command(words)


def dispatch(call: Call, handler: str = "") -> Data:
    module, _, function = (handler or COMMANDS[call.action, call.target]).partition(":")
    carry_out = getattr(__import__(f"mlc.cli.commands.{module}", fromlist=[function]), function)
    result: Data = carry_out(call)
    return result
