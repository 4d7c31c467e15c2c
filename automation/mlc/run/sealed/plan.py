"""What a step that would run is going to cost and to give."""

from __future__ import annotations

from mlc.resolve.values import as_list
from mlc.units import parse_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from mlc.errors import Error
    from mlc.resolve.values import Data


class Plan:
    """What a sealed script's `plan(step)` returns. Sizes are in bytes; None is an unknown size."""

    def __init__(
        self,
        *,
        downloads: Iterable[tuple[str, int | None]] = (),
        disk: int = 0,
        memory: int = 0,
        gpus: int = 0,
        credentials: Iterable[str] = (),
        exports: Mapping[str, str] | None = None,
        settings: Mapping[str, object] | None = None,
        notes: Iterable[str] = (),
        shortfalls: Iterable[Error] = (),
        yields_to_repo: str = "",
    ) -> None:
        self.downloads = list(downloads)
        self.disk = disk
        self.memory = memory
        self.gpus = gpus
        self.credentials = list(credentials)
        self.exports = dict(exports or {})
        self.settings = dict(settings or {})
        self.notes = list(notes)
        self.shortfalls = list(shortfalls)  # what must be installed first
        self.yields_to_repo = yields_to_repo  # why a `preferred` script gives way this time

    @property
    def download_size(self) -> int:
        return sum(size or 0 for _, size in self.downloads)

    def include(self, needs: Data, alias: str) -> Plan:
        """Fill in, from meta's `needs`, whatever the script's own plan left out."""
        if needs.get("download") and not self.downloads:
            self.downloads = [(f"the files of {alias}", parse_size(needs["download"]))]
        self.disk = self.disk or parse_size(needs.get("disk") or 0)
        self.memory = self.memory or parse_size(needs.get("memory") or 0)
        self.gpus = self.gpus or int(needs.get("gpu") or 0)
        self.credentials += as_list(needs.get("credentials"))
        return self
