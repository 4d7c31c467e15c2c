"""What a gateway in front of an engine may want, and what it may do to a reply."""

import gzip
import io
import json
from http.client import HTTPConnection, HTTPResponse
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from mlc_mlperf.api import Decoding, MlperfError, open_tokenizer
from mlc_mlperf.endpoint import report as server_report
from mlc_mlperf.endpoint.address import parse_addresses
from mlc_mlperf.endpoint.answer_checks import AnswerChecker
from mlc_mlperf.endpoint.blocking_client import BlockingClient
from mlc_mlperf.endpoint.credentials import headers, redact_key
from mlc_mlperf.endpoint.dialects import OTHER
from mlc_mlperf.endpoint.identity import ServerIdentity, identify
from mlc_mlperf.endpoint.limits import ClientLoad
from mlc_mlperf.endpoint.messages import Completion, Credentials
from mlc_mlperf.endpoint.probe import Capabilities, probe
from mlc_mlperf.endpoint.reply import BadReply, ReplyParser, error_text
from mlc_mlperf.endpoint.request_format import RequestFormat
from tests.mlc_mlperf.endpoint.servers import workload_for


@pytest.mark.parametrize("key", ["", "k"])
def test_requests_name_the_client_and_ask_for_no_compression(key):
    assert headers(Credentials(key)).items() >= {
        ("Accept-Encoding", "identity"),
        ("User-Agent", "mlcrun"),
    }


def test_a_compressed_reply_is_named():
    reply = ReplyParser()
    with pytest.raises(BadReply, match="compressed its reply"):
        reply.feed(gzip.compress(b"data: [DONE]\n\n", mtime=0))
        reply.answer(1)


def test_no_part_of_a_repeated_key_is_left_where_a_message_is_cut():
    credentials = Credentials("QWERTYUIOP")
    for length in range(385, 405):
        shown = redact_key(
            error_text(json.dumps("x" * length + credentials.key).encode()), credentials
        )
        assert not set(shown) & set(credentials.key)


def report_of(tokens, seconds, streamed=True):
    """Of one answer, whose first token came after a second and whose last came `seconds` later."""
    checker = AnswerChecker(
        Capabilities(RequestFormat("m", streamed=streamed), True), Decoding(0, 64), False
    )
    checker.check(Completion(0, [7] * tokens, [], "stop", 9, tokens, 0, 0, 1, 1 + seconds), 0, 9)
    return server_report.build(
        ServerIdentity(OTHER, "m", ""), checker, ClientLoad(1, 1, False, [1]), True
    )


@pytest.mark.parametrize(
    ("tokens", "seconds", "streamed", "said"),
    [(60, 0.001, True, True), (60, 0.06, True, False), (1, 0, True, False), (60, 0, False, False)],
)
def test_a_buffered_stream_is_named(tokens, seconds, streamed, said):
    assert any("all at once" in note for note in report_of(tokens, seconds, streamed).notes) == said


def test_an_answer_beyond_its_limit_makes_the_result_unofficial():
    assert not report_of(64, 1).unofficial
    assert "more tokens than `max_tokens`" in report_of(100, 1).unofficial[0]


@pytest.mark.parametrize(("tokens", "unofficial"), [(29, True), (30, False)])
def test_a_server_that_ignores_the_minimum_length_makes_the_result_unofficial(tokens, unofficial):
    form = RequestFormat("m", extras={"min-tokens": {"min_tokens": 30}})
    checker = AnswerChecker(Capabilities(form, True), Decoding(30, 64), False)
    checker.check(Completion(0, [7] * tokens, [], "stop", 9, tokens, 0), 0, 9)
    load = ClientLoad(1, 1, False, [1])
    report = server_report.build(ServerIdentity(OTHER, "m", ""), checker, load, True)
    assert any("minimum length" in reason for reason in report.unofficial) == unofficial


@pytest.mark.parametrize("route", ["/server_info", "/get_server_info"])
def test_sglang_s_version_is_found_at_its_new_route_or_its_old_one(route):
    client = SimpleNamespace(
        models=lambda: [{"id": "m", "owned_by": "sglang"}],
        get=lambda asked: {"version": "1.0"} if asked == route else {},
    )
    assert identify(client).engine == "sglang 1.0"


