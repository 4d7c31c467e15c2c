"""The `--remote_*` flags, and the ssh command that they stand for."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass, field
from typing import Any

from mlc import target_table
from mlc.errors import UsageError
from mlc.targets.flags import Family, Flags
from mlc.targets.shell_commands import with_pre_and_post_commands

DEFAULT_FOLDER = "mlc-remote-artifacts"

_CACHE_STAYS = "cache entries hold their own paths; carry downloads with `mlc export cache`"
REMOTE = Family(
    target_table.REMOTE.prefix,
    {
        "host=HOST": "The machine, as `ssh` names it. Required",
        "port=N": "ssh's `-p`",
        "user=NAME": "ssh's `-l`",
        "ssh_key_file=PATH": "ssh's `-i`",
        "ssh_config=PATH": "ssh's `-F`",
        "skip_host_verify": "Accept any host key",
        "client_refresh": "Use no shared connection",
        "python=PATH": "The Python there",
        "python_venv=NAME": "The name of mlcrun's environment there",
        "copy_directory=PATH": f"The folder to work in there (default `~/{DEFAULT_FOLDER}`)",
        "isolated": "Work in a temporary folder, and remove it afterwards",
        "isolated_base_dir=PATH": "Where to make that folder",
        "env.KEY=VALUE": "Set an environment variable there",
        "no_internet": "That machine has no network: fail where installing mlcrun would need pip",
        "pull_mlc_repos": "Update the repos here first",
        "copy_mlc_repos=yes|no": "`no` sends no repos, which leaves the built-in scripts",
        "pre_run_cmds=COMMAND": "Shell commands to run there before the request",
        "post_run_cmds=COMMAND": "Shell commands to run there after it",
        "shell=NAME": "The shell for those commands (default `bash`)",
    },
    hint="`mlcrr --help` lists them; any other option of ssh goes in its configuration",
    refused={
        "password": "ssh asks for the password itself, once a run; or use `--remote_ssh_key_file`",
        "mlcflow_upgrade": "the other machine always gets the mlcrun that runs here",
        "copy_back_mlc_cache": _CACHE_STAYS,
        "copy_back_mlc_cache_path": _CACHE_STAYS,
    },
)
# Community hooks pass these two without a prefix.
COPY_BACK = Family(
    "",
    {
        "files_to_copy_back=PATH": "Further paths to fetch",
        "path_to_copy_back_files=PATH": "Where to put them (default `.`)",
    },
)
USAGE = REMOTE.usage | COPY_BACK.usage
_PYTHONS = ("python3", "python3.13", "python3.12", "python3.11", "python3.10", "python")
NO_PYTHON = 97

# Reads the remote agent's modules from the first line of its input, and starts the last of them.
_LOADER = (
    "import json,sys,types;"
    "[exec(compile(s,n,'exec'),vars(sys.modules.setdefault(n,types.ModuleType(n))))"
    " for n,s in json.loads(sys.stdin.buffer.readline())];"
    "sys.modules['mlc.targets.ssh.remote_agent'].main()"
)


@dataclass(frozen=True)
class SshOptions:
    """The `--remote_*` flags, checked."""

    host: str
    ssh_args: list[str] = field(default_factory=list)
    python: str = ""
    venv: str = ""
    no_internet: bool = False
    folder: str = DEFAULT_FOLDER  # with `isolated`, where to make the temporary one
    isolated: bool = False
    pull_repos: bool = False
    copy_repos: bool = True
    env: dict[str, str] = field(default_factory=dict)
    shell: str = "bash"
    pre_run_cmds: list[str] = field(default_factory=list)
    post_run_cmds: list[str] = field(default_factory=list)
    copy_back: list[str] = field(default_factory=list)
    copy_back_to: str = "."


def take_ssh_options(request: dict[str, Any]) -> SshOptions:
    """Read the keys of `request` that concern the connection, and remove them from it."""
    flags = REMOTE.take(request)
    plain = Flags("", {name: request.pop(name, None) for name in COPY_BACK.meanings})
    isolated = flags.switch("isolated", default="isolated_base_dir" in flags)
    folder = flags.text("copy_directory")
    return SshOptions(
        host=_host(flags.text("host")),
        ssh_args=_ssh_args(flags),
        python=flags.text("python"),
        venv=flags.text("python_venv"),
        no_internet=flags.switch("no_internet"),
        folder=flags.text("isolated_base_dir") or folder if isolated else folder or DEFAULT_FOLDER,
        isolated=isolated,
        pull_repos=flags.switch("pull_mlc_repos"),
        copy_repos=flags.switch("copy_mlc_repos", default=True),
        env=flags.variables("env"),
        shell=flags.text("shell", "bash"),
        pre_run_cmds=flags.texts("pre_run_cmds"),
        post_run_cmds=flags.texts("post_run_cmds"),
        copy_back=plain.texts("files_to_copy_back"),
        copy_back_to=plain.text("path_to_copy_back_files", "."),
    )


def _host(host: str) -> str:
    if not host or host.startswith("-") or len(host.split()) != 1:
        raise UsageError(
            f"`{host}` is not a host name" if host else "no machine is named",
            hint="add `--remote_host=HOST`, with any name that `ssh HOST` reaches",
        )
    return host


def _ssh_args(flags: Flags) -> list[str]:
    """Return only the options that the user gave, and leave the rest to ssh's configuration."""
    args = []
    for name, option in (("ssh_config", "-F"), ("ssh_key_file", "-i")):
        if path := os.path.expanduser(flags.text(name)):
            if not os.path.isfile(path):
                raise UsageError(f"`--remote_{name}` names no file: {path}", hint="check the path")
            args += [option, path]
    if port := flags.count("port"):
        args += ["-p", str(port)]
    if user := flags.text("user"):
        args += ["-l", user]
    if flags.switch("skip_host_verify"):
        args += ["-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null"]
    if flags.switch("client_refresh"):
        args += ["-o", "ControlPath=none"]
    return args


def ssh_command(options: SshOptions) -> list[str]:
    """The command that starts the remote agent. No text of the request passes through a shell."""
    pythons = _remote_path(options.python) if options.python else shlex.join(_PYTHONS)
    recent = shlex.quote("import sys;sys.exit(sys.version_info<(3,10))")
    start = (
        f'for p in {pythons}; do "$p" -c {recent} </dev/null 2>/dev/null'
        f' && exec "$p" -c {shlex.quote(_LOADER)}; done; exit {NO_PYTHON}'
    )
    # A terminal or a RemoteCommand from the configuration would garble the messages.
    plain = ["-T", "-o", "RemoteCommand=none", "-o", "ServerAliveInterval=30"]
    return ["ssh", *plain, *options.ssh_args, "--", options.host, f"sh -c {shlex.quote(start)}"]


def _remote_path(path: str) -> str:
    """Quote a path for the remote shell, which is left to expand a leading `

    /`.
    """
    return f"~/{shlex.quote(path[2:])}" if path.startswith("~/") else shlex.quote(path)


def with_own_commands(options: SshOptions, argv: list[str]) -> list[str]:
    if not options.pre_run_cmds and not options.post_run_cmds:
        return argv
    # In the background, so that the shell can hand a request to stop on to it.
    run = [
        '"$@" & mlc_pid=$!',
        "trap 'kill $mlc_pid; wait $mlc_pid; exit 143' TERM",
        "wait $mlc_pid",
    ]
    script = with_pre_and_post_commands(options.pre_run_cmds, run, options.post_run_cmds)
    return [options.shell, "-c", script, "mlcrun", *argv]
