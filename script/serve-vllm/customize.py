import mlc
from mlc.basics.llm_servers import Server, ServingEngine

ENGINE = ServingEngine(
    "vllm",
    package="vllm",
    installs_for=("cuda",),
    advice="PyPI's vLLM is built for CUDA only; install the build for this device, as vLLM's "
    "installation guide describes (its releases have `+cpu` wheels), or use "
    "`--framework=transformers-serve`",
    quantises={"fp8": "fp8_per_tensor", "nvfp4": "nvfp4_weight_only", "mxfp4": "mxfp4"},
)


def plan(step: mlc.Step) -> mlc.Plan:
    return Server(step, ENGINE).plan()


def run(step: mlc.Step) -> dict[str, str]:
    return Server(step, ENGINE).exports()


def service(step: mlc.Step) -> mlc.Service:
    server = Server(step, ENGINE)
    switches = [
        "--no-enable-prefix-caching",
        "--enable-prompt-tokens-details",  # so that the client would see any reuse
        "--disable-uvicorn-access-log",
    ]
    options = {
        "--generation-config": "vllm",  # not the sampling that the model's files suggest
        "--tensor-parallel-size": server.tp_size,
        "--max-model-len": server.context_length,
        "--max-num-seqs": step.inputs["batch_size"],
        "--dtype": server.dtype,
        "--quantization": server.quantisation,
    }
    env = {"VLLM_API_KEY": None, "VLLM_NO_USAGE_STATS": "1", "VLLM_HTTP_TIMEOUT_KEEP_ALIVE": "600"}
    return server.service(["serve", server.model, *switches], options, env)
