import shutil

import mlc


def run(step: mlc.Step) -> dict[str, str]:
    found = shutil.which(step.inputs["program"])
    return {"MLC_PROGRAM_PATH": found} if found else {}
