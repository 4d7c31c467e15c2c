import json
import os
import re
import signal
from pathlib import Path

import pytest

from tests.site import alive, reserved_port, wait_until
from tests.sweeps import (
    files_holding,
    shell_script,
    square_script,
    started,
    sweep_rows,
    traced,
)

pytestmark = [pytest.mark.daemon, pytest.mark.xdist_group("clusters")]

MEASURE = """
    from pathlib import Path

    def run(step):
        text = Path(step.inputs["data"]).read_text()
        result = step.results_dir / "score.txt"
        for path in (result, Path(step.inputs["report"])):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.upper())
        return {"RESULT": str(result), "HOME_USED": str(step.home)}
"""


@pytest.fixture
def there(site, box):
    return [*box.flags, f"--remote_env.TRACE={site.env['TRACE']}"]


def test_scripts_and_files_go_there_and_results_come_back(site, box, there):
    inputs = {"data": {"type": "path"}, "report": {"type": "output"}}
    site.script("measure", customize=MEASURE, sealed=True, inputs=inputs, new_env_keys=["*"])
    flags = ["t,measure", "--data=../my data.txt", "--report=out/r.txt", "-j", *there]
    for text in ("first", "second"):
        (site.root / "my data.txt").write_text(text)
        done = site.mlc(*flags, command="mlcrr")
        result = json.loads(done.stdout)
        assert result["new_env"]["HOME_USED"].startswith(str(box.home))
        assert result["new_env"]["RESULT"] == f"{site.home}/local/results/remote/box/score.txt"
        assert Path(result["new_env"]["RESULT"]).read_text() == text.upper()
        assert (site.cwd / "out/r.txt").read_text() == text.upper()
    assert "installing" not in done.stderr
    assert "measure" in site.mlc("show", "run", Path(result["run"]).name).stdout


def test_text_arrives_unchanged_and_an_edit_takes_effect(site, box, there):
    text = "a 'b' \"c\" $(d) `e` ;é"
    shell_script(site, "say", "echo old")
    site.mlc("remote-run", "script", "t,say", *there)
    shell_script(site, "say", 'echo "$X ${#MY_TOKEN}" >made.txt; mlc --version; exit 3')
    done = site.mlc("t,say", f"--x={text}", "--api_token=hunter22", *there, command="mlcrr", code=1)
    assert "mlcrun" in done.stdout and "Welcome" not in done.stdout
    assert (site.cwd / "made.txt").read_text() == f"{text} 8\n"
    assert files_holding(box.home / "mlc-remote-artifacts" / "home", "hunter22") == []


@pytest.mark.parametrize(
    ("number", "flags"),
    [
        (signal.SIGINT, []),
        (signal.SIGTERM, ["--remote_pre_run_cmds=true"]),
        (signal.SIGKILL, []),
    ],
)
def test_output_streams_and_an_interrupted_run_leaves_nothing(site, there, number, flags):
    run = 'setsid sleep 600 & echo $! $$ $PPID >>"$TRACE"; echo started; wait'
    shell_script(site, "nap", run)
    with started(site, "t,nap", *there, *flags, command="mlcrr", start_new_session=True) as process:
        assert "started\n" in process.stdout
        os.killpg(process.pid, number)  # as a terminal does, so that ssh gets it too
        _, said = process.communicate()
    assert process.returncode == (-9 if number == signal.SIGKILL else 128 + number)
    assert re.findall(r"stopped by (\w+)", said) == [number.name] * (number != signal.SIGKILL)
    wait_until(lambda: not any(map(alive, traced(site))))


def test_a_sweep_there_is_shown_here(site, there):
    square_script(site)
    text = "tags: t,square\naxes:\n  n: 2:5\nexclude: [{n: 3}, {n: 5}]"
    (site.cwd / "s.yaml").write_text(text)
    site.mlc("s.yaml", "--exp.n=2:4", "--exp_csv=rows.csv", *there, command="mlcre")
    (shown,) = json.loads(site.mlc("show", "experiment", "square,box", "--json").stdout)["list"]
    rows = shown["rows"]
    assert [row["metrics"]["square"] for row in rows] == [4, 16]
    assert Path(rows[0]["log"]).is_relative_to(site.home) and Path(rows[0]["log"]).exists()
    assert len((site.cwd / "rows.csv").read_text().splitlines()) == 3


def test_a_sweep_there_follows_a_file_here_and_keeps_no_password(site, box, there):
    run = 'cat "$FILE" >>"$TRACE"'
    site.script("read", run, input_mapping={"file": "FILE", "url": "URL"})
    flags = ("t,read", "--file=in.txt", "--exp.url=https://me:hunter22@host/a", *there)
    for text in ("old\n", "", "newer\n"):
        if text:
            (site.cwd / "in.txt").write_text(text)
        site.mlc(*flags, command="mlcre")
    assert site.trace() == ["old", "newer"]
    assert files_holding(site.home, "hunter22") + files_holding(box.home, "me:hunter22") == []


def test_slurm_through_ssh(site, slurm, there):
    square_script(site)
    flags = [*there, f"--remote_env.SLURM_CONF={slurm.env['SLURM_CONF']}", "--slurm_partition=main"]
    assert "slurm job" in site.mlc("t,square", *flags, command="mlcrs").stderr
    rows = sweep_rows(site, "t,square", "--exp.n=2:3", *flags, action="remote-slurm-experiment")
    assert {row["environment"]["host"] for row in rows} <= {"n1", "n2"}
    assert sorted(site.trace()) == ["1 a", "2 a", "3 a"]


def test_an_isolated_run_leaves_no_file(site, there, tmp_path):
    (tmp_path / "base").mkdir()
    shell_script(site, "say", 'echo "$MLC_REPOS"')
    done = site.mlc("t,say", *there, f"--remote_isolated_base_dir={tmp_path}/base", command="mlcrr")
    assert f"{tmp_path}/base/" in done.stdout
    assert not list((tmp_path / "base").iterdir())


def test_pip_installs_the_libraries_on_a_machine_of_another_kind(site, there, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import platform; platform.machine = lambda: 'vax'")
    shell_script(site, "say", "echo hello")
    flags = ["t,say", *there, "--remote_python_venv=by-pip"]
    options = {"command": "mlcrr", "env": {"PYTHONPATH": str(tmp_path)}}
    assert "do not fit" in site.mlc(*flags, "--remote_no_internet", code=1, **options).stderr
    assert "hello" in site.mlc(*flags, **options).stdout


def test_no_connection_no_python_and_no_shell(site, there):
    square_script(site)
    with reserved_port() as port:
        done = site.mlc("t,square", *there, f"--remote_port={port}", command="mlcrr", code=1)
    assert "could not connect to `box`" in done.stderr
    done = site.mlc("t,square", *there, "--remote_python=/no/python", command="mlcrr", code=1)
    assert "no Python 3.10" in done.stderr
    flags = ["--remote_shell=absent", "--remote_pre_run_cmds=true"]
    done = site.mlc("t,square", *there, *flags, command="mlcrr", code=1)
    assert "absent: No such file" in done.stderr and "`--remote_shell`" in done.stderr
