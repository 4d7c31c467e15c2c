"""The hand-over, against stand-ins that have the community scripts' tags and inputs."""

import pytest


@pytest.fixture
def library(site):
    both = {"run_cmd": "CMD", "os_version": "VERSION"}
    site.script(
        "define",
        tags=["build", "apptainerfile"],
        input_mapping={**both, "file_path": "FILE"},
        run='echo "define $VERSION ${FILE##*/} $CMD" >> "$TRACE"',
    )
    site.script(
        "image", input_mapping={"def_file": "FILE"}, run='echo "image ${FILE##*/}" >> "$TRACE"'
    )
    site.script(
        "container",
        tags=["run", "apptainer", "container"],
        input_mapping={**both, "nv": "NV", "bind": "BIND"},
        prehook_deps=[{"tags": "t,image", "names": ["build-apptainer-image"]}],
        run='echo "run $NV $CMD" >> "$TRACE"',
    )
    keys = {"os_version": "22.04", "all_gpus": "yes", "mounts": ["${{ DATA }}:/data"]}
    site.script("a", run="exit 1", input_mapping={"data": "DATA"}, docker=keys)
    return site


def test_the_request_is_handed_over(library):
    library.mlc("t,a", "--apptainer_os_version=24.04", "--gh_token=s3cr3t", command="mlca")
    assert library.trace() == [
        "define 24.04 ubuntu_24.04.def mlcr --tags=t,a --quiet --fake_run",
        "image ubuntu_24.04.def",
        "run yes mlcr --tags=t,a --gh_token=s3cr3t --quiet",
    ]


def test_a_dry_run_shows_both_requests(library):
    lines = library.mlc("t,a", "--data=/x", "--dry_run", command="mlca").stdout.splitlines()
    assert len(lines) == 2 and "--bind,=/x:/data" in lines[1]
    assert library.trace() == []


def test_an_unknown_flag_is_refused(library):
    err = library.mlc("t,a", "--apptainer_os_verison=1", command="mlca", code=2).stderr
    assert "did you mean `--apptainer_os_version`" in err


def test_without_the_library(site):
    err = site.mlc("apptainer", "script", "detect,os", code=1).stderr
    assert "mlc pull repo mlcommons@mlperf-automations" in err
