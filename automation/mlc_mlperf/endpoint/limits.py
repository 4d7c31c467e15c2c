"""Chooses the client's numbers of processes and streams, and detects when they were too low."""

from __future__ import annotations

import contextlib
import resource
from dataclasses import dataclass, field

from mlc_mlperf.endpoint.messages import Heartbeat
from mlc_mlperf.machine import cores_for_each

MAX_PROCESSES = 16  # by default; together they read well over a million tokens a second
STREAMS_PER_SERVER = 16_000  # within the local ports that Linux and macOS have for one address
_SPARE_FILES = 64
_BUSY_SHARE = 0.85
_LEAST_LAG_SECONDS, _LAG_SHARE_OF_FIRST_TOKEN = 0.01, 0.05


def default_processes() -> int:
    """Use a quarter of the cores, since the server may need the rest."""
    return min(MAX_PROCESSES, cores_for_each(4))


def streams_allowed_by_files(wanted: int) -> int:
    """Raise this process's limit on open files, and return how many streams it allows.

    It asks for two files per stream, because a new connection may open before the old one has
    closed.
    """
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = 2 * wanted + _SPARE_FILES
    raised = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
    if soft == resource.RLIM_INFINITY:
        return wanted
    if soft < raised:
        with contextlib.suppress(ValueError, OSError):  # macOS refuses values below the hard limit
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            soft = raised
    return max(1, min(wanted, soft - _SPARE_FILES))


@dataclass
class ClientLoad:
    """The client's statistics for one test: its streams, CPU use and lag."""

    processes: int
    stream_limit: int
    limited_by_files: bool
    answers_per_server: list[int]
    most_streams: int = 0
    held_back: int = 0  # requests that waited because `stream_limit` were open
    resent: int = 0
    first_token_seconds: float = 0.0  # summed over the answers
    _lags: list[float] = field(default_factory=list)
    _seconds: dict[int, tuple[float, float]] = field(default_factory=dict)  # CPU and wall, by loop

    def add(self, loop: int, heartbeat: Heartbeat) -> None:
        cpu, wall = self._seconds.get(loop, (0.0, 0.0))
        self._seconds[loop] = (cpu + heartbeat.cpu_seconds, wall + heartbeat.open_seconds)
        self._lags += heartbeat.lags
        self.resent += heartbeat.resent

    @property
    def busy_share(self) -> float:
        """The share of a core that the busiest process used while requests were open."""
        return max((cpu / wall for cpu, wall in self._seconds.values() if wall), default=0.0)

    @property
    def lag_seconds(self) -> float:
        """The 99th percentile of the event loops' delay."""
        return sorted(self._lags)[int(0.99 * len(self._lags))] if self._lags else 0.0

    def bottlenecks(self) -> list[str]:
        """Describe each way in which the client, not the server, may have limited the result."""
        found = []
        more = "raise `--client_processes`, or run mlcrun on a machine with idle cores"
        first_token = self.first_token_seconds / max(1, sum(self.answers_per_server))
        if self.busy_share >= _BUSY_SHARE:
            found.append(
                f"the client was the limit: it used {self.busy_share:.0%} of a core; {more}"
            )
        elif self.lag_seconds > max(_LEAST_LAG_SECONDS, _LAG_SHARE_OF_FIRST_TOKEN * first_token):
            found.append(
                f"the client was a limit: it ran up to {self.lag_seconds * 1e3:.0f} ms late, "
                f"which is counted in the latencies; {more}"
            )
        if self.held_back:
            cause = "`ulimit -n`" if self.limited_by_files else "`--max_concurrency`"
            found.append(
                f"{self.held_back:,} requests waited in the client, because {cause} "
                f"allows {self.stream_limit:,} open streams"
            )
        return found
