"""Services, proved with a small HTTP server."""

import json
import os
import signal
import socket
import subprocess
import sys
import textwrap
import urllib.error
import urllib.request
from contextlib import suppress
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

from mlc.run.services.gate import open_gate
from mlc.run.services.placement import place_replicas
from tests.clusters import running_slurm
from tests.file_server import FileServer
from tests.site import BIN, alive, wait_until

SERVER = """
    import http.server, json, os, signal, subprocess, sys, time

    def trace(line):
        with open(os.environ["TRACE"], "a") as file:
            print(line, file=file)

    fault, port = os.environ.get("FAULT", ""), int(sys.argv[2])
    # A helper in a session of its own, with no parent and no environment, is the hardest to find.
    helper = "import os, time; pid = os.fork(); print(pid, flush=True) if pid else time.sleep(600)"
    starter = subprocess.Popen(
        [sys.executable, "-c", helper], env={}, start_new_session=True, stdout=subprocess.PIPE
    )
    starter.wait()
    trace(f"started {os.getpid()} {int(starter.stdout.readline())} {port}")
    if fault == "stubborn":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if fault == "crash":
        sys.exit("RuntimeError: CUDA out of memory\\nshutting down")
    while fault == "late" and not os.path.exists(os.environ["TRACE"] + ".go"):
        time.sleep(0.02)
    checks = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/die":
                print("OSError: No space left on device", flush=True)
                os._exit(3)
            checks.append(self.path)
            loading = fault == "never" or len(checks) < 3
            self.send_response(503 if loading else 200)
            self.end_headers()
            names = ("GREETING", "CUDA_VISIBLE_DEVICES", "MLC_SERVICE_REPLICA", "SLURMD_NODENAME")
            self.wfile.write(json.dumps([os.environ.get(name) for name in names]).encode())

    print("greeting:", os.environ["GREETING"], flush=True)
    http.server.HTTPServer((sys.argv[1], port), Handler).serve_forever()
"""

CALLER = """
    import json, os, sys, urllib.request
    import mlc

    def ask(address, path="/"):
        headers = {"Authorization": f"Bearer {address.key}"}
        request = urllib.request.Request(address + path, None, headers)
        return json.load(urllib.request.urlopen(request))

    def run(step):
        then = step.inputs["then"]
        if then == "nothing":
            return {}
        with step.service(step.inputs["ask_for"]) as address:
            answers = [ask(replica) for replica in address.replicas]
            if then == "fail":
                raise mlc.Error("the answer is wrong")
            if then == "break":
                ask(address, "/die")
            if then == "wait":
                with open(os.environ["TRACE"] + ".address", "w") as file:
                    file.write(" ".join([*address.replicas, address.key, "."]))
                step.run(["sleep", "600"])
        if then == "again":
            with step.service("server") as address:
                ask(address)
        return {"ANSWERS": json.dumps(answers)}
"""


def add_service(site, name="server", **meta):
    command = [sys.executable, "<<<PROGRAM>>>", "<<<MLC_SERVICE_HOST>>>", "<<<MLC_SERVICE_PORT>>>"]
    service = {
        "command": command,
        "env": {"GREETING": "<<<GREETING>>>"},
        "ready": "/health",
        "replicas": "<<<REPLICAS>>>",
        "gpus": "<<<GPUS>>>",
    }
    inputs = {
        "greeting": {"default": "hello", "env": "GREETING"},
        "replicas": {"default": "1", "env": "REPLICAS"},
        "gpus": {"default": "0", "env": "GPUS"},
    }
    env = {"PROGRAM": str(site.repo / "script" / name / "server.py")}
    meta = {"sealed": True, "service": service, "inputs": inputs, "env": env, **meta}
    site.script(name, files={"server.py": SERVER}, **meta)


def add_caller(site, deps=({"tags": "t,server", "names": ["web"]},), **meta):
    inputs = {"then": {"default": "return"}, "ask_for": {"default": "web"}}
    meta = {"sealed": True, "inputs": inputs, "new_env_keys": ["ANSWERS"], **meta}
    site.script("caller", customize=CALLER, deps=list(deps), **meta)


