"""Full disks, odd redirects and early signals end in a message, never in a traceback."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.site import BIN

COMMANDS = ["run script t,a", "run script t,a -j", "list script", "--help", "help script t,a -j"]
BUFFERING = pytest.mark.parametrize("unbuffered", ["", "1"])
needs_dev_full = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")


@pytest.fixture
def shell(site):
    site.script("a", 'echo out; echo err >&2; echo ran >> "$TRACE"')

    def run(line, **env):
        done = subprocess.run(
            ["bash", "-c", f"set -o pipefail; {line}"],
            cwd=site.cwd,
            env={**site.env, **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr and "Exception ignored" not in done.stderr
        return done

    return run


@needs_dev_full
@BUFFERING
@pytest.mark.parametrize("redirect", [">/dev/full", "1</dev/null"])
def test_output_that_cannot_be_written_is_one_error(shell, redirect, unbuffered):
    for command in COMMANDS:
        done = shell(f"mlc {command} {redirect}", PYTHONUNBUFFERED=unbuffered)
        assert done.returncode == 1
        assert done.stderr.count("error: cannot write to standard output") == 1


@needs_dev_full
@BUFFERING
def test_a_failure_keeps_its_message_and_code_when_its_json_is_lost(shell, unbuffered):
    done = shell("mlc list script --nope -j >/dev/full", PYTHONUNBUFFERED=unbuffered)
    assert done.returncode == 2 and "has no flag `--nope`" in done.stderr
    assert shell("mlcr t,a -j &>/dev/full", PYTHONUNBUFFERED=unbuffered).returncode == 1


@needs_dev_full
@pytest.mark.parametrize("redirect", ["2>/dev/full", "2</dev/null", "2>&-", "<&-", "0>/dev/null"])
def test_a_run_needs_neither_stderr_nor_stdin(site, shell, redirect):
    done = shell(f"mlcr t,a -j {redirect}")
    assert (json.loads(done.stdout)["return"], done.returncode, site.trace()) == (0, 0, ["ran"])


@needs_dev_full
def test_a_hook_cannot_hide_lost_output(site, shell):
    hook = """
        def preprocess(i):
            try:
                print("data", flush=True)
            except Exception:
                pass
            return {"return": 0}
    """
    site.script("b", customize=hook)
    assert shell("mlcr t,b >/dev/full").returncode == 1


@BUFFERING
def test_a_reader_that_has_gone_ends_the_command_silently(site, shell, unbuffered):
    read_end, write_end = os.pipe()
    os.close(read_end)
    for command in ("--help", "list script --nope -j"):
        env = {"PYTHONUNBUFFERED": unbuffered}
        done = site.mlc(*command.split(), stdout=write_end, env=env, code=128 + signal.SIGPIPE)
        assert "Error" not in done.stderr
    os.close(write_end)


def test_a_non_blocking_pipe_gets_all_of_the_output(site):
    site.script("big", "head -c 3000000 /dev/zero")
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    with site.start("run", "script", "t,big", stdout=write_end) as run, open(read_end, "rb") as out:
        os.close(write_end)
        assert (len(out.read()), run.wait()) == (3_000_000, 0)


def test_an_ascii_locale_shows_any_text(shell):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "…" in shell("mlc --help", **ascii_only).stdout
    assert "no script" in shell("mlcr $'caf\\xc3\\xa9,\\xff'", **ascii_only).stderr


def test_a_home_that_takes_no_more_bytes_is_named(site, shell):
    site.script("c", "echo out", cache=True)
    done = shell("ulimit -f 0; mlcr t,c -j")
    assert done.returncode == 1 and "the disk is full" in json.loads(done.stdout)["error"]


def test_a_script_that_cannot_be_copied_for_lack_of_space_is_named(shell):
    shell("mlc list script")
    assert "error: cannot copy " in shell("ulimit -f 0; mlc cp script t,a b").stderr


INTERRUPTED_AT_IMPORT = """
import os, signal, sys
from mlc.cli.main import main

class Finalizer:
    def __del__(self):
        os.kill(os.getpid(), signal.SIGINT)
        for _ in range(1000):
            pass

def interrupt(event, arguments):
    if event == "import" and arguments[0] == sys.argv[1]:
        Finalizer() if sys.argv[2] == "finalizer" else os.kill(os.getpid(), signal.SIGINT)

sys.addaudithook(interrupt)
sys.exit(main(["run", "script", "t,slow"]))
"""


@pytest.mark.parametrize(
    ("module", "where"),
    [
        ("mlc.errors", "code"),
        ("mlc.cli.dispatch", "code"),
        ("mlc.run.walk", "code"),
        ("mlc.run.walk", "finalizer"),
    ],
)
def test_ctrl_c_during_an_import(site, module, where):
    site.script("slow", "sleep 50")
    argv = [sys.executable, "-c", INTERRUPTED_AT_IMPORT, module, where]
    done = subprocess.run(argv, cwd=site.cwd, env=site.env, capture_output=True, text=True)
    assert done.returncode == 130 and "stopped by SIGINT" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_cached_run_loads_no_table_of_commands(site):
    site.script("c", "true", cache=True)
    site.run("t,c")
    argv = [sys.executable, "-X", "importtime", BIN / "mlcr", "t,c"]
    listing = subprocess.run(
        argv, cwd=site.cwd, env=site.env, capture_output=True, text=True
    ).stderr
    assert "mlc.cli.commands.run" in listing
    assert [
        n for n in ("_table", "usage", "mistakes", "failure\n", "targets") if n in listing
    ] == []


@pytest.mark.parametrize("hook", ["preprocess", "run"])
def test_a_file_that_a_script_leaves_open_is_written_at_exit(site, hook):
    code = f"""
        import os, sys
        def {hook}(_):
            sys.left_open = open(os.environ["TRACE"], "w")
            sys.left_open.write("kept")
            return {{"return": 0}} if "{hook}" == "preprocess" else {{}}
    """
    site.script("a", customize=code, sealed=hook == "run")
    site.run("t,a")
    assert site.trace() == ["kept"]
