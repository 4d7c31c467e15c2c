"""Mistakes in meta.yaml and extends files, each with its file and line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mlc.catalog import schema
from mlc.catalog.authoring import new_uid
from mlc.catalog.catalog import Catalog
from mlc.catalog.documents import load_meta, repeated_keys
from mlc.catalog.lines import Lines
from mlc.catalog.lint_deps import cycles, dependency_mistakes
from mlc.catalog.lint_offers import offer_mistakes, row_mistakes
from mlc.catalog.lint_rules import Mistake, setting_mistakes, variation_mistakes
from mlc.catalog.repos import meta_names, names_in
from mlc.catalog.script import Script
from mlc.catalog.shapes import Section, place
from mlc.errors import Error, did_you_mean
from mlc.home import Home

if TYPE_CHECKING:
    from mlc.resolve.values import Data


class Finding(NamedTuple):
    path: str
    line: int
    message: str
    hint: str = ""


class Linter:
    def __init__(self, home: Home) -> None:
        self.catalog = Catalog(home)
        self.scripts = {s.meta_path: s for s in (*self.catalog.scripts, *self.catalog.hidden)}
        self.extensions = {extension.path: extension for extension in self.catalog.extensions}

    @property
    def files(self) -> list[str]:
        return [*self.scripts, *self.extensions]

    def check(self, files: list[str]) -> list[Finding]:
        findings = [finding for path in files for finding in self._check_file(path)]
        chosen = [self.scripts[path] for path in files if path in self.scripts]
        for script, mistake in cycles(self.catalog, chosen):
            findings.append(_located(Lines(script.meta_path), mistake))
        return sorted(set(findings))

    def _check_file(self, path: str) -> Iterator[Finding]:
        try:
            content = load_meta(path)
        except Error as failure:
            line = re.match(r":(\d+):", text := str(failure).removeprefix(path))
            message = text[line.end() :].strip() if line else str(failure).replace(path, "the file")
            yield Finding(path, int(line[1]) if line else 1, message, failure.hint)
            return
        lines, script = Lines(path), self.scripts.get(path)
        section = schema.SCRIPT if script else schema.EXTENSION
        mistakes = list(_shape_mistakes(content, section))
        if not schema.fatal_problem(content, section):
            mistakes += (
                self._in_script(script, content) if script else self._in_extension(path, content)
            )
        yield from (_located(lines, mistake) for mistake in mistakes)
        for repeat in repeated_keys(lines.root):
            yield Finding(path, repeat.line, str(repeat), "keep one of the two")
        if script:
            yield from _syntax_errors(Path(script.path, "customize.py"))

    def _in_script(self, script: Script, own: Data) -> Iterator[Mistake]:
        if script in self.catalog.hidden:
            twin = self.catalog.hider_of(script)
            yield Mistake(
                ("uid",),
                f"{twin.path} has the same uid, and hides this script",
                f"give one of them a new uid, such as `{new_uid()}`",
            )
        file = Path(script.meta_path).name
        for other in meta_names(names_in(script.path)):
            # mlcflow keeps a meta.json beside a meta.yaml, and reads only the second.
            if other not in (file, "meta.json"):
                yield Mistake((), f"{other} is not read, since {file} is", "keep one of the two")
        yield from setting_mistakes(own, script.meta)
        yield from variation_mistakes(own, script.meta)
        yield from offer_mistakes(own, script, self.catalog)
        yield from row_mistakes(own, [script] if "reads_env" in own else [])
        yield from dependency_mistakes(own, script, self.catalog)

    def _in_extension(self, path: str, own: Data) -> Iterator[Mistake]:
        alias, extension = own["extends"], self.extensions[path]
        targets = self.catalog.targets(extension)
        # The library's own files adapt other repos' scripts, which may be absent.
        if not extension.builtin and all(s.alias != alias for s in self.catalog.scripts):
            hint = did_you_mean(alias, (script.alias for script in self.catalog.scripts))
            yield Mistake(("extends",), f"no script has the alias `{alias}`", hint)
        yield from row_mistakes(own, targets)
        judged = [
            [
                *setting_mistakes(own, script.meta),
                *variation_mistakes(own, _with_rows(script.meta, own["variations"])),
                *dependency_mistakes(own, script, self.catalog),
            ]
            for script in targets
        ]
        # A row may be meant for only one of the scripts that share the alias.
        for mistake in judged[0] if judged else ():
            if all(any(other[:2] == mistake[:2] for other in found) for found in judged):
                yield mistake


def _with_rows(meta: Data, rows: Data) -> Data:
    """In an extends file, `x` and `X` also name a variation that the script spells `x_`."""
    defined = meta.get("variations") or {}
    spellings: Data = {name.removesuffix("_"): {} for name in defined}
    parts = (part.strip() for key in rows for part in key.split(","))
    spellings.update({part: {} for part in parts if part.lower() in spellings})
    return {**meta, "variations": {**spellings, **rows, **defined}}


def _shape_mistakes(content: object, section: Section) -> Iterator[Mistake]:
    for flaw in section.flaws(content, ()):
        if flaw.unknown_in is None:
            yield Mistake(flaw.trail, flaw.message)
            continue
        key, within = str(flaw.trail[-1]), place(flaw.trail[:-1])
        hint = "put it under `env:`" if key.isupper() else did_you_mean(key, flaw.unknown_in.keys)
        yield Mistake(flaw.trail, flaw.message + (f" in `{within}`" if within else ""), hint)


def _located(lines: Lines, mistake: Mistake) -> Finding:
    return Finding(lines.path, lines.line_of(mistake.trail), mistake.message, mistake.hint)


def _syntax_errors(path: Path) -> Iterator[Finding]:
    try:
        if path.is_file():
            compile(path.read_bytes(), str(path), "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as failure:
        message = getattr(failure, "msg", str(failure))
        yield Finding(str(path), getattr(failure, "lineno", 1) or 1, message)
