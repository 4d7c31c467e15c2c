"""The key and the certificates with which requests are made, and the words for a refusal."""

from __future__ import annotations

import re
import ssl

from mlc_mlperf.endpoint.messages import Credentials
from mlc_mlperf.endpoint.reply import TRUNCATION_MARK, error_text
from mlc_mlperf.errors import MlperfError

_TOO_LONG = re.compile(rb"context|too long|max_model_len|max_seq_len|max_num_tokens", re.IGNORECASE)
# Unless it is told not to, a gateway may compress a reply. Some refuse a client that has no name.
_PLAIN_HEADERS = {"Accept-Encoding": "identity", "User-Agent": "mlcrun"}
LONGER_CONTEXT = "start the server with a longer context for each request"


def headers(credentials: Credentials) -> dict[str, str]:
    if not credentials.key:
        return dict(_PLAIN_HEADERS)
    if not re.fullmatch(r"[ -~]+", credentials.key):
        raise MlperfError(
            "`--api_key` holds a character that an HTTP header cannot carry",
            hint="check it for a line break or a typographic quote",
        )
    return _PLAIN_HEADERS | {"Authorization": f"Bearer {credentials.key}"}


def tls_context(credentials: Credentials) -> ssl.SSLContext:
    context = ssl.create_default_context()
    reading = credentials.ca_file
    try:
        if credentials.ca_file:
            context.load_verify_locations(credentials.ca_file)
        if reading := credentials.client_cert:
            context.load_cert_chain(
                credentials.client_cert, password=""
            )  # so that it never prompts
    except OSError as error:
        raise MlperfError(
            f"cannot use the certificates in `{reading}`",
            details=[str(error)],
            hint="the file must be PEM, and `--client_cert` holds its key too, with no password",
        ) from None
    return context


def redact_key(text: str, credentials: Credentials) -> str:
    """Some servers repeat a key that they refuse, and a long message may be cut in the key."""
    for length in range(len(credentials.key), 0, -1):
        text = text.replace(credentials.key[:length] + TRUNCATION_MARK, "***" + TRUNCATION_MARK)
    return text.replace(credentials.key, "***") if credentials.key else text


def describe_http_error(status: int, body: bytes, credentials: Credentials) -> tuple[str, str]:
    """What the server did, to follow its URL in a sentence, and a hint."""
    if status in (401, 403):
        hint = "check `--api_key`" if credentials.key else "give its key with `--api_key`"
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
