"""An outside repo's offer, with its paths, secret and container settings, on each target."""

import json
import shlex
import subprocess

import pytest

from tests.targets.docker.daemon import BASE_IMAGE

SECRET = "marker-7f3a9c1e5b"
IMAGE = (f"--docker_base_image={BASE_IMAGE}", "--docker_image_name=test")
CALLER = """
    import hashlib, os, pathlib
    def run(step):
        given = step.offer("oven")["inputs"]
        pathlib.Path(given["crumbs"]).write_text(pathlib.Path(given["recipe"]).read_text())
        return {"PIN_REVERSED": given["pin"][::-1], "REPO": step.offer("oven")["repo"]}
"""


@pytest.fixture
def request_(site, tmp_path):
    """Flags whose names do not betray their types, and which another offer types differently."""
    site.script(
        "bake",
        sealed=True,
        inputs={"oven": {"env": "OVEN", "choices_from": "kind-oven", "default": "vendor"}},
        deps=[{"offer": "oven"}],
        docker={"extra_run_args": "--cpus=1"},
        new_env_keys=["PIN_REVERSED", "REPO"],
        customize=CALLER,
    )
    offer = {"sealed": True, "probe": True, "offers": True, "tags": ["kind-oven"]}
    site.script("plain", inputs={"recipe": {"type": "int"}, "crumbs": {"type": "int"}}, **offer)
    folder = site.script(
        "vendor",
        inputs={"recipe": {"type": "path"}, "crumbs": {"type": "output"}, "pin": {"secret": True}},
        docker={"extra_run_args": "--pids-limit=999", "shm_size": "3g"},
        **offer,
    )
    outside = tmp_path / "vendor-repo"
    (outside / "script").mkdir(parents=True)
    (outside / "meta.yaml").write_text("alias: acme\nuid: acacacacacacacac\n")
    folder.rename(outside / "script/vendor")
    site.mlc("add", "repo", outside)
    for name in ("in", "out"):
        (tmp_path / name).mkdir()
    (tmp_path / "in/bread").write_text("flour")
    return ["t,bake", "--recipe=../in/bread", "--crumbs=../out/left", f"--pin={SECRET}"]


def test_a_container_gets_the_offers_settings_beside_the_scripts(site, request_, tmp_path):
    done = site.mlc(*request_, "--dry_run", "-j", command="mlcd")
    words = shlex.split(json.loads(done.stdout)["docker"]["command"].replace("\\\n", ""))
    assert {"--cpus", "--pids-limit", "3g"} <= set(words)
    assert SECRET not in done.stdout + done.stderr


@pytest.mark.daemon
@pytest.mark.xdist_group("docker")
@pytest.mark.parametrize("choice", [[], ["--oven=vendor"]], ids=["default", "named"])
@pytest.mark.parametrize("command", ["mlcr --docker", "mlcrr", "mlcsr", "mlcrsd"])
def test_the_offer_travels_with_its_paths_and_secret(site, request_, command, choice, request):
    program, *flags = command.split()
    if program in ("mlcr", "mlcrsd"):
        site.env["DOCKER_HOST"] = request.getfixturevalue("daemon").host
        flags += IMAGE
    if program in ("mlcsr", "mlcrsd"):
        cluster = request.getfixturevalue("slurm")
    if program in ("mlcrr", "mlcrsd"):
        flags += request.getfixturevalue("box").flags
    if program == "mlcrsd":
        there = {**cluster.env, "DOCKER_HOST": site.env["DOCKER_HOST"]}
        flags += [f"--remote_env.{name}={value}" for name, value in there.items()]
    done = site.mlc(*request_, *choice, *flags, "-j", command=program)
    assert json.loads(done.stdout)["new_env"] == {"PIN_REVERSED": SECRET[::-1], "REPO": "acme"}
    assert (site.root / "out/left").read_text() == "flour"
    stored = subprocess.run(["grep", "-rl", SECRET, site.root], capture_output=True, text=True)
    assert stored.stdout == "" and SECRET not in done.stdout + done.stderr
