import json

from mlc.basics.host import describe_cpu
from mlc_mlperf.rounds import all_rounds
from mlc_mlperf.submission.describe import NOT_DETECTED, describe_system, write_description
from tests.mlc_mlperf.submission.samples import write


def test_this_machine_fills_every_field_that_the_packager_does_not():
    fields = describe_system(describe_cpu())
    for round in all_rounds():
        blank = {key for key in round.system_fields["filled"] if not fields.get(key)}
        assert blank == {"division", "submitter", "system_type"}
        assert set(round.system_fields["present"]) <= set(fields)
    assert (fields["accelerators_per_node"], fields["accelerator_model_name"]) == ("0", "N/A")


def test_sockets_cores_memory_cards_and_gpus_are_counted(tmp_path):
    for number in range(2):
        write(tmp_path / f"sys/devices/system/edac/mc/mc0/dimm{number}/size", "32768")
        write(tmp_path / f"sys/devices/system/edac/mc/mc0/dimm{number}/dimm_mem_type", "DDR5")
    write(tmp_path / "sys/class/net/eth0/device/vendor", "0x1")
    write(tmp_path / "sys/class/net/eth0/speed", "2500")
    write(tmp_path / "sys/class/net/lo/type", "772")
    cpu = {"MODEL_NAME": "Example CPU 9000", "SOCKETS": "2", "PHYSICAL_CORES_PER_SOCKET": "3"}
    cpu |= {"MEMSIZE": str(64 << 30), "L2_CACHE_SIZE": "6 MiB", "MAX_MHZ": "3000"}
    gpu = {"COUNT": "8", "NAME": "Example GPU", "MEMORY_GIB": "79.6", "DRIVER": "570.1"}
    facts = {f"MLC_HOST_CPU_{key}": value for key, value in cpu.items()}
    facts |= {f"MLC_GPU_{key}": value for key, value in gpu.items()}
    fields = describe_system(facts, root=tmp_path)
    expected = {
        "host_processor_model_name": "Example CPU 9000",
        "host_processors_per_node": "2",
        "host_processor_core_count": "3",
        "host_processor_caches": "L2 6 MiB",
        "host_processor_frequency": "3000 MHz",
        "host_memory_capacity": "64 GB",
        "host_memory_configuration": "2x 32 GB DDR5",
        "host_networking": "1x 2.5 Gb/s Ethernet",
        "accelerators_per_node": "8",
        "accelerator_memory_capacity": "80 GB",
    }
    assert {key: fields[key] for key in expected} == expected
    assert "570.1" in fields["other_software_stack"]


def test_what_a_person_wrote_is_kept(tmp_path):
    path = write(tmp_path / "meta.json", {"cooling": "liquid", "a": NOT_DETECTED, "b": "old"})
    write_description(path, {"cooling": NOT_DETECTED, "a": "found", "b": "x"}, {"b": "flag"})
    assert json.loads(path.read_text()) == {"cooling": "liquid", "a": "found", "b": "flag"}
