"""A sweep as the SSH target carries it to another machine."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from mlc.experiment.sweep import read_sweep

if TYPE_CHECKING:
    from mlc.resolve.values import Data
    from mlc.targets.inputs import Inputs
    from mlc.targets.interface import Destination


class RemoteSweep:
    def __init__(self, flags: Data) -> None:
        self._flags = flags
        self._sweep = sweep = read_sweep(flags)
        self.first_request = sweep.request_for(sweep.points()[0])

    def relocated(self, inputs: Inputs, destination: Destination) -> Data:
        """Return the same sweep, with its paths as they are there, and the host as a label."""
        sweep, relocate = self._sweep, destination.relocate
        file = {
            "axes": inputs.relocated(sweep.axes, relocate),
            "exclude": [inputs.relocated(rule, relocate) for rule in sweep.exclusions],
        }
        settings = {key: value for key, value in self._flags.items() if key.startswith("exp_")}
        settings |= {"exp_repeat": sweep.repeat or None, "exp_timeout": sweep.timeout}
        settings.pop("exp_file", None)
        return inputs.relocated(sweep.request | settings, relocate) | {
            "exp_file": destination.write("sweep.json", json.dumps(file)),
            "exp_tags": [*sweep.labels, destination.name],
        }
