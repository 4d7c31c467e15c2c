"""Choosing cards, and results that were measured on other cores or cards."""

import json
import os

import pytest

from mlc_mlperf import logs, machine, rounds
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.runner import hardware
from mlc_mlperf.runner.phases import RECORD
from tests import nvidia_smi
from tests.mlc_mlperf.runner.rigs import Formula, plan_for
from tests.mlc_mlperf.runner.vendors import COMMAND, RUN, add_device, add_implementation, measure


@pytest.fixture
def grant(monkeypatch, tmp_path):
    """A machine of two sockets, each with two cores of two threads."""
    monkeypatch.setattr(machine, "ROOT", tmp_path)
    monkeypatch.setattr(os, "cpu_count", lambda: 8)

    def put(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f"{text}\n")

    for n in range(8):
        put(f"sys/devices/system/cpu/cpu{n}/topology/thread_siblings_list", f"{n % 4},{n % 4 + 4}")
        put(f"sys/devices/system/cpu/cpu{n}/topology/physical_package_id", n % 4 // 2)
    put("proc/self/cgroup", "0::/job/step")

    def grant(cpus=range(8), quota="max"):
        monkeypatch.setattr(machine, "granted_cpus", lambda: list(cpus))
        put("sys/fs/cgroup/job/cpu.max", f"{quota} 100000")

    return grant


@pytest.mark.parametrize(
    ("limits", "processors"),
    [
        ({}, None),
        ({"quota": 900000}, None),
        ({"cpus": [0, 4]}, (1, 1)),
        ({"cpus": [0, 2]}, (2, 1)),
        ({"cpus": [0, 1, 2]}, (1, 3)),
        ({"quota": 150000}, (2, 1)),
    ],
)
def test_only_granted_cores_are_counted(grant, limits, processors):
    grant(**limits)
    assert machine.granted_processors() == processors


@pytest.mark.parametrize("limits", [{"cpus": [0, 1]}, {"quota": 200000}])
def test_other_cores_get_neither_the_result_nor_the_target(step, grant, limits):
    plan = plan_for("performance-only", execution_mode="fast")
    grant()
    step.measure(plan, Formula(rate=100))
    step.measure(plan, same := Formula(rate=100))
    grant(**limits)
    step.measure(plan, slower := Formula(rate=10))
    assert not same.tests and [test.target for test in slower.tests] == [10.5]
    assert step.heard("measured on other cores or cards (cpus 0-7)")


def test_a_record_that_names_no_hardware_counts_for_any(step, grant):
    plan = plan_for("performance-only")
    grant()
    path = step.measure(plan, Formula()) / "performance" / RECORD
    path.write_text(
        json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != "hardware"})
    )
    grant(cpus=[0])
    step.measure(plan, system := Formula())
    assert not system.tests


def test_a_system_with_runs_on_different_hardware_is_pointed_out(step, grant):
    grant()
    step.measure(plan_for("performance-only"), Formula())
    grant(cpus=[0])
    step.measure(plan_for("performance-only", scenario="SingleStream"), Formula())
    assert step.heard("resnet50/offline in") == 1


def test_devices_count_among_the_visible_cards(monkeypatch):
    plan = plan_for(device="cuda", devices="0,2")
    for name in ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"):
        monkeypatch.delenv(name, raising=False)
    expected = {"CUDA_VISIBLE_DEVICES": "0,2", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    assert hardware.card_variables(plan) == expected
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,GPU-abc")
    assert hardware.card_variables(plan) == {"CUDA_VISIBLE_DEVICES": "4,GPU-abc"}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"device": "cpu", "devices": "0"}, "describes a GPU"),
        ({"device": "cuda", "devices": "0-2"}, "not a list"),
        ({"device": "cuda", "devices": "1,1"}, "twice"),
        ({"device": "cuda", "devices": "1", "num_gpus": 2}, "contradicts"),
        ({"device": "mps", "framework": "pytorch", "devices": "0"}, "no way to choose"),
    ],
)
def test_devices_that_cannot_be_meant_are_refused(flags, words):
    with pytest.raises(MlperfError, match=words):
        plan_for(**flags)


def test_a_program_gets_its_cards_and_is_measured_again_on_others(site):
    shown = ["sh", "-c", 'echo "cards=$ACME_CARDS"; exec "$@"', "sh", *COMMAND]
    add_implementation(site, command=shown)
    add_device(site, cards='[{"name": name, "memory_gib": 8} for name in ("A", "B", "C")]')
    for number, name in enumerate("AB"):
        done = measure(site, "--device=x1", f"--devices={number}", variations=",_performance-only")
        console = done["folder"] / "offline/performance/run_1/console.out"
        assert f"cards={number}\n" in console.read_text()
        path = done["folder"].parent / "system_meta.json"
        fields = json.loads(path.read_text())
        assert (fields["accelerator_model_name"], fields["accelerators_per_node"]) == (name, "1")
        assert number == 0 or fields["host_memory_capacity"] == "edited"
        path.write_text(json.dumps(fields | {"host_memory_capacity": "edited"}))


def test_the_plan_names_the_cards_and_a_variable_is_sent_to_the_shell(site):
    nvidia_smi.plug_in(site, nvidia_smi.H100, nvidia_smi.L4, nvidia_smi.H100)
    request = (RUN, "--model=bert-99", "--device=cuda", "--dry_run")
    plan = site.run(*request, "--devices=0,2").stdout
    assert "2 x NVIDIA H100 80GB HBM3, 79.6 GiB (numbers 0, 2)" in plan
    refusal = site.run(*request, "--env.CUDA_VISIBLE_DEVICES=2", code=2).stderr
    assert "in the shell: `CUDA_VISIBLE_DEVICES=" in refusal


class OtherSeeds(Formula):
    def run(self, test):
        super().run(test)
        seed = rounds.load_round("v5.0").seeds["qsl_rng_seed"]
        with (test.output_dir / logs.DETAIL).open("a") as log:
            print(
                logs.MARKER, json.dumps({"key": "effective_qsl_rng_seed", "value": seed}), file=log
            )


def test_any_implementation_s_first_log_must_have_the_round_s_seeds(step):
    flags = {"implementation": "nvidia", "execution_mode": "valid", "division": "closed"}
    with pytest.raises(MlperfError, match=r"without the seeds of round v6\.0"):
        step.measure(plan_for(**flags), system := OtherSeeds(estimates=False))
    assert len(system.tests) == 1
    step.measure(plan_for("r5.0", **flags), OtherSeeds())


def test_a_server_must_use_all_the_chosen_cards(site):
    flags = ["--model=llama3_1-8b", "--framework=sglang", "--devices=0,2", "--dry_run"]
    assert "the server would use 1" in site.run(RUN, *flags, code=2).stderr


def test_a_run_on_other_cores_retires_the_phases_that_it_does_not_repeat(step, grant):
    grant()
    folder = step.measure(plan_for(), Formula())
    grant(cpus=[0])
    step.measure(plan_for("performance-only"), Formula())
    assert (folder / "performance").is_dir() and not (folder / "accuracy").exists()
