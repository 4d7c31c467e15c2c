"""Fixtures for every test, and the rule for which tests may skip."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.site import ROOT, Site

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=int(os.environ.get("MLC_TEST_EXAMPLES", 60)),
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

SWITCHES = {
    "model": ("MLC_TEST_HOME", "needs real models: set MLC_TEST_HOME to a folder to keep them in"),
    "daemon": ("MLC_TEST_DAEMONS", "starts a daemon as root: set MLC_TEST_DAEMONS=1"),
}


def pytest_addoption(parser):
    parser.addoption("--python", action="append", help="for `-m gpu`: a Python with the frameworks")
    parser.addoption("--device", default="cuda", help="for `-m gpu`: another device, such as cpu")


def pytest_runtest_setup(item):
    for marker, (variable, reason) in SWITCHES.items():
        if item.get_closest_marker(marker) and not os.environ.get(variable):
            pytest.skip(reason)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    excused = item.get_closest_marker("gpu") or item.get_closest_marker("outside")
    if report.skipped and os.environ.get("MLC_TEST_NO_SKIPS") and not excused:
        report.outcome = "failed"
        report.longrepr = f"skipped, which MLC_TEST_NO_SKIPS forbids: {report.longrepr[2]}"
    return report


@pytest.fixture
def site(tmp_path):
    """An empty home, a script repo and a working folder."""
    return Site(tmp_path)


@pytest.fixture
def model_site(tmp_path):
    """A site whose home keeps models and Python environments between tests."""
    return Site(tmp_path, home=Path(os.environ["MLC_TEST_HOME"]))


@pytest.fixture
def unqueued_site(model_site):
    """A `model_site` for runs with `--threads=1`, which need not queue behind other tests.

    A home lets each machine measure one thing at a time, so this site is a machine of its own.
    """
    model_site.env["MLC_HOST_NAME"] = f"{os.uname().nodename}-{os.getpid()}"
    return model_site


@pytest.fixture
def stocked(site):
    """A home of its own, for its repo, that shares the downloads of the tests' home."""
    blobs = Path(os.environ["MLC_TEST_HOME"], "local/blobs")
    if blobs.is_dir():
        shutil.copytree(blobs, site.home / "local/blobs", copy_function=link_or_copy)
    return site


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


@pytest.fixture(scope="session")
def shared():
    """Reference data that is not ours to ship, kept beside the checkout."""
    folder = Path(os.environ.get("MLC_TEST_SHARED", ROOT.parent / "shared"))
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return folder


@pytest.fixture(scope="module")
def browser():
    from tests.browser import start  # Selenium is slow to load.

    with start() as driver:
        yield driver
