"""What `run` does at its end when a flag asks: timings, listings, files of exports, a shell."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from typing import TYPE_CHECKING

from mlc.run.open.exchange import STATE_SNAPSHOT
from mlc.run.processes.shell import ENV_FILE, export_lines
from mlc.units import format_duration, format_size
from mlc_cache.files import write_atomic
from mlc_cache.locks import FolderLock

if TYPE_CHECKING:
    from mlc.run.frame import Frame
    from mlc.run.session import Session


class Reports:
    """The extra output that flags such as `--time` and `--print_deps` ask for."""

    def __init__(self, session: Session, started: float) -> None:
        self.session = session
        self.started = started
        self.free_before = self._free()

    def give(self, frame: Frame) -> None:
        say = self.session.say
        if frame.request.switch("print_deps"):
            frame.new_state["print_deps"] = _commands(frame)
            say("info", "\n".join(["dependencies:", *(f"  {line}" for line in _commands(frame))]))
        if frame.request.switch("print_versions"):
            versions = {
                f"  {node.alias} {node.version}" for node in frame.node.walk() if node.version
            }
            say("info", "\n".join(["versions:", *sorted(versions)]))
        self._write_files(frame)
        if frame.request.switch("time"):
            say("info", f"time: {format_duration(time.monotonic() - self.started)}")
        if frame.request.switch("space"):
            say("info", f"disk space taken: {format_size(max(0, self.free_before - self._free()))}")
        if frame.request.switch("shell") or frame.request.switch("pause"):
            self._wait_for_user(frame)

    def _free(self) -> int:
        return shutil.disk_usage(self.session.home.root).free

    def _write_files(self, frame: Frame) -> None:
        env, state = self.session.secrets.mask([frame.new_env, frame.new_state])
        files = {}
        if frame.request.switch("mlc_output"):
            files[ENV_FILE] = "".join(
                f"{key}={_double_quoted(value)}\n" for key, value in env.items()
            )
            files[STATE_SNAPSHOT] = json.dumps(state, indent=2, default=str)
        if frame.request.switch("save_env"):
            files["tmp-env.sh"] = "".join(f"{line}\n" for line in export_lines(env, None))
        if frame.request.switch("dump_version_info"):
            files["version_info.json"] = json.dumps(frame.node.version_info(), indent=2)
        if frame.request.switch("print_readme"):
            commands = [*_commands(frame), shlex.join(["mlc", *self.session.record.command])]
            files["README-mlc.md"] = "\n".join(
                ["# To repeat this run", "", "```bash", *commands, "```", ""]
            )
        if files:
            # Another run's step may have its own files of these names in the folder just now.
            shared_turn = any(
                name.startswith("turn-") for name in self.session.inherited_locks.names
            )
            lock = None if shared_turn else FolderLock(self.session.cwd).acquire()
            try:
                for name, text in files.items():
                    write_atomic(os.path.join(self.session.cwd, name), text)
            finally:
                if lock:
                    lock.release()

    def _wait_for_user(self, frame: Frame) -> None:
        if not os.isatty(0):
            self.session.say(
                "warning", "there is no terminal, so `--shell` and `--pause` do nothing"
            )
        elif frame.request.switch("shell"):
            exports = "\n".join(export_lines(frame.new_env, None))
            command = 'eval "unset _MLC_EXPORTS; $_MLC_EXPORTS"; exec "${SHELL:-bash}"'
            subprocess.run(
                ["bash", "-c", command], env={**os.environ, "_MLC_EXPORTS": exports}, check=False
            )
        else:
            self.session.say("info", "press Enter to end")
            sys.stdin.readline()


def _commands(frame: Frame) -> list[str]:
    tags = (child.invocation.request.flags["tags"] for child in frame.dep_results)
    return [shlex.join(["mlcr", frame.session.secrets.mask(text)]) for text in tags]


def _double_quoted(value: object) -> str:
    text = ":".join(map(str, value)) if isinstance(value, list) else str(value)
    return '"' + "".join(f"\\{letter}" if letter in '\\"$`' else letter for letter in text) + '"'
