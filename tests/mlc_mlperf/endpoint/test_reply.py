import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlc_mlperf.endpoint import reply as replies
from mlc_mlperf.endpoint.reply import BadReply, ReplyParser, error_text

SEEDED = settings(derandomize=True, deadline=None, max_examples=200, database=None)
STOP = {"choices": [{"text": "", "finish_reason": "stop"}]}


def read(*parts):
    reply = ReplyParser()
    for part in parts:
        reply.feed(part if isinstance(part, bytes) else f"data: {json.dumps(part)}\n\n".encode())
    return reply


def split(data, cuts):
    edges = sorted({0, len(data), *(cut % (len(data) + 1) for cut in cuts)})
    return [data[start:end] for start, end in pairwise(edges)]


@st.composite
def streams(draw):
    """The texts of a stream's chunks, and its bytes in any of the spellings that SSE allows."""
    texts = draw(st.lists(st.text('a é東🙂\n\r"\\:{}\u2028', max_size=4), max_size=6))
    end = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    usage = {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 9}}
    lines = []
    for chunk in [*({"choices": [{"text": text}]} for text in texts), STOP, usage]:
        lines += draw(
            st.lists(st.sampled_from([": ping", "", "id: 3", "event: message"]), max_size=2)
        )
        form = {"ensure_ascii": draw(st.booleans()), "indent": draw(st.sampled_from([None, 1]))}
        field = draw(st.sampled_from(["data: ", "data:"]))
        lines += [field + line for line in json.dumps(chunk, **form).split("\n")] + [""]
    lines += ["data: [DONE]", ""] * draw(st.booleans())
    mark = draw(st.sampled_from(["", "\ufeff"]))
    return texts, (mark + "".join(line + end for line in lines)).encode()


@SEEDED
@given(streams(), st.lists(st.integers(0, 5000), max_size=30))
def test_any_spelling_and_any_split_of_a_stream_give_the_same_answer(stream, cuts):
    texts, data = stream
    for parts in (split(data, cuts), split(data, range(len(data)))):
        reply = read(*parts)
        answer = reply.answer(1)
        assert answer.pieces == [text for text in texts if text]
        assert reply.first == next(iter(answer.pieces), None)
        assert (answer.prompt_tokens, answer.completion_tokens) == (7, 9)
        assert reply.done == (b"[DONE]" in data)


@SEEDED
@given(streams(), st.integers(0, 5000))
def test_a_stream_cut_before_its_finish_reason_is_never_an_answer(stream, cut):
    data = stream[1]
    with pytest.raises(BadReply):
        read(data[: cut % data.index(b"stop")]).answer(1)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["choices", "usage", "error", "text", "delta", "type"]), inner
        )
    ),
    max_leaves=5,
)


@SEEDED
@given(st.binary(max_size=30) | JSON.map(lambda value: json.dumps(value).encode()))
def test_any_payload_is_read_or_refused_by_name(payload):
    assert error_text(payload).isprintable()
    with pytest.raises(BadReply):
        read(b"data: " + payload + b"\n\n").answer(1)


def test_the_first_token_is_the_first_chunk_with_text_or_ids():
    role = {"choices": [{"delta": {"role": "assistant", "content": ""}}]}
    assert read(role, {"choices": [{"text": "", "token_ids": []}]}).first is None
    assert read(role, {"choices": [{"delta": {"content": "Hi"}}]}).first == "Hi"
    assert read({"choices": [{"text": "", "token_ids": [0, 5]}]}).first == 0


def test_reasoning_starts_the_clock_of_tokens_and_stays_out_of_the_text():
    reply = read(
        {"choices": [{"delta": {"reasoning_content": "Hm"}}]},
        {"choices": [{"delta": {"content": "4"}, "finish_reason": "stop"}]},
    )
    assert (reply.first, reply.progress, reply.answer(1).pieces) == ("Hm", 2, ["4"])


def test_a_reply_that_is_not_streamed():
    body = {"choices": [{"message": {"content": "é"}, "finish_reason": "length"}]}
    assert read(json.dumps(body, indent=2).encode()).answer(1).pieces == ["é"]


@pytest.mark.parametrize(
    "event",
    [
        b'data: {"error": {"message": "on fire", "code": 500}}',
        b'data: {"error": "on fire"}',
        b'data: {"object": "error", "message": "on fire"}',
        b'data: {"detail": "on fire"}',
        b'error: {"message": "on fire"}',
        b"event: error\ndata: on fire",
    ],
)
def test_each_kind_of_error_event_fails_even_after_the_finish_reason(event):
    with pytest.raises(BadReply, match=r"error after HTTP 200: on fire$"):
        read(STOP, event + b"\n\n")


def test_an_event_without_end_is_refused_at_its_limit(monkeypatch):
    monkeypatch.setattr(replies, "MAX_EVENT_BYTES", 1 << 20)
    with pytest.raises(BadReply, match="more than 1 MB"):
        read(*[b"x" * (1 << 19)] * 3)


def test_a_large_event_in_small_parts_is_not_copied_for_each_part():
    reply, text = ReplyParser(), "x" * (1 << 22)
    data = b'data: {"choices": [{"text": "%b", "finish_reason": "stop"}]}' % text.encode()
    reply.feed(data[:100])
    reply.feed(data[100:200])
    buffer = reply._unparsed
    for start in range(200, len(data), 1000):
        reply.feed(data[start : start + 1000])
    assert reply._unparsed is buffer
    assert reply.answer(1).pieces == [text]


@pytest.mark.parametrize("before", [b"", b"\xef\xbb\xbf", b"\n\n \n"])
@pytest.mark.parametrize("after", [b"", b"\n\n", b"\r\n\r\n"])
def test_a_json_body_may_have_a_bom_and_blank_lines_around_it(before, after):
    assert read(before + b'{\r\n"text": "said"}' + after).answer(1).pieces == ["said"]


def test_a_finish_reason_is_shown_without_its_control_characters():
    with pytest.raises(BadReply, match="`abort`"):
        read({"choices": [{"finish_reason": "ab\x1bort"}]}).answer(1)


def test_whatever_follows_done_is_ignored():
    assert (
        read(STOP, b'data: [DONE]\n\ndata: {"err\n\ndata: {"or').answer(1).finish_reason == "stop"
    )


@pytest.mark.parametrize(
    "chunk",
    [
        {"choices": [{"token_ids": [2**31]}]},
        {"choices": [{"token_ids": [-1]}]},
        {"usage": {"completion_tokens": -1}},
    ],
)
def test_ids_and_counts_that_loadgen_cannot_log_are_refused(chunk):
    with pytest.raises(BadReply, match="cannot be read"):
        read(chunk)


@pytest.mark.parametrize("value", [b"1e999", b'"\xff"'])
def test_a_field_that_is_not_read_may_hold_anything(value):
    assert read(b'data: {"other": %b}\n\n' % value, STOP).answer(1).finish_reason == "stop"


@pytest.mark.parametrize("delta", [{}, {"role": "assistant", "content": None}, {"content": "Hi"}])
def test_text_beside_a_delta_is_read_once(delta):
    assert read({"choices": [{"text": "Hi", "delta": delta}]}, STOP).answer(1).pieces == ["Hi"]


@pytest.mark.parametrize("empty", [None, {}, {"prompt_tokens": 0, "completion_tokens": 0}])
def test_an_empty_usage_does_not_replace_the_count(empty):
    usage = {"usage": {"prompt_tokens": 7, "completion_tokens": 9}}
    assert read(usage, STOP | {"usage": empty}).answer(1).completion_tokens == 9
