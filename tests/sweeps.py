"""Scripts to sweep, and a way to read the rows back."""

import json
from contextlib import contextmanager

SQUARE = """
    import os

    def run(step):
        with open(os.environ["TRACE"], "a") as trace:
            print(step.inputs["n"], step.inputs["mode"], file=trace)
        step.report({"square": step.inputs["n"] ** 2, "verdict": "fine"})
        return {}
"""


def square_script(site, **meta):
    inputs = {
        "n": {"type": "int", "default": 1},
        "mode": {"default": "a", "choices": ["a", "b", "c"]},
        "key": {"secret": True},
    }
    site.script("square", customize=SQUARE, sealed=True, inputs=inputs, **meta)


def shell_script(site, name, run, **meta):
    """An open script that gets `--x` as $X, and exports OUT_*."""
    mapping = {"x": "X", "api_token": "MY_TOKEN"}
    site.script(name, run=run, input_mapping=mapping, new_env_keys=["OUT_*"], **meta)


def sweep_rows(site, *args, action="experiment", **options):
    return json.loads(site.mlc(action, "script", *args, "-j", **options).stdout)["rows"]


@contextmanager
def started(site, *args, **options):
    """A running `mlc`, which a failing test does not wait for."""
    with site.start(*args, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def traced(site):
    path = site.root / "trace"
    return path.read_text().split() if path.exists() else []


def files_holding(folder, text):
    return [p for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]
