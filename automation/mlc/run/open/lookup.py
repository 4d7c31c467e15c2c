"""Finding an open script's cache entry: by tags as mlcflow does, then by inputs and files."""

from __future__ import annotations

import os

from mlc.catalog.contents import short_digest
from mlc.resolve.templates import fill
from mlc.resolve.values import split_commas
from mlc.run.caching import entries as stored
from mlc.run.caching.misses import NO_ENTRY, changed_files, changed_value
from mlc.units import format_duration, format_size
from mlc_cache import quick_json as json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc_cache.entries import Entry

# An edited script does not throw away an entry that cost this much.
PRECIOUS_BYTES = 2**30
PRECIOUS_SECONDS = 600
_NO_ENTRY = (-1, NO_ENTRY)


class Lookup:
    """`entry` is the hit. On a miss, `outdated` may be an entry that only an edit spoils."""

    def __init__(self, frame: Frame, is_valid: Callable[[Entry], bool]) -> None:
        self.frame = frame
        self.is_valid = is_valid
        self.entry: Entry | None = None
        self.outdated: Entry | None = None
        self.inputs: Data = frame.session.secrets.to_references(_inputs(frame))
        version = frame.recipe.wanted.exact
        self.extra_tags = extra_tags(frame)
        required = [f"_{name}" for name in frame.variations.explicit]
        required += [*self.extra_tags, *tags_from_env(frame)]
        required += [f"version-{version}"] * bool(version)
        self.required = {*frame.script.tags, *frame.session.secrets.to_references(required)}
        selector = frame.request.selector
        self.forbidden = {*selector.without, *(f"_{name}" for name in selector.excluded)}
        self._invalid: set[str] = set()

    @property
    def digest(self) -> str:
        """Equal for requests that would build the same entry, however they were spelt."""
        frame = self.frame
        tags = sorted(self.required | {f"_{name}" for name in frame.variations.names})
        request = [frame.script.uid, tags, self.inputs, frame.session.place]
        return short_digest(json.dumps(request, sort_keys=True, default=str))

    def search(self) -> Entry | None:
        store, script = self.frame.session.store, self.frame.script
        while True:
            entries = store.entries_of(
                script.alias, script.uid, lambda entry: self.required.issubset(entry.tags)
            )
            self.entry = self._best(entries)
            if self.entry is None or store.use(self.entry):
                return self.entry
            store.refresh(script.alias)

    def explain_reuse(self, entry: Entry) -> None:
        """Say so when an entry is not quite what a fresh run would build."""
        frame = self.frame
        wanted, has = self._variations(), {tag for tag in entry.tags if tag[:1] == "_"}
        if wanted != has:
            built = ", ".join(sorted(has - wanted)) or "no such variation"
            usual = f" instead of {', '.join(sorted(wanted - has))}" if wanted - has else ""
            frame.session.say_once(
                "note",
                f"reusing `{frame.script.alias}` built with {built}{usual}; `--new` builds anew",
            )

    def _variations(self) -> set[str]:
        names = [f"_{name}" for name in self.frame.variations.names]
        return set(self.frame.session.secrets.to_references(names))

    def _best(self, entries: list[Entry]) -> Entry | None:
        frame, self.outdated = self.frame, None
        entries = [entry for entry in entries if not entry.hidden]
        objections = [self._objection(entry) for entry in entries]
        matches = [
            entry for entry, objection in zip(entries, objections, strict=True) if not objection
        ]
        if len(matches) > 1:
            matches = self._ranked(matches)
        files = frame.session.contents.digests(frame.script) if matches else {}
        for entry in matches:
            current = entry.details.get("files", files) == files
            if current and not self._superseded(entry, matches, files) and self._validated(entry):
                return entry
        self.outdated = next((e for e in matches if e.details.get("files", files) != files), None)
        if self.outdated:
            change = frame.node.reason = changed_files(self.outdated.details["files"], files)
            if frame.request.switch("renew") or (
                self._kept(self.outdated, change) and self._validated(self.outdated)
            ):
                return self.outdated
        elif matches:
            frame.node.reason = "its validation failed"
        else:
            _, frame.node.reason = max(filter(None, objections), default=_NO_ENTRY)
        return None

    def _superseded(self, entry: Entry, matches: list[Entry], files: Data) -> bool:
        """An entry of mlcflow's, which knows no files, must not hide an edit that ours reveals."""
        ours = [other for other in matches if other.details]
        return not entry.details and bool(ours) and all(o.details["files"] != files for o in ours)

    def _objection(self, entry: Entry) -> tuple[int, str] | None:
        """Why an entry does not answer the request. A higher number is a nearer miss."""
        wanted = self.frame.recipe.wanted
        if lacking := self.required.difference(entry.tags):
            if lacking == {f"version-{wanted.exact}"}:
                return 1, changed_value("version", entry.version, wanted.exact)
            return _NO_ENTRY
        if unwanted := self.forbidden.intersection(entry.tags):
            return 0, f"its entry has {', '.join(sorted(unwanted))}"
        if (wanted.low or wanted.high) and entry.version and not wanted.in_bounds(entry.version):
            return 1, f"version was {entry.version}, now {wanted}"
        recorded = entry.details.get("inputs", {})
        differing = [
            changed_value(f"--{flag}", recorded.get(flag), value)
            for flag, value in self.inputs.items()
            if flag not in recorded or str(recorded[flag]) != str(value)
        ]
        if differing:
            is_sibling = len(differing) > 1 or self.frame.session.store.is_in_use(entry)
            return _NO_ENTRY if is_sibling else (2, differing[0])
        obstacle = stored.obstacle(self.frame, entry)
        return (3, obstacle) if obstacle else None

    def _ranked(self, matches: list[Entry]) -> list[Entry]:
        variations, session = self._variations(), self.frame.session

        def distance(entry: Entry) -> tuple[int, bool]:
            differing = variations.symmetric_difference(t for t in entry.tags if t[:1] == "_")
            return len(differing), entry.details.get("inputs", {}).keys() != self.inputs.keys()

        matches = sorted(matches, key=lambda e: (distance(e), sorted(e.tags), -e.finished))
        rivals = {
            tuple(sorted(e.tags)): e
            for e in reversed(matches)
            if distance(e) == distance(matches[0])
        }
        options = sorted(rivals.values(), key=matches.index)
        key = ("entry", *(entry.name for entry in options))
        if key not in session.memo and not self.frame.dry:
            labels = [
                f"{entry.path} ({entry.version or ', '.join(entry.tags)})" for entry in options
            ]
            question = f"Several cache entries of `{self.frame.script.alias}` match"
            session.memo[key] = session.choose(question, labels)
        chosen = options[session.memo.get(key, 0)]
        return [chosen, *(entry for entry in matches if entry is not chosen)]

    def _validated(self, entry: Entry) -> bool:
        if entry.name not in self._invalid and not self.is_valid(entry):
            self._invalid.add(entry.name)
        return entry.name not in self._invalid

    def _kept(self, entry: Entry, change: str) -> bool:
        session = self.frame.session
        key = ("precious", entry.name)
        if key not in session.memo:
            session.memo[key] = _why_precious(entry)
        if why := session.memo[key]:
            session.say_once(
                "warning",
                f"`{self.frame.script.alias}`: {change}, but its entry {why}, so it is reused; "
                f"`mlcr {self.frame.request.selector} --renew` builds it again",
            )
        return bool(why)


