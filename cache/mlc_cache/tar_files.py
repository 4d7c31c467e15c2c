"""Opening tar and compressed files, and noticing early that one is damaged."""

from __future__ import annotations

import bz2
import gzip
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

DAMAGE_ERRORS = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    gzip.BadGzipFile,
    lzma.LZMAError,
    EOFError,
    UnicodeError,
)
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
# tar pads its output to whole records: 10,240 bytes, or one of these sizes with `-b`.
_LARGE_RECORDS = (126 * tarfile.BLOCKSIZE, *(1 << power for power in range(14, 23)))
_MAX_COMPRESSED_PADDING = 1 << 16
_UNFINISHED_COPY = "it ends in zeros, as a copy does that never finished"


def decompressed(file: IO[bytes]) -> IO[bytes]:
    """A stream of the file's content, which is the file itself unless that is compressed."""
    head = os.pread(file.fileno(), 8, 0)
    for magic, opener in _OPENERS.items():
        if head.startswith(magic):
            start = max(0, os.fstat(file.fileno()).st_size - _MAX_COMPRESSED_PADDING)
            if not os.pread(file.fileno(), _MAX_COMPRESSED_PADDING, start).strip(b"\0"):
                raise EOFError(_UNFINISHED_COPY)
            stream: IO[bytes] = opener(file)
            return stream
    return file


def is_tar(stream: IO[bytes]) -> bool:
    block = stream.read(tarfile.BLOCKSIZE)
    stream.seek(0)
    try:
        tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


def tar_members(
    stream: IO[bytes], *, check_first: bool
) -> Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]:
    """Yield each member, with its content if it is a file. Damage raises one of `DAMAGE_ERRORS`.

    `check_first` looks at all headers and at the end beforehand, which is quick where the stream
    can seek, so that damage shows before anything is unpacked.
    """
    with tarfile.open(fileobj=stream, mode="r:") as tar:
        if check_first:
            tar.getmembers()
            _check_end(tar, stream)
        for member in tar:
            is_link = member.issym() or member.islnk()
            yield member, None if is_link else tar.extractfile(member)
        if not check_first:
            _check_end(tar, stream)


def _check_end(tar: tarfile.TarFile, stream: IO[bytes]) -> None:
    """Check for the closing block of zeros, since tarfile takes any broken header for the end."""
    if stream.tell() != tar.offset + tarfile.BLOCKSIZE:
        raise EOFError("its end marker is missing")
    rest = stream.read(2 * _LARGE_RECORDS[-1])  # Reaching the end checks a compressed stream's CRC.
    if rest.strip(b"\0"):
        raise EOFError("it holds data that is not part of any member")
    padding, size = len(rest) - tarfile.BLOCKSIZE, stream.tell()
    if padding > tarfile.RECORDSIZE and not any(
        padding < record and size % record == 0 for record in _LARGE_RECORDS
    ):
        raise EOFError(_UNFINISHED_COPY)
