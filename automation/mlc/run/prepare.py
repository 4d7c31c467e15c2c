"""Setting a frame up: flags become variables, and the script's blocks are merged in."""

from __future__ import annotations

import os
import sys

from mlc import MLCFLOW_VERSION
from mlc.errors import Error, did_you_mean, nearest
from mlc.resolve import engine_flags
from mlc.resolve.deps import patches_in
from mlc.resolve.recipe import Recipe, Scope
from mlc.resolve.request import Request
from mlc.resolve.values import copy_data, is_on, is_true
from mlc.resolve.versions import compare

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from mlc.catalog.script import Script
    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc.run.session import Session

_PROXIES = [f"{scheme}_proxy" for scheme in ("http", "https", "ftp", "socks", "no")]
_FROM_PROCESS = ("USER", "HOME", "GH_TOKEN", *_PROXIES, *map(str.upper, _PROXIES))
_PATH_FLAGS = {"path": "MLC_TMP_PATH", "folder": "MLC_TMP_FOLDER"}


def prepare(frame: Frame) -> None:
    """Turn the request's flags into variables, and merge the script's blocks and patches."""
    frame.script.check_usable()
    _check_engine_version(frame)
    if frame.script.sealed:
        _prepare_sealed(frame)
    else:
        _prepare_open(frame)
    _apply_patches(frame)
    frame.node.variations = frame.session.secrets.mask(frame.variations.names)
    frame.node.version = frame.recipe.wanted.exact
    frame.node.notes += frame.variations.notes
    if not frame.dry:
        for note in frame.variations.notes:
            frame.session.say_once("note", note)


def use_scope(frame: Frame, scope: Scope) -> None:
    frame.scope, frame.env = scope, scope.env


def _check_engine_version(frame: Frame) -> None:
    for demand in frame.script.meta.get("mlc_compat") or ():
        if compare(str(demand.get("min_version", "0")), MLCFLOW_VERSION) > 0:
            problem = f"`{frame.script.alias}` needs mlcflow {demand['min_version']}"
            problem += f": {demand['message']}" if demand.get("message") else ""
            if is_on(demand.get("fail")):
                raise Error(problem, hint=f"this mlcrun follows {MLCFLOW_VERSION}; upgrade it")
            frame.session.say_once("warning", problem)


def _prepare_sealed(frame: Frame) -> None:
    from mlc.run.sealed.inputs import Binding

    if offered := frame.session.catalog.offered_inputs(frame.script):
        from mlc.run.sealed.offers import ChosenOffers

        frame.offers = ChosenOffers(frame, offered)
    binding = Binding(frame)
    frame.request = Request(binding.engine_flags)
    frame.request.selector = binding.selector
    # As constants, the given values outlast every block: a flag beats a variation.
    # They are in the env from the start too, where `update_meta_if_env` looks for them.
    given = binding.given_env()
    use_scope(frame, Scope(binding.starting_env() | given, {}, given, {}))
    _merge_blocks(frame, lambda _: None, binding.choices)
    frame.scope.const = {}
    frame.inputs, frame.given = binding.final_inputs(frame.env), set(binding.given)
    frame.meta["inputs"] = binding.declarations
    frame.node.folded = True
    if frame.offers:
        frame.offers.refuse_unchosen_flags(settled=())
    if frame.variations.applied and ("reads_env" in frame.meta or frame.script.extensions):
        from mlc.catalog.unread_keys import unread_in_rows

        for text in unread_in_rows(frame.session.catalog, frame.script, frame.variations.applied):
            frame.session.say_once("warning", text)


def _prepare_open(frame: Frame) -> None:
    request, session = frame.request, frame.session
    use_scope(frame, frame.invocation.inherited.copy())
    frame.scope.merge(request.variables)
    _set_engine_variables(frame)
    _convert_flags(frame)
    _merge_blocks(frame, lambda mapping: _map_inputs(frame, mapping))
    session.open_scripts[frame.script.path] = frame.script
    frame.node.folded = frame.invocation.folded
    if frame.parent is None:
        mapped = frame.meta.get("input_mapping") or {}
        engine_flags.check_values(
            request.flags, engine_flags.FOR_OPEN_SCRIPTS.keys() - mapped.keys()
        )
        _warn_of_unknown_flags(frame)


def _merge_blocks(
    frame: Frame, map_inputs: Callable[[Data], None], choices: Data | None = None
) -> None:
    frame.recipe = Recipe(frame.script.meta, frame.scope, map_inputs, frame.session.verbatim)
    frame.meta = frame.recipe.meta
    frame.variations = frame.recipe.resolve(frame.request.selector, frame.request.flags, choices)


