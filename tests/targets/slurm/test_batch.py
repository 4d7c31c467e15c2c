import json
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc.errors import UsageError
from mlc.resolve.flags import parse_flags
from mlc.targets.slurm.batch import Job, batch_script, sbatch_command
from mlc.targets.slurm.options import take_slurm_options
from mlc.targets.slurm.queue import Task, Watch, parse_tasks, submit, summary


def job_of(folder, *flags, argv=("true",), measures=False, **more):
    options = take_slurm_options(parse_flags(flags)[1])
    return Job(options, "name", list(argv), "/home", "/cwd", folder, measures, **more)


def run_script(job):
    # A job that a task of an array submits inherits that task's number.
    env = os.environ | job.secret_env | {"SLURM_ARRAY_TASK_ID": "7"}
    done = subprocess.run(["bash", "-c", batch_script(job)], env=env, capture_output=True)
    assert (job.folder / "0.status").read_text() == f"{done.returncode}\n"
    return done.returncode, (job.folder / "0.out").read_text(), (job.folder / "0.err").read_text()


def test_flags_become_sbatch_options(tmp_path):
    flags = ["partition=gpu", "time=1:00", "gpus_per_node=2", "mem=16G", "array_limit=3"]
    extra = "--slurm_srun_extra_args=--comment='a b' -w n1"
    command = sbatch_command(job_of(tmp_path, *(f"--slurm_{f}" for f in flags), extra, tasks=6))
    assert {"--partition=gpu", "--time=1:00", "--gpus-per-node=2", "--mem=16G"} < set(command)
    assert command[-4:] == ["--array=0-5%3", "--comment=a b", "-w", "n1"]


@pytest.mark.parametrize(
    ("measures", "flags", "exclusive"),
    [
        (True, [], True),
        (True, ["--slurm_exclusive=no"], False),
        (True, ["--slurm_srun_extra_args=--oversubscribe"], False),
        (False, [], False),
        (False, ["--slurm_exclusive"], True),
    ],
)
def test_who_gets_a_whole_node(tmp_path, measures, flags, exclusive):
    assert (
        "--exclusive" in sbatch_command(job_of(tmp_path, *flags, measures=measures))
    ) == exclusive


@pytest.mark.parametrize(
    "flag",
    [
        "partiton=a",
        "partition",
        "nodes=0",
        "exclusive=maybe",
        "mlcflow_upgrade",
        "python_venv=/no",
        "output=/no/log",
    ],
)
def test_a_bad_flag_is_refused(tmp_path, flag):
    with pytest.raises(UsageError, match=f"--slurm_{flag.partition('=')[0]}"):
        job_of(tmp_path, f"--slurm_{flag}")


def test_text_reaches_the_command_unchanged_and_secrets_stay_out_of_the_script(tmp_path):
    text = "a 'b' \"c\" $(touch x) `d` {{ e }}\n#SBATCH -p f"
    argv, secrets = ["printf", "%s|", text], ["--token=s3 $cret"]
    job = job_of(tmp_path, "--slurm_export=NONE", argv=argv, secret_args=secrets)
    assert run_script(job) == (0, f"{text}|--token=s3 $cret|", "")
    assert "cret" not in batch_script(job) + " ".join(sbatch_command(job))
    assert "--export=MLCRUN_ARG_0_SECRET" in sbatch_command(job)


def test_a_secret_in_the_users_commands_stays_out_of_the_script(tmp_path):
    flags = ["--slurm_pre_run_cmds=export A='http://me:s3cret@host'", "--slurm_export=NONE"]
    job = job_of(tmp_path, *flags, argv=["sh", "-c", 'echo "$A" $#'])
    assert run_script(job) == (0, "http://me:s3cret@host 0\n", "")
    assert "s3cret" not in batch_script(job) + " ".join(sbatch_command(job))
    assert "--export=MLCRUN_COMMAND_0_SECRET" in sbatch_command(job)


def test_the_users_commands_surround_the_run_without_hiding_its_status(tmp_path):
    flags = ["--slurm_pre_run_cmds=export A=1", "--slurm_post_run_cmds=echo after"]
    argv = ["sh", "-c", "echo $A; exit 3"]
    assert run_script(job_of(tmp_path, *flags, argv=argv)) == (3, "1\n", "after\n")
    said = "error: one of the {}_run_cmds failed with exit status {}\n"
    job = job_of(tmp_path, "--slurm_pre_run_cmds,=false,echo next", argv=argv)
    assert run_script(job) == (1, "", said.format("pre", 1))
    job = job_of(tmp_path, "--slurm_post_run_cmds,=sh -c 'exit 5',echo next")
    assert run_script(job) == (5, "", said.format("post", 5) + "next\n")


def test_listings_of_squeue_and_sacct():
    listing = "7_0|RUNNING|n1|None\n7_1|PENDING||Resources\n7_2|CANCELLED by 0|None assigned\n"
    tasks = parse_tasks(listing + "7_[3-9]|CANCELLED|None assigned\nwarning: slow\n")
    assert tasks[2] == Task("CANCELLED")
    assert summary(list(tasks.values())) == "1 running on n1; 1 pending (Resources); 1 cancelled"


@given(st.lists(st.sampled_from(["7", "_", "|", "RUNNING", "\n", " ", "[", "n1"])).map("".join))
def test_any_listing_is_read(text):
    assert all(task.state in text for task in parse_tasks(text).values())


def test_a_dry_run_checks_the_request_and_shows_the_job(site):
    site.script("a", sealed=True, inputs={"key": {"secret": True}})
    flags = ["t,a", "--key=hunter22", "--apptainer_image=a.sif", "--slurm_gpus=1", "--dry_run"]
    shown = site.mlc(*flags, command="mlcsa").stdout
    assert "--gpus=1" in shown and "apptainer script --tags=t,a --apptainer_image=a.sif" in shown
    assert "hunter22" not in shown
    assert (
        "for a sweep" in site.mlc(*flags, "--slurm_array_limit=2", command="mlcsa", code=2).stderr
    )
    job = json.loads(site.mlc(*flags, "-j", command="mlcsa").stdout)["slurm"]
    assert "--gpus=1" in job["command"] and "apptainer script --tags=t,a" in job["script"]
    assert "hunter22" not in job["script"]
    mistyped = site.mlc("t,a", "--docker_netwrk=host", "--dry_run", command="mlcsd", code=2)
    assert "`--docker_network`" in mistyped.stderr
    assert "`--key`" in site.mlc(*flags, "--kye=1", command="mlcsa", code=2).stderr


def test_a_job_on_another_cluster_is_followed_and_cancelled_there(tmp_path, monkeypatch):
    there = '[ "${*#*--clusters=far}" != "$*" ] || exit 9\n'
    programs = {
        "sbatch": "cat >/dev/null; echo '7;far'",
        "scancel": f'{there}[ "$SCANCEL_STATE" ] || echo CANCELLED >{tmp_path}/state',
        "squeue": f'{there}echo "CLUSTER: far"; echo "7|$(cat {tmp_path}/state)|n1|None"',
    }
    for name, text in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "state").write_text("RUNNING")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("SCANCEL_STATE", "PENDING")
    with Watch(submit(job_of(tmp_path / "job")), 1, tmp_path, print) as watch:
        next(watch.ticks())
        assert watch.tasks[0].state == "RUNNING"
    assert watch.tasks[0].state == "CANCELLED"
