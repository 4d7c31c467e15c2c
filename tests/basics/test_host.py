import os
import platform
import sys

import psutil
import pytest

from mlc.basics import host, pythons


def test_this_machine(site):
    assert site.exports("detect,os")["MLC_HOST_PLATFORM_FLAVOR"] == platform.machine()
    cpu = site.exports("detect,cpu")
    assert int(cpu["MLC_HOST_CPU_TOTAL_CORES"]) == os.cpu_count()
    assert int(cpu["MLC_HOST_CPU_MEMSIZE"]) == psutil.virtual_memory().total


def test_a_derived_distribution_takes_its_parents_package_manager():
    facts = host.describe_release('ID="rocky"\nID_LIKE="rhel centos"\n\nVERSION_ID="9.4"')
    assert facts["MLC_HOST_OS_FLAVOR"] == "rocky" and facts["MLC_HOST_OS_VERSION"] == "9.4"
    assert facts["MLC_HOST_OS_PACKAGE_MANAGER"] == "dnf"


def test_two_sockets_with_two_threads_a_core(tmp_path):
    cpus = "sys/devices/system/cpu"
    texts = {
        "proc/cpuinfo": "processor\t: 0\nmodel name\t: Chip: 9\n\nprocessor\t: 1",
        "proc/meminfo": "MemTotal:  1024 kB",
        f"{cpus}/online": "0-3,4-7",
        f"{cpus}/cpu0/cache/index2/level": "2",
        f"{cpus}/cpu0/cache/index2/size": "512K",
        f"{cpus}/cpu0/cache/index2/shared_cpu_list": "0,4",
    }
    for cpu in range(8):
        texts[f"{cpus}/cpu{cpu}/topology/thread_siblings_list"] = f"{cpu % 4},{cpu % 4 + 4}"
        texts[f"{cpus}/cpu{cpu}/topology/physical_package_id"] = str(cpu % 4 // 2)
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    expected = {"MODEL_NAME": "Chip: 9", "TOTAL_CORES": 8, "SOCKETS": 2, "THREADS_PER_CORE": 2}
    expected |= {"PHYSICAL_CORES_PER_SOCKET": 2, "L2_CACHE_SIZE": "2 MiB", "MEMSIZE": 1 << 20}
    assert host.linux_cpu(str(tmp_path)).items() >= expected.items()


def test_a_mac():
    facts = host.mac_cpu("hw.logicalcpu: 8\nhw.physicalcpu: 8\nmachdep.cpu.brand_string: Apple M2")
    assert (facts["MODEL_NAME"], facts["PHYSICAL_CORES_PER_SOCKET"]) == ("Apple M2", 8)


@pytest.mark.parametrize(
    ("bounds", "fits"),
    [
        (("3.13", "3.9", "3.13"), True),
        (("3.1", "", ""), False),
        (("", "3.13.6", ""), False),
        (("", "", "3.13.4"), False),
    ],
)
def test_version_bounds(bounds, fits):
    assert pythons.Python("python", "3.13.5", "x86_64").fits(*bounds) == fits


def test_python_by_folder_and_by_version(site):
    exports = site.exports("get,python3", f"--path={sys.prefix}")
    assert exports["MLC_PYTHON_BIN_WITH_PATH"] == f"{sys.prefix}/bin/python3"
    assert exports["MLC_PYTHON_VERSION"] == platform.python_version()
    other = site.root / "bin/python3.19"
    other.parent.mkdir()
    other.write_text("""#!/bin/sh\necho banner; echo 'mlc-answer:["3.19.2", "x86_64"]'""")
    other.chmod(0o755)
    env = {"PATH": f"{other.parent}:{site.env['PATH']}"}
    assert (
        site.exports("get,python3", "--version_min=3.19", env=env)["MLC_PYTHON_BIN"] == other.name
    )


def test_python_that_is_absent_broken_or_too_old(site):
    assert "no Python at `nowhere`" in site.run("get,python3", "--path=nowhere", code=1).stderr
    assert "does not answer as Python" in site.run("get,python3", "--path=true", code=1).stderr
    result = site.run("get,python3", f"--path={sys.executable}", "--version_min=4", code=1)
    assert "at least 4" in result.stderr and platform.python_version() in result.stderr


def test_the_template_runs(site):
    exports = site.exports("template,generic,_loud", "--greeting=Hi")
    assert exports["MLC_EXAMPLE_MESSAGE"] == f"HI FROM {platform.system().upper()}"
