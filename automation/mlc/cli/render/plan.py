"""What `--dry_run` prints: the tree of steps, what they would take, and their settings."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from mlc.run.events import DONE, WOULD_RUN, Node
from mlc.run.sealed.needs import total_needs
from mlc.units import format_size

if TYPE_CHECKING:
    from mlc.resolve.values import Data
    from mlc.run.sealed.plan import Plan

_DOWNLOADS_SHOWN = 4


def plan_text(root: Node) -> str:
    lines = list(_tree(root, "", "", set()))
    needs = total_needs(root)
    totals = {
        "download": _size_of(needs) if needs.downloads else "",
        "disk": format_size(needs.disk) if needs.disk else "",
        "memory": format_size(needs.memory) if needs.memory else "",
        "GPUs": str(needs.gpus or ""),
        "credentials": ", ".join(dict.fromkeys(needs.credentials)),
    }
    if needed := [f"{name} {amount}" for name, amount in totals.items() if amount]:
        lines += ["", f"Needs: {', '.join(needed)}"]
    if settings := _settings(root):
        width = max(map(len, settings))
        lines += [
            "",
            "Settings:",
            *(f"  {name:<{width}}  {value}" for name, value in settings.items()),
        ]
    if unseen := list(dict.fromkeys(node.alias for node in root.walk() if node.opaque)):
        others = f" and {len(unseen) - 1} more" if unseen[1:] else ""
        lines += [
            "",
            f"This plan is incomplete: it does not run the hooks of `{unseen[0]}`{others},",
            "which may start further scripts and downloads.",
        ]
    return "\n".join(lines)


def plan_data(node: Node) -> Data:
    plan = node.plan
    return {
        "script": node.alias,
        "variations": node.variations,
        "item": node.item,
        "status": node.status,
        "reason": node.reason,
        "entry": node.entry,
        "notes": _notes(node),
        "complete": not any(each.opaque for each in node.walk()),
        "downloads": [{"name": name, "size": size} for name, size in plan.downloads]
        if plan
        else [],
        "settings": plan.settings if plan else {},
        "deps": [plan_data(child) for child in node.children],
    }


def _tree(node: Node, lead: str, indent: str, seen: set[str]) -> Iterator[str]:
    """Format a plan as a tree. A step that is needed again is shown without its dependencies."""
    identity = repr(plan_data(node)) if node.children or node.plan else ""
    repeated = node.repeated or identity in seen
    seen.update(filter(None, [identity]))
    state = "as above" if repeated else _state(node)
    item_unsaid = node.item and node.item.lower() not in map(str.lower, node.variations)
    label = f"{node.label} for {node.item}" if item_unsaid else node.label
    yield f"{lead}{'then ' * node.after}{label}{f'  [{state}]' if state else ''}"
    if repeated:
        return
    for remark in [*_downloads(node), *_notes(node)]:
        yield f"{indent}{'│' if node.children else ' '}   {remark}"
    for child in node.children:
        branch, below = ("└─ ", "   ") if child is node.children[-1] else ("├─ ", "│  ")
        yield from _tree(child, indent + branch, indent + below, seen)


def _state(node: Node) -> str:
    if node.status == DONE:
        return "probed" if node.reason else ""
    return f"{node.status}: {node.reason}" if node.reason else node.status


def _notes(node: Node) -> list[str]:
    return [*node.notes, *(node.plan.notes if node.plan else ())]


def _downloads(node: Node) -> list[str]:
    if node.plan is None or node.status != WOULD_RUN:
        return []
    downloads = node.plan.downloads
    if len(downloads) > _DOWNLOADS_SHOWN:
        return [f"would download {len(downloads)} items ({_size_of(node.plan)})"]
    return [
        f"would download {name} ({'size unknown' if size is None else format_size(size)})"
        for name, size in downloads
    ]


def _size_of(plan: Plan) -> str:
    if any(size is None for _, size in plan.downloads):
        return (
            f"over {format_size(plan.download_size)}" if plan.download_size else "of unknown size"
        )
    return format_size(plan.download_size)


def _settings(root: Node) -> Data:
    settings: Data = {}
    for node in root.walk():
        for name, value in node.plan.settings.items() if node.plan else ():
            if str(value) not in (known := settings.setdefault(name, [])):
                known.append(str(value))
    return {name: "; ".join(values) for name, values in settings.items()}
