import hashlib
import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from mlc_mlperf.benchmarks import assets, data_code, identify, origins, sources
from mlc_mlperf.benchmarks.data import DatasetPreparer
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.plugins.pairing import Pair
from mlc_mlperf.runner import provenance
from tests.file_server import FileServer
from tests.mlc_mlperf.plugins.built_in import backend, benchmark, plugins
from tests.mlc_mlperf.runner.rigs import plan_for

WEIGHTS = b"weights" * 100
MD5 = hashlib.md5(WEIGHTS).hexdigest()
ROW = replace(
    benchmark("bert-99"),
    checkpoints=[
        assets.Checkpoint(assets.File("a.onnx", ("u",), MD5, len(WEIGHTS))),
        assets.Checkpoint(assets.Store("u.uri", 1), {"1.bin": MD5, "2.bin": MD5}),
    ],
)


def origin_of(path, derived=False):
    return identify.given_model(ROW, path, path.name, "", derived).origin


def test_a_user_s_file_is_known_by_its_checksum_whatever_its_name(tmp_path):
    path = tmp_path / "mine.onnx"
    path.write_bytes(WEIGHTS)
    assert origin_of(path) == origins.CHECKSUM
    path.write_bytes(WEIGHTS.upper())
    assert origin_of(path) == origins.UNOFFICIAL
    assert origin_of(path, derived=True) == origins.DERIVED


def test_a_checksum_may_be_written_in_capitals(tmp_path):
    (path := tmp_path / "1.bin").write_bytes(WEIGHTS)
    assert identify.is_copy_of(path, assets.File("a", ("u",), MD5.upper()))
    data = assets.Dataset("d", 1, assets.Store("u.uri"), checksums={"1.bin": MD5.upper()})
    assert all(identify.has_official_checksums(data, each) for each in (path, tmp_path))


def test_a_folder_needs_every_shard(tmp_path):
    (tmp_path / "1.bin").write_bytes(WEIGHTS)
    assert origin_of(tmp_path) == origins.UNOFFICIAL
    assert not identify.downloaded_model(ROW.checkpoints[1], tmp_path).official
    (tmp_path / "2.bin").write_bytes(WEIGHTS)
    assert origin_of(tmp_path) == origins.CHECKSUM
    assert identify.downloaded_model(ROW.checkpoints[1], tmp_path).official


def test_a_download_is_official_only_with_the_published_checksums(tmp_path):
    checkpoint = benchmark("gptj-99").checkpoints[0]
    for name in checkpoint.weights:
        (tmp_path / name).write_text("other weights")
    assert identify.downloaded_model(checkpoint, tmp_path).origin == origins.UNOFFICIAL


def articles(tmp_path, count):
    path = tmp_path / "cnn_eval.json"
    path.write_text(json.dumps([{"input": "a", "output": "b"}] * count))
    return path


def test_a_partial_data_set_is_never_taken_for_a_whole_one(tmp_path):
    row = benchmark("gptj-99")
    assert DatasetPreparer(row, tmp_path).given(articles(tmp_path, 13368)).origin == origins.COUNT
    partial = DatasetPreparer(row, tmp_path).given(articles(tmp_path, 13367))
    assert (partial.official, partial.name) == (False, "cnn_eval.json (13367 of 13368 samples)")
    with pytest.raises(MlperfError, match="holds 13367 samples, not 13368"):
        identify.downloaded_dataset(row, tmp_path / "cnn_eval.json", short=False)


def test_imagenet_s_subset_serves_a_short_run_only(tmp_path):
    for name in ("images", "labels", "out"):
        (tmp_path / name).mkdir()
    names = [f"ILSVRC2012_val_{number:08}.JPEG" for number in range(1, 601)]
    (tmp_path / "labels/val.txt").write_text("".join(f"{name} 7\n" for name in names))
    for name in names[:500]:
        (tmp_path / "images" / name).touch()
    preparation = DatasetPreparer(benchmark("resnet50"), tmp_path / "out", tmp_path / "labels")
    assert preparation.downloaded(tmp_path / "images", short=True).records == 500
    with pytest.raises(MlperfError, match="holds 500 samples, not 50000"):
        preparation.downloaded(tmp_path / "images", short=False)


