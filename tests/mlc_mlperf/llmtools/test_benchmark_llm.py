import itertools
import json

import pytest

from mlc_mlperf.llmtools import sizing, timing
from mlc_mlperf.llmtools.sizing import GenerationSize, ModelShape

TINY = {
    "model_type": "llama",
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 500,
    "initializer_range": 0.5,
}
SEVEN_B = ModelShape(7 * 10**9, 2 * 32 * 4096, 4096, 32000, 4096)


def folder_with(site, config):
    (site.cwd / "model").mkdir()
    (site.cwd / "model/config.json").write_text(json.dumps(config))
    return "--model=model"


def test_speeds_of_a_model_whose_delays_are_known(monkeypatch):
    class Fixed:
        now = 0.0

        def tokens(self, prompts):
            for number in itertools.count():
                self.now += 0.1 if number else 2.0
                yield [number] * len(prompts)

    model = Fixed()
    monkeypatch.setattr(timing, "perf_counter", lambda: model.now)
    run = timing.generate(model, [[1] * 100] * 4, 21)
    assert run.tokens == list(range(21))
    assert timing.speeds([run], GenerationSize(4, 100, 21)) == pytest.approx(
        {
            "prefill_ms": 2000,
            "prefill_tokens_per_second": 200,
            "decode_ms_per_token": 100,
            "decode_tokens_per_second": 40,
            "tokens_per_second": 21,
        }
    )


def test_the_kv_cache_counts_towards_memory():
    assert 14e9 < sizing.memory_needed(SEVEN_B, GenerationSize(1, 16, 16), "float16") < 15e9
    assert 82e9 < sizing.memory_needed(SEVEN_B, GenerationSize(32, 16, 4080), "float16") < 84e9


@pytest.mark.parametrize(
    ("prompt_length", "said"),
    [(128, "of GPU memory, and there is 8.6 GB"), (4096, "context of 4096")],
)
def test_what_cannot_fit_is_refused(site, prompt_length, said):
    inputs = {"model": "m", "framework": "pytorch", "precision": "float16"}
    inputs.update(GenerationSize(1, prompt_length, 32)._asdict())
    flags = (f"--shape={json.dumps(SEVEN_B)}", f"--request={json.dumps({'inputs': inputs})}")
    assert said in site.run("check,llm,memory", *flags, "--gpu_memory=8", code=1).stderr


@pytest.mark.model
def test_both_frameworks_generate_the_same_tokens_from_a_config(model_site):
    flags = (
        folder_with(model_site, TINY),
        "--no_weights",
        "--batch_size=3",
        "--new_tokens=12",
        "-j",
    )
    pytorch, openvino = (
        json.loads(model_site.run("benchmark,llm", *flags, f"--framework={name}").stdout)
        for name in ("pytorch", "openvino")
    )
    tokens = pytorch["new_env"]["MLC_LLM_RESULT_FIRST_TOKENS"]
    assert tokens == openvino["new_env"]["MLC_LLM_RESULT_FIRST_TOKENS"]
    assert len(set(tokens.split(","))) > 6
    assert pytorch["metrics"].keys() == openvino["metrics"].keys()
    assert all(value > 0 for value in openvino["metrics"].values())


@pytest.mark.model
def test_a_hub_model_is_measured_with_its_weights(model_site):
    flags = ("--prompt_length=8", "--new_tokens=3", "--iterations=1", "-j")
    metrics = json.loads(model_site.run("benchmark,llm", *flags).stdout)["metrics"]
    assert metrics["parameters"] == 134_515_008
    assert metrics["peak_memory_mib"] > 4 * metrics["parameters"] / 2**20


@pytest.mark.model
def test_a_model_too_large_for_any_machine_is_never_built(model_site):
    huge = {**TINY, "hidden_size": 2**20, "num_hidden_layers": 8}
    err = model_site.run(
        "benchmark,llm", folder_with(model_site, huge), "--no_weights", code=1
    ).stderr
    assert "cannot fit" in err
