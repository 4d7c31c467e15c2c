"""The library's own plug-ins, read with no engine."""

from functools import cache

import yaml

from mlc_mlperf.plugins import Plugin
from mlc_mlperf.plugins.backend import Backend
from mlc_mlperf.plugins.benchmark import Benchmark
from tests.site import ROOT


@cache
def plugins(kind):
    found = {}
    for path in sorted(ROOT.glob(f"script/mlperf-{kind}-*/meta.yaml")):
        meta = yaml.safe_load(path.read_text())
        offers = meta["offers"]
        for name in [offers] if isinstance(offers, str) else offers:
            own = (offers[name] or {}).get("facts", {}) if isinstance(offers, dict) else {}
            place = {"script": meta["alias"], "folder": str(path.parent), "meta_path": str(path)}
            found[name] = Plugin(name, name, builtin=True, facts=meta["facts"] | own, **place)
    return found


def benchmark(name):
    return Benchmark.of(plugins("benchmark")[name])


def backend(name):
    return Backend.of(plugins("backend")[name])


def trial_revision(model):
    """The commit of a trial's model, for which the reference scores hold; otherwise `main`."""
    trials = filter(None, (benchmark(name).trial for name in plugins("benchmark")))
    return next((each.model.revision for each in trials if each.model.source == model), "main")
