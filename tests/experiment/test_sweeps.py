import csv
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.site import alive, wait_until
from tests.sweeps import (
    files_holding,
    shell_script,
    square_script,
    started,
    sweep_rows,
    traced,
)


def test_a_sweep_runs_the_product_and_then_only_what_is_new(site):
    square_script(site)
    rows = sweep_rows(site, "t,square", "--exp.mode,=a,b", "--exp.n=1:8:7")
    assert [(*row["config"].values(), row["metrics"]["square"]) for row in rows] == [
        ("a", "1", 1),
        ("a", "8", 64),
        ("b", "1", 1),
        ("b", "8", 64),
    ]
    assert {"cpu", "memory_gib", "gpu", "os", "packages"} <= set(rows[0]["environment"])
    assert len(site.trace()) == 4
    site.mlc("square,t", "--exp.n,=1,3", "--exp.mode=a", command="mlce")
    assert site.trace() == ["3 a"]
    assert "5 done" in site.mlc("show", "experiment").stdout
    site.mlc("t,square", "--exp.n=1", "--exp.mode=a", "--exp_rerun", command="mlce")
    assert site.trace() == ["1 a"]
    assert not list(site.cwd.iterdir())


def test_points_that_die_by_signals_become_rows_and_are_tried_again(site):
    run = 'echo "$X" >>"$TRACE"; echo "before $X"; [ -e "$TRACE.mended" ] || kill -$X $$'
    shell_script(site, "die", run)
    sweep = ("t,die", "--exp.x,=6,9,0,11")
    rows = sweep_rows(site, *sweep, code=1)
    assert [row["signal"] for row in rows] == ["SIGABRT", "SIGKILL", "", "SIGSEGV"]
    for row, word in zip(rows, ["aborted", "memory", "", "crashed"], strict=True):
        assert word in row["cause"]
        assert f"before {row['config']['x']}" in Path(row["log"]).read_text()
    site.trace()
    (site.root / "trace.mended").touch()
    assert {row["status"] for row in sweep_rows(site, *sweep)} == {"done"}
    assert site.trace() == ["6", "9", "11"]


def test_a_point_whose_engine_dies_leaves_a_row_and_no_process(site):
    code = """
        import os, subprocess

        def run(step):
            orphan = subprocess.Popen(["sleep", "600"], start_new_session=True)
            with open(os.environ["TRACE"], "a") as trace:
                print(orphan.pid, file=trace)
            os.kill(os.getpid(), step.inputs["n"])
    """
    site.script("die", customize=code, sealed=True, inputs={"n": {"type": "int"}})
    rows = sweep_rows(site, "t,die", "--exp.n,=6,9,11", code=1)
    assert [row["signal"] for row in rows] == ["SIGABRT", "SIGKILL", "SIGSEGV"]
    wait_until(lambda: not any(map(alive, traced(site))))


# Runs `mlc` with a clock for points that stands still until one has logged "stuck".
WITH_OWN_CLOCK = """
import itertools, os, pathlib, sys, time, types
from mlc.cli.main import main
from mlc.experiment import point

def clock(seconds=itertools.count(1)):
    logs = pathlib.Path(os.environ["MLC_REPOS"]).glob("local/experiment/*/points/*/output.log")
    return next(seconds) if any("stuck" in log.read_text() for log in logs) else 0

point.time = types.SimpleNamespace(monotonic=clock, sleep=time.sleep, time=time.time)
sys.exit(main(sys.argv[1:]))
"""


def test_a_point_that_hangs_is_stopped_with_all_that_it_started(site):
    shell_script(site, "hang", 'setsid sleep 600 & echo $! >>"$TRACE"; echo stuck; wait')
    sweep = ["experiment", "script", "t,hang", "--exp_timeout=3", "-j"]
    argv = [sys.executable, "-c", WITH_OWN_CLOCK, *sweep]
    done = subprocess.run(argv, cwd=site.cwd, env=site.env, stdout=subprocess.PIPE)
    assert done.returncode == 1
    (row,) = json.loads(done.stdout)["rows"]
    assert (row["status"], row["cause"]) == ("timeout", "still running after 3.0 s, and stopped")
    assert "stuck" in Path(row["log"]).read_text()
    wait_until(lambda: not alive(traced(site)[0]))


