"""What a build read that its key does not name: paths, and the scripts below an open script."""

from __future__ import annotations

import os
import stat

from mlc.catalog.contents import path_fingerprint, short_digest
from mlc.resolve.inputs import declared_inputs
from mlc.resolve.templates import fill
from mlc.resolve.values import strings_in
from mlc_cache.trees import is_within, reachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from mlc.catalog.script import Script
    from mlc.resolve.values import Data
    from mlc.run.events import Node
    from mlc.run.frame import Frame
    from mlc.run.session import Session

_SYSTEM_FOLDERS = ("/home", "/media", "/mnt", "/opt", "/run", "/tmp", "/var", "/var/tmp")
_SYSTEM_TREES = (
    "/bin",
    "/etc",
    "/lib",
    "/lib32",
    "/lib64",
    "/sbin",
    "/usr/bin",
    "/usr/include",
    "/usr/lib",
    "/usr/lib64",
    "/usr/sbin",
    "/dev",
    "/proc",
    "/sys",
)
_NOTHING_THERE = path_fingerprint("")
_PREFIXES = ("/usr", "/usr/share", "/usr/local", "/usr/local/bin", "/usr/local/lib")


def is_system_folder(path: str) -> bool:
    """Whether a folder holds the files of many programs, so that no script's result is its tree."""
    return (
        path in (*_SYSTEM_FOLDERS, *_PREFIXES)
        or is_within(os.path.expanduser("~"), path)
        or (any(is_within(path, tree) for tree in _SYSTEM_TREES) and not _is_plain_file(path))
    )


def note_paths(frame: Frame, paths: Iterable[str]) -> None:
    """Take the fingerprints of the paths that a step is given, before it runs in a build."""
    session = frame.session
    home, watched = session.home, {}
    for path in map(os.path.normpath, paths):
        # The rest of `local` is ours to write, and a build id stands for what lies in the cache.
        is_ours = is_within(path, home.local) and not is_within(path, f"{home.local}/script")
        if not (is_ours or is_system_folder(path) or _is_device_or_pipe(path)):
            watched[path.removeprefix(f"{home.root}/")] = _fingerprint(session, path)
    frame.node.sources = {"paths": watched}


def collect(frame: Frame, patches: Data) -> None:
    """Give the frame's node the sources to record for its build, which has just ended."""
    session, own = frame.session, frame.node
    # A sealed script's dependencies are looked up on every run, and an open script's are not.
    nodes = [own] if frame.script.sealed else own.walk()
    sources: Data = {"paths": {}, "scripts": {}, "builds": {}, "exported": {}, "patches": {}}
    session.lookups.clear()
    for node in nodes:
        for part, table in node.sources.items():
            sources.setdefault(part, {}).update(table)
        if node is own or not node.script:
            continue
        name = _name_of(node.script)
        if node.script is not frame.script:
            sources["scripts"][name] = session.contents.digest(node.script)
        if node.build_id:
            sources["builds"][f"{name}/{node.entry.rpartition('/')[2]}"] = node.build_id
        if "/" in repr(node.exports):
            sources["exported"].update(_existing_exports(session, node))
        sources["patches"].update(dict.fromkeys(node.names))
    watched = {path: _after_build(frame, path, then) for path, then in sources["paths"].items()}
    sources["paths"] = {path: fingerprint for path, fingerprint in watched.items() if fingerprint}
    sources["patches"] = {name: patches.get(name, "") for name in sources["patches"]}
    own.sources = {part: table for part, table in sources.items() if table}


def _after_build(frame: Frame, path: str, before: str) -> str:
    """Return the fingerprint to record for a path, or nothing if the build writes to it."""
    session = frame.session
    # A file that is only linked, or given another mode, keeps its modification time.
    if (now := _fingerprint(session, path)) == before or _is_older_file(session, path):
        return now
    if before == _NOTHING_THERE or not os.path.isfile(os.path.join(session.home.root, path)):
        return ""
    from mlc.run.caching.edits import EDITED, last_fingerprint

    return "" if last_fingerprint(frame, path) == EDITED else EDITED


def _existing_exports(session: Session, node: Node) -> Iterator[tuple[str, str]]:
    """Yield each exported path that is older than this run, with its fingerprint.

    Programs are left out, and so are an open script's folders, which later steps often write to.
    """
    home, is_sealed = session.home, node.script and node.script.sealed
    for path in {os.path.normpath(text) for text in strings_in(node.exports) if text[:1] == "/"}:
        is_system = is_system_folder(path) or any(is_within(path, tree) for tree in _SYSTEM_TREES)
        if is_system or "bin" in path.split("/")[-2:] or is_within(path, home.local):
            continue
        if (os.path.isfile(path) or (is_sealed and os.path.isdir(path))) and all(
            status.st_ctime < session.record.started_at for _, status in reachable(path)
        ):
            yield path.removeprefix(f"{home.root}/"), _fingerprint(session, path)


