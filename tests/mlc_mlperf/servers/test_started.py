"""Backends that start a server, through the whole command, against stand-ins for the engines."""

import json
import os
import signal
import subprocess
import sys

import pytest

from mlc_mlperf import logs
from tests import nvidia_smi
from tests.clusters import running_slurm
from tests.engines import StandIn, write_gguf_header
from tests.mlc_mlperf.endpoint.servers import write_tokenizer
from tests.site import BIN, wait_until

RUN = "run-mlperf,inference"


class Rig:
    """An engine's stand-in, a model without weights, and this Python as the harness's."""

    def __init__(self, site, engine, **script):
        self.site, model = site, site.root / "model"
        tokenizer = str(write_tokenizer(model))
        (model / "model.safetensors").touch()
        self.engine = StandIn(site.root / engine, engine, tokenizer=tokenizer, **script)
        self.flags = [
            *("--model=llama3_1-8b", f"--framework={engine}", f"--checkpoint={model}"),
            *(f"--server_program={self.engine.program}", f"--python={sys.executable}"),
            *(f"--results_dir={site.root}/results", "--hw_name=box", "--test_query_count=4"),
        ]

    def run(self, variations="", *flags, **options):
        return self.site.run(RUN + variations, *self.flags, *flags, **options)

    @property
    def system(self):
        (folder,) = self.site.root.glob("results/test_results/*")
        return folder

    def scenario(self, name):
        (folder,) = self.system.glob(f"*/{name}")
        return folder


@pytest.mark.parametrize("engine", ["vllm", "sglang", "trtllm"])
def test_a_gpu_engine_is_started_on_its_own_cards_measured_and_stopped(site, engine):
    nvidia_smi.plug_in(site, *[nvidia_smi.H100] * 8)
    rig = Rig(site, engine)
    tp_size = "--vllm_tp_size=2" if engine == "vllm" else "--tp_size=2"
    tuning = ["--batch_size=9", "--context_length=999", "--precision=bf16"]
    chosen = ["--devices=1,3,4,6"] if engine == "sglang" else []
    done = rig.run("", tp_size, "--replicas=2", *tuning, *chosen)
    assert "ROUGE-1" in done.stdout and "replica 2 of 2" in done.stderr
    starts = rig.engine.starts()
    cards = sorted(start["env"]["CUDA_VISIBLE_DEVICES"] for start in starts)
    assert cards == (["1,3", "4,6"] if chosen else ["0,1", "2,3"])
    assert {"9", "999", "bfloat16" if engine != "trtllm" else "2"} <= set(starts[0]["arguments"])
    assert f"-{engine}-v7777-" in rig.system.name and "replicas_2_tp_size_2" in rig.system.name
    assert json.loads((rig.system / "system_meta.json").read_text())["accelerators_per_node"] == "4"
    assert not rig.engine.running()


def test_each_scenario_has_a_fresh_server_and_a_finished_one_has_none(site):
    rig = Rig(site, "vllm")
    flags = ["--device=cpu", "--scenario=Interactive", "--target_qps=50", "--compliance=yes"]
    for only_looks in ("--dry_run", "--prefetch"):
        rig.run(",_all-scenarios", *flags, only_looks)
    assert not rig.engine.starts()
    first = rig.run(",_all-scenarios", *flags)
    assert len(rig.engine.starts()) == 3 and first.stdout.count("passed") == 3
    bounds = {}
    for name in ("server", "interactive"):
        log = logs.read_detail(rig.scenario(name) / "performance/run_1" / logs.DETAIL)
        bounds[name] = (log.scenario, log.number("requested_server_ttft_latency") / 1e6)
    assert bounds == {"server": ("Server", 2000), "interactive": ("Server", 500)}

    again = rig.run(",_all-scenarios", *flags)
    assert again.stdout == first.stdout and len(rig.engine.starts()) == 3
    results = [path for path in rig.system.rglob("*.json") if "127.0.0.1" in path.read_text()]
    assert not results and not rig.engine.running()


def test_interactive_enters_a_checked_submission(site):
    rig = Rig(site, "vllm")
    flags = ["--device=cpu", "--scenario=Interactive", "--target_qps=50", "--submitter=Acme"]
    rig.run(",_trial,_submission,_all-scenarios", *flags)
    (model,) = site.root.glob("results/*submission/open/Acme/results/*/llama*")
    assert sorted(path.name.lower() for path in model.iterdir()) == [
        "interactive",
        "offline",
        "server",
    ]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("die", "the service `serve-vllm` ended while it was in use: exit status 9"),
        ("error_event", "the engine is on fire"),
    ],
)
def test_a_fault_ends_the_run_with_the_servers_log_and_no_result(site, fault, expected):
    rig = Rig(site, "vllm", fault=fault, fault_from=2)
    failed = rig.run("", "--device=cpu", code=1).stderr
    assert expected in failed and "-serve-vllm.log" in failed
    assert not list(site.root.glob("results/test_results/**/mlperf_log_*"))
    assert not rig.engine.running()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_server_outlives_an_interrupted_measurement(site, number):
    rig = Rig(site, "vllm", fault="pings")
    command = ["run", "script", RUN, *rig.flags, "--device=cpu"]
    with site.start(*command, start_new_session=True) as engine:
        wait_until(lambda: any(site.root.glob("results/work/**/mlperf_log_detail.txt")))
        assert rig.engine.running()
        os.killpg(engine.pid, number)
        engine.wait()
    wait_until(lambda: not rig.engine.running())


