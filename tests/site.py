"""A scratch installation that tests drive through the real command line."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import yaml

from mlc.catalog.registering import Registrar
from mlc.home import Home

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(sys.executable).parent


class Site:
    def __init__(self, root, home=None):
        self.root = root
        self.home = home or root / "home"
        self.repo = root / "repo"
        self.cwd = root / "cwd"
        self.cwd.mkdir(parents=True)
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("MLC_")}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # Each command would compile everything anew.
        self.env.update(
            MLC_REPOS=str(self.home),
            MLC_IGNORE_NEEDS="disk",  # Stand-ins take none of the space that the real steps need.
            TRACE=str(root / "trace"),
            PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}",
        )

    def script(self, name, run=None, customize=None, files=None, **meta):
        """Write a script tagged `t,NAME` into the site's repo, which is registered on first use."""
        if not self.repo.exists():
            self.repo.mkdir()
            (self.repo / "meta.yaml").write_text("alias: test-repo\nuid: f00df00df00df00d\n")
            # What `mlc add repo` does, without starting a process for each test.
            Registrar(Home(str(self.home)), print).add(self.repo)
        meta = {
            "alias": name,
            "uid": hashlib.sha256(name.encode()).hexdigest()[:16],
            "automation_alias": "script",
            "automation_uid": "5b4e0237da074764",
            "tags": ["t", name],
            **meta,
        }
        folder = self.repo / "script" / name
        texts = {"run.sh": run, "customize.py": customize, **(files or {})}
        for file, text in {"meta.yaml": yaml.safe_dump(meta, sort_keys=False), **texts}.items():
            if text is not None:
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                (folder / file).write_text(textwrap.dedent(text))
        return folder

    def start(self, *args, command="mlc", env=None, **options):
        pipe = subprocess.PIPE
        options = {"stdin": subprocess.DEVNULL, "stdout": pipe, "stderr": pipe, **options}
        return subprocess.Popen(
            [BIN / command, *map(str, args)],
            cwd=self.cwd,
            env={**self.env, **(env or {})},
            text=True,
            **options,
        )

    def mlc(self, *args, code=0, **options):
        """Run `mlc ARGS` and check its exit code, unless `code` is None."""
        with self.start(*args, **options) as process:
            out, err = process.communicate()
        assert code in (None, process.returncode), f"exit {process.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def run(self, *args, **options):
        return self.mlc("run", "script", *args, **options)

    def exports(self, *args, **options):
        return json.loads(self.run(*args, "-j", **options).stdout)["new_env"]

    def trace(self):
        """The lines that steps appended to $TRACE since the last call."""
        path = self.root / "trace"
        lines = path.read_text().splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return lines


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


def alive(pid):
    """Whether a process still runs. One that has ended may be reaped at any moment."""
    try:
        return psutil.Process(int(pid)).status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    except psutil.NoSuchProcess:
        return False


@contextmanager
def reserved_port():
    """A loopback port that refuses connections, and that no other test can be given meanwhile.

    On Linux, a daemon that is told its number can still listen on it.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
