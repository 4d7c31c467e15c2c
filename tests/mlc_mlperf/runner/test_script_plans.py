"""The run script through the command line, as far as it goes without a model."""

import json
import re
import shlex

import pytest
import yaml

from mlc_mlperf import rounds
from mlc_mlperf.runner import planner, system_flags
from tests.file_server import FileServer
from tests.site import ROOT

RUN = "run-mlperf,inference"
META = yaml.safe_load((ROOT / "script/run-mlperf-inference/meta.yaml").read_text())


def dry(site, *flags, tags=RUN, code=0):
    done = site.run(f"--tags={tags}", *flags, "--dry_run", code=code)
    return " ".join((done.stderr + done.stdout).split())


def test_the_script_offers_every_round():
    offered = {name for name, body in META["variations"].items() if body.get("group") == "round"}
    assert offered == {f"r{name[1:]}{dev}" for name in rounds.round_names() for dev in ("", "-dev")}


def test_the_planner_names_only_declared_flags():
    tables = {**vars(planner), **vars(system_flags)}
    named = [value for name, value in tables.items() if name.endswith("_FLAGS")]
    flags = {flag for group in named if group is not planner.TARGET_FLAGS for flag in group}
    assert flags <= {*META["inputs"], "beam_size"}


def test_the_main_command_s_plan(site):
    done = site.run(f"--tags={RUN}", "--model=gptj-99", "--dry_run")
    assert "Trial run, not an MLPerf result" in done.stderr.splitlines()[0]
    assert done.stdout.count("Trial run, not an MLPerf result") == 1
    for words in ("SmolLM2-135M-Instruct", "mlcommons-loadgen 5.0.17", "score-mlperf-accuracy"):
        assert words in done.stdout
    assert not list(site.cwd.iterdir())
    assert not list(site.home.glob("local/cache/*/"))


def test_a_plan_without_an_accuracy_run_leaves_nothing_undecided(site):
    assert "undecided" not in dry(site, tags=f"{RUN},_performance-only")


def test_an_official_plan_states_its_downloads(site):
    text = dry(site, "--model=bert-99", "--framework=openvino", tags=f"{RUN},_official")
    for words in ("model.onnx", "vocab.txt", "dev-v1.1.json", "convert-mlperf-inference-model"):
        assert words in text
    assert "Trial" not in text


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--model=gptj-98"], "did you mean `gptj-99`"),
        (["--batchsize=2"], "`--batch_size`"),
        (["--batch_size=0"], "at least 1"),
        (["--beam_size=2"], "is a flag of `--model=gptj-99"),
        (["--model=sdxl"], "template,mlperf-implementation"),
        (
            ["--implementation=nvidia", "--device=cpu"],
            "no device `cpu` for `--implementation=nvidia",
        ),
        (["--implementation=nvidia", "--model=llama3_1-8b"], "can be resnet50, bert-99"),
        (["--use_graphs"], "is a flag of `--implementation=nvidia`"),
        (["--power=yes"], "community library"),
    ],
)
def test_bad_usage(site, flags, words):
    assert words in dry(site, *flags, code=2)


@pytest.mark.parametrize(
    ("content", "words"), [(None, "cannot read the data set"), ('[{"input": 1}]', "article 1")]
)
def test_a_bad_data_set_stops_the_run_before_any_download(site, content, words):
    if content:
        (site.cwd / "data.json").write_text(content)
    done = site.run(f"--tags={RUN}", "--model=gptj-99", "--dataset=data.json", "--offline", code=1)
    assert words in done.stderr
    assert not list(site.home.glob("local/cache/*/"))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--results_dir=saved/model.onnx/results"], "model.onnx` is not a folder"),
        (["--checkpoint=saved"], "saved/model.onnx`?"),
        (["--checkpoint=hub"], "hub/snapshots/abc`?"),
        (["--checkpoint=hub/weights.bin", "--model=gptj-99"], "is one file"),
        (["--checkpoint=saved/model.onnx", "--model=bert-99", "--tokenizer=no"], "no tokenizer at"),
    ],
)
def test_a_path_that_cannot_serve_stops_the_run_before_any_download(site, flags, words):
    for name in ("saved/model.onnx", "hub/snapshots/abc/config.json", "hub/weights.bin"):
        (site.cwd / name).parent.mkdir(parents=True, exist_ok=True)
        (site.cwd / name).write_text("{}")
    assert words in site.run(f"--tags={RUN}", *flags, "--offline", code=1).stderr
    assert not list(site.home.glob("local/cache/*/"))


def test_another_tokenizer_makes_another_model(site):
    for name in ("model.onnx", "cased.txt", "uncased.txt"):
        (site.cwd / name).write_text(name)
    flags = ["get,mlperf,inference-model", "--model=bert-99", "--checkpoint=model.onnx"]
    models = [site.exports(*flags, f"--tokenizer={name}.txt") for name in ("cased", "uncased")]
    assert len({json.loads(model["MLC_ML_MODEL_INFO"])["identity"] for model in models}) == 2


