"""What the walk tells its listeners: the terminal, the run record, or a caller's own."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from mlc.catalog.script import Script
    from mlc.resolve.values import Data
    from mlc.run.reproduce.pins import Download
    from mlc.run.sealed.plan import Plan

CACHED = "cached"
DONE = "done"
FAILED = "failed"
RUNNING = "running"
SKIPPED = "skipped"
UNDECIDED = "undecided"
WOULD_RUN = "would run"


class Node:
    """One script in the tree of a run, or of a plan."""

    status = ""
    reason = ""
    version = ""
    entry = ""
    build_id = ""  # tells apart two builds of its cache entry
    log = ""
    item = ""  # which turn of a `for_each` it is
    started = 0.0
    seconds = 0.0
    folded = False  # its output goes to the log alone
    after = False  # it runs after its parent's own step
    repeated = False  # its dependencies are under an earlier node for the same request
    opaque = False  # it has code that a plan does not run, and that may add steps
    plan: Plan | None = None

    def __init__(self, alias: str, script: Script | None, parent: Node | None) -> None:
        self.alias = alias
        self.script = script
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.root: Node = parent.root if parent else self
        self.variations: list[str] = []
        self.children: list[Node] = []
        self.notes: list[str] = []
        self.exports: Data = {}
        self.docker: Data = {}
        self.pins: Data = {}
        self.downloads: list[Download] = []
        self.paths: list[str] = []  # the absolute ones among the inputs of an uncached step
        self.sources: Data = {}  # what its build read, beyond its key
        self.names: list[str] = []  # those of the dependency entry that asks for it
        if parent:
            parent.children.append(self)

    @property
    def label(self) -> str:
        return " _".join([self.alias, *self.variations])

    def repeat(self, first: Node) -> None:
        """Take the results of an earlier node for the same request, but not its children."""
        self.reason, self.version, self.entry = first.reason, first.version, first.entry
        self.notes, self.exports, self.docker = first.notes, first.exports, first.docker
        self.pins, self.downloads, self.plan = first.pins, first.downloads, first.plan
        self.repeated = bool(first.children)

    def version_info(self) -> list[Data]:
        """The scripts below this one and their versions, in the shape that mlcflow gives them."""
        return [
            {
                node.label: {
                    "script_uid": node.script.uid,
                    "script_alias": node.alias,
                    "script_tags": ",".join(node.script.tags),
                    "script_variations": ",".join(node.variations),
                    "version": node.version,
                    "parent": node.parent.alias if node.parent else None,
                }
            }
            for node in self.walk()
            if node.script
        ]

    def walk(self) -> Iterator[Node]:
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack += reversed(node.children)


class Listener:
    """Calls may come from several threads, but never two at once. Secrets are already masked."""

    def started(self, node: Node) -> None:
        """A script's own step begins."""

    def finished(self, node: Node) -> None:
        """A script has ended, or was answered from the cache."""

    def output(self, node: Node, data: bytes, stream: int) -> None:
        """A step wrote to standard output (1) or standard error (2); 0 is for the log alone."""

    def progress(self, node: Node, label: str, done: float, total: float | None, unit: str) -> None:
        """A bar moved."""

    def progress_ended(self, node: Node, label: str) -> None:
        """A bar is complete, or abandoned."""

    def message(self, level: str, text: str) -> None:
        """A `debug`, `info`, `note` or `warning` line, or `data` for standard output."""

    def choose(self, question: str, options: list[str]) -> int | None:
        """The index of the user's choice, or None if this listener cannot ask."""
        return None
