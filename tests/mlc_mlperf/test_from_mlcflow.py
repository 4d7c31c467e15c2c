"""The built-in scripts use what the community's have left, and take MLCommons' commands."""

import pytest

from tests.mlc_mlperf.submission import samples

GENERATE = ("generate,inference,submission", "--submitter=Acme")


def results_of_the_community(site):
    site.script(
        "their-results",
        tags=["get", "mlperf", "inference", "results", "dir"],
        cache=True,
        new_env_keys=["MLC_MLPERF_INFERENCE_RESULTS_DIR"],
        env={"MLC_MLPERF_INFERENCE_RESULTS_DIR": str(site.root / "theirs")},
    )
    site.run("get,mlperf,inference,results,dir")
    add_results(site.root / "theirs", "their-box")


def add_results(folder, name):
    models = {"bert-99": ["Offline", "SingleStream"]}
    samples.write_system(folder / "valid_results", "v5.0", models, name=name)


def test_no_results_are_left_out_in_silence(site):
    results_of_the_community(site)
    site.run(*GENERATE, "--submission_dir=tree", "--run_checker=no")
    assert list(site.cwd.glob("tree/*/Acme/results/their-box"))

    tags = ["generate", "inference", "submission"]
    mapping = {"submitter": "S", "extra": "E"}
    site.script("their-generator", tags=tags, input_mapping=mapping, run='echo ran >> "$TRACE"')
    site.run(*GENERATE)
    assert site.trace() == ["ran"]

    add_results(site.home / "local/results/v5.0", "our-box")
    said = site.run(*GENERATE, "--run_checker=no").stderr
    assert f"the results in {site.root}/theirs/valid_results are left out" in said
    assert "leaves out the results of the built-in" in site.run(*GENERATE, "--extra=1").stderr


def test_a_registered_imagenet_is_not_downloaded(site):
    images = site.root / "images"
    images.mkdir()
    (images / "ILSVRC2012_val_00000001.JPEG").touch()
    site.script(
        "their-imagenet",
        tags=["get", "dataset", "imagenet", "val"],
        cache=True,
        variations={"full": {}},
        new_env_keys=["MLC_DATASET_IMAGENET_PATH"],
        env={"MLC_DATASET_IMAGENET_PATH": str(images)},
    )
    plan = ("run-mlperf,inference,_full", "--model=resnet50", "--dry_run")
    assert "ILSVRC2012_img_val.tar" in site.run(*plan).stdout
    site.run("get,dataset,imagenet,val,_full")
    done = site.run(*plan)
    assert "ILSVRC2012_img_val.tar" not in done.stdout
    assert f"using the data set in {images}" in done.stderr
    done = site.run(*plan, "--implementation=nvidia")
    assert str(images) in done.stdout + done.stderr
    (images / "val_map.txt").write_text("ILSVRC2012_val_00000001.JPEG 0\n")
    exports = site.exports("get,mlperf,inference-dataset", "--model=resnet50", "--offline")
    assert exports["MLC_DATASET_PATH"] == str(images)


def test_outdirname_gets_the_files_and_replaces_none(site):
    model = site.root / "model"
    (model / "inner").mkdir(parents=True)
    (model / "inner/weights").write_text("1")
    request = ("get,ml-model,get-ml-model", f"--source={model}", "--outdirname=out")
    assert site.exports(*request)["MLC_ML_MODEL_PATH"] == str(site.cwd / "out/model")
    placed = site.cwd / "out/model/inner/weights"
    assert placed.read_text() == "1"
    placed.unlink()
    placed.write_text("mine")
    assert "is in the way" in site.run(*request, code=1).stderr
    assert placed.read_text() == "mine"

    site.run("download-and-extract", f"--url=file://{model}/inner/weights", "--outdirname=here")
    assert (site.cwd / "here/weights").read_text() == "1"


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        ("get,dataset,cnndm,_edge,_llama3,_mlc,_r2-downloader --outdirname=o", 0, "place-files"),
        ("get,ml-model,gptj,_pytorch,_fp32,_r2-downloader --outdirname=o", 0, "place-files"),
        ("get,dataset,squad,_calib1 --outdirname=o", 2, "mlc pull repo"),
        ("process,mlperf,accuracy,_imagenet --result_dir=.", 2, "add `--dataset=PATH`"),
        ("run,accuracy,mlperf,_open-orca,_int32 --result_dir=.", 2, "--model=llama2-70b-99"),
        ("process,mlperf,accuracy,_squad --result_dir=. --dataset=.", 2, "of bert-99 holds tokens"),
        ("run-mlperf,inference --pull_changes=yes", 0, "`--pull_changes` has no effect"),
        ("run-mlperf,inference --adr.python.name=mlperf", 0, "`--adr.python.name` has no effect"),
    ],
)
def test_a_command_of_mlcommons_works_or_names_the_way(site, command, code, words):
    (site.cwd / "mlperf_log_accuracy.json").write_text("[]")
    (site.cwd / "dev-v1.1.json").write_text(
        '{"data": [{"paragraphs": [{"context": "a", "qas": '
        '[{"id": "1", "question": "q", "answers": [{"text": "a"}]}]}]}]}'
    )
    done = site.run(*command.split(), "--dry_run", code=code)
    assert words in done.stdout + done.stderr


def test_the_checker_finds_the_communitys_tree(site):
    tree, key = site.root / "their-tree", "MLC_MLPERF_INFERENCE_SUBMISSION_DIR"
    (tree / "open/Acme").mkdir(parents=True)
    tags = ["get", "mlperf", "inference", "submission", "dir"]
    site.script("their-tree", tags=tags, cache=True, new_env_keys=[key], env={key: str(tree)})
    site.run(",".join(tags))
    assert str(tree) in site.run("run,mlperf,submission,checker", "--dry_run").stdout
