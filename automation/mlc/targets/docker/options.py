"""A container as a list of `docker run` options.

The same list gives the command line that a dry run shows and the request that the engine gets.
"""

from __future__ import annotations

import os
import shlex

from mlc.errors import UsageError, did_you_mean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

Option = tuple[str, str]

_SHORT = {"-e": "env", "-h": "hostname", "-l": "label", "-m": "memory", "-p": "publish"}
_SHORT |= {"-u": "user", "-v": "volume", "-w": "workdir", "--net": "network"}
_DECIDED_BY_MLC = ("--rm", "--init", "-i", "-t", "-it", "-ti", "--interactive", "--tty")


def size_in_bytes(text: str) -> int:
    """A size as Docker reads it: `32g`, `32gb` and `32GiB` are all 32 * 2**30."""
    number = text.lower().strip().removesuffix("b").removesuffix("i")
    power = "kmgtp".find(number[-1:] or "?") + 1
    size = float(number[:-1] if power else number)
    if not (0 <= size * 1024**power < 2**63 or text == "-1"):
        raise ValueError(text)
    return int(size * 1024**power)


def _ulimit(text: str) -> dict[str, Any]:
    name, limits = text.split("=")
    soft, _, hard = limits.partition(":")
    return {"Name": name, "Soft": int(soft), "Hard": int(hard or soft)}


def _device(text: str) -> dict[str, str]:
    host, inside, access = [*text.split(":"), "", ""][:3]
    if inside and not inside.startswith("/"):
        inside, access = "", inside
    return {
        "PathOnHost": host,
        "PathInContainer": inside or host,
        "CgroupPermissions": access or "rwm",
    }


def _gpus(text: str) -> dict[str, Any]:
    request: dict[str, Any] = {"Driver": "", "Capabilities": [["gpu"]]}
    choice = text.strip('"')
    if choice.startswith("device="):
        return {**request, "DeviceIDs": choice.removeprefix("device=").split(",")}
    return {**request, "Count": -1 if choice == "all" else int(choice)}


def _mount(text: str) -> dict[str, Any]:
    import csv

    fields = dict(field.partition("=")[::2] for field in next(csv.reader([text])))
    mount = {
        "Type": fields.pop("type", "volume"),
        "Source": fields.pop("source", "") or fields.pop("src", ""),
        "Target": fields.pop("target", "") or fields.pop("dst", "") or fields.pop("destination"),
        "ReadOnly": fields.pop("readonly", fields.pop("ro", "false")) not in ("false", "0"),
    }
    if fields:
        raise ValueError(text)
    return mount


def _port(text: str) -> tuple[str, list[dict[str, str]]]:
    address, host, inside = ["", "", *text.rsplit(":", 2)][-3:]
    number, _, protocol = inside.partition("/")
    binding = {"HostIp": address.strip("[]"), "HostPort": str(int(host)) if host else ""}
    return f"{int(number)}/{protocol or 'tcp'}", [binding]


def _pair(separator: str) -> Callable[[str], tuple[str, str]]:
    return lambda text: text.partition(separator)[::2]


# option: (field of the Engine API, how repeats combine, how its text is read)
_FIELDS: dict[str, tuple[str, type | None, Callable[[str], Any]]] = {
    "add-host": ("ExtraHosts", list, str),
    "cap-add": ("CapAdd", list, str),
    "cap-drop": ("CapDrop", list, str),
    "cpus": ("NanoCpus", None, lambda text: int(float(text) * 1e9)),
    "cpuset-cpus": ("CpusetCpus", None, str),
    "cpuset-mems": ("CpusetMems", None, str),
    "device": ("Devices", list, _device),
    "dns": ("Dns", list, str),
    "env": ("Env", list, str),
    "gpus": ("DeviceRequests", None, lambda text: [_gpus(text)]),
    "group-add": ("GroupAdd", list, str),
    "hostname": ("Hostname", None, str),
    "ipc": ("IpcMode", None, str),
    "label": ("Labels", dict, _pair("=")),
    "memory": ("Memory", None, size_in_bytes),
    "memory-swap": ("MemorySwap", None, size_in_bytes),
    "mount": ("Mounts", list, _mount),
    "network": ("NetworkMode", None, str),
    "pid": ("PidMode", None, str),
    "pids-limit": ("PidsLimit", None, int),
    "privileged": ("Privileged", None, lambda text: text != "false"),
    "publish": ("PortBindings", dict, _port),
    "runtime": ("Runtime", None, str),
    "security-opt": ("SecurityOpt", list, str),
    "shm-size": ("ShmSize", None, size_in_bytes),
    "tmpfs": ("Tmpfs", dict, _pair(":")),
    "ulimit": ("Ulimits", list, _ulimit),
    "user": ("User", None, str),
    "userns": ("UsernsMode", None, str),
    "uts": ("UTSMode", None, str),
    "volume": ("Binds", list, str),
    "workdir": ("WorkingDir", None, str),
}
_OUTSIDE_HOST_CONFIG = ("Env", "Hostname", "Labels", "User", "WorkingDir")


