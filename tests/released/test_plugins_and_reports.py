"""The plug-ins, repeats, comparisons and load curves of each release since 0.2.0."""

import json
import shutil
from pathlib import Path

import pytest

RUN = "run-mlperf,inference,_trial"
CHOICES = (
    ("--model=acme-benchmark",),
    ("--model=resnet50", "--framework=acme-backend"),
    ("--model=resnet50", "--implementation=acme-implementation", "--device=acme-device"),
)


@pytest.fixture(
    params=sorted(path.parent for path in Path(__file__).parent.glob("*.*.*/acme")),
    ids=lambda path: path.name,
)
def sample(site, request):
    return shutil.copytree(request.param, site.root / "sample")


def test_the_plug_ins_pass_lint_and_are_planned(site, sample):
    site.mlc("add", "repo", sample / "acme")
    site.mlc("lint", "--repo=acme")
    for choice in CHOICES:
        plan = site.run(RUN, *choice, "--dry_run").stdout
        assert choice[-1].partition("=")[2] in plan


@pytest.mark.model
def test_the_plug_ins_run(stocked, sample):
    stocked.mlc("add", "repo", sample / "acme")
    for choice in CHOICES:
        done = stocked.run(f"{RUN},_accuracy-only", *choice, "--test_query_count=2", "-j")
        metrics = json.loads(done.stdout)["metrics"]
        assert metrics.get("top1", metrics.get("accuracy")) >= 50


def test_repeats_are_compared_as_they_were(site, sample):
    sides = (f"--baseline={sample}/home/local/results", f"--results={sample}/repeated")
    site.run("compare,mlperf", *sides, "--html=again.html")
    then = json.loads((sample / "comparison.json").read_text())
    now = json.loads((site.cwd / "again.json").read_text())
    assert then.keys() <= now.keys()
    assert len(then["rows"]) == 2
    for old, new in zip(then["rows"], now["rows"], strict=True):
        assert old.keys() <= new.keys()
        figures = {key: value for key, value in old.items() if not isinstance(value, str | dict)}
        assert {key: new[key] for key in figures} == figures


def test_a_sweep_of_load_curves_is_drawn(site, sample):
    site.mlc("show", "experiment", "--html=curves.html", env={"MLC_REPOS": str(sample / "curves")})
    page = (site.cwd / "curves.html").read_text()
    assert "<svg" in page and "prompt_length=8" in page and "prompt_length=16" in page
