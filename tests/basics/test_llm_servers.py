"""The `serve-*` scripts, against stand-ins for the engines."""

import json

import pytest
import yaml

from mlc.basics.quantised import stored_precision
from mlc.errors import Error
from tests.engines import StandIn, write_gguf_header

CALLER = """
    def run(step):
        with step.service("server"):
            return {}
"""


@pytest.fixture
def model(site):
    folder = site.root / "my model"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps({"max_position_embeddings": 2048}))
    return folder


def serve(site, engine, model, *more, code=0, found=True, **inputs):
    """Start an engine's stand-in through its script. Returns the stand-in and the command's end."""
    stand_in = StandIn(site.root / engine, engine)
    entry = {"tags": f"serve,{engine}", "names": ["server"], "checkpoint": str(model), **inputs}
    site.script("caller", sealed=True, customize=CALLER, deps=[entry], new_env_keys=["MLC_*"])
    path = f"{stand_in.program.parent}:/usr/bin:/bin" if found else "/usr/bin:/bin"
    env = {"PATH": path, "VLLM_API_KEY": "the user's own"}
    return stand_in, site.run("t,caller", *more, env=env, code=code)


def command_of(stand_in, model):
    (start,) = stand_in.starts()
    words = ["MODEL" if word == str(model) else word for word in start["arguments"]]
    place = words.index("--host")
    assert words[place : place + 3] == ["--host", "127.0.0.1", "--port"]
    return " ".join(words[:place] + words[place + 4 :])


TUNED = {"device": "cpu", "tp_size": 2, "tokens_needed": 4096, "batch_size": 7, "precision": "fp8"}


@pytest.mark.parametrize(
    ("engine", "expected"),
    [
        (
            "vllm",
            "serve MODEL --no-enable-prefix-caching --enable-prompt-tokens-details "
            "--disable-uvicorn-access-log --generation-config vllm --tensor-parallel-size 2 "
            "--max-model-len 2048 --max-num-seqs 7 --quantization fp8_per_tensor --x a b",
        ),
        (
            "sglang",
            "serve --disable-radix-cache --enable-cache-report --model-path MODEL "
            "--sampling-defaults openai --log-level-http warning --tp-size 2 "
            "--context-length 2048 --max-running-requests 7 --quantization fp8 --x a b",
        ),
    ],
)
def test_an_engine_on_path_starts_without_prefix_reuse(site, model, engine, expected):
    stand_in, done = serve(site, engine, model, server_args="--x 'a b'", **TUNED)
    assert command_of(stand_in, model) == expected
    assert stand_in.starts()[0]["arguments"][-1] == "a b"
    assert "MLC_SERVER_VERSION=7777" in done.stdout
    assert ("VLLM_API_KEY" in stand_in.starts()[0]["env"]) == (engine != "vllm")
    assert not stand_in.running()


def test_tensorrt_llms_file_of_settings_is_the_users_with_block_reuse_off(site, model):
    (site.cwd / "mine.yml").write_text("kv_cache_config: {dtype: fp8}\nstream_interval: 4\n")
    inputs = {"device": "cpu", "precision": "bfloat16", "max_model_len": 9000}
    stand_in, _ = serve(site, "trtllm", model, server_args="--config=mine.yml --x 1", **inputs)
    ((path, text),) = stand_in.starts()[0]["files"].items()
    assert command_of(stand_in, model) == (
        f"MODEL --extra_llm_api_options {path} --tp_size 1 --max_seq_len 9000 "
        "--max_num_tokens 9000 --x 1"
    )
    assert yaml.safe_load(text) == {
        "kv_cache_config": {"enable_block_reuse": False, "dtype": "fp8"},
        "stream_interval": 4,
        "dtype": "bfloat16",
    }


def test_llama_cpp_is_found_in_a_named_folder_and_gives_each_slot_a_whole_context(site):
    model = write_gguf_header(site.root / "model.gguf", 7)
    inputs = {"batch_size": 3, "max_model_len": 500, "precision": "int8", "threads": 1}
    folder = str(site.root / "llama-cpp")
    stand_in, done = serve(site, "llama-cpp", model, found=False, server_program=folder, **inputs)
    command = command_of(stand_in, model)
    assert "--no-cache-prompt" in command and "MLC_SERVER_VERSION=7777" in done.stdout
    assert "--model MODEL --cache-ram 0 --parallel 3 --ctx-size 1500 --threads 1" in command


