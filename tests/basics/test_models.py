import hashlib
import os
from pathlib import Path

import pytest

from mlc.basics.hub import choose_files
from mlc.errors import Error
from tests.package_index import COMMIT, publish_model, tar_gz

FILES = {
    "README.md": b"words",
    "config.json": b"{}",
    "pytorch_model.bin": b"old weights",
    "onnx/config.json": b"[]",
    "model.safetensors": b"weights",
}


@pytest.fixture
def hub(server, index):
    publish_model(server, "org/tiny", FILES)
    return server


def model_path(site, *flags, **options):
    return Path(site.exports("get,ml-model", *flags, **options)["MLC_ML_MODEL_PATH"])


def test_only_the_needed_files_come_from_a_paged_listing(site, hub):
    site.run("get,ml-model", "--source=org/tiny", "--size=1 MB", "--dry_run")
    assert not hub.requests
    exports = site.exports("get,ml-model", "--source=org/tiny")
    folder = Path(exports["MLC_ML_MODEL_PATH"])
    assert sorted(os.listdir(folder)) == ["config.json", "model.safetensors"]
    assert exports["MLC_ML_MODEL_REVISION"] == COMMIT
    other = model_path(site, "--source=org/tiny", "--files=onnx/*,*.safetensors")
    assert (other / "onnx/config.json").read_text() == "[]"
    assert (other / "model.safetensors").samefile(folder / "model.safetensors")


def test_a_gated_model_needs_the_token_which_is_not_stored(site, hub):
    hub.authorization = "Bearer hf_s3cr3tvalue"
    assert "set HF_TOKEN" in site.run("get,ml-model", "--source=org/tiny", code=1).stderr
    folder = model_path(site, "--source=org/tiny", env={"HF_TOKEN": "hf_s3cr3tvalue"})
    assert (folder / "model.safetensors").read_bytes() == b"weights"
    assert not any(p.is_file() and b"s3cr3t" in p.read_bytes() for p in site.home.rglob("*"))


def test_a_refused_or_altered_file_fails(site, hub):
    config = f"/org/tiny/resolve/{COMMIT}/config.json"
    hub.faults[config] = [(403, {}, b"")]
    request = ["get,ml-model", "--source=org/tiny", f"--revision={COMMIT}"]
    assert f"licence at {hub.url}/org/tiny" in site.run(*request, code=1).stderr
    hub.add(config, b"{ }")
    assert "checksum mismatch" in site.run(*request, code=1).stderr


@pytest.mark.parametrize(
    ("names", "unwanted"),
    [
        ("model-1-of-2.safetensors model.safetensors.index.json", "consolidated.safetensors"),
        ("pytorch_model.bin vocab.txt", "tf_model.h5 training_args.bin"),
        ("model.safetensors tokenizer.model", "pytorch_model.bin.index.json original/params.json"),
    ],
)
def test_one_set_of_weights_is_chosen(names, unwanted):
    assert choose_files(f"{unwanted} {names}".split(), [], "m") == names.split()


def test_a_pattern_that_matches_nothing_lists_the_files():
    with pytest.raises(Error, match=r"no file like \*.gguf") as caught:
        choose_files(["a.bin"], ["*.gguf"], "m")
    assert caught.value.details == ["a.bin"]


def test_a_folder_is_used_in_place_and_its_changes_are_seen(site, index):
    (site.cwd / "mine").mkdir()
    (site.cwd / "mine/weights").write_text("1")
    before = site.exports("get,ml-model", "--source=mine")
    (site.cwd / "mine/weights").write_text("22")
    after = site.exports("get,ml-model", "--source=mine")
    assert before["MLC_ML_MODEL_PATH"] == after["MLC_ML_MODEL_PATH"] == str(site.cwd / "mine")
    assert before["MLC_ML_MODEL_STAMP"] != after["MLC_ML_MODEL_STAMP"]
    assert "did you mean `mine`" in site.run("get,ml-model", "--source=./mien", code=1).stderr
    assert "--revision" in site.run("get,ml-model", "--source=mine", "--revision=x", code=2).stderr
    assert "not a size" in site.run("get,ml-model", "--source=mine", "--size=big", code=2).stderr
    both = ["--source=org/tiny", "--config_only", "--files=*"]
    assert "exclude each other" in site.run("get,ml-model", *both, code=2).stderr


def test_an_archive_from_a_url(site, server):
    archive = tar_gz({"final/config.json": b"{}"})
    flags = [f"--source={server.add('/m.tgz', archive)}", "--extract"]
    folder = model_path(site, *flags, f"--checksum={hashlib.md5(archive).hexdigest()}")
    assert (folder.name, os.listdir(folder)) == ("final", ["config.json"])


@pytest.mark.model
def test_the_real_hub(model_site):
    folder = model_path(model_site, "--source=microsoft/resnet-50", "--files=*.json")
    assert "ResNetForImageClassification" in (folder / "config.json").read_text()


@pytest.mark.parametrize("ending", ["", "/", "/tree/main"])
def test_a_models_web_page_is_answered_with_its_id(site, ending):
    source = f"--source=https://huggingface.co/org/tiny{ending}"
    assert "give its id, `org/tiny`" in site.run("get,ml-model", source, "--dry_run", code=2).stderr
