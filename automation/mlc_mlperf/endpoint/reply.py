"""Parses a reply's body: server-sent events, or one JSON object. This is the client's hot path."""

from __future__ import annotations

from typing import Annotated, Any

import msgspec
from msgspec import Struct

from mlc_mlperf.endpoint.messages import Completion

MAX_EVENT_BYTES = 64 << 20
UNREADABLE_JSON = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_NORMAL_ENDS = frozenset({"stop", "length", "eos", "eos_token", "stop_sequence", "tool_calls"})
_SHOWN_CHARACTERS, TRUNCATION_MARK = 400, " [...]"
_GZIP_START, _BOM = b"\x1f\x8b", b"\xef\xbb\xbf"
_Int32 = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class BadReply(Exception):
    """A broken or failed reply. The message completes "the server at URL ..."."""


class _Delta(Struct, gc=False):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Choice(Struct, gc=False):
    text: str | None = None
    token_ids: list[_Int32] | None = None
    finish_reason: str | None = None
    delta: _Delta | None = None
    message: _Delta | None = None


class _PromptDetails(Struct, gc=False):
    cached_tokens: int | None = None


class _Usage(Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: _Int32 | None = None
    prompt_tokens_details: _PromptDetails | None = None


class _Chunk(Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None
    text: str | None = None  # of a transcription


_decode = msgspec.json.Decoder(_Chunk).decode


class ReplyParser:
    """Parses a body that arrives in arbitrary parts.

    `first` becomes the first token's id, or its text, as soon as a chunk carries either.
    """

    __slots__ = (
        "_after_cr",
        "_finish_reason",
        "_ids",
        "_pieces",
        "_reasoning_chunks",
        "_unparsed",
        "_usage",
        "done",
        "first",
    )

    def __init__(self) -> None:
        self.first: int | str | None = None
        self.done = False  # whether `[DONE]` came; some servers never send it
        self._ids: list[int] = []
        self._pieces: list[str] = []
        self._reasoning_chunks = 0
        self._finish_reason = ""
        self._usage = _Usage()
        self._unparsed: bytes | bytearray = b""  # the start of an incomplete event
        self._after_cr = False

    @property
    def progress(self) -> int:
        """A count that grows with each token, but not with comments or empty chunks."""
        return len(self._ids) + len(self._pieces) + self._reasoning_chunks

    def feed(self, data: bytes) -> None:
        if self._after_cr and data:
            self._after_cr = False
            data = data.removeprefix(b"\n")
        if 13 in data:  # CR; searching for an int is several times faster than for bytes
            self._after_cr = data.endswith(b"\r")
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if self._unparsed and not (data := self._join_unparsed(data)):
            return
        events = data.split(b"\n\n")
        self._unparsed = events.pop()
        for event in events:
            if event[:7] == b"data: {" and 10 not in event:
                self._parse_chunk(event[6:])
            else:
                self._parse_event(event)
                if self.done:
                    self._unparsed = b""
                    return

    def answer(self, key: int) -> Completion:
        """Return the answer once the body has ended. Raise `BadReply` if it is incomplete."""
        if rest := self._unparsed:
            self._unparsed = b""
            self._parse_event(bytes(rest))
        if not self._finish_reason:
            raise BadReply(f"cut a stream short: {self.describe()}, and no `finish_reason`")
        if self._finish_reason not in _NORMAL_ENDS:
            reason = _printable(self._finish_reason.encode())
            raise BadReply(f"aborted an answer, with the `finish_reason` `{reason}`")
        usage, details = self._usage, self._usage.prompt_tokens_details
        return Completion(
            key,
            self._ids,
            self._pieces,
            self._finish_reason,
            usage.prompt_tokens or None,
            usage.completion_tokens or None,
            details.cached_tokens if details else None,
        )

    def describe(self) -> str:
        return f"{self.progress} {'token' if self.progress == 1 else 'tokens'} came"

    def _join_unparsed(self, data: bytes) -> bytes:
        """Append `data` to the incomplete event. Return it all if the event has ended, else b"".

        Only the new bytes are searched, so a large event in many parts takes linear time.
        """
        buffer = self._unparsed
        if not isinstance(buffer, bytearray):
            buffer = self._unparsed = bytearray(buffer)
        searched = len(buffer) - 1
        buffer += data
        if len(buffer) > MAX_EVENT_BYTES:
            raise BadReply(f"sent an event of more than {MAX_EVENT_BYTES >> 20} MB")
        return bytes(buffer) if buffer.find(b"\n\n", searched) >= 0 else b""

    def _parse_event(self, event: bytes) -> None:
        """Parse an event in any form that the SSE standard allows, or a body that is plain JSON."""
        if event.startswith(_GZIP_START):
            raise BadReply("compressed its reply, though it was asked not to")
        event = event.removeprefix(_BOM).lstrip()
        if event.startswith(b"{"):
            self._parse_chunk(event)
            if (transcript := _decode(event).text) is not None:
                self._pieces, self._finish_reason = [transcript] if transcript else [], "stop"
            return
        data, failed = [], False
        for line in event.split(b"\n"):
            name, _, value = line.partition(b":")
            if name in (b"data", b"error"):  # older llama.cpp has a field called `error`
                data.append(value)
            failed |= name == b"error" or (name, value.strip()) == (b"event", b"error")
        payload = b"\n".join(data).strip()
        if failed:
            raise _error_event(payload)
        if payload == b"[DONE]":
            self.done = True
        elif payload:
            self._parse_chunk(payload)

    def _parse_chunk(self, payload: bytes) -> None:
        """Parse one JSON chunk, and record its tokens, usage and finish reason."""
        try:
            chunk = _decode(payload)
        except UNREADABLE_JSON as error:
            raise BadReply(
                f"sent a chunk that cannot be read ({error}): {_printable(payload)}"
            ) from None
        if chunk.error or (chunk.choices is None and chunk.usage is None and _is_error(payload)):
            raise _error_event(payload)
        if (usage := chunk.usage) and (usage.completion_tokens or usage.prompt_tokens):
            self._usage = usage  # the last one counts: earlier ones are running totals
        if not chunk.choices:
            return
        choice = chunk.choices[0]
        if ids := choice.token_ids:
            self._ids += ids
            if self.first is None:
                self.first = ids[0]
        else:
            delta = choice.delta or choice.message
            text = (delta.content if delta else None) or choice.text
            if text:
                self._pieces.append(text)
            elif delta and (text := delta.reasoning or delta.reasoning_content):
                self._reasoning_chunks += 1
            if self.first is None and text:
                self.first = text
        if choice.finish_reason:
            self._finish_reason = choice.finish_reason


def error_text(body: bytes) -> str:
    """Extract the message from an error's body. Engines put it under different keys."""
    try:
        found = msgspec.json.decode(body)
    except UNREADABLE_JSON:
        return _printable(body)
    for name in ("error", "detail", "message"):
        if isinstance(found, dict):
            found = found.get(name) or found
    return _printable(found.encode() if isinstance(found, str) else body)


def _is_error(payload: bytes) -> bool:
    """Return whether a chunk with no choices is an error that lacks the usual `error` key."""
    try:
        fields = msgspec.json.decode(payload)
    except UNREADABLE_JSON:  # in a field that `_Chunk` skips
        return False
    return "detail" in fields or "error" in (fields.get("object"), fields.get("type"))


def _error_event(payload: bytes) -> BadReply:
    return BadReply(f"sent an error after HTTP 200: {error_text(payload)}")


def _printable(text: bytes) -> str:
    """Make a server's text safe to show: one line, printable and of limited length."""
    line = " ".join(text.decode(errors="replace").split())
    shown = "".join(filter(str.isprintable, line[:_SHOWN_CHARACTERS])) or "(no message)"
    return shown + TRUNCATION_MARK if len(line) > _SHOWN_CHARACTERS else shown
