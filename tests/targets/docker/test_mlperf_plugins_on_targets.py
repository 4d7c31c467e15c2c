"""An outside implementation and device of MLPerf's, on each target."""

import json
import shutil

import pytest

from tests.mlc_mlperf.runner.vendors import RUN, add_device, add_implementation, measure
from tests.targets.docker.test_offers_on_targets import IMAGE


@pytest.mark.daemon
@pytest.mark.xdist_group("docker")
@pytest.mark.parametrize("command", ["mlcd", "mlcrr", "mlcsr"])
def test_the_plug_ins_travel_and_the_result_comes_back(site, command, request):
    """The other machines have no LoadGen, so there the program hands in logs that it made here."""
    add_device(site)
    add_implementation(site)
    logs = measure(site, variations=",_performance-only")["folder"] / "offline/performance/run_1"
    folder = add_implementation(
        site, command=["sh", "-c", 'cp "$0"/mlperf_log_* .', "{folder}/logs"]
    )
    shutil.copytree(logs, folder / "logs")

    flags = ["--implementation=acme", "--model=rgat", "--device=x1", "--streams=2"]
    if command == "mlcd":
        site.env["DOCKER_HOST"] = request.getfixturevalue("daemon").host
        flags += IMAGE
    elif command == "mlcrr":
        flags += request.getfixturevalue("box").flags
    else:
        request.getfixturevalue("slurm")
    done = site.mlc(f"{RUN},_performance-only", *flags, "--results_dir=out", "-j", command=command)
    assert json.loads(done.stdout)["metrics"]["samples_per_second"] > 0
    (run,) = site.cwd.glob("out/test_results/*-acme-x1-*-streams_2/rgat-trial/offline")
    plugins = json.loads((run / "mlcrun-result.json").read_text())["plugins"]
    assert {record["repo"] for record in plugins.values()} == {"test-repo"}
    assert list(run.glob("plugins/acme-*/harness.py"))
