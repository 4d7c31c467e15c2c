"""The run script from end to end, with real models and real LoadGen."""

import hashlib
import json
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from mlc_mlperf import logs, rounds
from mlc_mlperf.runner import layout
from tests.file_server import FileServer
from tests.site import wait_until

pytestmark = pytest.mark.model
RUN = "run-mlperf,inference"


def run(site, *flags, variations="", **options):
    """Returns the result under `-j`, with the model's folder and the messages added."""
    flags = [f"--results_dir={site.root / 'results'}", "--threads=1", *flags, "-j"]
    done = site.run(f"--tags={RUN}{variations}", *flags, **options)
    result = json.loads(done.stdout)
    folder = result.get("new_env", {}).get("MLC_MLPERF_MODEL_RESULTS_DIR", "")
    return {**result, "folder": Path(folder), "said": done.stderr}


def test_the_main_command(model_site):
    flags = ["--model=gptj-99", "--test_query_count=1", f"--results_dir={model_site.root}/results"]
    flags.append("--threads=1")
    first = model_site.run(f"--tags={RUN}", *flags)
    lines = first.stdout.splitlines()
    assert lines[0] == lines[-1]
    assert lines[0].startswith("Trial run, not an MLPerf result: stand-in model HuggingFaceTB/")
    assert "ROUGE-1" in first.stdout and "_full,_r5.0 --model=gptj-99" in first.stdout
    (folder,) = model_site.root.glob("results/test_results/*-mlcrun-cpu-*/gptj-99-trial/offline")
    assert "'rouge1': " in (folder / "accuracy/accuracy.txt").read_text()
    assert lines[0] in (folder / "accuracy/accuracy.txt").read_text()
    assert not list(model_site.cwd.iterdir())

    again = model_site.run(f"--tags={RUN}", *flags)
    assert again.stdout == first.stdout
    assert "--rerun" in again.stderr

    (folder / "accuracy/accuracy.txt").unlink()
    scores = model_site.exports("score-mlperf-accuracy", f"--result_dir={folder}/accuracy")
    assert scores["MLC_MLPERF_SCORE_ROUGE1"] in first.stdout


@pytest.mark.parametrize("rules", rounds.all_rounds(), ids=rounds.round_names())
def test_each_round_runs_with_its_own_seeds(model_site, rules):
    variations = f",_performance-only,_r{rules.name[1:]}"
    result = run(model_site, "--test_query_count=1", "--batch_size=1", variations=variations)
    log = logs.read_detail(result["folder"] / "offline/performance/run_1" / logs.DETAIL)
    assert log.seeds() == rules.seeds


def test_a_rehearsal_of_a_submission_ends_in_a_checked_tree(model_site):
    flags = ["--scenario=Offline", "--test_query_count=5", "--submitter=Example", "--status=rdi"]
    flags += ["--hw_notes_extra=Water cooled"]
    result = run(model_site, *flags, variations=",_trial,_submission")
    assert result["metrics"]["top1"] == 100
    tree = model_site.root / "results/trial_submission/open/Example"
    (description,) = [json.loads(path.read_text()) for path in tree.glob("systems/*.json")]
    assert (description["status"], description["hw_notes"]) == ("rdi", "Water cooled")
    assert (
        "resnet50-trial"
        in (tree.parents[1].with_name("trial_submission_summary") / "summary.csv").read_text()
    )


