import mlc
from mlc_mlperf.runner.listing import Listing


def run(step: mlc.Step) -> dict[str, str]:
    listing = Listing(step.offers)
    step.print(listing.tables())
    for problem in listing.problems:
        step.warn(problem)
    return {}
