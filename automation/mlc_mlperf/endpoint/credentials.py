"""Applies the user's API key and certificates to requests, and keeps the key out of messages."""

from __future__ import annotations

import re
import ssl

from mlc_mlperf.endpoint.messages import Credentials
from mlc_mlperf.endpoint.reply import TRUNCATION_MARK
from mlc_mlperf.errors import MlperfError

# Some gateways compress replies by default, and some reject a request with no User-Agent.
_PLAIN_HEADERS = {"Accept-Encoding": "identity", "User-Agent": "mlcrun"}


def headers(credentials: Credentials) -> dict[str, str]:
    """Return the headers that every request carries."""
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
    current_file = credentials.ca_file
    try:
        if credentials.ca_file:
            context.load_verify_locations(credentials.ca_file)
        if current_file := credentials.client_cert:
            context.load_cert_chain(current_file, password="")  # so that it never prompts
    except OSError as error:
        raise MlperfError(
            f"cannot use the certificates in `{current_file}`",
            details=[str(error)],
            hint="give a PEM file; for `--client_cert` it must also hold the unencrypted key",
        ) from None
    return context


def redact_key(text: str, credentials: Credentials) -> str:
    """Replace the API key with `***`, also where a truncated message ends in the middle of it.

    Some servers repeat a rejected key in their error message.
    """
    for length in range(len(credentials.key), 0, -1):
        text = text.replace(credentials.key[:length] + TRUNCATION_MARK, "***" + TRUNCATION_MARK)
    return text.replace(credentials.key, "***") if credentials.key else text
