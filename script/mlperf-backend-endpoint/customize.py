from pathlib import Path

import mlc
from mlc_mlperf.endpoint.address import check_listening, parse_addresses


def run(step: mlc.Step) -> None:
    """Check the flags and the servers before anything is fetched. A plan contacts no server."""
    addresses = parse_addresses(step.inputs["api_server"] or "")
    for flag in ("ca_file", "client_cert"):
        if step.inputs[flag] and not Path(step.inputs[flag]).is_file():
            raise mlc.UsageError(
                f"there is no file at `{step.inputs[flag]}`", hint=f"give `--{flag}` a PEM file"
            )
    if not (step.dry_run or step.prefetch):
        for address in addresses:
            check_listening(address)
