"""Requests in real containers. Whichever test comes first builds the layers that all reuse."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import sys

import pytest

from tests.site import BIN, wait_until
from tests.sweeps import files_holding
from tests.targets.docker.daemon import BASE_IMAGE

pytestmark = [pytest.mark.daemon, pytest.mark.xdist_group("docker")]

BASE = f"--docker_base_image={BASE_IMAGE}"
SAME_NAME = "--docker_image_name=test"
USER = 1234


@pytest.fixture
def site(site, daemon):
    site.env["DOCKER_HOST"] = daemon.host
    yield site
    left = daemon.client.containers.list(all=True)
    for container in left:
        container.remove(force=True)
    assert not left


def mlcd(site, *flags, **options):
    return site.mlc(BASE, SAME_NAME, *flags, command="mlcd", **options)


def result(site, *flags, **options):
    return json.loads(mlcd(site, *flags, "-j", **options).stdout)


def exporting(site, name, run, **meta):
    lines = "".join(
        f'echo "MLC_OUT_{key}={value}" >> tmp-run-env.out\n' for key, value in run.items()
    )
    return site.script(name, run=lines, new_env_keys=["MLC_OUT_*"], **meta)


def as_user(site, *flags, groups):
    """Runs `mlcd` as another user, who may still read root's Python."""
    subprocess.run(["chown", "-R", f"{USER}:{USER}", site.root], check=True)
    command = ["setpriv", f"--reuid={USER}", f"--regid={USER}", f"--groups={groups}"]
    command += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    command += [BIN / "mlcd", *flags, BASE, SAME_NAME]
    return subprocess.run(command, env=site.env, cwd=site.cwd, capture_output=True, text=True)


def test_output_and_exports_come_back_and_nothing_is_built_twice(site):
    site.script("talk", run='echo "out $MLC_TEXT"', input_mapping={"text": "MLC_TEXT"})
    name = "--docker_image_name=fresh"
    # A build must not ask the user's credential helper, which may be broken.
    (site.root / "docker-config").mkdir()
    (site.root / "docker-config/config.json").write_text('{"credsStore": "absent"}')
    first = mlcd(site, "t,talk", name, "--text=a $(b) 'c'")
    assert "out a $(b) 'c'" in first.stdout
    assert "building localhost/mlcrun/fresh:" in first.stderr
    folder = exporting(site, "facts", {"HOST": "$MLC_HOST_NAME", "IN": "$(ls /opt)"})
    second = mlcd(site, "t,facts", name, "-j")
    exports = json.loads(second.stdout)["new_env"]
    assert exports == {"MLC_OUT_HOST": os.uname().nodename, "MLC_OUT_IN": "mlcrun"}
    assert "building" not in second.stderr
    (folder / "run.sh").write_text("echo edited")
    third = mlcd(site, "t,facts", name)
    assert "edited" in third.stdout and "building" not in third.stderr


