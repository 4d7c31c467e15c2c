"""How git is called, by `mlc pull repo` and by the script that clones alike."""

from __future__ import annotations

import os
import re

from mlc.errors import UsageError

STALLED_AFTER_SECONDS = 120
# A git hook that starts mlc has these set, and they would turn every command on its repository.
_OTHER_REPOSITORY = (
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_WORK_TREE",
)


def git_environment(*, may_ask: bool) -> dict[str, str | None]:
    """The changes to make to the environment. None removes a variable."""
    changes: dict[str, str | None] = {
        **dict.fromkeys(_OTHER_REPOSITORY),
        "LC_ALL": "C",  # Failures are told apart by their English words.
    }
    if "GIT_HTTP_LOW_SPEED_TIME" not in os.environ:  # Git itself waits for ever.
        changes["GIT_HTTP_LOW_SPEED_LIMIT"] = "1"
        changes["GIT_HTTP_LOW_SPEED_TIME"] = str(STALLED_AFTER_SECONDS)
    if not may_ask:
        changes |= {"GIT_TERMINAL_PROMPT": "0"}
        changes |= {"SSH_ASKPASS": "false", "SSH_ASKPASS_REQUIRE": "force"}
    return changes


def check_revision(name: str) -> None:
    """Refuse what git would read as an option, or as a refspec that writes to a branch."""
    if re.search(r"^[-+]|[\s:]", name):
        raise UsageError(f"`{name}` is not a branch, a tag or a commit", hint="check its spelling")