def parse_run_arguments(text: str) -> list[Option]:
    """The options in `extra_run_args`, which is written as for `docker run`."""
    try:
        words = iter(shlex.split(text))
    except ValueError as failure:
        raise UsageError(
            f"cannot read `extra_run_args`: {str(failure).lower()}",
            hint="quote it as you would in a shell",
        ) from None
    options = []
    for word in words:
        flag, equals, value = word.partition("=")
        name = _SHORT.get(flag, flag[2:] if flag.startswith("--") else "")
        if flag in _DECIDED_BY_MLC:
            continue
        if name not in _FIELDS and name != "name":
            raise UsageError(
                f"`{flag}` in `extra_run_args` is not a `docker run` option that mlcrun passes on",
                hint=did_you_mean(flag.lstrip("-"), _FIELDS, "--")
                or "add `--dry_run` without it, and put it in the `docker run` line that is shown",
            )
        if not equals and name != "privileged" and not (value := next(words, "")):
            raise UsageError(
                f"`{flag}` in `extra_run_args` needs a value", hint=f"write `{flag}=VALUE`"
            )
        if name == "env" and "=" not in value:
            if value not in os.environ:
                continue
            value = f"{value}={os.environ[value]}"
        options.append((name, value))
    return options


def to_config(options: list[Option]) -> dict[str, Any]:
    """The body of the Engine API's "create a container", less the image and the command."""
    host: dict[str, Any] = {"Init": True}
    config: dict[str, Any] = {"HostConfig": host}
    for name, text in options:
        if name == "name":
            continue
        field, kind, read = _FIELDS[name]
        try:
            value = read(text)
        except (ValueError, KeyError, OverflowError, StopIteration):
            raise UsageError(
                f"`{text}` is not a value for Docker's `--{name}`",
                hint="`docker run --help` shows its form; a size looks like `8g` or `512m`",
            ) from None
        section = config if field in _OUTSIDE_HOST_CONFIG else host
        if kind is list:
            section.setdefault(field, []).append(value)
        elif kind is dict:
            section.setdefault(field, {})[value[0]] = value[1]
        else:
            section[field] = value
    config["ExposedPorts"] = {port: {} for port in host.get("PortBindings", ())}
    # Of two limits or variables with one name, the later one counts.
    host["Ulimits"] = list({limit["Name"]: limit for limit in host.get("Ulimits", ())}.values())
    config["Env"] = list({item.partition("=")[0]: item for item in config.get("Env", ())}.values())
    return config


def bind_option(source: str, target: str, *, read_only: bool) -> Option:
    """Return a `--mount` option. `--volume` cannot name a path that holds a colon."""
    fields = ["type=bind", f"source={source}", f"target={target}"]
    fields += ["readonly"] if read_only else []
    quoted = (
        '"' + field.replace('"', '""') + '"' if set(field) & set(',"\r\n') else field
        for field in fields
    )
    return "mount", ",".join(quoted)


def command_line(switches: list[str], options: list[Option], image: str, command: list[str]) -> str:
    lines = [
        shlex.join(["docker", "run", "--init", *switches]),
        *(shlex.join([f"--{name}", value]) if value else f"--{name}" for name, value in options),
        shlex.quote(image),
        shlex.join(command),
    ]
    return " \\\n  ".join(lines)
