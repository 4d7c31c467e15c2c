"""The scripts that fetch and score take any repo's benchmark."""

import hashlib
import json
import sys

import pytest

from tests.basics.conftest import index as index
from tests.basics.conftest import server as server
from tests.graphs import onnx_with_external_data
from tests.package_index import wheel

DATASET, MODEL = "get,mlperf,inference-dataset", "get,mlperf,inference-model"
TASK = """
    from mlc_mlperf.api import Verdict

    def open_task(workload): ...

    def judge(workload, log):
        words = open(workload.dataset).read().split()
        answers = log.texts(len(words))
        return Verdict({"right": sum(words[index] == text for index, text in answers.items())})
"""
DATA = """
    def count_records(path):
        return len(path.read_text().split())

    def prepare(source):
        target = source.folder / "words.txt"
        target.write_text(f"{source.path.read_text().replace(',', ' ')} {source.trusted}")
        return target
"""
TRIAL = {"model": {"source": "weights.onnx"}, "dataset": "words.txt"}


def add_benchmark(site, name, data=DATA, **facts):
    files = {"task.py": TASK, "data.py": data, "words.txt": "a b", "weights.onnx": "w"}
    facts = {"ability": "network", "default_backend": "onnxruntime", "trial": TRIAL, **facts}
    meta = {"tags": ["mlperf-benchmark"], "sealed": True, "offers": True, "facts": facts}
    return site.script(name, files=files, **meta)


def entries(site):
    return {path.name for path in (site.home / "local/cache").iterdir()}


def info(site, *flags):
    return json.loads(site.exports(DATASET, *flags)["MLC_DATASET_INFO"])


def test_adding_or_editing_a_benchmark_rebuilds_only_its_own_entries(site):
    def fetch(*names):
        before = entries(site) if site.home.joinpath("local/cache").exists() else set()
        for name in names:
            site.run(DATASET, f"--model={name}", "--trial")
            if name != "gptj-99":
                site.run(MODEL, f"--model={name}", "--trial")
        return entries(site) - before

    add_benchmark(site, "first")
    assert fetch("first", "gptj-99")
    second = add_benchmark(site, "second")
    assert not fetch("first", "gptj-99")
    assert fetch("second")
    (second / "words.txt").write_text("a b c")
    assert not fetch("first", "gptj-99")
    assert info(site, "--model=second", "--trial")["records"] == 3


def official(tmp_path, text="a,b"):
    (tmp_path / "all.csv").write_text(text)
    origin = {"name": "all.csv", "urls": [(tmp_path / "all.csv").as_uri()]}
    origin["sha256"] = hashlib.sha256(text.encode()).hexdigest()
    return {"name": "Words", "records": 3, "origin": origin}


def test_a_download_is_prepared_and_counted(site, tmp_path):
    add_benchmark(site, "words", dataset=official(tmp_path))
    found = info(site, "--model=words")
    assert (found["name"], found["records"], found["origin"]) == ("Words", 3, "official download")


@pytest.mark.parametrize(("text", "trusted"), [("a,b", "True"), ("a,c", "False")])
def test_a_user_s_file_is_prepared_in_a_python_of_its_own_and_trusted_by_its_checksum(
    site, tmp_path, text, trusted
):
    needs = {".csv": {"pip": ["pytest"]}}
    add_benchmark(site, "words", dataset=official(tmp_path), data_requirements=needs)
    (site.cwd / "mine.CSV").write_text(text)
    found = info(site, "--model=words", "--dataset=mine.CSV", f"--python={sys.executable}")
    with open(found["path"]) as file:
        assert (found["name"].split()[0], file.read().split()[-1]) == ("mine.CSV", trusted)


def test_files_for_members_are_named_before_any_download(site):
    origin = {"uri": "http://127.0.0.1:1/model.uri", "members_only": True}
    add_benchmark(site, "words", checkpoints=[{"origin": origin}])
    said = site.run(MODEL, "--model=words", code=1).stderr
    assert "only members of MLCommons" in said
    assert "`--checkpoint=PATH`" in said


def test_a_fault_in_the_data_code_names_its_line(site):
    folder = add_benchmark(site, "words", data="def count_records(path):\n    return 1 / 0\n")
    said = site.run(DATASET, "--model=words", "--trial", code=1).stderr
    assert f"`{folder / 'data.py'}`, line 2 failed with ZeroDivisionError" in said
    assert "Traceback" not in said