@pytest.fixture
def site(site):
    site.env.pop("CUDA_VISIBLE_DEVICES", None)
    site.env.update(no_proxy="127.0.0.1")
    add_service(site)
    add_caller(site)
    return site


def starts(site):
    """The process ids and the port of each server that has been started."""
    path = site.root / "trace"
    lines = path.read_text().splitlines() if path.exists() else []
    return [[*map(int, line.split()[1:])] for line in lines if line.startswith("started")]


def survivors(site):
    return [pid for *pids, _ in starts(site) for pid in pids if alive(pid)]


def answers(site, *flags, **options):
    return json.loads(site.exports("t,caller", *flags, **options)["ANSWERS"])


def addresses_in_use(site):
    path = site.root / "trace.address"
    wait_until(lambda: path.exists() and path.read_text().endswith("."))
    return path.read_text().split()[:-1]


def test_a_step_uses_a_service_once_it_is_ready_and_leaves_nothing_running(site):
    assert answers(site, "--adr.web.greeting=a $b 'c'") == [["a $b 'c'", None, "0", None]]
    assert len(starts(site)) == 1 and not survivors(site)


def test_each_block_starts_it_afresh_and_its_alias_names_it_too(site):
    site.run("t,caller", "--then=again")
    assert len(starts(site)) == 2 and not survivors(site)


def test_it_is_built_like_a_dependency_but_only_a_step_that_asks_starts_it(site):
    build = 'echo built >> "$TRACE"; echo GREETING=built >> "$MLC_EXPORTS"'
    add_service(site, run=build, cache=True)
    add_caller(site, cache=True)
    assert "a service" in site.run("t,caller", "--dry_run").stdout
    assert site.trace() == []
    site.script("top", sealed=True, deps=[{"tags": "t,caller"}])
    site.run("t,top", "--prefetch")
    assert site.trace() == ["built"]
    assert "is a service" in site.run("t,server").stderr
    site.run("t,caller", "--then=nothing")
    assert site.trace() == []
    assert answers(site)[0][0] == "built"
    assert len(site.trace()) == 1
    answers(site)
    assert site.trace() == []


def test_a_cached_caller_is_keyed_on_the_services_inputs_and_never_on_its_address(site):
    add_caller(site, cache=True)
    lock = site.cwd / "lock.json"
    assert answers(site, f"--lock={lock}")[0][0] == "hello"
    assert answers(site, "--adr.web.greeting=other")[0][0] == "other"
    assert answers(site)[0][0] == "hello"
    assert len(starts(site)) == 2
    stored = [lock, *site.home.glob("local/cache/*/*.json"), *site.home.glob("**/run.json")]
    assert len(stored) > 4 and not [path for path in stored if "127.0.0.1" in path.read_text()]


def test_a_cached_caller_runs_again_after_its_services_code_was_edited(site):
    add_caller(site, cache=True)
    site.run("t,caller", "--then=nothing")
    assert "would run" not in site.run("t,caller", "--then=nothing", "--dry_run").stdout
    (site.repo / "script/server/server.py").write_text("edited")
    assert "result of server changed" in site.run("t,caller", "--then=nothing", "--dry_run").stdout


@pytest.mark.parametrize(("header", "status"), [("", 401), ("Bearer no", 401), ("Bearer key", 200)])
def test_the_gate_passes_on_only_a_request_with_the_key(header, status):
    with FileServer() as server:
        port = urlsplit(server.add("/file", b"content")).port
        gate = HTTPConnection("127.0.0.1", open_gate("127.0.0.1", ("127.0.0.1", port), "key"))
        gate.request("GET", "/file", headers={"Authorization": header} if header else {})
        assert gate.getresponse().status == status
        gate.close()


def test_a_service_chosen_by_a_variable_with_its_command_built_in_python(site):
    customize = """
        import sys, mlc
        def service(step):
            address = [mlc.Service.HOST, mlc.Service.PORT]
            return mlc.Service(
                command=[sys.executable, step.script_dir / "server.py", *address],
                env={"GREETING": f"from {mlc.Service.REPLICA}"},
                replicas=2,
            )
    """
    add_service(site, "other", service={"ready": "/"}, customize=customize)
    entry = {"tags": "t,<<<KIND>>>", "names": ["web"]}
    add_caller(site, [entry], env={"KIND": "other"})
    assert [answer[0] for answer in answers(site)] == ["from 0", "from 1"]


