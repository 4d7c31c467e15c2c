import mlc
from mlc_mlperf.runner.listing import PluginListing


def run(step: mlc.Step) -> dict[str, str]:
    listing = PluginListing(step.offers)
    step.print(listing.tables())
    for problem in listing.problems:
        step.warn(problem)
    return {}
