"""The values that pass between the client's parts, and between its processes."""

from __future__ import annotations

from msgspec import Struct

from mlc_mlperf.endpoint.address import Address


class Credentials(Struct, frozen=True):
    """The API key and the certificates for a server."""

    key: str = ""
    ca_file: str = ""  # trusted as well as the system's authorities
    client_cert: str = ""  # a PEM file with the certificate and its key


class ResolvedServer(Struct, frozen=True):
    address: Address
    ip: str  # resolved before the test, so that no request waits for DNS
    keep_alive: bool = True


class HttpRequest(Struct, frozen=True, array_like=True, gc=False):
    route: str  # such as /v1/completions
    body: bytes
    content_type: str = "application/json"


class Completion(Struct, array_like=True, gc=False):
    """A complete reply. Counts that the server did not give are None. Times are monotonic."""

    key: int
    ids: list[int]
    pieces: list[str]  # the text of each chunk that carried no ids
    finish_reason: str
    prompt_tokens: int | None
    completion_tokens: int | None
    cached_tokens: int | None
    sent_at: float = 0.0  # of the first attempt
    first_at: float = 0.0
    ended_at: float = 0.0


class Failure(Struct):
    message: str
    hint: str = ""
    details: list[str] = []


class Heartbeat(Struct):
    """One event loop's statistics since its last heartbeat."""

    progressed: list[int]  # the indices of the servers that sent a token
    lags: list[float]  # the timer's delay at each tick with open requests
    open_seconds: float  # the time during which requests were open
    cpu_seconds: float  # within `open_seconds`
    resent: int = 0


class SenderUpdate(Struct):
    """The events that a sender collected during one turn of its event loop."""

    # By request key: the first token's id, or else its text. The text is empty for an empty answer.
    first_tokens: dict[int, int | str] = {}
    answers: list[Completion] = []
    heartbeat: Heartbeat | None = None
    failure: Failure | None = None


class SenderConfig(Struct):
    servers: list[ResolvedServer]
    credentials: Credentials
    stall_seconds: float = float("inf")  # the client sets it


# A request's key, the index of its server, and the request.
Assignment = tuple[int, int, HttpRequest]
