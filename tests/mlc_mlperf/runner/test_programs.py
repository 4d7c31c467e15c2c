"""An outside implementation: a program that links LoadGen gets what mlcrun's harness gets."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from mlc_mlperf import logs
from tests.graphs import onnx_with_external_data
from tests.mlc_mlperf.runner.vendors import (
    COMMAND,
    HARNESS,
    RUN,
    add_device,
    add_implementation,
    add_own_benchmark,
    measure,
)

BRIEF = ("--execution_mode=valid", "--min_duration=0.3", "--min_query_count=8")


def test_it_runs_a_benchmark_that_has_no_task_and_is_named_unofficial(site):
    add_implementation(site)
    result = measure(site)
    assert site.trace() == ["performance", "accuracy"]
    assert result["metrics"]["top1"] == 73 and result["metrics"]["official"] == "no"
    assert result["folder"].match("test_results/box-acme-cpu-acme-vdefault-*/rgat-trial")
    run = result["folder"] / "offline"
    assert "rgat.Offline.min_query_count = 10" in (run / "performance/run_1/user.conf").read_text()
    assert (
        "mlcrun cannot verify the model and data set of acme"
        in (run / "accuracy/accuracy.txt").read_text()
    )
    assert "mlcrun's harness" not in (run / "README.md").read_text()
    assert not list(site.home.glob("local/cache/*/"))


def test_a_result_is_shown_again_only_while_its_plug_ins_and_their_flags_are_equal(site):
    folder = add_implementation(site)
    first = measure(site, variations=",_performance-only")
    assert "finished earlier" in measure(site, variations=",_performance-only")["said"]
    assert len(site.trace()) == 1

    tuned = measure(site, "--streams=4", "--batch_size=2", variations=",_performance-only")
    assert tuned["folder"].parent.name.endswith("-batch_size_2_streams_4")
    assert (
        measure(site, "--slip=none", variations=",_performance-only")["folder"] == first["folder"]
    )
    assert site.trace() == ["performance --streams=4 --batch=2", "performance --slip=none"]

    (folder / "notes.txt").write_text("edited")
    measure(site, "--slip=none", variations=",_performance-only")
    assert len(site.trace()) == 1
    record = json.loads((first["folder"] / "offline/mlcrun-result.json").read_text())["plugins"]
    (kept,) = (first["folder"] / "offline/plugins").iterdir()
    assert (record["implementation"]["repo"], record["implementation"]["source"]) == (
        "test-repo",
        kept.name,
    )
    assert (kept / "notes.txt").read_text() == "edited"


def test_a_result_is_not_shown_again_after_a_file_outside_its_folder_changed(site):
    program, engine, weights = (site.cwd / name for name in ("main.py", "engine", "a.data"))
    for path in (program, engine, weights):
        path.write_text(HARNESS)
    (site.cwd / "a.onnx").write_bytes(onnx_with_external_data("a.data"))
    command = [sys.executable, str(program), *COMMAND[2:], "--on={model},{engine}"]
    add_implementation(site, inputs={"engine": {"type": "path"}}, command=command)

    def is_measured():
        measure(site, "--checkpoint=a.onnx", "--engine=engine", variations=",_performance-only")
        return bool(site.trace())

    assert is_measured()
    program.write_text(HARNESS)
    assert not is_measured()
    for path in (program, engine, weights):
        path.write_text(f"{HARNESS}# edited")
        assert is_measured(), path


def test_a_device_s_code_that_is_not_python_is_named(site):
    folder = add_device(site, cards="[(]", backends={"default": "cpu"})
    assert f"{folder / 'customize.py'}:" in site.run(RUN, "--device=x1", "--dry_run", code=1).stderr


def test_it_gets_a_target_a_retry_compliance_and_resumes_after_a_crash(site):
    add_implementation(site, official_files=True)
    flags = (*BRIEF, "--compliance=yes")
    found = measure(site, *BRIEF, variations=",_performance-only")
    assert found["metrics"]["validity"] == "VALID" and site.trace()[0].startswith("timing")

    flags = (*flags, "--target_qps=1")
    crashed = measure(site, *flags, env={"CRASH_IN": "TEST01"}, code=1)
    assert "trying again" in crashed["said"] and "fell off the bus" in crashed["said"]
    assert site.trace()[-2:] == ["accuracy", "TEST01"]
    measure(site, *flags, code=None)  # on a busy machine the two speeds may differ
    assert set(site.trace()) == {"TEST01"}
    assert "TEST PASS" in (found["folder"] / "offline/TEST01/verify_accuracy.txt").read_text()


def test_a_submission_holds_the_code_as_it_was_measured_and_not_mlcrun_s(site):
    files = {".env": "KEY=1", "my notes.txt": "v1"}
    folder = add_implementation(site, files=files)
    (site.root / "sources").mkdir()
    (site.root / "sources/kernel.c").write_text("int main;")
    (folder / "src").symlink_to(site.root / "sources")
    add_device(site)
    flags = ("--device=x1", "--submitter=Acme", "--test_query_count=8")
    result = measure(site, *flags, variations=",_trial,_submission")
    tree = result["folder"].parents[2] / "trial_submission/open/Acme"
    sources = tree / "src/rgat-trial"
    kept = {path.name for path in sources.glob("plugins/*/*")}
    assert {"harness.py", "customize.py", "my_notes.txt"} <= kept and ".env" not in kept
    assert list(sources.glob("plugins/acme-*/src/kernel.c"))
    assert "mlcrun's harness" not in (sources / "README.md").read_text()
    assert not (sources / "mlcrun").exists()
    (described,) = [json.loads(path.read_text()) for path in tree.glob("systems/*.json")]
    assert (described["accelerator_model_name"], described["accelerators_per_node"]) == (
        "Acme X1",
        "2",
    )

    (folder / "my notes.txt").write_text("v2")
    measure(site, *flags, variations=",_trial,_submission")
    assert [path.read_text() for path in sources.glob("plugins/*/my_notes.txt")] == ["v2"]


def test_its_script_may_build_the_program_and_its_secret_is_in_no_file(site):
    build = """
        def run(step):
            (step.work_dir / "built.py").write_text((step.script_dir / "harness.py").read_text())
            return {"ACME_PROGRAM": str(step.work_dir / "built.py")}
    """
    add_implementation(
        site,
        inputs={"licence": {"secret": True}},
        files={"customize.py": build},
        meta={"cache": True, "new_env_keys": ["ACME_PROGRAM"]},
        command=[sys.executable, "{ACME_PROGRAM}", *COMMAND[2:], "--licence={licence}"],
    )
    measure(site, "--licence=open-sesame-123", variations=",_performance-only")
    assert site.trace() == ["performance --licence=open-sesame-123"]
    files = [path for path in site.home.rglob("*") if path.is_file()]
    assert not [path for path in files if b"open-sesame-123" in path.read_bytes()]


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        ("crash", "the card fell off the bus"),
        ("silence", "left no mlperf_log_detail.txt"),
        ("mode", "ran in the mode PerformanceOnly where accuracy was asked for"),
        ("score", "wrote no accuracy.txt"),
        ("audit", "ran TEST01 without its audit.config"),
    ],
)
def test_a_program_that_does_not_run_the_test_gives_no_result(site, slip, words):
    add_implementation(site)
    assert words in measure(site, f"--slip={slip}", "--compliance=yes", code=1)["said"]
    assert not list(site.home.glob("local/results/*/test_results/*/*/*/TEST01"))


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        (",_compliance --model=dlrm-v3", "cannot judge TEST08"),
        (",_compliance --model=mixtral-8x7b", "`facts.end_tokens`"),
        (" --model=rgat --threads=2", "`--threads` has no effect on `--implementation=acme`"),
        (" --model=rgat --framework=pytorch", "`--framework` has no effect"),
        (" --model=resnet50", "rgat"),
        (",_submission --model=rgat --division=closed", "without `--derived`"),
    ],
)
def test_what_it_cannot_do_is_refused_in_the_plan(site, request_, words):
    add_implementation(site)
    done = site.run(*f"{RUN}{request_}".split(), "--implementation=acme", "--dry_run", code=2)
    assert words in done.stderr


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"command": None}, "lacks the key `command`"),
        ({"command": "./run"}, "`facts.command` must be a list"),
        ({"comand": ["x"]}, "did you mean `command`?"),
        ({"command": ["sh", "{senario}"]}, "has `{senario}`, which is unknown"),
        ({"command": ["{folder}/run.sh"]}, "run.sh`, which is not there"),
        ({"command": ["{folder}/harness.py"]}, "which is not executable"),
        ({"command": ["/opt/acme/absent"]}, "`/opt/acme/absent`, which is not there"),
        ({"command": ["./harness.py"]}, "which is a relative path"),
        ({"command": ["acme-harness"]}, "which is not on PATH"),
        ({"command": ["sh", "{ACME_PROGRAM}"]}, "which the script does not export"),
        ({"runner": "reference"}, "only for built-in"),
        ({"backend": "nothing"}, "`facts.backend` must be one of"),
    ],
)
def test_a_broken_implementation_is_named_and_disturbs_no_other(site, facts, words):
    folder = add_implementation(site, **facts)
    said = measure(site, code=1)["said"]
    assert words in said and str(folder / "meta.yaml") in said
    assert str(folder) not in site.run(RUN, "--dry_run").stderr


def test_its_flags_are_axes_of_a_sweep(site):
    add_implementation(site)
    request = (f"{RUN},_performance-only", "--implementation=acme", "--model=rgat")
    done = site.mlc(*request, "--exp.streams,=1,2", command="mlce")
    assert site.trace() == ["performance --streams=1", "performance --streams=2"]
    assert "samples_per_second" in done.stdout


def test_a_lock_replays_it_and_tells_when_it_was_edited(site):
    folder = add_implementation(site)
    measure(site, "--streams=3", "--rerun", "--lock=lock.json", variations=",_performance-only")
    site.mlc("replay", "lock.json", "--strict")
    assert site.trace() == ["performance --streams=3"] * 2
    (folder / "harness.py").write_text("")
    assert "acme" in site.mlc("replay", "lock.json", "--strict", code=1).stderr
    assert site.trace() == []


def test_a_benchmark_of_one_s_own_has_its_own_rules_and_is_never_an_mlperf_result(site):
    add_own_benchmark(site, rules={"scenarios": ["Server"], "latency_ms": 250})
    add_implementation(
        site, inputs={"model": {"choices": ["sorting", "rgat"]}}, official_files=True
    )
    result = measure(site, "--target_qps=200", model="sorting")
    assert result["metrics"]["official"] == "no" and result["folder"].name == "sorting-unofficial"
    log = logs.read_detail(result["folder"] / "server/performance/run_1" / logs.DETAIL)
    assert log.number("effective_target_latency_ns") == 250e6
    refused = measure(site, model="sorting", variations=",_submission", code=2)
    assert "not an MLPerf benchmark" in refused["said"]

    beside = measure(site, "--test_query_count=8", variations=",_submission")
    assert "sorting-unofficial/server is left out" in beside["said"]


def test_a_loadgen_of_another_round_is_named_and_stops_a_submission(site):
    add_implementation(site)
    assert measure(site, variations=",_r5.1")["said"].count("without the seeds of round v5.1") == 1
    flags = (*BRIEF, "--target_qps=500")
    assert "seeds" in measure(site, *flags, variations=",_r5.1,_submission", code=1)["said"]
    assert not list(site.home.glob("local/results/v5.1/valid_results/*/*/*/performance"))


def test_a_program_that_ignores_its_target_is_named_and_stops_a_submission(site):
    add_implementation(site)
    words = "ran with target_qps = 250 where user.conf asks for"
    assert words in measure(site, "--slip=rate", variations=",_performance-only")["said"]
    flags = (*BRIEF, "--slip=rate", "--target_qps=500")
    assert words in measure(site, *flags, variations=",_submission", code=1)["said"]


def test_it_names_its_own_frameworks_and_precisions(site):
    inputs = {"framework": {"choices": ["acme-rt", "pytorch"]}, "precision": {"choices": ["fp4"]}}
    add_implementation(site, inputs=inputs, command=[*COMMAND, "{framework}", "{precision}"])
    for flags in ([], ["--framework=pytorch", "--precision=fp4"]):
        measure(site, *flags, variations=",_performance-only")
    assert site.trace() == ["performance acme-rt fp4", "performance pytorch fp4"]


def test_a_benchmark_is_known_by_each_of_its_spellings(site):
    add_implementation(site)  # which lists the checker's
    folder = measure(site, model="sdxl", variations=",_performance-only")["folder"]
    conf = (folder / "offline/performance/run_1/user.conf").read_text()
    assert folder.name == "sdxl-trial" and "stable-diffusion-xl.Offline." in conf


def test_a_benchmark_with_no_task_fetches_no_model_for_a_command_that_names_one(site):
    add_implementation(site, backend="onnxruntime", command=[*COMMAND, "--model={model}"])
    (site.cwd / "weights").touch()
    measure(site, "--checkpoint=weights", variations=",_performance-only")
    assert site.trace() == [f"performance --model={site.cwd / 'weights'}"]


@pytest.mark.parametrize(
    ("model", "dice", "tiers"),
    [("3d-unet-99.9", 0.862, 2), ("3d-unet-99", 0.862, 2), ("3d-unet-99", 0.855, 1)],
)
def test_one_run_fills_both_accuracy_tiers_if_it_qualifies(site, model, dice, tiers):
    add_implementation(site, inputs={"model": {}})
    flags = ("--both_tiers", "--scenario=Offline", "--test_query_count=8", "--submitter=Acme")
    env = {"SCORE": f"Accuracy: mean = {dice}"}
    result = measure(site, *flags, model=model, variations=",_trial,_submission", env=env)
    assert site.trace() == ["performance", "accuracy"]
    tree = result["folder"].parents[2] / "trial_submission/open/Acme"
    mapping = json.loads((tree / "model_mapping.json").read_text())
    assert {path.name for path in tree.glob("results/*/3d-unet*")} == set(mapping)
    assert len(set(mapping.values())) == tiers
    assert ("its accuracy is too low" in result["said"]) == (tiers == 1)


def test_the_printed_command_rebuilds_a_remote_system_s_tree_without_measuring(site):
    add_implementation(site)
    flags = ["--implementation=acme", "--model=rgat", "--device=remote", "--submitter=Acme"]
    said = site.run(f"{RUN},_trial,_submission", *flags, "--execution_mode=test").stdout
    path = Path(re.search("Fill them in: (.*)", said)[1])
    path.write_text(json.dumps(json.loads(path.read_text()) | {"accelerator_model_name": "X9"}))
    assert site.trace()
    site.run(*shlex.split(re.search("mlcr (generate.*)", said)[1]))
    (described,) = site.home.glob("local/results/*/trial_submission/open/Acme/systems/*.json")
    assert '"X9"' in described.read_text() and not site.trace()