def _why_precious(entry: Entry) -> str:
    if (seconds := entry.details.get("seconds", 0)) > PRECIOUS_SECONDS:
        return f"took {format_duration(seconds)}"
    if (size := entry.size()) > PRECIOUS_BYTES:
        return f"holds {format_size(size)}"
    return "was written to after it finished" if entry.written_since_finished() else ""


def _inputs(frame: Frame) -> Data:
    """The mapped flags, `path` and `input`. A relative path depends on the folder."""
    inputs = dict(frame.inputs)
    for flag in ("path", "input"):
        value = frame.request.flags.get(flag)
        if value and isinstance(value, str):
            path = os.path.join(frame.cwd, value)
            inputs[flag] = os.path.abspath(path) if os.path.exists(path) else value
    return inputs


def extra_tags(frame: Frame) -> list[str]:
    env = frame.env
    tags = split_commas(fill(env.get("MLC_EXTRA_CACHE_TAGS"), env, unknown=""))
    tags += frame.request.extra_cache_tags
    if name := str(env.get("MLC_NAME") or "").strip():
        tags.append(f"name-{name.lower()}")
    return list(dict.fromkeys(tags))


def tags_from_env(frame: Frame) -> list[str]:
    return [
        f"deps-{rule.get('prefix', '')}{value}"
        for rule in frame.meta.get("extra_cache_tags_from_env") or ()
        for value in split_commas(frame.env.get(rule.get("env")))
    ]
