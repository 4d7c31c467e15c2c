from pathlib import Path

import mlc
from mlc_mlperf.endpoint.address import parse_addresses


def run(step: mlc.Step) -> None:
    """Check the URLs and certificate paths before anything is fetched. No server is contacted."""
    parse_addresses(step.inputs["api_server"] or "")
    for flag in ("ca_file", "client_cert"):
        if step.inputs[flag] and not Path(step.inputs[flag]).is_file():
            raise mlc.UsageError(
                f"there is no file at `{step.inputs[flag]}`", hint=f"give `--{flag}` a PEM file"
            )
