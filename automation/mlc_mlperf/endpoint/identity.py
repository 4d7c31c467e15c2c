"""Finds out which engine is behind a URL, and which of its models to ask for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from mlc_mlperf.endpoint import dialects
from mlc_mlperf.endpoint.blocking_client import BlockingClient
from mlc_mlperf.endpoint.dialects import Dialect
from mlc_mlperf.errors import MlperfError

_SHOWN_MODELS = 8


@dataclass(frozen=True)
class ServerIdentity:
    dialect: Dialect
    model: str
    version: str  # empty where the server does not say

    @property
    def engine(self) -> str:
        known = self.dialect is not dialects.OTHER
        return f"{self.dialect.name} {self.version}".strip() if known else "the server"


def identify(
    client: BlockingClient, served_model: str = "", dialect_name: str = ""
) -> ServerIdentity:
    models = client.models()
    dialect = dialects.DIALECTS[dialect_name] if dialect_name else _recognize(client, models)
    model = _choose_model(client, models, served_model)
    return ServerIdentity(dialect, model, _engine_version(client, dialect))


def _engine_version(client: BlockingClient, dialect: Dialect) -> str:
    for info in map(client.get, dialect.version_routes):
        if version := info.get("version") or info.get("build_info"):
            return str(version)[:80]
    return ""


def _recognize(client: BlockingClient, models: list[dict[str, Any]]) -> Dialect:
    for dialect in dialects.DIALECTS.values():
        if dialect.owned_by and any(model.get("owned_by") == dialect.owned_by for model in models):
            return dialect
    # `transformers serve` and Ollama put the model's publisher in `owned_by`.
    if any(isinstance(model.get("status"), dict) for model in models):
        return dialects.TRANSFORMERS
    return dialects.OLLAMA if _engine_version(client, dialects.OLLAMA) else dialects.OTHER


def _choose_model(client: BlockingClient, models: list[dict[str, Any]], wanted: str) -> str:
    """Return the model to request. An unlisted name is refused: llama.cpp would accept any."""
    names: list[str] = [model["id"] for model in models]
    aliases = [alias for model in models for alias in model.get("aliases") or []]
    if wanted and (not names or wanted in names + aliases or f"{wanted}:latest" in names):
        return wanted
    if not wanted and len(names) == 1:
        return names[0]
    if not names:
        raise MlperfError(
            f"the server lists no model at {client.address}/v1/models",
            hint="check the path in `--api_server`; if the server has no such route, name the "
            "model with `--served_model`",
        )
    what = f"has no model `{wanted}`" if wanted else f"has {len(names)} models"
    shown = ", ".join(names[:_SHOWN_MODELS]) + (", ..." if len(names) > _SHOWN_MODELS else "")
    raise MlperfError(
        f"the server at {client.address} {what}",
        hint=f"`--served_model` takes {shown}",
    )