def test_an_interrupt_keeps_finished_points_and_a_second_sweep_is_turned_away(site):
    shell_script(site, "nap", '[ "$X" = 1 ] || { echo $$ >>"$TRACE"; exec sleep 600; }')
    with started(site, "experiment", "script", "t,nap", "--exp.x=1:3") as sweep:
        wait_until(lambda: traced(site))
        for command in (["experiment", "script", "t,nap", "--exp.x=1"], ["rm", "experiment", "-f"]):
            assert f"process {sweep.pid}" in site.mlc(*command, code=1).stderr
        sweep.send_signal(signal.SIGINT)
        sweep.communicate()
    assert sweep.returncode == 130
    wait_until(lambda: not alive(traced(site)[0]))
    assert "1 done, 2 missing" in site.mlc("show", "experiment", "nap").stdout


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux signals a parent's end")
def test_a_point_ends_with_a_sweep_that_is_killed(site):
    shell_script(site, "nap", 'echo $$ >>"$TRACE"; exec sleep 600')
    with started(site, "experiment", "script", "t,nap") as sweep:
        wait_until(lambda: traced(site))
        sweep.kill()
    wait_until(lambda: not alive(traced(site)[0]))


def test_set_up_is_built_once_and_before_the_first_point(site):
    site.script("tool", run='echo built >>"$TRACE"', cache=True)
    square_script(site, deps=[{"tags": "t,tool"}])
    rows = sweep_rows(site, "t,square", "--exp.n=1:3")
    first = json.loads(Path(rows[0]["trials"][0]["run"], "run.json").read_text())
    assert {step["label"]: step["status"] for step in first["steps"]}["tool"] == "cached"
    assert site.trace() == ["built", "1 a", "2 a", "3 a"]


def test_failed_set_up_is_tried_once_and_fails_only_the_points_that_need_it(site):
    site.script("tool", run='echo tried >>"$TRACE"; exit 3', cache=True, sealed=True)
    dep = {"tags": "t,tool", "enable_if_env": {"X": ["a", "b"]}}
    shell_script(site, "main", "true", deps=[dep])
    rows = sweep_rows(site, "t,main", "--exp.x,=a,b,c", code=1)
    assert [row["status"] for row in rows] == ["failed", "failed", "done"]
    assert site.trace() == ["tried"]


def test_repeats_measure_again_even_where_the_script_is_cached(site):
    run = 'echo . >>"$TRACE"; echo "OUT_N=$(wc -l <"$TRACE")" >tmp-run-env.out'
    shell_script(site, "count", run, cache=True)
    (row,) = sweep_rows(site, "t,count", "--exp_repeat=3", "--exp_skip_state_save")
    assert row["metrics"] == {"OUT_N": 2}
    assert row["spread"] == {"OUT_N": {"min": 1, "max": 3, "stdev": 1, "count": 3}}
    assert row["environment"] == {}


def test_a_point_that_has_had_only_some_of_its_runs_says_so(site):
    square_script(site)
    sweep_rows(site, "t,square", "--exp.n=1")
    sweep_rows(site, "t,square", "--exp.n=2", "--exp_repeat=3")
    assert "missing 2 of 3" in site.mlc("show", "experiment").stdout


def test_an_open_script_finds_the_users_files_and_writes_in_a_folder_of_its_own(site):
    shell_script(site, "cat", 'echo "OUT_TEXT=$(cat "$X")" >tmp-run-env.out; touch made')
    (site.cwd / "a.txt").write_text("007")
    (row,) = sweep_rows(site, "t,cat", "--exp.x=a.txt")
    assert (row["config"], row["metrics"]) == ({"x": "a.txt"}, {"OUT_TEXT": "007"})
    assert [path.name for path in site.cwd.iterdir()] == ["a.txt"]


def test_a_mistake_in_any_point_stops_the_sweep_before_it_starts(site):
    square_script(site)
    for flag, said in [
        ("--exp.mode,=a,z", "cannot be `z`"),
        ("--exp.mdoe=a", "`--mode`"),
        ("--exp.key,=a,b", "is a secret"),
        ("--exp_csv=/dev/null/a.csv", "/dev/null"),
    ]:
        assert said in site.mlc("experiment", "script", "t,square", flag, code=2).stderr
    assert site.trace() == []
    assert not (site.home / "local" / "experiment").exists()


@pytest.mark.parametrize(
    ("axis", "meant"),
    [("levl", "level"), ("evn.A", "env.A"), ("variation", "variations")],
)
def test_a_mistyped_axis_of_an_open_script_stops_the_sweep(site, axis, meant):
    site.script("a", run='echo ran >>"$TRACE"', input_mapping={"level": "LEVEL"})
    err = site.mlc("t,a", f"--exp.{axis},=1,2", command="mlce", code=2).stderr
    assert f"did you mean `--exp.{meant}`" in err and "warning" not in err
    assert site.trace() == []


def test_an_axis_may_be_known_to_one_variation_or_like_no_flag(site):
    variations = {"fast": {"input_mapping": {"levels": "LEVELS"}}, "slow": {}}
    site.script("a", run="true", input_mapping={"level": "LEVEL"}, variations=variations)
    axes = ("--exp.variations,=_slow,_fast", "--exp.levels=1:2", "--exp.zzz=1:2")
    err = site.mlc("t,a", *axes, "--dry_run", command="mlce").stderr
    assert err.count("has no flag `--zzz`") == 1


