from pathlib import Path
from typing import Any

import mlc
from mlc.basics.llm_servers import Server, ServingEngine
from mlc.catalog.documents import load_document

ENGINE = ServingEngine(
    "trtllm-serve",
    package="tensorrt-llm",
    advice="TensorRT-LLM needs NVIDIA's package index and system libraries, so install it as its "
    "guide describes, or run in NVIDIA's container image",
)
CONFIG_FLAGS = ("--config", "--extra_llm_api_options")  # Every release knows the second.
DEFAULT_BATCH_TOKENS = 8192


def plan(step: mlc.Step) -> mlc.Plan:
    server = Server(step, ENGINE)
    _take_users_config(step, server)
    return server.plan()


def run(step: mlc.Step) -> dict[str, str]:
    return Server(step, ENGINE).exports()


def service(step: mlc.Step) -> mlc.Service:
    import yaml

    server = Server(step, ENGINE)
    config = _take_users_config(step, server)
    config["kv_cache_config"] = {
        "enable_block_reuse": False,
        **(config.get("kv_cache_config") or {}),
    }
    if server.dtype:
        config.setdefault("dtype", server.dtype)
    path = step.work_dir / "trtllm.yaml"
    path.write_text(yaml.safe_dump(config), encoding="utf-8")
    length = server.context_length or 0
    options = {
        CONFIG_FLAGS[1]: path,
        "--tp_size": server.tp_size,
        "--max_seq_len": length or None,
        "--max_num_tokens": length if length > DEFAULT_BATCH_TOKENS else None,  # A prompt must fit.
        "--max_batch_size": step.inputs["batch_size"],
    }
    return server.service([server.model], options, {"TRTLLM_NO_USAGE_STATS": "1"})


def _take_users_config(step: mlc.Step, server: Server) -> dict[str, Any]:
    """Remove the user's config file from `--server_args` and load it: the server reads only one."""
    name = server.take_argument(*CONFIG_FLAGS)
    return dict(load_document(str(step.user_dir / Path(name).expanduser())) or {}) if name else {}
