import json
import signal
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

pytestmark = [pytest.mark.daemon, pytest.mark.xdist_group("clusters")]

NAP = """
    [ -e "$TRACE.mended" ] && exit
    echo "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID:$SLURMD_NODENAME:$$" >>"$TRACE"
    while [ ! -e "$TRACE.mended" ]; do sleep 0.1; done
"""


def napping(site, count):
    """The job id, node and pid of each of the first `count` tasks, once they run."""
    wait_until(lambda: len(traced(site)) >= count)
    return [line.split(":") for line in traced(site)]


def test_a_run_returns_its_output_and_exports(site, slurm):
    shell_script(site, "where", 'echo hello; echo "OUT_A=$X ${#MY_TOKEN}" >tmp-run-env.out')
    (site.cwd / "json.py").write_text("raise SystemExit('the user has a json.py')")
    done = site.mlc("t,where", "--x=a 'b' $c", "--api_token=hunter22", "-j", command="mlcsr")
    assert json.loads(done.stdout)["new_env"] == {"OUT_A": "a 'b' $c 8"}
    assert "hello" in done.stderr and "slurm job" in done.stderr
    assert files_holding(site.home, "hunter22") == []


def test_a_measurement_gets_the_whole_node_unless_told_otherwise(site, slurm):
    site.script("clock", run='echo $SLURM_CPUS_ON_NODE >>"$TRACE"', sealed=True, measures=True)
    site.script("outer", sealed=True, deps=[{"tags": "t,clock"}])
    site.mlc("slurm-run", "script", "t,outer")
    site.mlc("slurm-run", "script", "t,outer", "--slurm_exclusive=no")
    assert site.trace() == ["4", "1"]


def test_failures_of_the_script_and_of_the_submission(site, slurm):
    shell_script(site, "fail", "echo broken; exit 3")
    assert "broken" in site.mlc("slurm-run", "script", "t,fail", "-j", code=1).stderr
    refused = site.mlc("slurm-run", "script", "t,fail", "--slurm_partition=nowhere", code=1)
    assert "invalid partition" in refused.stderr.lower()


def test_nodes_without_a_network_get_their_set_up_from_here(site, slurm):
    run = 'echo "built on ${SLURMD_NODENAME:-the login node}" >>"$TRACE"'
    site.script("tool", run=run, cache=True)
    shell_script(site, "use", "echo hello", deps=[{"tags": "t,tool"}])
    done = site.mlc("t,use", "--slurm_no_internet", "--slurm_output=job-%x.txt", command="mlcsr")
    assert site.trace() == ["built on the login node"]
    assert done.stdout == "hello\n"
    assert "hello" in (site.cwd / "job-use.txt").read_text()


def test_a_sweep_is_one_array_and_equals_a_local_one(site, slurm):
    square_script(site)
    sweep = ("t,square", "--exp.mode,=a,b", "--exp.n=1:5")  # more than the array's limit of 8
    there = sweep_rows(site, *sweep, "--slurm_exclusive=no", action="slurm-experiment")
    here = sweep_rows(site, *sweep)
    assert [(r["config"], r["metrics"]) for r in there] == [
        (r["config"], r["metrics"]) for r in here
    ]
    assert {row["environment"]["host"] for row in there} == {"n1", "n2"}
    assert len(site.trace()) == 20
    assert len(list(site.home.glob("local/experiment/*/slurm/*/batch.sh"))) == 1


def test_an_array_gets_its_urls_whole_and_notices_a_changed_file(site, slurm):
    run = 'echo "OUT_A=$(cat "$FILE") ${#URL}" >tmp-run-env.out'
    site.script("read", run, input_mapping={"file": "FILE", "url": "URL"}, new_env_keys=["OUT_A"])
    url = "https://me:hunter22@host/a"
    sweep = ("t,read", "--file=in.txt", f"--exp.url={url}", "--slurm_exclusive=no")
    for text in ("old", "newer"):
        (site.cwd / "in.txt").write_text(text)
        (row,) = sweep_rows(site, *sweep, action="slurm-experiment")
        assert (row["status"], row["metrics"]) == ("done", {"OUT_A": f"{text} {len(url)}"})
    assert files_holding(site.home, "hunter22") == []