def test_a_prefetch_names_the_points_whose_set_up_failed(site):
    site.script("tool", run="exit 3", cache=True)
    shell_script(site, "main", "true", deps=[{"tags": "t,tool", "enable_if_env": {"X": ["b"]}}])
    done = site.mlc("t,main", "--exp.x,=a,b", "--prefetch", "-j", command="mlce", code=1)
    assert json.loads(done.stdout) == {"return": 1, "error": "1 of 2 points failed"}
    assert "x=b: its set-up failed" in done.stderr


def test_a_dry_run_lists_the_points_and_stores_nothing(site):
    square_script(site)
    out = site.mlc("experiment", "script", "t,square", "--exp.n=1:2", "--dry_run").stdout
    assert "n=2" in out and "would run" in out
    assert site.trace() == []
    assert not (site.home / "local" / "experiment").exists()


def test_secrets_reach_points_and_no_file(site):
    shell_script(site, "auth", 'echo "${#MY_TOKEN}" >>"$TRACE"')
    for token in ("hunter2-first", "hunter2-second"):
        sweep_rows(site, "t,auth", "--exp.x=1", f"--api_token={token}")
    assert site.trace() == ["13"]
    assert files_holding(site.home, "hunter2") == []


def test_find_list_show_and_rm(site):
    square_script(site)
    for label in ("old", "new"):
        site.mlc("t,square", "--exp.n=2:3", f"--exp_tags={label}", command="mlce")
    assert site.mlc("list", "experiment").stdout.count("2 done") == 2
    folder = Path(site.mlc("find", "experiment", "--tags=square,old", "-p").stdout.strip())
    assert "several" in site.mlc("show", "experiment", "square", "--csv=a.csv", code=2).stderr

    site.mlc("show", "experiment", folder.name, "--csv=a.csv", "--html=out/a.html")
    with open(site.cwd / "a.csv", encoding="utf-8-sig") as file:
        assert [line["square"] for line in csv.DictReader(file)] == ["4", "9"]
    assert "<rect" in (site.cwd / "out" / "a.html").read_text()
    assert (site.cwd / "out/a.csv").read_text() == (site.cwd / "a.csv").read_text()
    assert len(json.loads((site.cwd / "out/a.json").read_text())["rows"]) == 2
    old, new = json.loads(site.mlc("show", "experiment", "square", "--json").stdout)["list"]
    assert old["path"] == str(folder) and old["updated"] < new["updated"]
    assert len(old.pop("rows")) == 2 and old["points"] == {"done": 2, "failed": 0, "missing": 0}
    assert json.loads(site.mlc("list", "experiment", "old", "-j").stdout)["list"] == [old]

    site.mlc("rm", "experiment", "old", code=1)
    site.mlc("rm", "experiment", "--all", code=1)
    assert folder.exists()
    site.mlc("rm", "experiment", "old", "-f")
    assert not folder.exists()
    assert "2 done" in site.mlc("show", "experiment", "square").stdout
    for action in ("list", "find", "show", "rm"):
        assert site.mlc(action, "experiment", "old").stderr == "no experiment matches `old`\n"
    assert "no experiment" in site.mlc("show", "experiment", "old", "--csv=b.csv", code=1).stderr


def test_a_damaged_trial_is_run_again_and_a_newer_format_is_refused(site):
    square_script(site)
    sweep_rows(site, "t,square")
    (trial,) = site.home.glob("local/experiment/*/points/*/trial.json")
    trial.write_text('{"stat')
    sweep_rows(site, "t,square")
    assert len(site.trace()) == 2
    trial.write_text('{"format": 2}')
    assert "upgrade mlcrun" in site.mlc("show", "experiment", code=1).stderr


def test_an_exported_version_stays_text(site):
    shell_script(site, "v", 'printf "OUT_VERSION=$X\\nOUT_QPS=$X\\n" >tmp-run-env.out')
    (row,) = sweep_rows(site, "t,v", "--exp.x=3.10")
    assert row["metrics"] == {"OUT_VERSION": "3.10", "OUT_QPS": 3.1}


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("benchmark,llm --backend=pytorch --exp.framework,=pytorch,openvino", "the same input"),
        ("t,a --exp.x=1:2 --exp.env.X=1:2", "the same input"),
        ("t,a --exp.slurm_gpus=1:2", "no axis"),
        ("t,a --exp.prefetch,=yes,no", "no axis"),
        ("t,a --exp.x=1:2 --remote_host=box", "remote-experiment"),
    ],
)
def test_a_flag_that_points_would_not_get_is_refused(site, flags, said):
    shell_script(site, "a", "true")
    assert said in site.mlc(*flags.split(), "--dry_run", command="mlce", code=2).stderr
