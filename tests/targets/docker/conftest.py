import pytest

from tests.targets.docker.daemon import Daemon


@pytest.fixture(scope="session")
def daemon():
    with Daemon() as running:
        yield running


@pytest.fixture
def site(site):
    """A site that can reach no engine, whatever this machine runs."""
    site.env["DOCKER_HOST"] = f"unix://{site.root}/none.sock"
    site.env["DOCKER_CONFIG"] = str(site.root / "docker-config")
    site.env.pop("CUDA_VISIBLE_DEVICES", None)
    return site
