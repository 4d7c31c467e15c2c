"""What to tell the user when a server fails."""

from __future__ import annotations

import re

from mlc_mlperf.endpoint.messages import Credentials
from mlc_mlperf.endpoint.reply import error_text

SEE_THE_LOG = "the server's log should say why"
IF_ONLY_SLOW = "if it is only slow, raise `--stall_timeout`"
LONGER_CONTEXT = "start the server with a longer context for each request"
_TOO_LONG = re.compile(rb"context|too long|max_model_len|max_seq_len|max_num_tokens", re.IGNORECASE)


def describe_http_error(status: int, body: bytes, credentials: Credentials) -> tuple[str, str]:
    """Return the words that complete "the server at URL ...", and a hint."""
    if status in (401, 403):
        verb = "check the key in" if credentials.key else "give its key with"
        hint = f"{verb} `--api_key` or the variable MLC_API_KEY"
    elif status == 429:
        hint = "lift the server's rate limit, or lower `--max_concurrency`"
    elif 300 <= status < 400:
        hint = "redirects are not followed, so give `--api_server` the final URL"
    elif status == 404:
        hint = "check the path in `--api_server`, and `--served_model`"
    elif status < 500 and _TOO_LONG.search(body):
        hint = LONGER_CONTEXT
    else:
        hint = SEE_THE_LOG
    return f"answered HTTP {status}: {error_text(body)}", hint
