import platform

import mlc
from mlc.basics.host import describe_cpu
from mlc.gpus import Gpu, Survey, with_host_memory


def run(step: mlc.Step) -> dict[str, str]:
    return survey().exports()


def survey() -> Survey:
    if (platform.system(), platform.machine()) != ("Darwin", "arm64"):
        return Survey([], "this is not an arm64 Python on macOS")
    name = f"{describe_cpu()['MLC_HOST_CPU_MODEL_NAME']} GPU"
    return Survey([with_host_memory(Gpu(0, "", name, None, unified=True))])
