"""The inputs that an open script declares, as the values that its step would get."""

from __future__ import annotations

import os

from mlc.resolve.templates import fill_around, split_verbatim
from mlc.resolve.values import strings_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from mlc.resolve.values import Data
    from mlc.run.frame import Frame

_USER_FOLDER_KEYS = ("MLC_USER_RUN_DIR", "MLC_TMP_CURRENT_PATH")


def given_flags(frame: Frame) -> Data:
    """The mapped flags, `path` and `input`. A relative path depends on the folder."""
    inputs = {flag: value_of(frame, text) for flag, text in frame.inputs.items()}
    for flag in ("path", "input"):
        text = frame.request.flags.get(flag)
        if text and isinstance(text, str):
            path = os.path.join(frame.cwd, value := value_of(frame, text))
            inputs[flag] = os.path.abspath(path) if os.path.exists(path) else value
    return inputs


def given_through_env(frame: Frame) -> Data:
    """The mapped inputs that came as the variables they map to, by the names of their flags."""
    if not (mapping := frame.meta.get("input_mapping")):
        return {}
    env = frame.env
    inherited, own = frame.invocation.inherited, frame.request.variables
    sources = (inherited.env, inherited.const, own.env, own.const)
    return {
        flag: value_of(frame, env[key])
        for flag, key in mapping.items()
        if flag not in frame.inputs
        and env.get(key) not in (None, "")
        and any(key in given and _filled(frame, given[key]) == env[key] for given in sources)
    }


def value_of(frame: Frame, value: Any) -> Any:
    """A value with its `<<<KEY>>>` templates, and the `$KEY` that bash would read, filled in."""
    value = _filled(frame, value)
    if type(value) is not str or "$" not in value:
        return value
    from string import Template

    pieces = enumerate(split_verbatim(value, frame.session.verbatim))
    return "".join(p if n % 2 else Template(p).safe_substitute(frame.env) for n, p in pieces)


def named_paths(frame: Frame, inputs: Data) -> dict[str, str]:
    """Find the inputs that name a path, since an open script does not declare which do.

    So does an absolute path with nothing there, since a file may appear.
    """
    session, paths = frame.session, {}
    for text in filter(None, strings_in(inputs)):
        path = os.path.join(session.cwd, os.path.expanduser(text))
        # A cached script works in its entry, so a word is a path only if the script can place it.
        if text.startswith(("/", "~/")) or (
            os.path.exists(path)
            and any(session.contents.mentions(frame.script, key) for key in _USER_FOLDER_KEYS)
        ):
            paths[text] = os.path.normpath(path)
    return paths


def _filled(frame: Frame, value: Any) -> Any:
    if type(value) is list:
        return [_filled(frame, item) for item in value]
    if type(value) is str and "<<<" in value:
        return fill_around(value, frame.env, frame.session.verbatim)
    return value
