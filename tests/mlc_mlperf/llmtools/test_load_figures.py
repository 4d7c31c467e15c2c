"""The search and its arithmetic, on servers that run on a simulated clock."""

import heapq

import pytest

from mlc_mlperf.errors import RequestError
from mlc_mlperf.harness.tokenizer import _FromJson
from mlc_mlperf.llmtools import load_figures
from mlc_mlperf.llmtools.load_figures import RequestTiming
from mlc_mlperf.llmtools.load_request import latency_limits
from mlc_mlperf.llmtools.prompts import PromptMaker
from tests.mlc_mlperf.endpoint.servers import write_tokenizer

TOKENS, FIRST, PACE = 32, 0.2, 0.05


def with_slots(slots, users):
    """Requests wait in turn for a slot, and each answer is followed by its user's next request."""
    free, asking, timings = [0.0] * slots, [user / 1e3 for user in range(users)], []
    for _ in range(5 * users - 1):
        sent = heapq.heappop(asking)
        first = max(sent, heapq.heappop(free)) + FIRST
        timings.append(RequestTiming(sent, first, first + (TOKENS - 1) * PACE, TOKENS))
        heapq.heappush(free, timings[-1].ended)
        heapq.heappush(asking, timings[-1].ended)
    return load_figures.at_concurrency(timings, users, 3 * users) | {"users": users}


@pytest.mark.parametrize("slots", [1, 3, 5, 7, 8, 24, 100])
def test_the_search_finds_the_capacity_and_then_stops(slots):
    steps = list(load_figures.double_until_flat(lambda users: with_slots(slots, users), 4096))
    capacity = slots * TOKENS / (FIRST + (TOKENS - 1) * PACE)
    assert max(step["tokens_per_second"] for step in steps) == pytest.approx(capacity, rel=0.02)
    assert 2 * slots <= steps[-1]["users"] < 8 * slots
    assert {step["tokens_per_second_per_user"] for step in steps} == {1 / PACE}
    assert steps[0]["first_token_p99_ms"] == 200 < steps[-1]["first_token_p50_ms"]


def test_a_search_that_reaches_its_bound_says_so():
    steps = list(load_figures.double_until_flat(lambda users: with_slots(100, users), 6))
    assert [step["users"] for step in steps] == [1, 2, 4, 6]
    assert "still growing at 6 users" in steps[-1]["notes"][0]


def test_prompts_have_their_length_and_no_common_start(tmp_path):
    tokenizer = _FromJson(str(write_tokenizer(tmp_path)))
    maker = PromptMaker(tokenizer)
    prompts = [maker.make(9) for _ in range(3000)]
    assert {len(tokenizer.encode(prompt.text)) for prompt in prompts} == {9}
    assert len({prompt.ids[0] for prompt in prompts[:200]}) == 200
    assert len({tuple(prompt.ids[:2]) for prompt in prompts}) == 3000


def test_limits_come_from_the_flag_or_the_model_s_name():
    def limits(model, benchmark=None, round=None):
        return [
            each[1:] for each in latency_limits({"benchmark": benchmark, "round": round}, model)
        ]

    llama = [("Server", 2000, 100), ("Interactive", 500, 30)]
    assert limits("m", "llama3_1-8b") == limits("meta-llama/Llama-3.1-8B-Instruct") == llama
    assert limits("m", "llama2-70b-99", "v4.1") == [("Server", 2000, 200)]
    assert limits("distilgpt2") == []
    with pytest.raises(RequestError, match="not a benchmark with limits"):
        limits("m", "resnet50")


def test_a_rate_never_shows_more_throughput_than_it_offers():
    close_together = [RequestTiming(0, 0.1, 0.5, 6), RequestTiming(0.5, 0.6, 1, 6)]
    assert load_figures.at_rate(close_together, rate=0.5)["tokens_per_second"] == 3
    assert load_figures.at_rate(close_together, rate=100)["tokens_per_second"] == 12


@pytest.mark.parametrize(
    ("throughputs", "steps"),
    [
        ([100, 104, 108, 900], 3),
        ([100, 106, 113, 113, 113, 900], 5),
        ([100, 100, 200, 200, 200, 900], 5),
        ([100, 50, 100, 900], 3),
    ],
)
def test_the_search_stops_after_two_steps_in_a_row_within_5_per_cent_of_the_best(
    throughputs, steps
):
    figures = ({"tokens_per_second": value} for value in throughputs)
    assert len(list(load_figures.double_until_flat(lambda users: next(figures), 4096))) == steps


def test_percentiles_are_nearest_ranks():
    timings = [RequestTiming(0, n, n + n / 10, 2) for n in range(15, 0, -1)]
    figures = load_figures.at_rate(timings, rate=1)
    assert [figures[f"first_token_p{rank}_ms"] for rank in (50, 90, 99)] == [8000, 14000, 15000]
    assert (figures["per_token_p99_ms"], figures["tokens_per_second_per_user"]) == (1500, 1.25)


def test_a_request_that_stalls_until_the_end_counts_in_the_latencies():
    quick = [RequestTiming(second, second + 0.1, second + 1, 10) for second in range(6)]
    stalled = RequestTiming(1, 30, 31, 10)
    timings = [RequestTiming(0, 0.1, 1, 10), *quick[:2], stalled, *quick[2:]]
    figures = load_figures.at_concurrency(timings, untimed=2, timed=5)
    assert (figures["first_token_p99_ms"], figures["tokens_per_second"]) == (29_000, 10)
