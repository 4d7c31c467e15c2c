"""A script's meta with its version and variation blocks merged in, for one request."""

from __future__ import annotations

from mlc.errors import Error, UsageError, did_you_mean
from mlc.resolve.conditions import allows
from mlc.resolve.deps import DEP_LISTS, add_entries, apply_patches, merge_patches, patches_in
from mlc.resolve.templates import fill_env, is_plain_text
from mlc.resolve.values import as_list, copy_data, merge
from mlc.resolve.variations import Variations
from mlc.resolve.versions import VERSION_KEYS, Wanted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from mlc.resolve.tags import Selector
    from mlc.resolve.values import Data

_REPLACED = ("cache", "cache_expiration", "script_name", "default_version")
_MERGED = ("docker", "apptainer", "remote_run", "needs", "input_mapping")
_CONCATENATED = ("new_env_keys", "new_state_keys", "file_path_env_keys", "folder_path_env_keys")


class Scope:
    """The variables that a script works on. The constants are shared with its caller."""

    __slots__ = ("const", "const_state", "env", "state")

    def __init__(self, env: Data, state: Data, const: Data, const_state: Data) -> None:
        self.env, self.state, self.const, self.const_state = env, state, const, const_state

    def copy(self) -> Scope:
        env = dict(self.env) if is_plain_text(self.env) else copy_data(self.env)
        return Scope(env, copy_data(self.state), self.const, self.const_state)

    def merge(self, other: Scope) -> None:
        merge(self.env, other.env)
        merge(self.state, other.state)
        merge(self.const, other.const)
        merge(self.const_state, other.const_state)

    def impose_constants(self) -> None:
        self.env.update(self.const)
        if self.const_state:
            merge(self.state, self.const_state)


class Recipe:
    """Merges blocks into a scope. `meta` starts as the script's own, which is never changed."""

    def __init__(
        self, meta: Data, scope: Scope, map_inputs: Callable[[Data], None], verbatim: Iterable[str]
    ) -> None:
        self.meta = dict(meta)
        self.scope = scope
        self.adr: Data = {}
        self.wanted = Wanted()
        self.warnings = list(map(str, as_list(meta.get("warnings"))))
        self._map_inputs = map_inputs
        self._verbatim = verbatim
        self._conditional: list[Data] = []
        for name in DEP_LISTS:
            self.meta[name] = list(filter(None, meta.get(name) or ()))

    def resolve(self, selector: Selector, request: Data, choices: Data | None = None) -> Variations:
        """Merge the top level, the requested version's block and the variations, in that order.

        `choices` are the given values of the inputs that may stand in rows.
        """
        merge_values(self.scope, self.meta)
        self._finish_block(self.meta)
        self._read_versions(request)
        version_block = self.version_block(self.wanted.exact)
        if version_block:
            self.apply(version_block)
        variations = Variations(
            self.meta, selector.variations, selector.excluded, self.wanted.exact, choices
        )
        sources = [block for block in self._conditional if allows(block, self.scope.env)]
        sources += [self.meta, version_block]
        variations.resolve(block.get("default_variations") or {} for block in sources)
        for block in variations.blocks():
            self.apply(block)
        return variations

    def apply(self, block: Data) -> None:
        meta = self.meta
        merge_values(self.scope, block)
        for key, value in block.items():
            if key in _REPLACED:
                meta[key] = value
            elif value and key in DEP_LISTS:
                add_entries(meta[key], [entry for entry in value if entry])
            elif value and key in _MERGED:
                meta[key] = merge(copy_data(meta.get(key) or {}), value)
            elif value and key in _CONCATENATED:
                meta[key] = [*as_list(meta.get(key)), *as_list(value)]
            elif value and key == "warning":
                self.warnings.append(str(value))
        self._finish_block(block)
        if "adr" in block or "add_deps_recursive" in block:
            merge_patches(self.adr, patches_in(block, "adr", "add_deps_recursive"))

    def use_default_version(self) -> bool:
        """With no version asked for, take the default, moved into the bounds."""
        default = str(self.meta.get("default_version") or "")
        if self.wanted.exact or not default:
            return False
        self.wanted.exact = self.scope.env["MLC_VERSION"] = self.wanted.move_default(default)
        self.apply(self.version_block(self.wanted.exact))
        return True

    def patch(self, patches: Data) -> set[str]:
        """Patch the four lists, and return the names that none of them has."""
        found: set[str] = set()
        for name in DEP_LISTS:
            found |= apply_patches(self.meta[name], patches, self.scope.env)
        return set(patches) - found

    def patch_strictly(self, patches: Data, error: type[Error] = UsageError) -> None:
        for name in sorted(self.patch(patches)):
            entries = (entry for key in DEP_LISTS for entry in self.meta[key])
            known = [str(known) for entry in entries for known in as_list(entry.get("names"))]
            raise error(
                f"`{self.meta['alias']}` has no dependency named `{name}`",
                hint=did_you_mean(name, known)
                or "`adr` reaches deeper dependencies; `ad` does not",
            )

    def _finish_block(self, block: Data) -> None:
        """After merging a block, apply its flags, conditional blocks and patches."""
        if block.get("input_mapping"):
            self._map_inputs(block["input_mapping"])
        self._settle(block)
        if "ad" in block or "add_deps" in block:
            self.patch_strictly(patches_in(block, "ad", "add_deps"), Error)

    def version_block(self, version: str) -> Data:
        versions = self.meta.get("versions")
        return (versions.get(version) if isinstance(versions, dict) else None) or {}

    def _read_versions(self, request: Data) -> None:
        env, values = self.scope.env, []
        for flag, key in VERSION_KEYS.items():
            if not (value := request.get(flag) or env.get(key) or self.meta.get(flag)):
                values.append("")
                continue
            if value is True or isinstance(value, dict | list):
                raise UsageError(f"`--{flag}` needs one value", hint=f"write `--{flag}=1.2`")
            values.append(str(value).strip())
            env[key] = values[-1]
        self.wanted = Wanted(*values)

    def _settle(self, block: Data) -> None:
        """Apply the conditional blocks that hold now, then constants, and fill templates."""
        self._conditional += block.get("update_meta_if_env") or ()
        for conditional in self._conditional:
            if allows(conditional, self.scope.env):
                merge_values(self.scope, conditional)
                for key in _MERGED:
                    if conditional.get(key):
                        self.meta[key] = merge(
                            copy_data(self.meta.get(key) or {}), conditional[key]
                        )
                self.patch(patches_in(conditional, "ad", "add_deps"))
        self.scope.impose_constants()
        fill_env(self.scope.env, self._verbatim)


def merge_values(scope: Scope, block: Data) -> None:
    """Lay a block's `default_env`, `env`, `state` and constants over a scope."""
    for key, value in (block.get("default_env") or {}).items():
        scope.env.setdefault(key, copy_data(value))
    if values := block.get("env"):
        merge(scope.env, values)
    if values := block.get("state"):
        merge(scope.state, values)
    if values := block.get("const"):
        scope.const.update(copy_data(values))
    if values := block.get("const_state"):
        merge(scope.const_state, values)