@pytest.mark.parametrize(
    ("visible", "expected"),
    [({}, ["0,1", "2,3"]), ({"CUDA_VISIBLE_DEVICES": "7,5,GPU-a,1"}, ["7,5", "GPU-a,1"])],
)
def test_replicas_get_their_own_gpus(site, visible, expected):
    found = answers(site, "--adr.web.replicas=2", "--adr.web.gpus=2", env=visible)
    assert [answer[1] for answer in found] == expected
    assert not survivors(site)


def test_too_few_gpus_are_named_and_the_other_replica_is_stopped(site):
    flags = ["--adr.web.replicas=2", "--adr.web.gpus=1"]
    failed = site.run("t,caller", *flags, env={"CUDA_VISIBLE_DEVICES": "3"}, code=1)
    assert "(replica 2 of 2) cannot start: it needs 2 GPUs here" in failed.stderr
    assert not survivors(site)


def test_a_service_that_ends_before_it_is_ready_gives_its_logs_first_cause(site):
    failed = site.run("t,caller", env={"FAULT": "crash"}, code=1).stderr
    assert "the service `server` ended before it was ready: exit status 1" in failed
    assert "cause: the GPU ran out of memory" in failed and "-server.log" in failed
    assert len(starts(site)) == 1 and not survivors(site)


def test_readiness_has_a_limit(site):
    failed = site.run("t,caller", env={"FAULT": "never", "MLC_SERVICE_TIMEOUT": "1s"}, code=1)
    assert "did not answer /health with 200 within 1.0 s" in failed.stderr
    assert not survivors(site)


def test_its_death_and_not_the_broken_connection_is_the_callers_failure(site):
    failed = site.run("t,caller", "--then=break", code=1).stderr
    assert "the service `server` ended while it was in use: exit status 3" in failed
    assert "No space left on device" in failed
    assert not survivors(site)


def test_its_death_stops_a_program_of_the_caller_that_would_wait_for_ever(site):
    with site.start("run", "script", "t,caller", "--then=wait") as engine:
        addresses_in_use(site)
        os.kill(starts(site)[0][0], signal.SIGKILL)
        _, errors = engine.communicate()
    assert engine.returncode == 1 and "ended while it was in use: killed by SIGKILL" in errors
    assert not survivors(site)


def test_a_failure_of_the_caller_names_the_services_log_in_which_secrets_are_masked(site):
    flags = ["--then=fail", "--adr.web.greeting=hf_sesame"]
    failed = site.run("t,caller", *flags, env={"HF_TOKEN": "hf_sesame"}, code=1).stderr
    log = failed.partition("log of the service `server`: ")[2].splitlines()[0]
    with open(log) as file:
        assert "greeting: ***" in file.read()
    assert "the answer is wrong" in failed and not survivors(site)


@pytest.mark.parametrize(
    ("kill", "number", "fault"),
    [
        (os.killpg, signal.SIGINT, ""),
        (os.kill, signal.SIGTERM, ""),
        (os.kill, signal.SIGKILL, "stubborn"),
        (os.killpg, signal.SIGKILL, ""),
        (os.killpg, signal.SIGKILL, "never"),
    ],
)
def test_nothing_is_left_however_the_engine_ends(site, kill, number, fault):
    options = {"start_new_session": True, "env": {"FAULT": fault}}
    with site.start("run", "script", "t,caller", "--then=wait", **options) as engine:
        wait_until(lambda: starts(site)) if fault == "never" else addresses_in_use(site)
        assert len(survivors(site)) == 2
        kill(engine.pid, number)
        engine.wait()
        if number == signal.SIGKILL:
            wait_until(lambda: not survivors(site))
            with suppress(ProcessLookupError):
                os.killpg(engine.pid, signal.SIGKILL)  # The caller's own `sleep`.
    assert not survivors(site)


