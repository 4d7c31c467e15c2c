"""The four scripts, through the command line."""

import csv
import io
import json
import os
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from mlc_mlperf.submission.defaults import find_tree, tree_for
from tests.file_server import FileServer
from tests.mlc_mlperf.submission import samples
from tests.mlc_mlperf.submission.samples import RUN_LOG, edit_log, write
from tests.nvidia_smi import card, plug_in

GENERATE = "--tags=generate,mlperf,inference,submission"
CHECK = "--tags=run,mlperf,inference,submission,checker"
FOLDERS = ("--results_dir=runs", "--submission_dir=tree")
SUMMARIES = {f"summary.{suffix}" for suffix in ("csv", "html", "json", "xlsx")}
STAND_IN = (
    "import sys\nprint('ERROR:main:' + ' '.join(sys.argv[3:5] + sys.argv[7:]))\nsys.exit({})\n"
)


def add_results(folder, version="v5.0"):
    models = {"bert-99": ["Offline", "SingleStream"]}
    return samples.write_system(folder / "valid_results", version, models)


def test_one_command_lays_out_checks_reports_and_packs(site):
    add_results(site.cwd / "runs")
    flags = ("--submitter=Acme", "--division=closed", "--clean", "--tar=yes", "--quiet")
    out = site.run(GENERATE, *FOLDERS, *flags, "--offline").stdout
    assert "2 results on 1 system accepted for v5.0" in out and "has not run" in out
    assert set(os.listdir(site.cwd)) == SUMMARIES | {
        "runs",
        "tree",
        "tree_logs",
        "submission.tar.gz",
    }
    with tarfile.open(site.cwd / "submission.tar.gz") as archive:
        assert "closed/Acme/systems/box.json" in archive.getnames()


def test_the_scripts_find_the_homes_results_and_tree(site):
    add_results(site.home / "local/results/v5.0")
    site.run(GENERATE, "--skip_truncation", "--run_checker=no")
    assert os.listdir(site.cwd) == []
    refused = site.run(CHECK, "--tar", code=1)
    assert "accuracy/truncated" in refused.stdout and "no archive" in refused.stderr
    assert "4 of 4" in site.run("--tags=accuracy,truncate,mlc").stdout
    result = json.loads(site.run(CHECK, "--summary_dir=reports", "-j").stdout)
    assert result["metrics"]["results"] == 2
    assert set(os.listdir(site.cwd / "reports")) == SUMMARIES

    home = site.home / "local/results/v5.0"
    real = samples.snapshot(home / "submission")
    shutil.copytree(home / "valid_results", home / "test_results")
    assert tree_for(home / "valid_results", True, home).name == "submission"
    edit_log(home / "test_results/box/bert-99/Offline" / RUN_LOG, effective_min_duration_ms=0)
    done = site.run(GENERATE, "--run_style=test", "--short_run", "--division=open", "--clean")
    assert "a tree of its own" in done.stderr
    assert samples.snapshot(home / "submission") == real
    trees = [find_tree(None, None, home.parent, short_run)[0].name for short_run in (False, True)]
    assert trees == ["submission", "rehearsal_submission"]
    shutil.rmtree(home / "submission")
    assert tree_for(home / "test_results", True, home).name == "submission"


@pytest.mark.parametrize("script", [CHECK, "--tags=accuracy,truncate,mlc"])
def test_a_tree_with_nothing_to_work_on_names_the_flag_to_change(site, script):
    add_results(site.cwd / "runs")
    site.run(GENERATE, *FOLDERS)
    for flags, words in [
        ((FOLDERS[1], "--submitter=example"), "--submitter one of Example"),
        (("--submission_dir=tree/closed",), "the folder that holds `closed`"),
        (("--submission_dir=runs",), "makes a tree of them"),
    ]:
        refused = site.run(script, *flags, code=1)
        assert words in refused.stdout + refused.stderr


def test_a_rejected_tree_is_set_aside_and_the_old_one_stays_whole(site):
    run = add_results(site.cwd / "runs") / "bert-99/Offline"
    site.run(GENERATE, *FOLDERS)
    write(site.cwd / "tree/closed/Example/measurements/box/notes.md", "mine")
    source = write(site.cwd / "tree/closed/Example/code/bert-99/main.py", "pass")
    before = [samples.snapshot(site.cwd / name) for name in ("tree", "tree_logs")]
    edit_log(run / RUN_LOG, result_validity="INVALID")
    write(run / samples.ACCURACY_LOG, samples.responses(500))

    refused = site.run(GENERATE, *FOLDERS, code=1)
    (aside,) = site.cwd.glob("tree_logs/rejected-*")
    (named,) = re.findall("^problem: (.*)", refused.stdout, re.MULTILINE)
    assert Path(named).is_relative_to(aside) and "INVALID" in Path(named).read_text()
    assert "was not changed" in refused.stderr and "they are now in" not in refused.stderr
    assert json.loads((site.cwd / "summary.json").read_text())["submission_dir"] == str(aside)
    (aside / source.relative_to(site.cwd / "tree")).write_text("edited")
    shutil.rmtree(aside)
    assert [samples.snapshot(site.cwd / name) for name in ("tree", "tree_logs")] == before
    assert not list(site.cwd.glob(".*"))

    site.run(GENERATE, *FOLDERS, "--run_checker=no")
    assert "performance/valid" in site.run(CHECK, FOLDERS[1], code=1).stdout


