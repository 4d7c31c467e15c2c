"""The usage of the commands that hand a request to a target, or sweep it."""

from __future__ import annotations

from importlib import import_module

from mlc.cli.parse.call import Call
from mlc.cli.parse.usage import USAGE, Usage
from mlc.errors import UsageError
from mlc.target_table import LAYERS, NESTINGS, Layer, Nesting, action_of, short_command, summary_of

LAYER_FLAGS: dict[Layer, dict[str, str]] = {
    layer: import_module(layer.usage).USAGE for layer in reversed(LAYERS)
}


def _usage(nesting: Nesting) -> Usage:
    flags = {typed: text for layer in nesting for typed, text in LAYER_FLAGS[layer].items()}
    return Usage("TAGS", summary_of(nesting), flags, runs=True)


EVERY_USAGE = USAGE | {(action, "script"): _usage(nesting) for action, nesting in NESTINGS.items()}


def point_to_target_flag(refusal: UsageError, call: Call) -> None:
    """Improve the hint when an unknown flag is a target's, typed without its prefix or command."""
    name = next((n for n in call.flags if str(refusal).endswith(f"has no flag `--{n}`")), "")
    if not name or not EVERY_USAGE[call.action, "script"].runs:
        return
    if own := [flag for flag in _flag_names(call.action) if flag.partition("_")[2] == name]:
        refusal.hint = f"did you mean `--{own[0]}`?"
    elif call.action == "run":
        for layer in LAYERS:
            if name in _flag_names(action := action_of((layer,))):
                refusal.hint = (
                    f"that flag is for `{short_command((layer,))}` (`mlc {action} script`)"
                )


def _flag_names(action: str) -> list[str]:
    return [flag.partition(".")[0] for flag in EVERY_USAGE[action, "script"].placeholders]
