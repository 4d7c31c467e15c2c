"""A container started from a Slurm job, and from the other end of an SSH connection."""

import json

import pytest

from tests.targets.docker.daemon import BASE_IMAGE

pytestmark = [pytest.mark.daemon, pytest.mark.xdist_group("docker")]

REQUEST = ("t,where", f"--docker_base_image={BASE_IMAGE}", "--docker_image_name=test", "-j")


@pytest.fixture(autouse=True)
def where(site, daemon):
    site.env["DOCKER_HOST"] = daemon.host
    site.script("where", run='echo "IN=$(ls /opt)" >tmp-run-env.out', new_env_keys=["IN"])


def test_slurm_docker(site, slurm):
    done = site.mlc(*REQUEST, command="mlcsd")
    assert json.loads(done.stdout)["new_env"] == {"IN": "mlcrun"}
    assert "slurm job" in done.stderr


def test_a_node_without_a_network_finds_the_containers_set_up_built(site, slurm):
    built = f'echo "${{MLC_PLACE:+container}}" >>{site.cwd}/built'
    site.script("tool", run=built, sealed=True, cache=True)
    site.script("where", run="true", sealed=True, deps=[{"tags": "t,tool"}])
    site.mlc(*REQUEST, "--slurm_no_internet", command="mlcsd")
    assert (site.cwd / "built").read_text() == "container\n"


def test_remote_docker(site, box, daemon):
    done = site.mlc(
        *REQUEST, *box.flags, f"--remote_env.DOCKER_HOST={daemon.host}", command="mlcrd"
    )
    assert json.loads(done.stdout)["new_env"] == {"IN": "mlcrun"}
