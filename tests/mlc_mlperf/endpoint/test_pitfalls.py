"""Ten ways in which load clients have been reported to give a figure that is not the server's.

Load on this machine can only lengthen a time, so times are checked from below alone.
"""

import time

import pytest

from mlc_mlperf.api import Prompt
from tests.mlc_mlperf.endpoint.recording import Recorder, recording

FAST = {"target_qps": 200}


def test_the_first_token_is_not_taken_at_an_empty_or_a_role_chunk(serve, measure):
    server = serve(first_token_ms=200)
    detail = measure(server, scenario="Server", conf=FAST).detail
    assert detail["result_first_token_min_latency_ns"] >= 200e6

    with recording(server) as chat:
        chat.send(prompt=Prompt(messages=[{"role": "user", "content": "Hello there"}]))
        chat.wait()
    assert chat.answers[0].first_at - chat.answers[0].sent_at >= 0.2
    assert chat.first_tokens[0] == chat.answers[0].pieces[0]


def test_usage_in_a_chunk_without_text_gives_the_count(serve, measure):
    run = measure(serve(dialect="transformers", tokens=20, tokens_per_chunk=7), mode="accuracy")
    assert {entry["token_count"] for entry in run.accuracy_log} == {21}


def test_text_is_never_counted_by_encoding_it_again(serve, measure):
    """This server's tokens are whole words, and ours are far shorter."""
    run = measure(serve(dialect="transformers", tokenizer="", tokens=20))
    rates = run.detail["result_tokens_per_second"], run.detail["result_samples_per_second"]
    assert rates[0] / rates[1] == pytest.approx(21, rel=1e-3)
    assert any("encoding the server's text again" in note for note in run.outcome.notes)


def test_an_error_event_after_200_is_no_success(serve, measure):
    outcome = measure(serve(fault="error_event", fault_from=9, fault_to=9), fails=True).outcome
    assert "error after HTTP 200: the engine is on fire" in outcome.error


def test_connection_errors_are_never_left_out(serve, measure):
    outcome = measure(serve(fault="drop", fault_from=5), fails=True).outcome
    assert "is down, or drops requests" in outcome.error


def test_no_pool_caps_the_load(serve, measure):
    """The server answers nothing until all 300 requests are open."""
    run = measure(serve(gather=300, tokens=2), conf={"min_query_count": 300})
    assert run.outcome.backend_facts["most_open_streams"] == 300


def test_a_cap_that_was_asked_for_is_named(serve, measure):
    server = serve()
    notes = measure(server, max_concurrency=3).outcome.notes
    assert server.stats()["most_open"] <= 3
    assert any("13 requests waited in the client, because `--max_concurrency`" in n for n in notes)


def test_a_client_that_falls_behind_says_so(serve):
    class Slow(Recorder):
        def answered(self, answers):
            if len(self.answers) % 5 == 0:
                time.sleep(0.4)
            super().answered(answers)

    with recording(serve(first_token_ms=30, fault="stall", fault_to=1), kind=Slow) as slow:
        slow.send()  # stays open throughout
        slow.wait(lambda: slow.first_tokens)
        for count in range(1, 4):
            slow.send()
            slow.wait(lambda count=count: len(slow.answers) == count)
    assert slow.load.lag_seconds > 0.3
    assert "the client was" in slow.load.bottlenecks()[0]


def test_a_burst_on_a_short_listen_queue_loses_no_sample(serve, measure):
    server = serve(dialect="llama-cpp", backlog=2, accept_ms=5, tokens=2)
    run = measure(server, conf={"min_query_count": 60})
    assert run.outcome.samples_per_worker == [60]


def test_a_closed_keep_alive_connection_loses_no_sample(serve, measure):
    server = serve(drops_idle=True)
    run = measure(server, scenario="SingleStream", conf={"max_query_count": 16}, client_processes=1)
    assert run.outcome.samples_per_worker == [16] == [server.stats()["requests"]]
    assert any("15 requests were sent again" in note for note in run.outcome.notes)


def test_prefix_reuse_is_named_and_makes_the_result_unofficial(serve, measure):
    outcome = measure(serve(prefix_cache=True)).outcome
    (reason,) = outcome.unofficial
    assert "prefix reuse" in reason and "--no-enable-prefix-caching" in reason
    assert any("in 15 of 16 requests" in note for note in outcome.notes)


def test_prefix_reuse_that_is_not_reported_is_said_to_be_unchecked(serve, measure):
    outcome = measure(serve(prefix_cache=True, reports_cache=False)).outcome
    assert any("prefix reuse was not checked" in note for note in outcome.notes)
    assert not outcome.unofficial


def test_end_of_text_is_never_ignored_and_failures_never_drop_out(serve, measure):
    server = serve(fault="http_error", fault_from=16)
    assert "HTTP 500" in measure(server, fails=True).outcome.error
    assert "ignore_eos" not in server.stats()["last"]
