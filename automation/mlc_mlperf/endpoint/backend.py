"""The backend that measures OpenAI-compatible servers.

Its options are `api_server` (or `urls`, for servers that mlcrun has started), `served_model`,
`dialect`, `ca_file`, `client_cert`, `client_processes`, `max_concurrency` and `stall_timeout`. The
key is the secret `api_key`, or else MLC_API_KEY.
"""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from mlc_mlperf import api
from mlc_mlperf.api import Decoding, MlperfError, Prompt, Workload
from mlc_mlperf.endpoint import report as server_report
from mlc_mlperf.endpoint.address import parse_addresses
from mlc_mlperf.endpoint.answer_checks import AnswerChecker, min_prompt_tokens
from mlc_mlperf.endpoint.blocking_client import BlockingClient
from mlc_mlperf.endpoint.client import STALL_SECONDS, Client, ClientOptions
from mlc_mlperf.endpoint.identity import ServerIdentity, identify
from mlc_mlperf.endpoint.messages import (
    Completion,
    Credentials,
    HttpRequest,
    ResolvedServer,
    SenderConfig,
)
from mlc_mlperf.endpoint.probe import Capabilities, probe
from mlc_mlperf.endpoint.reencoding import Reencoder
from mlc_mlperf.endpoint.request_format import CHAT

_FIRST_CONCURRENCY = 4  # per server; calibration starts here and raises it


def version() -> str:
    """Return the protocol's version. The engine's version goes into the report from `close`."""
    return "openai-v1"


def connect(workload: Workload, decoding: Decoding) -> Endpoint:
    return Endpoint(workload, decoding)


class Endpoint:
    """An `api.Connection` to the servers. It receives its client's events as a `ClientListener`."""

    def __init__(self, workload: Workload, decoding: Decoding) -> None:
        options = workload.options
        self._options = ClientOptions(
            options.get("client_processes", 0),
            options.get("max_concurrency", 0),
            options.get("stall_timeout", STALL_SECONDS),
        )
        key = (workload.secret("api_key") or os.environ.get("MLC_API_KEY", "")).strip()
        credentials = Credentials(key, options.get("ca_file", ""), options.get("client_cert", ""))
        addresses = parse_addresses(options.get("urls") or options.get("api_server", ""))
        clients = [
            BlockingClient(address, credentials, self._options.stall_seconds)
            for address in addresses
        ]
        self._workload = workload
        self._identity, self._capabilities = self._probe_all(clients, workload, decoding)
        self._check_and_announce(workload.trial)

        keep_alive = self._identity.dialect.keep_alive
        self._config = SenderConfig(
            [ResolvedServer(each.address, each.ip, keep_alive) for each in clients], credentials
        )
        self._wants_text = workload.task_code.response == "text"
        self._checker = AnswerChecker(self._capabilities, decoding, self._wants_text)
        self._timed = workload.phase == "performance"
        if not self._wants_text:
            self._reencoder = Reencoder(
                api.open_tokenizer(workload),
                api.end_tokens(workload),
                same_tokenizer=not self._capabilities.other_tokenizer,
            )
        self._requests: dict[int, HttpRequest] = {}
        self._min_prompt_tokens: dict[int, int] = {}
        self._samples: dict[int, int] = {}  # the sample index of each unanswered request, by key
        self.features = server_report.features(self._capabilities, decoding)
        self.concurrency = self._options.max_concurrency or _FIRST_CONCURRENCY * len(clients)

    def start(self, listener: api.Listener) -> None:
        self._listener = listener
        self._client = Client(self._config, self._options, self)

    def load(self, prompts: dict[int, Prompt], decoding: Decoding) -> None:
        form = self._capabilities.form
        self._checker.decoding = decoding
        self._requests = {}
        for index, prompt in prompts.items():
            if prompt.messages and form.route != CHAT:
                raise MlperfError(
                    f"{self._workload.task} gives chat messages, but does not ask for `chat`",
                    hint="add `chat` to `features` in the benchmark's meta.yaml",
                )
            if len(prompt.ids) and not (prompt.text or form.ids_in):
                prompt = replace(prompt, text=api.open_tokenizer(self._workload).decode(prompt.ids))
            self._requests[index] = form.request(prompt, decoding)
            self._min_prompt_tokens[index] = min_prompt_tokens(self._capabilities, prompt)

    def warm_up(self) -> None:
        """Do nothing: the probe has warmed the server, and a real prompt would fill its cache."""

    def submit(self, keys: list[int], indices: list[int]) -> None:
        self._samples.update(zip(keys, indices, strict=True))
        self._client.send(zip(keys, map(self._requests.__getitem__, indices), strict=True))

    def close(self) -> api.Report:
        return server_report.build(self._identity, self._checker, self._client.close(), self._timed)

    def first(self, tokens: dict[int, int | str]) -> None:
        self._listener.first_tokens({key: self._first_id(token) for key, token in tokens.items()})

    def answered(self, answers: list[Completion]) -> None:
        self._listener.finished({answer.key: self._to_answer(answer) for answer in answers})

    def fail(self, error: MlperfError) -> None:
        self._listener.failed(error)

    def _first_id(self, token: int | str) -> int | None:
        if isinstance(token, int):
            return token
        return None if self._wants_text else self._reencoder.first(token)

    def _to_answer(self, answer: Completion) -> api.Answer:
        index = self._samples.pop(answer.key)
        count = self._checker.check(answer, index, self._min_prompt_tokens[index])
        if answer.ids:
            return api.Answer(answer.ids)
        if self._wants_text:
            return api.Answer(None, "".join(answer.pieces), count or 0)
        ids = self._reencoder.ids(answer.pieces, count, answer.finish_reason != "length")
        self._checker.miscounted += len(ids) != (count or len(ids))
        return api.Answer(ids, None, count or 0)

    def _probe_all(
        self, clients: list[BlockingClient], workload: Workload, decoding: Decoding
    ) -> tuple[ServerIdentity, Capabilities]:
        """Probe every server in parallel, and require that they all take the same requests."""

        def examine(client: BlockingClient) -> tuple[ServerIdentity, Capabilities]:
            named = (workload.options.get(name, "") for name in ("served_model", "dialect"))
            identity = identify(client, *named)
            return identity, probe(client, identity, workload, decoding)

        with ThreadPoolExecutor(len(clients)) as threads:
            found = list(threads.map(examine, clients))
        identity, capabilities = found[0]
        if any(
            (each.form, each.other_tokenizer) != (capabilities.form, capabilities.other_tokenizer)
            for _, each in found
        ):
            raise MlperfError(
                "the servers in `--api_server` differ in engine, model or tokenizer",
                details=[
                    f"{client.address}: {server_report.summary(*pair)}"
                    for client, pair in zip(clients, found, strict=True)
                ],
                hint="run one engine and one model, under one name, on all of them",
            )
        return identity, replace(
            capabilities,
            reports_reuse=all(each.reports_reuse for _, each in found),
            reuses_prefixes=any(each.reuses_prefixes for _, each in found),
        )

    def _check_and_announce(self, trial: bool) -> None:
        """Refuse a server that breaks the rules, unless in a trial, and show what was found."""
        defects = server_report.defects(self._capabilities)
        if defects and not trial:
            raise MlperfError(
                "this server cannot run the benchmark within MLPerf's rules",
                details=defects,
                hint="use another engine, or add `_trial` to measure it as it is",
            )
        warnings = server_report.warnings(self._identity, self._capabilities)
        for line in [
            server_report.summary(self._identity, self._capabilities),
            *defects,
            *warnings,
        ]:
            api.note(line)
