"""Reading and writing the small files of a submission, with errors that name the file."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mlc_mlperf.logs import LogError

MAX_TEXT_BYTES = 64 << 20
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
        raise BadFile(path, "no such file", "the file", "add it") from None
    except UnicodeDecodeError as error:
        found = f"another encoding at byte {error.start}"
        raise BadFile(path, found, "UTF-8 text", "save it as UTF-8") from None
    except OSError as error:
        raise BadFile(path, f"an unreadable file ({error})", "UTF-8 text") from None
    if not text.strip():
        raise BadFile(path, "an empty file", "its content")
    return text


def read_object(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(read_text(path))
        # JSON can spell half a character, which no report could then write.
        json.dumps(data, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise BadFile(path, f"broken JSON ({error})", "a JSON object", "mend the JSON") from None
    if not isinstance(data, dict):
        raise BadFile(path, f"a JSON {type(data).__name__}", "a JSON object", "mend the JSON")
    return data


def read_yaml(path: Path) -> Any:
    import yaml

    try:
        return yaml.safe_load(read_text(path))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        found = f"broken YAML ({' '.join(str(error).split())})"
        raise BadFile(path, found, "a YAML document", "mend the YAML") from None


def read_versioned(path: Path, known: int = 1) -> dict[str, Any]:
    """A file of mlcrun's own."""
    data = read_object(path)
    if data.get("format") not in range(1, known + 1):
        raise BadFile(path, f"format {data.get('format')}", f"format {known}", "upgrade mlcrun")
    return data


def read_mapping(path: Path) -> dict[str, str]:
    """A model_mapping.json, which need not exist."""
    mapping = read_object(path) if path.exists() else {}
    if not all(isinstance(name, str) for name in mapping.values()):
        raise BadFile(path, "a value that is not text", '{"own name": "benchmark"}', "mend it")
    return mapping


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(text.encode("utf-8", "backslashreplace"))


def write_object(path: Path, data: object) -> None:
    write_text(path, json.dumps(data, indent=2) + "\n")


def digest(path: Path, algorithm: str = "sha256") -> str:
    total = hashlib.new(algorithm)
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            total.update(block)
    return total.hexdigest()


def folders_in(path: Path) -> list[str]:
    return sorted(entry.name for entry in _entries(path) if entry.is_dir())


def files_in(path: Path) -> list[str]:
    return sorted(entry.name for entry in _entries(path) if entry.is_file())


def broken_links_in(path: Path) -> list[str]:
    links = (entry for entry in _entries(path) if entry.is_symlink())
    return sorted(entry.name for entry in links if not os.path.exists(entry.path))


def files_under(root: Path) -> list[str]:
    """Relative paths of every file and link below `root`."""
    found = []
    for folder, subfolders, names in os.walk(root):
        links = [name for name in subfolders if os.path.islink(os.path.join(folder, name))]
        found += [os.path.relpath(os.path.join(folder, name), root) for name in names + links]
    return sorted(found)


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
