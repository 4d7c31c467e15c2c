"""The flags of `run` that the engine itself reads. Validation and help both come from here."""

from __future__ import annotations

from mlc.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from mlc.resolve.values import Data

FOR_EVERY_SCRIPT = {
    "tags": "The script's tags and `_variations`, separated by commas",
    "repo": "Take the script from this repo (`builtin` for the built-in ones)",
    "env": "`--env.KEY=VALUE` sets a variable",
    "const": "`--const.KEY=VALUE` sets a variable that nothing can change",
    "adr": "`--adr.NAME.KEY=VALUE` changes the dependency NAME at any depth",
    "ad": "`--ad.NAME.KEY=VALUE` changes this script's own dependency NAME",
    "version": "The version wanted",
    "version_min": "The lowest version that will do",
    "version_max": "The highest version that will do",
    "version_max_usable": "The version to take when the default is above `--version_max`",
    "dry_run": "Print the plan; download, install and build nothing",
    "prefetch": "Fetch and build what the request needs; measure nothing",
    "offline": "Never touch the network, and list what is missing",
    "lock": "Write the run's lock to this file",
    "replay_lock": "Take package versions and downloads from this lock",
    "jobs": "How many `parallel_safe` dependencies run at once (default 8)",
    "new": "Build another cache entry, whatever exists",
    "renew": "Build the matching cache entry again in place",
    "skip_cache": "Neither read nor write the cache for this script",
    "force_cache": "Cache a script that has `can_force_cache`",
    "only_execute_from_cache": "Fail rather than build",
    "cache_expiration": "Let the new entry expire after this long (`30m`, `12h`, `7d`)",
    "extra_cache_tags": "Further tags that the cache entry must have",
    "quiet": "Never ask; take the first choice",
    "json": "Print the result as JSON (`-j`)",
    "verbose": "Show all output of every step, and tracebacks (`-v`)",
    "silent": "Show only warnings and errors (`-s`)",
    "time": "Print how long the run took",
    "space": "Print how much disk space the run took",
    "print_deps": "List the script's direct dependencies",
    "print_versions": "List the version of every script that ran",
    "dump_version_info": "Write those versions to `version_info.json`",
    "print_readme": "Write the commands that repeat the run to `README-mlc.md`",
    "print_env": "Print the variables that the script's step sees",
    "mlc_output": "Write the exports to `tmp-run-env.out` and `tmp-state.json`",
    "save_env": "Write the exports to `tmp-env.sh`",
    "shell": "Open a shell that has the exports",
    "pause": "Wait for Enter at the end",
    "mlc_input_file": "Read flags from a JSON or YAML file",
    "mlc_isolate": "Run in a throwaway home",
    "help": "Describe the script",
}

# Each of these sets `MLC_` + its name in upper case.
TO_ENV = {
    "input": "A file or text for the script",
    "output": "Where the script writes",
    "outdirname": "The folder to run the step in",
    "outbasename": "The name of the script's output",
    "search_folder_path": "A tree to search for a tool",
    "name": "A name that tells this cache entry from others",
    "skip_compile": "Ask the script not to compile",
    "skip_run": "Ask the script not to run its program",
    "skip_sudo": "Ask the script not to call sudo",
    "accept_license": "Accept the licence of what the script fetches",
    "skip_system_deps": "Ask the script not to install system packages",
    "git_ssh": "Clone over SSH",
    "gh_token": "A GitHub token",
    "hf_token": "A Hugging Face token",
    "verify_ssl": "Whether the script checks certificates",
}

FOR_OPEN_SCRIPTS = {
    **TO_ENV,
    "state": "`--state.KEY=VALUE` sets state",
    "const_state": "`--const_state.KEY=VALUE` sets state that nothing can change",
    "path": "Folders to look for a tool in",
    "folder": "A folder for the script",
    "skip_sys_utils": "Ask the script not to install system utilities",
    "fake_run": "Run the dependencies, but not the script",
    "fake_deps": "List the dependencies without running them",
    "ignore_script_error": "Go on when the run file fails",
    "dirty": "Keep the `tmp-*` files",
    "debug_script": "Print the step's shell wrapper",
    "debug_script_tags": "Print the wrapper of every script that has these tags",
}

# The flags that take a value, and what help calls it.
PLACEHOLDERS = {
    name: placeholder
    for placeholder, names in {
        "AGE": "cache_expiration",
        "FILE": "lock replay_lock mlc_input_file",
        "N": "jobs",
        "NAME": "name outbasename",
        "PATH": "folder outdirname output path search_folder_path",
        "REPO": "repo",
        "TAGS": "tags extra_cache_tags debug_script_tags",
        "TOKEN": "gh_token hf_token",
        "VALUE": "input",
        "VERSION": "version version_min version_max version_max_usable",
    }.items()
    for name in names.split()
}

SPELLINGS = {
    "add_deps": "ad",
    "add_deps_recursive": "adr",
    "h": "help",
    "j": "json",
    "prepare": "fake_run",
    "s": "silent",
    "v": "verbose",
}

# Every command takes these.
COMMON_FLAGS = ("json", "j", "quiet", "verbose", "v", "silent", "s")

# What the command line and `mlc.access` add to a request, which is no flag of the user's.
CARRIED = frozenset({"action", "automation", "details", "mlc_run_cmd", "target"})


def check_values(request: Data, flags: Collection[str]) -> None:
    """Refuse one of `flags` that was typed without its value, or a patch without its key."""
    for name, value in request.items():
        if name not in flags:
            continue
        if value is True and name in PLACEHOLDERS:
            hint = f"write `--{name}={PLACEHOLDERS[name]}`, with the `=`"
            raise UsageError(f"`--{name}` needs a value", hint=hint)
        patches = value if name in ("ad", "adr") and isinstance(value, dict) else {}
        for dependency, patch in patches.items():
            if patch is not None and not isinstance(patch, dict):
                raise UsageError(
                    f"`--{name}.{dependency}` needs a key",
                    hint=f"write it like `--{name}.{dependency}.version=3.12`",
                )
