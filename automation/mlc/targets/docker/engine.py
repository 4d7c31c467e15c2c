"""The connection to Docker or Podman.

Importing the SDK takes about as long as starting a container. So the few calls that start one in
an image that is already built go straight to a local socket, and the SDK does everything else:
builds, pulls, commits, `exec`, contexts, and engines behind TCP.
"""

from __future__ import annotations

import json
import os
import socket
from contextlib import contextmanager
from functools import cached_property

from mlc.errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from docker import APIClient

DEFAULT_HOST = "unix:///var/run/docker.sock"
TIMEOUT_SECONDS = 600  # committing or removing a large container is slow
_PING_SECONDS = 20
_ANY_VERSION = "1.41"  # given none, the SDK would ask for one, and wait TIMEOUT_SECONDS for it


class Refused(Error):
    """The engine answered a call with an error."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(f"the container engine refused: {reason}")
        self.status = status
        self.reason = reason


def client_config() -> dict[str, Any]:
    """The user's settings for the `docker` command."""
    path = os.path.expanduser(f"{os.environ.get('DOCKER_CONFIG') or '~/.docker'}/config.json")
    try:
        with open(path, encoding="utf-8-sig") as file:
            return dict(json.load(file))
    except (OSError, ValueError, TypeError):
        return {}  # as the `docker` command does


def find_host() -> tuple[str, str]:
    """The engine's address, and the setting that names it."""
    if host := os.environ.get("DOCKER_HOST"):
        return host, "DOCKER_HOST"
    name = os.environ.get("DOCKER_CONTEXT") or client_config().get("currentContext") or "default"
    if name == "default":
        return DEFAULT_HOST, "the default context"
    from docker.context import ContextAPI

    context = ContextAPI.get_context(name)
    if context is None or not context.Host:
        raise Error(
            f"the Docker context `{name}` does not exist",
            hint="choose one from `docker context ls`, or set DOCKER_HOST",
        )
    return context.Host, f"the context `{name}`"