def test_signals_on_a_node(site, slurm):
    shell_script(site, "die", "kill -$X $$")
    (site.cwd / "json.py").write_text("raise SystemExit('the user has a json.py')")
    rows = sweep_rows(site, "t,die", "--exp.x,=6,9,11", action="slurm-experiment", code=1)
    assert [row["signal"] for row in rows] == ["SIGABRT", "SIGKILL", "SIGSEGV"]


def test_a_cancelled_task_a_lost_node_and_a_time_out_are_rows(site, slurm):
    shell_script(site, "nap", NAP)
    sweep = ("t,nap", "--exp.x=1:3", "--slurm_time=10")
    with started(site, *sweep, "-j", command="mlcse") as process:
        assert any("pending (Resources)" in line for line in process.stderr)
        slurm.ask("scancel", napping(site, 2)[0][0])
        _, (job, _, _), (_, node, _) = napping(site, 3)
        # Slurm refuses a time that has passed on the way, and looks at limits twice a minute.
        slurm.ask("scontrol", "update", f"JobId={job}", "EndTime=now+10")
        slurm.ask("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")
        slurm.ask("scontrol", "update", f"NodeName={node}", "State=RESUME")
        out, _ = process.communicate()
    assert process.returncode == 1
    rows = {row["status"]: row for row in json.loads(out)["rows"]}
    assert "was cancelled" in rows["cancelled"]["cause"]
    assert f"NODE_FAIL on {node}" in rows["lost"]["cause"]
    assert "--slurm_time" in rows["timeout"]["hint"]
    assert all(Path(row["log"]).is_file() for row in rows.values())
    (site.root / "trace.mended").touch()
    assert "3 done" in site.mlc(*sweep, command="mlcse").stdout


@pytest.mark.parametrize("command", ["mlcsr", "mlcse"])
def test_an_interrupt_cancels(site, slurm, command):
    shell_script(site, "nap", NAP)
    with started(site, "t,nap", command=command) as process:
        ((_, _, pid),) = napping(site, 1)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130
    assert slurm.ask("squeue", "-h") == ""
    wait_until(lambda: not alive(pid))


def test_a_sweep_that_lost_its_terminal_is_picked_up_again(site, slurm):
    shell_script(site, "nap", NAP)
    with started(site, "t,nap", "--exp.x=1:2", command="mlcse") as first:
        napping(site, 2)
        first.kill()
    with started(site, "t,nap", "--exp.x=1:2", command="mlcse") as second:
        assert any("running on" in line for line in second.stderr)
        (site.root / "trace.mended").touch()
        assert "2 done" in second.communicate()[0]
    assert len(list(site.home.glob("local/experiment/*/slurm/*"))) == 1


@pytest.mark.model
def test_bert_scores_the_same_here_and_on_slurm(unqueued_site, slurm_cluster):
    unqueued_site.env.update(slurm_cluster.env)
    sweep = [
        *("run-mlperf,inference,_accuracy-only", "--model=bert-99", "--test_query_count=4"),
        *("--exp.framework,=pytorch,onnxruntime,openvino", "--exp.batch_size=1:8:7", "--exp_rerun"),
        "--threads=1",
    ]
    here = sweep_rows(unqueued_site, *sweep)
    there = sweep_rows(unqueued_site, *sweep, action="slurm-experiment")

    def scores(rows):
        return [(row["config"], row["metrics"]["f1"]) for row in rows]

    assert len(here) == 6 and scores(here) == scores(there)
    assert all(row["metrics"]["f1"] > 50 for row in here)
    assert "openvino" in there[-1]["environment"]["packages"]