def test_a_start_in_a_built_image_imports_no_sdk(site):
    site.script("a", run="true")
    mlcd(site, "t,a")
    imported = mlcd(site, "t,a", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "mlc.targets.docker.launch" in imported
    assert not re.search(r"\| +(docker|requests|jinja2|importlib\.metadata)$", imported, re.M)


def test_a_failure_comes_back(site):
    site.script("a", run="echo last words; exit 3")
    failure = result(site, "t,a", code=1)
    assert failure["exit_status"] == 3 and failure["return"] > 0
    assert "last words" in open(failure["log"]).read()  # noqa: SIM115
    assert mlcd(site, "t,a", "--docker_pre_run_cmds=exit 7", code=7).stdout == ""


def test_files_belong_to_the_host_user_who_needs_the_socket(site, daemon):
    site.script("a", run='id -un > "$MLC_OUTPUT"; cat "$MLC_INPUT" >> "$MLC_OUTPUT"')
    (site.root / "in: a,b.txt").write_text("data\n")
    flags = ["t,a", "--input=../in: a,b.txt", "--output=../new/out.txt"]
    refused = as_user(site, *flags, groups=USER)
    assert refused.returncode == 1 and "no permission to use the Docker socket" in refused.stderr
    allowed = as_user(site, *flags, groups=(daemon.folder / "docker.sock").stat().st_gid)
    assert allowed.returncode == 0, allowed.stderr
    assert (site.root / "new/out.txt").read_text() == "mlcuser\ndata\n"
    assert {path.lstat().st_uid for path in site.root.rglob("*")} == {USER}


def test_only_portable_entries_cross_between_host_and_container(site):
    code = "import os\ndef run(step):\n    return {'MLC_%s': os.urandom(8).hex()}\n"
    for name, portable in (("DATA", True), ("ENV", False)):
        keys = {"sealed": True, "cache": True, "portable": portable, "new_env_keys": ["MLC_*"]}
        site.script(name.lower(), customize=code % name, **keys)
    deps = [{"tags": "t,data"}, {"tags": "t,env"}]
    site.script("a", customize=code % "A", sealed=True, deps=deps, new_env_keys=["MLC_*"])
    host = site.exports("t,a")
    inside, again = (site.exports("t,a", "--docker", BASE, SAME_NAME) for _ in range(2))
    assert host["MLC_DATA"] == inside["MLC_DATA"]
    assert host["MLC_ENV"] != inside["MLC_ENV"] == again["MLC_ENV"]
    assert site.exports("t,a")["MLC_ENV"] == host["MLC_ENV"]


def test_an_open_scripts_models_and_data_are_fetched_once_for_host_and_container(site):
    (site.root / "my data").mkdir()
    (site.root / "my data/rows").write_text("rows\n")
    note = f'echo %s >> "{site.cwd}/fetched"'
    runs = {
        "ml-model": f'{note % "model"}; echo weights > w; echo "MODEL=$PWD/w" > tmp-run-env.out',
        "dataset": f'{note % "data"}; echo "DATA=$MLC_INPUT" > tmp-run-env.out',
    }
    for name, run in runs.items():
        site.script(name, run=run, cache=True, new_env_keys=["MODEL", "DATA"])
    site.script("a", run='cat "$MODEL" "$DATA/rows"', deps=[{"tags": f"t,{n}"} for n in runs])
    site.run("t,dataset", f"--input={site.root}/my data")
    outputs = [mlcd(site, "t,a").stdout, mlcd(site, "t,a").stdout, site.run("t,a").stdout]
    assert outputs == ["weights\nrows\n"] * 3
    assert (site.cwd / "fetched").read_text() == "data\nmodel\n"


def test_what_community_dependencies_install_stays_in_the_image(site, daemon):
    install = "echo {0} > /opt/mlcrun/venv/{0}; echo {0} >> " + str(site.cwd / "installed")
    for name in ("one", "two"):
        site.script(name, run=install.format(name), cache=True)
    check = 'cat /opt/mlcrun/venv/{one,two} 2>&1; echo "ran $MLC_GH_TOKEN $HF_TOKEN" > ran'
    folder = site.script("a", run=check.replace(",two", ",one"), deps=[{"tags": "t,one"}])
    secrets = {"env": {"HF_TOKEN": "hf_s3cr3t_one"}}
    first = result(site, "t,a", "--gh_token=gh_s3cr3t_two", **secrets)["image"]
    assert (site.cwd / "ran").read_text() == "ran gh_s3cr3t_two hf_s3cr3t_one\n"
    image = daemon.client.images.get(first)
    assert "s3cr3t" not in json.dumps([image.attrs, image.history()])

    (folder / "run.sh").write_text("cat /opt/mlcrun/venv/one")
    assert result(site, "t,a", "--gh_token=another_token")["image"] == first

    site.script("a", run=check, deps=[{"tags": "t,one"}, {"tags": "t,two"}])
    changed = mlcd(site, "t,a")
    assert "one\ntwo\n" in changed.stdout
    assert "setting up" in changed.stderr and "building" not in changed.stderr
    assert (site.cwd / "installed").read_text() == "one\ntwo\n"


def test_docker_deps_run_on_the_host_and_are_mounted(site):
    (site.root / "model").mkdir()
    (site.root / "model/weights").write_text("weights")
    exports = {"PATH": site.root / "model", "PLACE": "${MLC_PLACE:-host}", "TOOL": "/usr/bin/cc"}
    exporting(site, "model", exports)
    exporting(site, "host", {"PRIVATE": "private"})
    deps = [{"tags": "t,model"}, {"tags": "t,host", "skip_inside_docker": True}]
    keys = {"deps": deps, "mounts": ["${{ MLC_OUT_PATH }}:/model:ro"], "env": {"MODE": "fast"}}
    seen = 'echo " $MLC_OUT_PLACE $MODE [$MLC_OUT_TOOL$MLC_OUT_PRIVATE]"'
    site.script("a", run=f'cat "$MLC_OUT_PATH/weights"; {seen}; ! touch /model/x', docker=keys)
    assert "weights host fast []" in mlcd(site, "t,a").stdout


def test_a_changed_request_rebuilds_and_secrets_reach_the_build_but_not_the_image(site, daemon):
    site.script("a", run="cat /seen /copied/file /folder/.hidden")
    (site.cwd / "file").write_text("copied")
    (site.cwd / "folder").mkdir()
    (site.cwd / "folder/.hidden").write_text(" too")
    step = 'echo "${#MY_TOKEN} ${#PIP_PROXY} $no_proxy" > /seen'
    copies = "--docker_copy_files,=file:/copied/,folder:/folder"
    flags = ["t,a", f"--docker_run_final_cmds={step}", copies]
    env = {"PIP_PROXY": "http://me:s3cr3t_1@127.0.0.1:9", "no_proxy": "a.test"}
    plain = result(site, "t,a", "--docker_skip_run_cmd")["image"]  # pip needs no proxy hereafter
    built = mlcd(site, *flags, "--docker_build_env.MY_TOKEN=s3cr3t_2", env=env)
    assert "8 30 a.test\ncopied too" in built.stdout
    tag = re.search(r"building (\S+)", built.stderr)[1]
    assert tag != plain
    assert not any(b"s3cr3t_" in chunk for chunk in daemon.client.images.get(tag).save())
    refused = mlcd(site, "t,a", "--docker_run_final_cmds=echo s3cr3t_1", env=env, code=2)
    assert "holds a secret" in refused.stderr


def test_a_failed_build_step(site):
    err = mlcd(site, "detect,os", "--docker_extra_sys_deps=echo no such package; exit 5", code=1)
    assert re.search(r"building the image failed at step \d+/\d+: RUN echo no such", err.stderr)
    assert "non-zero code: 5" in err.stderr and "build.log" in err.stderr


def test_a_missing_image(site):
    flag = "--docker_base_image=127.0.0.1:9/missing:1"
    err = site.mlc("detect,os", flag, command="mlcd", code=1).stderr
    assert "the image `127.0.0.1:9/missing:1` is not on this machine" in err


def test_no_nvidia_runtime(site, daemon):
    if "nvidia" in daemon.client.info()["Runtimes"]:
        pytest.skip("this machine has NVIDIA's runtime")
    site.script("a", run="true")
    for flag in ("--docker_all_gpus", "--docker_extra_run_args=--runtime=nvidia"):
        err = mlcd(site, "t,a", flag, code=1).stderr
        assert "no NVIDIA runtime" in err and "nvidia-ctk" in err


def test_running_out_of_memory(site):
    site.script("a", run="python3 -c 'b\"x\" * 2**30'")
    err = mlcd(site, "t,a", "--docker_memory=96m", code=137).stderr
    assert "ran out of memory" in err and "96 MiB" in err


def test_limits_are_set(site):
    probe = "import os; s = os.statvfs('/dev/shm'); print(s.f_blocks * s.f_bsize >> 20)"
    site.script("a", run=f'ulimit -l; python3 -c "{probe}"; ls /sys/class/net')
    flags = ["--docker_memlock=32k", "--docker_shm_size=80m", "--docker_network=none"]
    assert mlcd(site, "t,a", *flags).stdout.split()[:3] == ["32", "80", "lo"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_output_is_live_and_a_signal_removes_the_container(site, number):
    site.script("a", run="echo started; sleep 500")
    with site.start("t,a", BASE, SAME_NAME, command="mlcd") as process:
        assert process.stdout.readline() == "started\n"
        process.send_signal(number)
        _, said = process.communicate()
    assert process.returncode == 128 + number and said.count("stopped by") == 1


def test_detaching(site, daemon):
    site.script("a", run="until [ -f go ]; do sleep 0.1; done; echo finished")
    container = daemon.client.containers.get(mlcd(site, "t,a", "--docker_dt").stdout.strip())
    assert container.status == "running"
    (site.cwd / "go").touch()
    assert container.wait()["StatusCode"] == 0 and b"finished" in container.logs()
    container.remove()


def test_reusing_a_running_container(site, daemon):
    site.script("a", run="echo x >> /opt/mlcrun/venv/count; cat /opt/mlcrun/venv/count")
    name = result(site, "t,a", "--docker_keep_detached")["container"]
    assert mlcd(site, "t,a", "--docker_reuse_existing").stdout == "x\nx\n"
    daemon.client.containers.get(name).remove(force=True)


def test_the_printed_command_opens_a_shell_in_the_same_image(site):
    site.script("a", run='echo "$MLC_PLACE"')
    run = mlcd(site, "t,a")
    command = run.stderr.splitlines()[-1].strip()
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(site.cwd)
        os.execve("/bin/sh", ["sh", "-c", command], site.env)
    seen = bytearray()

    def shows(text):
        if select.select([terminal], [], [], 0.1)[0]:
            seen.extend(os.read(terminal, 4096))
        return text.encode() in seen

    wait_until(lambda: shows("# "))
    os.write(terminal, b'test -t 0 && echo "in $MLC_PLACE"; exit 4\r')
    wait_until(lambda: shows(f"in {run.stdout.strip()}"))
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 4
    os.close(terminal)


def test_the_shown_docker_run_does_the_same(site):
    site.script("a", run='echo "$MLC_PLACE $PWD $HOME"')
    real = mlcd(site, "t,a").stdout
    line = result(site, "t,a", "--dry_run")["docker"]["command"]
    assert subprocess.check_output(line, shell=True, env=site.env, text=True) == real


def test_the_python_api(site):
    exporting(site, "a", {"X": "$MLC_NUMBER"})
    request = {"action": "docker", "target": "script", "tags": "t,a", "state": {"a": [{"b": 1}]}}
    request |= {"env": {"MLC_NUMBER": 5}, "docker_base_image": BASE_IMAGE}
    code = f"import mlc; r = mlc.access({request}); print(r['new_env'], r['state']['a'])"
    out = subprocess.check_output([sys.executable, "-c", code], env=site.env, cwd=site.cwd)
    assert out == b"{'MLC_OUT_X': '5'} [{'b': 1}]\n"


def test_a_hook_can_ask_for_a_container_and_keep_it(site, daemon):
    exporting(site, "inner", {"SEEN": "$MLC_KEPT:$MLC_PYTHON_BIN_WITH_PATH"})
    hook = f"""
        def preprocess(i):
            env = {{**i["env"], "MLC_DOCKER_DETACHED_MODE": "yes"}}
            request = {{"action": "docker", "automation": "script", "tags": "t,inner", "env": env}}
            request.update(docker_dt=True, docker_image_name="test")
            request.update(docker_base_image="{BASE_IMAGE}")
            result = i["automation"].action_object.access(request)
            i["env"].update(MLC_OUT_ID=env["MLC_DOCKER_CONTAINER_ID"], **result["new_env"])
            return result
    """
    env = {"MLC_KEPT": "kept", "MLC_PYTHON_BIN_WITH_PATH": sys.executable}
    site.script("a", customize=hook, env=env, new_env_keys=["MLC_OUT_*"])
    exports = site.exports("t,a")
    daemon.client.containers.get(exports["MLC_OUT_ID"]).remove(force=True)
    assert exports["MLC_OUT_SEEN"] == "kept:"


def test_a_replay_in_a_container_is_compared_with_its_lock(site):
    (site.root / "my data").write_text("data")
    mlcd(site, "download,file", f"--url={(site.root / 'my data').as_uri()}", "--lock=lock.json")
    replay = site.mlc("replay", "lock.json", "--strict", "--docker", BASE, SAME_NAME)
    assert "same image" in replay.stderr and "the replay matches its lock" in replay.stderr


def test_an_address_that_only_the_sdk_can_reach(site, daemon):
    site.script("a", run="echo through the SDK")
    assert (
        mlcd(site, "t,a", env={"DOCKER_HOST": f"http+{daemon.host}"}).stdout == "through the SDK\n"
    )


def test_without_the_cache_every_layer_is_new(site, daemon):
    def layers(*flags):
        tag = result(site, "detect,os", *flags)["image"]
        return daemon.client.images.get(tag).attrs["RootFS"]["Layers"]

    old, new = layers(), layers("--docker_cache=no")
    assert set(old) & set(new) == {old[0]}


@pytest.mark.model
def test_the_main_command(unqueued_site, daemon, tmp_path):
    unqueued_site.env["DOCKER_HOST"] = daemon.host
    unqueued_site.env.setdefault("MLC_PYTORCH_CPU_INDEX", "")
    flags = ["run-mlperf,inference", "--model=gptj-99", "--test_query_count=1", "--threads=1"]
    unqueued_site.run(*flags, "--docker", BASE, f"--results_dir={tmp_path}/results")
    summaries = list((tmp_path / "results").rglob("mlperf_log_summary.txt"))
    assert summaries and all(os.uname().nodename.lower() in str(p).lower() for p in summaries)
    again = unqueued_site.run(
        *flags, "--docker", BASE, "--docker_network=none", "--prefetch"
    ).stderr
    assert "cached  get-python-env" in again and "cached  get-ml-model" in again
    assert "building" not in again


def test_a_url_that_no_flag_can_hold_reaches_the_container_and_no_file(site):
    exporting(site, "a", {"SIZE": "${#URLS}"})
    urls = ["https://me:hunter22@host/a,b", "c"]
    (site.cwd / "in.json").write_text(json.dumps({"env": {"URLS": urls}}))
    exports = result(site, "t,a", "--mlc_input_file=in.json")["new_env"]
    assert exports == {"MLC_OUT_SIZE": str(len(":".join(urls)))}
    assert list(site.home.glob("local/docker/inputs/*.json"))
    assert files_holding(site.home, "hunter22") == []
