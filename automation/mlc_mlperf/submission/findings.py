"""Broken rules, collected so that one check can list them all."""

from __future__ import annotations

import codecs
import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlc_mlperf.logs import DetailLog, LogError, read_detail
from mlc_mlperf.submission.files import ADD_FILE, files_in, read_object, read_text
from mlc_mlperf.submission.options import LENGTH_RULES, CheckOptions

# MLCommons' checker ignores these in every folder whose list of files is fixed.
TOLERATED_FILES = {"mlperf_log_trace.json", "results.json", ".gitkeep"}


@dataclass(frozen=True)
class Problem:
    """A broken rule: an error if `fatal`, and otherwise a warning."""

    file: str
    rule: str  # CLASS/NAME
    found: str
    wanted: str
    fix: str
    fatal: bool = True

    @property
    def kind(self) -> str:
        return self.rule.partition("/")[0]


class Findings:
    """Collects problems, leaving out duplicates and the rules that the options turn off."""

    def __init__(self, root: Path, options: CheckOptions, *, short_run: bool = False) -> None:
        self.root = root
        self.options = options
        self.short_run = short_run
        self.problems: list[Problem] = []

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.fatal]

    def add(
        self,
        path: Path | str,
        rule: str,
        found: object,
        wanted: object,
        fix: str,
        fatal: bool = True,
    ) -> None:
        fatal = fatal and not (self.short_run and rule in LENGTH_RULES)
        file = os.path.relpath(path, self.root)
        problem = Problem(file, rule, str(found), str(wanted), fix, fatal)
        if not self.options.turns_off(rule) and problem not in self.problems:
            self.problems.append(problem)

    @contextmanager
    def unreadable_as(self, rule: str) -> Iterator[None]:
        """Record a `LogError` from the block as a problem under `rule`, and carry on after it."""
        try:
            yield
        except LogError as error:
            self.add(error.path, rule, error.found, error.wanted, error.hint)

    def read_text(self, path: Path, kind: str) -> str:
        text = read_text(path)
        self._expect_no_bom(path, kind)
        return text

    def read_object(self, path: Path, kind: str) -> dict[str, Any]:
        data = read_object(path)
        self._expect_no_bom(path, kind)
        return data

    def read_log(self, path: Path, kind: str) -> DetailLog:
        """Read a detailed log, and record a problem for each error that LoadGen wrote in it."""
        log = read_detail(path)
        self._expect_no_bom(path, kind)
        fix = "remove the cause and repeat the run"
        for error in list(dict.fromkeys(log.errors))[:5]:
            name = "uncommitted" if "built with uncommitted changes" in error else "loadgen-errors"
            self.add(path, f"{kind}/{name}", quoted(error), "no error from LoadGen", fix)
        if log.get("num_errors") and not log.errors:
            shown = f"num_errors = {quoted(log['num_errors'])}"
            self.add(path, f"{kind}/loadgen-errors", shown, "no error from LoadGen", fix)
        for key in log.undefined:
            self.add(path, f"{kind}/log", f"`{key}` = nan or inf", "a number", "run more queries")
        return log

    def expect_files(
        self, folder: Path, rule: str, required: Collection[str], optional: Collection[str] = ()
    ) -> list[str]:
        """Record missing, empty and extra files, and return the required ones that can be read."""
        present, readable = files_in(folder), []
        for name in required:
            if name not in present:
                self.add(folder / name, rule, "no such file", "this file", ADD_FILE)
            elif not (folder / name).stat().st_size:
                self.add(folder / name, rule, "an empty file", "its content", "copy it again")
            else:
                readable.append(name)
        for name in present:
            if name not in {*required, *optional, *TOLERATED_FILES}:
                wanted = f"only {', '.join(required)}"
                self.add(folder / name, rule, "an extra file", wanted, "move it out of this folder")
        return readable

    def _expect_no_bom(self, path: Path, kind: str) -> None:
        with path.open("rb") as file:
            if file.read(3) == codecs.BOM_UTF8:
                fix = "save it as plain UTF-8: MLCommons' checker cannot read it with the mark"
                self.add(path, f"{kind}/encoding", "a byte order mark", "none", fix)


def quoted(value: object) -> str:
    """Format a value from a file as one line of at most 200 characters."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 200 else f"{text[:200]}…"
