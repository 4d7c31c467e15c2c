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
from mlc.catalog.repos import SCRIPT_NAMES, YAML_NAMES, meta_names, names_in
from mlc.errors import Error
from mlc_cache.files import read_bytes, write_atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from mlc.catalog.repos import Repo
    from mlc.home import Home

    # Stat signature, problem, (uid, alias, tags, sort), and the marshalled content.
    Row = tuple[Any, str, tuple[str, str, list[str], int], bytes | memoryview]

FORMAT = 3
# A file this fresh could be edited again within one tick of a coarse file system clock.
SETTLED_AFTER_SECONDS = 2
_NO_SUMMARY: tuple[str, str, list[str], int] = ("", "", [], 0)
# The kinds of file, in the order in which `index_repo` returns them.
REPO, EXTENSION, SCRIPT = range(3)
_YAML_ENDINGS = (".yaml", ".yml")
_UNREADABLE = (0, 0, 0, 0)


def index_repo(home: Home, repo: Repo) -> list[dict[str, Row]]:
    """Rows by path: for the repo's own meta file, for its extends files and for its scripts."""
    index = index_path(home, repo)
    known = _load(index)
    kinds: list[dict[str, Row]] = [{}, {}, {}]
    changed = False
    for path, signature, kind in _meta_files(repo):
        row = known.pop(path, None)
        if row is None or row[0] != signature:
            old, row = row, _read(path, signature, kind, row)
            changed = changed or row != old
        kinds[kind][path] = row
    if changed or known:
        _save(index, {path: row for rows in kinds for path, row in rows.items()})
    return kinds


def index_path(home: Home, repo: Repo) -> str:
    """The built-in scripts' index lies with mlcrun's bytecode, if it may, and serves every home."""
    folder = os.path.dirname(__spec__.cached or "")
    if not repo.builtin or sys.dont_write_bytecode or not os.access(folder, os.W_OK):
        folder = home.index
    return f"{folder}/v{FORMAT}-{sys.implementation.cache_tag}-{crc32(os.fsencode(repo.path)):08x}"


def _save(path: str, rows: dict[str, Row]) -> None:
    """A checksummed table of the rows, then their contents, which are read only when needed."""
    table = [(file, *row[:3], len(row[3])) for file, row in rows.items()]
    head = marshal.dumps((_READER_VERSION, table))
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
    for file, signature, problem, summary, length in table if version == _READER_VERSION else ():
        rows[file] = (signature, problem, summary, stored[start : start + length])
        start += length
    return rows if start == len(stored) else {}


def _meta_files(repo: Repo) -> list[tuple[str, tuple[int, ...], int]]:
    """The path, stat signature and kind of each file. Names count in any letter case."""
    names = names_in(repo.path)
    found = [(f"{repo.path}/{name}", REPO) for name in meta_names(names, YAML_NAMES)[:1]]
    for folder in (f"{repo.path}/{name}" for name in names if name.lower() == "extends"):
        try:
            files = sorted(name for name in os.listdir(folder) if name[0] != ".")
        except NotADirectoryError:
            continue
        except OSError:
            found.append((folder, EXTENSION))  # Reading it then says what is wrong.
            continue
        found += [(f"{folder}/{n}", EXTENSION) for n in files if n.lower().endswith(_YAML_ENDINGS)]
    signed = [(path, _signature(path) or _UNREADABLE, kind) for path, kind in found]
    for name in names if repo.builtin else names_in(repo.scripts_path):
        folder = f"{repo.scripts_path}/{name}"
        if signature := _signature(path := f"{folder}/meta.yaml"):
            signed.append((path, signature, SCRIPT))
        elif others := meta_names(names_in(folder), SCRIPT_NAMES):
            path = f"{folder}/{others[0]}"
            signed.append((path, _signature(path) or _UNREADABLE, SCRIPT))
    return signed


def _signature(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


# An index is made again when the code that parses and checks files changes, between releases too.
_READER_VERSION = [
    __version__,
    *(
        _signature(f"{os.path.dirname(__file__)}/{module}.py")
        for module in ("documents", "offer_rules", "schema", "shapes")
    ),
]


def _read(path: str, signature: tuple[int, ...], kind: int, old: Row | None) -> Row:
    """Parse a file. Until it has settled, its row is signed with its bytes instead of its stat."""
    try:
        text = read_bytes(path) if signature[2] < 1_000_000 else None
    except OSError:
        text = None
    settled = abs(time.time() - signature[0] / 1e9) > SETTLED_AFTER_SECONDS
    seal = signature if settled and signature != _UNREADABLE else text
    if old is not None and text is not None and old[0] == text:
        return (seal, *old[1:])

    from mlc.catalog.documents import load_meta

    try:
        content = load_meta(path)
    except Error as failure:
        return seal, str(failure), _NO_SUMMARY, marshal.dumps({})
    if content is None and kind == EXTENSION:
        return seal, "", _NO_SUMMARY, marshal.dumps({})  # All its rows are commented out.
    problem = _problem(path, content, kind)
    if not isinstance(content, dict):
        return seal, f"{path}: {problem or 'is not a mapping'}", _NO_SUMMARY, marshal.dumps({})
    tags, sort = content.get("tags"), content.get("sort")
    alias = content.get("extends" if kind == EXTENSION else "alias")
    summary = (
        str(content.get("uid", "")),
        str(alias) if isinstance(alias, str | int | float) else "",
        [str(tag) for tag in tags] if isinstance(tags, list) else str(tags or "").split(","),
        sort if isinstance(sort, int) else 0,
    )
    return seal, f"{path}: {problem}" if problem else "", summary, marshal.dumps(content)


def _problem(path: str, content: Any, kind: int) -> str | None:
    from mlc.catalog import schema
    from mlc.catalog.documents import repeated_keys
    from mlc.catalog.offer_rules import offer_problem

    if kind == SCRIPT:
        return schema.fatal_problem(content) or offer_problem(content)
    if kind == EXTENSION:
        from mlc.catalog.lines import Lines

        repeats = map(str, repeated_keys(Lines(path).root))
        return schema.fatal_problem(content, schema.EXTENSION) or next(repeats, None)
    return None
