"""Running an executable on a generated repo: timing each command and checking what it did."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from repos import Plan, tags, to_yaml, uid, write_script


class WrongResult(Exception):
    """The executable failed, or did not do the work."""


class OverCap(Exception):
    """The executable ran out of time."""


def expect(condition: bool, problem: str) -> None:
    if not condition:
        raise WrongResult(problem)


@dataclass(frozen=True)
class Sample:
    wall: float
    cpu: float
    output: str = ""


def timed(command: list[str], cwd: Path, env: dict[str, str], cap: float) -> Sample:
    if cap <= 0:
        raise OverCap
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
            process_group=0,
        )  # fmt: skip
        alarm = threading.Timer(cap, os.killpg, (process.pid, signal.SIGKILL))
        alarm.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        finally:
            alarm.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read().decode(errors="replace")
    if wall >= cap:
        raise OverCap
    expect(process.returncode == 0, f"exit {process.returncode}: {output.strip()[-300:]}")
    return Sample(wall, usage.ru_utime + usage.ru_stime, output)


@dataclass
class Site:
    """One generated repo with the MLC_REPOS, home and cwd in which one executable uses it."""

    engine: Engine
    root: Path
    runs: int = 0  # checked runs since the last reset
    over_cap: bool = False
    token: str = ""

    def call(self, *args: str) -> Sample:
        if self.over_cap:
            raise OverCap
        state = self.root / "state"
        ignored = ("MLC_", "XDG_", "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
        env = {key: value for key, value in os.environ.items() if not key.startswith(ignored)}
        env.update(MLC_REPOS=str(state / "repos"), HOME=str(state / "home"))
        (self.root / "trace").write_text("")
        try:
            return timed([self.engine.path, *args], state / "cwd", env, self.engine.cap())
        except OverCap:
            self.over_cap = True
            raise

    def trace(self) -> list[str]:
        return (self.root / "trace").read_text().splitlines()

    def reset(self) -> None:
        """Start again with the repo registered and indexed, and nothing cached."""
        state = self.root / "state"
        shutil.rmtree(state, ignore_errors=True)
        for name in ("repos", "home", "cwd"):
            (state / name).mkdir(parents=True)
        self.runs = 0
        self.call("add", "repo", str(self.root / "repo"))
        self.find("marker")

    def find(self, name: str) -> Sample:
        sample = self.call("find", "script", f"--tags={tags(name)}")
        expect(f"script/zbench-{name}" in sample.output, "find did not print the script's path")
        expect("script/zbench-lib" not in sample.output, "find printed other scripts")
        return sample

    def run(self, name: str, wanted: Iterable[str] | None, *flags: str) -> Sample:
        """Run a script and, unless `wanted` is None, check that just those lines were traced."""
        sample = self.call("run", "script", f"--tags={tags(name)}", "--quiet", *flags)
        if wanted is not None:
            want, got = Counter(wanted), Counter(self.trace())
            missing, extra = sum((want - got).values()), sum((got - want).values())
            expect(want == got, f"trace has {missing} lines missing and {extra} unexpected")
        self.runs += 1
        return sample


@dataclass
class Engine:
    path: str
    root: Path
    plan: Plan
    deadline: float
    automation: Path | None = None
    sites: dict[str, Site] = field(default_factory=dict)

    def cap(self) -> float:
        return min(self.plan.cap, self.deadline - time.monotonic())

    def site(self, name: str, write: Callable[[Path], None]) -> Site:
        if self.cap() <= 0:
            raise OverCap
        if name not in self.sites:
            repo = self.root / name / "repo"
            write(repo)
            write_script(repo, "marker", {}, "true")
            (repo / "meta.yaml").write_text(to_yaml({"alias": "zbench@repo", "uid": uid("repo")}))
            if self.automation:
                shutil.copytree(self.automation, repo / "automation")
            self.sites[name] = Site(self, repo.parent)
            self.sites[name].reset()
        return self.sites[name]
