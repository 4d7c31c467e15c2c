"""From an entry of a dependency list to the invocation of a script."""

from __future__ import annotations

from mlc.resolve.inputs import declared_inputs
from mlc.resolve.recipe import Scope
from mlc.resolve.request import Request
from mlc.resolve.templates import fill, holds_template, is_plain_text, template_keys
from mlc.resolve.values import as_list, is_on, matching_keys, split_commas
from mlc.resolve.versions import VERSION_KEYS
from mlc.run.invocation import Invocation
from mlc.run.routing.choose import choose_dependency
from mlc_cache import quick_json as json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from mlc.catalog.script import Script
    from mlc.resolve.dependency import Dependency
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


class _IsLocal(dict[str, bool]):
    """Whether the engine hides a key from dependencies. Each dependency asks this of all env."""

    def __missing__(self, key: str) -> bool:
        return self.setdefault(key, key in _LOCAL_KEYS or key.startswith(_LOCAL_PREFIXES))


_IS_LOCAL = _IsLocal()


def hidden_values(frame: Frame, list_name: str, hit: bool) -> Data:
    """The part of an open script's env that the dependencies of one list do not see."""
    env, verbatim = frame.env, frame.session.verbatim
    hidden: Data = {}
    if hit or list_name != "post_deps":
        hidden = {key: env[key] for key in filter(_IS_LOCAL.__getitem__, env)}
    if not is_plain_text(env):
        hidden.update(item for item in env.items() if holds_template(item[1], verbatim))
    late = list_name == "post_deps" or (hit and list_name == "posthook_deps")
    for pattern in as_list(
        frame.meta.get("clean_env_keys_post_deps" if late else "local_env_keys")
    ):
        hidden.update((key, env[key]) for key in matching_keys(env, pattern))
    return hidden


def from_open_script(frame: Frame, dependency: Dependency, hidden: Data) -> Invocation:
    """Make the invocation of an open script's dependency, which sees all env but `hidden`."""
    env, scope = frame.env, frame.scope
    visible = dict(env)
    for key in hidden:
        del visible[key]
    for pattern in dependency.revealed_keys():
        visible.update((key, hidden[key]) for key in matching_keys(hidden, pattern))

    flags = dict(dependency.flags)
    if own_env := flags.get("env"):
        settled = {key: value for key, value in own_env.items() if not holds_template(value)}
        flags["env"] = fill(fill(own_env, settled), env)
    if "extra_cache_tags" in flags:
        flags["extra_cache_tags"] = fill(flags["extra_cache_tags"], env, unknown="")
    for name in VERSION_KEYS.keys() & flags.keys():
        flags[name] = fill(flags[name], env)
    if is_on(flags.get("force_cache")) and frame.request.switch("new"):
        flags["new"] = True
    readable = {**env, **flags["env"]} if own_env else env
    tags = split_commas(fill(str(dependency), env))
    tags += dependency.computed_tags(readable, visible, frame.variations)
    invocation = _invocation(frame, dependency, tags, flags)
    invocation.inherited = Scope(visible, scope.state, scope.const, scope.const_state)
    if not invocation.script.sealed:
        invocation.pending.keys = frame.pending.keys
        return invocation
    # A sealed script sees none of env, so it cannot fill the templates in its inputs itself.
    declared = declared_inputs(invocation.script.meta)
    inputs = {name: value for name, value in flags.items() if name in declared}
    flags.update({name: _passed(value, env) for name, value in inputs.items()})
    keys = [*template_keys(inputs), *(item.env for item in declared.values() if item.env)]
    if frame.pending.among(keys, env):
        invocation.pending.steps = list(frame.pending.steps)
    return invocation


def from_sealed_script(frame: Frame, dependency: Dependency, env: Data) -> Invocation:
    """Make the invocation of a sealed script's dependency, which gets only what it is passed."""
    tags = [tag for word in dependency.tags for tag in split_commas(_passed(word, env))]
    tags += dependency.computed_tags(env, env, frame.variations)
    flags = _passed(dependency.flags, env)
    names, script = dependency.passed_inputs(frame.given), None
    if offers := frame.offers:
        names = names | offers.given_flags(dependency.passed_offers)
        if dependency.offer and (offer := offers.chosen(dependency.offer)):
            variations = [tag for tag in tags if tag.startswith("_")]
            script, tags = offer.script, offers.request_for(offer, variations, flags)
    invocation = _invocation(frame, dependency, tags, flags, script)
    if names:
        for name in sorted(names.intersection(declared_inputs(invocation.script.meta))):
            flags.setdefault(name, frame.inputs[name])
    if dependency.request_input and (
        not script or dependency.request_input in (script.meta.get("inputs") or ())
    ):
        flags[dependency.request_input] = _request_as_json(frame)
    if frame.pending.steps:
        invocation.pending.steps = _steps_awaited(frame, dependency)
    return invocation


def _steps_awaited(frame: Frame, dependency: Dependency) -> list[str]:
    """In a plan, the steps that have not run and whose results the entry would pass on."""
    keys = dependency.template_keys()
    own_keys = {item.env for item in declared_inputs(frame.meta).values()}
    if set(frame.pending.among(keys, frame.env)) - own_keys:
        return list(frame.pending.steps)
    return frame.invocation.pending.steps if keys or dependency.passes_inputs else []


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


def _request_as_json(frame: Frame) -> str:
    declared = declared_inputs(frame.meta)
    request = {
        "inputs": {
            name: value for name, value in frame.inputs.items() if not declared[name].secret
        },
        "given": sorted(frame.given),
        "variations": frame.variations.names,
        "typed_variations": frame.request.selector.variations,
    }
    if frame.offers:
        request["offers"] = frame.offers.descriptions()
    return json.dumps(request, sort_keys=True)


def _invocation(
    frame: Frame, dependency: Dependency, tags: list[str], flags: Data, script: Script | None = None
) -> Invocation:
    """Make an invocation. Its request keeps `flags` itself, so inputs can still be added."""
    flags["tags"] = ",".join(tags)
    if dependency.inherits_expiry and (
        expiry := frame.meta.get("cache_expiration") or frame.request.cache_expiration
    ):
        flags.setdefault("cache_expiration", expiry)
    request = Request(flags)
    script = script or choose_dependency(frame, request.selector, dependency)
    invocation = Invocation(script, request, frame.cwd, frame)
    invocation.dependency = dependency
    return invocation
