"""Selects the cards that a run uses, and records its cores and cards with the result."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from itertools import groupby
from typing import Any

from mlc_mlperf import machine
from mlc_mlperf.errors import RequestError
from mlc_mlperf.runner.plan import RunPlan

KEY = "hardware"  # the key in a phase's record and in a stored target


def identity(plan: RunPlan) -> dict[str, Any]:
    """Return the cores and cards that this run uses; `{}` for a remote server."""
    if plan.is_remote:
        return {}
    cards = [card["uuid"] or f"{card['name']} #{card['card']}" for card in plan.cards]
    # For cards without UUIDs, only the device's variable tells which physical cards these are.
    numbered = not all(card["uuid"] for card in plan.cards)
    found = {
        "cpus": _ranges(machine.granted_cpus()),
        "cpu quota": machine.cpu_quota(),
        "cards": cards,
        "visible": os.environ.get(plan.device.variable) if numbered else None,
    }
    return {name: value for name, value in found.items() if value}


def matches(record: Mapping[str, Any], hardware: Mapping[str, Any]) -> bool:
    """Whether a record was made on this hardware. 0.1.0's records name none, and always match."""
    return bool(record.get(KEY, hardware) == hardware)


def cpu_count(hardware: Mapping[str, Any]) -> float:
    ends = (part.split("-") for part in hardware.get("cpus", "").split(",") if part)
    return float(hardware.get("cpu quota") or sum(int(e[-1]) - int(e[0]) + 1 for e in ends))


def describe(hardware: Mapping[str, Any]) -> str:
    return "; ".join(
        f"{name} {', '.join(value) if isinstance(value, list) else value}"
        for name, value in hardware.items()
    )


def parse_devices(text: str | None, num_gpus: int | None) -> list[int]:
    """Return the indexes of the cards that `--devices` or `--num_gpus` chooses; empty for all."""
    if text is None:
        return list(range(num_gpus or 0))
    if not re.fullmatch(r" *[0-9]{1,4}( *, *[0-9]{1,4})* *", text):
        raise RequestError(f"`{text}` is not a list of GPUs", hint="write it like --devices=0,1")
    numbers = [int(word) for word in text.split(",")]
    if len(set(numbers)) < len(numbers):
        raise RequestError(f"--devices={text} names a card twice", hint="name each once")
    if num_gpus and num_gpus != len(numbers):
        raise RequestError(
            f"--devices={text} contradicts --num_gpus={num_gpus}", hint="leave one out"
        )
    return numbers


def card_variables(plan: RunPlan) -> dict[str, str]:
    """Return the environment variables that limit a process to the chosen cards."""
    variable = plan.device.variable
    # On a card split by MIG, a process already sees exactly one instance.
    if not variable or any(card["mig_profile"] for card in plan.cards):
        return {}
    if (granted := os.environ.get(variable)) is None:
        numbering = {name: os.environ.get(name, v) for name, v in plan.device.numbering.items()}
        return numbering | ({variable: ",".join(map(str, plan.devices))} if plan.devices else {})
    if not plan.devices:
        return {}
    names = [name.strip() for name in granted.split(",")]
    return {variable: ",".join(names[number] for number in plan.devices if number < len(names))}


def describe_cores(plan: RunPlan) -> str:
    """Describe the granted CPUs for a plan; empty if the run has the whole machine."""
    if plan.is_remote or not machine.granted_processors():
        return ""
    quota = machine.cpu_quota()
    limit = f", with the time of {quota:g}" if quota else ""
    return f"CPUs {_ranges(machine.granted_cpus())} of {os.cpu_count()}{limit}"


def _ranges(numbers: list[int]) -> str:
    """Format numbers as Linux formats CPU lists: `0-3,8`."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
