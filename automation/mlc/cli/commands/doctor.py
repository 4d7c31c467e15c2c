"""`mlc doctor` checks this machine, and `mlc doctor LOG` explains a failure."""

from __future__ import annotations

import os
import platform
import re
import shutil
import sys
from collections.abc import Callable
from typing import NamedTuple

from mlc import __version__, gpus, memory
from mlc.cli.parse.call import Call
from mlc.cli.render.listing import Result, answer, count, text_flag
from mlc.errors import Error, UsageError
from mlc.home import Home
from mlc.run.diagnosis.causes import diagnose
from mlc.run.diagnosis.evidence import existing_parent
from mlc.run.diagnosis.rules import load_rules, user_rules_path
from mlc.targets.docker.engine import Engine
from mlc.units import format_size

LOW_DISK_BYTES = 5 * 10**9  # about what the trial's environment and model take
LOW_MEMORY_BYTES = 2 * 10**9


class Check(NamedTuple):
    """What one check of this machine found."""

    status: str  # ok, note (only some runs need it) or problem
    fact: str
    hint: str = ""


def doctor(call: Call) -> Result:
    if len(call.words) > 1 or ("status" in call.flags and not call.words):
        hint = "write `mlc doctor` or `mlc doctor LOG [--status=N]`"
        raise UsageError("`mlc doctor` takes one log", hint=hint)
    return _explain(call) if call.words else _examine(call)


def _explain(call: Call) -> Result:
    log, status = call.words[0], text_flag(call, "status") or "0"
    if not re.fullmatch(r"-?\d{1,6}", status):
        raise UsageError(f"`--status={status}` is not an exit status", hint="give one like 137")
    if os.path.isdir(log) or not os.access(log, os.R_OK):
        why = "it is a folder" if os.path.isdir(log) else "it is missing or not readable"
        raise Error(
            f"cannot read the log `{log}`: {why}", hint="a failed run prints its log's path"
        )
    load_rules(call.home)  # here, a mistake in the user's rules is worth stopping for
    finding = diagnose(log, int(status), call.home)
    if finding is None:
        advice = f"hint: read its last lines; a rule in {user_rules_path(call.home)} can name it"
        return answer(call, [], f"no known failure in {log}\n{advice}")
    details = finding.details(call.home)
    lines = [f"cause: {finding.cause}"]
    if finding.line:
        lines.append(f"  {log}:{finding.line_number}: {finding.line}")
    lines += [f"  on this machine: {detail}" for detail in details]
    lines.append(f"hint: {finding.hint}")
    facts = {key: getattr(finding, key) for key in ("id", "cause", "line", "line_number", "hint")}
    return answer(call, [{**facts, "details": details}], "\n".join(lines))


def _examine(call: Call) -> Result:
    checks = {name: check(call.home) for name, check in CHECKS.items()}
    lines = []
    for name, check in checks.items():
        lines.append(f"{check.status:<8} {name:<7} {check.fact}")
        if check.hint:
            lines.append(f"{'':<16} hint: {check.hint}")
    problems = sum(check.status == "problem" for check in checks.values())
    failure = {"return": 1, "error": f"found {count(problems, 'problem')}"} if problems else {}
    rows = [{"name": name.lower(), **check._asdict()} for name, check in checks.items()]
    return answer(call, rows, "\n".join(lines), **failure)


def _python(home: Home) -> Check:
    return Check("ok", f"{platform.python_version()} at {sys.executable}, mlcrun {__version__}")


def _disk(home: Home) -> Check:
    folder = existing_parent(home.root)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        return Check("problem", f"cannot write in {folder}", "point MLC_REPOS at a folder of yours")
    free = shutil.disk_usage(folder).free
    fact = f"{format_size(free)} free in {home.root}"
    if free < LOW_DISK_BYTES:
        return Check("note", fact, "run `mlc prune cache`, or point MLC_REPOS at a larger disk")
    return Check("ok", fact)


def _memory(home: Home) -> Check:
    free = memory.available()
    if free < LOW_MEMORY_BYTES:
        return Check("note", f"{format_size(free)} free", "even trial models may not fit")
    return Check("ok", f"{format_size(free)} free")


def _program(name: str, absent: Check) -> Callable[[Home], Check]:
    return lambda home: Check("ok", path) if (path := shutil.which(name)) else absent


def _gpu(home: Home) -> Check:
    found, problem, _ = gpus.survey()
    if found:
        return Check("ok", f"{gpus.summary(found)}; driver {found[0].driver}")
    if "version mismatch" in problem:
        return Check("problem", problem, "reboot, so that the upgraded driver is loaded")
    return Check("note", f"none: {problem}", "only --device=cuda needs one")


def _docker(home: Home) -> Check:
    try:
        engine = Engine()
        info = engine.call("GET", "/info")
    except Error as problem:
        return Check("note", str(problem), f"only --docker needs it: {problem.hint}")
    runtime = "with" if "nvidia" in (info.get("Runtimes") or {}) else "without"
    return Check(
        "ok", f"{info.get('ServerVersion')} at {engine.host}, {runtime} the NVIDIA runtime"
    )


def _rules(home: Home) -> Check:
    try:
        return Check("ok", f"{len(load_rules(home))} known failures")
    except Error as problem:
        return Check("problem", str(problem), problem.hint)


CHECKS: dict[str, Callable[[Home], Check]] = {
    "Python": _python,
    "Disk": _disk,
    "Memory": _memory,
    "bash": _program("bash", Check("problem", "not on PATH", "install it: scripts run in bash")),
    "git": _program("git", Check("note", "not on PATH", "`mlc pull repo` needs it")),
    "GPU": _gpu,
    "Docker": _docker,
    "Rules": _rules,
}
