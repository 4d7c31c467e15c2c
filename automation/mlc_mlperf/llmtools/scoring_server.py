"""Keeps scoring workers loaded behind XML-RPC, for training loops."""

from __future__ import annotations

import socket
from http import HTTPStatus
from socketserver import ThreadingMixIn
from typing import Any
from xmlrpc.client import INVALID_METHOD_PARAMS, Fault
from xmlrpc.server import SimpleXMLRPCRequestHandler, SimpleXMLRPCServer

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.pool import WorkerPool
from mlc_mlperf.llmtools.child import send
from mlc_mlperf.llmtools.scoring import Scores, score_pairs, start_workers

MIB = 1 << 20


class _Handler(SimpleXMLRPCRequestHandler):
    server: ScoringServer
    timeout = 60  # frees the thread of a silent client

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not (length.isascii() and length.isdecimal() and len(length) < 20):
            self.send_error(HTTPStatus.LENGTH_REQUIRED)
        elif int(length) > self.server.max_bytes:
            reason = f"The request is over {self.server.max_bytes} bytes: send fewer pairs"
            self._refuse(int(length), HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)
        elif self.headers.get("Content-Encoding", "identity").lower() != "identity":
            # A compressed request could unpack to far more than the limit.
            self._refuse(int(length), HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send it uncompressed")
        else:
            super().do_POST()

    def _refuse(self, unread: int, status: HTTPStatus, reason: str) -> None:
        # A client reads our answer only once it has sent everything.
        while unread and (chunk := self.rfile.read(min(unread, MIB))):
            unread -= len(chunk)
        self.send_error(status, reason)


class ScoringServer(ThreadingMixIn, SimpleXMLRPCServer):
    daemon_threads = True
    request_queue_size = 128  # every rank of a training job may call at once

    def __init__(self, host: str, port: int, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler, logRequests=False)
        except OSError as problem:
            raise MlperfError(
                f"cannot listen on {host}:{port}: {problem.strerror}",
                hint="choose another `--host` or `--port`; `--port=0` takes a free one",
            ) from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_address[1]}"

    def register(self, pool: WorkerPool, batch_size: int) -> None:
        def score(candidates: list[str], references: list[str]) -> list[Scores]:
            """The scores of each candidate against its reference."""
            if not (_is_texts(candidates) and _is_texts(references)):
                raise Fault(INVALID_METHOD_PARAMS, "score takes two lists of strings")
            if len(candidates) != len(references):
                counts = f"{len(candidates)} candidates and {len(references)} references"
                raise Fault(INVALID_METHOD_PARAMS, f"there are {counts}")
            return score_pairs(pool, candidates, references, batch_size)

        def info() -> dict[str, Any]:
            """The workers' process ids and the limits."""
            return {
                "workers": pool.pids,
                "batch_size": batch_size,
                "max_request_bytes": self.max_bytes,
            }

        self.register_function(score)  # type: ignore[arg-type]
        self.register_function(info)
        self.register_introspection_functions()


def serve(*, host: str, port: int, max_bytes: int, batch_size: int, scorer: dict[str, Any]) -> None:
    # Bind the port first, so that a port in use is reported before the model is loaded.
    with ScoringServer(host, port, max_bytes) as server, start_workers(**scorer) as pool:
        server.register(pool, batch_size)
        send("note", f"ready, with {len(pool.pids)} worker(s); Ctrl-C stops the server")
        send("print", server.url)
        server.serve_forever()


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(text, str) for text in value)
