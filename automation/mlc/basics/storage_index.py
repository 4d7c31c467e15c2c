"""MLCommons' storage index: NAME.uri holds a base URL, and NAME.md5 beside it lists the files."""

from __future__ import annotations

import re
from collections.abc import Callable
from urllib.parse import quote

from mlc.basics.remote import RemoteFile
from mlc.errors import Error
from mlc_cache import web
from mlc_cache.errors import CacheError
from mlc_cache.urls import public_url

# A few files are listed with blanks in place of their checksums.
LINE = re.compile(r"([0-9a-fA-F]{32}| {32})\s+\*?(?:\./)?(.+)")
LOGIN_HINT = (
    "files for MLCommons members sit behind a login: fetch them with MLCommons' own "
    "downloader and give the local path"
)


def read_index(mirrors: list[str], log: Callable[[str], None]) -> list[RemoteFile]:
    url, *others = mirrors
    try:
        base = web.read(url, log)[0].strip()
        if not re.fullmatch(r"https?://\S+", base):
            raise Error(f"{public_url(url)} does not hold the URL of a folder", hint=LOGIN_HINT)
        return parse_listing(web.read(re.sub(r"\.uri(?=$|\?)", ".md5", url), log)[0], base)
    except (CacheError, Error) as failure:
        if not others:
            raise
        log(f"{failure}; trying a mirror")
        return read_index(others, log)


def parse_listing(text: str, base: str) -> list[RemoteFile]:
    files = []
    for line in filter(str.strip, re.split(r"\r?\n", text)):
        if not (match := LINE.fullmatch(line)):
            raise Error(
                f"the list of files has a line that is not md5sum's: {line[:80]!r}", hint=LOGIN_HINT
            )
        url = f"{base.rstrip('/')}/{quote(match[2])}"
        checksum = f"md5:{match[1].lower()}" if match[1].strip() else ""
        files.append(RemoteFile(match[2], [url], checksum, None))
    if not files:
        raise Error(f"the list of files for {public_url(base)} is empty", hint="check the URL")
    return files
