from pathlib import Path

import mlc
from mlc.basics.cards import text_of
from mlc.gpus import Gpu, Survey, with_host_memory


def run(step: mlc.Step) -> dict[str, str]:
    return survey().exports()


def survey(root: Path = Path("/")) -> Survey:
    """Find the NPU. A processor has at most one, and it uses the host's memory."""
    for device in root.glob("sys/class/accel/accel*/device"):
        if (device / "driver").resolve().name == "intel_vpu":
            name = f"Intel NPU {text_of(device / 'device')}"
            return Survey([with_host_memory(Gpu(0, "", name, None, unified=True))])
    return Survey([], "/sys/class/accel lists nothing with the driver `intel_vpu`")
