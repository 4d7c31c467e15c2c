import mlc
from mlc import gpus


def run(step: mlc.Step) -> dict[str, str]:
    return gpus.survey().exports()
