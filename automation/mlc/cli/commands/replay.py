"""`mlc replay FILE`: run a lock's request again with its pins, and name what differs."""

from __future__ import annotations

import os
import shlex
from typing import TYPE_CHECKING

from mlc import __version__
from mlc.catalog.catalog import Catalog
from mlc.catalog.contents import Contents
from mlc.cli.commands.run import run_script
from mlc.cli.commands.run_records import one_run
from mlc.cli.parse.call import Call
from mlc.cli.render.listing import count, report
from mlc.cli.streams import StdoutKeptForJson
from mlc.errors import Error, NotFound, UsageError
from mlc.resolve.flags import to_flags
from mlc.resolve.values import map_text, merge
from mlc.run.reproduce.lock_file import HINT, differences, read_lock, script_differences
from mlc.run.requests import prepare_request
from mlc.run.secrets import Secrets
from mlc_cache.files import remove_file

if TYPE_CHECKING:
    from mlc.resolve.values import Data
    from mlc.run.reproduce.record import Lock

OWN_FLAGS = ("strict", "json", "j")
STRICT_HINT = "leave out `--strict` to replay all the same"


def replay(call: Call) -> Data:
    """Repeat a run from its lock."""
    if len(call.words) != 1:
        raise UsageError(
            "`mlc replay` takes one lock",
            hint="write `mlc replay FILE` or `mlc replay RUN_ID`; `--lock=FILE` writes one",
        )
    path = find_lock(call, call.words[0])
    lock = read_lock(path)
    foreseen = _foreseen_differences(call, lock)
    if foreseen and call.switch("strict"):
        raise Error("this lock cannot be matched here", details=foreseen, hint=STRICT_HINT)
    call.say(f"note: replaying {shlex.join(['mlcr', *to_flags(lock['request'])])}")
    _warn(call, foreseen)
    result, replayed = _run(call, {**_request(call, lock), "replay_lock": path})
    found = []
    if replayed:
        found = [d for d in differences(lock, replayed) if d not in foreseen]
        _give_verdict(call, foreseen, found)
    return report(call, {**result, "differences": foreseen + found}, "")


def find_lock(call: Call, given: str) -> str:
    """Return the path of a lock, given its file or its run's id."""
    path = os.path.abspath(os.path.expanduser(given))
    if os.path.isfile(path) or os.path.isfile(f"{path}/run.json"):
        return path
    try:
        return str(one_run(call.home, given).path)
    except NotFound:
        raise NotFound(f"there is no lock at `{given}`, and no such run", hint=HINT) from None


def _give_verdict(call: Call, foreseen: list[str], found: list[str]) -> None:
    if found and call.switch("strict"):
        raise Error("the replay differs from its lock", details=found, hint=STRICT_HINT)
    _warn(call, found)
    if total := len(foreseen + found):
        call.say(f"warning: the replay differs from its lock in {count(total, 'way')}")
    else:
        call.say("note: the replay matches its lock: every script, pin and download")


def _run(call: Call, request: Data) -> tuple[Data, Lock | None]:
    """Run the request. Return its result and, if it ran to its end, its new lock."""
    # A container gives back only its exit status, so it leaves its lock in the home.
    scratch = f"{call.home.local}/docker/inputs/replay-{os.urandom(6).hex()}.json"
    if call.switch("docker"):
        request.setdefault("lock", scratch)
    try:
        # The JSON is printed once the differences are known.
        with StdoutKeptForJson(call.json and not call.from_api):
            inner = Call("run", "script", [], request, from_api=call.from_api or call.json)
            result = run_script(inner, masked=not call.from_api)
        source = result.get("run") or request.get("lock", "")
        if result.get("return") or call.switch("dry_run", "prefetch") or not os.path.exists(source):
            return result, None
        return result, read_lock(source)
    except Error as error:
        # Only the script that made a pin knows its shape, and one of another shape trips it.
        if isinstance(error.__cause__, AttributeError | LookupError | TypeError):
            error.hint = f"if the lock's pins were edited, undo that; otherwise {error.hint}"
        raise
    finally:
        remove_file(scratch)


def _foreseen_differences(call: Call, lock: Lock) -> list[str]:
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


def _request(call: Call, lock: Lock) -> Data:
    """Return the lock's request, overridden by the flags given now."""
    request = map_text(lock["request"], lambda text: _from_here(text, str(lock.get("cwd") or "")))
    merge(request, {name: value for name, value in call.flags.items() if name not in OWN_FLAGS})
    request = _with_secrets(call, request)
    # A script that would show a finished result again is asked to produce it again.
    if "rerun" in (prepare_request(request).meta.get("inputs") or ()):
        request.setdefault("rerun", True)
    return dict(request)


def _with_secrets(call: Call, request: Data) -> Data:
    """Fill in the secrets of the environment and the flags, and name each flag that lacks one."""
    secrets = Secrets.of_command(call.flags)
    # A lock holds `--hf_token=…` as the secret `hf_token`, which a shell knows as HF_TOKEN.
    secrets.by_key = {key.lower(): text for key, text in secrets.by_key.items()} | secrets.by_key
    for flag in to_flags(request):
        if lacking := secrets.lacking(flag):
            call.say(
                f"warning: a lock holds no secrets, so this replay lacks {', '.join(lacking)} as "
                f"it was then; to supply it, add `{flag.partition('=')[0]}=…` in full"
            )
    return dict(secrets.from_references(request))


def _from_here(text: str, old_folder: str) -> str:
    """Resolve a relative path that does not exist here against the original run's folder."""
    there = os.path.normpath(os.path.join(old_folder, text))
    looks_like_path = "/" in text or os.path.isfile(there)
    return there if looks_like_path and os.path.exists(there) and not os.path.exists(text) else text


def _warn(call: Call, lines: list[str]) -> None:
    for line in lines:
        call.say(f"warning: {line}")
