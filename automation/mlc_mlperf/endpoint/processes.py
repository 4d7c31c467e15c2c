"""Runs a `Sender` in a subprocess, which exits as soon as its socket to the parent closes.

The subprocess runs this module, with the socket as its standard input.
"""

from __future__ import annotations

import asyncio
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable
from typing import Any

import msgspec
import uvloop

from mlc_mlperf.endpoint.messages import Assignment, Failure, SenderConfig, SenderUpdate
from mlc_mlperf.endpoint.sender import Sender

_LENGTH_BYTES = 4
_encode = msgspec.msgpack.Encoder().encode


class _Channel(asyncio.Protocol):
    """Sends and receives length-prefixed MessagePack messages."""

    def __init__(self, kind: Any, receive: Callable[[Any], None]) -> None:
        self._decode, self._receive = msgspec.msgpack.Decoder(kind).decode, receive
        self._buffer = bytearray()
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def connection_lost(self, error: Exception | None) -> None:
        self.ended.set_result(None)

    def send(self, message: object) -> None:
        if not self._transport.is_closing():
            data = _encode(message)
            self._transport.write(len(data).to_bytes(_LENGTH_BYTES, "big") + data)

    def close(self) -> None:
        self._transport.close()

    def data_received(self, data: bytes) -> None:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= (end := _LENGTH_BYTES + int.from_bytes(buffer[:_LENGTH_BYTES], "big")):
            message = self._decode(buffer[_LENGTH_BYTES:end])
            del buffer[:end]
            self._receive(message)


class SenderProcess:
    """The parent's side of a sender subprocess. It has the same `send` and `close` as `Sender`."""

    def __init__(self, deliver: Callable[[SenderUpdate], None]) -> None:
        self._deliver = deliver
        self._closing = False
        self._ready = asyncio.Event()
        self._channel = _Channel(SenderUpdate, self._receive)
        self._channel.ended.add_done_callback(self._ended)

    async def start(self, config: SenderConfig) -> SenderProcess:
        """Start the process and wait until it is ready, so that no request waits for it."""
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-m", __name__]
            self._process = subprocess.Popen(command, stdin=theirs.fileno())
        await asyncio.get_running_loop().create_unix_connection(lambda: self._channel, sock=ours)
        self._channel.send(config)
        await self._ready.wait()
        return self

    def send(self, assignments: list[Assignment]) -> None:
        self._channel.send(assignments)

    async def close(self) -> None:
        self._closing = True
        self._channel.send(None)
        await self._channel.ended
        self._process.wait()

    def _receive(self, update: SenderUpdate) -> None:
        self._ready.set()
        self._deliver(update)

    def _ended(self, _: object) -> None:
        if not self._closing:
            message = f"a process of the client ended with status {self._process.wait()}"
            hint = "if it ran out of memory, lower `--max_concurrency`"
            self._receive(SenderUpdate(failure=Failure(message, hint)))


def unexpected_failure(context: dict[str, Any]) -> Failure:
    """Turn an exception in an asyncio callback into a failure. asyncio would only log it."""
    error = context.get("exception") or RuntimeError(context["message"])
    traceback.print_exception(error)
    return Failure(f"the client failed with {type(error).__name__}: {error}")


async def _serve() -> None:
    loop = asyncio.get_running_loop()
    sender: Sender
    closing: list[asyncio.Task[None]] = []

    def receive(message: SenderConfig | list[Assignment] | None) -> None:
        nonlocal sender
        if isinstance(message, list):
            sender.send(message)
        elif message is None:
            closing.append(loop.create_task(sender.close()))
            closing[0].add_done_callback(lambda _: channel.close())
        else:
            sender = Sender(message, channel.send)
            channel.send(SenderUpdate())

    channel = _Channel(SenderConfig | list[Assignment] | None, receive)
    loop.set_exception_handler(
        lambda _, context: channel.send(SenderUpdate(failure=unexpected_failure(context)))
    )
    await loop.create_unix_connection(lambda: channel, sock=socket.socket(fileno=0))
    await channel.ended


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    uvloop.run(_serve())
