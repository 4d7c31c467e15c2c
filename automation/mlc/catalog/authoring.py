"""Making, copying and moving script folders. An edited meta.yaml keeps its comments and order."""

from __future__ import annotations

import json
import os
import re
import shutil
from pathlib import Path

import yaml

from mlc.errors import Error, UsageError
from mlc_cache.drafts import Draft
from mlc_cache.files import share_with_group, write_atomic


def new_uid() -> str:
    return os.urandom(8).hex()


def check_name(name: str) -> None:
    if not re.fullmatch(r"[^\W_][\w.+@-]{0,127}", name):
        raise UsageError(
            f"`{name}` cannot be a script's name",
            hint="use up to 128 letters, digits and hyphens, as in `get-my-model`",
        )


def renamed_offers(written: object, name: str) -> dict[str, object]:
    """The change that makes a copy offer its own name, with the facts of the original's first."""
    if not written or written is True:
        return {}
    first = next(iter(written.values())) if isinstance(written, dict) else None
    facts = (first or {}).get("facts")
    return {"offers": {name: {"facts": facts}} if facts else [name]}


def copy_script(meta_path: Path, target: Path, changes: dict[str, object]) -> None:
    """Copy a script's folder to `target`, which appears whole, with `changes` in its meta."""
    if os.path.lexists(target):
        raise Error(f"{target} already exists", hint="choose another name, or remove that script")
    target.parent.mkdir(parents=True, exist_ok=True)
    with Draft(target.parent) as draft:
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(meta_path.parent, draft, symlinks=True, ignore=ignore)
        os.chmod(draft, os.stat(draft).st_mode | 0o700)
        write_atomic(Path(draft, meta_path.name), edited(meta_path, changes))
        share_with_group(draft)
        os.rename(draft, target)


def edited(meta_path: Path, changes: dict[str, object]) -> str:
    """The file's text with top-level keys set to new values."""
    text = meta_path.read_text(encoding="utf-8-sig")
    if meta_path.suffix.lower() == ".json":
        return json.dumps({**json.loads(text), **changes}, indent=2, ensure_ascii=False) + "\n"
    wanted = {**yaml.safe_load(text), **changes}
    try:
        for key, value in changes.items():
            text = _with_value(text, key, value)
        if yaml.safe_load(text) == wanted:
            return text
    except yaml.YAMLError:
        pass
    # The old value was an anchor or the file is one `{…}`: only a rewrite can change it.
    return yaml.safe_dump(wanted, sort_keys=False, allow_unicode=True)


def _with_value(text: str, key: str, value: object) -> str:
    pair = yaml.safe_dump({key: value}, default_flow_style=True, allow_unicode=True, width=1 << 20)
    pair = pair.strip()[1:-1]
    for name, node in getattr(yaml.compose(text), "value", ()):
        if name.value == key:
            # A block's own end lies past the comments that follow it.
            last = node
            while last.id != "scalar" and not last.flow_style:
                last = last.value[-1] if last.id == "sequence" else last.value[-1][1]
            return text[: name.start_mark.index] + pair + text[last.end_mark.index :]
    return f"{text.rstrip()}\n{pair}\n"
