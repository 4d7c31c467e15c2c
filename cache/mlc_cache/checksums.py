"""Reading a stated checksum, and computing a file's."""

from __future__ import annotations

import hashlib
import os

from mlc_cache.errors import CacheError, MalformedInput

# `git` is the id that git gives a file's content, which is all a model hub states for small files.
DIGITS = {"md5": 32, "sha1": 40, "sha256": 64, "sha384": 96, "sha512": 128, "git": 40}
CHUNK = 1 << 20


def parse_checksum(text: str) -> str:
    """`ALGORITHM:HEX` in lower case, or nothing for blank text. Bare digits go by their length."""
    if not text.strip():
        return ""
    algorithm, _, digits = text.strip().lower().rpartition(":")
    fitting = [name for name, length in DIGITS.items() if length == len(digits)]
    algorithm = algorithm.replace("-", "") or next(iter(fitting), "")
    if algorithm not in fitting or digits.strip("0123456789abcdef"):
        raise MalformedInput(
            f"`{text}` is not a checksum",
            hint="give the hex digits of an MD5, SHA-1, SHA-256 or SHA-512 sum, as in `sha256:HEX`",
        )
    return f"{algorithm}:{digits}"


def file_checksums(path: str | os.PathLike[str], *algorithms: str) -> dict[str, str]:
    """The file's hex digest under each algorithm, from one reading of it."""
    hashers = {
        name: hashlib.new("sha1" if name == "git" else name, usedforsecurity=False)
        for name in algorithms
    }
    if "git" in hashers:
        hashers["git"].update(b"blob %d\0" % os.path.getsize(path))
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(CHUNK):
            for hasher in hashers.values():
                hasher.update(chunk)
    return {name: hasher.hexdigest() for name, hasher in hashers.items()}


def verify_file(path: str | os.PathLike[str], checksum: str) -> None:
    """Refuse a file of the user's own that lacks the stated checksum."""
    algorithm, _, expected = parse_checksum(checksum).partition(":")
    if expected and (found := file_checksums(path, algorithm)[algorithm]) != expected:
        raise CacheError(
            f"checksum mismatch for `{path}`: expected {algorithm}:{expected}, "
            f"got {algorithm}:{found} ({os.path.getsize(path)} bytes)",
            hint="check that this is the right file and that it was copied whole",
        )
