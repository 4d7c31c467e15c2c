"""The load curve's conclusions, from model-written figures."""

import json
from unittest.mock import MagicMock

import pytest

from mlc_mlperf.endpoint.limits import ClientLoad
from mlc_mlperf.llmtools import child
from mlc_mlperf.llmtools.load_command import LoadCommand
from mlc_mlperf.llmtools.load_report import LoadCurve
from mlc_mlperf.llmtools.load_request import LatencyLimit

LIMIT = LatencyLimit("a benchmark", "Server", first_token_ms=2000, per_token_ms=100)


def load(users, first_token_ms=1, per_token_ms=1, notes=()):
    return {
        "concurrency": users,
        "tokens_per_second": 10 * users,
        "first_token_p99_ms": first_token_ms,
        "per_token_p99_ms": per_token_ms,
        "notes": list(notes),
    }


def test_a_load_must_meet_both_limits():
    loads = [load(1), load(2, 2000, 100), load(4, first_token_ms=2001), load(8, per_token_ms=101)]
    metrics = LoadCurve("", "concurrency", loads, [LIMIT], []).metrics()
    assert (metrics["server_tokens_per_second"], metrics["tokens_per_second"]) == (20, 80)


def test_a_load_that_the_client_limited_gets_a_notice():
    notes = ClientLoad(1, 1, False, [1], held_back=3).bottlenecks()
    limited = LoadCurve("", "concurrency", [load(1), load(2, notes=notes)], [], [])
    assert "the client, not the server" in limited.metrics()["notice"]
    assert "notice" not in LoadCurve("", "concurrency", [load(1)], [], []).metrics()


def test_an_interrupt_keeps_the_loads_that_were_measured(tmp_path, monkeypatch):
    def interrupted(step, function, arguments, listeners, secrets):
        listeners["started"](1)
        listeners["measured"](load(1))
        listeners["started"](2)
        raise KeyboardInterrupt

    monkeypatch.setattr(child, "call_with_listeners", interrupted)
    step = MagicMock(given=set())
    step.offer.return_value = {"inputs": {}}
    step.progress.return_value.__exit__.return_value = False
    unset = ("concurrency", "rate", "benchmark", "round", "precision")
    sizes = ("prompt_length", "new_tokens", "warmup", "iterations", "duration")
    step.inputs = dict.fromkeys(unset) | dict.fromkeys(sizes, 2)
    step.inputs |= {"model": "mine", "html": str(tmp_path / "curve.html")}
    with pytest.raises(KeyboardInterrupt):
        LoadCommand(step, MagicMock(service="")).run()
    rows = json.loads((tmp_path / "curve.json").read_text())["rows"]
    assert [(row["status"], row.get("error")) for row in rows] == [
        ("done", None),
        ("failed", "interrupted"),
    ]


def test_the_best_load_is_the_fastest_and_not_the_last():
    loads = [load(1), load(2), load(4) | {"tokens_per_second": 15}]
    assert LoadCurve("", "concurrency", loads, [], []).metrics()["concurrency"] == 2


def test_the_chart_marks_the_limit_as_a_speed_and_the_loads_that_miss_it():
    loads = [load(1), load(2, per_token_ms=101)]
    curve = LoadCurve("", "concurrency", loads, [LIMIT], []).metrics()["curve"]
    assert [step["hollow"] for step in curve["steps"]] == [False, True]
    limits = [(each["axis"], each["value"]) for plot in curve["plots"] for each in plot["limits"]]
    assert limits == [("x", 10), ("y", 2000)]
    assert curve["plots"][0]["front"] == ("higher", "higher")
