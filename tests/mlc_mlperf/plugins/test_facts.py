"""A plug-in's facts and code are checked before anything is fetched."""

import ast
import json
from dataclasses import replace
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc_mlperf import api
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness import released
from mlc_mlperf.plugins import Plugin
from mlc_mlperf.plugins.backend import Backend
from mlc_mlperf.plugins.benchmark import Benchmark
from mlc_mlperf.plugins.device import Device
from mlc_mlperf.plugins.packages import PackageSet
from tests.mlc_mlperf.plugins.built_in import backend, benchmark, plugins
from tests.site import ROOT

BACKEND = "def version(): ...\ndef load_network(workload): ...\n"
TASK = "def open_task(workload): ...\ndef judge(workload, log): ...\n"


def plugin(folder, facts, **files):
    for name, text in {"backend": BACKEND, "task": TASK, **files}.items():
        (folder / f"{name}.py").write_text(text, encoding="utf-8")
    return Plugin("mine", folder=str(folder), meta_path=str(folder / "meta.yaml"), facts=facts)


def refusal(kind, *arguments, **files):
    with pytest.raises(MlperfError) as caught:
        kind.of(plugin(*arguments, **files))
    assert caught.value.hint
    return f"{caught.value}; {caught.value.hint}"


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        ({"abilities": None}, "`facts` lacks the key `abilities`"),
        ({"abilities": []}, "`facts.abilities` is empty"),
        ({"abilities": "network"}, "`facts.abilities` must be a list"),
        ({"abilities": ["netwrk"]}, "`facts.abilities[0]` must be one of network, generate"),
        ({"precision": ["int8"]}, "has no key `precision`; did you mean `precisions`?"),
        ({"plugin": {}}, "has no key `plugin`"),
        ({"thread_safe": "yes"}, "`facts.thread_safe` must be true or false, not `yes`"),
        ({"reads": ["onnx"]}, "holds `onnx`, which is no file type"),
        ({"reads": [".tar.gz"]}, "a file's last suffix"),
        ({"requirements": ["numpy"]}, "`facts.requirements` must be a table"),
        ({"requirements": {"pip": ["a b"]}}, "`facts.requirements.pip` holds `a b`"),
        ({"requirements": {"sets": ["torch"]}}, "`facts.requirements.sets[0]` must be one of"),
        ({"batch_sizes": {"squad": -1}}, "`facts.batch_sizes.squad` must be a whole number"),
        ({"code": "runtime.py"}, "`facts.code` is `runtime.py`, and there is no"),
        ({"code": "os.path"}, "must name a .py file or a module of mlc_mlperf"),
        ({"code": "my.backend.py"}, "must name a .py file"),
        ({"asynchronous": True}, "is only for `generate` and `transcribe`"),
    ],
)
def test_a_backend_s_bad_fact_is_named_with_its_file(tmp_path, facts, said):
    message = refusal(Backend, tmp_path, {"abilities": ["network"], **facts})
    assert message.startswith(str(tmp_path / "meta.yaml"))
    assert said in message


FILE = {"name": "a.onnx", "urls": ["https://example.org/a.onnx"]}


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        ({"ability": None}, "lacks the key `ability`"),
        ({"checkpoints": [{"origin": {**FILE, "md5": 123}}]}, "`123`; put it in quotes"),
        ({"checkpoints": [{"origin": {"urls": ["u"]}}]}, "origin` lacks the key `name`"),
        ({"checkpoints": [{"origin": {**FILE, "urls": []}}]}, "origin.urls` is empty"),
        ({"trial": {"model": {"source": "a/b"}, "dataset": "gone.json"}}, "which is missing"),
        ({"trial": {"model": {"source": "a/b"}, "dataset": {}}}, "lacks the key `script`"),
        ({"data_requirements": {".pkl": {"pip": ["pandas"]}}}, "needs a data.py"),
    ],
)
def test_a_benchmark_s_bad_fact_is_named(tmp_path, facts, said):
    assert said in refusal(Benchmark, tmp_path, {"ability": "network", **facts})


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"backend": "def version(): ...\n"}, "backend.py` has no function `load_network(work"),
        (
            {"backend": BACKEND.replace("workload", "")},
            "line 2: `load_network` must accept the call",
        ),
        ({"backend": BACKEND + "if:\n"}, "backend.py`, line 3 is not valid Python"),
        ({"backend": BACKEND + "from mlc import Error\n"}, "line 3 imports `mlc`"),
        ({"helper": "x = (\n"}, "helper.py`, line 1 is not valid Python"),
    ],
)
def test_faulty_code_is_found_without_importing_it(tmp_path, files, said):
    assert said in refusal(Backend, tmp_path, {"abilities": ["network"]}, **files)


