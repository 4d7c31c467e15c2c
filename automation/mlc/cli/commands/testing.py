"""`mlc test script` and `mlc test core`."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from mlc.catalog.catalog import Catalog
from mlc.catalog.schema import SCRIPT_AUTOMATION, TEST
from mlc.catalog.script import Script
from mlc.cli.commands.run import run_script
from mlc.cli.parse.call import Call
from mlc.cli.parse.usage import USAGE
from mlc.cli.render.listing import Result, answer, count, report, text_flag
from mlc.cli.streams import StdoutKeptForJson
from mlc.errors import Error, UsageError, did_you_mean
from mlc.resolve.tags import parse_tags
from mlc.resolve.values import copy_data, is_on, merge, split_commas
from mlc_cache.drafts import scratch_folder


def test_script(call: Call) -> Result:
    own = {*USAGE["test", "script"].placeholders, "j", "json"}
    flags = {name: value for name, value in call.request.items() if name not in own}
    selector, repo = parse_tags(flags.pop("tags", "")), str(flags.pop("repo", ""))
    scripts = Catalog(call.home).candidates(selector, repo)
    script = min(scripts, key=lambda script: (script.repo.builtin, script.alias))
    script.check_usable()
    typed = [word for word in str(selector).split(",") if word.startswith("_")]
    runs = [
        (item, [*typed, *variations])
        for item in _chosen_items(call, script)
        for variations in _variation_sets(item, script)
    ]
    rows = []
    with StdoutKeptForJson(call.json and not call.from_api):
        for number, (item, variations) in enumerate(runs, 1):
            label = " ".join([script.alias, *variations])
            call.say(f"test {number} of {len(runs)}: {label}")
            rows.append({"test": label, "run": _run(script, item, variations, flags)})
    outcome = "planned" if call.switch("dry_run") else "passed"
    passed = f"{count(len(rows), 'test')} {outcome}" if rows else "no tests are declared"
    return answer(call, rows, f"{script.alias}: {passed}")


def _chosen_items(call: Call, script: Script) -> list[dict[str, Any]]:
    items: list[dict[str, Any]] = (script.meta.get("tests") or {}).get("run_inputs") or []
    if index := text_flag(call, "test_input_index"):
        match = re.fullmatch(r"(\d{1,9})(\+?)", index)
        if not match or not 1 <= int(match[1]) <= len(items):
            raise UsageError(
                f"`{script.alias}` has no test input number `{index}`",
                hint=f"it has {len(items)}, counted from 1",
            )
        items = items[int(match[1]) - 1 : None if match[2] else int(match[1])]
    if wanted := text_flag(call, "test_input_id"):
        ids = [str(item["id"]) for item in items if "id" in item]
        if wanted not in ids:
            hint = did_you_mean(wanted, ids) or f"see `tests` in {script.meta_path}"
            raise UsageError(f"`{script.alias}` has no test input `{wanted}`", hint=hint)
        items = [item for item in items if str(item.get("id")) == wanted]
    return items


def _variation_sets(item: dict[str, Any], script: Script) -> list[list[str]]:
    listed = item.get("variations_list") or []
    if is_on(item.get("test-all-variations")):
        listed = [
            name
            for name, body in (script.meta.get("variations") or {}).items()
            if "," not in name and "#" not in name
            if not (body or {}).get("group") and not is_on((body or {}).get("exclude-in-test"))
        ]
    return [[f"_{name.removeprefix('_')}" for name in split_commas(one)] for one in listed or [""]]


def _run(script: Script, item: dict[str, Any], variations: list[str], flags: dict[str, Any]) -> str:
    """Run one test, with the command line's flags over the item's, and give its run record."""
    inputs = {
        name: copy_data(value)
        for name, value in item.items()
        if name not in TEST.keys and name.partition("_")[0] != "docker"
    }
    named = {"tags": ",".join([script.alias, script.uid, *variations]), "repo": script.repo.alias}
    request = {**merge(inputs, flags), **named, "quiet": True}
    return str(run_script(Call("run", "script", [], request, from_api=True)).get("run", ""))


def test_core(call: Call) -> Result:
    """Build a small script's entry in a scratch home, and see it reused."""
    with scratch_folder() as home:
        folder = Path(home, "local/script/self-test")
        folder.mkdir(parents=True)
        meta = {"alias": "self-test", "uid": "5e1f7e575e1f7e57", **SCRIPT_AUTOMATION}
        rest = {"tags": ["self-test"], "cache": True, "new_env_keys": ["MLC_SHELL_PID"]}
        (folder / "meta.json").write_text(json.dumps({**meta, **rest}))
        (folder / "run.sh").write_text('echo "MLC_SHELL_PID=$$" > tmp-run-env.out\n')
        first, second = _self_test_exports(home), _self_test_exports(home)
    if not first or first != second:
        raise Error("a script's result was not cached", hint="`mlc doctor` checks this machine")
    return report(call, {"return": 0}, "the engine ran a script and reused its cached result")


def _self_test_exports(home: str) -> object:
    command = [sys.executable, "-m", "mlc", "run", "script", "self-test", "-j"]
    environment = {**os.environ, "MLC_REPOS": home}
    done = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)
    if done.returncode:
        details = done.stderr.splitlines()[-10:]
        raise Error(
            "a test script failed", hint="`mlc doctor` checks this machine", details=details
        )
    return json.loads(done.stdout)["new_env"]
