"""A marked credential is in nothing that any command writes: no file, file name or stream."""

import base64
import subprocess

import pytest

from tests.file_server import FileServer
from tests.package_index import PackageIndex, publish_model
from tests.sweeps import files_holding

MARK = "Zq7MARKx9"
URLS = {
    "password": f"http://me:{MARK}%2Fa@HOST/a",
    "user": f"http://{MARK}@HOST/a",
    "user and no password": f"http://{MARK}:x-oauth-basic@HOST/a",
    "query": f"http://HOST/a?token={MARK}1&key={MARK}2&access_key={MARK}%2B3",
}


@pytest.fixture
def site(site):
    """Dry runs for Docker and Slurm find no daemon and no cluster of this machine's."""
    scontrol = site.root / "bin/scontrol"
    scontrol.parent.mkdir()
    scontrol.write_text("#!/bin/sh\n")
    scontrol.chmod(0o755)
    site.env["PATH"] = f"{scontrol.parent}:{site.env['PATH']}"
    site.env["DOCKER_HOST"] = f"unix://{site.root}/docker.sock"
    return site


@pytest.fixture
def server():
    with FileServer() as server:
        server.add("/a", "data")
        server.add(f"/a?token={MARK}1&key={MARK}2&access_key={MARK}+3", "data")
        yield server


def address(server, kind):
    return URLS[kind].replace("HOST", server.url.removeprefix("http://"))


def assert_no_leak(site, commands):
    """Run each `(exit code, *arguments)`, and then search all that they left."""
    for code, *arguments in commands:
        done = site.mlc(*arguments, code=code)
        assert MARK not in done.stdout + done.stderr, arguments
    assert files_holding(site.root, MARK) == []
    assert list(site.root.rglob(f"*{MARK}*")) == []


def talker(site, **meta):
    """A cached open script that prints and exports the URL from wherever it is given."""
    run = 'echo "got $URL"; echo "OUT=$URL" >tmp-run-env.out; [ -z "$FAIL" ]'
    site.script(
        "talk",
        run,
        cache=True,
        input_mapping={"url": "URL", "n": "N"},
        variations={"url.#": {"env": {"URL": "#"}}},
        new_env_keys=["OUT"],
        print_env_at_the_end={"OUT": "Address"},
        **meta,
    )


READING = [
    (0, "show", "cache", "--tags=t,talk", "-j"),
    (0, "list", "cache"),
    (0, "list", "run"),
    (0, "show", "run", "last", "-j"),
]


@pytest.mark.parametrize("kind", URLS)
def test_a_download(site, server, kind):
    url = address(server, kind)
    request = ("download,file", f"--url={url}")
    assert_no_leak(
        site,
        [
            (0, "run", "script", *request, "--dry_run"),
            (0, "run", "script", *request, "--lock=lock.json", "-j", "-v"),
            (0, "export", "cache", "out.tar", f"--tags={request[0]}", request[1]),
            (0, "import", "cache", "out.tar"),
            (0, "replay", "lock.json", request[1], "--strict"),
            (1, "run", "script", request[0], request[1].replace("/a", "/absent"), "-j", "-v"),
            (2, "run", "script", request[0], "--url", url),
            (2, "run", "script", request[0], f"--url={url}", f"--timeuot={url}"),
            (0, "show", "cache", "--tags=download,file"),
        ],
    )


@pytest.mark.parametrize(
    ("kind", "spelling"),
    [
        ("password", "t,talk --url=URL"),
        ("user", "t,talk,_url.URL"),
        ("query", "t,talk,_url.URL --extra_cache_tags=URL"),
        ("user and no password", "t,talk --env.URL=URL"),
    ],
)
def test_an_open_script_here_and_on_targets(site, server, kind, spelling):
    talker(site)
    url = address(server, kind)
    request = [word.removesuffix("URL") + url * word.endswith("URL") for word in spelling.split()]
    reports = ("--print_deps", "--print_readme", "--save_env", "--print_env", "--debug_script")
    assert_no_leak(
        site,
        [
            (1, "run", "script", *request, "--env.FAIL=yes", "-v"),
            (0, "run", "script", *request, *reports, "--lock=lock.json", "--dump_version_info"),
            (0, "run", "script", *request, "-j"),
            (0, "graph", "script", *request),
            (0, "docker", "script", *request, "--dry_run"),
            (0, "slurm-run", "script", *request, "--dry_run", "-j"),
            (0, "slurm-experiment", "script", *request, "--exp.n=1", "--dry_run", "-j"),
            (0, "experiment", "script", *request, "--exp.n=1", "--exp_html=a.html", "-j"),
            (0, "list", "experiment"),
            (0, "find", "cache", f"--tags=t,talk,_url.{url}"),
            *READING,
        ],
    )


def test_the_values_of_an_axis_reach_their_points(site, server):
    logins = [f"me:{MARK}1", f"me:{MARK}2"]
    urls = [f"{server.url}/{n}".replace("://", f"://{login}@") for n, login in enumerate(logins)]
    for n in range(2):
        server.add(f"/{n}", "data")
    sweep = ("experiment", "script", "download,file", f"--exp.url,={','.join(urls)}")
    assert_no_leak(site, [(0, *sweep, "--exp_csv=a.csv"), (0, "show", "experiment", "-j")])
    sent = [server.asked(f"/{n}")[-1]["Authorization"] for n in range(2)]
    assert sent == [f"Basic {base64.b64encode(login.encode()).decode()}" for login in logins]


