"""Turning the body that a server sent into the file that was asked for, or refusing it."""

from __future__ import annotations

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from email.message import Message
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from mlc_cache.drafts import Draft
from mlc_cache.errors import CacheError
from mlc_cache.pages import page_title
from mlc_cache.urls import file_name, local_path, public_url

if TYPE_CHECKING:
    from requests import Response

CHUNK = 1 << 20
LFS_POINTER = b"version https://git-lfs.github.com/spec/"
GZIP_MAGIC = b"\x1f\x8b"
# Other values, such as `UTF-8` and `aws-chunked`, are mistakes that leave the body as it is.
COMPRESSIONS = ("gzip", "deflate", "br", "zstd", "compress")
# Servers label a file that is compressed itself as though they had compressed it.
_OWN_SUFFIXES = {
    "gzip": (".gz", ".tgz", ".svgz"),
    "br": (".br",),
    "zstd": (".zst", ".tzst"),
    "compress": (".z",),
}
_PAGE_SUFFIXES = (".html", ".htm", ".xhtml", ".shtml")
_SIGN_IN = re.compile(r"log[-_]?[io]n|sign[-_]?[io]n|\bsso\b|\bo?auth(?!ors?\b)|\bsaml", re.I)


class BodyInfo(NamedTuple):
    """What was asked for, and what the server said about the body that it sent."""

    url: str
    name: str = ""  # that the caller gives the file
    final_url: str = ""
    offered_name: str = ""
    content_type: str = ""
    encodings: tuple[str, ...] = ()

    @classmethod
    def of(cls, url: str, name: str, response: Response) -> BodyInfo:
        headers = Message()
        for header in ("Content-Disposition", "Content-Type"):
            headers[header] = response.headers.get(header, "")
        offered = PurePosixPath(headers.get_filename() or "").name
        listed = response.headers.get("Content-Encoding", "").lower().split(",")
        encodings = (item.strip().removeprefix("x-") for item in listed)
        return cls(
            url,
            name,
            response.url,
            offered if offered.strip(".") else "",
            headers.get_content_type(),
            tuple(encoding for encoding in encodings if encoding in COMPRESSIONS),
        )

    def has_suffix(self, suffixes: tuple[str, ...]) -> bool:
        names = (self.name, file_name(self.url), self.offered_name)
        return any(name.lower().endswith(suffixes) for name in names)


def decode_body(path: Path, info: BodyInfo, *, all_layers: bool = False) -> None:
    """Undo the body's Content-Encoding, in place.

    Some servers label a `.gz` file as gzip-encoded. It stays compressed, unless `all_layers`.
    """
    for encoding in reversed(info.encodings):
        is_own = not all_layers and _is_own_compression(encoding, info)
        if is_own and (encoding != "gzip" or not _gzip_head(path).startswith(GZIP_MAGIC)):
            continue
        try:
            with Draft(path.parent) as draft:
                with open(draft, "wb") as file:
                    file.writelines(_decoded(path, encoding, info))
                os.replace(draft, path)
        except (EOFError, zlib.error, gzip.BadGzipFile) as failure:
            raise CacheError(
                f"{public_url(info.url)} sent damaged {encoding} data: {failure}",
                hint="run the command again, or give a mirror or a local copy",
            ) from None


def refuse_wrong_body(path: Path, info: BodyInfo) -> None:
    """Refuse an empty body, a web page or a Git LFS pointer. All arrive with status 200."""
    with path.open("rb") as file:
        head = file.read(CHUNK)
    if info.encodings and head.startswith(GZIP_MAGIC):
        head = _gzip_head(path) or head
    if not head and local_path(info.url) is None:
        raise CacheError(
            f"{public_url(info.url)} sent nothing",
            hint="try again later or give a mirror; if the file is empty, give its checksum",
        )
    if head.startswith(LFS_POINTER):
        raise CacheError(
            f"{public_url(info.url)} is a Git LFS pointer, not the file that it stands for",
            hint="use the host's download link, or fetch the repo with `get,git,repo,_lfs`",
        )
    is_html = info.content_type in ("text/html", "application/xhtml+xml")
    title = page_title(head, info.name or file_name(info.url), declared_html=is_html)
    if title is not None and not _is_wanted_page(info):
        raise CacheError(
            f"{public_url(info.final_url or info.url)} sent a web page instead of a file"
            + (f": {title!r}" if title else ""),
            hint="it may want a login or be over its quota: download the file in a browser and "
            "give its path; to keep a page, give it a name that ends in `.html`",
        )


def _is_wanted_page(info: BodyInfo) -> bool:
    asked, final = urlsplit(info.url), urlsplit(info.final_url or info.url)
    if _SIGN_IN.search(f"{final.hostname}{final.path}") and not _SIGN_IN.search(
        f"{asked.hostname}{asked.path}"
    ):
        return False
    is_index = asked.path[-1:] in ("", "/") and not asked.query
    return info.has_suffix(_PAGE_SUFFIXES) or (is_index and info.name in ("", file_name(info.url)))


def _is_own_compression(encoding: str, info: BodyInfo) -> bool:
    types = (f"application/{encoding}", f"application/x-{encoding}")
    return info.content_type in types or info.has_suffix(_OWN_SUFFIXES.get(encoding, ()))


def _gzip_head(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            return file.read(CHUNK)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        return b""


def _decoded(path: Path, encoding: str, info: BodyInfo) -> Iterator[bytes]:
    """The decoded body. Unlike urllib3's decoders, this fails on a stream that is cut short."""
    if encoding == "gzip":
        with gzip.open(path) as unpacked:
            yield from iter(lambda: unpacked.read(CHUNK), b"")
    elif encoding == "deflate":
        yield from _inflated(path)
    else:
        raise CacheError(
            f"{public_url(info.url)} sent the file in the unsupported encoding `{encoding}`",
            hint="give a mirror, or download the file in a browser and give its path",
        )


def _inflated(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        data = file.read(CHUNK)
        # Some servers leave out the zlib header that HTTP's `deflate` calls for.
        has_header = data and data[0] & 0x0F == 8 and int.from_bytes(data[:2], "big") % 31 == 0
        inflater = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
        while data and not inflater.eof:
            yield inflater.decompress(data, CHUNK)
            data = inflater.unconsumed_tail or file.read(CHUNK)
    yield inflater.flush()
    if not inflater.eof:
        raise EOFError("it is cut short")
