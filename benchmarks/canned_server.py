"""A server that costs almost nothing, for benchmarks/client.py. It words its chunks as vLLM does.

    python canned_server.py TOKENIZER.json CHUNKS INTERVAL_MS [GATHER]

Each answer has CHUNKS tokens, each written alone, INTERVAL_MS apart. With GATHER, nothing is
answered until that many requests are open. It prints its port. `/stats` counts what it has sent.
"""

import asyncio
import json
import resource
import sys
from functools import cache

import httptools
import tokenizers
import uvloop

HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
MODELS = {"data": [{"id": "canned", "owned_by": "vllm"}]}
stats = {"requests": 0, "chunks": 0, "open": 0, "most_open": 0}
gathered = []


def framed(text):
    data = f"data: {text}\n\n".encode()
    return b"%x\r\n%b\r\n" % (len(data), data)


def event(chat, **fields):
    kind = "chat.completion.chunk" if chat else "text_completion"
    chunk = {"id": f"cmpl-{'5' * 32}", "object": kind, "created": 1700000000, "model": "canned"}
    return framed(json.dumps(chunk | fields, separators=(",", ":")))


@cache
def token(chat, with_ids, reason=None):
    said = {"delta": {"content": " the"}} if chat else {"text": " the"}
    choice = {"index": 0, **said, "logprobs": None, "finish_reason": reason}
    return event(chat, choices=[choice | {"token_ids": [260] if with_ids else None}])


@cache
def ending(chat, with_ids, prompt_tokens):
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": CHUNKS}
    usage["total_tokens"] = prompt_tokens + CHUNKS
    last = token(chat, with_ids, "stop") + event(chat, choices=[], usage=usage)
    return last + framed("[DONE]") + b"0\r\n\r\n"


@cache
def understand(body):
    request = json.loads(body)
    prompt = request.get("prompt", "chat")
    tokens = len(prompt if isinstance(prompt, list) else TOKENIZER.encode(prompt))
    is_probe = (request.get("max_tokens") or 128) <= 4
    return "messages" in request, "return_token_ids" in request, tokens, is_probe


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.parser, self.body = transport, httptools.HttpRequestParser(self), b""

    def data_received(self, data):
        self.parser.feed_data(data)

    def on_url(self, url):
        self.url = url

    def on_body(self, data):
        self.body += data

    def on_message_complete(self):
        body, self.body = self.body, b""
        if not self.url.endswith(b"/completions"):
            text = json.dumps(stats if self.url == b"/stats" else MODELS).encode()
            head = (
                b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
            )
            return self.transport.write(head % len(text) + text)
        chat, with_ids, prompt_tokens, is_probe = understand(body)
        self.token, self.ending = token(chat, with_ids), ending(chat, with_ids, prompt_tokens)
        if is_probe:
            return self.transport.write(HEAD + self.ending)
        stats["open"] += 1
        stats["most_open"] = max(stats["most_open"], stats["open"])
        gathered.append(self)
        while gathered and stats["most_open"] >= GATHER:
            gathered.pop().step(CHUNKS, HEAD)

    def step(self, left, head=b""):
        if self.transport.is_closing():
            return
        stats["chunks"] += 1
        if left > 1:
            self.transport.write(head + self.token)
            asyncio.get_running_loop().call_later(INTERVAL, self.step, left - 1)
        else:
            self.transport.write(head + self.ending)
            stats["requests"] += 1
            stats["open"] -= 1


async def main():
    server = await asyncio.get_running_loop().create_server(
        Connection, "127.0.0.1", 0, backlog=4096
    )
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    TOKENIZER = tokenizers.Tokenizer.from_file(sys.argv[1])
    CHUNKS, INTERVAL = int(sys.argv[2]), float(sys.argv[3]) / 1000
    GATHER = int(sys.argv[4]) if sys.argv[4:] else 0
    resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
    uvloop.run(main())
