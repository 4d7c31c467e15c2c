"""The NVIDIA GPUs that a run may use, as `nvidia-smi` and `CUDA_VISIBLE_DEVICES` tell."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

TIMEOUT_SECONDS = 60
_ANSWERED = (0, 14)  # 14 only warns of a corrupted infoROM, and comes with a full answer
# The name comes last, where a comma in it does no harm.
FIELDS = "index,uuid,memory.total,driver_version,mig.mode.current,compute_cap,name"
# One unknown field fails the whole query, and older drivers lack these.
OPTIONAL_FIELDS = ("compute_cap", "mig.mode.current")
_LISTED_GPU = re.compile(r"GPU (\d+):")
_LISTED_MIG = re.compile(r"\s+MIG (\S*?(\d+)gb\S*)\s+Device\s+\d+: \(UUID: (MIG-[^)]+)\)")


class Gpu(NamedTuple):
    """A whole card, or one MIG instance of a card."""

    card: int
    uuid: str
    name: str
    memory_gib: float | None  # None when the driver does not say
    driver: str = ""
    capability: str = ""
    mig_mode: bool = False
    mig_profile: str = ""
    unified: bool = False  # the memory is the host's

    def __str__(self) -> str:
        name = f"{self.name} (MIG {self.mig_profile})" if self.mig_profile else self.name
        size = f"{self.memory_gib:.1f} GiB" if self.memory_gib else "memory unknown"
        return f"{name}, {size}" + (" shared with the host" if self.unified else "")


class Survey(NamedTuple):
    gpus: list[Gpu]
    problem: str = ""  # why there are none
    unlisted: bool = False  # the tool that would list them is missing, so there may be some

    def exports(self) -> dict[str, str]:
        """What the script of a device plug-in returns."""
        return {
            "MLC_DEVICE_CARDS": json.dumps([gpu._asdict() for gpu in self.gpus]),
            "MLC_DEVICE_PROBLEM": self.problem,
            "MLC_DEVICE_UNLISTED": "yes" if self.unlisted else "no",
        }


class _Unavailable(Exception):
    """`nvidia-smi` gave no answer."""


def memory_tier(gib: float) -> int:
    """The nominal size of a card that reports a little less: 79.1 gives 80, 139.8 gives 144."""
    return max(8, 8 * int((gib + 7) // 8))


def summary(found: list[Gpu]) -> str:
    """`2 x NVIDIA L4, 22.5 GiB`, with a part for each kind of card."""
    return " and ".join(f"{count} x {kind}" for kind, count in Counter(map(str, found)).items())


def survey(environ: Mapping[str, str] = os.environ) -> Survey:
    """The GPUs that CUDA would offer a process with this environment, in its order."""
    try:
        cards = _cards()
        # From inside a MIG instance, the card's memory reads `[Insufficient Permissions]`.
        maybe_split = any(c.mig_mode or not (c.memory_gib or c.unified) for c in cards)
        instances = parse_instances(_smi("-L"), cards) if maybe_split else []
    except _Unavailable as reason:
        return Survey([], str(reason), unlisted=not shutil.which("nvidia-smi"))
    selection = environ.get("CUDA_VISIBLE_DEVICES")
    if usable := visible(cards, instances, selection):
        return Survey([with_host_memory(gpu) for gpu in usable])
    if not cards:
        return Survey([], "`nvidia-smi` lists no GPU")
    if selection is not None and visible(cards, instances, None):
        return Survey([], f"CUDA_VISIBLE_DEVICES is `{selection}`, which hides every GPU")
    return Survey([], "MIG is on, and no MIG instance has been created")


def query(option: str) -> list[list[str]]:
    """The rows for one `--query-…=FIELDS` option, or none when `nvidia-smi` cannot answer."""
    try:
        return _rows(_smi(option, "--format=csv,noheader,nounits"), option.count(",") + 1)
    except _Unavailable:
        return []


def parse_cards(text: str, fields: str = FIELDS) -> list[Gpu]:
    names = fields.split(",")
    rows = (dict(zip(names, row, strict=True)) for row in _rows(text, len(names)))
    return [_card(row) for row in rows if row["index"].isdecimal()]


def parse_instances(listing: str, cards: list[Gpu]) -> list[Gpu]:
    """MIG instances from `nvidia-smi -L`. `--query-gpu` only knows the whole card's memory."""
    by_index = {card.card: card for card in cards}
    parent, instances = None, []
    for line in listing.splitlines():
        if listed := _LISTED_GPU.match(line):
            parent = by_index.get(int(listed[1]))
        elif parent and (mig := _LISTED_MIG.match(line)):
            profile, gigabytes, uuid = mig.groups()
            instances.append(
                parent._replace(uuid=uuid, mig_profile=profile, memory_gib=float(gigabytes))
            )
    return instances


