"""The whole command on a card, for each benchmark and backend, with tiny random models."""

import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from mlc import gpus
from mlc.basics.pythons import Survey
from mlc_mlperf import logs
from mlc_mlperf.plugins.device import Device
from tests.gpu.pairs import FROZEN_GRAPHS, MODELS, SETS, lacking, model_kind, pairs
from tests.mlc_mlperf.plugins.built_in import benchmark, plugins
from tests.site import ROOT, Site

PAIRS = pairs()
KINDS = sorted(set(MODELS.values()))
SAMPLES = 2
# Servers whose program has another name.
PROGRAMS = {"llama-cpp": "llama-server", "trtllm": "trtllm-serve"}
PROGRAMS |= {"transformers-serve": "transformers"}


def test_every_benchmark_with_a_task_has_a_tiny_model_and_a_backend():
    rows = [row for row in map(benchmark, plugins("benchmark")) if row.ability]
    assert {pair.benchmark.family for pair in PAIRS} == {row.family for row in rows}
    source = Path(__file__).with_name("tiny_models.py").read_text()
    assert all(f"def {model_kind(row)}(folder)" in source for row in rows)


@pytest.fixture(scope="module")
def device(request):
    name = request.config.getoption("device")
    if name == "cuda" and not gpus.survey().gpus:
        pytest.skip("needs an NVIDIA GPU; `--device=cpu` rehearses these tests")
    return name


@pytest.fixture(scope="module")
def pythons(request, device):
    modules = [member["module"] for members in SETS.values() for member in members]
    given = request.config.getoption("python") or pytest.skip("needs `--python=PATH`")
    return {path: Survey(path, modules) for path in map(os.path.abspath, given)}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("gpu"))
    site.env["PIP_NO_INDEX"] = "1"  # LoadGen comes from the given Python, or from PIP_FIND_LINKS
    return site


@cache
def built(python, program, folder, *arguments):
    shutil.rmtree(folder, ignore_errors=True)  # what a failed attempt left
    folder.mkdir()
    subprocess.run([python, ROOT / "tests" / program, *arguments, folder], check=True)
    return folder


def model_flags(site, pair, python, pythons):
    def tiny(kind):
        able = (
            path for path, s in pythons.items() if not {"torch", "transformers"} & set(s.absent)
        )
        builder = next(able, None) or pytest.skip("no `--python` has torch and transformers")
        return built(builder, "gpu/tiny_models.py", site.root / "models", *KINDS) / kind

    if ".pb" not in pair.backend.reads:
        return [f"--checkpoint={tiny(model_kind(pair.benchmark))}"]
    graphs = built(python, "mlc_mlperf/frameworks/frozen_graphs.py", site.root / "graphs")
    words = [f"--tokenizer={tiny('bert')}"] if pair.benchmark.uses_tokenizer else []
    return [f"--checkpoint={graphs / FROZEN_GRAPHS[pair.benchmark.family]}", *words]


@cache
def pictures(folder):
    """Labelled for a classifier and for a detector, in a format that needs no library."""
    (folder / "annotations").mkdir(parents=True)
    names = [f"{number}.ppm" for number in range(SAMPLES)]
    for number, name in enumerate(names):
        (folder / name).write_bytes(b"P6 64 64 255\n" + bytes([number, 99, 200]) * 64 * 64)
    (folder / "val_map.txt").write_text("".join(f"{name} 0\n" for name in names))
    images = [
        {"id": n, "file_name": name, "width": 64, "height": 64} for n, name in enumerate(names)
    ]
    box = {"id": 1, "image_id": 0, "category_id": 1, "bbox": [0, 0, 9, 9], "area": 81, "iscrowd": 0}
    boxes = {"info": {}, "images": images, "annotations": [box], "categories": [{"id": 1}]}
    (folder / "annotations/instances_val2017.json").write_text(json.dumps(boxes))
    return folder


def data_flags(site, pair):
    """The trials' texts come with mlcrun. Their pictures and speech would need a download."""
    kind = model_kind(pair.benchmark)
    if kind in ("resnet", "detr"):
        return [f"--dataset={pictures(site.root / 'pictures')}"]
    return [f"--dataset={site.root}/models/whisper/data"] if kind == "whisper" else []


def server_flags(pair, pythons):
    if not pair.backend.service:
        return []
    name = PROGRAMS.get(pair.backend.name, pair.backend.name)
    servers = [Path(path).parent for path, s in pythons.items() if "fastapi" in s.packages]
    path = os.pathsep.join([*map(str, servers), *[os.environ["PATH"]] * (name != "transformers")])
    return [f"--server_program={shutil.which(name, path=path) or pytest.skip(f'needs `{name}`')}"]


@pytest.mark.gpu
@pytest.mark.parametrize("pair", PAIRS, ids=lambda p: f"{p.benchmark.name}-{p.backend.name}")
def test_a_tiny_model_answers_every_sample(site, device, pythons, pair, tmp_path):
    if not Device.of(plugins("device")[device]).name_in(pair.backend):
        pytest.skip(f"{pair.backend.name} has no device {device}")
    server = server_flags(pair, pythons)
    lacks = {path: lacking(pair, survey) for path, survey in pythons.items()}
    python = min(lacks, key=lambda path: len(lacks[path]))
    if lacks[python]:
        pytest.skip(f"needs a `--python` with {', '.join(lacks[python])}")
    flags = [
        *(f"--model={pair.benchmark.name}", f"--framework={pair.backend.name}", *server),
        *(*model_flags(site, pair, python, pythons), *data_flags(site, pair)),
        *(f"--device={device}", f"--python={python}", f"--results_dir={tmp_path}"),
    ]
    if pair.benchmark.gpu_precision in pair.precisions:
        flags.append(f"--precision={pair.benchmark.gpu_precision}")
    if pair.benchmark.beams:
        flags.append(f"--beam_size={pair.benchmark.beams}")
    flags += {"cpu": ["--threads=1"], "mps": []}.get(device, ["--devices=0"])
    tags = "run-mlperf,inference,_trial,_accuracy-only"
    site.run(tags, *flags, f"--test_query_count={SAMPLES}", "--offline")

    (folder,) = tmp_path.glob("test_results/*/*/*/accuracy")
    answers = json.loads((folder / logs.ACCURACY).read_text())
    assert {entry["qsl_idx"] for entry in answers} == set(range(SAMPLES))
    assert any(character.isdigit() for character in (folder / "accuracy.txt").read_text())
    system = json.loads((folder.parents[2] / "system_meta.json").read_text())
    assert system["accelerators_per_node"] == ("0" if device == "cpu" else "1")
