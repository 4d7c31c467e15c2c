"""Benchmark environments and models for tests, made by the library's own scripts."""

import os
from pathlib import Path

from tests.mlc_mlperf.harness.bench import Bench
from tests.mlc_mlperf.plugins.built_in import trial_revision
from tests.site import Site

FRAMEWORK_SETS = "pytorch,text,image,onnxruntime,openvino,export"


def _exports(tmp_path_factory, *request):
    site = Site(tmp_path_factory.mktemp("site"), home=Path(os.environ["MLC_TEST_HOME"]))
    return site.exports(*request)


def bench_with(tmp_path_factory, sets=FRAMEWORK_SETS):
    python = _exports(tmp_path_factory, "get,python-env", f"--sets={sets}")
    loadgen = _exports(tmp_path_factory, "get,loadgen", "--version=6.0.17")
    return Bench(
        tmp_path_factory.mktemp("bench"),
        python["MLC_PYTHON_BIN_WITH_PATH"],
        [loadgen["MLC_MLPERF_LOADGEN_PYTHONPATH"]],
    )


def hub_model(tmp_path_factory, name, revision=""):
    flags = (f"--source={name}", f"--revision={revision or trial_revision(name)}")
    return _exports(tmp_path_factory, "get,ml-model", *flags)["MLC_ML_MODEL_PATH"]
