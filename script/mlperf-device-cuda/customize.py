import json

import mlc
from mlc import gpus


def run(step: mlc.Step) -> dict[str, str]:
    found, problem = gpus.survey()
    cards = [gpu._asdict() for gpu in found]
    return {"MLC_DEVICE_CARDS": json.dumps(cards), "MLC_DEVICE_PROBLEM": problem}
