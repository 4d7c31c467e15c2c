import pytest

from tests.file_server import FileServer
from tests.package_index import PackageIndex


@pytest.fixture
def server():
    with FileServer() as server:
        yield server


@pytest.fixture
def index(site, server):
    """The site's only package index and model hub. It starts with a stand-in for NumPy."""
    index = PackageIndex(server)
    index.add("numpy")
    site.env.update(index.environment())
    return index
