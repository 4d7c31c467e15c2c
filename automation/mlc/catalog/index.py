"""Each repo's parsed meta files, kept so that only an edited file is parsed again.

The index is derived: every file is checked with `stat` on every call, and an index that is
missing or damaged is simply rebuilt.
"""

from __future__ import annotations

import marshal
import mmap
import os
import sys
import time
from binascii import crc32

from mlc import __version__
from mlc.errors import Error
from mlc_cache.files import read_bytes, write_atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from mlc.catalog.repos import Repo
    from mlc.home import Home

    # Stat signature, problem, (uid, alias, tags, sort), and the marshalled content.
    Row = tuple[Any, str, tuple[str, str, list[str], int], bytes | memoryview]

FORMAT = 2
# A file this fresh could be edited again within one tick of a coarse file system clock.
SETTLED_AFTER_SECONDS = 2
_NO_SUMMARY: tuple[str, str, list[str], int] = ("", "", [], 0)


def index_repo(home: Home, repo: Repo) -> dict[str, Row]:
    """A row for the repo's meta.yaml, each extends file and each script, by path."""
    name = f"v{FORMAT}-{sys.implementation.cache_tag}-{crc32(os.fsencode(repo.path)):08x}"
    known = _load(f"{home.index}/{name}")
    rows: dict[str, Row] = {}
    changed = False
    for path, status, is_script in _meta_files(repo):
        signature = (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)
        row = known.pop(path, None)
        if row is None or row[0] != signature:
            old, row = row, _read(path, signature, is_script, row)
            changed = changed or row != old
        rows[path] = row
    if changed or known:
        _save(f"{home.index}/{name}", rows)
    return rows


def _save(path: str, rows: dict[str, Row]) -> None:
    """A checksummed table of the rows, then their contents, which are read only when needed."""
    table = [(file, *row[:3], len(row[3])) for file, row in rows.items()]
    head = marshal.dumps((__version__, table))
    sizes = b"".join(number.to_bytes(4, "big") for number in (len(head), crc32(head)))
    try:
        write_atomic(path, b"".join([sizes, head, *(row[3] for row in rows.values())]))
    except OSError:
        return  # A full or read-only home only makes the next call slower.


def _load(path: str) -> dict[str, Row]:
    try:
        with open(path, "rb", buffering=0) as file:
            stored = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except (OSError, ValueError):
        return {}
    start = 8 + int.from_bytes(stored[:4], "big")
    if not stored[8:start] or crc32(stored[8:start]) != int.from_bytes(stored[4:8], "big"):
        return {}
    version, table = marshal.loads(stored[8:start])
    rows: dict[str, Row] = {}
    for file, signature, problem, summary, length in table if version == __version__ else ():
        rows[file] = (signature, problem, summary, stored[start : start + length])
        start += length
    return rows if start == len(stored) else {}


def _meta_files(repo: Repo) -> list[tuple[str, os.stat_result, bool]]:
    extends = _names_in(f"{repo.path}/extends")
    paths = [f"{repo.path}/meta.yaml"]
    paths += [f"{repo.path}/extends/{n}" for n in extends if n.lower().endswith((".yaml", ".yml"))]
    found = [(path, os.stat(path), False) for path in paths if os.path.isfile(path)]
    for name in _names_in(repo.scripts_path):
        for file in ("meta.yaml", "meta.json"):
            path = f"{repo.scripts_path}/{name}/{file}"
            try:
                found.append((path, os.stat(path), True))
                break
            except OSError:
                continue
    return found


def _names_in(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if name[0] != ".")
    except OSError:
        return []


def _read(path: str, signature: tuple[int, ...], is_script: bool, old: Row | None) -> Row:
    """Parse a file. Until it has settled, its row is signed with its bytes instead of its stat."""
    try:
        text = read_bytes(path) if signature[2] < 1_000_000 else None
    except OSError:
        text = None
    settled = abs(time.time() - signature[0] / 1e9) > SETTLED_AFTER_SECONDS
    seal = signature if settled else text
    if old is not None and text is not None and old[0] == text:
        return (seal, *old[1:])

    from mlc.catalog.documents import load_meta
    from mlc.catalog.schema import fatal_problem

    try:
        content = load_meta(path)
    except Error as failure:
        return seal, str(failure), _NO_SUMMARY, marshal.dumps({})
    problem = fatal_problem(content) if is_script else None
    if path.rpartition("/")[0].endswith("/extends") and not is_script:
        problem = _problem_of_extension(path, content)
    if not isinstance(content, dict):
        return seal, f"{path}: {problem or 'is not a mapping'}", _NO_SUMMARY, marshal.dumps({})
    tags, sort = content.get("tags"), content.get("sort")
    summary = (
        str(content.get("uid", "")),
        str(content.get("alias", "")),
        [str(tag) for tag in tags] if isinstance(tags, list) else str(tags or "").split(","),
        sort if isinstance(sort, int) else 0,
    )
    return seal, f"{path}: {problem}" if problem else "", summary, marshal.dumps(content)


def _problem_of_extension(path: str, content: object) -> str | None:
    from mlc.catalog.documents import repeated_keys
    from mlc.catalog.lines import Lines
    from mlc.catalog.schema import EXTENSION, fatal_problem

    repeats = map(str, repeated_keys(Lines(path).root))
    return fatal_problem(content, EXTENSION) or next(repeats, None)