@pytest.mark.parametrize(
    "code",
    [
        "\ufeff" + BACKEND.replace("\n", "\r\n"),
        "from acme import version, Runtime as load_network\n",
        "from acme import *\n",
        "try:\n    def version(): ...\nfinally:\n    load_network = dict\n",
    ],
)
def test_functions_may_be_bound_in_any_way(tmp_path, code):
    assert Backend.of(plugin(tmp_path, {"abilities": ["network"]}, backend=code)).name == "mine"


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["origin", "model", "pip", "name", "8"]), inner, max_size=2
        )
    ),
    max_leaves=4,
)


@given(st.sampled_from(sorted(Benchmark.__dataclass_fields__)), VALUES)
def test_any_value_of_any_fact_is_taken_or_refused_clearly(key, value):
    usual = plugins("benchmark")["bert-99"]
    try:
        Benchmark.of(replace(usual, builtin=False, facts={**usual.facts, key: value}))
    except MlperfError as error:
        assert error.hint


def test_the_built_in_plug_ins_pass_the_checks_that_others_get():
    for name in plugins("benchmark"):
        benchmark(name).check_code()
    for name in plugins("backend"):
        backend(name).check_code()


def test_every_pinned_set_can_be_named():
    pinned = json.loads((ROOT / "script/get-python-env/sets.json").read_text())
    assert {"base", *get_args(PackageSet)} == set(pinned)


def test_a_job_that_names_no_plug_in_gets_what_the_plug_in_says():
    for name in ("resnet50", "bert-99", "gptj-99", "llama3_1-8b"):
        assert benchmark(name).for_job == released.TASKS[benchmark(name).task]
    for name in ("pytorch", "onnxruntime", "openvino", "tf"):
        now, then = backend(name).for_job, released.BACKENDS[name]
        # A job of 0.1.0 knows no later device, nor the precisions that only such a device has.
        assert set(now.devices) >= set(then.devices)
        assert now.precisions[: len(then.precisions)] == then.precisions
        assert replace(now, devices=then.devices, precisions=then.precisions) == then


def test_code_in_the_plug_ins_folders_imports_only_the_api_and_its_shared_modules():
    folders = [*ROOT.glob("script/*mlperf-benchmark*"), *ROOT.glob("script/*mlperf-backend*")]
    files = [path for each in folders for path in each.glob("*.py") if path.name != "customize.py"]
    assert files
    allowed = tuple(f"{name}." for name in ("mlc_mlperf.api", *api.SHARED_MODULES))
    for path in files:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in (f"{prefix}{alias.name}." for alias in node.names):
                    assert not name.startswith("mlc") or name.startswith(allowed), (path, name)


def test_keywords_in_facts_may_be_in_any_letter_case(tmp_path):
    facts = {
        "abilities": ["Network"],
        "devices": ["CPU"],
        "precisions": ["FP32"],
        "reads": [".ONNX"],
    }
    mine = Backend.of(plugin(tmp_path, facts))
    assert (mine.abilities, mine.precisions, mine.reads) == (["network"], ["float32"], [".onnx"])
    assert Device.of(plugins("device")["cpu"]).name_in(mine) == "CPU"  # the backend's spelling
