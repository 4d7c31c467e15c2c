import mlc
from mlc_mlperf.runner.plugin_choice import choose_plugins
from mlc_mlperf.runner.request import RunRequest


def run(step: mlc.Step) -> dict[str, str]:
    """Export the default backend and device, so that the engine accepts their flags too."""
    choice = choose_plugins(
        RunRequest.from_json(step.inputs["request"], step.offers, step.user_dir)
    )
    backend = {"MLC_MLPERF_BACKEND": choice.framework}
    device = {"MLC_MLPERF_DEVICE": choice.device.plugin.value}
    return backend | device if choice.implementation.is_reference else device
