"""`--mlc_input_file`: flags that are read from a JSON or YAML file."""

from __future__ import annotations

import json
import os

from mlc.catalog.documents import load_flags
from mlc.cli.parse.call import Call
from mlc.errors import UsageError
from mlc.resolve.values import merge
from mlc.run.secrets import INPUT_FILE_VARIABLE, filled_in


def add_input_file(call: Call) -> None:
    """Add the file's flags, under those that were typed."""
    flags, path = call.flags, call.flags.pop("mlc_input_file")
    if not path or not isinstance(path, str):
        raise UsageError("`--mlc_input_file` needs a file", hint="write `--mlc_input_file=in.yaml`")
    inputs = load_flags(os.path.expanduser(path)) or {}
    if not isinstance(inputs, dict):
        raise UsageError(
            f"{path} is not a mapping of flags", hint="write `flag: value` on each line"
        )
    if values := os.environ.pop(INPUT_FILE_VARIABLE, ""):
        inputs = filled_in(inputs, json.loads(values))
    from_file = {name.lstrip("-").replace("-", "_"): value for name, value in inputs.items()}
    if call.words:
        from_file.pop("tags", None)
    for name, value in from_file.items():
        if isinstance(value, dict) and isinstance(flags.get(name), dict):
            flags[name] = merge(value, flags[name])
        flags.setdefault(name, value)
