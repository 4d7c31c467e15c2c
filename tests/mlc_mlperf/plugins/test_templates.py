"""The templates of a benchmark and of a backend run as they are made."""

import json

import pytest

TRIAL = "run-mlperf,inference,_trial"


def make(site, kind, name):
    if not site.repo.exists():
        site.repo.mkdir()
        site.mlc("add", "repo", site.repo)
    site.mlc("add", "script", f"repo:{name}", f"--template_tags=template,mlperf-{kind}")
    return site.repo / "script" / name


def test_both_are_planned_with_what_they_need(site):
    make(site, "backend", "acme-npu")
    make(site, "benchmark", "sentences")
    flags = ("--model=resnet50", "--framework=acme-npu", "--optimize_graph=no", "--dry_run")
    _, conversion = site.run(TRIAL, *flags).stdout.split("convert-mlperf-inference-model")
    # Its cache key then leaves out the files of acme-npu, which a user edits all the time.
    assert "mlperf-backend-onnxruntime" in conversion.splitlines()[2]
    assert "SmolLM2" in site.run(TRIAL, "--model=sentences", "--dry_run").stdout
    refused = site.run(TRIAL, "--model=sentences", "--framework=acme-npu", code=2).stderr
    assert "lacks the ability `generate`" in refused


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("backend.py", "def load_network", "def load", "has no function `load_network(workload)`"),
        ("backend.py", "import onnxruntime", "import onnxruntime,", "line 3 is not valid Python"),
        ("meta.yaml", "  reads:", "  read:", "did you mean `reads`?"),
    ],
)
def test_a_broken_copy_is_refused_before_any_download_and_alone(site, file, old, new, said):
    path = make(site, "backend", "acme-npu") / file
    path.write_text(path.read_text().replace(old, new))
    refused = site.run(TRIAL, "--model=resnet50", "--framework=acme-npu", code=1).stderr
    assert str(path) in refused
    assert said in refused
    assert not list(site.home.glob("local/cache/*"))
    site.run(TRIAL, "--model=resnet50", "--dry_run")


@pytest.mark.model
def test_both_are_measured_and_scored(stocked):
    make(stocked, "backend", "acme-npu")
    make(stocked, "benchmark", "sentences")
    for flags, least in (("--model=resnet50 --framework=acme-npu", 100), ("--model=sentences", 50)):
        done = stocked.run(TRIAL, *flags.split(), "-j")
        metrics = json.loads(done.stdout)["metrics"]
        (accuracy,) = [value for name, value in metrics.items() if name in ("top1", "accuracy")]
        assert (metrics["official"], accuracy >= least) == ("no", True)
