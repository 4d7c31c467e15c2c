"""The work behind `utils.download_file` and `utils.unzip_file`."""

from __future__ import annotations

import os
from email.message import Message
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from mlc.resolve.values import is_false
from mlc_cache.archives import extract
from mlc_cache.errors import CacheError
from mlc_cache.urls import file_name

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
    name = PurePosixPath(header.get_filename() or "").name
    return name if name.strip(".") else file_name(response.url)


def unzip(filename: str, folder: str, strip_folders: int | str) -> None:
    try:
        extract(filename, folder, strip=int(strip_folders))
    except CacheError as failure:
        raise ValueError(str(failure)) from failure
