import pytest

from mlc.basics.host import name_processor

GRACE = "processor\t: 0\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: 0xd4f\n"
TWO_KINDS = "Vendor ID: ARM\n  Model name: Cortex-A55\n    Model: 0\n  Model name: Cortex-A76\n"


@pytest.mark.parametrize(
    ("lscpu", "cpuinfo", "name"),
    [
        ("Vendor ID:   ARM\nModel name:  Neoverse-V2\n", GRACE, "Neoverse-V2"),
        ("Vendor ID:   ARM\nModel name:  -\n", GRACE, "ARM aarch64, part 0xd4f"),
        ("Model name: -\nBIOS Model name: Grace A02\n", GRACE, "Grace A02"),
        ("Vendor ID: Apple\nModel name: -\n", "CPU part\t: 0x000\n", "Apple aarch64, part 0x000"),
        (TWO_KINDS, "", "Cortex-A55 + Cortex-A76"),
        ("Model name: ARMv8 Processor rev 0 (v8l)\n", GRACE, "0x41 aarch64, part 0xd4f"),
        ("", "", "aarch64"),
    ],
)
def test_an_arm_processor_always_has_a_name(lscpu, cpuinfo, name):
    assert name_processor(lscpu, cpuinfo, "aarch64")["MODEL_NAME"] == name
