"""`MLC_GIT_AUTH`: a private repository's URL is rewritten to carry the user's credentials."""

from __future__ import annotations

import re

from mlc.resolve.values import is_true

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.resolve.values import Data


def authenticate_git_url(env: Data) -> None:
    url = re.fullmatch(r"(?:\w+://)?(?:[^@/]+@)?([^/:]+)[/:](.+)", str(env.get("MLC_GIT_URL", "")))
    if not url or not is_true(env.get("MLC_GIT_AUTH")):
        return
    if token := env.get("MLC_GH_TOKEN"):
        env["MLC_GIT_URL"] = f"https://git:{token}@{url[1]}/{url[2]}"
    elif "MLC_GIT_SSH" in env:
        env["MLC_GIT_URL"] = f"git@{url[1]}:{url[2]}"
