"""The key and the certificates with which requests are made, and the words for a refusal."""

from __future__ import annotations

import re
import ssl

from mlc_mlperf.endpoint.messages import Access
from mlc_mlperf.endpoint.reply import CUT_MARK, error_text
from mlc_mlperf.errors import MlperfError

_TOO_LONG = re.compile(rb"context|too long|max_model_len|max_seq_len|max_num_tokens", re.IGNORECASE)
# Unless it is told not to, a gateway may compress a reply. Some refuse a client that has no name.
_PLAIN_HEADERS = {"Accept-Encoding": "identity", "User-Agent": "mlcrun"}
LONGER_CONTEXT = "start the server with a longer context for each request"


def headers(access: Access) -> dict[str, str]:
    if not access.key:
        return dict(_PLAIN_HEADERS)
    if not re.fullmatch(r"[ -~]+", access.key):
        raise MlperfError(
            "`--api_key` holds a character that an HTTP header cannot carry",
            hint="check it for a line break or a typographic quote",
        )
    return _PLAIN_HEADERS | {"Authorization": f"Bearer {access.key}"}


def tls_context(access: Access) -> ssl.SSLContext:
    context = ssl.create_default_context()
    reading = access.ca_file
    try:
        if access.ca_file:
            context.load_verify_locations(access.ca_file)
        if reading := access.client_cert:
            context.load_cert_chain(access.client_cert, password="")  # so that it never prompts
    except OSError as error:
        raise MlperfError(
            f"cannot use the certificates in `{reading}`",
            details=[str(error)],
            hint="the file must be PEM, and `--client_cert` holds its key too, with no password",
        ) from None
    return context


def without_key(text: str, access: Access) -> str:
    """Some servers repeat a key that they refuse, and a long message may be cut in the key."""
    for length in range(len(access.key), 0, -1):
        text = text.replace(access.key[:length] + CUT_MARK, "***" + CUT_MARK)
    return text.replace(access.key, "***") if access.key else text


def refusal(status: int, body: bytes, access: Access) -> tuple[str, str]:
    """What the server did, to follow its URL in a sentence, and a hint."""
    if status in (401, 403):
        hint = "check `--api_key`" if access.key else "give its key with `--api_key`"
    elif status == 429:
        hint = "lift the server's rate limit, or lower `--max_concurrency`"
    elif 300 <= status < 400:
        hint = "redirects are not followed, so give `--api_server` the final URL"
    elif status == 404:
        hint = "check the path in `--api_server`, and `--served_model`"
    elif status < 500 and _TOO_LONG.search(body):
        hint = LONGER_CONTEXT
    else:
        hint = "the server's log should say why"
    return f"answered HTTP {status}: {error_text(body)}", hint
