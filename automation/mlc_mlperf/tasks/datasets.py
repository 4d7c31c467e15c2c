"""Reads and checks data sets. It needs only the standard library, so bad data is refused early."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from mlc_mlperf.api import MlperfError

MAX_FILE_BYTES = 2 * 1024**3  # the largest official file is under a tenth of this
_MAX_PATH_PARTS = 100  # of a name that is looked up in another letter case
IMAGE_LIST = "val_map.txt"
IMAGE_CLASSES = 1000
DEFAULT_INSTRUCTION = "Summarize the following news article:"

# A lone surrogate: valid JSON, but no tokenizer takes it.
_HALF_CHARACTER = re.compile(r"[\ud800-\udfff]")
_ARTICLES = 'a JSON list of {"input": ARTICLE, "output": SUMMARY} objects, like cnn_eval.json'
_QUESTIONS = "a JSON file in SQuAD v1.1's layout, like dev-v1.1.json"
_IMAGES = f"a folder of images with a {IMAGE_LIST} of `FILE LABEL` lines"


@dataclass(frozen=True)
class Article:
    instruction: str
    text: str
    summary: str


@dataclass(frozen=True)
class Question:
    text: str
    context: str
    answers: tuple[str, ...]


@dataclass(frozen=True)
class Picture:
    path: Path
    label: int


def file_in(path: Path, usual_name: str) -> Path:
    """Return the file `usual_name` in the folder `path`, or `path` itself if it is not a folder."""
    return in_any_case(path, usual_name) if path.is_dir() else path


def in_any_case(folder: Path, name: str) -> Path:
    return listed_paths(folder, [name])[0]


def listed_paths(folder: Path, names: Iterable[str]) -> list[Path]:
    """Resolve names that may come from Windows or macOS: with backslashes, or in another case.

    A name that matches no file is returned as `folder / name`.
    """

    @cache
    def entries(parent: Path) -> dict[str, Path]:
        return {each.name.lower(): each for each in sorted(parent.glob("*"), reverse=True)}

    paths = (folder / name.replace("\\", "/") for name in names)
    return [_existing(path, entries) or path for path in paths]


def _existing(path: Path, entries: Callable[[Path], dict[str, Path]]) -> Path | None:
    if os.path.exists(path):
        return path
    parent = _existing(path.parent, entries) if len(path.parts) <= _MAX_PATH_PARTS else None
    return parent and entries(parent).get(path.name.lower())


def read_articles(path: Path) -> list[Article]:
    path = file_in(path, "cnn_eval.json")
    records = read_json(path, _ARTICLES)
    if not isinstance(records, list) or not records:
        raise malformed(path, "it holds no list of articles", _ARTICLES)
    articles = []
    for number, record in enumerate(records, 1):
        try:
            text, summary = field_of(record, "input", str), field_of(record, "output", str)
        except ValueError as problem:
            raise malformed(path, f"article {number} {problem}", _ARTICLES) from None
        # Llama's copy of the file keeps a table of templates under this key.
        instruction = record.get("instruction")
        if not isinstance(instruction, str):
            instruction = DEFAULT_INSTRUCTION
        articles.append(Article(instruction, text, summary))
    return articles


def read_questions(path: Path) -> list[Question]:
    path = file_in(path, "dev-v1.1.json")
    document = read_json(path, _QUESTIONS)
    questions: list[Question] = []
    try:
        for article in field_of(document, "data", list):
            for paragraph in field_of(article, "paragraphs", list):
                context = field_of(paragraph, "context", str)
                for entry in field_of(paragraph, "qas", list):
                    questions.append(_question(entry, context))
    except ValueError as problem:
        where = f"the entry after question {len(questions)}" if questions else "it"
        raise malformed(path, f"{where} {problem}", _QUESTIONS) from None
    if not questions:
        raise malformed(path, "it holds no questions", _QUESTIONS)
    return questions


def read_pictures(path: Path) -> list[Picture]:
    """Read the labelled images, given their folder or the list of labels inside it."""
    listing = file_in(path, IMAGE_LIST)
    names, labels = [], []
    for number, line in enumerate(_read_text(listing, _IMAGES).split("\n"), 1):
        if not line.strip():
            continue
        *name, label = line.strip().rsplit(maxsplit=1)
        if not name or not label.isdecimal() or len(label) > 9 or int(label) >= IMAGE_CLASSES:
            problem = f"line {number} is not a file name and a label from 0 to {IMAGE_CLASSES - 1}"
            raise malformed(listing, problem, _IMAGES)
        names.append(name[0])
        labels.append(int(label))
    if not names:
        raise malformed(listing, "it lists no images", _IMAGES)
    pictures = list(map(Picture, listed_paths(listing.parent, names), labels))
    missing = [picture.path.name for picture in pictures if not os.path.isfile(picture.path)]
    if missing:
        raise MlperfError(
            f"{len(missing)} of the {len(pictures)} images that `{listing}` lists are missing, "
            f"the first being `{missing[0]}`",
            hint="restore them, or remove their lines to use the rest as a subset",
        )
    return pictures


def _question(entry: Any, context: str) -> Question:
    text = field_of(entry, "question", str)
    answers = tuple(field_of(answer, "text", str) for answer in field_of(entry, "answers", list))
    if not answers:
        raise ValueError("has no answer, which SQuAD v2 allows but this benchmark does not")
    return Question(text, context, answers)


def field_of(record: Any, key: str, kind: type) -> Any:
    """Return `record[key]`. If it is missing or not a `kind`, raise a `ValueError` that says so."""
    value = record.get(key) if isinstance(record, dict) else None
    if not isinstance(value, kind):
        raise ValueError(f"has no {'text' if kind is str else 'list'} under `{key}`")
    if isinstance(value, str) and _HALF_CHARACTER.search(value):
        raise ValueError(f"has half of a character, such as \\ud83d alone, under `{key}`")
    return value


def read_json(path: Path, expected: str) -> Any:
    try:
        return json.loads(_read_text(path, expected))
    except json.JSONDecodeError as error:
        problem = f"it is not JSON at line {error.lineno}, column {error.colno}"
        raise malformed(path, problem, expected) from None
    except (RecursionError, ValueError):
        raise malformed(path, "it nests too deeply or holds a huge number", expected) from None


def _read_text(path: Path, expected: str) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise malformed(path, f"it is over {MAX_FILE_BYTES // 1024**3} GiB", expected)
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise malformed(path, "it is not UTF-8 text", expected) from None
    except OSError as error:
        raise MlperfError(
            f"cannot read the data set `{path}`: {error.strerror}",
            hint=f"`--dataset` takes {expected}",
        ) from None


def malformed(path: Path, problem: str, expected: str) -> MlperfError:
    """Make the error for a bad data set. `expected` describes what `--dataset` takes."""
    return MlperfError(
        f"cannot use the data set `{path}`: {problem}", hint=f"`--dataset` takes {expected}"
    )
