"""Kills, signals, races and damage, with real processes."""

import json
import os
import resource
import signal
from pathlib import Path

import pytest

from tests.site import alive, wait_until

# Writes half of its result, waits at a gate, then writes the rest.
GATED = """
    echo "half $ROUND" > data
    echo "$ROUND started" >> "$TRACE"
    while [ -e "$GATE" ]; do sleep 0.02; done
    echo "whole $ROUND" > "$PWD/data"
    echo "DIR=$PWD" > tmp-run-env.out
    echo "$ROUND ended" >> "$TRACE"
    exit ${CODE:-0}
"""


@pytest.fixture(params=["open", "sealed"])
def gate(site, request):
    site.script("lib", GATED, cache=True, sealed=request.param == "sealed", new_env_keys=["DIR"])
    path = site.root / "gate"
    path.touch()
    yield path
    path.unlink(missing_ok=True)


def start(site, name, *flags, gate="", **options):
    return site.start(
        "run", "script", "t,lib", "-j", *flags, env={"ROUND": name, "GATE": str(gate)}, **options
    )


def traced(site, line):
    trace = site.root / "trace"
    wait_until(lambda: trace.exists() and line in trace.read_text().splitlines())


def data_of(process):
    out, err = process.communicate()
    assert process.returncode == 0, err
    return Path(json.loads(out)["new_env"]["DIR"], "data").read_text().strip()


def test_a_kill_with_the_steps_leaves_nothing_that_is_served(site, gate):
    with start(site, "first", gate=gate, start_new_session=True) as first:
        traced(site, "first started")
        os.killpg(first.pid, signal.SIGKILL)
    assert data_of(start(site, "second")) == "whole second"


def test_a_retry_waits_for_the_orphan_of_a_killed_engine(site, gate):
    with start(site, "first", gate=gate) as first:
        traced(site, "first started")
        first.kill()
    second = start(site, "second")
    waiting = second.stderr.readline()
    assert "waiting for `lib`" in waiting
    assert f"process {first.pid}" in waiting
    gate.unlink()
    assert data_of(second) == "whole second"
    assert site.trace() == ["first started", "first ended", "second started", "second ended"]


def test_a_failed_renew_leaves_the_old_entry(site, gate):
    assert data_of(start(site, "old")) == "whole old"
    site.run("t,lib", "--renew", env={"ROUND": "new", "CODE": "1"}, code=1)
    assert data_of(start(site, "unused")) == "whole old"
    assert data_of(start(site, "new", "--renew")) == "whole new"
    assert len(os.listdir(site.home / "local/cache")) == 1


@pytest.mark.parametrize("with_steps", [True, False])
def test_a_killed_renew_leaves_the_old_entry(site, gate, with_steps):
    assert data_of(start(site, "old")) == "whole old"
    with start(site, "new", "--renew", gate=gate, start_new_session=True) as renewing:
        traced(site, "new started")
        (os.killpg if with_steps else os.kill)(renewing.pid, signal.SIGKILL)
    after = start(site, "unused")
    if not with_steps:
        assert "waiting for" in after.stderr.readline()
        gate.unlink()
    assert data_of(after) == "whole old"
    assert "unused started" not in site.trace()


def test_eight_identical_runs_build_once(site, gate):
    runs = [start(site, f"run{n}", gate=gate) for n in range(8)]
    wait_until((site.root / "trace").exists)
    gate.unlink()
    assert len({data_of(run) for run in runs}) == 1
    assert len(site.trace()) == 2


def test_an_entry_in_use_is_not_renewed_under_its_user(site, gate):
    assert data_of(start(site, "old")) == "whole old"
    run = 'echo using >> "$TRACE"; while [ -e "$GATE" ]; do sleep 0.02; done; cat "$DIR/data"'
    site.script("app", run, deps=[{"tags": "t,lib"}])
    user = site.start("run", "script", "t,app", env={"GATE": str(gate)})
    traced(site, "using")
    renewing = start(site, "new", "--renew")
    assert f"process {user.pid}" in renewing.stderr.readline()
    gate.unlink()
    assert user.communicate()[0] == "whole old\n"
    assert data_of(renewing) == "whole new"


