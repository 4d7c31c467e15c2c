import mlc
from mlc.basics.llm_servers import Server, ServingEngine

ENGINE = ServingEngine(
    "sglang",
    package="sglang",
    advice="install SGLang as its guide describes, or run in its container image",
    quantises={"fp8": "fp8"},
)


def plan(step: mlc.Step) -> mlc.Plan:
    return Server(step, ENGINE).plan()


def run(step: mlc.Step) -> dict[str, str]:
    return Server(step, ENGINE).exports()


def service(step: mlc.Step) -> mlc.Service:
    server = Server(step, ENGINE)
    switches = ["--disable-radix-cache", "--enable-cache-report"]
    options = {
        "--model-path": server.model,
        "--sampling-defaults": "openai",  # not the sampling that the model's files suggest
        "--log-level-http": "warning",
        "--tp-size": server.tp_size,
        "--context-length": server.context_length,
        "--max-running-requests": step.inputs["batch_size"],
        "--dtype": server.dtype,
        "--quantization": server.quantisation,
    }
    return server.service(["serve", *switches], options, {"SGLANG_TIMEOUT_KEEP_ALIVE": "600"})
