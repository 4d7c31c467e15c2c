from __future__ import annotations

import mlc
from mlc.basics.host import describe_cpu


def run(step: mlc.Step) -> dict[str, str]:
    return describe_cpu()
