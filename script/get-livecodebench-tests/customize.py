import os

import mlc


def run(step: mlc.Step) -> dict[str, str]:
    parts = [step.env[name] for name in sorted(step.env) if name.startswith("MLC_PART_")]
    return {"MLC_CODE_TESTS": os.pathsep.join(parts)}
