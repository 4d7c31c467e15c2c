import os
import signal
import sys

import psutil
import pytest

from mlc_mlperf.endpoint.limits import ClientLoad
from mlc_mlperf.endpoint.messages import Heartbeat
from tests.mlc_mlperf.endpoint.recording import PATIENCE, Recorder, recording
from tests.mlc_mlperf.endpoint.servers import workload_for


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("http_error", "answered HTTP 500: the engine is on fire"),
        ("cut", "cut a stream short: 2 tokens came"),
        ("clean_cut", "cut a stream short: 2 tokens came"),
        ("abort", "with the `finish_reason` `abort`"),
        ("garbage", "a chunk that cannot be read"),
        ("short_prompt", "shortened the prompt of sample"),
        ("early_length", "ended the answer at 3 tokens, below the limit of 128"),
    ],
)
def test_one_bad_answer_ends_the_test_with_its_cause(serve, measure, fault, cause):
    run = measure(serve(fault=fault, fault_from=5, fault_to=5), fails=True)
    assert cause in run.outcome.error and run.outcome.hint
    assert "Result is" not in (run.folder / "mlperf_log_summary.txt").read_text()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ({"dialect": "ollama", "fault": "short_prompt"}, "shortened the prompt"),
        ({"dialect": "ollama", "tokenizer": "", "fault": "short_prompt"}, "shortened the prompt"),
        ({"dialect": "transformers", "fault": "no_usage"}, "no token count came"),
    ],
)
def test_faults_that_only_the_counts_of_a_text_server_show(serve, measure, script, cause):
    assert cause in measure(serve(**script), fails=True).outcome.error


@pytest.mark.parametrize(
    ("fault", "cause"), [("pings", "stalled"), ("cut", "cut a stream"), ("error_event", "on fire")]
)
def test_a_fault_during_the_probe(serve, measure, fault, cause):
    stall_seconds = 0.5 if fault == "pings" else PATIENCE
    assert (
        cause
        in measure(serve(probe_fault=fault), stall_timeout=stall_seconds, fails=True).outcome.error
    )


def test_a_server_that_dies(serve, measure):
    server = serve(fault="die", fault_from=3)
    error = measure(server, scenario="SingleStream", fails=True).outcome.error
    assert f"the server at {server.url} is down" in error
    assert "cannot be reached" in measure(server, fails=True).outcome.error


@pytest.mark.parametrize("fault", ["stall", "pings"])
def test_a_stall_after_the_first_token(serve, fault):
    with recording(serve(fault=fault), stall_seconds=0.5) as client:
        client.send()
        client.wait()
    assert "stalled: it sent no token for 0.5 s" in str(client.error)
    assert "--stall_timeout" in client.error.hint


def test_one_stuck_stream_is_found_while_the_server_answers_others(serve):
    server = serve(fault="pings", fault_to=1, token_ms=2)
    with recording(server, stall_seconds=3, processes=2) as client:
        client.send()
        client.wait(lambda: client.first_tokens or client.error)
        while not client.error:
            wanted = len(client.answers) + 3  # so that each process has some
            assert wanted < 10_000
            client.send(3)
            client.wait(lambda wanted=wanted: client.error or len(client.answers) == wanted)
    assert "stalled in one stream while it answered others: 2 tokens came" in str(client.error)


def test_the_first_token_is_passed_on_before_its_answer_ends(serve):
    with recording(serve(fault="stall")) as client:
        client.send()
        client.wait(lambda: client.first_tokens)
    assert not client.answers


def test_requests_that_queue_in_a_busy_server_have_not_stalled(serve):
    with recording(serve(slots=1, token_ms=40), stall_seconds=4) as client:
        client.send(12)
        client.wait()
    assert not client.error
    assert max(answer.first_at - answer.sent_at for answer in client.answers) > 5