def test_fewer_beams_than_the_rules_ask_for_are_unofficial():
    official = origins.Asset("", "", origins.DOWNLOADED, "")
    plan = plan_for("official", model="gptj-99")
    assert provenance.unofficial_parts(plan, official, official) == []
    parts = provenance.unofficial_parts(replace(plan, beams=2), official, official)
    assert parts == ["beam size 2 in place of 4"]


def test_a_mirror_replaces_every_official_host():
    row, mirror = benchmark("bert-99"), "http://127.0.0.1:1/m/"
    found = {
        **sources.model_sources(Pair(row, backend("pytorch")), mirror=mirror),
        **sources.dataset_sources(row, mirror=mirror),
    }
    urls = [value for value in found.values() if "://" in value]
    assert len(urls) == 3
    assert all(url.startswith(mirror) for url in urls)
    assert found["MLC_SOURCE_MODEL"] == f"{mirror}zenodo.org/record/3733896/files/model.pytorch"


def test_the_official_vocabulary_is_fetched_only_for_a_file_that_has_none(tmp_path):
    def wanted(tokenizer="", **options):
        pair = Pair(benchmark("bert-99"), backend("tf"), **options)
        return "MLC_SOURCE_VOCABULARY" in sources.model_sources(pair, tokenizer)

    graph = str(tmp_path / "model.pb")
    assert wanted(checkpoint=graph)
    assert not wanted(checkpoint=graph, tokenizer="/vocab.txt")
    assert not wanted(trial=True)
    (tmp_path / "vocab.txt").touch()
    assert not wanted(checkpoint=graph)


def test_part_of_imagenet_without_labels_is_labelled_and_not_taken_for_the_whole(tmp_path):
    images, entry = tmp_path / "val", tmp_path / "entry"
    for folder in (images, entry):
        folder.mkdir()
    (images / "ILSVRC2012_val_00000002.JPEG").touch()
    lines = "ILSVRC2012_val_00000001.JPEG 65\nILSVRC2012_val_00000002.JPEG 970\n"
    (tmp_path / "val.txt").write_text(lines)
    found = DatasetPreparer(benchmark("resnet50"), entry, tmp_path).given(images)
    assert (found.name, found.official) == ("val (1 of 50000 samples)", False)
    assert (entry / "val_map.txt").read_text() == "images/ILSVRC2012_val_00000002.JPEG 970\n"
    assert len(list(images.iterdir())) == 1


def test_a_list_in_other_letter_case_is_not_replaced_by_fetched_labels(tmp_path):
    (tmp_path / "ILSVRC2012_val_00000002.JPEG").touch()
    assert data_code.lacks_labels(benchmark("resnet50"), tmp_path)
    (tmp_path / "Val_Map.txt").write_text("ILSVRC2012_val_00000002.JPEG 3\n")
    assert not data_code.lacks_labels(benchmark("resnet50"), tmp_path)
    assert "val_map.txt" in data_code.stamp(benchmark("resnet50"), tmp_path).lower()


@pytest.mark.parametrize("given", [".", "val_map.txt"])
def test_a_replaced_image_makes_another_data_set_and_a_stray_file_does_not(tmp_path, given):
    def identity():
        return DatasetPreparer(benchmark("resnet50"), tmp_path).given(tmp_path / given).identity

    (tmp_path / "val").mkdir()
    (tmp_path / "val/a.jpg").write_bytes(b"one")
    (tmp_path / "val_map.txt").write_text("val/a.jpg 3\n")
    before = identity()
    (tmp_path / "notes.txt").touch()
    assert identity() == before
    (tmp_path / "val/a.jpg").write_bytes(b"another")
    assert identity() != before


