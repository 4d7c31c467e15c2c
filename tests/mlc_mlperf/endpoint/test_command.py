"""The main command against the scripted server, in this Python and with the tests' tokenizer."""

import json
import platform
import re
import sys
from pathlib import Path

import pytest

from mlc_mlperf import trial_data
from tests.site import reserved_port

KEY = "sk-not-a-real-key"
BRIEF = ("--test_query_count=4", "--server_target_qps=200")


@pytest.fixture
def command(site, tokenizer_file):
    def run(server, *flags, variations=",_trial", official_data=None, **options):
        wrapper = [Path(__file__).with_name("with_own_data.py"), official_data]
        done = site.mlc(
            *(wrapper if official_data else ()),
            "run",
            "script",
            f"run-mlperf,inference{variations}",
            "--model=llama3_1-8b",
            f"--api_server={server.url}/v1",
            f"--tokenizer={tokenizer_file.parent}",
            f"--python={sys.executable}",
            f"--results_dir={site.root / 'results'}",
            *flags,
            command="python" if official_data else "mlc",
            **options,
        )
        done.folder = next(site.root.glob("results/*_results/*/llama*"), None)
        return done

    return run


def read(path):
    return json.loads(path.read_text())


def test_a_trial_is_scored_and_measured_each_time_and_keeps_its_key_secret(site, serve, command):
    server = serve(dialect="transformers", key=KEY, tokens=60)
    done = command(server, *BRIEF, "--scenario=Server", f"--api_key={KEY}", "--compliance")
    assert "mlcrun cannot verify the model of the server" in done.stdout.splitlines()[0]
    assert "ROUGE-1" in done.stdout and "prefix reuse was not checked" in done.stdout
    assert "encoding the server's text again" in done.stdout
    result = read(done.folder / "server/mlcrun-result.json")
    assert not result["official"] and result["backend"]["engine"] == "transformers"
    assert (
        "TEST06 verification complete"
        in (done.folder / "server/TEST06/verify_accuracy.txt").read_text()
    )

    asked = server.stats()["requests"]
    command(server, *BRIEF, "--scenario=Interactive", env={"MLC_API_KEY": KEY})
    assert server.stats()["requests"] >= asked + 8
    files = [path for path in site.root.rglob("*") if path.is_file()]
    assert not [path for path in files if KEY.encode() in path.read_bytes()]
    assert KEY not in done.stdout + done.stderr


def test_a_fault_exits_1_with_its_cause_and_leaves_no_result(serve, command):
    done = command(serve(fault="error_event", fault_from=3), "--test_query_count=4", code=1)
    assert "sent an error after HTTP 200: the engine is on fire" in done.stderr
    assert done.folder is None and "Traceback" not in done.stderr


def test_the_description_is_not_this_machine_s(site, serve, command):
    server, only = serve(), ",_trial,_performance-only"
    done = command(server, "--device=cuda", variations=only)
    described = read(done.folder.parent / "system_meta.json")
    assert done.folder.parent.name.startswith("server-mlcrun-remote-endpoint")
    assert described["framework"] == "vllm 1.2.3"
    assert set(described.values()) == {"server", "available", "vllm 1.2.3", "not detected", "0", ""}
    assert platform.node() not in done.folder.parent.name
    assert "cannot see the server's accelerator_" in done.stdout

    (site.cwd / "rack.json").write_text('{"number_of_nodes": 2, "accelerator_model_name": "X1"}')
    done = command(server, "--system_description=rack.json", variations=only)
    described = read(done.folder.parent / "system_meta.json")
    assert (described["number_of_nodes"], described["accelerator_model_name"]) == ("2", "X1")


