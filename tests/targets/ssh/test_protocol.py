import io
import os
import subprocess
import sys
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc.errors import UsageError
from mlc.resolve.flags import parse_flags
from mlc.targets.inputs import Inputs
from mlc.targets.ssh import protocol
from mlc.targets.ssh.options import ssh_command, take_ssh_options, with_own_commands


def options_of(*flags):
    return take_ssh_options(parse_flags(flags)[1])


def test_only_what_was_asked_overrides_the_ssh_configuration():
    plain = ssh_command(options_of("--remote_host=box"))
    assert plain[-3:-1] == ["--", "box"] and not {"-p", "-l", "-i"} & set(plain)
    full = ssh_command(options_of("--remote_host=box", "--remote_port=2", "--remote_user=me"))
    assert full[-7:-1] == ["-p", "2", "-l", "me", "--", "box"]


@pytest.mark.parametrize(
    "flag",
    ["host=", "host=-v", "password=x", "prot=2", "port=x", "ssh_key_file=/no/key", "env=A"],
)
def test_a_bad_flag_is_refused_with_a_hint(flag):
    with pytest.raises(UsageError) as refusal:
        options_of("--remote_host=box", f"--remote_{flag}")
    assert refusal.value.hint


def test_the_users_commands_share_the_shell_and_keep_the_status():
    flags = ["--remote_pre_run_cmds=export A=1", "--remote_post_run_cmds=echo after"]
    argv = ["sh", "-c", 'echo "$A $0"; exit 3', "$(b) 'c'"]
    command = with_own_commands(options_of("--remote_host=box", *flags), argv)
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (3, "1 $(b) 'c'\n", "after\n")


@given(st.lists(st.tuples(st.text(), st.binary()), min_size=1))
def test_messages_arrive_whole_or_not_at_all(messages):
    sent = io.BytesIO()
    for text, data in messages:
        protocol.Channel(sent, sent).send("note", data, text=text)
    reader = protocol.Channel(io.BytesIO(sent.getvalue()[:-1]), sent)
    for text, data in messages[:-1]:
        message, payload = reader.receive()
        assert (message["text"], payload) == (text, data)
    with pytest.raises(EOFError):
        reader.receive()


@pytest.mark.parametrize("size", [0, protocol.CHUNK, protocol.CHUNK + 1])
def test_a_file_keeps_its_content_time_and_mode(tmp_path, size):
    source, copy = tmp_path / "source", tmp_path / "copy"
    source.write_bytes(os.urandom(size))
    source.chmod(0o750)
    listing, stream = {"a/b": protocol.facts_of(source)}, io.BytesIO()
    both = protocol.Channel(stream, stream)
    both.send_file(source, "a/b", listing["a/b"])
    stream.seek(0)
    while protocol.differing(copy, listing):
        protocol.write_chunk(copy, *both.receive())
    assert (copy / "a/b").read_bytes() == source.read_bytes()


@pytest.mark.parametrize("name", ["../x", "/x", "a/../../x"])
def test_a_name_cannot_leave_its_folder(tmp_path, name):
    with pytest.raises(ValueError, match="outside"):
        protocol.inside(tmp_path, name)


def test_links_are_followed_but_not_in_circles(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/file").touch()
    for name, target in (("up", ".."), ("same", "file"), ("broken", "nothing")):
        (tmp_path / "a" / name).symlink_to(target)
    assert sorted(protocol.files_under(tmp_path, ["."])) == ["a/file", "a/same"]


def test_which_values_are_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("pytorch", "data"):
        (tmp_path / name).mkdir()
    (tmp_path / "a.json").touch()
    inputs = Inputs({"inputs": {"to": {"type": "output"}, "set": {"type": "path"}}})
    request = {"framework": "pytorch", "to": "new", "set": "data", "model": "owner/name"}
    request |= {"env": {"FILE": "a.json", "SEPARATOR": "/"}}
    assert inputs.relocated(request, lambda path, written: (path, written)) == request | {
        "to": ("new", True),
        "set": ("data", False),
        "env": {"FILE": ("a.json", False), "SEPARATOR": "/"},
    }


def test_a_python_under_the_home_there_is_found(tmp_path):
    (tmp_path / "my python").write_text("#!/bin/sh\necho found\n")
    (tmp_path / "my python").chmod(0o755)
    start = ssh_command(options_of("--remote_host=box", "--remote_python=~/my python"))[-1]
    env = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
    assert "found" in subprocess.check_output(start, shell=True, env=env, text=True)


def test_a_piece_that_a_killed_copy_left_is_cleared_by_the_next(tmp_path):
    message = {"name": "a", "first": True, "last": False}
    write = (
        "import pathlib, sys, zlib; from mlc.targets.ssh.protocol import write_chunk;"
        f"write_chunk(pathlib.Path(sys.argv[1]), {message}, zlib.compress(b'dead'))"
    )
    subprocess.run([sys.executable, "-c", write, tmp_path], check=True)
    protocol.write_chunk(tmp_path, message, zlib.compress(b"live"))
    assert protocol.differing(tmp_path, {"a": [9, 0, 0o644]}) == ["a"]
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"live"]
