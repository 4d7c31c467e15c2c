"""HTTP framing and the pool's checks, in this process and with no socket."""

import asyncio
import json
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc_mlperf.endpoint import pool as pools
from mlc_mlperf.endpoint.address import parse_addresses
from mlc_mlperf.endpoint.connection import HttpConnection, PendingRequest
from mlc_mlperf.endpoint.messages import Completion, Credentials, HttpRequest, ResolvedServer
from mlc_mlperf.endpoint.pool import ConnectionPool
from tests.mlc_mlperf.endpoint.test_reply import split, streams

CUTS = st.lists(st.integers(0, 5000), max_size=12)
FRAMINGS = st.sampled_from(["chunked", "length", "close"])
REQUEST = HttpRequest("/v1/completions", b"{}")


def framed(body, framing, cuts=(), status=200):
    header = {
        "chunked": b"transfer-encoding: chunked\r\n",
        "length": b"CONTENT-LENGTH: %d\r\n" % len(body),
        "close": b"",
    }[framing]
    if framing == "chunked":
        parts = [*split(body, cuts), b""]
        body = b"".join(b"%x;note=1\r\n%b\r\n" % (len(part), part) for part in parts)
    return b"HTTP/1.1 %d X\r\n%b\r\n%b" % (status, header, body)


def outcomes(parts):
    """Send a request, deliver the parts and close. Returns what the owner heard of the request."""
    owner, transport = Mock(), Mock()
    connection = HttpConnection(owner, keep_alive=True)
    connection.connection_made(transport)
    connection.send(PendingRequest(7, REQUEST), b"")
    for part in parts:
        if not transport.abort.called:
            connection.data_received(part)
    connection.connection_lost(None)
    events = [
        (name, given) for name, given, _ in owner.method_calls if name not in ("opened", "free")
    ]
    return [event for event in events if event[0] != "closed" or event[1][1] is not None]


@given(streams(), FRAMINGS, CUTS, CUTS, st.booleans())
def test_any_framing_and_split_give_one_first_token_and_one_answer(
    stream, framing, chunks, cuts, interim
):
    texts, body = stream
    data = (b"HTTP/1.1 100 Continue\r\n\r\n" if interim else b"") + framed(body, framing, chunks)
    (first, token), (answered, (answer,)) = outcomes(split(data, cuts))
    assert (first, answered) == ("first", "answered")
    assert answer.pieces == [text for text in texts if text]
    assert token == (7, next(iter(answer.pieces), ""))


@given(streams(), FRAMINGS, CUTS, st.integers(0, 5000), st.binary(max_size=4), st.integers(0, 9000))
def test_a_damaged_reply_is_never_lost_or_answered_twice(
    stream, framing, cuts, start, junk, length
):
    data = framed(stream[1], framing, cuts)
    start %= len(data)
    names = [
        name for name, _ in outcomes(split(data[:start] + junk + data[start + length :], cuts))
    ]
    ends = [name for name in names if name != "first"]
    assert ends and ends.count("answered") <= 1 and names.count("first") <= 1
    assert "closed" not in ends or ends == ["closed"]  # only a request with no reply is sent again


@given(FRAMINGS, CUTS)
def test_an_error_s_body_arrives_whole(framing, cuts):
    body = json.dumps({"error": "on fire"}).encode()
    assert outcomes(split(framed(body, framing, cuts, 503), cuts)) == [("refused", (503, body))]


@pytest.mark.parametrize(("header", "reused"), [(b"", True), (b"Connection: close\r\n", False)])
def test_a_connection_is_reused_unless_the_server_will_close_it(header, reused):
    owner = Mock()
    connection = HttpConnection(owner, keep_alive=True)
    connection.connection_made(Mock())
    connection.send(PendingRequest(7, REQUEST), b"")
    connection.data_received(framed(b'{"text": ""}', "length").replace(b"\n", b"\n" + header, 1))
    assert owner.answered.called and owner.free.called == reused


class Waiting:
    """A connection whose request is unanswered."""

    def __init__(self, sent_at, first_at):
        self.pending = SimpleNamespace(sent_at=sent_at, first_at=first_at)
        self.reply = SimpleNamespace(first=None)


@pytest.mark.parametrize(
    ("started", "sent_later", "waited", "lost"),
    [(0, 200, 1, True), (0, 100, 1, False), (0, 200, 1800, False), (1, 200, 1, False)],
)
def test_a_request_is_lost_if_much_newer_ones_got_their_first_tokens_soon(
    started, sent_later, waited, lost
):
    async def check():
        listener, (address,) = Mock(), parse_addresses("127.0.0.1:1")
        pool = ConnectionPool(ResolvedServer(address, address.host), Credentials(), None, listener)
        start = pool._checked_at
        pool._all.add(Waiting(start, first_at=started * start))
        sent_at = start + sent_later
        pool.answered(Completion(0, [1], [], "stop", 1, 1, 0, sent_at, sent_at + waited))
        pool.check_streams(120)
        return [call.args[0].message for call in listener.fail.call_args_list]

    failures = asyncio.run(check())
    assert ["no first token for one request in 200 s" in each for each in failures] == [True] * lost


def test_a_connection_that_does_not_open_in_time_is_given_up_for_another(monkeypatch):
    monkeypatch.setattr(pools, "CONNECT_SECONDS", 0)

    async def check():
        loop, listener, attempts = asyncio.get_running_loop(), Mock(), []
        written = loop.create_future()

        async def create_connection(make_protocol, *_, **__):
            attempts.append(make_protocol)
            if len(attempts) < 3:
                await loop.create_future()
            make_protocol().connection_made(Mock(write=written.set_result))

        loop.create_connection, (address,) = create_connection, parse_addresses("127.0.0.1:1")
        pool = ConnectionPool(ResolvedServer(address, address.host), Credentials(), None, listener)
        pool.send(7, REQUEST)
        assert (await written).startswith(b"POST /v1/completions")
        assert len(attempts) == 3 and not listener.fail.called

    asyncio.run(check())
