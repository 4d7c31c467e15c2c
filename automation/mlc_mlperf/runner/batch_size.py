"""A scenario's batch size: the flag, else a user's row, else the benchmark's default."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.runner import memory
from mlc_mlperf.runner.plan import RunPlan

# The second is mlcflow's name.
ROW_KEYS = ("MLC_MLPERF_BATCH_SIZE", "MLC_MLPERF_LOADGEN_MAX_BATCHSIZE")
TIER = "gpu_memory."


class BatchSize(NamedTuple):
    size: int = 0  # 0 is for a harness to decide
    note: str = ""
    lowered_to: int = 0  # where a default does not fit. `size` still names the result's settings

    @property
    def used(self) -> int:
        return self.lowered_to or self.size

    def __str__(self) -> str:
        note = f"{self.size} would not fit in memory" if self.lowered_to else self.note
        return f"{self.used} ({note})" if note else str(self.used)


def chosen_by_user(plan: RunPlan, scenario: str, env: Mapping[str, str]) -> BatchSize:
    if plan.batch_size or scenario == "SingleStream":
        return BatchSize(plan.batch_size or 1)
    for key in ROW_KEYS:
        if text := env.get(key):
            if not (text.isdecimal() and int(text)):
                raise MlperfError(
                    f"a GPU's row gives `{text}` as {key}",
                    hint="write a whole number above 0 in the file under `extends/`",
                )
            return BatchSize(int(text), env.get("MLC_MLPERF_BATCH_SIZE_NOTE", ""))
    return BatchSize()


def for_reference_harness(
    plan: RunPlan, scenario: str, env: Mapping[str, str], rows: Iterable[str], room: float = 0
) -> BatchSize:
    """`rows` are the variations that apply, such as `gpu_memory.48,FAMILY`.

    `room` is the memory that one copy of the model has, in bytes, if that is known.
    """
    tier = float(env.get("MLC_GPU_MEMORY") or 0)
    sizes = plan.benchmark.gpu_batch_sizes
    nearest = max((gib for gib in sizes if gib <= tier), default=0)
    users = chosen_by_user(plan, scenario, env)
    from_row = users.size and not plan.batch_size and scenario != "SingleStream"
    if users.size and not (from_row and _are_for_smaller_cards(rows, plan, nearest)):
        return users
    usual = _default(plan, scenario, tier, nearest)
    fitting = memory.largest_batch(plan, usual.size, room)
    return usual._replace(lowered_to=fitting) if fitting < usual.size else usual


def _default(plan: RunPlan, scenario: str, tier: float, nearest: int) -> BatchSize:
    if plan.device.batch_size:
        return BatchSize(plan.device.batch_size)
    if nearest:
        note = f"the row `{TIER}{nearest}` starts from the {nearest} GiB values; more may fit"
        return BatchSize(plan.benchmark.gpu_batch_sizes[nearest], note if nearest < tier else "")
    assert plan.pair
    device = plan.device.name_in(plan.pair.backend)
    return BatchSize(
        plan.pair.workload(device=device, beams=plan.beams).default_batch_size(scenario)
    )


def _are_for_smaller_cards(rows: Iterable[str], plan: RunPlan, tier: int) -> bool:
    """A row of only a tier and the family is one more entry in the benchmark's own table."""
    tiers = []
    for row in (row for row in rows if "," in row):
        others = {part.strip() for part in row.split(",")} - {plan.benchmark.family}
        if len(others) != 1 or not (part := others.pop()).startswith(TIER) or part[-1] == "#":
            return False
        tiers.append(float(part.removeprefix(TIER)))
    return bool(tiers) and max(tiers) < tier
