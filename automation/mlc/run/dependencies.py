"""From an entry of a dependency list to the invocation of a script."""

from __future__ import annotations

import json
from functools import cache

from mlc.resolve.conditions import allows
from mlc.resolve.deps import ENTRY_KEYS
from mlc.resolve.inputs import declared_inputs
from mlc.resolve.recipe import Scope
from mlc.resolve.tags import parse_tags
from mlc.resolve.templates import fill, holds_template, template_keys
from mlc.resolve.values import as_list, is_on, matching_keys, split_commas
from mlc.run.frame import Invocation
from mlc.run.routing import choose_dependency

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from mlc.resolve.values import Data
    from mlc.run.frame import Frame

_LOCAL_PREFIXES = ("MLC_TMP_", "MLC_GIT_")
_LOCAL_KEYS = frozenset(
    {
        "MLC_DETECTED_VERSION",
        "MLC_EXTRA_CACHE_TAGS",
        "MLC_INPUT",
        "MLC_NAME",
        "MLC_OUTBASENAME",
        "MLC_OUTDIRNAME",
        "MLC_OUTPUT",
        "MLC_RENEW_CACHE_ENTRY",
        "MLC_SEARCH_FOLDER_PATH",
        "MLC_VERSION",
        "MLC_VERSION_MAX",
        "MLC_VERSION_MAX_USABLE",
        "MLC_VERSION_MIN",
    }
)


@cache
def _is_local(key: str) -> bool:
    return key in _LOCAL_KEYS or key.startswith(_LOCAL_PREFIXES)


def hidden_values(frame: Frame, list_name: str, hit: bool) -> Data:
    """The part of an open script's env that the dependencies of one list do not see."""
    env, verbatim = frame.env, frame.session.verbatim
    hides_built_ins = hit or list_name != "post_deps"
    hidden = {
        key: value
        for key, value in env.items()
        if (hides_built_ins and _is_local(key))
        or ((type(value) is not str or "<<<" in value) and holds_template(value, verbatim))
    }
    late = list_name == "post_deps" or (hit and list_name == "posthook_deps")
    for pattern in as_list(
        frame.meta.get("clean_env_keys_post_deps" if late else "local_env_keys")
    ):
        hidden.update((key, env[key]) for key in matching_keys(env, pattern))
    return hidden


def from_open_script(frame: Frame, entry: Data, hidden: Data) -> Invocation:
    env, scope = frame.env, frame.scope
    visible = dict(env)
    for key in hidden:
        del visible[key]
    revealed = as_list(entry.get("force_env_keys")) + ["MLC_VERSION*"] * is_on(
        entry.get("reuse_version")
    )
    for pattern in revealed:
        visible.update((key, hidden[key]) for key in matching_keys(hidden, str(pattern)))

    request = _inputs_of(entry)
    if own_env := entry.get("env"):
        request["env"] = fill(
            fill(own_env, {k: v for k, v in own_env.items() if not holds_template(v)}), env
        )
    if "extra_cache_tags" in request:
        request["extra_cache_tags"] = fill(request["extra_cache_tags"], env, unknown="")
    if is_on(entry.get("force_cache")) and frame.switch("new"):
        request["new"] = True
    tags = split_commas(fill(entry["tags"], env))
    tags += _computed_tags(frame, entry, {**env, **request["env"]} if own_env else env, visible)
    inherited = Scope(visible, scope.state, scope.const, scope.const_state)
    invocation = _invocation(frame, entry, tags, request, inherited)
    if not invocation.script.sealed:
        invocation.unknown = frame.unknown
        return invocation
    # A sealed script sees none of env, so it cannot fill the templates in its inputs itself.
    declared = declared_inputs(invocation.script.meta)
    inputs = {name: value for name, value in request.items() if name in declared}
    request.update({name: _passed(value, env) for name, value in inputs.items()})
    keys = [*template_keys(inputs), *(item.env for item in declared.values() if item.env)]
    invocation.waits_for = frame.waits_for if frame.unknown_among(keys) else []
    return invocation


