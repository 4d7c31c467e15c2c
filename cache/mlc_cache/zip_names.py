"""The name under which Info-ZIP's `unzip` extracts a member of a zip file."""

from __future__ import annotations

import os
import re
import struct
import zipfile
import zlib

_UTF8_FLAG = 0x800
_UNICODE_PATH_FIELD = 0x7075
_FAT, _HPFS, _NTFS = 0, 6, 11
# unzip drops control characters, and the version number that VMS appends.
_DROPPED = re.compile(r"[\x01-\x1f\x7f]|;\d*\Z")


def member_name(member: zipfile.ZipInfo) -> str:
    name = _decoded_name(member).partition("\0")[0]
    if member.create_system == _FAT and "/" not in name:
        name = name.replace("\\", "/")
    return _DROPPED.sub("", name)


def _decoded_name(member: zipfile.ZipInfo) -> str:
    if member.flag_bits & _UTF8_FLAG:
        return member.orig_filename
    stored = member.orig_filename.encode("cp437")  # zipfile decodes an unmarked name as this
    stored = _unicode_path(member.extra, stored) or stored
    try:
        return stored.decode()
    except UnicodeDecodeError:
        system = member.create_system
        is_dos = system in (_FAT, _HPFS) or (system == _NTFS and member.create_version == 50)
        return stored.decode("cp437") if is_dos else os.fsdecode(stored)


def _unicode_path(extra: bytes, stored_name: bytes) -> bytes:
    """The name in the Unicode path field, unless the member was renamed after that was written."""
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == _UNICODE_PATH_FIELD and field[:5] == struct.pack(
            "<BI", 1, zlib.crc32(stored_name)
        ):
            return field[5:]
    return b""
