"""Facts about the operating system and the processor, under the community library's keys."""

from __future__ import annotations

import glob
import os
import sys

PACKAGE_MANAGERS = {
    "debian": "apt",
    "ubuntu": "apt",
    "amzn": "yum",
    "rhel": "dnf",
    "fedora": "dnf",
    "centos": "dnf",
    "arch": "arch",
    "suse": "zypper",
    "sles": "zypper",
    "macos": "brew",
}
PACKAGE_COMMANDS = {
    "apt": ("DEBIAN_FRONTEND=noninteractive apt-get install -y", "apt-get update -y"),
    "dnf": ("dnf install -y", "dnf update -y"),
    "yum": ("yum install -y", "yum update -y"),
    "arch": ("pacman -Sy --noconfirm", "pacman -Syu"),
    "zypper": ("zypper install -y", "zypper update -y"),
    "brew": ("brew install", "brew update"),
}
CACHE_NAMES = {("1", "Data"): "L1D", ("1", "Instruction"): "L1I"}
SYSCTL_KEYS = {
    "MODEL_NAME": "machdep.cpu.brand_string",
    "VENDOR_ID": "machdep.cpu.vendor",
    "TOTAL_CORES": "hw.logicalcpu",
    "TOTAL_LOGICAL_CORES": "hw.logicalcpu",
    "TOTAL_PHYSICAL_CORES": "hw.physicalcpu",
    "SOCKETS": "hw.packages",
    "MEMSIZE": "hw.memsize",
    "L1D_CACHE_SIZE": "hw.l1dcachesize",
    "L1I_CACHE_SIZE": "hw.l1icachesize",
    "L2_CACHE_SIZE": "hw.l2cachesize",
    "L3_CACHE_SIZE": "hw.l3cachesize",
}


def describe_os() -> dict[str, str]:
    uname = os.uname()
    if sys.platform == "darwin":
        import platform

        release = describe_release(f"ID=macos\nVERSION_ID={platform.mac_ver()[0]}")
    else:
        release = describe_release(_read("/etc/os-release") or _read("/usr/lib/os-release"))
    return {
        "MLC_HOST_OS_TYPE": uname.sysname.lower(),
        "MLC_HOST_OS_BITS": "64" if "64" in uname.machine or uname.machine == "s390x" else "32",
        "MLC_HOST_OS_MACHINE": uname.machine,
        "MLC_HOST_OS_KERNEL_VERSION": uname.release,
        "MLC_HOST_OS_GLIBC_VERSION": _glibc_version(),
        "MLC_HOST_PLATFORM_FLAVOR": uname.machine,
        "MLC_HOST_PYTHON_BITS": "64" if sys.maxsize > 1 << 32 else "32",
        "MLC_HOST_SYSTEM_NAME": uname.nodename,
        **release,
    }


def describe_release(os_release: str) -> dict[str, str]:
    fields = {key: text.strip("\"'").lower() for key, text in _fields(os_release, "=").items()}
    flavor, like = fields.get("ID", "linux"), fields.get("ID_LIKE", "")
    manager = next(filter(None, map(PACKAGE_MANAGERS.get, [flavor, *like.split()])), "")
    install, update = PACKAGE_COMMANDS.get(manager, ("", ""))
    return {
        "MLC_HOST_OS_FLAVOR": flavor,
        "MLC_HOST_OS_FLAVOR_LIKE": like,
        "MLC_HOST_OS_VERSION": fields.get("VERSION_ID", ""),
        "MLC_HOST_OS_PACKAGE_MANAGER": manager,
        "MLC_HOST_OS_PACKAGE_MANAGER_INSTALL_CMD": install,
        "MLC_HOST_OS_PACKAGE_MANAGER_UPDATE_CMD": update,
    }


def describe_cpu() -> dict[str, str]:
    if sys.platform == "darwin":
        facts = mac_cpu(_output("/usr/sbin/sysctl", "hw", "machdep.cpu"))
    else:
        facts = linux_cpu("")
    if not _is_name(str(facts.get("MODEL_NAME", ""))):
        facts |= name_processor(_output("lscpu"), _read("/proc/cpuinfo"), os.uname().machine)
    facts["ARCHITECTURE"] = os.uname().machine
    disk = os.statvfs("/")
    return {
        **{f"MLC_HOST_CPU_{key}": str(value) for key, value in facts.items() if value},
        "MLC_HOST_MEMORY_CAPACITY": f"{int(facts.get('MEMSIZE') or 0) / 1e9:.0f}G",
        "MLC_HOST_DISK_CAPACITY": f"{disk.f_blocks * disk.f_frsize / 1e9:.0f}G",
    }


