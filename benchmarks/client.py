"""Measures the client of an OpenAI-compatible server, under LoadGen.

    python benchmarks/client.py [chunks] [requests] [timing] [scale] [start] [--rounds=N]
                                [--endpoints=PROGRAM] [--vllm=PROGRAM]

`chunks` and `requests` keep 32 streams open to a canned loopback server: of 128 chunks, each
written alone and 10 ms apart, or of one chunk. The figure is what the server sent for each
CPU-second of all a client's processes, in a window that opens once the client has settled. The
clients take turns, and a ratio is the median of the rounds' ratios to bare aiohttp. The programs
`inference-endpoint` (mlcommons/endpoints) and `vllm` join in if they are named or on PATH.

`timing` compares LoadGen's medians with a server's known 200 ms and 10 ms. The server counts from
the kernel's time stamp on the request, so connecting is charged to the client, and the server's own
accepting and parsing are not. `scale` runs an Offline query of 25,000 samples, with 10,000 streams
open at once. `start` counts CPU-seconds from the main command to the server's first request; it
fills the home in $MLC_REPOS first.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import psutil
from tabulate import tabulate
from tokenizers import Tokenizer

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmarks import client_peers
from mlc_mlperf import trial_data
from mlc_mlperf.harness import job as jobs
from tests.mlc_mlperf.endpoint.servers import RunningServer, running, workload_for, write_tokenizer
from tests.mlc_mlperf.harness.bench import Bench

STREAMS = 32
BARE = "bare aiohttp"
# For each unit: an answer's chunks, the seconds to measure for, and the least ratio.
LOADS = {"chunks": (128, 8.0, 1.5), "requests": (1, 3.0, 0.7)}


def cpu_seconds(process):
    """Of a process, its descendants, and those of them that have ended."""
    root = psutil.Process(process.pid)
    return sum(sum(each.cpu_times()[:4]) for each in [root, *root.children(recursive=True)])


@contextmanager
def started(command, log, **keywords):
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **keywords)
    try:
        yield process
    finally:
        if process.poll() is None:
            for each in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.kill()
        process.wait()


def first_request(listener):
    """The first connection that sends anything. An earlier one only checks the port."""
    while not (connection := listener.accept()[0]).recv(1):
        connection.close()
    return connection


def wait_until(condition, process, log):
    deadline = time.monotonic() + 120
    while not condition():
        if process.poll() is not None or time.monotonic() > deadline:
            sys.exit(log.read_text())
        time.sleep(0.02)


class Parts:
    def __init__(self, options, folder):
        self.options, self.folder, self.bench = options, folder, Bench(folder)
        self.tokenizer = write_tokenizer(folder / "model")
        self.log = folder / "client.log"

    @contextmanager
    def canned(self, chunks, gather=0):
        program = Path(__file__).with_name("canned_server.py")
        command = [sys.executable, program, self.tokenizer, str(chunks), "10", str(gather)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                yield RunningServer(f"http://127.0.0.1:{int(process.stdout.readline())}", process)
            finally:
                process.kill()

    def workload(self, server, **options):
        return workload_for([server], self.tokenizer.parent, **{"client_processes": 1} | options)

    def ours(self, server, samples, processes=1):
        workload = self.workload(server, max_concurrency=STREAMS, client_processes=processes)
        job, folder = self.bench.test_job(workload, conf={"min_query_count": samples})
        jobs.write_job(job, folder / "job.json")
        return [sys.executable, "-m", jobs.MODULE, folder / "job.json"]

    def clients(self):
        """By name: what gives its command for a server and a number of samples."""
        text = json.loads(trial_data.ARTICLES.read_bytes())[0]["input"]
        ids = Tokenizer.from_file(str(self.tokenizer)).encode(text).ids
        peers = client_peers.Peers(self.folder, self.tokenizer.parent, text, ids, STREAMS)
        found = {
            BARE: peers.aiohttp,
            "mlcrun": self.ours,
            "mlcrun, 2 client processes": lambda *load: self.ours(*load, processes=2),
            "aiohttp on uvloop": lambda *load: [*peers.aiohttp(*load), "uvloop"],
        }
        if program := self.options.endpoints:
            found["mlcommons/endpoints"] = lambda *load: peers.endpoints(program, *load)
        if vllm := self.options.vllm:
            found["vllm bench serve"] = lambda *load: peers.vllm(vllm, *load)
        return found

    def rate(self, client, unit):
        chunks, seconds, _ = LOADS[unit]
        with self.canned(chunks) as server:
            command = client(server, 2_000 if chunks > 1 else 400_000)
            env = self.bench.env | client_peers.OFFLINE
            with started(command, self.log, env=env, cwd=self.folder) as process:
                wait_until(lambda: server.stats()["requests"] > STREAMS // 2, process, self.log)
                time.sleep(1)
                work, cpu = server.stats()[unit], cpu_seconds(process)
                time.sleep(seconds)
                if server.stats()["requests"] >= (2_000 if chunks > 1 else 400_000):
                    sys.exit("the client ran out of samples before the window closed")
                return (server.stats()[unit] - work) / (cpu_seconds(process) - cpu)

    def compare(self, unit):
        clients, target = self.clients(), LOADS[unit][2]
        rates = {name: [] for name in clients}
        for _ in range(self.options.rounds):
            for name, client in clients.items():
                rates[name].append(self.rate(client, unit))
        for name, own in rates.items():
            ratio = median(ours / bare for ours, bare in zip(own, rates[BARE], strict=True))
            goal = (f">= {target}", ratio >= target) if name == "mlcrun" else (None, None)
            yield f"{unit} a CPU-second: {name}", f"{median(own):,.0f} ({ratio:.2f})", *goal

    def chunks(self):
        return self.compare("chunks")

    def requests(self):
        return self.compare("requests")

    def timing(self):
        conf = {"min_query_count": 60, "target_qps": 5}
        script = {"tokenizer": self.tokenizer, "first_token_ms": 200, "token_ms": 10, "tokens": 31}
        for dialect, processes in (("vllm", 1), ("llama-cpp", 2)):
            with running(dialect=dialect, kernel_clock=True, **script) as server:
                workload = self.workload(server, client_processes=processes)
                detail = self.bench.measure(workload, "Server", conf=conf).detail
            first = detail["result_first_token_50.00_percentile_latency_ns"] / 1e6
            each = detail["result_time_per_output_token_50.00_percentile_ns"] / 1e6
            how = f"as {dialect}, --client_processes={processes}"
            yield f"first token, ms, {how}", f"{first:.2f}", "200 ± 2", abs(first - 200) <= 2
            yield f"each token, ms, {how}", f"{each:.3f}", "10 ± 5%", abs(each - 10) <= 0.5

    def scale(self):
        peaks = {}
        for samples, streams in ((100, 100), (25_000, 10_000), (50_000, 10_000)):
            with self.canned(16, gather=streams) as server:
                workload = self.workload(server, max_concurrency=streams)
                outcome = self.bench.measure(workload, conf={"min_query_count": samples}).outcome
                stats = server.stats()
            peaks[samples] = outcome.peak_memory_bytes
            counts = (*outcome.samples_per_worker, stats["requests"], stats["most_open"])
            whole = counts == (samples, samples, streams)
            figure = f"{counts[0]:,} answered, {peaks[samples] / 1e6:.0f} MB"
            yield f"{samples:,} samples, {streams:,} streams", figure, "none lost", whole
        each = (peaks[50_000] - peaks[25_000]) / 25_000
        yield (
            "bytes for each further sample, with LoadGen's",
            f"{each:.0f}",
            "<= 2000",
            each <= 2000,
        )

    def start(self):
        """This listens in place of a server, which never answers the request that it counts."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(120)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            request = ["run-mlperf,inference,_trial", "--model=llama3_1-8b", f"--api_server={url}"]
            command = [sys.executable, "-m", "mlc", "run", "script", *request]
            subprocess.run([*command, "--prefetch"], check=True, capture_output=True)
            figures = []
            for _ in range(self.options.rounds + 1):
                with started(command, self.log) as process, first_request(listener):
                    figures.append(cpu_seconds(process))
        seconds = median(figures[1:])
        yield "CPU-seconds to the first request", f"{seconds:.2f}", "<= 3", seconds <= 3


def main():
    parts = ["chunks", "requests", "timing", "scale", "start"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(parts), default=parts)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--endpoints", type=os.path.abspath, default=shutil.which("inference-endpoint")
    )
    parser.add_argument("--vllm", type=os.path.abspath, default=shutil.which("vllm"))
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        measured = Parts(options, Path(folder))
        rows = [row for part in options.parts for row in getattr(measured, part)()]
    print(
        tabulate(
            rows, ["what", "figure (ratio)", "goal", "met"], disable_numparse=True, missingval="-"
        )
    )
    return 0 if all(met is not False for *_, met in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