def changed_path(session: Session, sources: Data) -> str:
    for path, then in sources.get("paths", {}).items():
        whole = os.path.join(session.home.root, path)
        # A folder that appears after the build is most likely where later steps put their results.
        is_new_folder = then == _NOTHING_THERE and os.path.isdir(whole)
        if not is_new_folder and _fingerprint(session, path) != then:
            return f"{whole} changed"
    return ""


def changed_dependency(session: Session, sources: Data, patches: Data) -> str:
    """Say what changed below an open script: a patch, a script, its entry or an exported file."""
    for name, then in sources.get("patches", {}).items():
        if patches.get(name, then) != then:
            return f"`--adr.{name}` changed"
    if "scripts by name" not in session.memo:
        session.memo["scripts by name"] = {_name_of(s): s for s in session.catalog.scripts}
    # The entries of one graph name the same scripts many times over.
    by_name, unchanged = (
        session.memo["scripts by name"],
        session.memo.setdefault("unchanged", set()),
    )
    for name, then in sorted(sources.get("scripts", {}).items() - unchanged):
        if (script := by_name.get(name)) and session.contents.digest(script) != then:
            return f"its dependency `{script.alias}` changed"
        unchanged.add((name, then))
    same_builds = session.memo.setdefault("same builds", set())
    for name, then in sorted(sources.get("builds", {}).items() - same_builds):
        owner, _, entry_name = name.rpartition("/")
        if (script := by_name.get(owner)) and (now := _build_id(session, script, entry_name)):
            if now != then:
                return f"its dependency `{script.alias}` was renewed"
            same_builds.add((name, then))
    return changed_path(session, {"paths": sources["exported"]}) if "exported" in sources else ""


def _build_id(session: Session, script: Script, entry_name: str) -> str:
    """Return an entry's present build id, or nothing if it is gone or being renewed."""
    for entry in session.store.entries_of(script.alias, script.uid, lambda _: False):
        if entry.name == entry_name:
            # An entry of mlcflow's is dated by a file's time, which copying the home changes.
            return str(entry.finished) if entry.details else ""
    return ""


def patch_digests(frame: Frame, *tables: Data) -> Data:
    """A digest of all that these `ad` and `adr` tables say, for each dependency's name."""
    names = {name for table in tables for name in table}
    patches = {name: fill([table.get(name) for table in tables], frame.env) for name in names}
    public = frame.session.home.under_first_root(frame.session.secrets.to_references(patches))
    return {
        name: short_digest(repr([_sorted(patch) for patch in listed if patch]))
        for name, listed in public.items()
    }


def output_paths(frame: Frame) -> list[str]:
    """The values of a sealed script's inputs of the type `output`."""
    declared = frame.meta.get("inputs") or {}
    names = (name for name, body in declared.items() if body and body.get("type") == "output")
    return [frame.inputs[name] for name in names if frame.script.sealed and frame.inputs.get(name)]


def paths_given_to_sealed(frame: Frame) -> Iterable[str]:
    """Its `path` inputs, and the paths that its dependencies export.

    A `bin` folder is left out, since installing any other program changes it.
    """
    for name, item in declared_inputs(frame.meta).items():
        if item.type == "path" and frame.inputs.get(name):
            yield frame.inputs[name]
    for child in frame.dep_results:
        # The key has the build id of an entry that exports its own output.
        outputs = output_paths(child) if child.node.entry else []
        for text in strings_in(child.new_env):
            is_path = text[:1] == "/" and os.path.exists(text)
            is_programs = text.rstrip("/").endswith("/bin") and os.path.isdir(text)
            if (
                is_path
                and not is_programs
                and not any(is_within(text, folder) for folder in outputs)
            ):
                yield text


def _fingerprint(session: Session, path: str) -> str:
    home = session.home.root
    whole = os.path.join(home, path)
    return session.lookups.memoize(("fingerprint", whole), lambda: path_fingerprint(whole, home))


def _is_older_file(session: Session, path: str) -> bool:
    whole = os.path.join(session.home.root, path)
    return os.path.isfile(whole) and os.path.getmtime(whole) < session.record.started_at


def _name_of(script: Script) -> str:
    return f"{script.repo.alias}:{script.uid}"


def _sorted(patch: object) -> object:
    if isinstance(patch, dict):
        return sorted((str(key), _sorted(value)) for key, value in patch.items())
    return str(patch)


def _is_plain_file(path: str) -> bool:
    return os.path.isfile(path) and not path.startswith(("/proc/", "/sys/", "/dev/"))


def _is_device_or_pipe(path: str) -> bool:
    try:
        mode = os.stat(path).st_mode
    except (OSError, ValueError):
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))