def test_a_short_run_passes_the_open_division_only_on_request(site):
    run = add_results(site.cwd / "runs") / "bert-99/Offline"
    edit_log(run / RUN_LOG, effective_min_duration_ms=0)
    assert "--short_run" in site.run(GENERATE, *FOLDERS, "--division=open", code=1).stdout
    assert "MLCommons refuses them" in site.run(f"{CHECK},_short-run", FOLDERS[1]).stdout


def test_preprocessing_lists_its_changes(site):
    edit_log(
        add_results(site.cwd / "runs") / "bert-99/Offline" / RUN_LOG, result_validity="INVALID"
    )
    out = site.run(GENERATE, *FOLDERS, "--preprocess_submission=yes").stdout
    assert (
        "dropped closed/box/bert-99/Offline" in out and "inferred closed/box/bert-99/Offline" in out
    )
    with (site.cwd / "summary.csv").open() as file:
        assert [row["inferred"] for row in csv.DictReader(file)] == ["1", "0"]


@pytest.mark.parametrize(
    ("flag", "words", "code"),
    [
        ("--submitter_id=1", "never uploads", 2),
        ("--submitter=Two words", "--submitter=Two_words", 2),
        ("--version=v3.1", "v4.1", 2),
        ("--extra_checker_args=--skip-all", "has no option", 2),
        ("--mirror=file:///mirror", "no effect alone", 2),
        ("--output_dir=runs/valid_results", "--output_dir", 2),
        ("--run_style=test", "--run_style=valid", 1),
        ("--execution_mode=fast", "no `fast_results`", 1),
        ("--official_checker=runs", "mlcommons/inference", 1),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(site, flag, words, code):
    add_results(site.cwd / "runs")
    before = samples.snapshot(site.cwd)
    assert words in site.run(GENERATE, *FOLDERS, flag, code=code).stderr
    assert samples.snapshot(site.cwd) == before


@pytest.mark.parametrize(
    "command",
    [
        "generate,inference,submission --clean --preprocess_submission=yes --run-checker --tar=yes "
        "--env.CM_TAR_OUTFILE=mine.tar.gz --env.CM_DETERMINE_MEMORY_CONFIGURATION=yes",
        "run,mlperf,submission,checker,inference --submission_dir=tree --tar=yes "
        "--submission_tar_file=mine.tar.gz",
    ],
)
def test_a_dry_run_needs_no_results_and_writes_nothing(site, command):
    planned = site.mlc(*command.split(), "--dry_run", command="mlcr")
    assert "mine.tar.gz" in planned.stdout + planned.stderr
    assert os.listdir(site.cwd) == []


def test_the_official_checker_has_the_last_word(site):
    add_results(site.cwd / "runs")
    write(site.cwd / "theirs/tools/submission/submission_checker.py", STAND_IN.format(1))
    flags = ("--official_checker=theirs", "--extra_checker_args=--skip-power-check")
    refused = site.run(GENERATE, *FOLDERS, *flags, code=1)
    assert "--version v5.0 --skip-power-check" in refused.stdout
    assert "MLCommons' checker rejects" in refused.stderr
    assert "accepted" not in refused.stdout
    # There was no result to displace the first time.
    assert (site.cwd / "tree/closed").is_dir() and "was not changed" not in refused.stderr
    assert "was not changed" in site.run(GENERATE, *FOLDERS, *flags, code=1).stderr


def test_fetch_takes_the_rounds_revision(site):
    add_results(site.cwd / "runs")
    content, program = io.BytesIO(), STAND_IN.format(0).encode()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        member = tarfile.TarInfo("inference-5e90/tools/submission/submission_checker.py")
        member.size = len(program)
        archive.addfile(member, io.BytesIO(program))
    revision = "5e9039561c8f3e3851b0a98c3e4035e2a7469cca"
    path = f"/github.com/mlcommons/inference/archive/{revision}.tar.gz"
    with FileServer() as server:
        url = server.add(path, content.getvalue()).removesuffix(path)
        site.run(GENERATE, *FOLDERS, "--official_checker=fetch", f"--mirror={url}/gone", code=1)
        assert os.listdir(site.cwd) == ["runs"]
        out = site.run(GENERATE, *FOLDERS, "--official_checker=fetch", f"--mirror={url}")
    assert "MLCommons' checker (5e903956) accepts" in out.stdout


def test_a_gpu_that_hides_its_memory_is_described_and_runs_with_the_flag(site):
    plug_in(site, card("NVIDIA H200", "[Insufficient Permissions]"))
    fields = json.loads(site.exports("get,mlperf,sut,description", "--save=no")["MLC_SUT_META"])
    assert fields["accelerator_model_name"] == "NVIDIA H200"
    assert fields["accelerator_memory_capacity"] == "not detected"
    request = ("run-mlperf,inference", "--model=gptj-99", "--device=cuda", "--dry_run")
    assert "--gpu_memory=80" in site.run(*request, code=1).stderr
    site.run(*request, "--gpu_memory=80")


def test_this_machine_is_described_in_a_file(site):
    site.run("--tags=get,mlperf,sut,description", "--hw_name=box", "--output=box", "--device=cpu")
    fields = json.loads((site.cwd / "box/system_meta.json").read_text())
    assert (fields["system_name"], fields["accelerators_per_node"]) == ("box", "0")
    assert int(fields["host_processor_core_count"]) >= 1
