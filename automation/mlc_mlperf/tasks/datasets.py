"""Reads and checks data sets with the standard library alone, so a bad one is refused early."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mlc_mlperf.api import MlperfError

MAX_FILE_BYTES = 2 * 1024**3  # the largest official file is under a tenth of this
IMAGE_LIST = "val_map.txt"
IMAGE_CLASSES = 1000
DEFAULT_INSTRUCTION = "Summarize the following news article:"

_HALF_CHARACTER = re.compile(r"[\ud800-\udfff]")  # JSON allows one, and no tokenizer does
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
    """`path` if it is no folder, and otherwise its file of that name in any letter case."""
    if not path.is_dir():
        return path
    if (path / usual_name).exists():
        return path / usual_name
    alike = (each for each in path.glob("*") if each.name.lower() == usual_name)
    return min(alike, default=path / usual_name)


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
    """`path` is the folder, or the list of labels inside it."""
    listing = file_in(path, IMAGE_LIST)
    pictures = []
    for number, line in enumerate(_read_text(listing, _IMAGES).split("\n"), 1):
        if not line.strip():
            continue
        *name, label = line.strip().rsplit(maxsplit=1)
        if not name or not label.isdecimal() or len(label) > 9 or int(label) >= IMAGE_CLASSES:
            problem = f"line {number} is not a file name and a label from 0 to {IMAGE_CLASSES - 1}"
            raise malformed(listing, problem, _IMAGES)
        pictures.append(Picture(listing.parent / name[0].replace("\\", "/"), int(label)))
    if not pictures:
        raise malformed(listing, "it lists no images", _IMAGES)
    if not all(picture.path.is_file() for picture in pictures):
        pictures = _in_any_case(pictures)
    missing = [picture.path.name for picture in pictures if not picture.path.is_file()]
    if missing:
        raise MlperfError(
            f"{len(missing)} of the {len(pictures)} images that `{listing}` lists are missing, "
            f"the first being `{missing[0]}`",
            hint="restore them, or remove their lines to use the rest as a subset",
        )
    return pictures


def _in_any_case(pictures: list[Picture]) -> list[Picture]:
    """A list made on Windows or macOS may spell `.JPEG` as `.jpeg`."""
    folders = {picture.path.parent for picture in pictures}
    present = {str(path).lower(): path for folder in folders for path in folder.glob("*")}
    return [
        each
        if each.path.is_file()
        else replace(each, path=present.get(str(each.path).lower(), each.path))
        for each in pictures
    ]


def _question(entry: Any, context: str) -> Question:
    text = field_of(entry, "question", str)
    answers = tuple(field_of(answer, "text", str) for answer in field_of(entry, "answers", list))
    if not answers:
        raise ValueError("has no answer, as only SQuAD v2 allows")
    return Question(text, context, answers)


def field_of(record: Any, key: str, kind: type) -> Any:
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
    return MlperfError(
        f"cannot use the data set `{path}`: {problem}", hint=f"`--dataset` takes {expected}"
    )
