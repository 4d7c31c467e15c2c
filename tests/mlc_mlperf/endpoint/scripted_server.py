"""A loopback stand-in for a serving engine, with known timing and faults on demand.

    python scripted_server.py [--host H] [--port N] [--script JSON] [flags that it ignores]

`Script` lists the JSON's keys. It prints its port once it listens. Tests start it with
`servers.running`. It needs only the standard library, and `tokenizers` if it is given a tokenizer.
"""

import argparse
import asyncio
import contextlib
import email
import io
import json
import os
import resource
import socket
import ssl
import struct
import time
import wave
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import ClassVar

PROBE_TOKENS = 4  # a request for no more than this is a probe, which is neither timed nor counted
OWNERS = {"llama-cpp": "llamacpp", "trtllm": "tensorrt_llm", "ollama": "library"}
BASIC = {"model", "prompt", "messages", "max_tokens", "temperature", "top_p", "stream"}
BEAMS = {"use_beam_search", "best_of", "early_stopping"}
ONLY_FIELDS = {
    "transformers": BASIC | {"stream_options", "generation_config"},
    "trtllm": BASIC | BEAMS | {"stream_options", "min_tokens", "top_k", "detokenize"},
    "plain": BASIC,
}


@dataclass
class Script:
    # llama-cpp, vllm, sglang, trtllm, transformers, ollama; or plain, which knows nothing extra
    dialect: str = "vllm"
    models: list = field(default_factory=lambda: ["stand-in"])
    tokenizer: str = ""  # a tokenizer.json; without one, each word is a token
    end_token: int = 0
    first_token_ms: float = 0
    token_ms: float = 0
    # On Linux, time an answer from when the kernel received its request. Otherwise the time starts
    # once this program has accepted and parsed it, which can be a millisecond later.
    kernel_clock: bool = False
    tokens: int = 12  # before end-of-text; an answer repeats them from the middle of its prompt
    answers: dict = field(default_factory=dict)  # instead: a part of a prompt -> the answer's text
    tokens_per_chunk: int = 1
    slots: int = 0  # requests that it works on at once; 0 is any number
    gather: int = 0  # answer nothing until this many requests are open
    sees_pictures: bool = True
    prefix_cache: bool = False
    reports_cache: bool = True
    key: str = ""
    prefix: str = ""  # the path in front of /v1
    certificate: str = ""  # a PEM file with its key
    client_ca: str = ""
    backlog: int = 4096
    accept_ms: float = 0  # it does nothing else for this long at each new connection
    # http_error, error_event, cut, clean_cut, abort, stall, pings, die, drop, garbage, no_usage,
    # short_prompt or early_length. It strikes the counted requests from `fault_from` to `fault_to`.
    fault: str = ""
    fault_from: int = 1
    fault_to: int = 1 << 60
    probe_fault: str = ""  # one of the faults of a stream, for every probe
    drops_idle: bool = False  # announces keep-alive, and closes when the next request comes


class StampedSocket(socket.socket):
    """Records when the kernel received the bytes that it last read."""

    SO_TIMESTAMP, TIMEVAL = 29, struct.Struct("ll")
    received_at: ClassVar = {}  # monotonic times, by file descriptor

    def accept(self):
        connection, address = super().accept()
        return StampedSocket(fileno=connection.detach()), address

    def recv(self, size):
        data, stamps, *_ = self.recvmsg(size, socket.CMSG_SPACE(self.TIMEVAL.size))
        for *_, stamp in stamps:
            seconds, microseconds = self.TIMEVAL.unpack(stamp)
            age = time.time() - seconds - microseconds / 1e6
            self.received_at[self.fileno()] = time.monotonic() - age
        return data


class Words:
    def __init__(self):
        self.words = {"": 0}

    def encode(self, text):
        return [self.words.setdefault(f" {word}", len(self.words)) for word in text.split()]

    def decode(self, ids):
        words = list(self.words)
        return "".join(words[each % len(words)] for each in ids)


class FileTokenizer:
    def __init__(self, path):
        import tokenizers

        self.tokenizer = tokenizers.Tokenizer.from_file(path)
        self.decode = self.tokenizer.decode

    def encode(self, text):
        return self.tokenizer.encode(text).ids