@pytest.mark.parametrize(
    ("ids", "pieces", "count", "said"),
    [
        ([7] * 55, [], 10, "55 token ids"),  # each chunk repeats the earlier ids
        ([7] * 6, ["🙂"], 10, "6 token ids"),  # some chunks have text and no ids
        ([], [" word" * n for n in range(11)], 10, "55 words"),  # each repeats the earlier text
        ([], [" word"] * 40, 1, "40 words"),  # each `usage` counts only its own chunk
    ],
)
def test_an_answer_that_contradicts_its_count_is_refused(ids, pieces, count, said):
    checker = AnswerChecker(Capabilities(RequestFormat("m"), True), Decoding(0, 64), False)
    assert checker.check(Completion(0, [7] * 9, [], "stop", 9, 10, 0), 0, 9) == 9
    with pytest.raises(MlperfError, match=f"sent {said} for sample 3"):
        checker.check(Completion(0, ids, pieces, "stop", 9, count, 0), 3, 9)


@pytest.mark.parametrize(("ids", "used"), [([5, 6], True), ([5, 5, 6], False)])
def test_ids_that_each_chunk_repeats_are_not_asked_for(tokenizer_file, ids, used):
    workload = workload_for([], tokenizer_file.parent)

    def generate(request):
        prompt = json.loads(request.body)["prompt"]
        read = prompt if isinstance(prompt, list) else open_tokenizer(workload).encode(prompt)
        return Completion(0, ids, [], "length", len(read), 2, None)

    client, identity = SimpleNamespace(generate=generate), ServerIdentity(OTHER, "m", "")
    assert ("ids-out" in probe(client, identity, workload, Decoding(0, 64)).form.extras) == used


def client_of(respond):
    """A client whose server is `respond`, which maps a request's fields to a status and a body."""

    def connect():
        def request(method, path, body, headers):
            status, data = respond(json.loads(body) if body else None)
            raw = f"HTTP/1.1 {status} X\r\n\r\n{json.dumps(data)}".encode()
            response = HTTPResponse(SimpleNamespace(makefile=lambda _: io.BytesIO(raw)))
            response.begin()
            connection.getresponse = lambda: response

        connection = Mock(request=request)
        return connection

    client = BlockingClient(*parse_addresses("127.0.0.1:1"), Credentials(), 120)
    client._connect = connect
    return client


@pytest.mark.parametrize("status", [400, 500, 200])
def test_a_server_that_fails_on_what_it_cannot_do_is_asked_without_it(tokenizer_file, status):
    workload = workload_for([], tokenizer_file.parent)

    def respond(fields):
        if isinstance(fields["prompt"], list) or {"min_tokens", "top_p"} & set(fields):
            return status, {"error": "cannot"}
        read = len(open_tokenizer(workload).encode(fields["prompt"]))
        usage = {"prompt_tokens": read, "completion_tokens": 2}
        return 200, {"choices": [{"text": "so on", "finish_reason": "length"}], "usage": usage}

    found = probe(client_of(respond), ServerIdentity(OTHER, "m", ""), workload, Decoding(1, 64))
    assert (set(found.form.extras), found.form.ids_in) == ({"usage"}, False)


@pytest.mark.parametrize("listed", [{"data": [{"id": "m"}]}, [{"id": "m"}]])
def test_the_list_of_models_may_come_bare(listed):
    assert identify(client_of(lambda _: (200, listed))).model == "m"


def test_a_server_out_of_reach_is_said_to_get_no_proxy(monkeypatch):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")
    monkeypatch.setattr(HTTPConnection, "connect", Mock(side_effect=ConnectionRefusedError))
    with pytest.raises(MlperfError, match="cannot be reached") as caught:
        BlockingClient(*parse_addresses("127.0.0.1:1"), Credentials(), 120).models()
    assert "not through the environment's proxy" in caught.value.hint
