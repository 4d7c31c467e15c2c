import mlc
from mlc.basics.llm_servers import Server, ServingEngine

ENGINE = ServingEngine(
    "transformers",
    package="transformers",
    from_path=False,  # a `transformers` on PATH usually lacks the packages for serving
    installs_for=("cpu", "cuda", "rocm", "xpu", "mps"),
    quantises={"int8": "bnb-8bit", "int4": "bnb-4bit"},
)
DEVICES = {"cpu": "cpu", "xpu": "xpu:0", "mps": "mps"}  # PyTorch calls AMD's cards `cuda` too


def plan(step: mlc.Step) -> mlc.Plan:
    return Server(step, ENGINE).plan()


def run(step: mlc.Step) -> dict[str, str]:
    return Server(step, ENGINE).exports()


def service(step: mlc.Step) -> mlc.Service:
    server = Server(step, ENGINE)
    if "--continuous-batching" in server.extra_args:
        step.warn("`--continuous-batching` reuses prefixes without reporting it, against the rules")
    options = {
        "--device": DEVICES.get(step.inputs["device"], "cuda:0"),
        # Only if given, since this engine reserves no memory for it.
        "--max-model-len": step.inputs["max_model_len"],
        "--dtype": server.dtype,
        "--quantization": server.quantisation,
    }
    return server.service(["serve", server.model], options)
