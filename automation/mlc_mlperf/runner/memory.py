"""Estimates a run's memory: the weights, the attention cache and LoadGen's prepared queries."""

from __future__ import annotations

import os
from pathlib import Path

from mlc_mlperf.benchmarks.identify import model_root
from mlc_mlperf.errors import MlperfError, RequestError
from mlc_mlperf.llmtools.sizing import BYTES_PER_VALUE
from mlc_mlperf.plugins.implementation import PROGRAM
from mlc_mlperf.runner import conf, length
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.submission.files import BadFile, read_object

GIB = 2**30
IGNORE_NEEDS = "MLC_IGNORE_NEEDS"  # the engine's variable for overriding an estimate
_IF_TOO_HIGH = f"\nif the estimate is too high, set {IGNORE_NEEDS}=memory"
_QUANTISED_BYTES = {"fp8": 1, "int8": 1, "int4": 0.5, "nvfp4": 0.5, "mxfp4": 0.5}
USABLE_SHARE = 0.95  # the rest is for the framework and for one layer's activations


def weight_bytes(plan: RunPlan) -> int:
    """Return a lower bound of the weights on each card, or in one CPU copy; 0 if unknown."""
    benchmark, backend = plan.benchmark, plan.pair and plan.pair.backend
    if plan.implementation.runner == PROGRAM or (backend and not backend.needs_weights):
        return 0
    trial = benchmark.trial if plan.trial else None
    parameters = trial.model.parameters if trial else benchmark.parameters
    stored_bytes = 0
    if plan.checkpoint:
        path = model_root(Path(plan.checkpoint))
        shards = list(path.glob("*.safetensors")) or list(path.glob("*.bin")) or [path]
        stored_bytes = sum(shard.stat().st_size for shard in shards if shard.is_file())
        # Any other type is counted as 32 bits, which never gives too many parameters.
        parameters = stored_bytes // BYTES_PER_VALUE.get(plan.stored_weights, 4)
    elif plan.pair and plan.pair.official and not trial:
        stored_bytes = plan.pair.official.origin.size
    each: float = BYTES_PER_VALUE.get(plan.precision, 4)  # an int8 graph stores floats
    if not backend or backend.service:
        each = _QUANTISED_BYTES.get(plan.precision, each)
    total = parameters * each
    if backend and backend.service and stored_bytes:  # a server keeps quantised weights as they are
        total = min(total, stored_bytes)
    return int(total / plan.cards_per_copy)


def cache_bytes(plan: RunPlan, batch_size: int) -> int:
    """Return the attention cache for a batch of the longest prompts; 0 for a server."""
    if not plan.pair or plan.pair.backend.asynchronous:
        return 0
    if plan.query_count and not plan.duration and plan.sample_limit:
        batch_size = min(batch_size, max(plan.query_count, plan.sample_limit))
    tokens = batch_size * plan.beams * plan.benchmark.context_length
    return tokens * _cache_values_per_token(plan) * BYTES_PER_VALUE.get(plan.precision, 4)


def largest_batch(plan: RunPlan, most: int, free_bytes: float) -> int:
    """Return the largest batch, from 1 to `most`, that fits in `free_bytes` beside the weights."""
    if not free_bytes or _ignores_estimates() or not cache_bytes(plan, 1):
        return most
    left = free_bytes * USABLE_SHARE - weight_bytes(plan)
    return next((size for size in range(most, 1, -1) if cache_bytes(plan, size) <= left), 1)


def too_large_for_card(plan: RunPlan, gib: float) -> RequestError | None:
    """Return an error if the weights alone exceed a card of `gib` GiB."""
    weights = weight_bytes(plan)
    if not gib or weights <= gib * GIB or _ignores_estimates():
        return None
    ways = ["use a card with more memory"]
    if plan.implementation.is_reference and plan.pair:
        spans = "tp_size" in plan.pair.backend.plugin.flags
        ways += ["lower `--precision`"]
        ways += ["spread it with `--tp_size`" if spans else "choose another `--framework`"]
    return RequestError(
        f"{plan.model} does not fit: the weights take {weights / GIB:.4g} GiB of each card in "
        f"{plan.precision}, and the card has {gib:.4g}",
        hint=", or ".join(ways) + _IF_TOO_HIGH,
    )


def too_many_queries(plan: RunPlan, scenario: str, settings: conf.Settings) -> MlperfError | None:
    """Return an error if LoadGen's prepared queries would exceed the available memory."""
    needed = length.prepared_bytes(scenario, settings)
    if not plan.free_memory or needed <= plan.free_memory or _ignores_estimates():
        return None
    if latency := settings.get("target_latency"):
        target, remedy = f"{latency:g} ms", "raise `--target_latency`, which is in milliseconds"
    else:
        target, remedy = f"{settings['target_qps']:g} queries a second", "lower `--target_qps`"
    return MlperfError(
        f"at the {scenario} target of {target}, LoadGen would prepare {needed / 1e9:.3g} GB of "
        f"queries, and {plan.free_memory / 1e9:.3g} GB of memory is available",
        hint=f"{remedy}, or lower `--min_duration` or the number of queries{_IF_TOO_HIGH}",
    )


def _cache_values_per_token(plan: RunPlan) -> int:
    """Count the keys and values of one token in all layers that keep the whole context.

    A stand-in's cache is too small to count.
    """
    if not plan.checkpoint:
        return 0 if plan.trial else plan.benchmark.cache_values_per_token
    try:
        config = read_object(model_root(Path(plan.checkpoint)) / "config.json")
        config = config.get("text_config") or config
        layers = int(config.get("num_hidden_layers") or config["n_layer"])
        if rank := config.get("kv_lora_rank"):  # keys and values are cached in compressed form
            return layers * (int(rank) + int(config["qk_rope_head_dim"]))
        layers -= list(config.get("layer_types") or ()).count("sliding_attention")
        heads = config.get("num_attention_heads") or config["n_head"]
        width = config.get("head_dim") or (config.get("hidden_size") or config["n_embd"]) // heads
        return 2 * layers * int(config.get("num_key_value_heads") or heads) * int(width)
    except (
        BadFile,
        OSError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
        ZeroDivisionError,
    ):
        return 0  # a hub id, a single file, or an unknown architecture


def _ignores_estimates() -> bool:
    return "memory" in map(str.strip, os.environ.get(IGNORE_NEEDS, "").split(","))
