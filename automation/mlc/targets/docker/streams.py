"""Joins a container's standard streams to ours."""

from __future__ import annotations

import os
import select
import socket
import time
from contextlib import contextmanager, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from mlc.targets.output import Output

_HEADER_BYTES = 8  # the stream's number, three zeros, the length
_STDOUT = 1


def at_terminal() -> bool:
    """Whether a person is typing to, and reading from, this process."""
    try:
        return all(map(os.isatty, (0, 1, 2))) and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


class Relay:
    """Copies a container's output to us, and our input to it."""

    def __init__(
        self,
        connection: socket.socket,
        *,
        tty: bool,
        stdin: bool,
        output: Output,
        resize: Callable[[os.terminal_size], object] = lambda size: None,
    ) -> None:
        self._connection = connection
        self._tty = tty
        self._stdin = stdin
        self.output = output
        self._resize = resize
        self._size: os.terminal_size | None = None
        self._received = b""
        self._typed = b""

    def run(self, seconds: float | None = None) -> None:
        """Relay until the container closes its streams, or for `seconds` at most."""
        deadline = None if seconds is None else time.monotonic() + seconds
        with _raw_terminal(self._tty):
            while (deadline is None or time.monotonic() < deadline) and self._step():
                pass

    def _step(self) -> bool:
        if self._tty and (size := os.get_terminal_size(1)) != self._size:
            self._size = size
            self._resize(size)
        connection = self._connection.fileno()
        sources = [connection, 0] if self._stdin and not self._typed else [connection]
        readable, writable, _ = select.select(sources, [connection] if self._typed else [], [], 0.5)
        if writable:
            self._send_typed()
        if 0 in readable:
            self._typed = os.read(0, 4096)
            if not self._typed:
                self._stdin = False
                with suppress(OSError):
                    self._connection.shutdown(socket.SHUT_WR)
        if connection in readable:
            try:
                data = self._connection.recv(1 << 16)
            except ConnectionResetError:  # it ended with input unread
                return False
            self.feed(data)
            return bool(data)
        return True

    def _send_typed(self) -> None:
        try:
            self._typed = self._typed[self._connection.send(self._typed) :]
        except OSError:
            self._stdin, self._typed = False, b""

    def feed(self, data: bytes) -> None:
        """Show received bytes. Without a terminal, the engine sends both streams in frames."""
        if self._tty:
            self.output("stdout", data)
            return
        self._received += data
        while len(self._received) >= _HEADER_BYTES:
            end = _HEADER_BYTES + int.from_bytes(self._received[4:_HEADER_BYTES], "big")
            if len(self._received) < end:
                break
            frame, self._received = self._received[:end], self._received[end:]
            self.output("stdout" if frame[0] == _STDOUT else "stderr", frame[_HEADER_BYTES:])


@contextmanager
def _raw_terminal(wanted: bool) -> Iterator[None]:
    """Pass keys, Ctrl-C among them, to the container's terminal as they are typed."""
    if not wanted:
        yield
        return
    import termios
    import tty

    saved = termios.tcgetattr(0)
    try:
        tty.setraw(0, termios.TCSADRAIN)
        yield
    finally:
        with suppress(termios.error):  # the terminal may have been closed
            termios.tcsetattr(0, termios.TCSADRAIN, saved)
