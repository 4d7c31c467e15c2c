"""The listener that a person reads: a line for each step on stderr, and data on stdout."""

from __future__ import annotations

import os
import sys
import time

from mlc.cli.streams import write_all
from mlc.errors import Error
from mlc.resolve.values import as_list
from mlc.run.events import CACHED, DONE, FAILED, Listener
from mlc.units import format_duration, format_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.cli.parse.call import Call
    from mlc.cli.render.progress_bars import ProgressBars
    from mlc.resolve.values import Data
    from mlc.run.events import Node

_PLAIN_PROGRESS_EVERY_SECONDS = 10
_SLOW_STEP_SECONDS = 10
_LABEL_LENGTH = 110
_COLOURS = {"run": "1;36", DONE: "32", CACHED: "2", FAILED: "31", "warning:": "33"}


class Terminal(Listener):
    """Prints a run's events for a person."""

    def __init__(self, *, verbose: bool = False, silent: bool = False) -> None:
        self.verbose = verbose
        self.silent = silent and not verbose
        self.printed_data = False
        self._interactive = os.isatty(2) and os.environ.get("TERM") != "dumb"
        self._coloured = self._interactive and not os.environ.get("NO_COLOR")
        self._shown: set[str] = set()
        self._warned: set[str] = set()
        self._bars: ProgressBars | None = None
        self._last_progress: dict[tuple[Node, str], float] = {}

    @classmethod
    def of(cls, call: Call) -> Terminal:
        terminal = cls(verbose=call.switch("verbose", "v"), silent=call.switch("silent", "s"))
        terminal._warned = call.warned
        return terminal

    def started(self, node: Node) -> None:
        if not _is_probe(node):
            self._shown.add(node.entry)
            self._step_line("run", node, node.reason)

    def finished(self, node: Node) -> None:
        if node.status == CACHED or _is_probe(node):
            # Many scripts may use one entry, or one probe.
            if (identity := node.entry or node.label) not in self._shown:
                self._shown.add(identity)
                self._step_line(node.status, node, node.version)
        elif node.status not in (DONE, FAILED):
            self._step_line(node.status, node, node.reason)
        elif (
            node.status == DONE
            and node.seconds > _SLOW_STEP_SECONDS
            and node.folded
            and node.parent
        ):
            self._step_line(DONE, node, format_duration(node.seconds))

    def output(self, node: Node, data: bytes, stream: int) -> None:
        if self.verbose and node.folded:
            stream = 2
        elif node.folded or not stream:
            return
        write_all(stream, data)

    def message(self, level: str, text: str) -> None:
        if level == "data":
            self.printed_data = True
            self._clear_bars()
            print(text, flush=True)
        elif level == "warning":
            if text not in self._warned:
                self._warned.add(text)
                self._line(f"{self._colour('warning:')} {text}")
        elif self.verbose or not (self.silent or level == "debug"):
            self._line(f"note: {text}" if level == "note" else text)

    def progress(self, node: Node, label: str, done: float, total: float | None, unit: str) -> None:
        if self.silent:
            return
        if self._interactive:
            if self._bars is None:
                from mlc.cli.render.progress_bars import ProgressBars

                self._bars = ProgressBars()
            self._bars.update((node, label), label, done, total, amounts(done, total, unit))
            return
        now = time.monotonic()
        last = self._last_progress.setdefault((node, label), now)
        if now - last > _PLAIN_PROGRESS_EVERY_SECONDS or (
            done and done == total and last != float("inf")
        ):
            self._last_progress[node, label] = float("inf") if done == total else now
            self._line(f"{'':<8}{label}: {amounts(done, total, unit)}")

    def progress_ended(self, node: Node, label: str) -> None:
        self._last_progress.pop((node, label), None)
        if self._bars and not self._bars.remove((node, label)):
            self._clear_bars()

    def choose(self, question: str, options: list[str]) -> int:
        self._clear_bars()
        self._line(
            "\n".join([f"{question}:", *(f"  {n}) {text}" for n, text in enumerate(options))])
        )
        while True:
            print("Which one? [0] ", end="", file=sys.stderr, flush=True)
            if not (line := sys.stdin.readline()):
                raise Error("nothing was chosen", hint="`--quiet` takes the first without asking")
            answer = line.strip() or "0"
            if answer.isdecimal() and int(answer) < len(options):
                return int(answer)

    def _step_line(self, status: str, node: Node, remark: str) -> None:
        if not self.silent:
            label = (
                node.label if len(node.label) < _LABEL_LENGTH else f"{node.label[:_LABEL_LENGTH]}…"
            )
            padding = " " * (8 - len(status))
            self._line(
                f"{self._colour(status)}{padding or ' '}{label}{f'  ({remark})' if remark else ''}"
            )

    def _colour(self, word: str) -> str:
        return (
            f"\033[{_COLOURS[word]}m{word}\033[0m" if self._coloured and word in _COLOURS else word
        )

    def _line(self, text: str) -> None:
        if self._bars:
            self._bars.print_above(text)
        else:
            sys.stderr.write(f"{text}\n")

    def _clear_bars(self) -> None:
        if self._bars:
            self._bars.close()
            self._bars = None


def export_rows(env: Data) -> list[str]:
    """Format each export as `KEY=VALUE`, with a list joined as PATH is."""
    return [f"{key}={':'.join(map(str, as_list(value)))}" for key, value in env.items()]


def amounts(done: float, total: float | None, unit: str) -> str:
    numbers = [done] if total is None else [done, total]
    if unit == "bytes":
        return " of ".join(map(format_size, numbers))
    return f"{' of '.join(f'{number:,.0f}' for number in numbers)} {unit}".strip()


def _is_probe(node: Node) -> bool:
    return bool(node.script and node.script.meta.get("probe"))
