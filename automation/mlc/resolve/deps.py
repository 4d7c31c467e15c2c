"""Dependency lists: adding to them, and patching their entries with `ad` and `adr`."""

from __future__ import annotations

from mlc.errors import UsageError
from mlc.resolve.conditions import CONDITIONS, allows
from mlc.resolve.templates import fill
from mlc.resolve.values import as_list, copy_data, merge, split_commas

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.resolve.values import Data

DEP_LISTS = ("deps", "prehook_deps", "posthook_deps", "post_deps")

# The keys of an entry that the engine reads. Any other is an input of the dependency.
ENTRY_KEYS = frozenset(
    {
        *CONDITIONS,
        "continue_on_error",
        "dynamic",
        "exports",
        "for_each",
        "force_env_keys",
        "force_new_env_keys",
        "force_new_state_keys",
        "inherit_cache_expiration",
        "inherit_variation_tags",
        "names",
        "offer",
        "pass_inputs",
        "pass_offer_inputs",
        "pass_request",
        "reuse_version",
        "skip_if_fake_run",
        "skip_inherit_variation_groups",
        "tags",
        "update_meta_if_env",
        "update_tags_from_env",
        "update_tags_from_env_with_prefix",
        "update_tags_if_env",
    }
)


# The keys of an entry that hold a mapping. A patch may come from anywhere, so it is checked here.
_TABLE_KEYS = (
    *CONDITIONS,
    *("env", "const", "state", "const_state", "exports", "for_each"),
    *("update_tags_from_env_with_prefix", "update_tags_if_env"),
)


class DeepPatches:
    """The `adr` patches in force at one point of a run. Those that the user gave beat the rest."""

    __slots__ = ("merged", "users")

    def __init__(self, merged: Data, users: Data) -> None:
        self.merged = merged
        self.users = users

    def with_users(self, patches: Data) -> DeepPatches:
        return DeepPatches(self.merged, merge_patches(dict(self.users), patches)).extended(patches)

    def extended(self, patches: Data) -> DeepPatches:
        if not patches:
            return self
        merged = merge_patches(merge_patches(dict(self.merged), patches), self.users)
        return DeepPatches(merged, self.users)


def _identity(entry: Data) -> frozenset[str]:
    names = as_list(entry.get("names"))
    return frozenset(
        map(str, names) if names else (f",{t}" for t in split_commas(entry.get("tags")))
    )


def add_entries(entries: list[Data], additions: list[Data]) -> None:
    """Append each addition, unless it replaces an entry with the same names, or tags."""
    places = {_identity(entry): place for place, entry in enumerate(entries)}
    for entry in additions:
        place = places.get(_identity(entry))
        if place is None:
            entries.append(entry)
        else:
            entries[place] = entry


def patches_in(block: Data, short: str, long: str) -> Data:
    """A block's `ad` or `adr` table, whichever spellings it uses."""
    table: Data = {}
    for spelling in (long, short):
        if patches := block.get(spelling):
            if not isinstance(patches, dict):
                raise UsageError(
                    f"`{spelling}` needs a dependency's name and a key",
                    hint=f"write it like `--{short}.python.version=3.12`",
                )
            merge_patches(table, patches)
    return table


def merge_patches(table: Data, patches: Data) -> Data:
    for name, patch in patches.items():
        if isinstance(patch, dict):
            table[name] = patched(table.get(name, {}), patch)
    return table


def patched(entry: Data, patch: Data) -> Data:
    """A copy of `entry` with the patch laid over it. Tags are added, never removed."""
    result = merge(copy_data(entry), patch)
    if "tags" in patch:
        tags = split_commas(entry.get("tags")) + split_commas(patch["tags"])
        result["tags"] = ",".join(dict.fromkeys(tags))
    return result


def apply_patches(entries: list[Data], patches: Data, env: Data) -> set[str]:
    """Patch the named entries of a list, and return the names that were found."""
    found = set()
    for place, entry in enumerate(entries):
        names = entry.get("names") or ()
        for name, patch in patches.items():
            # `in` also gives the substring match that a plain string for `names` has always had.
            if name in names:
                found.add(name)
                if isinstance(patch, dict) and allows(_checked(name, patch), env):
                    entry = entries[place] = patched(entry, _changes(patch, env))
    return found


def _checked(name: str, patch: Data) -> Data:
    for key in _TABLE_KEYS:
        if patch.get(key) and not isinstance(patch[key], dict):
            raise UsageError(
                f"`{key}` in the patch for `{name}` needs a key",
                hint=f"write it like `--adr.{name}.{key}.KEY=VALUE`",
            )
    return patch


def _changes(patch: Data, env: Data) -> Data:
    changes = {key: fill(value, env) for key, value in patch.items() if key not in CONDITIONS}
    if "tags" in changes:
        changes["tags"] = [tag for tag in split_commas(changes["tags"]) if "<<<" not in tag]
    return changes
