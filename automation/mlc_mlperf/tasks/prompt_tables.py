"""Data sets that are tables of ready-made prompts, published as pandas pickles or as Parquet.

`prepare` turns those into JSON Lines, which is all that a task and a scorer read.
"""

from __future__ import annotations

import json
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from mlc_mlperf.api import DataSource, MlperfError, Workload
from mlc_mlperf.tasks.datasets import field_of, listed_paths

Row = dict[str, Any]
PERFORMANCE = "performance"
_LINES, _PARQUET = ".jsonl", ".parquet"
_PICKLES = (".pkl", ".pkl.gz", ".pickle")
_KINDS = f"a pandas pickle ({', '.join(_PICKLES)}), Parquet or JSON Lines ({_LINES})"


@dataclass(frozen=True)
class TableLayout:
    """A benchmark's files and columns. Of a column's alternative names, the first found is used."""

    # Official file names, by phase; other phases use that of `performance`.
    files: Mapping[str, str]
    ids: tuple[str, ...]
    text: tuple[str, ...]
    labels: tuple[str, ...]  # the columns that scoring needs
    optional: tuple[str, ...] = ()
    # For a label column: its value must contain one of these words.
    kinds: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def table(self, path: Path, phase: str = PERFORMANCE) -> Path:
        """Return a phase's table: `path` itself, or the file in that folder, in any format."""
        if not path.is_dir():
            return path
        name = self.files.get(phase, self.files[PERFORMANCE])
        names = [name, *(_stem(name) + suffix for suffix in (_LINES, _PARQUET, *_PICKLES))]
        # Exact names come first: an official checksum vouches only for a pickle of that name.
        for file in (*(path / each for each in names), *listed_paths(path, names)):
            if file.is_file():
                return file
        raise MlperfError(
            f"`{path}` has no {name}", hint="give `--dataset` the table, or the folder that has it"
        )

    def rows(self, workload: Workload) -> JsonLines:
        return JsonLines(self.table(Path(workload.dataset), workload.phase), workload.sample_limit)

    def count_records(self, path: Path) -> int:
        """Check every table, and return the number of rows in that of the performance run."""
        scored = self.table(path, "accuracy")
        counts = {}
        for table in {self.table(path, phase) for phase in self.files}:
            rows = JsonLines(table)
            for index, row in enumerate(rows):
                # A table that only the performance run uses is never scored, so it needs no labels.
                labels = self.labels if table == scored or table != self.table(path) else ()
                if problem := self._problem(row, labels):
                    raise rows.row_error(
                        index, problem, f"the columns are {', '.join(self._columns)}"
                    )
            counts[table] = len(rows)
        return counts[self.table(path)]

    def prepare(self, source: DataSource) -> Path:
        """Convert each table to JSON Lines, keeping only the columns that are used."""
        if not source.path.is_dir():
            return self._convert(source, source.path, _stem(source.path.name))
        for phase, name in self.files.items():
            self._convert(source, self.table(source.path, phase), f"tables/{_stem(name)}")
        return source.folder / "tables"

    @property
    def _columns(self) -> tuple[str, ...]:
        return (*self.ids, *self.text, *self.labels, *self.optional)

    def _problem(self, row: Row, labels: tuple[str, ...]) -> str:
        """Describe what is wrong with a row, or return "" if nothing is."""
        ids, text = first_of(row, self.ids), first_of(row, self.text)
        if not (ids or text):
            return f"has no prompt in `{self.ids[0]}` or `{self.text[0]}`"
        if ids and not _are_token_ids(ids):
            return "has token ids that are not a list of whole numbers from 0 to 2^31 - 1"
        try:
            for name in filter(row.get, self.text):
                field_of(row, name, str)
        except ValueError as problem:
            return str(problem)
        for name in labels:
            if name not in row:
                return f"has no `{name}`"
            words = self.kinds.get(name)
            if words and not any(word in str(row[name]).lower() for word in words):
                return f"has the {name} `{row[name]}`, which is none of {', '.join(words)}"
        return ""

    def _convert(self, source: DataSource, table: Path, stem: str) -> Path:
        target = source.folder / (stem + _LINES)
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("w", encoding="utf-8") as file:
            for row in self._read(source, table):
                # Lists of ids come as NumPy's arrays, or hold its numbers.
                file.write(json.dumps(row, default=lambda value: value.tolist()) + "\n")
        return target

    def _read(self, source: DataSource, table: Path) -> Iterator[Row]:
        name = table.name.lower()
        if not name.endswith((_PARQUET, *_PICKLES)):
            yield from JsonLines(table)
            return
        if name.endswith(_PICKLES) and not (source.trusted or source.options.get("trust_pickle")):
            raise MlperfError(
                f"`{table}` is a pickle that matches no official checksum, and loading a pickle "
                "runs the code in it",
                hint="add `--trust_pickle` if you trust the file, or give the official one",
            )
        import pandas

        try:
            frame = (pandas.read_parquet if name.endswith(_PARQUET) else pandas.read_pickle)(table)
            frame = frame[[column for column in self._columns if column in frame.columns]]
        except Exception as error:  # a pickle can raise anything
            raise MlperfError(
                f"`{table}` is not a table that pandas {pandas.__version__} can read",
                details=str(error).splitlines()[:1],
                hint=f"`--dataset` takes {_KINDS}",
            ) from None
        for values in frame.astype(object).where(frame.notna(), None).to_numpy():
            yield dict(zip(frame.columns, values, strict=True))


class JsonLines:
    """The rows of a JSON Lines file. Each is read on demand, since a table can take gigabytes."""

    def __init__(self, path: Path, limit: int = 0) -> None:
        self.path = path
        if not path.is_file() or path.suffix.lower() != _LINES:
            raise MlperfError(f"there is no table at `{path}`", hint=f"a table is {_KINDS}")
        self._spans = list(islice(_line_spans(path), limit or None))
        if not self._spans:
            raise MlperfError(f"`{path}` has no rows", hint="write one JSON object on each line")

    def __len__(self) -> int:
        return len(self._spans)

    def __iter__(self) -> Iterator[Row]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Row:
        start, size = self._spans[index]
        with self.path.open("rb") as file:
            file.seek(start)
            try:
                row = json.loads(file.read(size))
            except (ValueError, RecursionError):
                row = None
        if not isinstance(row, dict):
            raise self.row_error(index, "is not a JSON object", "write one on each line, in UTF-8")
        return row

    def row_error(self, index: int, problem: str, hint: str) -> MlperfError:
        return MlperfError(f"row {index + 1} of `{self.path}` {problem}", hint=hint)


def _line_spans(path: Path) -> Iterator[tuple[int, int]]:
    """Yield the offset and size in bytes of each line that is not blank, for any line ending."""
    start = 0
    with path.open("rb") as file:
        for block in file:
            for line in block.splitlines(keepends=True):
                if line.removeprefix(BOM_UTF8).strip():
                    yield start, len(line)
                start += len(line)


def _are_token_ids(ids: Any) -> bool:
    is_ints = isinstance(ids, list) and set(map(type, ids)) == {int}
    return is_ints and min(ids) >= 0 and max(ids) < 2**31


def first_of(row: Row, names: tuple[str, ...]) -> Any:
    """Return the first of these columns' values that is not empty, or None."""
    return next((row[name] for name in names if row.get(name)), None)


def _stem(name: str) -> str:
    return (name[:-3] if name.lower().endswith(".gz") else name).rpartition(".")[0]
