"""Opens a service on a node's own address to those who have the run's key.

Many servers check no key, or only on some paths, so a service always listens on loopback. The gate
reads the first request's head on each connection, and from then on passes bytes through unread.
"""

from __future__ import annotations

import asyncio
import contextlib
import hmac
import re
import socket
import threading

_BACKLOG = 65535
_CHUNK_BYTES = 2**18
_HEAD_SECONDS = 60
_BEARER = re.compile(rb"\r\nauthorization:[ \t]*bearer +(\S+)", re.IGNORECASE)
_UNAUTHORIZED = b"HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


def open_gate(host: str, service: tuple[str, int], key: str) -> int:
    """Relay from a free port of `host` for as long as this process lives; return the port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, 0), family=family, backlog=_BACKLOG)
    serving = _serve(listener, service, key.encode())
    threading.Thread(target=asyncio.run, args=[serving], daemon=True).start()
    port: int = listener.getsockname()[1]
    return port


async def _serve(listener: socket.socket, service: tuple[str, int], key: bytes) -> None:
    async def admit(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        ended = (OSError, EOFError, asyncio.LimitOverrunError, asyncio.TimeoutError)
        with contextlib.suppress(*ended), contextlib.closing(writer):
            # asyncio turns Nagle's delay off only for the sockets that it made itself.
            writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), _HEAD_SECONDS)
            offered = _BEARER.search(head)
            if not (offered and hmac.compare_digest(offered[1], key)):
                writer.write(_UNAUTHORIZED)
                return
            from_service, to_service = await asyncio.open_connection(*service)
            to_service.write(head)
            await asyncio.gather(_copy(reader, to_service), _copy(from_service, writer))

    server = await asyncio.start_server(admit, sock=listener, backlog=_BACKLOG)
    await server.serve_forever()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(_CHUNK_BYTES):
            writer.write(data)
            await writer.drain()
