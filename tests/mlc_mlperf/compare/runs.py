"""Model-written runs and published rows. Nothing here was measured."""

import shutil

from tests.mlc_mlperf.submission.samples import RUN_LOG, edit_log, write_system

KEYS = {
    "Offline": "result_samples_per_second",
    "Server": "result_completed_samples_per_sec",
    "SingleStream": "early_stopping_latency_ss",
}


def measured(results, *values, scenario="Offline", model="resnet50", name="box", **fields):
    """A scenario's folder with a performance run for each value. A latency is in nanoseconds."""
    folder = write_system(results, "v5.1", {model: [scenario]}, name, **fields) / model / scenario
    first = (folder / RUN_LOG).parent
    for number, value in enumerate(values, 1):
        run = first.with_name(f"run_{number}")
        if number > 1:
            shutil.copytree(first, run)
        edit_log(run / (folder / RUN_LOG).name, **{KEYS[scenario]: value})
    return folder


def published_row(number, value, **fields):
    return {
        "ID": f"5.1-{number:04}",
        "Submitter": f"Maker {number}",
        "Category": "closed",
        "Suite": "edge",
        "Availability": "available",
        "System": f"System {number}",
        "Model": "resnet",
        "UsedModel": "resnet50",
        "Scenario": "Offline",
        "Nodes": 1,
        "Accelerator": "Card A",
        "a#": 1,
        "version": "v5.1",
        "Performance_Result": value,
        "Performance_Units": "Samples/s",
        **fields,
    }
