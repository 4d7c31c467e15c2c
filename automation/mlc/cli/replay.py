"""`mlc replay FILE`: run a lock's request again with its pins, and name what differs."""

from __future__ import annotations

import os
import shlex
import sys
from typing import TYPE_CHECKING

from mlc import __version__
from mlc.catalog.catalog import Catalog
from mlc.catalog.contents import Contents
from mlc.cli.call import Call
from mlc.cli.run import run_script
from mlc.errors import Error, UsageError
from mlc.resolve.flags import to_flags
from mlc.resolve.values import merge
from mlc.run.lock_file import differences, read_lock, script_differences
from mlc.run.requests import prepare_request
from mlc.run.secrets import Secrets, map_text, referenced_keys
from mlc_cache.files import remove_file

if TYPE_CHECKING:
    from mlc.resolve.values import Data

STRICT_HINT = "leave out `--strict` to replay all the same"


def replay(call: Call) -> Data:
    """Repeat a run from its lock."""
    if len(call.words) != 1:
        raise UsageError(
            "`mlc replay` takes one lock",
            hint="write `mlc replay FILE` or `mlc replay RUN_ID`; `--lock=FILE` writes one",
        )
    lock = read_lock(call.words[0], call.home)
    strict = call.switch("strict")
    foreseen = _foreseen_differences(call, lock)
    if foreseen and strict:
        raise Error("this lock cannot be matched here", details=foreseen, hint=STRICT_HINT)
    _say(call, "note", [f"replaying {shlex.join(['mlcr', *to_flags(lock['request'])])}"])
    _say(call, "warning", foreseen)
    request = _request(call, lock)
    result, replayed = _run(call, request)
    if replayed is None:
        return result
    found = [d for d in differences(lock, replayed) if d not in foreseen]
    if found and strict:
        raise Error("the replay differs from its lock", details=found, hint=STRICT_HINT)
    _say(call, "warning", found)
    if count := len(foreseen + found):
        _say(
            call, "warning", [f"the replay differs from its lock in {count} way{'s' * (count > 1)}"]
        )
    else:
        _say(call, "note", ["the replay matches its lock: every script, pin and download"])
    return {**result, "differences": foreseen + found}


def _run(call: Call, request: Data) -> tuple[Data, Data | None]:
    """The result, and the new lock of a run that came to its end."""
    # A container gives back only its exit status, so it leaves its lock in the home.
    scratch = f"{call.home.local}/docker/inputs/replay-{os.urandom(6).hex()}.json"
    if call.switch("docker"):
        request.setdefault("lock", scratch)
    try:
        result = run_script(Call("run", "script", [], request, from_api=call.from_api))
        source = result.get("run") or request.get("lock", "")
        if result.get("return") or call.switch("dry_run", "prefetch") or not os.path.exists(source):
            return result, None
        return result, read_lock(source, call.home)
    finally:
        remove_file(scratch)


def _foreseen_differences(call: Call, lock: Data) -> list[str]:
    contents = Contents()
    uids = {script["uid"] for script in lock["scripts"].values()}
    present: Data = {}
    for script in Catalog(call.home).scripts:
        then = lock["scripts"].get(script.alias)
        # Two repos may hold the script; the one that the lock names is the one to compare.
        if (
            then
            and script.uid in uids
            and (script.alias not in present or script.repo.alias == then["repo"])
        ):
            present[script.alias] = {"digest": contents.digest(script)}
    found = list(script_differences(lock["scripts"], present))
    if lock.get("mlcrun", __version__) != __version__:
        found.append(f"mlcrun was {lock['mlcrun']}, now {__version__}")
    return found


def _request(call: Call, lock: Data) -> Data:
    """The lock's request, under any flags given now."""
    request = map_text(lock["request"], lambda text: _from_here(text, str(lock.get("cwd") or "")))
    merge(request, {name: value for name, value in call.flags.items() if name != "strict"})
    secrets = Secrets()
    secrets.learn(os.environ)
    secrets.learn(call.flags)
    # A lock holds `--hf_token=…` as the secret `hf_token`, which a shell knows as HF_TOKEN.
    secrets.by_key = {
        **{key.lower(): text for key, text in secrets.by_key.items()},
        **secrets.by_key,
    }
    if lacking := [key for key in referenced_keys(request) if key not in secrets.by_key]:
        _say(
            call, "warning", [f"a lock holds no secrets, so this replay lacks {', '.join(lacking)}"]
        )
    request = secrets.from_references(request)
    # A script that would show a finished result again is asked to produce it again.
    if "rerun" in (prepare_request(request).meta.get("inputs") or ()):
        request.setdefault("rerun", True)
    return {**request, "replay_lock": call.words[0]}


def _from_here(text: str, old_folder: str) -> str:
    """A relative path that leads nowhere from here is taken from where the run was started."""
    there = os.path.normpath(os.path.join(old_folder, text))
    looks_like_path = "/" in text or os.path.isfile(there)
    return there if looks_like_path and os.path.exists(there) and not os.path.exists(text) else text


def _say(call: Call, level: str, lines: list[str]) -> None:
    if level == "warning" or not call.switch("silent", "s"):
        for line in lines:
            print(f"{level}: {line}", file=sys.stderr)
