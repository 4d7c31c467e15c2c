"""The work behind `utils.download_file` and `utils.unzip_file`."""

from __future__ import annotations

import os
import tempfile
from email.message import Message
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from mlc.resolve.values import is_false
from mlc_cache.archives import extract
from mlc_cache.errors import CacheError

if TYPE_CHECKING:
    from requests import Response


def download(i: dict[str, Any]) -> dict[str, Any]:
    """Certificates are checked unless the caller says otherwise; a TLS failure is a failure."""
    import requests

    verify = not is_false(os.environ.get("MLC_VERIFY_SSL") or i.get("verify_ssl"))
    authority = os.environ.get("MLC_SSL_CA_FILE") or i.get("ssl_ca_file")
    with requests.get(
        i["url"], stream=True, timeout=60, verify=verify and (authority or True)
    ) as response:
        response.raise_for_status()
        name = i.get("filename") or _offered_name(response)
        target = Path(i.get("path") or ".", name).absolute()
        draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.writelines(response.iter_content(int(i.get("chunk_size") or 1 << 20)))
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    return {"filename": name, "path": str(target), "size": target.stat().st_size}


def _offered_name(response: Response) -> str:
    header = Message()
    header["Content-Disposition"] = response.headers.get("Content-Disposition", "")
    name = PurePosixPath(header.get_filename() or unquote(urlsplit(response.url).path)).name
    return name if name.strip(".") else "download"


def unzip(filename: str, folder: str, strip_folders: int | str) -> None:
    os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        try:
            extract(filename, scratch)
        except CacheError as failure:
            raise ValueError(str(failure)) from failure
        depth = int(strip_folders)
        for top in list(Path(scratch).glob("*/" * depth)) if depth else [Path(scratch)]:
            for item in top.iterdir() if top.is_dir() else ():
                _move(item, Path(folder, item.name))


def _move(item: Path, target: Path) -> None:
    if all(path.is_dir() and not path.is_symlink() for path in (item, target)):
        for child in item.iterdir():
            _move(child, target / child.name)
    else:
        item.replace(target)
