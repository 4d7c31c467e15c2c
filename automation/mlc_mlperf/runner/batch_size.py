"""Chooses a scenario's batch size: `--batch_size`, else a user's row, else the default."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.runner import memory
from mlc_mlperf.runner.plan import RunPlan

# The variables through which an `extends` row sets the size. The second is mlcflow's name.
ROW_KEYS = ("MLC_MLPERF_BATCH_SIZE", "MLC_MLPERF_LOADGEN_MAX_BATCHSIZE")
TIER_PREFIX = "gpu_memory."


class BatchSize(NamedTuple):
    size: int = 0  # 0 lets the harness decide
    note: str = ""
    # The size used if the default does not fit in memory; results are still keyed by `size`.
    lowered_to: int = 0

    @property
    def used(self) -> int:
        return self.lowered_to or self.size

    def __str__(self) -> str:
        note = f"{self.size} would not fit in memory" if self.lowered_to else self.note
        return f"{self.used} ({note})" if note else str(self.used)


def chosen_by_user(plan: RunPlan, scenario: str, env: Mapping[str, str]) -> BatchSize:
    """Return the size that `--batch_size` or a row sets, if any. SingleStream defaults to 1."""
    if plan.batch_size or scenario == "SingleStream":
        return BatchSize(plan.batch_size or 1)
    for key in ROW_KEYS:
        if text := env.get(key):
            if not (text.isdecimal() and int(text)):
                raise MlperfError(
                    f"an `extends` row sets {key} to `{text}`, which is not a batch size",
                    hint="write a whole number above 0 in the file under `extends/`",
                )
            return BatchSize(int(text), env.get("MLC_MLPERF_BATCH_SIZE_NOTE", ""))
    return BatchSize()


def for_reference_harness(
    plan: RunPlan, scenario: str, env: Mapping[str, str], rows: Iterable[str], free_bytes: float = 0
) -> BatchSize:
    """Return the user's size, or else the default, lowered until it fits in memory.

    `rows` names the rows that apply, such as `gpu_memory.48,FAMILY`. `free_bytes` is the memory
    available to one copy of the model, or 0 if that is unknown.
    """
    tier = float(env.get("MLC_GPU_MEMORY") or 0)
    sizes = plan.benchmark.gpu_batch_sizes
    nearest = max((gib for gib in sizes if gib <= tier), default=0)
    from_user = chosen_by_user(plan, scenario, env)
    from_row = from_user.size and not plan.batch_size and scenario != "SingleStream"
    if from_user.size and not (from_row and _are_for_smaller_cards(rows, plan, nearest)):
        return from_user
    default = _default(plan, scenario, tier, nearest)
    fitting = memory.largest_batch(plan, default.size, free_bytes)
    return default._replace(lowered_to=fitting) if fitting < default.size else default


def _default(plan: RunPlan, scenario: str, tier: float, nearest: int) -> BatchSize:
    if plan.device.batch_size:
        return BatchSize(plan.device.batch_size)
    if nearest:
        note = f"the default for {nearest} GiB cards; more may fit"
        return BatchSize(plan.benchmark.gpu_batch_sizes[nearest], note if nearest < tier else "")
    assert plan.pair
    device = plan.device.name_in(plan.pair.backend)
    return BatchSize(
        plan.pair.workload(device=device, beams=plan.beams).default_batch_size(scenario)
    )


def _are_for_smaller_cards(rows: Iterable[str], plan: RunPlan, tier: int) -> bool:
    """Whether the rows name only the family and a memory tier, and all are below `tier`.

    Such a row extends the benchmark's own table, so the table's entry for a larger card wins.
    """
    tiers = []
    for row in (row for row in rows if "," in row):
        others = {part.strip() for part in row.split(",")} - {plan.benchmark.family}
        if (
            len(others) != 1
            or not (part := others.pop()).startswith(TIER_PREFIX)
            or part[-1] == "#"
        ):
            return False
        tiers.append(float(part.removeprefix(TIER_PREFIX)))
    return bool(tiers) and max(tiers) < tier