def test_a_backend_that_needs_no_weights_never_fetches_them():
    client = replace(backend("pytorch"), needs_weights=False)
    found = sources.model_sources(Pair(benchmark("llama3_1-8b"), client))
    assert "*.json" in found["MLC_SOURCE_MODEL_PATTERNS"]
    with pytest.raises(MlperfError, match="only together with the weights"):
        sources.model_sources(Pair(benchmark("gptj-99"), client))


def test_a_change_behind_a_linked_folder_makes_another_data_set(tmp_path):
    own = replace(benchmark("gptj-99"), task="mine", data_code="")
    for name in ("data", "clips"):
        (tmp_path / name).mkdir()
    (tmp_path / "data/clips").symlink_to(tmp_path / "clips")
    (tmp_path / "clips/back").symlink_to(tmp_path / "data")
    (tmp_path / "clips/a.wav").write_text("one")
    before = data_code.stamp(own, tmp_path / "data")
    (tmp_path / "clips/a.wav").write_text("another")
    assert data_code.stamp(own, tmp_path / "data") != before


@pytest.mark.parametrize("given", [".", "cnn_eval.json"])
@pytest.mark.parametrize("kind", ["file", "store"])
def test_a_published_checksum_decides_over_the_count(tmp_path, kind, given):
    path = articles(tmp_path, 3)
    md5 = hashlib.md5(path.read_bytes()).hexdigest()
    official = assets.Dataset("news", 3, assets.File(path.name, ("u",), md5))
    if kind == "store":
        official = assets.Dataset("news", 3, assets.Store("u.uri"), checksums={path.name: md5})
    preparation = DatasetPreparer(replace(benchmark("gptj-99"), dataset=official), tmp_path)
    assert preparation.given(tmp_path / given).origin == origins.CHECKSUM
    path.write_text(path.read_text().replace('"b"', '"c"'))
    changed = preparation.given(tmp_path / given)
    assert not changed.official and "checksum" in changed.name


def test_llama_8b_is_pinned_to_a_commit_of_its_own_repository():
    origin = benchmark("llama3_1-8b").checkpoints[0].origin
    assert origin.revision == "0e9e39f249a16976918f6564b8830bc894c89659"


def test_a_file_of_the_hub_comes_from_hf_endpoint(site):
    with FileServer() as server:
        server.add("/datasets/a/b/resolve/main/c.txt", "articles")
        url = "--url=https://huggingface.co/datasets/a/b/resolve/main/c.txt"
        site.run("download,file", url, env={"HF_ENDPOINT": f"{server.url}/"})
        assert server.asked("/datasets/a/b/resolve/main/c.txt")


def test_one_official_file_does_not_make_its_folder_trusted(tmp_path, monkeypatch):
    row = replace(ROW, dataset=assets.Dataset("d", 1, assets.File("a.pkl", ("u",), MD5)))
    (tmp_path / "a.pkl").write_bytes(WEIGHTS)
    jobs = []
    process = SimpleNamespace(run=lambda job, _: jobs.append(job) or SimpleNamespace(path="made"))
    monkeypatch.setattr(identify, "given_dataset", lambda *_: None)
    for path in (tmp_path / "a.pkl", tmp_path):
        DatasetPreparer(row, tmp_path, None, process).given(path)
    assert [job.trusted for job in jobs] == [True, False]


def test_an_implementation_s_official_files_do_not_cover_a_user_s_checkpoint():
    facts = {"command": ["run", "{model}"], "official_files": True}
    plan = plan_for("official")
    mine = replace(plan.plugins["implementation"], value="acme", facts=facts)
    chosen = {**plan.plugins, "implementation": mine, "benchmark": plugins("benchmark")["rgat"]}
    plan = replace(plan, plugins=chosen)
    assert provenance.unverified_parts(plan) == []
    assert provenance.unverified_parts(replace(plan, checkpoint="/my/model"))
