"""Reads the data types in a model's files. A result declares these, whatever the flags say."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mlc_mlperf.benchmarks.origins import without_login
from mlc_mlperf.errors import RequestError
from mlc_mlperf.runner.plan import RunPlan

# Returns the types of a model's weights and inputs, or empty strings where they are unknown.
TypeReader = Callable[[Path], tuple[str, str]]
FLOAT32 = "float32"
FLOATS = (FLOAT32, "float16", "bfloat16")


def with_stored_types(plan: RunPlan, path: str, read: TypeReader) -> RunPlan:
    """Add the model's types to the plan, if it is a local file and is what gets measured."""
    is_measured = plan.implementation.receives("model") and not plan.is_remote
    if not (is_measured and Path(path).is_absolute()):
        return plan
    weights, inputs = read(Path(path))
    return replace(plan, stored_weights=weights, stored_inputs=inputs)


def with_fetched_types(plan: RunPlan, path: str, read: TypeReader) -> RunPlan:
    """Add and check the types of a model that was downloaded after the plan was made."""
    plan = with_stored_types(plan, path, read)
    if plan.implementation.is_reference and plan.checkpoint:
        check_precision(plan, plan.precision)
    return plan


def check_precision(plan: RunPlan, precision: str) -> None:
    """Refuse a precision that the backend cannot compute in and the file is not stored in."""
    assert plan.pair
    backend, stored = plan.pair.backend, plan.stored_weights
    if stored and precision not in (stored, *backend.precisions):
        raise RequestError(
            f"`{Path(without_login(plan.checkpoint)).name}` is stored in {stored}, and "
            f"{backend.name} cannot run it in {precision}",
            hint=f"leave `--precision` out, or give `--checkpoint` a model in {precision}",
        )


def declared_weights(plan: RunPlan) -> str:
    """Return the weights' type for measurements.json.

    That is the requested precision if the model is cast or quantised as it loads, and otherwise the
    type in its files.
    """
    stored, asked = plan.stored_weights, plan.precision
    is_quantised_later = stored in FLOATS and asked not in FLOATS
    return asked if stored in ("", FLOAT32) or is_quantised_later else stored