def visible(cards: list[Gpu], instances: list[Gpu], selection: str | None) -> list[Gpu]:
    """Apply CUDA_VISIBLE_DEVICES: indices or UUID prefixes, up to the first that names nothing."""
    chosen = cards if selection is None else _selected(cards, instances, selection)
    # Where there is a MIG instance, CUDA gives a process the first one and nothing else.
    for gpu in chosen:
        for instance in instances:
            if instance == gpu or (not gpu.mig_profile and instance.card == gpu.card):
                return [instance]
    return [gpu for gpu in chosen if not gpu.mig_mode]


def _selected(cards: list[Gpu], instances: list[Gpu], selection: str) -> list[Gpu]:
    chosen: list[Gpu] = []
    for word in map(str.strip, selection.split(",")):
        if word.isdecimal():
            named = [card for card in cards if card.card == int(word)]
        elif word.startswith(("GPU-", "MIG-")):
            named = [gpu for gpu in cards + instances if gpu.uuid.startswith(word)]
        else:
            break
        if len(named) != 1:
            break
        if named[0] in chosen:
            return []  # CUDA rejects a list that names a device twice.
        chosen += named
    return chosen


def _cards(fields: str = FIELDS) -> list[Gpu]:
    try:
        return parse_cards(_smi(f"--query-gpu={fields}", "--format=csv,noheader,nounits"), fields)
    except _Unavailable as reason:
        for field in OPTIONAL_FIELDS:
            if field in fields and field in str(reason):
                return _cards(fields.replace(f"{field},", ""))
        raise


def _card(row: dict[str, str]) -> Gpu:
    memory, capability = row["memory.total"].removesuffix(" MiB"), row.get("compute_cap", "")
    mig_mode = row.get("mig.mode.current") == "Enabled"
    return Gpu(
        card=int(row["index"]),
        uuid=row["uuid"],
        name=row["name"],
        memory_gib=int(memory) / 1024 if memory.isdecimal() else None,
        driver=row["driver_version"],
        capability=capability if capability[:1].isdecimal() else "",
        mig_mode=mig_mode,
        unified=memory.strip("[]") in ("N/A", "Not Supported") and not mig_mode,
    )


def with_host_memory(gpu: Gpu) -> Gpu:
    if not gpu.unified:
        return gpu
    return gpu._replace(memory_gib=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30)


def _rows(text: str, width: int) -> list[list[str]]:
    """Lines of `width` cells. Others are warnings, which `nvidia-smi` mixes in."""
    rows = ([cell.strip() for cell in line.split(",", width - 1)] for line in text.splitlines())
    return [row for row in rows if len(row) == width]


def _smi(*arguments: str) -> str:
    try:
        done = subprocess.run(
            ["nvidia-smi", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )
    except FileNotFoundError:
        raise _Unavailable("`nvidia-smi` is not on PATH") from None
    except subprocess.TimeoutExpired:
        raise _Unavailable(f"`nvidia-smi` did not answer in {TIMEOUT_SECONDS} s") from None
    except OSError as problem:
        raise _Unavailable(f"`nvidia-smi` cannot be started: {problem.strerror}") from None
    if done.returncode not in _ANSWERED:
        said = (done.stdout + done.stderr).strip().partition("\n")[0]
        raise _Unavailable(f"`nvidia-smi` failed: {said or f'exit status {done.returncode}'}")
    return done.stdout