def test_imagenet_s_own_images_get_the_official_labels(site):
    (site.cwd / "ILSVRC2012_val_00000001.JPEG").touch()
    text = dry(site, "--imagenet_path=.", tags=f"{RUN},_full")
    assert "caffe_ilsvrc12" in text and "ILSVRC2012_img_val.tar" not in text


def test_a_gated_model_asks_for_a_token_before_any_download(site):
    with FileServer() as hub:
        env = {"HF_TOKEN": "", "HF_HOME": str(site.root), "HF_ENDPOINT": hub.url}
        done = site.run("get,mlperf,inference-model", "--model=llama3_1-8b", env=env, code=1)
    assert "HF_TOKEN" in done.stderr
    assert "members only" in done.stderr and "`--checkpoint=PATH`" in done.stderr
    assert not hub.requests


@pytest.mark.parametrize(
    ("flags", "batch", "words"),
    [
        (["--gpu_memory=22"], 64, "24"),
        (["--gpu_memory=60"], 128, "the default for 48 GiB cards"),
        (["--gpu_memory=95"], 256, "the default for 80 GiB cards"),
        (["--gpu_memory=80", "--batch_size=3"], 3, "batch size"),
    ],
)
def test_batch_size_rows(site, flags, batch, words):
    text = dry(site, "--model=bert-99", "--device=cuda", *flags).replace(":", "")
    assert f"Offline batch size {batch} " in f"{text} "
    assert words in text


def test_a_user_s_checkpoint_counts_towards_the_memory_needed(site):
    with (site.cwd / "huge.onnx").open("wb") as file:
        file.truncate(10**9)
    assert re.search(r"memory 3(\.0)? GB", dry(site, "--checkpoint=huge.onnx", "--num_workers=3"))


@pytest.mark.parametrize(
    ("tags", "file"),
    [
        ("get,ml-model,gptj", "gpt-j-model-checkpoint"),
        ("get,ml-model,bert-large,_pytorch", "model.pytorch"),
        ("get,ml-model,resnet50,_tf", "resnet50_v1.pb"),
        ("get,dataset,cnndm,_llama3,_edge", "sample-cnn-eval-5000"),
        ("get,dataset,squad", "dev-v1.1.json"),
        ("get,dataset,imagenet,_full", "ILSVRC2012_img_val.tar"),
    ],
)
def test_the_community_s_tags_reach_the_official_files(site, tags, file):
    assert file in dry(site, tags=tags)


def test_a_user_s_row_adds_a_gpu(site):
    row = {"gpu_memory.272,bert,offline": {"env": {"MLC_MLPERF_BATCH_SIZE": 777}}}
    path = site.home / "local/extends/my-gpu.yaml"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"extends": "app-mlperf-inference-reference", "variations": row}))
    assert "777" in dry(site, "--model=bert-99", "--device=cuda", tags=f"{RUN},_gpu_memory.268")


def test_every_real_command_plans_or_says_what_the_library_lacks(site, shared):
    for line in (shared / "mlperf/commands.txt").read_text().splitlines():
        if "run-mlperf" not in line and "generate-run-cmds" not in line:
            continue
        command, *args = shlex.split(line)
        done = site.mlc(*args, "--dry_run", command=command, code=None)
        if done.returncode:
            assert "the built-in library has no" in done.stderr, (line, done.stderr)
            assert "mlc pull repo" in done.stderr
            assert len(done.stderr.splitlines()) <= 6, (line, done.stderr)
        else:
            assert "execution mode" in done.stdout, (line, done.stdout)


def test_scoring_a_scenario_s_folder_points_to_its_accuracy_run(site):
    (site.cwd / "offline/accuracy").mkdir(parents=True)
    done = site.run("score-mlperf-accuracy", "--result_dir=offline", code=1)
    assert "offline/accuracy`?" in done.stderr


@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        (["--model=bert-99"], 2, "`--model` needs `--dataset`"),
        (["--tokenizer=."], 2, "`--tokenizer` needs `--model` and `--dataset`"),
        (["--model=gptj-99", "--dataset=."], 2, "give `--tokenizer`"),
        (["--model=resnet50", "--dataset=."], 1, "there is no mlperf_log_accuracy.json"),
    ],
)
def test_a_slip_in_scoring_another_s_log_builds_no_environment(site, flags, code, said):
    (site.cwd / "cnn_eval.json").write_text('[{"input": "a", "output": "b"}]')
    (site.cwd / "val_map.txt").write_text("cnn_eval.json 0\n")
    assert said in site.run("score-mlperf-accuracy", "--result_dir=.", *flags, code=code).stderr
    assert not list(site.home.glob("local/cache/get-python-env*"))
