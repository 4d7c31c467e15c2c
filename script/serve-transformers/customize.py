import mlc
from mlc.basics.llm_servers import Server, ServingEngine

ENGINE = ServingEngine(
    "transformers",
    package="transformers",
    from_path=False,  # It is on PATH wherever the library is, mostly without what serving needs.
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
        step.warn("with `--continuous-batching`, `transformers serve` reuses prefixes unreported")
    options = {
        "--device": DEVICES.get(step.inputs["device"], "cuda:0"),
        "--max-model-len": step.inputs["max_model_len"],  # It sets no memory aside for this.
        "--dtype": server.dtype,
        "--quantization": server.quantisation,
    }
    return server.service(["serve", server.model], options)
