"""Reading the candidates and references that are to be scored."""

from __future__ import annotations

import json
from pathlib import Path

from mlc_mlperf.errors import MlperfError

MAX_FILE_BYTES = 1 << 30


def read_pairs(candidates_path: str, references_path: str) -> tuple[list[str], list[str]]:
    """Read both files. A blank line is an empty text, except at the end of both files."""
    candidates, references = _read(Path(candidates_path)), _read(Path(references_path))
    count = max(_length_without_blank_end(candidates), _length_without_blank_end(references))
    if not count:
        raise MlperfError(f"`{candidates_path}` holds no text", hint="write one text on each line")
    if min(len(candidates), len(references)) < count:
        raise MlperfError(
            f"there are {len(candidates)} candidates in `{candidates_path}` "
            f"and {len(references)} references in `{references_path}`",
            hint="give one of each for every pair; texts with line breaks go in a .jsonl file",
        )
    return candidates[:count], references[:count]


def _length_without_blank_end(texts: list[str]) -> int:
    return max((number for number, text in enumerate(texts, 1) if text.strip()), default=0)


def _read(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise MlperfError(
                f"`{path}` is larger than 1 GiB", hint="split it, and score each part"
            )
        text = path.read_text(encoding="utf-8-sig")
    except OSError as problem:
        raise MlperfError(f"cannot read `{path}`: {problem.strerror}") from None
    except UnicodeDecodeError:
        raise MlperfError(f"`{path}` is not UTF-8 text", hint="save it as UTF-8") from None
    lines = text.removesuffix("\n").split("\n") if text else []
    if path.suffix.lower() != ".jsonl":
        return lines
    return [_json_text(line, f"{path}:{n}") for n, line in enumerate(lines, 1) if line.strip()]


def _json_text(line: str, place: str) -> str:
    try:
        if line.lstrip().startswith('"'):
            return str(json.loads(line))
    except ValueError:
        pass
    raise MlperfError(
        f"`{place}` is not a JSON string", hint='write each text as "a line like this"'
    )
