"""A vendor's repo with a plug-in of each kind goes through an installed wheel to a submission."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from mlc.targets.bundle import Bundle
from tests.site import BIN, Site

pytestmark = pytest.mark.model
RUN = "run-mlperf,inference"
# ResNet-50 on pictures of the vendor's own, which the open division takes.
BENCHMARK = {
    "ability": "network",
    "default_backend": "acme-rt",
    "checker_name": "resnet",
    "loadgen_name": "resnet50",
    "scorer": "mlc_mlperf.scoring.imagenet",
    "data_code": "mlc_mlperf.tasks.image_data",
    "requirements": {"sets": ["image"]},
}


@pytest.fixture
def stand_ins(model_site):
    """The trial's environment, model and pictures, so that the vendor's home builds none."""
    flags = [f"--results_dir={model_site.root / 'results'}", "--threads=1", "--test_query_count=1"]
    exports = model_site.exports(f"{RUN},_accuracy-only", *flags)
    folder = Path(exports["MLC_MLPERF_MODEL_RESULTS_DIR"])
    return json.loads((folder / "offline/accuracy/mlcrun-scoring.json").read_text())


@pytest.fixture
def vendor(tmp_path):
    """A site with a home of its own, whose mlcrun is the wheel and not this checkout."""
    site, bundle, installed = Site(tmp_path / "vendor"), Bundle(), tmp_path / "installed"
    wheel = tmp_path / bundle.wheel_name
    wheel.write_bytes(bundle.wheel())
    install = [BIN / "uv", "pip", "install", "--offline", "--no-cache", "--no-deps"]
    subprocess.run([*install, "--python", sys.executable, "--target", installed, wheel], check=True)
    site.env["PYTHONPATH"] = str(installed)
    assert str(installed) in site.mlc("find", "script", "run-mlperf-inference").stdout
    return site


def test_one_plug_in_of_each_kind_reaches_a_checked_tree_that_holds_its_source(vendor, stand_ins):
    vendor.mlc("add", "repo", "./acme")
    kinds = {"pictures": "benchmark", "rt": "backend", "harness": "implementation", "x1": "device"}
    for name, kind in kinds.items():
        vendor.mlc("add", "script", f"acme:acme-{name}", f"--template_tags=template,mlperf-{kind}")
    scripts = vendor.cwd / "acme/script"
    meta = scripts / "acme-pictures/meta.yaml"
    meta.write_text(yaml.safe_dump({**yaml.safe_load(meta.read_text()), "facts": BENCHMARK}))
    shutil.rmtree(scripts / "acme-pictures/trial")
    (scripts / "acme-pictures/task.py").write_text(
        "from mlc_mlperf.tasks.imagenet import open_task"
    )
    vendor.mlc("lint", "--repo=acme")

    files = stand_ins["workload"]
    flags = [f"--checkpoint={files['model']}", f"--dataset={files['dataset']}"]
    flags += [f"--python={stand_ins['python']}", "--device=acme-x1", "--scenario=Offline"]
    flags += ["--test_query_count=5", "--submitter=Acme", "--results_dir=out", "-j"]
    for choice in ("--model=acme-pictures", "--implementation=acme-harness"):
        done = vendor.run(f"{RUN},_submission", choice, *flags)
        metrics = json.loads(done.stdout)["metrics"]
        assert (metrics["top1"], metrics["official"]) == (100, "no")

    tree = vendor.cwd / "out/test_submission/open/Acme"
    for script in scripts.iterdir():
        code = next(script.glob("*.py"))
        copies = list(tree.glob(f"src/*/plugins/{script.name}-*/{code.name}"))
        assert copies and all(copy.read_bytes() == code.read_bytes() for copy in copies)
    with_our_harness = [path.parent.name for path in tree.glob("src/*/mlcrun")]
    assert [name.partition("-unofficial")[0] for name in with_our_harness] == ["acme-pictures"]
    (readme,) = tree.glob("results/*/acme-pictures-*/offline/README.md")
    assert "acme-pictures is not one of MLPerf's benchmarks" in readme.read_text()