def test_transformers_quantises_as_it_loads(site, model):
    folder = str(site.root / "transformers")
    stand_in, _ = serve(site, "transformers", model, server_program=folder, precision="int4")
    assert command_of(stand_in, model) == "serve MODEL --device cpu --quantization bnb-4bit"


@pytest.mark.parametrize(
    ("engine", "advice"), [("llama-cpp", "conda-forge"), ("vllm", "+cpu"), ("trtllm", "NVIDIA")]
)
def test_a_missing_engine_warns_in_a_plan_and_stops_a_run(site, model, engine, advice):
    _, planned = serve(site, engine, model, "--dry_run", found=False, device="cpu")
    assert "is not on PATH" in planned.stderr and "not found" in planned.stdout
    failed = site.run("t,caller", env={"PATH": "/usr/bin:/bin"}, code=1).stderr
    assert advice in failed and "--server_program" in failed


def test_a_plan_installs_vllm_for_cuda_and_counts_the_gpus_of_all_replicas(site, model):
    _, planned = serve(site, "vllm", model, "--dry_run", found=False, tp_size=2, replicas=3)
    assert "would download vllm==" in planned.stdout and "GPUs 6" in planned.stdout
    assert "vllm, to install" in planned.stdout
    assert "`vllm` is not on PATH" not in planned.stderr


@pytest.mark.parametrize(
    ("inputs", "stored", "expected"),
    [
        ({"server_args": "--port=80"}, None, "cannot hold `--port`"),
        ({"server_args": "--x 'a"}, None, "cannot split `--server_args`"),
        ({"server_program": "/etc"}, None, "is not a program"),
        ({"precision": "int8"}, None, "cannot quantise a model to int8"),
        ({"precision": "bfloat16"}, {"quant_method": "fp8"}, "add `--precision=fp8`"),
    ],
)
def test_mistakes_are_refused_before_anything_starts(site, model, inputs, stored, expected):
    (model / "config.json").write_text(json.dumps({"quantization_config": stored}))
    stand_in, failed = serve(site, "vllm", model, code=2, device="cpu", **inputs)
    assert expected in failed.stderr and not stand_in.starts()


def test_a_quantised_checkpoint_is_not_quantised_again(site, model):
    (model / "config.json").write_text(json.dumps({"quantization_config": {"quant_method": "fp8"}}))
    stand_in, _ = serve(site, "vllm", model, device="cpu", precision="fp8")
    assert "--quantization" not in command_of(stand_in, model)


def compressed(**weights):
    return {"quant_method": "compressed-tensors", "config_groups": {"0": {"weights": weights}}}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (None, None),
        ({"quant_method": "awq", "bits": 4}, "int4"),
        ({"quant_method": "gptq", "bits": 3}, ""),
        ({"quant_method": "bitsandbytes", "load_in_8bit": True}, "int8"),
        ({"quant_method": "modelopt", "quant_algo": "W4A16_AWQ"}, "int4"),
        (compressed(type="int", num_bits=8), "int8"),
        (compressed(type="float", num_bits=4, group_size=16), "nvfp4"),
    ],
)
def test_the_precision_that_a_config_declares(tmp_path, settings, expected):
    (tmp_path / "config.json").write_text(json.dumps({"quantization_config": settings}))
    assert stored_precision(tmp_path) == expected


def test_the_precision_that_other_files_declare(tmp_path):
    (tmp_path / "hf_quant_config.json").write_text('{"quantization": {"quant_algo": "NVFP4"}}')
    assert stored_precision(tmp_path) == "nvfp4"
    path = write_gguf_header(tmp_path / "model.gguf", 15)
    assert stored_precision(path) == "int4"
    for damaged in (path.read_bytes()[:-9], b"<html>Not found, and nothing else</html>"):
        path.write_bytes(damaged)
        with pytest.raises(Error, match="is not a GGUF file"):
            stored_precision(path)
