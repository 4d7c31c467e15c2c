"""The run record: `run.json`, with each step's log beside it."""

from __future__ import annotations

import os
import time

from mlc import __version__
from mlc.resolve.engine_flags import CARRIED
from mlc.resolve.flags import to_flags
from mlc.run.events import RUNNING, Listener
from mlc_cache import quick_json as json
from mlc_cache.files import read_bytes, remove_tree, write_all, write_atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from mlc.catalog.script import Script
    from mlc.home import Home
    from mlc.resolve.values import Data
    from mlc.run.events import Node
    from mlc.run.reproduce.pins import Download
    from mlc.run.session import Session

    class LockedScript(TypedDict):
        uid: str
        digest: str
        repo: str
        commit: str

    class Lock(TypedDict):
        format: int
        mlcrun: str
        cwd: str
        request: Data
        scripts: dict[str, LockedScript]  # by alias
        pins: Data
        downloads: list[Download]

    class RecordedStep(TypedDict):
        label: str
        status: str
        reason: str
        version: str
        seconds: float
        log: str
        entry: str
        paths: list[str]


FORMAT = 1
LOCK_FORMAT = 1
_SAVE_EVERY_SECONDS = 1.0
# These say how to run or report, not what to run, so a lock leaves them out.
_NOT_LOCKED = CARRIED | {"dry_run", "json", "lock", "offline", "prefetch", "renew", "replay_lock"}


class RunRecord(Listener):
    def __init__(self, session: Session, request: Data, slot: int) -> None:
        self.session = session
        self.request = {key: value for key, value in request.items() if key not in CARRIED}
        self.started_at = time.time()
        self.id = f"{time.strftime('%Y%m%d-%H%M%S')}-{slot:06x}"
        self.path = f"{session.home.runs}/{self.id}"
        self.messages: list[str] = []
        self.offers_used: dict[str, Script] = {}  # chosen, though perhaps not run
        self._steps: dict[Node, None] = {}
        self._logs: dict[Node, int] = {}
        self._log_count = 0
        self._saved_at = 0.0

    @property
    def command(self) -> list[str]:
        """The request as arguments of `mlc`, with secrets masked."""
        return ["run", "script", *to_flags(self.session.secrets.mask(self.request))]

    @property
    def holder(self) -> str:
        """The text that names this run to another that waits for one of its locks."""
        return f"run {self.id} (process {os.getpid()})"

    def names_variable(self, key: str) -> bool:
        """Whether the code of any script that the run has met names the variable `key`."""
        scripts = {node.script for node in list(self._steps) if node.script}
        return any(self.session.contents.mentions(script, key) for script in scripts)

    def scratch_folder(self, node: Node) -> str:
        """A private folder that lasts as long as the run."""
        folder = f"{self.path}/scratch/{node.alias}-{os.urandom(4).hex()}"
        os.makedirs(folder)
        return folder

    def started(self, node: Node) -> None:
        self._steps[node] = None
        if time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS:
            self._save(RUNNING)

    def finished(self, node: Node) -> None:
        self._steps[node] = None
        if node in self._logs:
            os.close(self._logs.pop(node))

    def output(self, node: Node, data: bytes, stream: int) -> None:
        if not node.log:
            self._log_count += 1
            node.log = f"{self.path}/{self._log_count:03}-{node.alias}.log"
            os.makedirs(self.path, exist_ok=True)
        if node not in self._logs:
            self._logs[node] = os.open(node.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        try:
            write_all(self._logs[node], data)
        except OSError as failure:
            failure.filename = node.log
            raise

    def message(self, level: str, text: str) -> None:
        if level in ("note", "warning"):
            self.messages.append(f"{level}: {text}")

    def close(self, status: str, error: str = "") -> None:
        self._close_logs()
        if os.path.exists(f"{self.path}/scratch"):
            remove_tree(f"{self.path}/scratch")
        self._save(status, error)

    def discard(self) -> None:
        """Delete the record, which a dry run's probes may have begun."""
        self._close_logs()
        if os.path.exists(self.path):
            remove_tree(self.path)

    def _close_logs(self) -> None:
        while self._logs:
            os.close(self._logs.popitem()[1])

    def lock(self) -> Lock:
        """Return the lock: the request, scripts, pins and downloads needed to repeat the run."""
        scripts: dict[str, LockedScript] = {}
        pins = dict(self.session.pins.observed)
        downloads: dict[str, Download] = {}
        commits: dict[str, str] = {}
        for script in (*(node.script for node in self._steps), *self.offers_used.values()):
            if script and script.alias not in scripts and os.path.isdir(script.path):
                repo = script.repo
                if repo.path not in commits:
                    commits[repo.path] = repo.commit()
                scripts[script.alias] = {
                    "uid": script.uid,
                    "digest": self.session.contents.digest(script),
                    "repo": repo.alias,
                    "commit": commits[repo.path],
                }
        for node in self._steps:
            pins.update(node.pins)
            downloads.update((download["url"], download) for download in node.downloads)
        lock: Lock = {
            "format": LOCK_FORMAT,
            "mlcrun": __version__,
            "cwd": self.session.cwd,
            "request": {k: v for k, v in self.request.items() if k not in _NOT_LOCKED},
            "scripts": scripts,
            "pins": pins,
            "downloads": list(downloads.values()),
        }
        masked: Lock = self.session.secrets.to_references(lock)
        return masked

    def _save(self, status: str, error: str = "") -> None:
        # A cache entry that many scripts use is one step.
        steps = {node.entry or node: node for node in reversed(self._steps)}
        content = {
            "format": FORMAT,
            "id": self.id,
            "command": self.command,
            "cwd": self.session.cwd,
            "host": os.uname().nodename,
            "pid": os.getpid(),
            "started": self.started_at,
            "ended": None if status == RUNNING else time.time(),
            "status": status,
            "error": error,
            "messages": self.messages,
            "metrics": self.session.metrics,
            "steps": [_step(node) for node in self._steps if steps[node.entry or node] is node],
            "lock": None if status == RUNNING else self.lock(),
        }
        text = json.dumps(self.session.secrets.mask(content), default=str)
        write_atomic(f"{self.path}/run.json", text)
        self._saved_at = time.monotonic()


def _step(node: Node) -> RecordedStep:
    return {
        "label": node.label,
        "status": node.status,
        "reason": node.reason,
        "version": node.version,
        "seconds": round(node.seconds, 3),
        "log": node.log,
        "entry": node.entry,
        "paths": node.paths,
    }


def describe_run(home: Home, slot: int) -> str:
    """The run that holds locks in this slot, as far as its record tells."""
    names = os.listdir(home.runs) if os.path.isdir(home.runs) else []
    for name in sorted((name for name in names if name.endswith(f"-{slot:06x}")), reverse=True):
        try:
            record = json.loads(read_bytes(f"{home.runs}/{name}/run.json"))
            return f"run {name} (process {record['pid']})"
        except (OSError, ValueError, KeyError):
            return f"run {name}"
    return ""
