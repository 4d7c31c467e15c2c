import mlc
from mlc.basics.llm_servers import Server, ServingEngine

ENGINE = ServingEngine(
    "llama-server",
    advice="install llama.cpp, such as with `micromamba create -p ~/llama.cpp -c conda-forge "
    "llama.cpp` and then `--server_program=~/llama.cpp`, or with `brew install llama.cpp`",
)
CPU_SLOTS, GPU_SLOTS = 4, 16
DEFAULT_CONTEXT_LENGTH = 4096


def plan(step: mlc.Step) -> mlc.Plan:
    return Server(step, ENGINE).plan()


def run(step: mlc.Step) -> dict[str, str]:
    return Server(step, ENGINE).exports()


def service(step: mlc.Step) -> mlc.Service:
    server = Server(step, ENGINE)
    slots = step.inputs["batch_size"] or (GPU_SLOTS if server.on_gpu else CPU_SLOTS)
    # llama.cpp's KV cache is 16-bit by default, which changes some of a float32 model's answers.
    cache_type = "f32" if server.precision == "float32" else None
    switches = ["--no-cache-prompt", "--no-kv-unified", "--no-webui", "--offline"]
    options = {
        "--model": server.model,
        "--cache-ram": 0,
        "--parallel": slots,
        "--ctx-size": slots * (server.context_length or DEFAULT_CONTEXT_LENGTH),  # for all slots
        "--threads": server.threads,
        "--device": None if server.on_gpu else "none",
        "--gpu-layers": "all" if server.on_gpu else 0,
        "--split-mode": "row" if server.tp_size > 1 else None,
        "--cache-type-k": cache_type,
        "--cache-type-v": cache_type,
        "--flash-attn": "off" if cache_type else None,
    }
    return server.service(switches, options, {"LLAMA_API_KEY": None})
