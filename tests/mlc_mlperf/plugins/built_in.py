"""The library's own plug-ins, read without running a script."""

from functools import cache
from tempfile import TemporaryDirectory

from mlc.catalog.catalog import Catalog
from mlc.catalog.selection import describe
from mlc.home import Home
from mlc_mlperf.plugins import Plugin
from mlc_mlperf.plugins.backend import Backend
from mlc_mlperf.plugins.benchmark import Benchmark


@cache
def built_in_offers(tag):
    """What `step.offers` gives where no other repo is registered."""
    with TemporaryDirectory() as folder:
        return [
            describe(offer, offer.name, "digest") for offer in Catalog(Home(folder)).offers(tag)
        ]


def plugins(kind):
    return {offer["name"]: Plugin.from_offer(offer) for offer in built_in_offers(f"mlperf-{kind}")}


def benchmark(name):
    return Benchmark.of(plugins("benchmark")[name])


def backend(name):
    return Backend.of(plugins("backend")[name])


def trial_revision(model):
    """The commit of a trial's model, for which the reference scores hold; otherwise `main`."""
    trials = filter(None, (benchmark(name).trial for name in plugins("benchmark")))
    return next((each.model.revision for each in trials if each.model.source == model), "main")
