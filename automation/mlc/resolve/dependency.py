"""One entry of a dependency list, as a typed value."""

from __future__ import annotations

from mlc.resolve.conditions import CONDITIONS, allows, condition_keys
from mlc.resolve.deps import ENTRY_KEYS
from mlc.resolve.tags import parse_tags
from mlc.resolve.templates import fill, template_keys
from mlc.resolve.values import as_list, is_on, split_commas

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.resolve.values import Data
    from mlc.resolve.variations import Variations


class Dependency:
    """An entry with its patches applied. `flags` are what it passes to the script it names."""

    __slots__ = (
        "_entry",
        "conditions",
        "continue_on_error",
        "flags",
        "for_each",
        "names",
        "offer",
        "offer_key",
        "renamed_exports",
        "tags",
    )

    def __init__(self, entry: Data) -> None:
        self._entry = entry
        self.tags = split_commas(entry.get("tags"))
        self.names = list(map(str, as_list(entry.get("names"))))
        self.flags = {key: value for key, value in entry.items() if key not in ENTRY_KEYS}
        self.offer = str(entry.get("offer") or "")  # the input whose chosen offer is to run
        self.offer_key = str(self.flags.pop("as", "") or "") if self.offer else ""
        self.conditions = {key: entry[key] for key in CONDITIONS if key in entry}
        self.for_each: dict[str, str] = entry.get("for_each") or {}
        self.renamed_exports: dict[str, str] = entry.get("exports") or {}
        self.continue_on_error = is_on(entry.get("continue_on_error"))

    def __str__(self) -> str:
        return ",".join(self.tags)

    def for_item(self, item: dict[str, str]) -> Dependency:
        """The entry with the variables of one `for_each` turn filled in."""
        return Dependency(fill(self._entry, item)) if item else self

    def is_enabled(self, env: Data) -> bool:
        if is_on(self._entry.get("skip_if_fake_run")) and is_on(env.get("MLC_TMP_FAKE_RUN")):
            return False
        return not self.conditions or allows(self.conditions, env)

    def blocks_for_caller(self) -> list[Data]:
        """The entry's `update_meta_if_env` blocks, which act on the caller's variables."""
        return self._entry.get("update_meta_if_env") or []

    # What it passes on

    def revealed_keys(self) -> list[str]:
        """Patterns of the caller's hidden keys that the dependency sees all the same."""
        patterns = [str(pattern) for pattern in as_list(self._entry.get("force_env_keys"))]
        return [*patterns, "MLC_VERSION*"] if is_on(self._entry.get("reuse_version")) else patterns

    def passed_inputs(self, given: set[str]) -> set[str]:
        """Those of the caller's given inputs that `pass_inputs` hands on."""
        wanted = self._entry.get("pass_inputs")
        return given if wanted is True else given.intersection(as_list(wanted or None))

    @property
    def passed_offers(self) -> list[str]:
        """The caller's inputs whose offers' flags `pass_offer_inputs` hands on."""
        return as_list(self._entry.get("pass_offer_inputs"))

    @property
    def passes_inputs(self) -> bool:
        offers = self.offer or self.passed_offers
        return bool(self._entry.get("pass_inputs") or self.request_input or offers)

    @property
    def request_input(self) -> str:
        """The dependency's input that gets the caller's whole request, if any does."""
        return str(self._entry.get("pass_request") or "")

    @property
    def inherits_expiry(self) -> bool:
        return is_on(self._entry.get("inherit_cache_expiration"))

    def forced_exports(self, kind: str) -> list[str]:
        """Patterns that replace the dependency's own `new_env_keys` or `new_state_keys`."""
        return [str(key) for key in as_list(self._entry.get(f"force_new_{kind}_keys") or None)]

    def computed_tags(self, env: Data, visible: Data, variations: Variations) -> list[str]:
        """The tags that come from the caller's variables and variations."""
        entry, tags = self._entry, []
        for prefix, keys in (entry.get("update_tags_from_env_with_prefix") or {}).items():
            values = (value for key in as_list(keys) for value in as_list(env.get(key)))
            tags += [f"{prefix}{value}" for value in values if str(value).strip()]
        for key in as_list(entry.get("update_tags_from_env")):
            tags += split_commas(visible.get(key))
        for tag, conditions in (entry.get("update_tags_if_env") or {}).items():
            if allows(conditions or {}, env):
                tags.append(tag)
        if is_on(entry.get("inherit_variation_tags")):
            skipped = as_list(entry.get("skip_inherit_variation_groups"))
            negated = parse_tags(self.tags).excluded
            names = (name for name in variations.names if variations.group_of(name) not in skipped)
            tags += [f"_{name}" for name in names if name not in negated]
        return tags

    # The caller's variables that it reads

    def choosing_keys(self) -> list[str]:
        """The variables that decide whether the entry runs, and which script it means."""
        entry = self._entry
        keys = condition_keys(entry) + template_keys(self.tags)
        keys += as_list(entry.get("update_tags_from_env"))
        for names in (entry.get("update_tags_from_env_with_prefix") or {}).values():
            keys += as_list(names)
        for conditions in (entry.get("update_tags_if_env") or {}).values():
            keys += condition_keys(conditions or {})
        return keys + list(self.for_each.values())

    def template_keys(self) -> list[str]:
        return template_keys(self._entry)