def test_a_child_mlc_re_enters_its_runs_locks(site):
    site.script("lib", 'echo built >> "$TRACE"', cache=True)
    site.script("inner", "echo X=inner > tmp-run-env.out", new_env_keys=["X"])
    run = "echo X=outer > tmp-run-env.out; mlcr t,inner && mlcr t,lib --renew"
    site.script("app", run, deps=[{"tags": "t,lib"}], new_env_keys=["X"])
    assert site.exports("t,app") == {"X": "outer"}
    assert site.trace() == ["built", "built"]


def test_a_daemon_left_by_a_step_neither_blocks_nor_dies(site, gate):
    daemon = '(while [ -e "$GATE" ]; do echo tick; sleep 0.02; done; echo alive >> "$TRACE") &'
    site.script("daemon", daemon, cache=True)
    site.run("t,daemon", env={"GATE": str(gate)})
    site.run("t,daemon", "--new")
    site.trace()
    gate.unlink()
    traced(site, "alive")


STUBBORN = """
    (trap '' TERM INT; exec sleep 600) & echo $! >> pids
    setsid sleep 600 & echo $! >> pids
    (sleep 600 & echo $! >> pids)
    echo $$ >> pids; echo ready >> "$TRACE"; wait
"""


@pytest.mark.parametrize(("number", "parallel"), [(signal.SIGINT, False), (signal.SIGTERM, True)])
def test_a_signal_stops_every_process_of_the_step(site, number, parallel):
    site.script("slow", STUBBORN.replace("pids", str(site.root / "pids")), parallel_safe=True)
    site.script("quick", parallel_safe=parallel)
    site.script("app", deps=[{"tags": "t,quick"}, {"tags": "t,slow"}])
    running = site.start("run", "script", "t,app", "-s")
    traced(site, "ready")
    pids = (site.root / "pids").read_text().split()
    assert [alive(pid) for pid in pids] == [True] * 4
    running.send_signal(number)
    _, err = running.communicate()
    assert running.returncode == 128 + number
    assert err.count("\n") == 1
    assert number.name in err
    assert not any(map(alive, pids))


def test_runs_in_one_folder_see_only_their_own_results(site):
    hook = """
        def postprocess(i):
            i["env"]["SEEN"] = open("tmp-ver.out").read().strip()
            return {"return": 0}
    """
    run = 'echo "X=$N" >> tmp-run-env.out; echo "$N" >> tmp-ver.out; cat tmp-state.json; sleep 0.1'
    site.script("app", run, hook, new_env_keys=["X", "SEEN"])
    mine = {"tmp-run-env.out": "X=the user's", "tmp-state.json": "the user's"}
    for name, text in mine.items():
        (site.cwd / name).write_text(text)
    runs = [site.start("run", "script", "t,app", f"--env.N={n}", "-j") for n in range(5)]
    for n, run in enumerate(runs):
        assert json.loads(run.communicate()[0])["new_env"] == {"X": str(n), "SEEN": str(n)}
    assert {path.name: path.read_text() for path in site.cwd.iterdir()} == mine


def test_the_users_file_comes_back_after_a_kill(site):
    site.script("app", 'echo X=1 > tmp-run-env.out; echo ready >> "$TRACE"; sleep $NAP')
    (site.cwd / "tmp-run-env.out").write_text("mine")
    with site.start("run", "script", "t,app", env={"NAP": "600"}, start_new_session=True) as first:
        traced(site, "ready")
        os.killpg(first.pid, signal.SIGKILL)
    site.run("t,app", env={"NAP": "0"})
    assert {path.name: path.read_text() for path in site.cwd.iterdir()} == {
        "tmp-run-env.out": "mine"
    }


