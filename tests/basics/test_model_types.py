import json

import pytest

from mlc.basics.quantised import stored_types
from tests.graphs import FLOAT, FLOAT16, INT8, INT64, frozen, onnx, openvino

HALF_INPUT = ("Parameter", "f16", "?, 3")
CASES = {
    "plain.onnx": (onnx(["MatMul"], {FLOAT: 900, INT64: 5000}), "float32", "float32"),
    "half.ONNX": (onnx(["Conv"], {FLOAT16: 900, FLOAT: 9}, FLOAT16), "float16", "float16"),
    "dynamic.onnx": (onnx(["MatMulInteger"], {INT8: 9, FLOAT: 900}, INT64), "int8", "int64"),
    "fake.onnx": (onnx(["QuantizeLinear", "MatMul"], {FLOAT: 900}), "int8", "float32"),
    "packed.onnx": (onnx(["MatMulNBits"], {2: 900}), "int4", "float32"),
    "half.xml": (
        openvino(HALF_INPUT, ("Const", "f16", "30, 30"), ("Const", "f32", "")),
        *("float16", "float16"),
    ),
    "nncf.xml": (openvino(("Const", "f32", "90"), ("FakeQuantize", "", "")), "int8", ""),
    "weights.xml": (openvino(("Const", "u4", "9, 9"), ("Const", "f16", "9")), "int4", ""),
    "bert.pb": (frozen(("Placeholder", 3), ("Const", 1)), "float32", "int32"),
    "eight.pb": (frozen(("QuantizedConv2D", 1), ("Const", 1), ("Const", 11)), "int8", ""),
    "cut.onnx": (onnx(["Conv"], {FLOAT: 9})[:-3], "", ""),
    "empty.onnx": (b"", "", ""),
    "page.xml": (b"<html", "", ""),
    "cut.gguf": (b"GGUF", "", ""),
}


@pytest.mark.parametrize("name", CASES)
def test_a_file_tells_its_types(tmp_path, name):
    content, *types = CASES[name]
    (tmp_path / name).write_bytes(content)
    assert list(stored_types(tmp_path / name)) == types


def test_a_folder_tells_only_a_quantised_type(tmp_path):
    config = tmp_path / "config.json"
    for text in ('{"dtype": "bfloat16"}', "{", "[]"):
        config.write_text(text)
        assert stored_types(tmp_path) == ("", "")
    config.write_text(json.dumps({"quantization_config": {"quant_method": "awq", "bits": 4}}))
    assert stored_types(tmp_path) == ("int4", "")