def test_only_an_interrupted_submission_is_resumed(serve, command):
    server = serve(fault="cut", fault_from=6, fault_to=6)
    flags = ("--test_query_count=4", "--scenario=Offline", "--submitter=Example")
    options = {"variations": ",_trial,_submission"}
    command(server, *flags, code=1, **options)
    resumed = command(server, *flags, "--stall_timeout=500", **options)
    assert "Offline performance: finished earlier" in resumed.stderr
    assert list(resumed.folder.parents[2].glob("trial_submission/open/Example/systems/*.json"))

    asked = server.stats()["requests"]
    assert "finished earlier" not in command(server, *flags, **options).stderr
    assert server.stats()["requests"] >= asked + 8


@pytest.mark.parametrize("reuse", [False, True])
def test_derived_makes_a_result_official_unless_prefixes_are_reused(site, serve, command, reuse):
    article = read(trial_data.ARTICLES)[0]
    (site.cwd / "cnn_eval.json").write_text(json.dumps([article] * 13_368))
    flags = ("--derived", "--dataset=cnn_eval.json", "--test_query_count=2")
    how = {"variations": ",_official,_performance-only", "official_data": "cnn_eval.json"}
    done = command(serve(prefix_cache=reuse), *flags, **how)
    assert read(done.folder / "offline/mlcrun-result.json")["official"] is not reuse
    measurements = read(done.folder / "offline/performance/run_1/measurements.json")
    assert ("prefix reuse" in measurements.get("unofficial", "")) == reuse
    assert ("prefix reuse" in done.stdout.splitlines()[-1]) == reuse


def test_a_target_is_found_afresh_each_time(serve, command):
    server, flags = (
        serve(slots=1, first_token_ms=50),
        ("--min_duration=0.3", "--test_query_count=2"),
    )
    for _ in range(2):
        done = command(server, *flags, variations=",_trial,_find-performance")
        assert 0 < float(re.search(r"Offline target: (\S+)", done.stderr)[1]) <= 21


@pytest.mark.parametrize(
    "flags", [[], ["--framework=vllm", "--device=cuda", "--vllm_model_name=m"]]
)
def test_a_plan_fetches_no_weights_and_no_pytorch_and_contacts_no_server(site, flags):
    flags = ["--model=llama3_1-8b", "--api_server=http://127.0.0.1:1", *flags, "--dry_run"]
    plan = site.run("run-mlperf,inference,_trial", *flags).stdout
    assert "reference, endpoint, remote" in plan and "serve-" not in plan
    assert float(re.search(r"Needs: download over (\S+) MB", plan)[1]) < 100


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--api_server=ftp://host"], "not an HTTP or HTTPS URL"),
        (["--api_server=http://me:hunter2@host"], "has a login"),
        (["--api_server=127.0.0.1:1", "--framework=pytorch"], "which is not chosen"),
        (["--framework=endpoint"], "names no server"),
        (["--api_server=127.0.0.1:1", "--ca_file=absent.pem"], "absent.pem"),
        (["--api_server=127.0.0.1:1", "--batch_size=4"], "does its own batching"),
        (["--api_server=127.0.0.1:1", "--num_gpus=8"], "use `--system_description`"),
        (["--api_server=127.0.0.1:1", "--system_description=absent.json"], "absent.json"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_fetched(site, flags, said):
    done = site.run("run-mlperf,inference,_trial", "--model=llama3_1-8b", *flags, code=2)
    assert said in done.stderr and not list(site.home.glob("local/cache/*/"))
    files = [path for path in site.home.rglob("*") if path.is_file()]
    assert "hunter2" not in done.stderr + "".join(p.read_text(errors="replace") for p in files)


def test_a_server_that_is_down_is_named_before_anything_is_fetched(site):
    with reserved_port() as port:
        flags = ("--model=llama3_1-8b", f"--api_server=127.0.0.1:{port}")
        said = site.run("run-mlperf,inference", *flags, code=1).stderr
        assert f"127.0.0.1:{port} cannot be reached" in said
        assert not list(site.home.glob("local/cache/*/"))
        fetching = site.run("run-mlperf,inference", *flags, "--prefetch", "--offline", code=1)
    assert "offline" in fetching.stderr and "cannot be reached" not in fetching.stderr