@pytest.mark.parametrize("name", ["meta.json", "mlc-cached-state.json"])
def test_a_truncated_record_or_state_file_is_rebuilt(site, gate, name):
    assert data_of(start(site, "old")) == "whole old"
    (path,) = (site.home / "local/cache").glob(f"*/{name}")
    path.write_bytes(path.read_bytes()[:-5])
    assert data_of(start(site, "new")) == "whole new"


def test_no_room_for_the_record_is_reported_and_corrupts_nothing(site):
    site.script(
        "lib", 'echo built >> "$TRACE"', cache=True, env={"X": "x" * 5000}, new_env_keys=["X"]
    )

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    # Python 3.11 would leave a cut-off .pyc in the checkout, which breaks every later import.
    limited = {"preexec_fn": no_room, "env": {"PYTHONDONTWRITEBYTECODE": "1"}}
    assert "the disk is full" in site.run("t,lib", code=1, **limited).stderr
    assert site.exports("t,lib") == {"X": "x" * 5000}
    assert site.trace() == ["built", "built"]


def test_a_cycle_is_named_but_a_script_may_depend_on_itself(site):
    site.script("a", deps=[{"tags": "t,b"}], cache=True)
    site.script("b", deps=[{"tags": "t,a"}])
    assert "dependency cycle: a > b > a" in site.run("t,a", code=1).stderr
    again = {"tags": "t,c", "env": {"INNER": "yes"}, "skip_if_env": {"INNER": ["yes"]}}
    site.script("c", 'echo "c $INNER" >> "$TRACE"', deps=[again], cache=True)
    site.run("t,c")
    assert site.trace() == ["c yes", "c "]


def test_endless_descent_stops_at_a_depth_of_100(site):
    site.script("a", default_env={"N": "x"}, deps=[{"tags": "t,a", "env": {"N": "x<<<N>>>"}}])
    assert "nested more than 100 deep" in site.run("t,a", "-s", code=1).stderr


def test_nothing_waits_for_input_without_a_terminal(site):
    site.script("app", 'read -r answer; echo "[$answer]" >> "$TRACE"')
    read_end, write_end = os.pipe()
    site.run("t,app", stdin=read_end)
    site.script("asks", customize="def preprocess(i):\n    input('Go on? ')\n")
    assert "no terminal to answer" in site.run("t,asks", stdin=read_end, code=1).stderr
    os.close(read_end)
    os.close(write_end)
    assert site.trace() == ["[]"]


DETACHED = 'setsid sleep 600 > /dev/null 2>&1 & echo $! >> "$TRACE"'
FAILING_HOOK = "def postprocess(i):\n    return {'return': 1, 'error': 'no good'}"
FAILING_STEP = f"def run(step):\n    step.run(['bash', '-c', {DETACHED!r}])\n    1 / 0"
STARTING_HOOK = f"import os\ndef preprocess(i):\n    os.system({DETACHED!r})\n    1 / 0"


@pytest.mark.parametrize(
    "script",
    [
        {"run": 'sleep 600 & echo $! >> "$TRACE"; exit 1', "cache": True},
        {"run": f"{DETACHED}; kill -9 $$", "cache": True},
        {"run": f"{DETACHED}; exit 1"},
        {"run": DETACHED, "customize": FAILING_HOOK, "cache": True},
        {"customize": STARTING_HOOK},
        {"customize": FAILING_STEP, "sealed": True},
    ],
    ids=["exit", "kill", "uncached", "later hook", "hook", "sealed"],
)
def test_what_a_failed_script_started_is_stopped(site, script):
    site.script("lib", **script)
    site.run("t,lib", code=1)
    (pid,) = map(int, site.trace())
    if alive(pid):
        os.kill(pid, signal.SIGKILL)
        pytest.fail("the step's process lives on")
