"""A system's name and description in the tree.

Flags come first, then the system's own files, then fixed defaults. Nothing is detected from the
machine that builds the submission.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mlc_mlperf.errors import MlperfError, RequestError
from mlc_mlperf.rounds import Round
from mlc_mlperf.submission.describe import NOT_DETECTED
from mlc_mlperf.submission.names import DESCRIPTION
from mlc_mlperf.submission.results_folder import MeasuredSystem, folder_name
from mlc_mlperf.submission.tree import DIVISIONS

NAME_PARTS = ("system_name", "implementation", "device", "framework")
UNNAMED = "unnamed"
DEFAULTS = {"division": "open", "submitter": UNNAMED, "system_type": "edge", "status": "available"}


@dataclass(frozen=True)
class SystemOverrides:
    """The flags that override every system's description. An empty string means not given."""

    submitter: str = ""
    division: str = ""  # one division, or two joined by a hyphen
    category: str = ""
    status: str = ""
    hw_name: str = ""
    hw_notes: str = ""
    sw_notes: str = ""
    description: Mapping[str, Any] = field(default_factory=dict)  # the other flags override it

    def __post_init__(self) -> None:
        if self.submitter:
            _expect_folder_name(self.submitter)


def system_name(system: MeasuredSystem, overrides: SystemOverrides) -> str:
    info = system.sut_info
    if not all(info.get(part) for part in NAME_PARTS):
        return folder_name(system.folder.name)
    parts = [info[part] for part in NAME_PARTS] + [info.get("run_config") or "default"]
    parts[0] = overrides.hw_name or parts[0]
    return folder_name("-".join(str(part).strip() for part in parts))


def descriptions(
    system: MeasuredSystem, overrides: SystemOverrides, round: Round
) -> list[dict[str, Any]]:
    """Return the system's description once for each division that it enters."""
    info = system.sut_info
    framework = " ".join(
        str(info[key]) for key in ("framework", "framework_version") if key in info
    )
    fields: dict[str, Any] = {
        **dict.fromkeys((*round.system_fields["filled"], *round.system_fields["present"]), ""),
        **dict.fromkeys(system.description, ""),
        **DEFAULTS,
        "system_name": info.get("system_name") or system.folder.name,
        "framework": framework,
        **{key: _as_text(value) for key, value in system.description.items() if not _blank(value)},
    }
    fields |= {
        key: _as_text(value)
        for key, value in overrides.description.items()
        if not _blank(value) and value != NOT_DETECTED
    }
    given = {
        "submitter": overrides.submitter,
        "system_type": overrides.category,
        "status": overrides.status,
        "system_name": overrides.hw_name,
    }
    fields |= {key: value for key, value in given.items() if value}
    for key in DEFAULTS:
        fields[key] = str(fields[key]).strip()
    fields["system_type"] = str(fields["system_type"]).lower().replace(" ", "")
    for key, extra in (("hw_notes", overrides.hw_notes), ("sw_notes", overrides.sw_notes)):
        if extra:
            fields[key] = f"{str(fields[key]).rstrip()} {extra}".lstrip()
    _expect_folder_name(str(fields["submitter"]))
    divisions = (overrides.division or str(fields["division"]).lower()).split("-")
    if not set(divisions) <= set(DIVISIONS):
        raise MlperfError(
            f"`{system.folder / DESCRIPTION}` names the division `{fields['division']}`",
            hint="correct it, or give --division=closed or --division=open",
        )
    return [dict(sorted({**fields, "division": division}.items())) for division in divisions]


def _blank(value: object) -> bool:
    return value is None or not str(value).strip()


def _as_text(value: object) -> object:
    """Turn 0 and booleans into text. MLCommons' checker takes 0 as empty, and fails on a bool."""
    return str(value) if isinstance(value, bool) or value == 0 else value


def _expect_folder_name(submitter: str) -> None:
    if folder_name(submitter) != submitter:
        raise RequestError(
            f"the submitter `{submitter}` cannot name a folder of a submission",
            hint=f"leave out spaces and slashes, as in --submitter={folder_name(submitter)}",
        )
