"""Reading the folders and small files of a submission, with errors that name the file."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from mlc_mlperf.logs import LogError
from mlc_mlperf.stored import FORMAT

MAX_TEXT_BYTES = 64 << 20
ADD_FILE = "add it; if a run writes it, copy it from there or repeat that run"
RESTORE = "restore the file, or write it again"


class BadFile(LogError):
    """A file other than a LoadGen log that cannot be used."""

    def __init__(self, path: Path, found: str, wanted: str, fix: str = RESTORE) -> None:
        super().__init__(path, found, wanted)
        self.hint = fix


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise BadFile(path, f"{path.stat().st_size} bytes", "at most 64 MiB")
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise BadFile(path, "no such file", "this file", ADD_FILE) from None
    except UnicodeDecodeError as error:
        found = f"text that is not UTF-8 at byte {error.start}"
        raise BadFile(path, found, "UTF-8 text", "save it as UTF-8") from None
    except OSError as error:
        raise BadFile(path, f"an unreadable file ({error})", "UTF-8 text") from None
    if not text.strip():
        raise BadFile(path, "an empty file", "its content")
    return text


def read_object(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(read_text(path))
        # JSON can hold a lone surrogate, which cannot be written to a report as UTF-8.
        json.dumps(data, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise BadFile(path, f"broken JSON ({error})", "a JSON object", "correct the JSON") from None
    if not isinstance(data, dict):
        raise BadFile(path, f"a JSON {type(data).__name__}", "a JSON object", "correct the JSON")
    return data


def read_fields(path: Path) -> dict[str, Any]:
    """Read a system description or a measurements file, with its keys in lower case.

    People write these by hand. If a key has two spellings, the lower-case one is kept.
    """
    data = read_object(path)
    return {key.lower(): data.get(key.lower(), value) for key, value in data.items()}


def read_yaml(path: Path) -> Any:
    import yaml

    try:
        return yaml.safe_load(read_text(path))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        found = f"broken YAML ({' '.join(str(error).split())})"
        raise BadFile(path, found, "a YAML document", "correct the YAML") from None


def read_versioned(path: Path) -> dict[str, Any]:
    """Read a JSON file that mlcrun wrote, and check its format version."""
    data = read_object(path)
    if data.get("format") != FORMAT:
        raise BadFile(path, f"format {data.get('format')}", f"format {FORMAT}", "upgrade mlcrun")
    return data


def read_mapping(path: Path) -> dict[str, str]:
    """Read a model_mapping.json. A missing file gives an empty mapping."""
    mapping = read_object(path) if path.exists() else {}
    if not all(isinstance(name, str) for name in mapping.values()):
        raise BadFile(path, "a value that is not text", '{"own name": "benchmark"}', "correct it")
    return mapping


def folders_in(path: Path) -> list[str]:
    return sorted(entry.name for entry in _entries(path) if entry.is_dir())


def files_in(path: Path) -> list[str]:
    return sorted(entry.name for entry in _entries(path) if entry.is_file())


def broken_links_in(path: Path) -> list[str]:
    links = (entry for entry in _entries(path) if entry.is_symlink())
    return sorted(entry.name for entry in links if not os.path.exists(entry.path))


def files_under(root: Path) -> list[str]:
    """Return the relative paths of every file and link below `root`."""
    found = []
    for folder, subfolders, names in os.walk(root):
        links = [name for name in subfolders if os.path.islink(os.path.join(folder, name))]
        found += [os.path.relpath(os.path.join(folder, name), root) for name in names + links]
    return sorted(found)


def first_few(names: list[str]) -> list[str]:
    """Shorten a list for a message to ten items and a count of the rest."""
    return [*names[:10], f"and {len(names) - 10} more"] if names[10:] else names


def remove_empty_folders(root: Path) -> None:
    for folder, _, _ in os.walk(root, topdown=False):
        if not os.listdir(folder):
            os.rmdir(folder)


def is_within(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _entries(path: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(path) as entries:
            return list(entries)
    except (FileNotFoundError, NotADirectoryError):
        return []
