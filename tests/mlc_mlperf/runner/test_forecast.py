"""What a plan says of samples, time and memory, and the official command after a trial."""

import json
from dataclasses import replace

import pytest

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.runner import batch_size, memory, plan_summary
from mlc_mlperf.runner.forecast import ScenarioForecast
from tests.mlc_mlperf.runner.rigs import Formula, plan_for

RUN = "run-mlperf,inference"
GB = 10**9


def lines(plan, root, records=0):
    return ScenarioForecast(plan, plan.scenarios[0], root).lines(records)


@pytest.mark.parametrize(
    ("flags", "performance", "accuracy"),
    [
        ({"execution_mode": "fast"}, "at least 2,674 samples", "13,368 samples"),
        (
            {"execution_mode": "fast", "target_qps": 0.01},
            "2,674 samples, about 3 days",
            "13,368 samples, about 15 days",
        ),
        (  # two whole passes
            {"execution_mode": "valid", "target_qps": 30},
            "26,736 samples, about 15 minutes",
            "13,368 samples, about 7 minutes",
        ),
        ({"test_query_count": 3}, "3 samples", "3 samples"),
    ],
)
def test_samples_and_their_time(tmp_path, flags, performance, accuracy):
    said = lines(plan_for("official", model="gptj-99", **flags), tmp_path, 13368)
    assert (said["Offline performance"], said["Offline accuracy"]) == (performance, accuracy)


def test_a_stored_target_gives_the_time(step):
    plan = plan_for("performance-only", execution_mode="fast", scenario="SingleStream")
    assert "unknown" in lines(plan, step.root)["SingleStream target"]
    step.measure(plan, Formula(rate=100))
    said = lines(plan, step.root)
    assert said["SingleStream target"].endswith("(stored)")
    assert said["SingleStream performance"] == "12,000 samples, about 2 minutes"


def test_loadgen_s_queries_count_as_memory(tmp_path):
    plan = plan_for(execution_mode="valid", scenario="SingleStream", target_latency=0.02)
    forecast = ScenarioForecast(plan.with_hardware("", 20 * GB), "SingleStream", tmp_path)
    assert forecast.prepared_bytes == pytest.approx(21.6 * GB)
    assert "target of 0.02 ms" in str(forecast.shortfall)
    assert not ScenarioForecast(plan.with_hardware("", 22 * GB), "SingleStream", tmp_path).shortfall


def test_a_target_that_is_found_is_held_against_the_memory_too(step):
    plan = plan_for("performance-only", execution_mode="valid", scenario="SingleStream")
    system = Formula(rate=100_000)
    with pytest.raises(MlperfError, match="LoadGen would prepare 108 GB"):
        step.measure(plan.with_hardware("", 20 * GB), system)
    assert not system.tests


def test_the_default_batch_is_lowered_until_its_cache_fits():
    plan = plan_for(model="gptj-99", execution_mode="valid")
    assert memory.cache_bytes(plan, 4) == pytest.approx(30 * GB, rel=0.01)
    sizes = [
        batch_size.for_reference_harness(plan, "Offline", {}, [], room * GB) for room in (64, 48, 9)
    ]
    assert [(each.size, each.used) for each in sizes] == [(4, 4), (4, 2), (4, 1)]
    given = plan_for(model="gptj-99", execution_mode="valid", batch_size=4)
    assert batch_size.for_reference_harness(given, "Offline", {}, [], 9 * GB).used == 4


def test_a_checkpoint_s_cache_comes_from_its_config(tmp_path):
    config = {"num_hidden_layers": 3, "hidden_size": 64, "num_attention_heads": 8}
    (tmp_path / "config.json").write_text(json.dumps({**config, "num_key_value_heads": 2}))
    plan = plan_for(model="llama3_1-8b", execution_mode="valid", checkpoint=str(tmp_path))
    assert memory.cache_bytes(plan, 1) == 4096 * (2 * 3 * 16) * 4


@pytest.mark.parametrize("implementation", ["reference", "nvidia"])
def test_a_model_that_cannot_fit_the_card_is_refused(site, implementation):
    flags = [f"--implementation={implementation}", "--model=gptj-99", "--device=cuda"]
    done = site.run(f"{RUN},_official", *flags, "--gpu_memory=2", "--dry_run", code=2)
    assert "gptj-99 does not fit" in done.stderr and "would download" not in done.stdout


def served(given=(), precision="bfloat16", **inputs):
    plan = plan_for("official", model="llama3_1-8b", framework="vllm", precision=precision)
    backend = replace(plan.plugins["backend"], inputs=inputs, given=list(given))
    return replace(plan, plugins={**plan.plugins, "backend": backend})


def test_a_server_may_spread_the_weights_or_quantise_them():
    plans = [served(), served(tp_size=2), served(precision="fp8")]
    assert [bool(memory.too_large_for_card(plan, 10)) for plan in plans] == [True, False, False]


def test_the_official_command_keeps_a_plug_in_s_given_flags():
    plan = served(["tp_size", "api_key"], tp_size=2, replicas=1)  # a secret's value is in no plan
    command = plan_summary.official_command(plan, {"api_key": "s3"})
    assert command.endswith("--model=llama3_1-8b --tp_size=2 --execution_mode=valid")


def test_the_official_command_keeps_the_model_and_the_tuning():
    given = {"checkpoint": "org/my model", "derived": True, "batch_size": 3, "precision": "float16"}
    plan = plan_for("trial", model="gptj-99", test_query_count=2, **given)
    command = plan_summary.official_command(
        plan, {**given, "test_query_count": 2, "hf_token": "s3"}
    )
    assert "'--checkpoint=org/my model' --derived --batch_size=3 --precision=float16" in command
    assert "s3" not in command and "test_query_count" not in command


@pytest.mark.parametrize(
    ("model", "framework", "cards", "gib", "fits"),
    [
        ("gpt-oss-120b", "vllm", 1, 80, True),  # published in four bits
        ("gpt-oss-120b", "vllm", 1, 48, False),
        ("deepseek-r1", "sglang", 8, 140, True),  # published in eight
    ],
)
def test_a_server_holds_no_more_than_the_quantised_checkpoint(model, framework, cards, gib, fits):
    plan = plan_for("official", model=model, framework=framework, device="cuda")
    backend = replace(plan.plugins["backend"], inputs={"tp_size": cards})
    plan = replace(plan, plugins={**plan.plugins, "backend": backend})
    assert (memory.too_large_for_card(plan, gib) is None) == fits


def test_a_checkpoint_in_16_bits_has_twice_the_parameters_for_its_size(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(bytes(4000))
    plan = plan_for(model="gptj-99", checkpoint=str(tmp_path), precision="float16")
    sizes = [memory.weight_bytes(replace(plan, stored_weights=t)) for t in ("float32", "bfloat16")]
    assert sizes == [2000, 4000]


PLAIN = {"num_hidden_layers": 4, "head_dim": 8, "num_attention_heads": 2}


@pytest.mark.parametrize(
    ("config", "values"),
    [
        ({"text_config": PLAIN}, 128),
        ({**PLAIN, "layer_types": ["sliding_attention", "full_attention"] * 2}, 64),
        ({**PLAIN, "kv_lora_rank": 5, "qk_rope_head_dim": 1}, 24),
    ],
)
def test_the_cache_of_nested_sliding_and_compressed_attention(tmp_path, config, values):
    (tmp_path / "config.json").write_text(json.dumps(config))
    plan = plan_for(model="llama3_1-8b", execution_mode="valid", checkpoint=str(tmp_path))
    assert memory.cache_bytes(plan, 1) == 4096 * values * 4