def _set_engine_variables(frame: Frame) -> None:
    env, session, repo = frame.env, frame.session, frame.script.repo
    if "MLC_HOST_OS_TYPE" not in env or frame.parent is None:
        imported = {key: session.environ[key] for key in _FROM_PROCESS if key in session.environ}
        session.keep_verbatim(imported)
        for key, value in imported.items():
            env.setdefault(key, value)
        env["MLC_HOST_OS_TYPE"] = sys.platform
        env["MLC_HOST_PLATFORM_FLAVOR"] = os.uname().machine
    frame.scope.const.setdefault("MLC_USER_RUN_DIR", session.cwd)
    env["MLC_TMP_CURRENT_PATH"] = frame.cwd
    env["MLC_TMP_CURRENT_SCRIPT_REPO_PATH"] = repo.path
    prefix = repo.meta.get("prefix")
    env["MLC_TMP_CURRENT_SCRIPT_REPO_PATH_WITH_PREFIX"] = (
        f"{repo.path}/{prefix}" if prefix else repo.path
    )
    if session.quiet or frame.request.switch("quiet"):
        env["MLC_QUIET"] = "yes"


def _convert_flags(frame: Frame) -> None:
    env = frame.env
    for flag, value in frame.request.flags.items():
        if not value or isinstance(value, dict):
            continue
        if flag == "outdirname":
            env["MLC_OUTDIRNAME"] = _absolute(value, frame.cwd)
        elif flag in engine_flags.TO_ENV:
            env[f"MLC_{flag.upper()}"] = value
        elif flag in _PATH_FLAGS:
            env[_PATH_FLAGS[flag]] = value
        elif flag == "extra_cache_tags":
            env["MLC_EXTRA_CACHE_TAGS"] = value
        elif flag == "skip_sys_utils" and is_true(value):
            env["MLC_SKIP_SYS_UTILS"] = "yes"
        elif flag in ("fake_run", "verbose", "silent") and is_on(value):
            env[f"MLC_TMP_{flag.upper()}"] = "yes"


def _map_inputs(frame: Frame, mapping: Data) -> None:
    # A hook's nested run may pass on its own inputs as a dict under `input`.
    outer = frame.request.flags.get("input")
    flags = (
        {**outer, **frame.request.flags, "input": outer.get("input")}
        if isinstance(outer, dict)
        else frame.request.flags
    )
    descriptions = frame.script.meta.get("input_description") or {}
    for flag, key in mapping.items():
        value = flags.get(flag)
        if value is None:
            continue
        description = descriptions.get(flag)
        if isinstance(description, dict) and is_on(description.get("is_path")) and value:
            value = _absolute(value, frame.session.cwd)
        frame.inputs[flag] = value
        frame.env[str(key)] = copy_data(value)
        frame.session.secrets.learn_input(flag, str(key), value)


def _absolute(path: object, folder: str) -> str:
    return os.path.abspath(os.path.join(folder, os.path.expanduser(str(path))))


def unknown_flags(frame: Frame) -> dict[str, list[str]]:
    """Each flag that an open script neither maps nor reads, with the nearest that it knows."""
    meta = frame.meta
    known = {*engine_flags.FOR_EVERY_SCRIPT, *engine_flags.FOR_OPEN_SCRIPTS}
    known.update(meta.get("input_mapping") or (), meta.get("input_description") or ())

    def is_taken(flag: str) -> bool:
        return (
            flag in known
            or flag in engine_flags.CARRIED
            or read_by_hooks(frame.session, frame.script, flag)
        )

    # A script that takes `--docker` hands every `--docker_*` on to the container that it starts.
    return {
        flag: nearest(flag, known)
        for flag in frame.request.flags
        if not (is_taken(flag) or (flag.startswith("docker_") and is_taken("docker")))
    }


def read_by_hooks(session: Session, script: Script, flag: str) -> bool:
    spellings = (f"'{flag}'", f'"{flag}"')
    return any(session.contents.mentions(script, s, (".py",)) for s in spellings)


def _warn_of_unknown_flags(frame: Frame) -> None:
    alias = frame.script.alias
    for flag, near in unknown_flags(frame).items():
        from mlc.target_table import command_for_flag

        hint = did_you_mean(flag, near, "--") or f"`mlc help script {alias}` lists its flags"
        if command := command_for_flag(flag):
            hint = f"flags of that kind are for `{command}`"
        frame.session.say_once("warning", f"`{alias}` has no flag `--{flag}`; {hint}")


def use_default_version(frame: Frame) -> None:
    """With no version asked for, merge the block of the default one."""
    recipe = frame.recipe
    if not recipe.use_default_version():
        return
    frame.node.version = recipe.wanted.exact
    if frame.script.sealed:
        return _apply_patches(frame)
    # As in mlcflow, the `adr` of other scripts leaves alone the dependencies that this block adds.
    block = recipe.version_block(recipe.wanted.exact)
    own = patches_in(block, "adr", "add_deps_recursive")
    frame.adr = frame.adr.extended(own)
    for patches in (frame.request.ad, own, frame.adr.users):
        recipe.patch(patches)


def _apply_patches(frame: Frame) -> None:
    """Apply the caller's `ad`, and then every `adr` that is in force."""
    request, recipe = frame.request, frame.recipe
    if request.ad:
        recipe.patch_strictly(request.ad)
    if request.adr:
        is_users = frame.invocation.dependency is None
        frame.adr = (frame.adr.with_users if is_users else frame.adr.extended)(request.adr)
    frame.adr = frame.adr.extended(recipe.adr)
    if frame.adr.merged:
        recipe.patch(frame.adr.merged)
