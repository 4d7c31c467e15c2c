"""Runs MLCommons' code unchanged: `with_light_imports.py SCRIPT ARG...`.

The packages that it imports and that do not bear on the compared line are replaced.
"""

import ast
import importlib
import io
import runpy
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest.mock import MagicMock

import pyarrow.parquet
import whisper_normalizer.english
from PIL import Image

UNUSED = ["whisper", "loguru", "rapidfuzz", "sklearn", "sklearn.metrics", "tabulate", "datasets"]
UNUSED += ["httpx", "openai", "pympler", "mlperf_loadgen"]


def import_from_package(script):
    """Its schema.py needs Python 3.12, so only the two classes of an answer are run from it."""
    package, schema = ModuleType("theirs"), MagicMock(LoadedSample=SimpleNamespace)
    package.__path__ = [str(script.parent)]
    text = script.with_name("schema.py").read_text()
    wanted = ("BaseModelWithAttributeDescriptionsFromDocstrings", "ProductMetadata")
    classes = [node for node in ast.parse(text).body if getattr(node, "name", "") in wanted]
    parts = ["from pydantic import *", *(ast.get_source_segment(text, node) for node in classes)]
    Path("answer_schema.py").write_text("\n".join(parts))
    sys.path.insert(0, ".")
    schema.ProductMetadata = importlib.import_module("answer_schema").ProductMetadata
    sys.modules.update({"theirs": package, "theirs.schema": schema})
    return importlib.import_module(f"theirs.{script.stem}")


def run_on_products(script, table, log=None):
    more = {"ground_truth_brand": "b", "ground_truth_is_secondhand": False}
    rows = [row | more for row in pyarrow.parquet.read_table(table).to_pylist()]
    sys.modules["datasets"].load_dataset.return_value = rows
    sys.modules["rapidfuzz"].fuzz.ratio.return_value = 0
    module = import_from_package(script)
    if log:
        module.run_evaluation(1, Path(log), MagicMock(split=[]))
        print(Path("accuracy.txt").read_text().splitlines()[2])
    else:
        row = rows[0] | {"product_image": Image.open(io.BytesIO(rows[0]["product_image"]["bytes"]))}
        print(repr(module.ShopifyGlobalCatalogue.formulate_loaded_sample(row).messages))


sys.modules.update({name: MagicMock() for name in UNUSED})
sys.modules["whisper.normalizers"] = whisper_normalizer.english
sys.argv.pop(0)
if "qwen3-vl" in Path(sys.argv[0]).parts:
    run_on_products(Path(sys.argv[0]), *sys.argv[1:])
else:
    sys.path[0] = str(Path(sys.argv[0]).parent)
    runpy.run_path(sys.argv[0], run_name="__main__")
