"""Extracts the prompt from two of MLCommons' Python files, by parsing them.

The files are pinned by checksum, so their structure is known.
"""

import ast
import inspect
import json
from pathlib import Path
from typing import Any

import mlc

ANSWER_CLASS = "ProductMetadata"
JSON_TYPES = {"str": "string", "bool": "boolean"}


def run(step: mlc.Step) -> dict[str, str]:
    task, schema = (Path(step.env[f"MLC_PROMPT_{name}"]) for name in ("TASK", "SCHEMA"))
    system, user = _text_under(task, "content"), _text_under(task, "text")
    answer = json.dumps(_answer_schema(schema), indent=2)
    wording = {
        "system": "".join(str(p.value) if isinstance(p, ast.Constant) else answer for p in system),
        "user": "".join(map(_as_template, user)),
    }
    file = step.work_dir / "wording.json"
    file.write_text(json.dumps(wording), encoding="utf-8")
    return {"MLC_COMPANION_PATH": str(file)}


def _text_under(file: Path, key: str) -> list[Any]:
    """Return the parts of the only f-string that is a dictionary's value for `key`."""
    (parts,) = (
        value.values
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Dict)
        for name, value in zip(node.keys, node.values, strict=True)
        if getattr(name, "value", None) == key and isinstance(value, ast.JoinedStr)
    )
    return parts


def _as_template(part: Any) -> str:
    """Turn a part of an f-string into a template's text: a row's cell becomes `{COLUMN}`."""
    return str(part.value) if isinstance(part, ast.Constant) else f"{{{part.value.slice.value}}}"


def _answer_schema(file: Path) -> dict[str, Any]:
    """Build the JSON schema that Pydantic would give the class. A docstring follows each field."""
    classes: list[Any] = ast.parse(file.read_bytes()).body
    (answer,) = (node for node in classes if getattr(node, "name", "") == ANSWER_CLASS)
    fields = {
        field.target.id: {
            "description": inspect.cleandoc(docstring.value.value),
            "title": field.target.id.replace("_", " ").title(),
            "type": JSON_TYPES[field.annotation.id],
        }
        for field, docstring in zip(answer.body[1::2], answer.body[2::2], strict=True)
    }
    return {
        "additionalProperties": False,
        "description": ast.get_docstring(answer),
        "properties": fields,
        "required": list(fields),
        "title": ANSWER_CLASS,
        "type": "object",
    }
