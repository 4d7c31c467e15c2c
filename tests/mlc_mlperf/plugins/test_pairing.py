from dataclasses import replace

import pytest

from mlc_mlperf.errors import RequestError
from mlc_mlperf.plugins.packages import Packages
from mlc_mlperf.plugins.pairing import Pair, backends_for, default_backend
from tests.mlc_mlperf.plugins.built_in import backend, benchmark

FOUR = [backend(name) for name in ("onnxruntime", "openvino", "pytorch", "tf")]


def test_backends_fit_by_ability_and_the_default_comes_first():
    def names(model):
        return [each.name for each in backends_for(benchmark(model), FOUR)]

    assert names("bert-99") == ["pytorch", "onnxruntime", "openvino", "tf"]
    assert names("gptj-99") == ["pytorch"]
    assert names("qwen3-vl-235b-a22b") == []  # none of them takes a chat with pictures


@pytest.mark.parametrize(
    ("name", "precision", "file", "sets"),
    [
        ("pytorch", "", "model.pytorch", None),
        ("tf", "", "model.pb", None),
        ("onnxruntime", "int8", "bert_large_v1_1_fake_quant.onnx", None),
        ("openvino", "bfloat16", "model.onnx", ["openvino"]),
    ],
)
def test_a_backend_gets_the_official_file_that_it_reads_or_best_converts(
    name, precision, file, sets
):
    pair = Pair(benchmark("bert-99"), backend(name), precision=precision)
    assert (pair.official.origin.name, pair.conversion and pair.conversion.sets) == (file, sets)
    assert pair.workload().precision == ("bfloat16" if name == "openvino" else "float32")


@pytest.mark.parametrize(
    ("file", "chosen"),
    [("a.ONNX", "onnxruntime"), ("a.xml", "openvino"), ("a.pb", "tf"), ("a.pth.tar", "pytorch")],
)
def test_a_file_s_type_chooses_the_backend(tmp_path, file, chosen):
    (tmp_path / file).touch()
    assert default_backend(benchmark("bert-99"), FOUR, str(tmp_path / file)) == chosen
    Pair(benchmark("bert-99"), backend(chosen), checkpoint=str(tmp_path / file)).check()


@pytest.mark.parametrize(
    ("model", "name", "options", "said", "hint"),
    [
        ("gptj-99", "tf", {}, "lacks the ability `generate`", "can be pytorch$"),
        ("resnet50", "tf", {"trial": True}, "has no trial model", "add `_official`"),
        ("bert-99", "pytorch", {"checkpoint": "http://h/a.onnx?x"}, "cannot run", "be onnxruntime"),
    ],
)
def test_a_pair_that_cannot_run_names_those_that_can(model, name, options, said, hint):
    with pytest.raises(RequestError, match=said) as caught:
        Pair(benchmark(model), backend(name), **options).check(FOUR)
    assert hint in caught.value.hint + "$"


def test_a_backend_s_lack_of_a_feature_counts_only_where_it_is_used():
    pair = Pair(benchmark("gptj-99"), replace(backend("pytorch"), features=["min-tokens"]))
    assert (pair.lacking_features(1), pair.lacking_features(4)) == ([], ["beams"])


def test_requirements_add_up_by_device():
    extra = {"cuda": Packages(pip=["acme[gpu]>=1,<2"])}
    pair = Pair(benchmark("gptj-99"), replace(backend("pytorch"), device_requirements=extra))
    assert pair.packages("cpu").exports("X") == {"X_SETS": "pytorch,text", "X_PIP": ""}
    assert pair.packages("cuda").pip == ["acme[gpu]>=1,<2"]