class Engine:
    def __init__(self, script):
        self.script, self.dialect = script, script.dialect
        self.tokenizer = FileTokenizer(script.tokenizer) if script.tokenizer else Words()
        self.slots = asyncio.Semaphore(script.slots or 1 << 30)
        self.gathered = asyncio.Event()
        self.seen = set()
        self.stats = {"requests": 0, "open": 0, "most_open": 0, "connections": 0, "last": {}}

    async def serve(self, reader, writer):
        self.stats["connections"] += 1
        time.sleep(self.script.accept_ms / 1000)
        with contextlib.suppress(OSError, EOFError), contextlib.closing(writer):
            served = 0
            while head := (await reader.readuntil(b"\r\n\r\n")).decode():
                lines = [line.partition(": ") for line in head.split("\r\n")[1:]]
                headers = {name.lower(): value for name, _, value in lines}
                body = await reader.readexactly(int(headers.get("content-length", 0)))
                if served and (self.script.drops_idle or self.dialect == "llama-cpp"):
                    return
                await self.route(head.split()[1], headers, body, writer)
                served += 1

    async def route(self, path, headers, body, writer):
        script, given = self.script, headers.get("authorization")
        route = path.removeprefix(script.prefix) if path.startswith(script.prefix) else ""
        version = {"ollama": "/api/version", "vllm": "/version", "sglang": "/server_info"}
        if path in ("/stats", "/health", "/ready"):
            send_json(writer, 200, self.stats)
        elif script.key and given != f"Bearer {script.key}":
            send_json(writer, 401, {"error": {"message": f"wrong key: {given}"}})
        elif route == "/v1/models":
            owner = {"owned_by": OWNERS.get(self.dialect, self.dialect)}
            status = {"status": {"value": "loaded"}} if self.dialect == "transformers" else {}
            send_json(writer, 200, {"data": [{"id": n, **owner, **status} for n in script.models]})
        elif route == version.get(self.dialect):
            send_json(writer, 200, {"version": "1.2.3"})
        elif route in ("/v1/completions", "/v1/chat/completions"):
            await self.complete(json.loads(body), writer)
        elif route == "/v1/audio/transcriptions":
            self.transcribe(headers["content-type"], body, writer)
        else:
            send_json(writer, 404, {"detail": "Not Found"})

    def transcribe(self, kind, body, writer):
        """The transcript is the answer whose key is the sound's number of frames, or says that."""
        form = email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body)
        fields = {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
            for part in form.get_payload()
        }
        with wave.open(io.BytesIO(fields.pop("file"))) as sound:
            frames = str(sound.getnframes())
        self.stats["last"] = {name: value.decode() for name, value in fields.items()}
        send_json(writer, 200, {"text": self.script.answers.get(frames, f"{frames} frames")})

    def objection(self, request):
        if extra := set(request) - ONLY_FIELDS.get(self.dialect, set(request)):
            return 422 if self.dialect == "transformers" else 400, f"unexpected fields: {extra}"
        takes_text_only = self.dialect in ("transformers", "ollama", "plain")
        if isinstance(request.get("prompt"), list) and takes_text_only:
            return 400, "prompt must be a string."
        if request.get("use_beam_search") and request["stream"] and self.dialect == "vllm":
            return 400, "no streaming with beam search"
        if request["model"] not in self.script.models and self.dialect != "llama-cpp":
            return 404, "no such model"
        return None

    async def complete(self, request, writer):
        arrived, script, stats = time.monotonic(), self.script, self.stats
        if script.kernel_clock:
            arrived = StampedSocket.received_at[writer.get_extra_info("socket").fileno()]
        if objection := self.objection(request):
            return send_json(writer, objection[0], {"detail": objection[1]})
        if request["max_tokens"] <= PROBE_TOKENS:
            return await self.answer(request, writer, script.probe_fault, None)
        stats["requests"] += 1
        struck = script.fault_from <= stats["requests"] <= script.fault_to
        fault, stats["last"] = script.fault if struck else "", request
        if fault == "http_error":
            return send_json(writer, 500, {"error": {"message": "the engine is on fire"}})
        if fault == "drop":
            raise EOFError
        if fault == "die":
            os._exit(9)
        stats["open"] += 1
        stats["most_open"] = max(stats["most_open"], stats["open"])
        if stats["open"] >= script.gather:
            self.gathered.set()
        try:
            waits = self.slots.locked() or not self.gathered.is_set()
            await self.gathered.wait()
            async with self.slots:
                await self.answer(request, writer, fault, time.monotonic() if waits else arrived)
        finally:
            stats["open"] -= 1

    def generate(self, request, fault):
        """The answer's ids, why it ended, and the usage."""
        script, prompt = self.script, request.get("prompt") or self.chat_text(request["messages"])
        ids = prompt if isinstance(prompt, list) else self.tokenizer.encode(prompt)
        least = json.loads(request.get("generation_config", "{}")).get("min_new_tokens", 0)
        if self.dialect == "llama-cpp":
            least = int("grammar" in request)
        elif self.dialect != "ollama":
            least = request.get("min_tokens", least)
        answer = list(islice(cycle(ids[len(ids) // 2 :]), max(least, script.tokens)))
        for part, text in script.answers.items():
            if part in self.tokenizer.decode(ids):
                answer = self.tokenizer.encode(text)
        limit = 3 if fault == "early_length" else request["max_tokens"]
        reason = "length" if len(answer) >= limit else "stop"
        answer = [*answer, script.end_token][:limit]
        read = len(ids) // 2 if fault == "short_prompt" else len(ids)
        usage = {"prompt_tokens": read + 9 * (self.dialect == "ollama")}  # its chat template
        if script.reports_cache and self.dialect in ("llama-cpp", "vllm", "sglang"):
            cached = 16 if script.prefix_cache and tuple(ids[:16]) in self.seen else 0
            usage["prompt_tokens_details"] = {"cached_tokens": cached}
        if script.prefix_cache and len(ids) > 16:
            self.seen.add(tuple(ids[:16]))
        return answer, reason, usage | {"completion_tokens": len(answer)}

    def chat_text(self, messages):
        """A picture counts as a few tokens, unless the model has no eyes."""
        picture = " a picture of something" if self.script.sees_pictures else ""
        contents = [message["content"] for message in messages]
        return "".join(
            content
            if isinstance(content, str)
            else "".join(p.get("text", picture) for p in content)
            for content in contents
        )

    def choice(self, request, ids, text, reason=None):
        by_ids = request.get("detokenize") is False
        with_ids = request.get("return_token_ids") and self.dialect in ("vllm", "sglang")
        said = {"text": "" if by_ids else text}
        if "messages" in request:
            said = {"delta" if request["stream"] else "message": {"content": text}}
        choice = {"index": 0, **said, "finish_reason": reason}
        return {"choices": [choice | ({"token_ids": ids} if by_ids or with_ids else {})]}

    async def answer(self, request, writer, fault, started):
        script, (ids, reason, usage) = self.script, self.generate(request, fault)

        async def token(number):
            if started is not None:
                await until(started + (script.first_token_ms + number * script.token_ms) / 1000)

        def event(data):
            writer.write(chunk(f"data: {json.dumps(data, ensure_ascii=False)}\n\n"))

        if not request["stream"]:
            await token(len(ids) - 1)
            whole = self.choice(request, ids, self.tokenizer.decode(ids), reason)
            return send_json(writer, 200, whole | {"usage": usage})
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n")
        writer.write(b"Transfer-Encoding: chunked\r\n\r\n")
        opening = {"delta": {"role": "assistant", "content": None}}
        event({"choices": [opening if "messages" in request else {"text": ""}]})
        zeros = {"usage": dict.fromkeys(usage, 0)} if self.dialect == "ollama" else {}
        said = 0
        for start in range(0, len(ids), script.tokens_per_chunk):
            end = min(len(ids), start + script.tokens_per_chunk)
            await token(end - 1)
            text = self.tokenizer.decode(ids[said:end])
            # Engines hold back the first bytes of a character.
            text, said = ("", said) if text.endswith("\ufffd") else (text, end)
            event(self.choice(request, ids[start:end], text) | zeros)
            if start and await self.strike(fault, writer, event):
                return
        event(self.choice(request, [], "", "abort" if fault == "abort" else reason))
        if ("stream_options" in request or self.dialect == "llama-cpp") and fault != "no_usage":
            event({"choices": [], "usage": usage})
        done = b"" if self.dialect == "transformers" else chunk("data: [DONE]\n\n")
        writer.write(done + chunk(""))

    async def strike(self, fault, writer, event):
        """The faults of a stream that has begun. Returns whether that ended it."""
        if fault == "error_event":
            event({"error": {"message": "the engine is on fire", "code": 500}})
            writer.write(chunk("data: [DONE]\n\n"))
        elif fault == "garbage":
            writer.write(chunk('data: {"choices": [{"te\n\n'))
        elif fault == "cut":
            raise EOFError
        elif fault in ("stall", "pings"):
            while not writer.is_closing():
                writer.write(chunk(": ping\n\n") if fault == "pings" else b"")
                await asyncio.sleep(0.1)
        elif fault != "clean_cut":
            return False
        writer.write(chunk(""))
        return True


async def until(moment):
    """The event loop's timers are up to a millisecond late, so the last stretch blocks."""
    if (left := moment - time.monotonic()) > 0:
        await asyncio.sleep(max(0, left - 0.0013))
        time.sleep(max(0, moment - time.monotonic()))


def chunk(text):
    return b"%x\r\n%b\r\n" % (len(text.encode()), text.encode())


def send_json(writer, status, data):
    body = json.dumps(data).encode()
    head = b"HTTP/1.1 %d X\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    writer.write(head % (status, len(body)) + body)


async def main(host, port, script):
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(
            resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2
        )
    tls = None
    if script.certificate:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=script.client_ca or None)
        tls.load_cert_chain(script.certificate)
        tls.verify_mode = ssl.CERT_REQUIRED if script.client_ca else ssl.CERT_NONE
    serve = Engine(script).serve
    where = {"host": host, "port": port}
    if script.kernel_clock:
        where = {"sock": StampedSocket(fileno=socket.create_server((host, port)).detach())}
        where["sock"].setsockopt(socket.SOL_SOCKET, StampedSocket.SO_TIMESTAMP, 1)
    server = await asyncio.start_server(serve, **where, ssl=tls, backlog=script.backlog)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--script", type=json.loads, default={})
    options, _ = parser.parse_known_args()
    asyncio.run(main(options.host, options.port, Script(**options.script)))
