import pytest

from tests.clusters import running_slurm, running_sshd


@pytest.fixture(scope="session")
def slurm_cluster():
    with running_slurm() as cluster:
        yield cluster


@pytest.fixture
def slurm(slurm_cluster, site):
    """The cluster, with both nodes idle, and the site set to use it."""
    slurm_cluster.wait_until_idle()
    site.env.update(slurm_cluster.env)
    return slurm_cluster


@pytest.fixture(scope="session")
def box():
    with running_sshd() as machine:
        yield machine
