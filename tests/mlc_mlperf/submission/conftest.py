import os
import subprocess
from functools import cache

import pytest

from tests.mlc_mlperf.submission.official import export_checker
from tests.mlc_mlperf.submission.samples import Desk


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture(scope="session")
def published(shared, tmp_path_factory):
    """Unpacks one archive of real submitters' results, once."""

    @cache
    def unpack(name):
        folder = tmp_path_factory.mktemp("published")
        archive = shared / f"mlperf/results/{name}.tar.xz"
        subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
        return next(folder.iterdir())

    return unpack


@pytest.fixture(scope="session")
def official_checker(tmp_path_factory):
    """Gives a folder with MLCommons' checker at a round's revision."""
    repository = os.environ.get("MLC_TEST_INFERENCE_REPO")
    if not repository:
        pytest.skip("needs MLC_TEST_INFERENCE_REPO, a clone of mlcommons/inference")
    return cache(
        lambda version: export_checker(repository, version, tmp_path_factory.mktemp("mlc"))
    )
