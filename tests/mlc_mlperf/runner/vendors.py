"""Plug-ins of an outside repo that need no model, no download and no environment."""

import json
import sys
from pathlib import Path

RUN = "run-mlperf,inference"
HARNESS = Path(__file__).with_name("vendor_harness.py").read_text()
COMMAND = [
    *(sys.executable, "{folder}/harness.py", "{scenario}", "{mode}", "{user_conf}"),
    *("{loadgen_key}", "--slip={slip}", "--streams={streams}", "--batch={batch_size}"),
]
# MLPerf benchmarks that mlcrun has no task for.
MODELS = ["rgat", "dlrm-v3", "stable-diffusion-xl", "mixtral-8x7b"]


def add_implementation(site, name="acme", inputs=None, files=None, meta=None, **facts):
    return site.script(
        name,
        tags=["mlperf-implementation"],
        sealed=True,
        offers=True,
        inputs={
            "model": {"choices": MODELS},
            "streams": {"type": "int", "tuning": True},
            "slip": {},
            **(inputs or {}),
        },
        facts={"command": COMMAND, "env": {"VENDOR_TEST": "{test}"}, **facts},
        files={"harness.py": HARNESS, **(files or {})},
        **(meta or {}),
    )


def add_device(site, name="x1", cards='[{"name": "Acme X1", "memory_gib": 31.5}] * 2', **facts):
    return site.script(
        name,
        tags=["mlperf-device"],
        sealed=True,
        probe=True,
        offers=True,
        facts={"variable": "ACME_CARDS", **facts},
        new_env_keys=["MLC_DEVICE_*"],
        customize=f"""
            import json

            def run(step):
                return {{"MLC_DEVICE_CARDS": json.dumps({cards})}}
        """,
    )


def add_own_benchmark(site, **facts):
    """One with no task, for an implementation to run."""
    return site.script("sorting", tags=["mlperf-benchmark"], sealed=True, offers=True, facts=facts)


def measure(site, *flags, variations="", model="rgat", **options):
    """The result under `-j`, with the model's folder and the messages added."""
    flags = ["--implementation=acme", f"--model={model}", "--hw_name=box", *flags, "-j"]
    done = site.run(RUN + variations, *flags, **options)
    result = json.loads(done.stdout)
    folder = result.get("new_env", {}).get("MLC_MLPERF_MODEL_RESULTS_DIR", "")
    return {**result, "folder": Path(folder), "said": done.stderr}
