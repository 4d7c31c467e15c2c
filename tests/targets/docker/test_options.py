import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc.errors import UsageError
from mlc.targets.docker.options import (
    bind_option,
    command_line,
    parse_run_arguments,
    size_in_bytes,
    to_config,
)


def host_config(text):
    return to_config(parse_run_arguments(text))["HostConfig"]


def test_arguments_of_community_scripts():
    config = host_config(
        " --runtime=nvidia  --cap-add SYS_ADMIN --cap-add SYS_TIME --security-opt "
        "apparmor=unconfined --device=/dev/kfd --ulimit memlock=-1 --ipc=host --rm -it"
    )
    assert config["Runtime"] == "nvidia"
    assert config["CapAdd"] == ["SYS_ADMIN", "SYS_TIME"]
    assert config["SecurityOpt"] == ["apparmor=unconfined"]
    assert config["Devices"][0]["PathInContainer"] == "/dev/kfd"
    assert config["Ulimits"] == [{"Name": "memlock", "Soft": -1, "Hard": -1}]
    assert "Privileged" not in config


@pytest.mark.parametrize(
    ("text", "field", "value"),
    [
        ("-p 80:8000", "PortBindings", {"8000/tcp": [{"HostIp": "", "HostPort": "80"}]}),
        ("-p [::1]:1:2/udp", "PortBindings", {"2/udp": [{"HostIp": "::1", "HostPort": "1"}]}),
        ("--privileged --cpus 1.5", "NanoCpus", 1_500_000_000),
        ("--privileged=false", "Privileged", False),
        ("-m 1g --memory=64m", "Memory", 64 << 20),
        ("--ulimit a=1 --ulimit a=2:3", "Ulimits", [{"Name": "a", "Soft": 2, "Hard": 3}]),
    ],
)
def test_values(text, field, value):
    assert host_config(text)[field] == value


def test_gpus():
    assert host_config("--gpus all")["DeviceRequests"][0]["Count"] == -1
    assert host_config("""--gpus '"device=1,3"'""")["DeviceRequests"][0]["DeviceIDs"] == ["1", "3"]


@pytest.mark.parametrize("text", ["32g", "32gb", "32GiB", "32768m", str(32 << 30)])
def test_sizes_are_binary(text):
    assert size_in_bytes(text) == 32 << 30


@pytest.mark.parametrize(
    "text", ["--cap-ad X", "--cap-add", "'open", "stray", "--shm-size lots", "-m nan", "-p a:b"]
)
def test_mistakes_are_refused(text):
    with pytest.raises(UsageError):
        host_config(text)


WORDS = ["--gpus", "--mount", "-p", "--ulimit", "-m", "--cpus", "--device", "-e", "inf", "a=1", '"']


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=6), max_size=5))
def test_any_text_is_read_or_refused(words):
    try:
        config = host_config(shlex.join(words))
    except UsageError:
        return
    assert config["Init"] is True


@given(st.text(st.characters(min_codepoint=1, exclude_categories=["Cs"]), min_size=1))
def test_any_path_survives_the_command_line(name):
    option = bind_option(f"/a/{name}", f"/b/{name}", read_only=True)
    assert option[1] in shlex.split(command_line([], [option], "image", ["true"]))
    (mount,) = to_config([option])["HostConfig"]["Mounts"]
    assert mount == {
        "Type": "bind",
        "Source": f"/a/{name}",
        "Target": f"/b/{name}",
        "ReadOnly": True,
    }
