"""A service starts where its request runs."""

import json

import pytest

from tests.targets.docker.test_offers_on_targets import IMAGE

CALLER = """
    from http.client import HTTPConnection

    def run(step):
        with step.service("web") as address:
            connection = HTTPConnection(address.host, address.port)
            connection.request("GET", "/")
            return {"STATUS": connection.getresponse().status}
"""


@pytest.mark.daemon
@pytest.mark.xdist_group("docker")
@pytest.mark.parametrize("command", ["mlcd", "mlcrr"])
def test_a_service_runs_in_a_container_and_over_ssh(site, command, request):
    address = ["-b", "<<<MLC_SERVICE_HOST>>>", "<<<MLC_SERVICE_PORT>>>"]
    site.script("web", sealed=True, service={"command": ["python3", "-m", "http.server", *address]})
    deps = [{"tags": "t,web"}]
    site.script("caller", sealed=True, customize=CALLER, deps=deps, new_env_keys=["STATUS"])
    if command == "mlcd":
        site.env["DOCKER_HOST"] = request.getfixturevalue("daemon").host
        flags = IMAGE
    else:
        flags = request.getfixturevalue("box").flags
    done = site.mlc("t,caller", *flags, "-j", command=command)
    assert json.loads(done.stdout)["new_env"] == {"STATUS": "200"}