def test_a_request_is_sent_again_only_if_no_byte_came_and_its_clock_runs_on(serve):
    server = serve(fault="drop", fault_to=3)
    with recording(server) as client:
        client.send()
        client.wait()
    assert client.answers[0].first_at - client.answers[0].sent_at >= 0.24  # the pauses
    assert (server.stats()["requests"], client.load.resent) == (4, 3)

    server = serve(fault="cut", fault_to=1)
    with recording(server) as client:
        client.send()
        client.wait()
    assert client.error and server.stats()["requests"] == 1


@pytest.mark.filterwarnings("error")
def test_a_mistake_in_the_listener_ends_the_test(serve):
    class Broken(Recorder):
        def first(self, tokens):
            raise KeyError("oops")

    with recording(serve(), kind=Broken) as client:
        client.send()
        client.wait()
    assert "the client failed with KeyError" in str(client.error)


@pytest.mark.parametrize("processes", [1, 2])
def test_the_load_goes_to_the_server_with_the_fewest_open_requests(serve, processes):
    stuck, quick = serve(fault="stall"), serve()
    with recording(stuck, quick, processes=processes) as client:
        client.send()
        for count in range(1, 9):
            client.send()
            client.wait(lambda count=count: len(client.answers) == count)
    assert client.load.answers_per_server == [0, 8]


def test_several_processes_and_servers_give_the_same_answers_as_one(serve, measure):
    first, second = serve(), serve()
    alone = measure(first, mode="accuracy", client_processes=1)
    shared = measure(first, second, mode="accuracy", client_processes=3)
    assert shared.responses == alone.responses and len(set(alone.responses.values())) > 1
    assert second.stats()["requests"] > 0


def stuck_harness(bench, server, folder):
    job, job_folder = bench.test_job(workload_for([server], folder, client_processes=2))
    harness = bench.start(job, job_folder)
    while not server.stats()["open"]:
        assert harness.poll() is None
    return harness, job_folder, psutil.Process(harness.pid).children()


def test_a_killed_process_of_the_client_ends_the_test(serve, bench, tokenizer_file):
    harness, folder, senders = stuck_harness(bench, serve(fault="stall"), tokenizer_file.parent)
    senders[0].kill()
    outcome = bench.finish(harness, folder, fails=True).outcome
    assert "a process of the client ended with status -9" in outcome.error


def test_no_process_outlives_a_killed_harness(serve, bench, tokenizer_file):
    harness, _, senders = stuck_harness(bench, serve(fault="stall"), tokenizer_file.parent)
    os.kill(harness.pid, signal.SIGKILL)
    assert len(senders) == 2
    harness.communicate(timeout=PATIENCE)  # they hold its output open for as long as they live


@pytest.mark.parametrize(("hard", "named"), [(1000, False), (128, True)])
def test_the_limit_on_open_files_is_raised_or_named(serve, bench, tokenizer_file, hard, named):
    workload = workload_for([serve(tokens=2)], tokenizer_file.parent, client_processes=1)
    job, folder = bench.test_job(workload, conf={"min_query_count": 200})
    limited = folder / "python"
    limited.write_text(
        f'#!/bin/sh\nulimit -Sn 100\nulimit -Hn {hard}\nexec "{sys.executable}" "$@"'
    )
    limited.chmod(0o755)
    bench.python = limited
    outcome = bench.run(job, folder).outcome
    assert outcome.samples_per_worker == [200]
    assert any("`ulimit -n` allows 64 open streams" in note for note in outcome.notes) == named


@pytest.mark.parametrize(
    ("lag", "cpu", "said"), [(0.001, 0.3, []), (0.001, 0.95, ["95%"]), (0.05, 0.3, ["50 ms late"])]
)
def test_when_the_client_counts_as_the_limit(lag, cpu, said):
    load = ClientLoad(1, 100, False, [10], first_token_seconds=2.0)
    load.add(0, Heartbeat([], [lag] * 20, 1.0, cpu))
    assert len(load.bottlenecks()) == len(said)
    assert all(words in line for words, line in zip(said, load.bottlenecks(), strict=True))