def from_sealed_script(frame: Frame, entry: Data, env: Data) -> Invocation:
    """A sealed script's dependency gets only what its entry passes; `env` is what that can read."""
    tags = [tag for word in split_commas(entry["tags"]) for tag in split_commas(_passed(word, env))]
    tags += _computed_tags(frame, entry, env, env)
    request = _passed(_inputs_of(entry), env)
    invocation = _invocation(frame, entry, tags, request, Scope({}, {}, {}, {}))
    invocation.looks = frame.invocation.looks
    child = declared_inputs(invocation.script.meta)
    if wanted := entry.get("pass_inputs"):
        names = frame.given if wanted is True else frame.given.intersection(as_list(wanted))
        for name in sorted(names.intersection(child)):
            request.setdefault(name, frame.inputs[name])
    if receiver := entry.get("pass_request"):
        request[receiver] = _described(frame)
    own_keys = {item.env for item in declared_inputs(frame.meta).values()}
    if set(frame.unknown_among(template_keys(entry))) - own_keys:
        invocation.waits_for = list(frame.waits_for)
    elif entry.get("pass_inputs") or entry.get("pass_request") or template_keys(entry):
        invocation.waits_for = frame.invocation.waits_for
    return invocation


def _inputs_of(entry: Data) -> Data:
    return {key: value for key, value in entry.items() if key not in ENTRY_KEYS}


def _passed(value: Any, env: Data) -> Any:
    """A value with its templates filled, or None if one of them has nothing to give."""
    if isinstance(value, dict):
        filled = ((key, _passed(item, env)) for key, item in value.items())
        return {key: item for key, item in filled if item is not None}
    if isinstance(value, list):
        return [inner for item in value for inner in as_list(_passed(item, env))]
    keys = template_keys(value)
    if any(env.get(key) in (None, "", []) for key in keys):
        return None
    return env[keys[0]] if keys and value == f"<<<{keys[0]}>>>" else fill(value, env)


def _described(frame: Frame) -> str:
    declared = declared_inputs(frame.meta)
    request = {
        "inputs": {
            name: value for name, value in frame.inputs.items() if not declared[name].secret
        },
        "given": sorted(frame.given),
        "variations": frame.variations.names,
        "typed_variations": frame.selector.variations,
    }
    return json.dumps(request, sort_keys=True)


def _computed_tags(frame: Frame, entry: Data, env: Data, visible: Data) -> list[str]:
    tags = []
    for prefix, keys in (entry.get("update_tags_from_env_with_prefix") or {}).items():
        values = (value for key in as_list(keys) for value in as_list(env.get(key)))
        tags += [f"{prefix}{value}" for value in values if str(value).strip()]
    for key in as_list(entry.get("update_tags_from_env")):
        tags += split_commas(visible.get(key))
    for tag, conditions in (entry.get("update_tags_if_env") or {}).items():
        tags += [tag] * allows(conditions or {}, env)
    if is_on(entry.get("inherit_variation_tags")):
        skipped = as_list(entry.get("skip_inherit_variation_groups"))
        negated = parse_tags(entry["tags"]).excluded
        variations = frame.variations
        inherited = (name for name in variations.names if variations.group_of(name) not in skipped)
        tags += [f"_{name}" for name in inherited if name not in negated]
    return tags


def _invocation(
    frame: Frame, entry: Data, tags: list[str], request: Data, inherited: Scope
) -> Invocation:
    request["tags"] = ",".join(tags)
    if is_on(entry.get("inherit_cache_expiration")) and "cache_expiration" not in request:
        expiry = frame.meta.get("cache_expiration") or frame.request.get("cache_expiration")
        request.update({"cache_expiration": expiry} if expiry else {})
    selector = parse_tags(request["tags"])
    script = choose_dependency(frame, selector)
    invocation = Invocation(script, selector, request, inherited, frame.cwd)
    invocation.parent, invocation.entry = frame, entry
    invocation.dry, invocation.folded = frame.dry, frame.invocation.folded
    invocation.sealed_only = frame.invocation.sealed_only
    return invocation