def test_a_killed_guard_fails_the_caller_and_takes_the_server_along(site):
    with site.start("run", "script", "t,caller", "--then=wait") as engine:
        addresses_in_use(site)
        server, helper, _ = starts(site)[0]
        psutil.Process(server).parent().kill()
        _, errors = engine.communicate()
    os.kill(helper, signal.SIGKILL)  # Only the guard could have found this one.
    assert engine.returncode == 1 and "was stopped from outside" in errors
    assert server not in survivors(site)


@pytest.mark.parametrize("listens", [True, False])
def test_a_port_that_another_program_takes_first_is_given_up_for_a_new_one(site, listens):
    with site.start("run", "script", "t,caller", env={"FAULT": "late"}) as engine:
        wait_until(lambda: starts(site))
        with socket.socket() as thief:
            thief.bind(("127.0.0.1", starts(site)[0][2]))
            if listens:
                thief.listen()
                wait_until(lambda: len(starts(site)) == 2)
            (site.root / "trace.go").touch()
            output, errors = engine.communicate()
    assert engine.returncode == 0 and "hello" in output, errors
    assert len(starts(site)) == 2 and not survivors(site)


@pytest.mark.parametrize(
    ("service", "flag", "expected"),
    [
        ({"command": ["true"]}, "--ask_for=wbe", "did you mean `web`?"),
        ({"command": ["no-such-program"]}, "", "cannot start: "),
        ({"command": ["true"]}, "", "must stay in the foreground"),
        ({"command": ["<<<TYPO>>>"]}, "", "uses <<<TYPO>>>, which nothing has set"),
        ({"ready": "/"}, "", "has no command"),
        ({"command": ["true"], "replicas": 0}, "", "has `0` as its `replicas`"),
    ],
)
def test_mistakes_are_named(site, service, flag, expected):
    add_service(site, service=service)
    assert expected in site.run("t,caller", *filter(None, [flag]), code=1).stderr


def test_a_probe_cannot_start_a_service(site):
    add_caller(site, probe=True)
    assert "only `run`" in site.run("t,caller", "--dry_run", code=1).stderr
    assert not starts(site)


def test_one_replica_stays_here_even_in_an_allocation():
    allocation = {"SLURM_JOB_NUM_NODES": "2", "SLURM_JOB_NODELIST": "n[1-2]", "PATH": ""}
    assert [place.launcher for place in place_replicas(1, 0, allocation)] == [[]]


@pytest.mark.daemon
def test_replicas_get_their_own_slurm_nodes_behind_a_key_and_end_with_a_killed_engine(site):
    script = textwrap.dedent("""
        mlcr t,caller --adr.web.replicas=3 --adr.web.gpus=1 -j > answers.json
        mlcr t,caller --adr.web.replicas=2 --then=wait & echo $! > engine.pid
        read
    """)
    with (
        running_slurm() as slurm,
        subprocess.Popen(
            ["salloc", "--quiet", "--nodes=2", "bash", "-c", script],
            cwd=site.cwd,
            env={**site.env, **slurm.env, "PATH": f"{BIN}:{site.env['PATH']}"},
            stdin=subprocess.PIPE,
        ),
    ):
        *urls, key = addresses_in_use(site)
        found = json.loads(json.loads((site.cwd / "answers.json").read_text())["env"]["ANSWERS"])
        assert [(node, gpu) for _, gpu, _, node in found] == [("n1", "0"), ("n2", "0"), ("n1", "1")]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for url, headers in zip(urls, [{}, {"Authorization": "Bearer wrong"}], strict=True):
            with pytest.raises(urllib.error.HTTPError, match="401"):
                opener.open(urllib.request.Request(url, headers=headers))
        assert not [
            p for p in site.home.rglob("*") if p.is_file() and key.encode() in p.read_bytes()
        ]

        engine = psutil.Process(int((site.cwd / "engine.pid").read_text()))

        def own_programs():
            return [child for child in engine.children() if child.name() == "sleep"]

        wait_until(own_programs)
        assert len(survivors(site)) == 4
        for process in (engine, *own_programs()):
            process.kill()
        # The allocation still stands, so it is not Slurm that ends them.
        wait_until(lambda: not survivors(site) and not slurm.ask("squeue", "-h", "--steps"))
        assert slurm.ask("squeue", "-h")
