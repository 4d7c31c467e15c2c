"""What starting a script in a built image costs, against a bare `docker run` plus a native run.

Three commands take turns, after one unmeasured round that also builds the image: `mlcd TAGS`,
`docker run --rm IMAGE true` on the same image and network, and `mlcr TAGS` on the host. The
ratio is the median of the first over the sum of the other two medians. The goal is 1.5 at most.

    python benchmarks/docker_start.py --base_image=ubuntu:24.04   # on your own engine
    python benchmarks/docker_start.py --own_daemon                # as root, on a private one
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.site import BIN, Site
from tests.targets.docker.daemon import BASE_IMAGE, Daemon

CASES = {"built-in script": "detect,os", "community script, cached dependency": "t,top"}


def seconds(site, command):
    start = time.perf_counter()
    subprocess.run(command, env=site.env, cwd=site.cwd, check=True, capture_output=True)
    return time.perf_counter() - start


def measure(site, tags, base_image, rounds):
    ours = [tags, f"--docker_base_image={base_image}", "--docker_network=host"]
    image = json.loads(site.mlc(*ours, "-j", command="mlcd").stdout)["image"]
    commands = [
        [BIN / "mlcd", *ours],
        ["docker", "run", "--rm", "--network=host", image, "true"],
        [BIN / "mlcr", tags],
    ]
    times = [[seconds(site, command) for command in commands] for _ in range(rounds + 1)][1:]
    docker, bare, native = (statistics.median(column) for column in zip(*times, strict=True))
    return [docker, bare, native, docker / (bare + native)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    engine = parser.add_mutually_exclusive_group(required=True)
    engine.add_argument("--base_image")
    engine.add_argument("--own_daemon", action="store_true")
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        site = Site(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        if arguments.own_daemon:
            site.env["DOCKER_HOST"] = stack.enter_context(Daemon()).host
        site.script("dependency", run="true", cache=True)
        site.script("top", run="true", deps=[{"tags": "t,dependency"}])
        base = arguments.base_image or BASE_IMAGE
        rows = [
            [case, *measure(site, tags, base, arguments.rounds)] for case, tags in CASES.items()
        ]
    headers = ["case", "mlcd (s)", "docker run (s)", "native (s)", "ratio"]
    print(tabulate(rows, headers, floatfmt=".3f"))


if __name__ == "__main__":
    main()
