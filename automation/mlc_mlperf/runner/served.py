"""Runs mlcrun's harness against a server that it starts, for a backend with a `service`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any, Protocol

from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.runner.reference import ReferenceHarness
from mlc_mlperf.runner.resources import Resources


class StartedServer(Protocol):
    """What `step.service` yields."""

    @property
    def key(self) -> str: ...
    @property
    def replicas(self) -> Sequence[object]: ...


class ServedHarness(ReferenceHarness):
    """Starts the server before the first test. Its address is not part of a result's settings."""

    def __init__(
        self, start: Callable[[], AbstractContextManager[StartedServer]], *rest: Any
    ) -> None:
        super().__init__(*rest)
        self._start = start

    @contextmanager
    def started(self) -> Iterator[object]:
        with super().started(), self._start() as server:
            urls = ",".join(map(str, server.replicas))
            self.options = {**self.options, "urls": urls}
            if server.key:
                secrets = {**self.process.secrets, "api_key": server.key}
                self.process = replace(self.process, secrets=secrets)
            yield server


def with_server(
    plan: RunPlan, resources: Resources, exports: Mapping[str, str]
) -> tuple[RunPlan, Resources]:
    """Add the version, nodes and cards that the server's script exports to the description."""
    assert plan.pair
    nodes = int(exports.get("MLC_SERVER_NODES") or 1)
    cards = int(exports.get("MLC_SERVER_GPUS_PER_NODE") or 0)
    version = exports.get("MLC_SERVER_VERSION")
    described = {"number_of_nodes": str(nodes)} | (
        {"accelerators_per_node": str(cards)} if cards else {}
    )
    resources = replace(
        resources,
        packages=resources.packages | ({plan.pair.backend.name: version} if version else {}),
        description=resources.description | described,
        workers=1,
    )
    return (replace(plan, config=f"{plan.config}_nodes_{nodes}") if nodes > 1 else plan), resources
