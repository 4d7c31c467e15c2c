"""Downloading one file from the first mirror that has it, across broken connections and runs."""

from __future__ import annotations

import errno
import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import requests

from mlc_cache import web
from mlc_cache.bodies import BodyInfo, decode_body, refuse_wrong_body
from mlc_cache.checksums import file_checksums
from mlc_cache.errors import CacheError
from mlc_cache.files import write_atomic
from mlc_cache.urls import file_name, local_path, public_url

CHUNK = 1 << 18


class DiskFull(CacheError):
    """The disk is full, so trying another mirror would not help."""


class ChecksumMismatch(CacheError):
    """The file arrived whole, but is not the one that the checksum describes."""


class Download:
    """Fills the file `partial`. Beside it, a `.source` says how a later run can resume it."""

    def __init__(
        self,
        partial: str,
        name: str,
        checksum: str,
        size: int | None,
        on_progress: Callable[[int, int | None], None] | None,
        on_wait: Callable[[str], None] | None,
        network: Mapping[str, str] | None,
    ) -> None:
        self._partial = Path(partial)
        self._source = Path(f"{partial}.source")
        self._checksum = checksum
        self._total = size
        self._on_progress = on_progress or (lambda done, total: None)
        self._on_wait = on_wait or (lambda reason: None)
        self._network = network
        self._name = name
        self._info = BodyInfo("")

    def run(self, urls: list[str], headers: Mapping[str, str]) -> str:
        """Complete the partial file. Returns its SHA-256."""
        failures: list[CacheError] = []
        with web.Client(urls[0], headers, self._network) as client:
            for url in urls:
                if failures:
                    self._on_wait(f"{failures[-1]}; trying {public_url(url)}")
                try:
                    return self._from_mirror(client, url)
                except DiskFull:
                    raise
                except CacheError as failure:
                    failures.append(failure)
        if len(failures) == 1:
            raise failures[0]
        reasons = "".join(f"\n  {failure}" for failure in failures)
        message = f"no mirror could supply `{file_name(urls[0])}`:{reasons}"
        raise CacheError(message, hint=failures[0].hint)

    def pause(self, seconds: float, reason: str) -> None:
        if reason:
            self._on_wait(reason)
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._on_progress(self._done(), self._total)
            time.sleep(min(left, 0.1))

    def _from_mirror(self, client: web.Client, url: str) -> str:
        try:
            return self._fetch_and_verify(client, url)
        except ChecksumMismatch as failure:
            self._on_wait(f"{failure}; fetching it once more")
            return self._fetch_and_verify(client, url)

    def _fetch_and_verify(self, client: web.Client, url: str) -> str:
        self._info = BodyInfo(url, self._name)
        try:
            if (path := local_path(url)) is not None:
                self._copy(path)
            else:
                web.with_retries(lambda: self._transfer(client, url), self.pause, self._done)
            return self._finish()
        except OSError as failure:
            if failure.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise self._disk_full(url, failure.strerror) from None
            raise CacheError(
                f"cannot fetch {public_url(url)}: {failure.strerror or failure}",
                hint="check the path and its permissions",
            ) from None

    def _finish(self) -> str:
        """Make the body into the file, and return its SHA-256. A wrong body is deleted."""
        self._source.unlink(missing_ok=True)
        try:
            return self._verify()
        except CacheError:
            self._partial.unlink()
            raise

    def _copy(self, path: str) -> None:
        if os.path.exists(path) and not os.path.isfile(path):
            raise CacheError(f"`{path}` is not a file", hint="give the URL of one file")
        with open(path, "rb") as file:
            self._total = os.path.getsize(path)
            self._write(iter(lambda: file.read(CHUNK), b""), start=0)

    def _transfer(self, client: web.Client, url: str) -> None:
        resume = self._resume_headers(url)
        # Ranges and checksums count the file's own bytes, so it must not be compressed on the way.
        with client.open(url, {"Accept-Encoding": "identity", **resume}) as response:
            start = self._done() if resume and response.status_code == 206 else 0
            self._info = BodyInfo.of(url, self._name, response)
            if resume and not self._continues(response, resume):
                self._partial.unlink()
                return self._transfer(client, url)
            web.check_status(response, url)
            length = _whole_length(response)
            self._total = self._total if length is None else length
            if length and length - start > shutil.disk_usage(self._partial.parent).free:
                raise self._disk_full(url, f"it takes {length - start} more bytes")
            if not start:
                self._partial.unlink(missing_ok=True)
            source = {"url": public_url(url), "validator": _validator(response)}
            write_atomic(self._source, json.dumps({**source, "encodings": self._info.encodings}))
            try:
                self._write(response.raw.stream(CHUNK, decode_content=False), start)
            except web.TRANSPORT_ERRORS as failure:
                raise web.to_cache_error(failure, url) from None
        if length is not None and self._done() < length:
            raise web.TransientFailure(f"{public_url(url)} sent {self._done()} of {length} bytes")
        return None

    def _resume_headers(self, url: str) -> dict[str, str]:
        """The headers that resume, if the server or the checksum would reveal a changed file."""
        if not self._done():
            return {}
        headers = {"Range": f"bytes={self._done()}-"}
        source = self._read_source()
        if source.get("url") == public_url(url) and source["validator"]:
            return {**headers, "If-Range": source["validator"]}
        return headers if self._checksum else {}

    def _read_source(self) -> dict[str, str]:
        try:
            return dict(json.loads(self._source.read_bytes()))
        except (FileNotFoundError, ValueError):
            return {}

    def _continues(self, response: requests.Response, asked: Mapping[str, str]) -> bool:
        """Whether the answer is usable: the whole file, or the rest of the one that was begun."""
        if response.status_code != 206:
            return response.status_code != 416
        offered = response.headers.get("Content-Range", "")
        validator = _validator(response)
        same = not validator or asked.get("If-Range", validator) == validator
        same = same and tuple(self._read_source().get("encodings", ())) == self._info.encodings
        return same and offered.startswith(f"bytes {self._done()}-")

    def _write(self, chunks: Iterable[bytes], start: int) -> None:
        with self._partial.open("ab" if start else "wb") as file:
            self._on_progress(start, self._total)
            for chunk in chunks:
                file.write(chunk)
                self._on_progress(file.tell(), self._total)

    def _verify(self) -> str:
        algorithm, _, expected = self._checksum.partition(":")
        info = self._info
        # A checksum says whether the file is the body as it came, or the body decoded.
        sums = file_checksums(self._partial, "sha256", algorithm) if expected else {}
        if info.encodings and not (expected and sums[algorithm] == expected):
            decode_body(self._partial, info, all_layers=bool(expected))
            sums = {}
        sums = sums or file_checksums(self._partial, "sha256", algorithm or "sha256")
        if expected and sums[algorithm] == expected:
            return sums["sha256"]
        refuse_wrong_body(self._partial, info)
        if expected:
            raise ChecksumMismatch(
                f"checksum mismatch for {public_url(info.url)}: expected {self._checksum}, "
                f"got {algorithm}:{sums[algorithm]} ({self._done()} bytes)",
                hint="the file has changed upstream or the checksum is wrong; nothing was kept",
            )
        return sums["sha256"]

    def _disk_full(self, url: str, reason: str | None) -> DiskFull:
        folder = self._partial.parent
        return DiskFull(
            f"no room for {public_url(url)}: {reason}, and `{folder}` has "
            f"{shutil.disk_usage(folder).free} bytes free",
            hint="free some space (`mlc prune cache`) or set MLC_REPOS to a larger disk; "
            "the download resumes",
        )

    def _done(self) -> int:
        try:
            return self._partial.stat().st_size
        except FileNotFoundError:
            return 0


def _validator(response: requests.Response) -> str:
    """What If-Range may quote to name this version of the file. A weak ETag is not allowed."""
    etag = response.headers.get("ETag", "")
    return etag if etag and not etag.startswith("W/") else response.headers.get("Last-Modified", "")


def _whole_length(response: requests.Response) -> int | None:
    header = "Content-Range" if response.status_code == 206 else "Content-Length"
    length = response.headers.get(header, "").rpartition("/")[2]
    return int(length) if length.isdecimal() else None
