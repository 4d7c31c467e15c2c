"""An implementation's `official_files` does not cover the files that a user gives it."""

import pytest

from mlc_mlperf.benchmarks import origins
from mlc_mlperf.plugins import Plugin
from mlc_mlperf.runner import provenance
from mlc_mlperf.runner.plan import RunPlan
from tests.mlc_mlperf.plugins.built_in import plugins


def plan_of(model, *placeholders, **fields):
    facts = {"command": ["harness", *placeholders], "official_files": True}
    chosen = {
        "benchmark": plugins("benchmark")[model],
        "implementation": Plugin("acme", "acme", facts=facts),
    }
    return RunPlan(chosen, "v6.1", "acme", **fields)


@pytest.mark.parametrize(
    ("fields", "official"),
    [({}, True), ({"dataset": "/mine"}, False), ({"dataset": "/mine", "derived": True}, True)],
)
def test_data_that_is_only_passed_on_must_be_declared(fields, official):
    plan = plan_of("rgat", "{dataset}", **fields)
    assert (not provenance.unofficial_parts(plan, None, None)) == official


@pytest.mark.parametrize("origin", [origins.UNOFFICIAL, origins.CHECKSUM])
def test_data_that_is_only_scored_against_is_checked(origin):
    plan, data = plan_of("resnet50", dataset="/mine"), origins.Asset("/mine", "mine", origin, "")
    assert (not provenance.unofficial_parts(plan, None, data)) == data.official
    assert "given data set mine" in provenance.expected_notice(plan)
