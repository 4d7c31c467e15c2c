"""Adding up what the steps of a plan need, and checking it before the first costly one."""

from __future__ import annotations

import os
import shutil
from copy import copy

from mlc.errors import ContainerRequired, Error
from mlc.memory import available
from mlc.resolve.values import is_on, split_commas
from mlc.run.events import WOULD_RUN, Node
from mlc.run.invocation import PLAN_SEALED, Invocation
from mlc.run.reproduce.pins import not_available_offline
from mlc.run.sealed.plan import Plan
from mlc.units import format_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from mlc.run.session import Session
    from mlc.run.walk import Walk

# Needs are estimates, so the user can overrule them.
WAIVER_VARIABLE = "MLC_IGNORE_NEEDS"


def check_request(walk: Walk, invocation: Invocation) -> None:
    dry_run = copy(invocation)
    dry_run.mode = PLAN_SEALED
    root = Node(invocation.script.alias, invocation.script, None)
    walk.invoke(dry_run, root)
    if invocation.parent is None:
        walk.note_unused_patches(invocation)
    for shortfall in shortfalls(walk.session, root):
        shortfall.chain = [invocation.script.alias]
        raise shortfall
    if requires_container(root):
        raise ContainerRequired(
            f"`{invocation.script.alias}` must run in its container", hint="run it with `mlcd`"
        )


def requires_container(root: Node) -> bool:
    required = any(is_on(node.docker.get("required")) for node in root.walk())
    return required and not os.environ.get("MLC_PLACE")


def total_needs(root: Node) -> Plan:
    """Add up a plan's disk and downloads, and take its largest need for memory and GPUs."""
    total = Plan()
    counted = set()
    for node in root.walk():
        plan = node.plan
        if plan is None or (identity := repr((node.label, node.item, vars(plan)))) in counted:
            continue
        counted.add(identity)
        total.downloads += plan.downloads
        total.disk += plan.disk or plan.download_size
        total.memory = max(total.memory, plan.memory)
        total.gpus = max(total.gpus, plan.gpus)
        total.credentials += plan.credentials
        total.shortfalls += plan.shortfalls
    return total


def shortfalls(session: Session, root: Node, *, for_container: bool = False) -> Iterator[Error]:
    """What this machine lacks for a plan. A container has programs of its own."""
    needs = total_needs(root)
    measuring = not session.prefetch
    if session.offline and needs.downloads:
        yield not_available_offline(
            what + (f" ({format_size(size)})" if size else "") for what, size in needs.downloads
        )
    if needs.gpus and measuring:
        yield from _gpu_shortfall(needs.gpus)
    if measuring and not for_container:
        yield from needs.shortfalls
    for key in dict.fromkeys(needs.credentials):
        if not (session.environ.get(key) or session.secrets.by_key.get(key) or session.offline):
            yield Error(
                f"this run needs the credential {key}", hint=f"export {key}=… and run again"
            )
    waived = split_commas(session.environ.get(WAIVER_VARIABLE))
    checks_disk = needs.disk and "disk" not in waived
    if checks_disk and needs.disk > (free := shutil.disk_usage(session.home.local).free):
        yield Error(
            f"this run needs {format_size(needs.disk)} of disk, "
            f"and {session.home.root} has {format_size(free)} free",
            details=_largest(root),
            hint="free some space (`mlc prune cache`), or point MLC_REPOS at a larger disk"
            f"\nif the estimate is too high, set {WAIVER_VARIABLE}=disk",
        )
    checks_memory = needs.memory and measuring and "memory" not in waived
    if checks_memory and needs.memory > (memory := available()):
        yield Error(
            f"this run needs {format_size(needs.memory)} of memory, "
            f"and {format_size(memory)} is available",
            hint="choose a smaller model, precision or batch, or a larger machine"
            f"\nif the estimate is too high, set {WAIVER_VARIABLE}=memory",
        )


def _gpu_shortfall(count: int) -> Iterator[Error]:
    from mlc.gpus import survey

    found = survey()
    if len(found.gpus) < count:
        reason = found.problem or f"{len(found.gpus)} can be seen"
        yield Error(
            f"this run needs {count} GPU{'s' * (count > 1)}, but {reason}",
            hint="check `nvidia-smi`, or plan the run with `--dry_run`",
        )


def _largest(root: Node) -> list[str]:
    sizes = {
        node.label: node.plan.disk or node.plan.download_size
        for node in root.walk()
        if node.plan and node.status == WOULD_RUN
    }
    largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]
    return [f"{label}: {format_size(sizes[label])}" for label in largest if sizes[label]]