class Engine:
    """A client of the Docker or Podman engine."""

    def __init__(self) -> None:
        self.host, self.source = find_host()
        if self.host.startswith("ssh://"):
            raise Error(
                f"the engine at `{self.host}` cannot mount this machine's folders",
                details=[f"the address comes from {self.source}"],
                hint="use an engine on this machine, or `mlcrd` for Docker on another one",
            )
        self.socket_path = self.host[len("unix://") :] if self.host.startswith("unix://") else ""
        self.api_version = ""
        status, headers, _ = self._exchange("GET", "/_ping", None, _PING_SECONDS)
        if status != 200 or "api-version" not in headers:
            raise self._unreachable(f"what listens there is no container engine (HTTP {status})")
        self.api_version = headers["api-version"]
        self.podman = "libpod-api-version" in headers

    @cached_property
    def sdk(self) -> APIClient:
        return self._client(self.api_version)

    def _client(self, version: str) -> APIClient:
        from docker import APIClient
        from docker.errors import DockerException
        from docker.utils import kwargs_from_env

        class Client(APIClient):
            def _set_auth_headers(self, headers: object) -> None:
                """Send no credentials: the base is pulled already, and a helper might fail."""

        try:
            return Client(self.host, version, TIMEOUT_SECONDS, kwargs_from_env().get("tls", False))
        except DockerException as failure:
            raise self._unreachable(str(failure)) from None

    @cached_property
    def rootless(self) -> bool:
        """Whether root in a container is the user who runs the engine."""
        if self.socket_path and os.stat(self.socket_path).st_uid == 0:
            return False
        return "name=rootless" in (self.call("GET", "/info").get("SecurityOptions") or [])

    @cached_property
    def has_bridge(self) -> bool:
        return self.podman or self.find("/networks/bridge") is not None

    def call(self, method: str, path: str, body: object = None, *, wait: bool = False) -> Any:
        timeout = None if wait else TIMEOUT_SECONDS
        status, _, data = self._exchange(method, f"/v{self.api_version}{path}", body, timeout)
        if status >= 400:
            raise _refusal(status, data)
        return json.loads(data) if data.strip() else None

    def find(self, path: str) -> dict[str, Any] | None:
        try:
            return dict(self.call("GET", path))
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None

    def image(self, name: str) -> dict[str, Any] | None:
        return self.find(f"/images/{name}/json")

    def attach(self, container: str, *, stdin: bool) -> socket.socket:
        """Connect to the container's streams. Do so before it starts, or output is lost."""
        streams = {"stream": 1, "stdout": 1, "stderr": 1, "stdin": int(stdin)}
        if not self.socket_path:
            with self.errors():
                return plain_socket(self.sdk.attach_socket(container, streams))
        query = "&".join(f"{name}={value}" for name, value in streams.items())
        return self._upgrade(f"/containers/{container}/attach?{query}", b"")

    def start_process(self, process: str, *, tty: bool) -> socket.socket:
        """Start what `exec_create` made, and give its standard streams."""
        if not self.socket_path:
            with self.errors():
                return plain_socket(self.sdk.exec_start(process, tty=tty, socket=True))
        return self._upgrade(f"/exec/{process}/start", json.dumps({"Tty": tty}).encode())

    def _upgrade(self, path: str, body: bytes) -> socket.socket:
        """Open a raw stream to the engine.

        The SDK reads the headers through a buffer, and loses output that arrives with them.
        """
        request = (
            f"POST /v{self.api_version}{path} HTTP/1.1\r\nHost: docker\r\n"
            "Connection: Upgrade\r\nUpgrade: tcp\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n\r\n"
        )
        connection = self._send(request.encode() + body, None)
        head = b""
        while not head.endswith(b"\r\n\r\n") and (byte := connection.recv(1)):
            head += byte
        status, _ = _parse_head(head)
        if status not in (101, 200):
            connection.close()
            raise Refused(status, f"it would not attach to the container (HTTP {status})")
        return connection

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Turns the SDK's exceptions into ours."""
        import docker.errors

        from mlc_cache.web import TRANSPORT_ERRORS, root_cause

        try:
            yield
        except docker.errors.APIError as failure:
            raise Refused(failure.status_code or 500, str(failure.explanation)) from None
        except docker.errors.DockerException as failure:  # a bad tag, or a credential helper
            raise Refused(400, str(failure)) from None
        except TRANSPORT_ERRORS as failure:
            raise self._unreachable(root_cause(failure)) from None

    def _exchange(
        self, method: str, path: str, body: object, timeout: float | None
    ) -> tuple[int, dict[str, str], bytes]:
        if not self.socket_path:
            client = self.sdk if self.api_version else self._client(_ANY_VERSION)
            with self.errors():
                reply = client.request(method, client.base_url + path, json=body, timeout=timeout)
            headers = {name.lower(): value for name, value in reply.headers.items()}
            return reply.status_code, headers, reply.content
        data = b"" if body is None else json.dumps(body).encode()
        # Over HTTP/1.0 the answer is never chunked: it ends when the engine closes the socket.
        request = (
            f"{method} {path} HTTP/1.0\r\nHost: docker\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(data)}\r\n\r\n"
        )
        with self._send(request.encode() + data, timeout) as connection:
            try:
                answer = b"".join(iter(lambda: connection.recv(1 << 16), b""))
            except OSError as failure:
                raise self._unreachable(failure.strerror or "it does not answer") from None
        if not answer:
            raise self._unreachable("it closed the connection")
        head, _, content = answer.partition(b"\r\n\r\n")
        return (*_parse_head(head), content)

    def _send(self, request: bytes, timeout: float | None) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(timeout)
        try:
            connection.connect(self.socket_path)
            connection.sendall(request)
        except OSError as failure:
            connection.close()
            if isinstance(failure, PermissionError):
                raise Error(
                    f"you have no permission to use the Docker socket `{self.socket_path}`",
                    hint="join its group (`sudo usermod -aG docker $USER`, which is equal to root) "
                    "and log in again, or set DOCKER_HOST to a rootless Docker or Podman socket",
                ) from None
            raise self._unreachable(failure.strerror or str(failure)) from None
        return connection

    def _unreachable(self, reason: str) -> Error:
        return Error(
            f"no Docker daemon answers at `{self.host}`",
            details=[f"the address comes from {self.source}", reason],
            hint="start Docker (`sudo systemctl start docker`, or Docker Desktop), or set "
            "DOCKER_HOST to the socket of a running Docker or Podman",
        )


def plain_socket(stream: Any) -> socket.socket:
    """The socket behind a stream of the SDK, which wraps it differently for each transport."""
    if isinstance(stream, socket.SocketIO):
        stream = socket.socket(fileno=os.dup(stream.fileno()))
    if not isinstance(stream, socket.socket):
        raise Error(
            "a container's output cannot be followed through this DOCKER_HOST",
            hint="use an engine on this machine, or `mlcrd` for Docker on another one",
        )
    stream.settimeout(None)
    return stream


def _parse_head(head: bytes) -> tuple[int, dict[str, str]]:
    first, *lines = head.decode("latin-1").split("\r\n")
    code = first[len("HTTP/1.x ") :][:3]
    fields = (line.partition(":") for line in lines)
    return int(code) if code.isdigit() else 0, {k.lower(): v.strip() for k, _, v in fields}


def _refusal(status: int, data: bytes) -> Refused:
    try:
        return Refused(status, json.loads(data)["message"])
    except (ValueError, KeyError, TypeError):
        return Refused(status, data.decode(errors="replace").strip())
