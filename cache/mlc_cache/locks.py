"""Locks between processes. The kernel drops them when their holders die, so none goes stale."""

from __future__ import annotations

import fcntl
import os
import sys
import time
from binascii import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    # Called again and again during a wait with the holder's description; it may raise to give up.
    OnWait = Callable[[str], None]

POLL_SECONDS = 0.02
SLOT_BITS = 24
_NOTE_BYTES = 4096


def _open(path: str) -> int:
    try:
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o666)


class FileLock:
    """An exclusive lock that a child process inherits with `fd`, and so keeps if we are killed.

    The file holds the holder's description and a note, which outlives the holder.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self.fd = -1

    def acquire(self, on_wait: OnWait | None = None) -> FileLock:
        while True:
            self.fd = self._open()
            try:
                while not self._try():
                    if on_wait:
                        on_wait(self._read()[0])
                    time.sleep(POLL_SECONDS)
                # The last holder may have deleted the file that we waited on.
                if os.fstat(self.fd).st_nlink or os.path.isdir(self.path):
                    return self
            except BaseException:
                os.close(self.fd)
                raise
            os.close(self.fd)

    def try_acquire(self) -> bool:
        """Take the lock if nobody holds it."""

        def give_up(holder: str) -> None:
            raise BlockingIOError(holder)

        try:
            self.acquire(give_up)
        except BlockingIOError:
            return False
        return True

    @property
    def note(self) -> str:
        return self._read()[1]

    def describe(self, holder: str, note: str = "") -> None:
        os.pwrite(self.fd, os.fsencode(f"{holder[:1000]}\0{note}\0"), 0)

    def release(self, *, delete: bool = False) -> None:
        """Unlock, also for processes that inherited the lock, such as a daemon left by a step."""
        if delete:
            os.unlink(self.path)
        fcntl.flock(self.fd, fcntl.LOCK_UN)
        os.close(self.fd)

    def __enter__(self) -> FileLock:
        return self

    def __exit__(self, *failure: object) -> None:
        self.release()

    def _open(self) -> int:
        return _open(self.path)

    def _try(self) -> bool:
        try:
            fcntl.flock(self.fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _read(self) -> list[str]:
        return [*os.fsdecode(os.pread(self.fd, _NOTE_BYTES, 0)).split("\0"), ""]


class FolderLock(FileLock):
    """A lock on a folder itself, which leaves nothing in it."""

    def _open(self) -> int:
        return os.open(self.path, os.O_RDONLY)

    def _read(self) -> list[str]:
        return ["another run", ""]


class UseLocks:
    """Shared and exclusive locks on entries, as byte ranges of one file.

    Each entry owns a range, and each top-level run one byte of it, its slot. Using an entry locks
    that byte; changing one locks all the others. So the processes of one run never block each
    other, and a thousand entries in use cost one descriptor.
    """

    _descriptors: dict[str, int] = {}  # noqa: RUF012  Closing one drops all our locks on its file.

    def __init__(self, path: str, slot: int) -> None:
        self.path = path
        self.slot = slot
        self.held: set[str] = set()

    def share(self, name: str, on_wait: Callable[[int], None]) -> None:
        if name not in self.held:
            byte = self._start(name) + self.slot
            while not self._try(fcntl.LOCK_SH, byte, 1):
                on_wait(self._holder(byte, 1))
                time.sleep(POLL_SECONDS)
            self.held.add(name)

    def exclude_others(self, name: str, on_wait: Callable[[int], None]) -> None:
        """Wait until no other run uses the entry. `on_wait` is given the slot of one that does."""
        start = self._start(name)
        # Two runs that each kept their shared lock would wait for each other for ever.
        fcntl.lockf(self._fd, fcntl.LOCK_UN, 1, start + self.slot)
        self.held.discard(name)
        ranges = ((start, self.slot), (start + self.slot + 1, (1 << SLOT_BITS) - self.slot))
        # Take both ranges or neither: holding one could block a run that we are waiting for.
        while busy := next((r for r in ranges if not self._try(fcntl.LOCK_EX, *r)), None):
            self.admit_others(name)
            on_wait(self._holder(*busy))
            time.sleep(POLL_SECONDS)
        self.share(name, on_wait)

    def admit_others(self, name: str) -> None:
        """Undo `exclude_others`."""
        start = self._start(name)
        fcntl.lockf(self._fd, fcntl.LOCK_UN, self.slot, start)
        fcntl.lockf(self._fd, fcntl.LOCK_UN, (1 << SLOT_BITS) - self.slot, start + self.slot + 1)

    def release_all(self) -> None:
        for name in self.held:
            fcntl.lockf(self._fd, fcntl.LOCK_UN, 1, self._start(name) + self.slot)
        self.held.clear()

    @property
    def _fd(self) -> int:
        if self.path not in self._descriptors:
            self._descriptors[self.path] = _open(self.path)
        return self._descriptors[self.path]

    @staticmethod
    def _start(name: str) -> int:
        return crc32(os.fsencode(name)) << (SLOT_BITS + 1)

    def _try(self, kind: int, start: int, length: int) -> bool:
        fd = self._fd
        try:
            fcntl.lockf(fd, kind | fcntl.LOCK_NB, length, start)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def _holder(self, start: int, length: int) -> int:
        """The slot of a run whose lock is in the way."""
        import struct

        if sys.platform == "darwin":
            query = struct.pack("qqihh", start, length, 0, fcntl.F_WRLCK, 0)
            first, count, _, kind, _ = struct.unpack(
                "qqihh", fcntl.fcntl(self._fd, fcntl.F_GETLK, query)
            )
        else:
            query = struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, start, length, 0)
            kind, _, first, count, _ = struct.unpack(
                "hhqqi4x", fcntl.fcntl(self._fd, fcntl.F_GETLK, query)
            )
        offset = int(first) % (1 << (SLOT_BITS + 1))
        if kind == fcntl.F_RDLCK:
            return offset
        # An exclusive holder's ranges end at its slot, and start just after it.
        return offset - 1 if offset else int(count)


def new_slot() -> int:
    return int.from_bytes(os.urandom(3), "big") or 1
