"""The values that pass between the client's parts, and between its processes."""

from __future__ import annotations

from msgspec import Struct

from mlc_mlperf.endpoint.address import Address


class Credentials(Struct, frozen=True):
    """What it takes to be let in by a server."""

    key: str = ""
    ca_file: str = ""  # trusted as well as the system's authorities
    client_cert: str = ""  # a PEM file with the certificate and its key


class ResolvedServer(Struct, frozen=True):
    address: Address
    ip: str  # found before the clock starts, so that no request waits for DNS
    keep_alive: bool = True


class HttpRequest(Struct, frozen=True, array_like=True, gc=False):
    route: str  # such as /v1/completions
    body: bytes
    content_type: str = "application/json"


class Completion(Struct, array_like=True, gc=False):
    """A whole reply. A count that the server did not give is None. Times are `time.monotonic`."""

    key: int
    ids: list[int]
    pieces: list[str]  # the text of each chunk that carried no ids
    finish_reason: str
    prompt_tokens: int | None
    completion_tokens: int | None
    cached_tokens: int | None
    sent_at: float = 0.0  # the first attempt, if it was sent again
    first_at: float = 0.0
    ended_at: float = 0.0


class Failure(Struct):
    message: str
    hint: str = ""
    details: list[str] = []


class Heartbeat(Struct):
    """What one event loop saw since its last pulse."""

    progressed: list[int]  # the servers that sent a token
    lags: list[float]  # how late its timer was, each time that requests were open
    open_seconds: float
    cpu_seconds: float  # within `open_seconds`
    resent: int = 0


class SenderUpdate(Struct):
    """What a sender tells the client after a turn of its event loop."""

    # By key: the first id, or else the first text, which is empty if the answer has neither.
    first_tokens: dict[int, int | str] = {}
    answers: list[Completion] = []
    heartbeat: Heartbeat | None = None
    failure: Failure | None = None


class SenderConfig(Struct):
    servers: list[ResolvedServer]
    credentials: Credentials
    stall_seconds: float = float("inf")  # the client sets it


# A request's key, the number of its server, and the request.
Assignment = tuple[int, int, HttpRequest]