def test_the_environment_and_what_a_step_finds_by_itself(site, server):
    site.env |= {
        "AWS_SECRET_ACCESS_KEY": f"{MARK}/a+b",
        "PIP_INDEX_URL": f"http://{MARK}1@127.0.0.1:{server.server_port}/simple",
        "ftp_proxy": f"me:{MARK}2@127.0.0.1:{server.server_port}",
        "HALF": MARK[:4],
    }
    run = f"""
        env; echo "remote: https://me:${{HALF}}{MARK[4:]}3@host/a.git"
        echo "OUT=key $AWS_SECRET_ACCESS_KEY" >tmp-run-env.out
    """
    site.script("talk", run, cache=True, new_env_keys=["OUT", "ftp_proxy"])
    assert_no_leak(
        site,
        [
            (0, "run", "script", "t,talk", "-j", "--lock=lock.json"),
            (0, "docker", "script", "t,talk", "--dry_run", "-j"),
            (0, "experiment", "script", "t,talk", "--exp_csv=a.csv"),
            *READING,
        ],
    )


def test_a_mirror_a_package_index_and_a_model_hub(site, server):
    index = PackageIndex(server)
    index.add("numpy")
    publish_model(server, "org/tiny", {"config.json": b"{}", "model.safetensors": b"weights"})
    with_login = server.url.replace("://", f"://me:{MARK}@")
    site.env |= index.environment()
    site.env |= {"PIP_INDEX_URL": f"{with_login}/simple", "HF_ENDPOINT": with_login}
    requirement = f"--packages=extra @ {with_login}{index.add('extra', '1')}"
    mirrors = f"--mirrors={with_login}/gone,{address(server, 'query')}"
    assert_no_leak(
        site,
        [
            (0, "run", "script", "download,file", f"--url={server.url}/absent", mirrors, "-v"),
            (0, "run", "script", "get,python-env", requirement, "-v", "--lock=env.json"),
            (0, "export", "cache", "env.tar", "--tags=get,python-env"),
            (1, "run", "script", "get,python-env", "--packages=absent", "-v"),
            (0, "run", "script", "get,ml-model", "--source=org/tiny", "--lock=model.json", "-j"),
            (1, "run", "script", "get,ml-model", "--source=org/absent"),
        ],
    )


def test_descriptions_of_a_script_and_of_the_machine(site, server):
    url = address(server, "password")
    folder = site.script("a", "true", default_env={"URL": url}, input_mapping={"url": "URL"})
    site.mlc("doc", "script", "t,a")
    assert MARK not in (folder / "README.md").read_text()
    for command in ("show script t,a -j", "help script t,a", "test script t,a", "doctor -j"):
        done = site.mlc(*command.split(), env={"PIP_INDEX_URL": url, "ftp_proxy": url}, code=None)
        assert done.stdout + done.stderr and MARK not in done.stdout + done.stderr


def test_a_traceback_of_a_script_that_raises_with_its_secret(site):
    code = "def run(step):\n    raise ValueError(step.inputs['word'])\n"
    site.script("fail", customize=code, sealed=True, inputs={"word": {"secret": True}})
    assert_no_leak(site, [(1, "run", "script", "t,fail", f"--word={MARK}", "-v", "-j")])


def test_a_git_remote(site, server):
    upstream = site.root / "upstream"
    git = ["git", "-C", upstream, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    upstream.mkdir()
    (upstream / "meta.yaml").write_text("alias: up\nuid: abcdabcdabcdabcd\n")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "a"]):
        subprocess.run([*git, *words], check=True)
    url = f"http://{MARK}@127.0.0.1:{server.server_port}/"
    site.env |= {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.file://{site.root}/.insteadOf",
        "GIT_CONFIG_VALUE_0": f"{server.url}/",
    }
    assert_no_leak(
        site,
        [
            (0, "pull", "repo", f"{url}upstream"),
            (0, "list", "repo", "-j"),
            (1, "pull", "repo", f"{url}absent", "-v"),
            (0, "run", "script", f"get,git,repo,_repo.{url}upstream", "--lock=lock.json", "-j"),
            (1, "run", "script", f"get,git,repo,_repo.{url}absent"),
        ],
    )


def test_a_replay_says_what_to_supply_and_keeps_plain_user_names(site, server):
    site.script("echo", 'echo "$A $B" >"$TRACE"', input_mapping={"a": "A", "b": "B"})
    url = address(server, "user")
    site.run("t,echo", f"--a={url}", "--b=https://alice@host/b", "--lock=lock.json")
    assert "add `--a=…`" in site.mlc("replay", "lock.json").stderr
    assert site.trace() == [f"{server.url}/a https://alice@host/b"]
    site.mlc("replay", "lock.json", f"--a={url}")
    assert site.trace() == [f"{url} https://alice@host/b"]


def test_a_credential_assigned_inside_a_flag(site):
    talker(site)
    given = f"--url=Server=h;Password={MARK}"
    extra = f"--docker_extra_run_args=-e HF_TOKEN={MARK}"
    assert_no_leak(
        site,
        [
            (0, "run", "script", "t,talk", given),
            (0, "experiment", "script", "t,talk", given, "--exp.n=1", "--exp_html=a.html"),
            (0, "slurm-run", "script", "t,talk", f"--slurm_export=HF_TOKEN={MARK}", "--dry_run"),
            (0, "docker", "script", "t,talk", extra, "--dry_run"),
        ],
    )
