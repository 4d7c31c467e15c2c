"""The one way to call git, for `mlc pull repo` and for the script that clones."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urlsplit

from mlc.errors import Error, UsageError
from mlc.process_tree import mark_variable, new_mark, stop_processes

STALLED_AFTER_SECONDS = 120
# A git hook that starts mlc has these set, and they would turn every command on its repository.
_OTHER_REPOSITORY = (
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_WORK_TREE",
)
_CREDENTIAL_HELPER = (
    r"""!f() { printf 'username=%s\npassword=%s\n' "$MLC_GIT_USER" "$MLC_GIT_TOKEN"; }; f"""
)

Environment = Mapping[str, str | None]  # changes to ours; None removes a variable


@dataclass(frozen=True)
class Login:
    """Credentials for one site. They reach git through its environment, and are never stored."""

    url: str
    user: str = field(repr=False)
    password: str = field(repr=False)


@dataclass(frozen=True)
class GitResult:
    status: int
    output: str
    errors: str = ""


class GitFailed(Error):
    """A git command failed; `details` holds its last lines."""


def run_captured(argv: list[str], changes: Environment) -> GitResult:
    """Run a command and capture its output. An interrupt also stops git's transports."""
    mark = new_mark()
    variables = {**os.environ, **changes, **mark_variable(mark)}
    env = {name: value for name, value in variables.items() if value is not None}
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe) as git:
        try:
            output, errors = git.communicate()
        except BaseException:
            stop_processes(mark, git.pid)
            raise
    return GitResult(git.returncode, os.fsdecode(output), os.fsdecode(errors))


@dataclass(frozen=True)
class Git:
    """Runs git in one folder. A step gives its own `launch`, so that the output is in its log."""

    folder: Path
    login: Login | None = None
    may_ask: bool = False  # for a password, at the terminal
    launch: Callable[[list[str], Environment], GitResult] = run_captured

    def __call__(self, *arguments: str) -> str:
        """Return git's output, or raise `GitFailed`."""
        result = self.attempt(*arguments)
        if result.status:
            lines = f"{result.output}\n{result.errors}".splitlines()
            raise GitFailed(
                f"`git {arguments[0]}` failed in {self.folder}",
                hint="fix what git names, and run this again",
                details=[line for line in lines if line.strip()][-6:],
            )
        return result.output.removesuffix("\n")

    def attempt(self, *arguments: str) -> GitResult:
        _require_git()
        options, variables = _credentials(self.login) if self.login else ([], {})
        # In a group's home another member may own the folder. Its scripts are trusted anyway.
        trusted = ["-c", f"safe.directory={self.folder.resolve()}"]
        argv = ["git", "-C", str(self.folder), *trusted, *options, *arguments]
        return self.launch(argv, {**self._environment(), **variables})

    def _environment(self) -> Environment:
        changes: dict[str, str | None] = {
            **dict.fromkeys(_OTHER_REPOSITORY),
            # Faced with a damaged `.git`, git would go on to a repository that holds this folder.
            "GIT_CEILING_DIRECTORIES": str(self.folder.resolve().parent),
            "LC_ALL": "C",  # Failures are told apart by their English words.
        }
        if "GIT_HTTP_LOW_SPEED_TIME" not in os.environ:  # Git itself waits for ever.
            changes["GIT_HTTP_LOW_SPEED_LIMIT"] = "1"
            changes["GIT_HTTP_LOW_SPEED_TIME"] = str(STALLED_AFTER_SECONDS)
        if not self.may_ask:
            changes |= {"GIT_TERMINAL_PROMPT": "0"}
            changes |= {"SSH_ASKPASS": "false", "SSH_ASKPASS_REQUIRE": "force"}
        return changes


def _credentials(login: Login) -> tuple[Sequence[str], dict[str, str]]:
    """Return the options and the variables that hand a login to one git command."""
    scheme, host = urlsplit(login.url)[:2]
    site = f"{scheme}://{host}"
    if login.password:
        # The empty value drops the user's helpers, which might otherwise save the password.
        options = [
            "-c",
            "credential.helper=",
            "-c",
            f"credential.{site}.helper={_CREDENTIAL_HELPER}",
        ]
        return options, {"MLC_GIT_USER": login.user, "MLC_GIT_TOKEN": login.password}
    # A name alone is a token, or an account whose password the user's own helper knows.
    count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    return [], {
        f"GIT_CONFIG_KEY_{count}": f"url.{scheme}://{quote(login.user, safe='')}@{host}/.insteadOf",
        f"GIT_CONFIG_VALUE_{count}": f"{site}/",
        "GIT_CONFIG_COUNT": str(count + 1),
    }


def _require_git() -> None:
    if not shutil.which("git"):
        raise Error("git is not installed", hint="install git and put it on PATH")


def check_revision(name: str) -> None:
    """Refuse what git would read as an option, or as a refspec that writes to a branch."""
    if re.search(r"^[-+]|[\s:]", name):
        raise UsageError(f"`{name}` is not a branch, a tag or a commit", hint="check its spelling")
