"""What a model's own file decides: its types and its batch size. And what its URL must not leak."""

import json
import sys
from dataclasses import replace

import pytest

from mlc.basics.quantised import stored_types
from mlc_mlperf.benchmarks.origins import Asset
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.runner.harness_process import HarnessProcess
from mlc_mlperf.runner.planner import make_plan
from mlc_mlperf.runner.reference import ReferenceHarness, make_workload
from mlc_mlperf.runner.resources import Resources
from mlc_mlperf.runner.stored_types import declared_weights, with_fetched_types
from tests.file_server import FileServer
from tests.graphs import FLOAT, FLOAT16, INT8, onnx
from tests.mlc_mlperf.runner.rigs import plan_for, request_for
from tests.mlc_mlperf.runner.vendors import add_implementation, measure

QUANTISED = onnx(["QLinearConv"], {INT8: 900})
FULL = onnx(["Conv"], {FLOAT: 900})
HALF = onnx(["Conv"], {FLOAT16: 900})
FIXED_TASK = """
from mlc_mlperf.api import Traits

class open_task:
    def __init__(self, workload):
        self.traits = Traits(8, fixed_batch=2)
    def load(self, indices):
        pass
    def predict(self, indices):
        assert len(indices) <= 2
        return [b"1234"] * len(indices)
"""


def plan_with(tmp_path, content, **flags):
    (tmp_path / "model.onnx").write_bytes(content)
    request = request_for(checkpoint=str(tmp_path / "model.onnx"), **flags)
    return make_plan(replace(request, read_types=stored_types))


@pytest.mark.parametrize(
    ("content", "flags", "declared"),
    [
        (QUANTISED, {}, "int8"),
        (QUANTISED, {"precision": "int8"}, "int8"),
        (QUANTISED, {"precision": "float32"}, "int8"),
        (QUANTISED, {"framework": "openvino", "precision": "int8"}, "int8"),
        (HALF, {"precision": "float16"}, "float16"),
        (FULL, {"framework": "openvino", "precision": "bfloat16"}, "bfloat16"),
    ],
)
def test_the_file_s_type_is_accepted_and_declared(tmp_path, content, flags, declared):
    assert declared_weights(plan_with(tmp_path, content, **flags)) == declared


@pytest.mark.parametrize("model", ["resnet50", "bert-99"])
def test_a_file_of_floats_is_never_declared_int8(tmp_path, model):
    with pytest.raises(MlperfError, match="is stored in float32"):
        plan_with(tmp_path, FULL, model=model, precision="int8")
    url = "https://models.example/model.onnx"
    plan = plan_for(model=model, framework="onnxruntime", checkpoint=url, precision="int8")
    with pytest.raises(MlperfError, match="is stored in float32"):
        with_fetched_types(plan, str(tmp_path / "model.onnx"), stored_types)


def test_a_default_batch_size_gives_way_to_the_file_s_and_a_given_one_does_not(step):
    (step.root / "task.py").write_text(FIXED_TASK)

    def harness(plan):
        asset = Asset("", "", "", "")
        workload = make_workload(plan, Resources(asset, dataset=asset), 64)
        task = replace(workload.task_code, code=str(step.root / "task.py"))
        workload = replace(workload, task_plugin=task, framework="synthetic", backend_plugin=None)
        return ReferenceHarness(plan, workload, HarnessProcess(step, sys.executable), {})

    plan = plan_for("performance-only", test_query_count=4)
    folder = step.measure(plan, harness(plan))
    assert "batch size used: `2`" in (folder / "README.md").read_text()
    plan = replace(plan, batch_size=64, rerun=True)
    with pytest.raises(MlperfError, match="takes batches of 2, not 64"):
        step.measure(plan, harness(plan))


def test_a_result_declares_a_fetched_model_s_type_and_holds_no_credential(site):
    marker = "n0t4real5ecret"
    add_implementation(
        site,
        inputs={"model": {"choices": ["resnet50"]}},
        env={"VENDOR_TEST": "{test}", "M": "{model}"},
        writes_accuracy=True,
    )
    with FileServer() as server:
        path = f"/model.onnx?token={marker}"
        server.add("/model.onnx", QUANTISED)
        url = server.add(path, QUANTISED).replace("://", f"://me:{marker}@")
        flags = (f"--checkpoint={url}",)
        flags += (f"--mirror={url.partition('/model')[0]}", f"--hf_token={marker}")
        flags += ("--scenario=Offline", "--test_query_count=4")
        variations = ",_performance-only"
        result = measure(site, *flags, variations=variations, model="resnet50")
    (path,) = result["folder"].glob("offline/performance/run_1/measurements.json")
    assert json.loads(path.read_text())["weight_data_types"] == "int8"
    written = [path for path in site.root.rglob("*") if path.is_file()]
    assert not [path for path in written if marker.encode() in bytes(path) + path.read_bytes()]
    assert marker not in result["said"]


@pytest.mark.parametrize(
    ("stored", "asked", "declared"),
    [("bfloat16", "fp8", "fp8"), ("bfloat16", "float32", "bfloat16"), ("int4", "bfloat16", "int4")],
)
def test_a_model_that_is_quantised_as_it_loads_is_declared_so(stored, asked, declared):
    assert declared_weights(replace(plan_for(), stored_weights=stored, precision=asked)) == declared