def test_prefix_reuse_that_the_user_turns_back_on_is_named(site):
    rig = Rig(site, "vllm", prefix_cache=True)
    done = rig.run(",_performance-only", "--device=cpu", "--server_args=--enable-prefix-caching")
    assert "prefix" in done.stdout.splitlines()[0]


def test_a_vendors_backend_starts_a_service_of_its_own_with_its_own_flag(site):
    rig = Rig(site, "vllm")
    address = ["--host", "<<<MLC_SERVICE_HOST>>>", "--port", "<<<MLC_SERVICE_PORT>>>"]
    site.script(
        "serve-acme",
        sealed=True,
        inputs={"checkpoint": {"env": "MODEL"}, "lanes": {"env": "LANES", "default": 1}},
        service={"command": [str(rig.engine.program), "<<<MODEL>>>", *address, "<<<LANES>>>"]},
        env={"MLC_SERVER_VERSION": "2.5"},
        new_env_keys=["MLC_SERVER_VERSION"],
    )
    facts = {
        "service": "t,serve-acme",
        "abilities": ["generate"],
        "features": ["min-tokens"],
        "code": "mlc_mlperf.endpoint.backend",
        "asynchronous": True,
    }
    inputs = {"lanes": {"type": "int", "tuning": True}}
    site.script(
        "acme", sealed=True, tags=["mlperf-backend"], offers=True, facts=facts, inputs=inputs
    )
    rig.flags = [flag for flag in rig.flags if not flag.startswith(("--framework", "--server"))]
    assert "ROUGE-1" in rig.run("", "--framework=acme", "--lanes=3").stdout
    assert rig.engine.starts()[0]["arguments"][-1] == "3"
    assert rig.system.name.endswith("-acme-v2.5-lanes_3")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--framework=vllm", "--num_gpus=2"], "write `--replicas` and `--tp_size`"),
        (["--framework=transformers-serve", "--tp_size=2"], "`--tp_size` is a flag of"),
        (["--framework=transformers-serve", "--precision=fp8"], "no precision `fp8`"),
        (["--framework=trtllm", "--precision=fp8"], "a model that is stored in fp8"),
        (["--framework=sglang", "--device=cpu"], "no device `cpu`"),
    ],
)
def test_flags_that_would_do_nothing_are_refused(site, flags, expected):
    assert expected in site.run(RUN, "--model=llama3_1-8b", *flags, code=2).stderr


def test_a_gguf_file_chooses_llama_cpp_and_needs_a_tokenizer(site):
    flags = ["--model=llama3_1-8b", f"--checkpoint={write_gguf_header(site.root / 'a.gguf', 0)}"]
    assert "give `--tokenizer`" in site.run(RUN, *flags, code=2).stderr
    write_tokenizer(site.root)
    assert "serve-llama-cpp" in site.run(RUN, *flags, "--dry_run").stdout


def test_a_missing_engine_stops_the_run_before_anything_is_fetched(site):
    flags = ["--model=llama3_1-8b", "--framework=llama-cpp"]
    failed = site.run(RUN, *flags, env={"PATH": f"{BIN}:/usr/bin:/bin"}, code=1).stderr
    assert "`llama-server` is not on PATH" in failed and "conda-forge" in failed
    assert not list(site.home.glob("local/cache/*"))


@pytest.mark.parametrize(
    ("variations", "flags"),
    [
        ("_find-performance", "--execution_mode=test --test_query_count=50 --rerun"),
        ("_performance-only", "--execution_mode=valid --scenario=Server --server_target_qps=5"),
        ("_all-scenarios,_accuracy-only", "--execution_mode=valid"),
    ],
)
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_mlcommons_documented_commands_have_complete_plans(site, variations, flags, device):
    tags = f"run-mlperf,inference,_full,_r5.1-dev,{variations}"
    common = "--model=llama3_1-8b --implementation=reference --framework=vllm --category=datacenter"
    words = [*common.split(), *flags.split(), f"--device={device}", "--quiet", "--dry_run"]
    plan = site.run(tags, *words, env={"PATH": f"{BIN}:/usr/bin:/bin"}).stdout
    assert "undecided" not in plan and "serve-vllm" in plan and "Llama-3.1-8B-Instruct" in plan
    assert ("would download vllm==" in plan) == (device == "cuda")


@pytest.mark.daemon
def test_two_replicas_work_on_two_slurm_nodes(site):
    rig = Rig(site, "vllm", gather=2, token_ms=1)  # Each answers only once it has two requests.
    with running_slurm() as slurm:
        flags = ["--device=cpu", "--replicas=2", "--slurm_nodes=2", "--slurm_mem=2G"]
        done = subprocess.run(
            [BIN / "mlcsr", f"{RUN},_accuracy-only", *rig.flags, *flags],
            env={**site.env, **slurm.env},
            cwd=site.cwd,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0 and "ROUGE-1" in done.stdout, done.stderr
    assert sorted(start["env"]["SLURMD_NODENAME"] for start in rig.engine.starts()) == ["n1", "n2"]
    assert json.loads((rig.system / "system_meta.json").read_text())["number_of_nodes"] == "2"
    assert not rig.engine.running()