def test_a_broken_benchmark_disturbs_no_other(site):
    folder = add_benchmark(site, "words", abilty="network")
    assert str(folder / "meta.yaml") in site.run(DATASET, "--model=words", code=1).stderr
    assert info(site, "--model=bert-99", "--trial")["records"] == 42


def test_another_harness_s_log_is_scored_by_the_benchmark_s_own_code(site):
    folder = add_benchmark(site, "words")
    log = [{"qsl_idx": at, "data": word.hex()} for at, word in enumerate([b"a", b"x"])]
    (site.cwd / "mlperf_log_accuracy.json").write_text(json.dumps(log))
    flags = ("--model=words", f"--dataset={folder / 'words.txt'}", f"--python={sys.executable}")
    scored = site.exports("score-mlperf-accuracy", "--result_dir=.", *flags)
    assert scored["MLC_MLPERF_SCORE_RIGHT"] == "1"


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("--framework=tf", "lacks the ability `lock-step`"),
        ("--device=cuda --framework=openvino", "openvino has no device `cuda`"),
    ],
)
def test_a_backend_that_cannot_step_a_batch_is_refused_at_once(site, flag, said):
    assert said in site.run("benchmark,llm", *flag.split(), "--offline", code=2).stderr


def test_a_wheel_in_the_plug_in_s_folder_is_installed_and_again_when_it_changes(site, index):
    code = "import acme\nfrom pathlib import Path\nversion = load_network = None\n"
    code += "def convert(workload, folder):\n    (folder / acme.NAME).touch()\n"
    code += "    return folder / acme.NAME\n"
    needs = {"pip": ["acme-1.0-py3-none-any.whl"]}
    facts = {"abilities": ["network"], "reads": [".acme"], "converts": {".onnx": needs}}
    meta = {"tags": ["mlperf-backend"], "sealed": True, "offers": True, "facts": facts}
    folder = site.script("acme", files={"backend.py": code}, **meta)
    (site.cwd / "a.onnx").touch()
    flags = ("--model=resnet50", "--framework=acme", "--checkpoint=a.onnx")
    for name in ("first.acme", "second.acme"):
        file, content = wheel("acme", "1.0", code=f"NAME = {name!r}")
        (folder / file).write_bytes(content)
        converted = site.exports("convert,mlperf,inference-model", *flags)
        assert converted["MLC_ML_MODEL_CONVERTED_PATH"].endswith(name)


@pytest.mark.parametrize(
    ("name", "graph"),
    [
        ("a.xml", b"<net/>"),
        ("a.onnx", onnx_with_external_data("a.bin")),
        ("a.onnx", onnx_with_external_data("a.bin", in_a_branch=True)),
    ],
    ids=["openvino", "onnx", "onnx-branch"],
)
def test_the_weights_beside_a_graph_are_part_of_the_model(site, name, graph):
    code = "from pathlib import Path\nversion = load_network = None\n"
    code += "def convert(workload, folder):\n"
    code += "    path = folder / Path(workload.model).with_suffix('.bin').read_text()\n"
    code += "    path.touch()\n    return path\n"
    needs = {"pip": ["pytest"]}
    facts = {"abilities": ["network"], "converts": {".onnx": needs, ".xml": needs}}
    meta = {"tags": ["mlperf-backend"], "sealed": True, "offers": True, "facts": facts}
    site.script("acme", files={"backend.py": code}, **meta)
    flags = ("--model=resnet50", "--framework=acme", f"--checkpoint={name}")

    def identity():
        return json.loads(site.exports(MODEL, *flags)["MLC_ML_MODEL_INFO"])["identity"]

    (site.cwd / name).write_bytes(graph)
    seen = {identity()}
    assert seen == {f"{name} {len(graph)} {(site.cwd / name).stat().st_mtime_ns}"}
    for weights in ("first", "second"):
        (site.cwd / "a.bin").write_text(weights)
        made = site.exports("convert,mlperf,inference-model", *flags, f"--python={sys.executable}")
        assert made["MLC_ML_MODEL_CONVERTED_PATH"].endswith(weights)
        seen.add(identity())
    assert len(seen) == 3
