"""The `tmp-*` files through which an open script's run file and hooks talk.

In a folder that others use too, a script takes its turn: it locks the folder, puts aside any files
of those names, and takes its own away again afterwards.
"""

from __future__ import annotations

import os

from mlc.errors import Error
from mlc.resolve.values import as_list, merge
from mlc.run.processes.shell import ENV_FILE, parse_exports, run_shell_file
from mlc_cache import quick_json as json
from mlc_cache.files import exists, read_bytes, remove_file
from mlc_cache.locks import FolderLock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from contextlib import ExitStack

    from mlc.resolve.values import Data
    from mlc.run.frame import Frame

STATE_FILE = "tmp-run-state.json"
STATE_SNAPSHOT = "tmp-state.json"
VERSION_FILE = "tmp-ver.out"
_STANDARD = (ENV_FILE, STATE_FILE, STATE_SNAPSHOT, VERSION_FILE)
_WORD = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
_LONGEST_NAME = 255


def _names_in(code: bytes) -> set[str]:
    """Find each `tmp-STEM.SUFFIX`. Importing `re` would cost as much as five steps."""
    names = set()
    for rest in code.split(b"tmp-")[1:]:
        stem, dot, after = rest[:_LONGEST_NAME].partition(b".")
        suffix = after.removesuffix(after.lstrip(_WORD))
        if stem and suffix and not stem.strip(_WORD + b"-"):
            names.add(os.fsdecode(b"tmp-" + stem + dot + suffix))
    return names


def _put_aside(folder: str, names: set[str], aside: str) -> None:
    for name in names:
        # A file already aside is the user's, left there by a run that was killed.
        if os.path.lexists(f"{folder}/{aside}{name}"):
            remove_file(f"{folder}/{name}")
        elif os.path.lexists(f"{folder}/{name}"):
            os.rename(f"{folder}/{name}", f"{folder}/{aside}{name}")


class _Around:
    """Calls `before` and `after` around a `with` block, if it is `needed`."""

    def __init__(self, needed: bool, before: Callable[[], None], after: Callable[[], None]) -> None:
        self._needed, self._before, self._after = needed, before, after

    def __enter__(self) -> None:
        if self._needed:
            self._before()

    def __exit__(self, *_: object) -> None:
        if self._needed:
            self._after()


class Exchange:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.private_folder = ""
        self.kept: dict[str, bytes] = {}
        self._names: dict[str, set[str]] | None = None
        self._turn: ExitStack | None = None

    def names(self, *, in_hooks: bool = False) -> set[str]:
        """The exchange files that the script's code names, or that its Python code does."""
        if self._names is None:
            texts = self.frame.session.contents.texts(self.frame.script).items()
            self._names = {file: _names_in(text) for file, text in texts if b"tmp-" in text}
        files = (
            names for file, names in self._names.items() if not in_hooks or file.endswith(".py")
        )
        listed = (*_STANDARD, *as_list(self.frame.meta.get("clean_files")))
        return {
            name for names in files for name in names if name in listed or name.endswith(".out")
        }

    def turn(self, wanted: bool = True) -> _Around:
        """Lock a shared working folder, so that it holds only this script's exchange files."""
        is_shared = not self._turn and self.frame.cwd != self.private_folder
        return _Around(wanted and is_shared and bool(self.names()), self._take_turn, self._end_turn)

    def turn_given_up(self) -> _Around:
        """Release the folder during a nested run, which may have to wait for a lock."""
        return _Around(self._turn is not None, self._end_turn, self._take_turn)

    def run_file(self, path: str, env: Data) -> int:
        """Run a shell file, and merge what it hands back into `env` and the state."""
        frame = self.frame
        with self.turn():
            ours = self._turn is not None or frame.cwd == self.private_folder
            if ours:
                self._remove(ENV_FILE, STATE_FILE)
            if STATE_SNAPSHOT in self.names():
                with open(f"{frame.cwd}/{STATE_SNAPSHOT}", "w", encoding="utf-8") as file:
                    file.write(json.dumps(frame.scope.state, indent=2, default=str))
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
        """Delete the exchange files of an earlier attempt, which could be taken for results."""
        listed = [str(name) for name in as_list(self.frame.meta.get("clean_files"))]
        if self.frame.cwd == self.private_folder:
            self._remove(*_STANDARD, *listed)
        elif listed:
            self._remove(*set(listed) - self.names())

    def close(self) -> None:
        """Delete the exchange files, which may hold secrets, unless `--dirty` is given."""
        if self.frame.request.switch("dirty"):
            self._put_back(self.frame.cwd)
        elif self.private_folder:
            for name in (ENV_FILE, STATE_FILE, STATE_SNAPSHOT):
                remove_file(f"{self.private_folder}/{name}")

    def _take_turn(self) -> None:
        from contextlib import ExitStack

        frame, folder = self.frame, self.frame.cwd
        status = os.stat(folder)
        name = f"turn-{status.st_dev}-{status.st_ino}"
        with ExitStack() as stack:
            stack.enter_context(frame.locks)
            descriptors = []
            if name not in frame.locks.names:
                lock = FolderLock(folder).acquire(
                    lambda holder: frame.session.store.waiting(folder, holder, name)
                )
                stack.callback(lock.release)
                descriptors = [lock.fd]
            # A child `mlc` shares the turn, and has a place of its own to put files aside.
            aside = f".mlcrun-aside-{frame.locks.names.count(name)}-"
            names = self.names() | {ENV_FILE, STATE_FILE}
            _put_aside(folder, names, aside)
            stack.callback(self._take_away, folder, names, aside)
            self._put_back(folder)
            frame.locks.add(name, descriptors)
            self._turn = stack.pop_all()

    def _end_turn(self) -> None:
        turn, self._turn = self._turn, None
        if turn:
            turn.close()

    def _take_away(self, folder: str, names: set[str], aside: str) -> None:
        """Keep the script's files in memory, and restore those that were put aside."""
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
            if exists(path := os.path.join(self.frame.cwd, name)) and os.path.isfile(path):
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
                    hint="fix the run file",
                ) from None

    def _show_error_files(self) -> None:
        from mlc.logs import read_tail

        for name in as_list(self.frame.meta.get("print_files_if_script_error")):
            if os.path.isfile(path := os.path.join(self.frame.cwd, name)):
                self.frame.session.say("note", f"{name}:\n{read_tail(path).text}")
