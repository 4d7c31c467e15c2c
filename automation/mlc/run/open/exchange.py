"""The `tmp-*` files through which an open script's run file and hooks talk.

In a folder that others use too, a script takes its turn: it locks the folder, puts aside any files
of those names, and takes its own away again afterwards.
"""

from __future__ import annotations

import contextlib
import json
import os
import re

from mlc.errors import Error
from mlc.resolve.values import as_list, merge
from mlc.run.processes.shell import ENV_FILE, parse_exports, run_shell_file
from mlc_cache.files import read_bytes, remove_file
from mlc_cache.locks import FolderLock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from mlc.resolve.values import Data
    from mlc.run.frame import Frame

STATE_FILE = "tmp-run-state.json"
STATE_SNAPSHOT = "tmp-state.json"
VERSION_FILE = "tmp-ver.out"
_STANDARD = (ENV_FILE, STATE_FILE, STATE_SNAPSHOT, VERSION_FILE)


class Exchange:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.private_folder = ""
        self.kept: dict[str, bytes] = {}
        self._names: dict[str, set[str]] | None = None
        self._turn: contextlib.ExitStack | None = None

    def names(self, *, in_hooks: bool = False) -> set[str]:
        """The exchange files that the script's code names, or that its Python code does."""
        if self._names is None:
            self._names = {
                file: {os.fsdecode(name) for name in re.findall(rb"tmp-[\w-]+\.\w+", text)}
                for file, text in self.frame.session.contents.texts(self.frame.script).items()
                if b"tmp-" in text
            }
        files = (
            names for file, names in self._names.items() if not in_hooks or file.endswith(".py")
        )
        listed = (*_STANDARD, *as_list(self.frame.meta.get("clean_files")))
        return {
            name for names in files for name in names if name in listed or name.endswith(".out")
        }

    @contextlib.contextmanager
    def turn(self, wanted: bool = True) -> Iterator[None]:
        """Have the script's exchange files, and no one else's, in its working folder."""
        if self._turn or not wanted or self.frame.cwd == self.private_folder or not self.names():
            yield
            return
        self._take_turn()
        try:
            yield
        finally:
            self._end_turn()

    @contextlib.contextmanager
    def turn_given_up(self) -> Iterator[None]:
        """For a nested run, which may wait for a lock."""
        had_turn = self._turn is not None
        self._end_turn()
        try:
            yield
        finally:
            if had_turn:
                self._take_turn()

    def run_file(self, path: str, env: Data) -> int:
        """Run a shell file, and merge what it hands back into `env` and the state."""
        frame = self.frame
        with self.turn():
            ours = self._turn is not None or frame.cwd == self.private_folder
            if ours:
                self._remove(ENV_FILE, STATE_FILE)
            if STATE_SNAPSHOT in self.names():
                with open(f"{frame.cwd}/{STATE_SNAPSHOT}", "w", encoding="utf-8") as file:
                    json.dump(frame.scope.state, file, indent=2, default=str)
            status = run_shell_file(frame, path, env, frame.cwd)
            if ours:
                self._read_results(env)
            if status:
                self._show_error_files()
        return status

    def read_text(self, path: str) -> str | None:
        """Return the text of a file that the run file wrote, or None if it wrote none."""
        with self.turn():
            return read_bytes(path).decode(errors="replace") if os.path.isfile(path) else None

    def remove_state_snapshot(self, folder: str) -> None:
        if folder == self.private_folder:
            remove_file(f"{folder}/{STATE_SNAPSHOT}")

    def clear(self) -> None:
        """Nothing that is left of an earlier attempt may be taken for a result."""
        listed = [str(name) for name in as_list(self.frame.meta.get("clean_files"))]
        if self.frame.cwd == self.private_folder:
            self._remove(*_STANDARD, *listed)
        elif listed:
            self._remove(*set(listed) - self.names())

    def close(self) -> None:
        """Leave nothing behind, since these files may hold secrets, unless `--dirty` asks."""
        if self.frame.request.switch("dirty"):
            self._put_back(self.frame.cwd)
        elif self.private_folder:
            for name in (ENV_FILE, STATE_FILE, STATE_SNAPSHOT):
                remove_file(f"{self.private_folder}/{name}")

    def _take_turn(self) -> None:
        frame, folder = self.frame, self.frame.cwd
        status = os.stat(folder)
        name = f"turn-{status.st_dev}-{status.st_ino}"
        with contextlib.ExitStack() as stack:
            stack.enter_context(frame.locks)
            descriptors = []
            if name not in frame.locks.names:
                lock = FolderLock(folder).acquire(
                    lambda holder: frame.session.store.waiting(folder, holder, name)
                )
                stack.callback(lock.release)
                descriptors = [lock.fd]
            # A child `mlc` shares the turn, and has a place of its own to put files aside.
            stack.enter_context(
                self._swapped(folder, f".mlcrun-aside-{frame.locks.names.count(name)}-")
            )
            frame.locks.add(name, descriptors)
            self._turn = stack.pop_all()

    def _end_turn(self) -> None:
        turn, self._turn = self._turn, None
        if turn:
            turn.close()

    @contextlib.contextmanager
    def _swapped(self, folder: str, aside: str) -> Iterator[None]:
        names = self.names() | {ENV_FILE, STATE_FILE}
        for name in names:
            # A file already aside is the user's, left there by a run that was killed.
            if os.path.lexists(f"{folder}/{aside}{name}"):
                remove_file(f"{folder}/{name}")
            elif os.path.lexists(f"{folder}/{name}"):
                os.rename(f"{folder}/{name}", f"{folder}/{aside}{name}")
        try:
            self._put_back(folder)
            yield
        finally:
            self.kept = {}
            for name in names:
                if os.path.isfile(f"{folder}/{name}"):
                    self.kept[name] = read_bytes(f"{folder}/{name}")
                    os.unlink(f"{folder}/{name}")
                if os.path.lexists(f"{folder}/{aside}{name}"):
                    os.rename(f"{folder}/{aside}{name}", f"{folder}/{name}")

    def _put_back(self, folder: str) -> None:
        for name, content in self.kept.items():
            with open(f"{folder}/{name}", "wb") as file:
                file.write(content)

    def _remove(self, *names: str) -> None:
        for name in names:
            if os.path.isfile(path := os.path.join(self.frame.cwd, name)):
                os.unlink(path)

    def _read_results(self, env: Data) -> None:
        folder = self.frame.cwd
        if os.path.isfile(f"{folder}/{ENV_FILE}"):
            env.update(parse_exports(read_bytes(f"{folder}/{ENV_FILE}")))
        if os.path.isfile(f"{folder}/{STATE_FILE}"):
            try:
                merge(self.frame.scope.state, json.loads(read_bytes(f"{folder}/{STATE_FILE}")))
            except (ValueError, AttributeError) as failure:
                raise Error(
                    f"`{self.frame.script.alias}` wrote a {STATE_FILE} that is no JSON object",
                    details=[str(failure)],
                    hint="mend the run file",
                ) from None

    def _show_error_files(self) -> None:
        for name in as_list(self.frame.meta.get("print_files_if_script_error")):
            if os.path.isfile(path := os.path.join(self.frame.cwd, name)):
                self.frame.session.say("note", f"{name}:\n{os.fsdecode(read_bytes(path))}")
