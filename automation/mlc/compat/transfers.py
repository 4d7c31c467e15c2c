"""The work behind `utils.download_file` and `utils.unzip_file`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from mlc.home import Home
from mlc.resolve.values import is_false
from mlc_cache.archives import extract
from mlc_cache.drafts import Draft
from mlc_cache.errors import CacheError
from mlc_cache.files import flush
from mlc_cache.urls import file_name


def download(i: dict[str, Any]) -> dict[str, Any]:
    """Download one file. Certificates are checked unless the caller says otherwise."""
    import requests
    import urllib3

    from mlc_cache.bodies import BodyInfo, decode_body, refuse_wrong_body

    verify = not is_false(os.environ.get("MLC_VERIFY_SSL") or i.get("verify_ssl"))
    authority = os.environ.get("MLC_SSL_CA_FILE") or i.get("ssl_ca_file")
    with requests.get(
        i["url"],
        headers={"Accept-Encoding": "identity"},
        stream=True,
        timeout=60,
        verify=verify and (authority or True),
    ) as response:
        response.raise_for_status()
        info = BodyInfo.of(i["url"], i.get("filename") or "", response)
        name = info.name or info.offered_name or file_name(response.url)
        target = Path(i.get("path") or ".", name).absolute()
        chunks = response.raw.stream(int(i.get("chunk_size") or 1 << 20), decode_content=False)
        try:
            with Draft(target.parent, Home.current().drafts) as draft:
                with open(draft, "wb") as file:
                    file.writelines(chunks)
                decode_body(Path(draft), info)
                refuse_wrong_body(Path(draft), info)
                flush(draft)
                os.replace(draft, target)
        except (CacheError, urllib3.exceptions.HTTPError) as failure:
            raise ValueError(str(failure)) from failure
    flush(target.parent)
    return {"filename": name, "path": str(target), "size": target.stat().st_size}


def unzip(filename: str, folder: str, strip_folders: int | str) -> None:
    try:
        extract(filename, folder, strip=int(strip_folders), registry=Home.current().drafts)
    except CacheError as failure:
        raise ValueError(str(failure)) from failure