def test_the_official_gptj_path_against_a_local_server(model_site, tmp_path):
    env = model_site.exports("get,python-env", "--sets=pytorch,text,datasets")
    maker = Path(__file__).with_name("tiny_gptj.py")
    subprocess.run([env["MLC_PYTHON_BIN_WITH_PATH"], maker, tmp_path], check=True)
    with FileServer() as server:
        listing = ""
        for path in (tmp_path / "model").iterdir():
            server.add(f"/gpt-j/checkpoint-final/{path.name}", path.read_bytes())
            listing += f"{hashlib.md5(path.read_bytes()).hexdigest()}  {path.name}\n"
        index = "/inference.mlcommons-storage.org/metadata/gpt-j-model-checkpoint"
        server.add(f"{index}.uri", f"{server.url}/gpt-j/checkpoint-final\n")
        server.add(f"{index}.md5", listing)
        server.add(
            "/huggingface.co/datasets/abisee/cnn_dailymail/resolve/main/"
            "3.0.0/validation-00000-of-00001.parquet",
            (tmp_path / "validation.parquet").read_bytes(),
        )
        flags = ["--model=gptj-99", f"--mirror={server.url}", "--test_query_count=2", "--threads=1"]
        flags += [f"--results_dir={tmp_path / 'official'}", f"--tags={RUN},_official", "-j"]
        command = [sys.executable, maker.with_name("with_tiny_gptj.py"), tmp_path / "model"]
        done = subprocess.run(
            [*command, "run", "script", *flags], env=model_site.env, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["metrics"]["official"] == "yes"
    (folder,) = tmp_path.glob("official/test_results/*/gptj-99/offline")
    origins = json.loads((folder / "mlcrun-result.json").read_text())["origins"]
    assert set(origins.values()) == {"official download"}
    workload = json.loads((folder / "accuracy/mlcrun-scoring.json").read_text())["workload"]

    flags = [f"--checkpoint={workload['model']}", f"--dataset={workload['dataset']}"]
    flags += ["--model=gptj-99", "--test_query_count=2", "--derived"]
    folder = run(model_site, *flags, variations=",_official")["folder"]
    result = json.loads((folder / "offline/mlcrun-result.json").read_text())
    assert (folder.name, result["official"], result["short"]) == ("gptj-99", True, True)
    assert "derived" in result["origins"]["model"] and "count" in result["origins"]["data set"]
    assert "beams: `4`" in (folder / "offline/README.md").read_text()


def test_an_official_file_with_the_wrong_bytes_is_refused(site):
    with FileServer() as server:
        server.add("/zenodo.org/record/4735647/files/resnet50_v1.onnx", "not a model")
        flags = ["--model=resnet50", f"--mirror={server.url}"]
        done = site.run("get,mlperf,inference-model", *flags, code=1)
    assert "f6a4da60cd5f084d97efc2c1ddb10beb" in done.stderr


def test_what_the_user_s_python_lacks_is_named(model_site):
    result = run(model_site, "--model=bert-99", f"--python={sys.executable}", code=1)
    assert "torch" in result["said"]


def test_a_run_killed_while_it_scores_is_finished_by_the_next(model_site):
    """The new log is in place by then, and the scored run that it replaced is kept aside."""
    flags, variations = ["--test_query_count=2"], ",_accuracy-only"
    folder = run(model_site, *flags, variations=variations)["folder"] / "offline"
    previous = layout.work_folder(folder) / "previous/accuracy"
    request = [f"--tags={RUN}{variations}", f"--results_dir={model_site.root / 'results'}"]
    with model_site.start("run", "script", *request, "--threads=1", *flags, "--rerun") as process:
        wait_until(previous.exists)
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    assert (previous / "accuracy.txt").exists()

    again = run(model_site, *flags, variations=variations)
    assert again["metrics"]["top1"] == 100 and "finished earlier" in again["said"]
    assert not list(folder.rglob(".*"))
    run(model_site, *flags, "--clean", variations=variations)
    assert not previous.exists()


def test_another_harness_s_imagenet_log_is_scored(model_site):
    (model_site.cwd / "a.jpg").touch()
    (model_site.cwd / "val_map.txt").write_text("a.jpg 1\na.jpg 2\n")
    log = [{"qsl_idx": index, "data": struct.pack("<f", 1).hex()} for index in range(2)]
    (model_site.cwd / logs.ACCURACY).write_text(json.dumps(log))
    flags = ["--result_dir=.", "--model=resnet50", "--dataset=val_map.txt"]
    assert (
        model_site.exports("score-mlperf-accuracy", *flags)["MLC_MLPERF_SCORE_ACCURACY"] == "50.0"
    )