def name_processor(lscpu: str, cpuinfo: str, machine: str) -> dict[str, str]:
    """Find the processor's name and vendor. Arm kernels give only part numbers, so ask lscpu."""

    def named(text: str, key: str) -> str:
        """Join a key's distinct values, since a processor may have several kinds of core."""
        values = (_fields(line, ":").get(key, "") for line in text.splitlines())
        return " + ".join(dict.fromkeys(filter(_is_name, values)))

    vendor, part = named(lscpu, "Vendor ID"), named(cpuinfo, "CPU part")
    maker = vendor or named(cpuinfo, "CPU implementer")
    names = (
        named(lscpu, "Model name"),
        named(lscpu, "BIOS Model name"),
        named(cpuinfo, "cpu"),  # POWER
        f"{maker} {machine}, part {part}".lstrip() if part else f"{vendor} {machine}".lstrip(),
    )
    return {"MODEL_NAME": next(filter(None, names)), "VENDOR_ID": vendor}


def _is_name(text: str) -> bool:
    """Whether the text names a model, unlike `unknown` or `ARMv8 Processor rev 1 (v8l)`."""
    is_general = text.startswith("ARMv") and " Processor rev " in text
    return text.lower() not in ("", "-", "unknown", "n/a", "not specified") and not is_general


def linux_cpu(root: str) -> dict[str, str | int]:
    """Read from /proc and /sys under `root`, which is quicker than starting lscpu."""
    cpus = f"{root}/sys/devices/system/cpu"
    info = _fields(_read(f"{root}/proc/cpuinfo").partition("\n\n")[0], ":")
    online = _read(f"{cpus}/online")
    logical = _count(online) or os.cpu_count() or 1
    threads = _count(_read(f"{cpus}/cpu0/topology/thread_siblings_list")) or 1
    topologies = glob.glob(f"{cpus}/cpu[0-9]*/topology")
    physical = len({_read(f"{path}/thread_siblings_list") for path in topologies}) or logical
    sockets = len({_read(f"{path}/physical_package_id") for path in topologies}) or 1
    return {
        "MODEL_NAME": info.get("model name", ""),
        "VENDOR_ID": info.get("vendor_id", ""),
        "FAMILY": info.get("cpu family", ""),
        "MICROCODE": info.get("microcode", ""),
        "MAX_MHZ": int(_read(f"{cpus}/cpu0/cpufreq/cpuinfo_max_freq") or 0) // 1000,
        "ON_LINE_CPUS_LIST": online,
        "TOTAL_CORES": logical,
        "TOTAL_LOGICAL_CORES": logical,
        "TOTAL_PHYSICAL_CORES": physical,
        "PHYSICAL_CORES_PER_SOCKET": physical // sockets,
        "THREADS_PER_CORE": threads,
        "SOCKETS": sockets,
        "NUMA_NODES": len(glob.glob(f"{root}/sys/devices/system/node/node[0-9]*")) or 1,
        "MEMSIZE": linux_memory("MemTotal", root) or 0,
        **_cache_sizes(cpus, logical),
    }


def linux_memory(name: str, root: str = "") -> int | None:
    """A figure of /proc/meminfo in bytes, or None where there is none."""
    kibibytes = _fields(_read(f"{root}/proc/meminfo"), ":").get(name)
    return int(kibibytes.split()[0]) * 1024 if kibibytes else None


def mac_cpu(sysctl: str) -> dict[str, str | int]:
    listed = _fields(sysctl, ":")
    logical, physical, sockets = (
        int(listed.get(f"hw.{key}", 1)) for key in ("logicalcpu", "physicalcpu", "packages")
    )
    return {
        **{name: listed.get(key, "") for name, key in SYSCTL_KEYS.items()},
        "PHYSICAL_CORES_PER_SOCKET": physical // sockets,
        "THREADS_PER_CORE": logical // physical,
    }


def _cache_sizes(cpus: str, logical: int) -> dict[str, str]:
    """Each level's size over the whole machine, as lscpu states it."""
    sizes = {}
    for path in glob.glob(f"{cpus}/cpu0/cache/index*"):
        level = _read(f"{path}/level")
        name = CACHE_NAMES.get((level, _read(f"{path}/type")), f"L{level}")
        instances = max(1, logical // (_count(_read(f"{path}/shared_cpu_list")) or 1))
        if kib := int(_read(f"{path}/size").rstrip("K") or 0) * instances:
            sizes[f"{name}_CACHE_SIZE"] = f"{kib / 1024:.4g} MiB" if kib >= 1024 else f"{kib} KiB"
    return sizes


def _count(cpu_list: str) -> int:
    """How many CPUs a list such as `0-3,8` names."""
    ranges = [part.split("-") for part in cpu_list.split(",") if part]
    return sum(int(ends[-1]) - int(ends[0]) + 1 for ends in ranges)


def _glibc_version() -> str:
    try:
        return (os.confstr("CS_GNU_LIBC_VERSION") or "").removeprefix("glibc ")
    except (ValueError, OSError):
        return ""


def _fields(text: str, separator: str) -> dict[str, str]:
    pairs = (line.partition(separator) for line in text.splitlines())
    return {key.strip(): value.strip() for key, found, value in pairs if found}


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(1 << 14).strip()
    except OSError:
        return ""


def _output(*argv: str) -> str:
    import subprocess

    try:
        env = {**os.environ, "LC_ALL": "C"}
        return subprocess.run(argv, capture_output=True, text=True, env=env).stdout
    except FileNotFoundError:
        return ""
