"""Finding an open script's cache entry: by tags as mlcflow does, then by inputs and files."""

from __future__ import annotations

from mlc.catalog.contents import short_digest
from mlc.resolve.templates import fill
from mlc.resolve.values import split_commas
from mlc.run.caching import entries as stored
from mlc.run.caching.misses import NO_ENTRY, changed_files, changed_value
from mlc.run.open.inputs import given_flags, given_through_env, named_paths
from mlc.units import format_duration, format_size
from mlc_cache import quick_json as json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc_cache.entries import Entry

# An entry above either of these is reused, with a warning, after its script was edited.
KEPT_ABOVE_BYTES = 2**30
KEPT_ABOVE_SECONDS = 600
_NO_ENTRY = (-1, NO_ENTRY)


class Lookup:
    """One search. `entry` is the hit; on a miss, `outdated` may be one from before an edit."""

    def __init__(self, frame: Frame, is_valid: Callable[[Entry], bool]) -> None:
        self.frame = frame
        self.is_valid = is_valid
        self.entry: Entry | None = None
        self.outdated: Entry | None = None
        self._flags = given_flags(frame)
        values = {**given_through_env(frame), **self._flags}
        self.inputs: Data = frame.session.secrets.to_references(values) if values else {}
        # One relative path names another file in another folder.
        paths = named_paths(frame, values) if values else {}
        self.places = {text: path for text, path in paths.items() if text[0] != "/"}
        self._inherited_adr = frame.parent.adr.merged if frame.parent else {}
        version = frame.recipe.wanted.exact
        self.extra_tags = extra_tags(frame)
        required = [f"_{name}" for name in frame.variations.explicit]
        required += [*self.extra_tags, *tags_from_env(frame)]
        required += [f"version-{version}"] if version else []
        self.required = {*frame.script.tags, *frame.session.secrets.to_references(required)}
        selector = frame.request.selector
        self.forbidden = {*selector.without, *(f"_{name}" for name in selector.excluded)}
        self._invalid: set[str] = set()

    @property
    def digest(self) -> str:
        """A digest that is equal for all requests that would build the same entry."""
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
        left_out = entry.details.get("inputs", {}).keys() - self.inputs.keys()
        if left_out and frame.parent is None:
            has |= {f"--{flag}" for flag in left_out}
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
        mismatches = [self._mismatch(entry) for entry in entries]
        matches = [
            entry for entry, mismatch in zip(entries, mismatches, strict=True) if not mismatch
        ]
        if len(matches) > 1:
            matches = self._ranked(matches)
        outdated = []
        for entry in matches:
            edit = self._edit(entry, matches)
            changed_file = "" if edit else stored.changed_file(frame, entry)
            if edit or changed_file:
                outdated.append((entry, edit, changed_file))
            elif self._validated(entry):
                return entry
        # An entry of mlcflow's has no inputs to build again from.
        outdated.sort(key=lambda item: not item[0].details)
        if outdated:
            self.outdated, edit, changed_file = outdated[0]
            frame.node.reason = edit or changed_file
            if frame.request.switch("renew") or (edit and self._is_kept(self.outdated, edit)):
                return self.outdated
        elif matches:
            frame.node.reason = "its validation failed"
        else:
            _, frame.node.reason = max(filter(None, mismatches), default=_NO_ENTRY)
        return None

    def _edit(self, entry: Entry, matches: list[Entry]) -> str:
        """Name what was edited, in the script or below it, since the entry was built."""
        session, details = self.frame.session, entry.details
        if not details:
            # An entry of mlcflow's, which knows no files, must not hide an edit that ours reveal.
            edits = [self._edit(other, matches) for other in matches if other.details]
            return edits[0] if edits and all(edits) else ""
        files = session.contents.digests(self.frame.script)
        if details["files"] != files:
            return changed_files(details["files"], files)
        if not details.get("sources"):
            return ""
        from mlc.run.caching.sources import changed_dependency

        # As in mlcflow, what one script's `adr` leaves in force rebuilds nothing within a run.
        patches = self.patches(inherited=not session.store.is_in_use(entry))
        return changed_dependency(session, details["sources"], patches)

    def patches(self, *, inherited: bool = True) -> Data:
        """A digest of the patches that this request has for each name of a dependency."""
        frame, request = self.frame, self.frame.request
        tables = [request.ad, request.adr]
        if not any(tables) and not (inherited and self._inherited_adr):
            return {}
        from mlc.run.caching.sources import patch_digests

        everything = patch_digests(frame, *tables, self._inherited_adr)
        return {n: d for n, d in everything.items() if inherited or any(n in t for t in tables)}

    def _mismatch(self, entry: Entry) -> tuple[int, str] | None:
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
        if differing := self._differing_inputs(entry):
            is_sibling = len(differing) > 1 or self.frame.session.store.is_in_use(entry)
            return _NO_ENTRY if is_sibling else (2, differing[0])
        why_unusable = stored.why_unusable(self.frame, entry)
        return (3, why_unusable) if why_unusable else None

    def _differing_inputs(self, entry: Entry) -> list[str]:
        recorded, exports = entry.details.get("inputs", {}), entry.stored["new_env"]
        differing = []
        now = self.frame.session.home.to_present_root(recorded)
        for flag, value in self.inputs.items():
            if flag in recorded and str(value) in (str(recorded[flag]), str(now[flag])):
                continue
            # A variable may be the entry's own export, and mlcflow and 0.1.0 recorded none.
            if flag in self._flags or not (
                exports.get(self.frame.meta["input_mapping"][flag]) == value
                or (flag not in recorded and "sources" not in entry.details)
            ):
                differing.append(changed_value(f"--{flag}", recorded.get(flag), value))
        places = entry.details.get("places", {})
        moved = (text for text, path in self.places.items() if places.get(text, path) != path)
        return differing + [f"{text} is another file in this folder" for text in moved]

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

    def _is_kept(self, entry: Entry, change: str) -> bool:
        """Whether an entry is costly enough to be reused after an edit."""
        session = self.frame.session
        key = ("kept", entry.name)
        if key not in session.memo:
            session.memo[key] = _why_kept(entry)
        why = session.memo[key]
        if not why or stored.changed_file(self.frame, entry) or not self._validated(entry):
            return False
        session.say_once(
            "warning",
            f"`{self.frame.script.alias}`: {change}, but its entry {why}, so it is reused; "
            f"`mlcr {self.frame.request.selector} --renew` builds it again",
        )
        return True


def _why_kept(entry: Entry) -> str:
    if (seconds := entry.details.get("seconds", 0)) > KEPT_ABOVE_SECONDS:
        return f"took {format_duration(seconds)}"
    if (size := entry.size()) > KEPT_ABOVE_BYTES:
        return f"holds {format_size(size)}"
    return "was written to after it finished" if entry.written_since_finished() else ""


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
